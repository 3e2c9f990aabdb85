"""The options of commands that read files with a target, and the reading itself."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from pricetree_models.errors import BadOption, shown
from pricetree_service.cli.terminal import progress

if TYPE_CHECKING:
    from pricetree_models.read.dataset import Dataset
    from pricetree_models.read.options import ReadOptions


Files = Annotated[list[str], typer.Argument(metavar="FILE...", help="Paths or http(s) URLs.")]
Currency = Annotated[str | None, typer.Option(metavar="CODE", help="The prices' currency, such as EUR.")]
Target = Annotated[str | None, typer.Option(metavar="COLUMN", help="Predict this column of any table.")]
Features = Annotated[
    list[str] | None,
    typer.Option("--feature", metavar="COLUMN", help="Use only the fields named; a column that is no field is added."),
]
Bands = Annotated[
    str | None, typer.Option(metavar="SPEC", help="A number of equal bands, or budget:80,mid:200,luxury.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed and data give the same model.")]


def currency_code(code: str | None) -> str | None:
    if code is not None and not re.fullmatch("[A-Za-z]{3}", code):
        raise BadOption(f"--currency {shown(code)} must be a three-letter code, such as USD or EUR.")
    return code and code.upper()


def read_files(
    files: list[str],
    target: str | None,
    features: list[str] | None,
    currency: str | None,
    options: "ReadOptions",
    per: str | None = None,
) -> "Dataset":
    from pricetree_models.read.training_set import DatasetSpec, read_dataset

    with progress() as advance:
        return read_dataset(files, DatasetSpec(target, tuple(features or ()), per, bool(currency)), options, advance)
