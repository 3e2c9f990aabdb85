"""`--output` and `--json` of the commands that write a row for each listing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pricetree_models.errors import BadOption
from pricetree_service.cli.output.files import atomic_write
from pricetree_service.file_arguments import path_behind
from pricetree_service.prediction_log.folder import model_of

if TYPE_CHECKING:
    from pricetree_models.tables.writer import OutputFormat, TableWriter, Write

Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="A .csv, .jsonl or .parquet. By default, standard output."),
]
JsonLines = Annotated[bool, typer.Option("--json", help="Write JSON Lines instead of CSV.")]

_FORMATS: "dict[str, OutputFormat]" = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
}
# Other programs would open these as what they are not.
_OTHER_FORMATS = ".json .tsv .xlsx .xls .ods .gz .zip .bz2 .xz .zst .feather .arrow .orc .avro .xml .html"


def output_format(output: Path | None, as_json: bool) -> "OutputFormat":
    """What the ending says. One that names no format, as in prices.txt or /dev/stdout, leaves it to `--json`."""
    ending = output.suffix.lower() if output else ""
    if as_json and ending == ".json":
        return "jsonl"
    if ending in _OTHER_FORMATS.split():
        raise BadOption(f"--output {output}: {ending} cannot be written. End the name in .csv, .jsonl or .parquet.")
    chosen = _FORMATS.get(ending, "jsonl" if as_json else "csv")
    if as_json and chosen != "jsonl":
        raise BadOption(f"--json writes JSON Lines, but --output {output} ends in {ending}. Drop one, or use .jsonl.")
    return chosen


def refuse_to_overwrite_input(file: str, output: Path | None) -> None:
    source = path_behind(file)
    if output and output.is_file() and source.exists() and output.samefile(source):
        raise BadOption(f"--output {output} is the input file. Choose another name.")
    if output and source.is_dir() and model_of(output.name):
        raise BadOption(f"--output {output} is named as a prediction log's own files are. Choose another name.")


@contextmanager
def open_output(output: Path | None, writer: "TableWriter", private: bool = False) -> Iterator["Write"]:
    """Gives the function that takes the blocks which `writer` has rendered."""
    destination = atomic_write(output, binary=True, private=private) if output else nullcontext(sys.stdout.buffer)
    with destination as file:
        with writer.writing(file) as write:
            yield write
        file.flush()
