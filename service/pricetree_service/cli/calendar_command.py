"""The calendar command."""

from typing import Annotated, Any

import orjson
import typer

from pricetree_models.errors import BadOption, shown
from pricetree_service.cli.arguments import Columns, Decimal, Encoding, FileArgument, Ignore, Query, RefArgument
from pricetree_service.cli.file_answers import Coverage, answer_file, fetch
from pricetree_service.cli.input_files import read_options
from pricetree_service.cli.table_output import JsonLines, Output, output_format, refuse_to_overwrite_input
from pricetree_service.cli.terminal import say
from pricetree_service.file_arguments import locate

app = typer.Typer()

_EXAMPLE_RULES = '{"min_price": 80, "stay_fee": 40}'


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
    coverage: Coverage = 0.8,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: JsonLines = False,
) -> None:
    """Price each night of a stay, for every listing of a file. The version must be trained with --calendar."""
    from pricetree_models.schema.stay import read_stay

    stay = read_stay(start, nights, base_price, _parse_rules(rules))
    refuse_to_overwrite_input(file, output)
    file_format = output_format(output, as_json)
    version = fetch(ref)

    from pricetree_models.file_calendar import CALENDAR_COLUMNS, BlockCalendar
    from pricetree_models.read.reader import open_reader
    from pricetree_models.score.table_writer import TableWriter
    from pricetree_models.stays.stay_pricer import require_calendar

    require_calendar(version.card)
    writer = TableWriter(CALENDAR_COLUMNS, file_format)
    options = read_options(encoding, decimal, column, ignore)
    location = locate(file, query, model=version.ref.name)
    with open_reader(location, version.card.fields, options, with_target=False) as reader:
        pricer = BlockCalendar(version.archive, reader.conventions, coverage, writer, stay)
        totals = answer_file(reader, pricer, output, "Pricing")
    totals.summarise("priced", version.ref)
    for warning in totals.counts:
        say(warning)


def _parse_rules(text: str | None) -> Any:
    if text is None:
        return None
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise BadOption(f"--rules {shown(text)} is not JSON. Write it as in --rules '{_EXAMPLE_RULES}'.") from None
