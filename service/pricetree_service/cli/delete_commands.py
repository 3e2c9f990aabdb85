"""The commands that delete versions: delete and prune."""

from typing import Annotated

import typer

from pricetree_models.errors import listed
from pricetree_service.cli.arguments import Json, NameArgument, RefArgument
from pricetree_service.cli.interrupts import finishing_commit
from pricetree_service.cli.terminal import show_result
from pricetree_service.refs import Ref
from pricetree_service.registry_access import open_registry

app = typer.Typer()


@app.command()
def delete(ref: RefArgument, as_json: Json = False) -> None:
    """Delete a version that no alias points to. Its number is never used again."""
    parsed = Ref.parse(ref)
    registry = open_registry()
    with finishing_commit(registry):
        number = registry.versions.delete(parsed)
        _show_deleted(parsed.name, [number], as_json)


@app.command()
def prune(
    name: NameArgument,
    keep: Annotated[int, typer.Option(min=0, help="How many of the newest to keep.")] = 5,
    as_json: Json = False,
) -> None:
    """Delete old versions, but none that an alias or a rollback needs."""
    registry = open_registry()
    with finishing_commit(registry):
        numbers = registry.versions.prune(name, keep)
        _show_deleted(name, numbers, as_json)


def _show_deleted(name: str, numbers: list[int], as_json: bool) -> None:
    refs = listed(f"{name}:{number}" for number in numbers)
    show_result({"model": name, "deleted": numbers}, as_json, f"Deleted {refs or 'nothing'}.")
