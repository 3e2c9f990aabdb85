"""The commands that answer for each listing of a file: predict, review and calendar."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import orjson
import typer

from pricetree_models.errors import BadOption, shown
from pricetree_service.cli.arguments import (
    Columns,
    Decimal,
    Encoding,
    FileArgument,
    Ignore,
    Query,
    RefArgument,
    read_options,
)
from pricetree_service.cli.output.progress import progress
from pricetree_service.cli.output.tables import JsonLines, Output, open_output, output_format, refuse_to_overwrite_input
from pricetree_service.cli.output.terminal import say
from pricetree_service.file_arguments import locate
from pricetree_service.option_values import MAX_COVERAGE, MIN_COVERAGE
from pricetree_service.registry_access import open_markets, open_version

if TYPE_CHECKING:
    from pricetree_models.read.options import ReadOptions
    from pricetree_models.served import ServedModel
    from pricetree_models.tables.job import Question

app = typer.Typer()

Coverage = Annotated[
    float, typer.Option(min=MIN_COVERAGE, max=MAX_COVERAGE, help="The share of such listings that the range holds.")
]
Per = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Each row goes to the model that `train --per` made for its value.")
]
_EXAMPLE_RULES = '{"min_price": 80, "stay_fee": 40}'


@app.command()
def predict(
    ref: RefArgument,
    file: FileArgument,
    output: Output = None,
    per: Per = None,
    coverage: Coverage = 0.8,
    percentiles: Annotated[bool, typer.Option("--percentiles", help="Add the 25th, 50th, 75th and 90th.")] = False,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: JsonLines = False,
) -> None:
    """Price a file: one row out for each listing, in order."""
    from pricetree_models.tables.predict import Predict

    reading = read_options(encoding, decimal, column, ignore)
    _answer_file(
        partial(Predict, coverage=coverage, percentiles=percentiles), ref, per, file, query, reading, output, as_json
    )


@app.command()
def review(
    ref: RefArgument,
    file: FileArgument,
    output: Output = None,
    per: Per = None,
    coverage: Coverage = 0.8,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: JsonLines = False,
) -> None:
    """Hold a file's asking prices against the estimates: a verdict and its reasons for each listing, in order."""
    from pricetree_models.tables.review import ReviewPrices

    reading = read_options(encoding, decimal, column, ignore)
    _answer_file(partial(ReviewPrices, coverage=coverage), ref, per, file, query, reading, output, as_json)


@app.command()
def calendar(
    ref: RefArgument,
    file: FileArgument,
    start: Annotated[str, typer.Option(metavar="DATE", help="The first night, as YYYY-MM-DD.")],
    nights: Annotated[int, typer.Option(metavar="N", help="How many nights, up to 730.")],
    base_price: Annotated[
        float | None, typer.Option(metavar="PRICE", help="Every listing's typical night, instead of its estimate.")
    ] = None,
    rules: Annotated[
        str | None, typer.Option(metavar="JSON", help=f"The host's rules, as the API takes them: {_EXAMPLE_RULES}")
    ] = None,
    output: Output = None,
    per: Per = None,
    coverage: Coverage = 0.8,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: JsonLines = False,
) -> None:
    """Price each night of a stay, for every listing of a file. The version must be trained with --calendar.

    A listing's own base_price, min_price, max_price, weekly_discount, monthly_discount and stay_fee come from columns
    of those names. A filled cell wins over the option.
    """
    from pricetree_models.schema.stay import read_stay
    from pricetree_models.tables.calendar import Calendar

    stay = read_stay(start, nights, base_price, _parse_rules(rules))
    reading = read_options(encoding, decimal, column, ignore)
    _answer_file(partial(Calendar, coverage=coverage, stay=stay), ref, per, file, query, reading, output, as_json)


def _answer_file(
    question_for: "Callable[[ServedModel], Question]",
    ref: str,
    per: str | None,
    file: str,
    query: str | None,
    reading: "ReadOptions",
    output: Path | None,
    as_json: bool,
) -> None:
    from pricetree_models.tables.job import open_job
    from pricetree_models.tables.per_market import open_markets_job
    from pricetree_models.tables.writer import TableWriter

    refuse_to_overwrite_input(file, output)
    file_format = output_format(output, as_json)
    if per is None:
        name, version, model = open_version(ref)
        answering = f"{name}:{version}"
        opening = open_job(question_for(model), locate(file, query, model=name), reading)
    else:
        answering = f"the markets of {ref}"
        opening = open_markets_job(question_for, *open_markets(ref, per), locate(file, query), reading)

    with opening as job:
        for note in job.opening_notes():
            say(note)
        writer = TableWriter(job.question.column_types(), file_format)
        with progress() as advance, open_output(output, writer) as write:
            for rendered in job.run(writer.render_answer, advance, parallel=True):
                write(rendered)

    totals = job.totals
    answered = totals.rows - totals.failed
    say(f"{job.question.done.capitalize()} {answered:,} of {totals.rows:,} listings with {answering}.")
    job.require_an_answer()
    if totals.first_error:
        say(f"The others have their reason in the error column. The first: {totals.first_error}")
    for note in job.closing_notes():
        say(note)


def _parse_rules(text: str | None) -> Any:
    if text is None:
        return None
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise BadOption(f"--rules {shown(text)} is not JSON. Write it as in --rules '{_EXAMPLE_RULES}'.") from None
