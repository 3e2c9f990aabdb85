"""The log command."""

import tempfile
from typing import Annotated

import typer

from pricetree_models.errors import BadFile, listed
from pricetree_service.cli.output.tables import JsonLines, Output, open_output, output_format, refuse_to_overwrite_input
from pricetree_service.cli.output.terminal import say
from pricetree_service.prediction_log.folder import log_at

_MAX_DAMAGE_LISTED = 3

app = typer.Typer()


@app.command("log")
def write_log(
    folder: Annotated[
        str, typer.Argument(metavar="FOLDER", help="A prediction log, one model's folder in it, or one of its files.")
    ],
    output: Output = None,
    as_json: JsonLines = False,
) -> None:
    """Write a prediction log as a table: one row for each priced listing, with its time, version and answer."""
    refuse_to_overwrite_input(folder, output)
    file_format = output_format(output, as_json)

    from pricetree_models.tables.writer import TableWriter
    from pricetree_service.prediction_log.reader import NO_LINE, all_files, read_entries
    from pricetree_service.prediction_log.table import FlatTable

    path = log_at(folder)
    if path is None:
        raise BadFile(
            "There is no prediction log there. Name the folder that PRICETREE_PREDICTION_LOG gave to a server."
        )
    with tempfile.TemporaryFile() as scratch:
        table = FlatTable(scratch)
        for entry in read_entries(all_files(path)):
            table.add(entry)
        if not table.rows:
            raise BadFile(NO_LINE)
        writer = TableWriter(table.columns(), file_format)
        with open_output(output, writer, private=True) as write:  # It holds exact positions.
            for block in table.blocks():
                write(writer.render(block))
    say(f"Wrote {table.rows:,} predictions.")
    if table.damage:
        say(f"Passed over: {listed(table.damage, _MAX_DAMAGE_LISTED)}")
