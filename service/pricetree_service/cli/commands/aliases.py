"""The commands that move aliases: promote, rollback, unalias and history."""

from typing import TYPE_CHECKING, Annotated

import typer

from pricetree_models.errors import BadOption
from pricetree_service.cli.arguments import Json, NameArgument, RefArgument
from pricetree_service.cli.interrupts import finishing_commit
from pricetree_service.cli.output import render
from pricetree_service.cli.output.terminal import show_result, table
from pricetree_service.refs import LIVE, Ref
from pricetree_service.registry_access import current_user, open_registry

if TYPE_CHECKING:
    from pricetree_service.registry.records import Move

app = typer.Typer()

Alias = Annotated[str, typer.Option(metavar="A", help="The alias to move. A bare name serves `live`.")]


@app.command()
def promote(ref: RefArgument, alias: Alias = LIVE, as_json: Json = False) -> None:
    """Point an alias at a version that loads, without asking the gate. Running servers follow within two seconds."""
    registry = open_registry()
    if ":" not in ref and alias == LIVE:
        newest = registry.versions.summaries(ref)[-1].version
        raise BadOption(f"Name the version to promote. The newest is {ref}:{newest}.")
    with finishing_commit(registry):
        move = registry.aliases.promote(Ref.parse(ref), alias, current_user())
        _show_move(move, as_json)


@app.command()
def rollback(name: NameArgument, alias: Alias = LIVE, as_json: Json = False) -> None:
    """Go back to the version that was live before, passing over any that does not load. Again goes further back."""
    registry = open_registry()
    with finishing_commit(registry):
        move = registry.aliases.rollback(name, alias, current_user())
        _show_move(move, as_json)


@app.command()
def unalias(ref: Annotated[str, typer.Argument(metavar="NAME:ALIAS")], as_json: Json = False) -> None:
    """Remove an alias. Removing NAME:live retires the model."""
    name, _, alias = ref.partition(":")
    registry = open_registry()
    with finishing_commit(registry):
        move = registry.aliases.remove(name, alias, current_user())
        _show_move(move, as_json)


@app.command()
def history(name: NameArgument, as_json: Json = False) -> None:
    """Show who moved which alias, and when."""
    moves = open_registry().aliases.history(name)
    rows = (
        [move.moved_at.strftime(render.TIME_FORMAT), move.actor, move.action, move.alias, move.previous, move.version]
        for move in moves
    )
    text = table(["when", "who", "action", "alias", "from", "to"], rows)
    show_result({"model": name, "history": moves}, as_json, text)


def _show_move(move: "Move", as_json: bool) -> None:
    if move.version is None:
        text = f"{move.model}:{move.alias} is removed."
    else:
        text = f"{move.model}:{move.alias} is version {move.version}."
    if move.previous not in (None, move.version):
        text += f" It was version {move.previous}."
    show_result(move, as_json, text)
