"""The commands for stored versions: list, show, delete, prune, export and import."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pricetree_models.errors import BadArchive, listed
from pricetree_models.wording import MAX_LISTED_COLUMNS, figure, percent
from pricetree_service.cli.arguments import Json, NameArgument, RefArgument
from pricetree_service.cli.interrupts import finishing_commit
from pricetree_service.cli.output import render
from pricetree_service.cli.output.files import atomic_write
from pricetree_service.cli.output.render import calendar_sections
from pricetree_service.cli.output.terminal import show_result, table
from pricetree_service.refs import Ref
from pricetree_service.registry_access import current_user, open_registry

if TYPE_CHECKING:
    from pricetree_service.registry.records import VersionSummary

app = typer.Typer()


@app.command("list")
def list_versions(
    name: Annotated[str | None, typer.Argument(help="Only this model.")] = None, as_json: Json = False
) -> None:
    """List the stored versions."""
    versions = open_registry().versions
    summaries = versions.summaries(name)
    models = [model for model in versions.models() if name is None or model.name == name]
    header = ["version", "aliases", "algorithm", "rows", "error", "no placeholders", "accuracy", "currency", "stored"]
    text = table(header, map(_summary_row, summaries)) or "The registry is empty. Try `pricetree demo`."
    show_result({"models": models, "versions": summaries}, as_json, text)


def _summary_row(summary: "VersionSummary") -> list[object]:
    distinct_algorithms = dict.fromkeys(summary.algorithms.values())
    return [
        f"{summary.model}:{summary.version}",
        ", ".join(summary.aliases),
        "/".join(distinct_algorithms),
        summary.rows,
        figure(summary.error),
        figure(summary.error_without_placeholders),
        percent(summary.accuracy),
        summary.currency,
        summary.created_at.strftime(render.TIME_FORMAT),
    ]


@app.command()
def show(ref: RefArgument, as_json: Json = False) -> None:
    """Show a version's data, evaluation and provenance."""
    details = open_registry().versions.details(Ref.parse(ref))
    heading = [f"{details.model}:{details.version}"]
    heading += [f"{title}: {value}" for title, value in render.facts(details).items() if value]
    heading.append(f"Fields: {listed(details.features, MAX_LISTED_COLUMNS)}")

    sections = ["\n".join(heading), render.listings_report(details), render.evaluation(details)]
    sections += calendar_sections(details)
    if by_room_type := details.evaluation.segments.get("room_type"):
        sections.append(render.scores(by_room_type, with_baselines=False))
    for task, diagnostics in details.evaluation.diagnostics.items():
        if diagnostics.pruning:
            sections.append(f"Pruning of the {task} tree:\n{render.pruning(diagnostics)}")
    show_result(details, as_json, "\n\n".join(sections))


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
