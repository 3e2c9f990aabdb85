"""The evaluate command."""

from typing import TYPE_CHECKING, Annotated

import typer

from pricetree_models.wording import percent
from pricetree_service.cli.arguments import (
    Columns,
    Decimal,
    Encoding,
    FileArgument,
    Ignore,
    Json,
    Query,
    RefArgument,
    read_options,
)
from pricetree_service.cli.output import render
from pricetree_service.cli.output.progress import progress
from pricetree_service.cli.output.terminal import say, show_result, table
from pricetree_service.file_arguments import locate
from pricetree_service.registry_access import open_version

if TYPE_CHECKING:
    from pricetree_models.evaluate.monitor import DriftReport
    from pricetree_models.schema.fields import Schema

app = typer.Typer()

_EXCEEDED_EXIT_CODE = 3  # A failure has 1, and a wrong usage 2.


@app.command()
def evaluate(
    ref: RefArgument,
    file: FileArgument,
    max_error: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            help="Exit with 3 if the log error, without placeholders, is higher. For a target that can be 0 or less "
            "it bounds the MAE, and for a label the share of misses.",
        ),
    ] = None,
    max_drift: Annotated[
        float | None, typer.Option(metavar="PSI", help="Exit with 3 if a field drifted more. 0.25 is large.")
    ] = None,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Measure each field's drift on other listings, and a version's error if they have prices."""
    name, version, served = open_version(ref)
    from pricetree_models.evaluate.monitor import Thresholds, evaluate_on_file

    thresholds = Thresholds(max_error, max_drift)
    options = read_options(encoding, decimal, column, ignore)
    with progress() as advance:
        result = evaluate_on_file(served.version, locate(file, query, model=name), options, advance, thresholds)

    text = _as_text(result, served.version.card.fields)
    show_result({"model": name, "version": version, **dict(result)}, as_json, text)
    if result.exceeded:
        say("\n".join(result.exceeded))
        raise typer.Exit(_EXCEEDED_EXIT_CODE)


def _as_text(result: "DriftReport", schema: "Schema") -> str:
    sections = [render.read_report(result.data)]
    if result.overall:
        scores = {
            "all": result.overall,
            "without placeholders": result.without_placeholders,
            "hosts seen in training": result.seen_hosts,
            "unseen hosts": result.unseen_hosts,
            "unseen hosts, at training": result.at_training,
            "at training, without placeholders": result.at_training_without_placeholders,
        }
        sections.append(render.scores(scores))
    drift_rows = (
        [
            drift.field,
            f"{drift.psi:.3f}",
            drift.level,
            percent(drift.missing_in_training),
            percent(drift.missing_now),
            render.plain_name(schema, drift.field),
        ]
        for drift in result.drift
    )
    sections.append(table(["field", "PSI", "drift", "missing then", "missing now", "meaning"], drift_rows))
    return "\n\n".join(sections)
