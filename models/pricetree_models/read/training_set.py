"""The reading half of a training job: choose the schema, collect the files, and check that they belong together."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from pricetree_models.encode.earth import in_space, kilometres
from pricetree_models.errors import BadFile, BadOption, listed, shown
from pricetree_models.progress import Progress, no_progress
from pricetree_models.read.choose import choose_schema, spell_out
from pricetree_models.read.collector import Collector
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.files import open_file
from pricetree_models.read.leaks import find_leaks
from pricetree_models.read.matching import require_column
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.read_report import Tally
from pricetree_models.read.reader import Reader
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import name_key

SAME_MARKET_KM = 100
STRAY_KM = 300


@dataclass(frozen=True)
class DatasetSpec:
    """What to take from the files."""

    target: str | None = None
    features: tuple[str, ...] = ()
    """Fields that are used anyway become the only ones used. Other columns are added."""
    per: str | None = None
    """The column that parts the rows into markets."""
    one_currency: bool = False


def read_dataset(
    locations: Sequence[str], wanted: DatasetSpec, options: ReadOptions, progress: Progress = no_progress
) -> Dataset:
    expected = set(map(name_key, [*options.columns, *wanted.features, *filter(None, [wanted.target])]))

    def is_known(name: str) -> bool:
        return name_key(name) in expected or (not wanted.target and LISTING.find(name) is not None)

    with ExitStack() as stack:
        files = [stack.enter_context(open_file(location, options, is_known)) for location in locations]
        choice = choose_schema(files, wanted.target, wanted.features, options)
        schema = choice.schema
        if wanted.per:
            schema = _with_market(schema, wanted.per, files[0].table.header)
        readers = [Reader(file, schema, with_target=True) for file in files]
        collector = Collector(schema, progress)
        ends = [collector.add(reader) for reader in readers]
    dataset = _without_strays(collector.dataset(choice.notes))
    units = {unit for reader in readers for unit in reader.conventions.currencies}
    if len(units) > 1 and not wanted.per:
        raise BadFile(f"The files' prices are in different currencies ({listed(sorted(units))}). Train them apart.")
    if not (wanted.one_currency or wanted.per):
        _require_one_market(dataset, ends)
    return _with_chosen_fields(dataset, wanted, choice.added)


def _with_chosen_fields(dataset: Dataset, wanted: DatasetSpec, added: set[str]) -> Dataset:
    """Done after reading, because a field that is not wanted may imply one that is, and the other way round."""
    schema = dataset.schema

    def fields(names: Sequence[str]) -> set[str]:
        return {found[0].name for name in names if (found := schema.find(name))}

    named, leaks = fields(spell_out(wanted.features) if schema.policy.curated else wanted.features), find_leaks(dataset)
    kept = named | fields([wanted.per or ""])
    unwanted = [name for name in leaks if name not in kept]
    if unwanted:
        dataset = dataset.noting(
            f"Left out, as it gives the target away, unless --feature asks for it: {listed(unwanted)}."
        )
    if named - added - set(leaks):
        unwanted += [field.name for field in schema.fields if field.name not in kept and field.kind != "key"]
        dataset = dataset.noting(f"Using only: {listed(name for name in schema.by_name if name in named)}.")
    for name in (*unwanted, *(name for name in schema.ignored if name in schema.by_name)):
        dataset.values(name)[:] = np.nan
    return (
        dataset
        if schema.policy.curated
        else replace(dataset, schema=replace(schema, ignored=(*schema.ignored, *unwanted)))
    )


def _with_market(schema: Schema, per: str, header: list[str]) -> Schema:
    found = schema.find(per)
    if not found:
        require_column("--per", per, header)
    field = found[0] if found else Field(per, "label")
    if field is schema.target or (schema.policy.curated and field.kind != "label"):
        raise BadOption(f"--per {shown(per)} must be a column of labels, such as city.")
    fields = (*(other for other in schema.fields if other is not field), replace(field, kind="label", role=None))
    return replace(
        schema,
        fields=schema.fields if found and field.kind == "label" else fields,
        ignored=tuple(name for name in schema.ignored if name_key(name) != name_key(field.name)),
    )


def _without_strays(dataset: Dataset) -> Dataset:
    """Forgets positions such as (0, 0), which would make the wrong end of the world part of the market."""
    positions = dataset.positions()
    located = np.flatnonzero(~np.isnan(positions[:, 0]))
    if len(located) < 20:
        return dataset
    places, place, counts = np.unique(positions[located].round(1), axis=0, return_inverse=True, return_counts=True)
    space = in_space(places)
    company = np.array([counts[near].sum() for near in KDTree(space).query_ball_point(space, STRAY_KM)])
    alone = (company < 5) & (counts[company < 5].sum() < 0.05 * len(located))
    strays = located[alone[place] | (positions[located] == 0).all(axis=1)]
    if not len(strays):
        return dataset
    tally = Tally(
        reason=f"the position is (0, 0), or over {STRAY_KM} km from the other listings",
        count=len(strays),
        examples=[f"{latitude:g}, {longitude:g}" for latitude, longitude in positions[strays[:3]]],
    )
    dataset.values("latitude")[strays] = dataset.values("longitude")[strays] = np.nan
    account = dataset.account.model_copy(update={"values_left_out": [*dataset.account.values_left_out, tally]})
    return replace(dataset, account=account)


def _require_one_market(dataset: Dataset, ends: list[int]) -> None:
    centres = [
        (source.name, in_space(np.nanmedian(positions, axis=0)[None])[0])
        for source, positions in zip(dataset.account.files, np.split(dataset.positions(), ends[:-1]), strict=True)
        if not np.isnan(positions).all()
    ]
    for (first, here), (second, there) in combinations(centres, 2):
        if (distance := kilometres(here, there)) > SAME_MARKET_KM:
            raise BadFile(
                f"{first} and {second} are {distance:,.0f} km apart, and Inside Airbnb writes $ for every currency. "
                "If they share one, name it with --currency. Otherwise train them apart."
            )
