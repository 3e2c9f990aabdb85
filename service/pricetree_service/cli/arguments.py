"""The arguments and options that several commands share, and reading the files that they name."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pricetree_models.errors import BadOption, shown
from pricetree_service.cli.output.progress import progress
from pricetree_service.option_values import MAX_SEED

RefArgument = Annotated[str, typer.Argument(metavar="REF", help="NAME for its live version, NAME:3 or NAME:staging.")]
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="A model's name.")]
FileArgument = Annotated[
    str, typer.Argument(metavar="FILE", help="A path, an http(s) URL, - for standard input, or a database's URL.")
]
Json = Annotated[bool, typer.Option("--json", help="Answer in JSON.")]

# How a file is read.
Query = Annotated[str | None, typer.Option(metavar="SQL", help="The SELECT to run, where FILE is a database's URL.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="Of text files, such as cp1252.")]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark, where a column leaves it open.")]
Columns = Annotated[list[str] | None, typer.Option("--column", metavar="THEIRS=OURS", help="Read a column as a field.")]
Ignore = Annotated[list[str] | None, typer.Option("--ignore", metavar="COLUMN", help="Pass a column over.")]

# What is learnt from files.
Files = Annotated[
    list[str], typer.Argument(metavar="FILE...", help="Paths, http(s) URLs, - for standard input, or databases' URLs.")
]
Currency = Annotated[str | None, typer.Option(metavar="CODE", help="The prices' currency, such as EUR.")]
Target = Annotated[str | None, typer.Option(metavar="COLUMN", help="Predict this column of any table.")]
Features = Annotated[
    list[str] | None,
    typer.Option("--feature", metavar="COLUMN", help="Use only the fields named; a column that is no field is added."),
]
Types = Annotated[
    list[str] | None,
    typer.Option(
        "--type", metavar="COLUMN=TYPE", help="Instead of inferring it: number, label, flag, list, text or id."
    ),
]
WithActivity = Annotated[
    bool,
    typer.Option(
        "--with-activity",
        help="Also learn from availability, review counts and the host's size: a closer guess, but no advice.",
    ),
]
Bands = Annotated[
    str | None, typer.Option(metavar="SPEC", help="A number of equal bands, or budget:80,mid:200,luxury.")
]
Seed = Annotated[int, typer.Option(min=0, max=MAX_SEED, help="The same seed and data give the same model.")]

if TYPE_CHECKING:
    from pricetree_models.read.dataset import Dataset
    from pricetree_models.read.options import ReadOptions
    from pricetree_models.read.sources.locations import Location
    from pricetree_models.read.training_set import DatasetSpec


def parse_pairs(option: str, texts: list[str] | None, example: str) -> dict[str, str]:
    """The values of a repeated option of the form KEY=VALUE."""
    pairs = {}
    for text in texts or ():
        left, _, right = text.rpartition("=")  # A column's name may hold an equals sign.
        key = left.strip()
        value = right.strip()
        if not (key and value):
            raise BadOption(f"{option} {shown(text)} needs two sides, as in {option} {example}.")
        pairs[key] = value
    return pairs


def read_options(
    encoding: str, decimal: str | None, columns: list[str] | None, ignore: list[str] | None
) -> "ReadOptions":
    """From a command's options, with the limits from the settings."""
    from pricetree_service.settings import load_settings

    renames = parse_pairs("--column", columns, "nightly_rate=price")
    return load_settings().read_options(encoding, decimal, renames, tuple(ignore or ()))


def dataset_spec(
    target: str | None, features: list[str] | None, currency: str | None, types: list[str] | None, with_activity: bool
) -> "DatasetSpec":
    from pricetree_models.read.training_set import DatasetSpec

    kinds = parse_pairs("--type", types, "zipcode=label")
    return DatasetSpec(target, tuple(features or ()), currency=currency, types=kinds, with_activity=with_activity)


def read_files(files: "Sequence[Location]", spec: "DatasetSpec", options: "ReadOptions") -> "Dataset":
    from pricetree_models.read.training_set import read_dataset

    with progress() as advance:
        return read_dataset(files, spec, options, advance)
