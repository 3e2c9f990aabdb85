"""The commands that move a version between registries as a file: export and import."""

from pathlib import Path
from typing import Annotated

import typer

from pricetree_models.errors import BadArchive
from pricetree_service.cli import render
from pricetree_service.cli.arguments import Json, RefArgument
from pricetree_service.cli.interrupts import finishing_commit
from pricetree_service.cli.output_files import atomic_write
from pricetree_service.cli.terminal import show_result
from pricetree_service.refs import Ref
from pricetree_service.registry_access import current_user, open_registry

app = typer.Typer()


@app.command()
def export(ref: RefArgument, file: Path, as_json: Json = False) -> None:
    """Write a version to a file that only you can read."""
    parsed = Ref.parse(ref)
    stored = open_registry().versions.fetch(parsed)
    with atomic_write(file, binary=True, private=True) as out:
        out.write(stored.archive)
    answer = {"model": parsed.name, "version": stored.version, "checksum": stored.checksum}
    show_result(answer, as_json, f"Wrote {parsed.name}:{stored.version} to {file}.")


@app.command("import")
def import_version(
    file: Path,
    name: Annotated[str | None, typer.Option(help="By default, the name that it was trained under.")] = None,
    as_json: Json = False,
) -> None:
    """Check an exported version, and store it under the next number."""
    from pricetree_models.served import ServedModel
    from pricetree_models.store.archive import read_archive, unpack

    archive = read_archive(file)
    version = unpack(archive)
    try:
        failures = ServedModel(version).warm()
        if failures:
            raise failures[0]
    except Exception as error:
        raise BadArchive(f"The archive is damaged: it cannot price its own example ({error!r}).") from error

    name = name or version.card.name
    registry = open_registry()
    with finishing_commit(registry):
        added = registry.versions.add(name, version.card, archive, current_user())
        answer = {"model": name, "version": added.version, "live": added.live}
        show_result(answer, as_json, render.stored(name, added))
