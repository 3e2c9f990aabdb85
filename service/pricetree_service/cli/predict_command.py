"""The predict command."""

from dataclasses import dataclass
from typing import Annotated

import typer

from pricetree_models.errors import BadFile
from pricetree_service.cli import render
from pricetree_service.cli.arguments import Columns, Decimal, Encoding, FileArgument, Ignore, RefArgument
from pricetree_service.cli.input_files import read_options
from pricetree_service.cli.progress_display import progress
from pricetree_service.cli.registry_access import open_registry
from pricetree_service.cli.table_output import JsonLines, Output, open_output, output_format, refuse_to_overwrite_input
from pricetree_service.cli.terminal import say
from pricetree_service.refs import Ref

app = typer.Typer()


@dataclass
class _Totals:
    rows: int = 0
    failed: int = 0
    first_error: str | None = None

    def add(self, rows: int, errors: list[str]) -> None:
        self.rows += rows
        self.failed += len(errors)
        if errors and not self.first_error:
            self.first_error = errors[0]


@app.command()
def predict(
    ref: RefArgument,
    file: FileArgument,
    output: Output = None,
    coverage: Annotated[
        float, typer.Option(min=0.01, max=0.99, help="The share of such listings that the range holds.")
    ] = 0.8,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: JsonLines = False,
) -> None:
    """Price a file: one row out for each listing, in order."""
    refuse_to_overwrite_input(file, output)
    file_format = output_format(output, as_json)
    versions = open_registry().versions
    details = versions.details(Ref.parse(ref))
    numbered_ref = Ref(details.model, details.version)  # An alias could move between the two queries.
    archive = versions.fetch(numbered_ref).archive

    from pricetree_models.read.reader import open_reader
    from pricetree_models.score.file_output import prediction_columns
    from pricetree_models.score.file_pricing import BlockPricer, price_file
    from pricetree_models.score.table_writer import TableWriter

    options = read_options(encoding, decimal, column, ignore)
    totals = _Totals()
    with open_reader(file, details.fields, options, with_target=False) as reader:
        if reader.passed_over:
            say(render.columns_passed_over(reader.passed_over))
        for note in reader.notes:
            say(note)

        writer = TableWriter(prediction_columns(details.bands), file_format)
        pricer = BlockPricer(archive, reader.conventions, coverage, writer)
        with progress() as advance, open_output(output, writer) as write:
            for block in price_file(pricer, reader):
                write(block.rendered)
                totals.add(block.rows, block.errors)
                advance("Pricing", totals.rows, None)
        for note in reader.file.totals_notes():
            say(note)
    _summarise(totals, numbered_ref)


def _summarise(totals: _Totals, ref: Ref) -> None:
    priced = totals.rows - totals.failed
    say(f"Priced {priced:,} of {totals.rows:,} listings with {ref}.")
    if totals.failed and not priced:
        raise BadFile(f"No listing could be priced. The first: {totals.first_error}")
    if totals.first_error:
        say(f"The others have their reason in the error column. The first: {totals.first_error}")
