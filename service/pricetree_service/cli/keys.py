"""The commands that manage API keys."""

from typing import Annotated, Literal

import typer

from pricetree_service.cli.common import Json, open_registry
from pricetree_service.cli.terminal import report, say, table

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    name: str,
    scope: Annotated[Literal["read", "admin"], typer.Option(help="An admin key may also move aliases.")] = "read",
    as_json: Json = False,
) -> None:
    """Print a new key, this once. From the first key on, every request needs one."""
    key = open_registry().keys.create(name, scope)
    say("Only a hash is stored, so keep this key now. Send it as `Authorization: Bearer KEY`.")
    report({"key": key, "name": name, "scope": scope}, as_json, key)


@app.command("list")
def list_keys(as_json: Json = False) -> None:
    """List the keys' names, never the keys."""
    keys = list(open_registry().keys.all().values())
    rows = (
        [key.name, key.scope, f"{key.created_at:%Y-%m-%d}", key.revoked_at and f"{key.revoked_at:%Y-%m-%d}"]
        for key in keys
    )
    report({"keys": keys}, as_json, table(["name", "scope", "created", "revoked"], rows) or "No key has been created.")


@app.command()
def revoke(name: str, as_json: Json = False) -> None:
    """Revoke a key. Running servers follow within two seconds."""
    open_registry().keys.revoke(name)
    report({"name": name, "revoked": True}, as_json, f"Revoked {name}.")
