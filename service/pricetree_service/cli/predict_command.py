"""The predict command."""

import typer

from pricetree_service.cli.arguments import Columns, Decimal, Encoding, FileArgument, Ignore, Query, RefArgument
from pricetree_service.cli.file_answers import Coverage, answer_file, fetch
from pricetree_service.cli.input_files import read_options
from pricetree_service.cli.table_output import JsonLines, Output, output_format, refuse_to_overwrite_input
from pricetree_service.file_arguments import locate

app = typer.Typer()


@app.command()
def predict(
    ref: RefArgument,
    file: FileArgument,
    output: Output = None,
    coverage: Coverage = 0.8,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: JsonLines = False,
) -> None:
    """Price a file: one row out for each listing, in order."""
    refuse_to_overwrite_input(file, output)
    file_format = output_format(output, as_json)
    version = fetch(ref)

    from pricetree_models.read.reader import open_reader
    from pricetree_models.score.file_output import prediction_columns
    from pricetree_models.score.file_pricing import BlockPricer
    from pricetree_models.score.table_writer import TableWriter

    writer = TableWriter(prediction_columns(version.card.bands), file_format)
    options = read_options(encoding, decimal, column, ignore)
    location = locate(file, query, model=version.ref.name)
    with open_reader(location, version.card.fields, options, with_target=False) as reader:
        pricer = BlockPricer(version.archive, reader.conventions, coverage, writer)
        totals = answer_file(reader, pricer, output, "Pricing")
    totals.summarise("priced", version.ref)
