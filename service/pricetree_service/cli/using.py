"""The commands that put a stored version to use: predict, evaluate, rules and report."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from pricetree_models.errors import BadFile, BadOption, listed
from pricetree_models.wording import percent
from pricetree_service.cli import render
from pricetree_service.cli.common import (
    Columns,
    Decimal,
    Encoding,
    FileArgument,
    Ignore,
    Json,
    RefArgument,
    load,
    open_registry,
    read_options,
    writing,
)
from pricetree_service.cli.terminal import progress, report, say, show, table
from pricetree_service.refs import Ref

app = typer.Typer()


@app.command()
def predict(
    ref: RefArgument,
    file: FileArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="CSV", help="By default, standard output.")
    ] = None,
    coverage: Annotated[
        float, typer.Option(min=0.01, max=0.99, help="The share of such listings that the range holds.")
    ] = 0.8,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON Lines instead of CSV.")] = False,
) -> None:
    """Price a file: one row out for each listing, in order."""
    source = Path(file).expanduser()
    if output and output.is_file() and source.exists() and output.samefile(source):
        raise BadOption(f"--output {output} is the input file. Choose another name.")
    versions = open_registry().versions
    found = versions.details(Ref.parse(ref))
    archive = versions.fetch(Ref(found.model, found.version)).archive
    from pricetree_models.read.reader import open_reader
    from pricetree_models.score.file_pricing import BlockPricer, price_file

    rows, failed, first_error = 0, 0, None
    with open_reader(file, found.fields, read_options(encoding, decimal, column, ignore), with_target=False) as reader:
        if reader.passed_over:
            say(f"Columns passed over: {listed(reader.passed_over, 200)}.")
        for note in reader.conventions.notes:
            say(note)
        block_pricer = BlockPricer(archive, reader.conventions, coverage, as_json)
        with progress() as advance, writing(output) if output else nullcontext(sys.stdout) as out:
            out.write(block_pricer.header(found.bands))
            for priced in price_file(block_pricer, reader):
                out.write(priced.text)
                rows, failed = rows + priced.rows, failed + len(priced.errors)
                first_error = first_error or next(iter(priced.errors), None)
                advance("Pricing", rows, None)
    say(f"Priced {rows - failed:,} of {rows:,} listings with {found.model}:{found.version}.")
    if failed == rows > 0:
        raise BadFile(f"No listing could be priced. The first: {first_error}")
    if first_error:
        say(f"The others have their reason in the error column. The first: {first_error}")


@app.command()
def evaluate(
    ref: RefArgument,
    file: FileArgument,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Measure a version's error, and each field's drift, on other listings."""
    served, name, version = load(ref)
    from pricetree_models.evaluate.monitor import check_up

    with progress() as advance:
        found = check_up(served.version, file, read_options(encoding, decimal, column, ignore), advance)
    scores = {
        "all": found.overall,
        "hosts seen in training": found.seen_hosts,
        "unseen hosts": found.unseen_hosts,
        "unseen hosts, at training": found.at_training,
    }
    drift = (
        [d.field, f"{d.psi:.3f}", d.level, percent(d.missing_in_training), percent(d.missing_now)] for d in found.drift
    )
    parts = [
        render.account(found.data),
        render.scores(scores),
        table(["field", "PSI", "drift", "missing then", "missing now"], drift),
    ]
    report({"model": name, "version": version, **dict(found)}, as_json, "\n\n".join(parts))


@app.command()
def rules(
    ref: RefArgument,
    target: Annotated[
        Literal["price", "category"] | None, typer.Option(help="Which model. By default, the price.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the readable tree as IF-THEN rules."""
    served, name, version = load(ref)
    outline = served.outline(target)
    lines = [
        f"{rule['text']}\n    support {percent(rule['support'])}, confidence {percent(rule['confidence'])}"
        for rule in outline.rules
    ]
    answer = {"model": name, "version": version, **outline.source, "rules": outline.rules}
    report(answer, as_json, "\n".join([outline.caption, "", *lines]))


@app.command("report")
def write_report(
    ref: RefArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="HTML", help="By default, NAME-VERSION.html.")
    ] = None,
) -> None:
    """Write a self-contained HTML report."""
    served, name, version = load(ref)
    from pricetree_service.pages.report import render_report

    output = output or Path(f"{name}-{version}.html")
    with writing(output) as file:
        file.write(render_report(served, name, version))
    show(f"Wrote {output}.")
