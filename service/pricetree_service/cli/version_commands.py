"""The commands that look at stored versions: list and show."""

from typing import TYPE_CHECKING, Annotated

import typer

from pricetree_models.errors import listed
from pricetree_models.wording import MAX_LISTED_COLUMNS, figure, percent
from pricetree_service.cli import render
from pricetree_service.cli.arguments import Json, RefArgument
from pricetree_service.cli.calendar_summary import calendar_sections
from pricetree_service.cli.terminal import show_result, table
from pricetree_service.refs import Ref
from pricetree_service.registry_access import open_registry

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

    sections = ["\n".join(heading), render.read_report(details.data), render.evaluation(details)]
    sections += calendar_sections(details)
    if by_room_type := details.evaluation.segments.get("room_type"):
        sections.append(render.scores(by_room_type, with_baselines=False))
    for task, diagnostics in details.evaluation.diagnostics.items():
        if diagnostics.pruning:
            sections.append(f"Pruning of the {task} tree:\n{render.pruning(diagnostics)}")
    show_result(details, as_json, "\n\n".join(sections))
