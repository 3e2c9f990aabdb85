"""The reading half of a training job: choose the schema, collect the files, and check that they belong together."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pricetree_models.errors import BadFile, BadOption, Option, listed
from pricetree_models.progress import Progress, no_progress
from pricetree_models.read.calendars.columns import (
    has_a_role,
    ignores_listed_prices,
    open_calendar,
    options_for_listings,
)
from pricetree_models.read.calendars.join import Calendar, with_calendars
from pricetree_models.read.calendars.own_prices import listings_and_calendars, snapshots_of_a_year
from pricetree_models.read.calendars.stays import PricePer
from pricetree_models.read.checks.geography import require_one_market, without_stray_positions
from pricetree_models.read.checks.leaks import refuse_price_multiples
from pricetree_models.read.checks.one_currency import stated_currency
from pricetree_models.read.checks.studios import with_studios
from pricetree_models.read.choose_schema import Choice, choose_schema, with_market_field
from pricetree_models.read.collector import Collector
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.formats.raw_table import IsKnown
from pricetree_models.read.names.one_refusal import refusing_once
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import Reader
from pricetree_models.read.select_features import select_features, with_directions
from pricetree_models.read.sources.locations import Location, Origin
from pricetree_models.read.table_file import TableFile, open_file
from pricetree_models.read.values.currencies import other_currency
from pricetree_models.read.values.dates import DateOrder
from pricetree_models.schema.fields import Schema
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import name_key


@dataclass(frozen=True)
class DatasetSpec:
    """What to take from the files."""

    target: str | None = None
    """None stands for the price of listings."""
    features: tuple[str, ...] = ()
    """Fields that are used anyway become the only ones used. Other columns are added."""
    per: str | None = None
    """The column that parts the rows into markets."""
    currency: str | None = None
    """As the user has named it. Files from distant places may then be joined."""
    types: dict[str, str] = field(default_factory=dict)
    """By column name: what it holds, where that is not to be inferred."""
    calendars: Sequence[Location] = ()
    """Files of dated prices."""
    date_order: DateOrder | None = None
    """For dates such as 03/04/2027, where no other date of their file settles it."""
    price_per: PricePer | None = None
    """For stays whose prices do not show it."""
    with_activity: bool = False
    increasing: tuple[str, ...] = ()
    """Columns of which more must never lower the estimate."""
    decreasing: tuple[str, ...] = ()


def read_dataset(
    locations: Sequence[Location], spec: DatasetSpec, options: ReadOptions, progress: Progress = no_progress
) -> Dataset:
    return refusing_once(lambda advice: _read_dataset(locations, *_following(advice, spec, options), progress))


def _following(advice: list[Option], spec: DatasetSpec, options: ReadOptions) -> tuple[DatasetSpec, ReadOptions]:
    for option in advice:
        value: Any = option.value
        if option.name == "column":
            options = replace(options, columns=options.columns | value)
        elif option.name == "ignore":
            options = replace(options, ignore=(*options.ignore, *value))
        elif hasattr(spec, option.name):
            spec = replace(spec, **{option.name: value})
        else:
            options = replace(options, **{option.name: value})
    return spec, replace(options, date_order=spec.date_order)


def _read_dataset(
    locations: Sequence[Location], spec: DatasetSpec, options: ReadOptions, progress: Progress
) -> Dataset:
    is_known = _expected_columns(spec, options)
    with ExitStack() as stack:
        files = [stack.enter_context(open_file(location, options, is_known)) for location in locations]
        given = [stack.enter_context(open_calendar(location, options)) for location in spec.calendars]
        is_also_file = [location in locations for location in spec.calendars]
        files, calendars = listings_and_calendars(files, given, is_also_file, spec.target is None)
        _require_stays_for(spec.price_per, calendars)
        ignores_prices = ignores_listed_prices(options)
        options = options_for_listings(options, files, [calendar.file for calendar in calendars])
        choice = choose_schema(files, spec.target, spec.features, spec.types, options)
        dataset = _read_listings(files, choice, spec, bool(calendars), ignores_prices, progress)
        if not calendars and (calendars := snapshots_of_a_year(dataset, files)):
            dataset = replace(dataset, target=np.full(len(dataset), np.nan))  # A row's price is only its month's.
        if calendars:
            dataset = with_calendars(dataset, calendars, spec.date_order, spec.price_per, spec.per, progress)
    dataset = select_features(dataset, spec.features, spec.per, choice.added, spec.with_activity)
    return with_directions(dataset, spec.increasing, spec.decreasing)


def _require_stays_for(price_per: PricePer | None, calendars: list[Calendar]) -> None:
    if price_per == "stay" and not any(calendar.columns.of_stays for calendar in calendars):
        raise BadOption(
            Option("price_per", "stay"),
            " needs each stay's length. Name its column with ",
            Option("column", {"THEIRS": "nights"}),
            ", or its dates with ",
            Option("column", {"FIRST": "arrival", "SECOND": "departure"}),
            ".",
        )


def _read_listings(
    files: list[TableFile],
    choice: Choice,
    spec: DatasetSpec,
    has_calendars: bool,
    ignores_prices: bool,
    progress: Progress,
) -> Dataset:
    """With a calendar, the listings need no prices of their own."""
    schema = choice.schema
    if spec.calendars and not schema.policy.target_is_price:
        raise BadOption(
            Option("calendar"),
            " gives listings their prices by date. Leave it out, or leave out ",
            Option("target"),
            ".",
        )
    if spec.per:
        schema = with_market_field(schema, spec.per, files[0].table.header)
    if has_calendars:
        readers = [
            Reader(file, schema, with_target=_has_prices(file, schema) and not ignores_prices, may_repeat=True)
            for file in files
        ]
    else:
        readers = [Reader(file, schema, with_target=True) for file in files]
    collector = Collector(schema, progress, keeps_unpriced=has_calendars)
    file_ends = []
    for reader in readers:
        collector.add(reader)
        file_ends.append(collector.rows_used)
    dataset = collector.dataset(choice.notes)
    dataset = without_stray_positions(dataset)
    dataset = with_studios(dataset, readers, file_ends)
    refuse_price_multiples(dataset, choice.added)
    _refuse_other_currency(readers, spec.currency)
    if not spec.per:
        _require_one_currency(readers)
        named_by_all = stated_currency(dataset) and all(reader.currency_column for reader in readers)
        if schema.policy.one_market and not (spec.currency or named_by_all):
            require_one_market(dataset, file_ends)
    return dataset


def _has_prices(file: TableFile, schema: Schema) -> bool:
    if file.origin is Origin.HOMES:
        return False
    return any(match.field is schema.target for match in map(schema.find, file.table.header) if match)


def _expected_columns(spec: DatasetSpec, options: ReadOptions) -> IsKnown:
    """The names by which a header is recognised before there is a schema."""
    names = [*options.columns, *spec.features, *spec.types]
    if spec.target:
        names.append(spec.target)
    keys = set(map(name_key, names))

    def is_known(name: str) -> bool:
        if name_key(name) in keys:
            return True
        return not spec.target and (LISTING.find(name) is not None or has_a_role(name))

    return is_known


def _require_one_currency(readers: list[Reader]) -> None:
    currencies = sorted({currency for reader in readers for currency in reader.conventions.currencies})
    if len(currencies) > 1:
        raise BadFile(f"The files' prices are in different currencies ({listed(currencies)}). Train them apart.")


def _refuse_other_currency(readers: list[Reader], named: str | None) -> None:
    """By the sign or the code beside the prices."""
    for reader in readers:
        for sign in reader.conventions.currencies:
            if code := other_currency(sign, named and named.upper()):
                raise BadFile(
                    f"{reader.file.name}: The prices are in {code}, not {named}. Convert them, or name it with ",
                    Option("currency", code),
                    ".",
                )
