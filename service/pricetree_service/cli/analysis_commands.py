"""The commands that analyse a stored version: evaluate, rules and report."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pricetree_models.wording import percent
from pricetree_service.cli import render
from pricetree_service.cli.arguments import Columns, Decimal, Encoding, FileArgument, Ignore, Json, Query, RefArgument
from pricetree_service.cli.input_files import read_options
from pricetree_service.cli.output_files import atomic_write
from pricetree_service.cli.progress_display import progress
from pricetree_service.cli.registry_access import open_version
from pricetree_service.cli.terminal import show, show_result, table
from pricetree_service.file_arguments import locate

app = typer.Typer()


@app.command()
def evaluate(
    ref: RefArgument,
    file: FileArgument,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Measure a version's error, and each field's drift, on other listings."""
    name, version, served = open_version(ref)
    from pricetree_models.evaluate.monitor import check_up

    options = read_options(encoding, decimal, column, ignore)
    with progress() as advance:
        result = check_up(served.version, locate(file, query), options, advance)

    scores = {
        "all": result.overall,
        "hosts seen in training": result.seen_hosts,
        "unseen hosts": result.unseen_hosts,
        "unseen hosts, at training": result.at_training,
    }
    drift_rows = (
        [drift.field, f"{drift.psi:.3f}", drift.level, percent(drift.missing_in_training), percent(drift.missing_now)]
        for drift in result.drift
    )
    sections = [
        render.read_report(result.data),
        render.scores(scores),
        table(["field", "PSI", "drift", "missing then", "missing now"], drift_rows),
    ]
    show_result({"model": name, "version": version, **dict(result)}, as_json, "\n\n".join(sections))


@app.command()
def rules(
    ref: RefArgument,
    target: Annotated[
        Literal["price", "category"] | None, typer.Option(help="Which model. By default, the price.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the readable tree as IF-THEN rules."""
    name, version, served = open_version(ref)
    tree = served.outline(target)
    lines = [tree.caption, ""]
    for rule in tree.rules:
        lines.append(rule["text"])
        lines.append(f"    support {percent(rule['support'])}, confidence {percent(rule['confidence'])}")
    answer = {"model": name, "version": version, **tree.source, "rules": tree.rules}
    show_result(answer, as_json, "\n".join(lines))


@app.command("report")
def write_report(
    ref: RefArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="HTML", help="By default, NAME-VERSION.html.")
    ] = None,
) -> None:
    """Write a self-contained HTML report."""
    name, version, served = open_version(ref)
    from pricetree_service.pages.report import render_report

    output = output or Path(f"{name}-{version}.html")
    with atomic_write(output) as file:
        file.write(render_report(served, name, version))
    show(f"Wrote {output}.")
