"""Reading the files that a command is given."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pricetree_service.cli.arguments import parse_pairs
from pricetree_service.cli.progress_display import progress

if TYPE_CHECKING:
    from pricetree_models.read.dataset import Dataset
    from pricetree_models.read.options import ReadOptions
    from pricetree_models.read.sources.locations import Location
    from pricetree_models.read.training_set import DatasetSpec


def read_options(
    encoding: str, decimal: str | None, columns: list[str] | None, ignore: list[str] | None
) -> "ReadOptions":
    """From a command's options, with the limits from the settings."""
    from pricetree_service.settings import load_settings

    renames = parse_pairs("--column", columns, "nightly_rate=price")
    return load_settings().read_options(encoding, decimal, renames, tuple(ignore or ()))


def dataset_spec(
    target: str | None, features: list[str] | None, currency: str | None, per: str | None, types: list[str] | None
) -> "DatasetSpec":
    from pricetree_models.read.training_set import DatasetSpec

    kinds = parse_pairs("--type", types, "zipcode=label")
    return DatasetSpec(target, tuple(features or ()), per, bool(currency), kinds)


def read_files(
    files: "Sequence[Location]",
    target: str | None,
    features: list[str] | None,
    currency: str | None,
    options: "ReadOptions",
    per: str | None = None,
    types: list[str] | None = None,
) -> "Dataset":
    from pricetree_models.read.training_set import read_dataset

    spec = dataset_spec(target, features, currency, per, types)
    with progress() as advance:
        return read_dataset(files, spec, options, advance)
