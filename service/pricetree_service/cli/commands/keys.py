"""The commands that manage API keys."""

from typing import Annotated, Literal

import typer

from pricetree_service.cli.arguments import Json
from pricetree_service.cli.interrupts import finishing_commit
from pricetree_service.cli.output.terminal import say, show_result, table
from pricetree_service.registry_access import open_registry

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    name: str,
    scope: Annotated[Literal["read", "admin"], typer.Option(help="An admin key may also move aliases.")] = "read",
    as_json: Json = False,
) -> None:
    """Print a new key, this once. From the first key on, every request needs one."""
    registry = open_registry()
    with finishing_commit(registry):
        key = registry.keys.create(name, scope)
        say("Only a hash is stored, so keep this key now. Send it as `Authorization: Bearer KEY`.")
        show_result({"key": key, "name": name, "scope": scope}, as_json, key)


@app.command("list")
def list_keys(as_json: Json = False) -> None:
    """List the keys' names, never the keys."""
    keys = list(open_registry().keys.all().values())
    rows = []
    for key in keys:
        revoked = f"{key.revoked_at:%Y-%m-%d}" if key.revoked_at else None
        rows.append([key.name, key.scope, f"{key.created_at:%Y-%m-%d}", revoked])
    text = table(["name", "scope", "created", "revoked"], rows)
    show_result({"keys": keys}, as_json, text or "No key has been created.")


@app.command()
def revoke(name: str, as_json: Json = False) -> None:
    """Revoke a key. Running servers follow within two seconds."""
    registry = open_registry()
    with finishing_commit(registry):
        registry.keys.revoke(name)
        show_result({"name": name, "revoked": True}, as_json, f"Revoked {name}.")
