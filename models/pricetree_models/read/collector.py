"""Files with a target, to a dataset and a report of all that could not be used."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Batch, Tabulator, cached_key, label_code
from pricetree_models.errors import BadListing, Fault
from pricetree_models.progress import Progress
from pricetree_models.read.blocks import Block, ParsedBlock
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.names.unused_columns import UnusedCollector
from pricetree_models.read.reader import Reader
from pricetree_models.read.report_builder import ReportBuilder, is_usable_target
from pricetree_models.read.row_dates import days_of
from pricetree_models.read.table_file import naming
from pricetree_models.read.values.currencies import currency_of
from pricetree_models.schema.amenities import capitalised
from pricetree_models.schema.column_validator import check_columns
from pricetree_models.schema.columns import Column, as_list, is_given, records_at, take
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.spelling import plain
from pricetree_models.schema.validate import Validator

_NO_FEATURE = BadListing(Fault(None, "no_usable_field", "It has no field to predict from."))


class Collector:
    """Gathers the usable rows of several files, and counts all that it cannot use.

    A row without a usable target is left out. Any other bad value only counts as missing.
    """

    def __init__(self, schema: Schema, progress: Progress, keeps_unpriced: bool = False) -> None:
        """With `keeps_unpriced`, a row whose price is missing or 0 is kept with NaN, for a calendar to give it one."""
        self._keeps_unpriced = keeps_unpriced
        self._schema = schema
        self._progress = progress
        self._validator = Validator(schema)
        self._tabulate = Tabulator(schema)
        self._report = ReportBuilder(schema)
        self._unused = UnusedCollector(schema)
        self._batches: list[Batch] = []
        self._targets: list[float | str] = []
        self._ids: list[Any] = []
        self._currencies: list[str] = []
        self._days: list[Array] = []
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)  # Of labels and tags, by field.

    @property
    def rows_used(self) -> int:
        return self._report.rows_used

    def add(self, reader: Reader) -> None:
        step = f"Reading {reader.file.name}"
        rows_read = 0
        dates = []
        self._report.begin_file(reader)
        unused = self._unused.begin_file(reader)
        for block in reader.blocks(unused):
            used = self._add_block(block.parse(reader.conventions))
            self._unused.add(block, unused, used)
            self._currencies += map(currency_of, _cells(block, reader.currency_column, used))
            dates += _cells(block, reader.date_column, used)
            rows_read += len(block.numbers)
            self._progress(step, rows_read, None)
        self._report.end_file()
        with naming(reader.file.name):
            self._days.append(days_of(dates, reader.date_column or "", reader.file.options.date_order))
        self._progress(step, rows_read, rows_read)

    def dataset(self, notes: list[str]) -> Dataset:
        """All that has been added. `notes` come first among the report's."""
        schema = self._schema
        names = {name: _usual_spellings(schema.by_name[name], counts) for name, counts in self._spellings.items()}
        targets: list[Any] = self._targets
        if schema.target.kind == "label":
            names[schema.target.name] = _usual_spellings(schema.target, Counter(targets))
            targets = list(map(label_code(schema.target), targets))
        return Dataset(
            schema,
            batch=Batch.join(self._batches),
            target=np.array(targets, float),
            ids=np.array(self._ids, object),
            days=np.concatenate(self._days),
            names=names,
            report=self._report.report(notes),
            unused=self._unused.columns(),
            currencies=np.array(self._currencies, object) if any(self._currencies) else None,
        )

    def _add_block(self, parsed: ParsedBlock) -> Array:
        """Returns the places in the block of the rows that were kept."""
        rows = len(parsed.numbers)
        columns = dict(parsed.columns)
        targets = as_list(columns.pop(self._schema.target.name, [None] * rows))
        if self._keeps_unpriced:
            targets = [np.nan if target in (None, 0) else target for target in targets]
        listings, is_doubtful = check_columns(self._validator, columns, rows)
        has_feature = np.full(rows, self._keeps_unpriced)  # Its dated prices teach the curves all the same.
        for name, column in listings.given.items():
            if self._schema.by_name[name].kind != "key":
                has_feature |= is_given(column)
        is_doubtful |= ~has_feature
        is_doubtful[list(parsed.broken)] = True
        is_doubtful |= [not self._is_usable_target(target) for target in targets]

        is_used = ~is_doubtful
        places = np.flatnonzero(is_doubtful)
        for place, record in zip(places.tolist(), records_at(columns, places), strict=True):
            number = parsed.numbers[place]
            if place in parsed.broken:
                self._report.leave_out_broken(number, parsed.broken[place])
            elif not self._is_usable_target(targets[place]):
                self._report.leave_out_for_target(number, targets[place])
            else:
                self._report_bad_values(number, record)
                is_used[place] = has_feature[place]
                if not has_feature[place]:
                    self._report.leave_out_refused(number, _NO_FEATURE)
        used = np.flatnonzero(is_used)

        complete = listings.take(used).complete()
        batch = Batch.join(list(self._tabulate.of_columns(complete, len(used))))
        self._report.count_rows(rows, batch)
        self._targets += take(targets, used)
        self._keep(batch, complete)
        return used

    def _is_usable_target(self, target: object) -> bool:
        return (self._keeps_unpriced and target is np.nan) or is_usable_target(self._schema.target, target)

    def _report_bad_values(self, number: int, record: dict[str, Any]) -> None:
        # Dropping one value can spoil another: without its latitude, a longitude is half a position.
        while True:
            try:
                self._validator.check(record)
                return
            except BadListing as error:
                for fault in error.faults:
                    self._report.leave_out_value(number, fault, record.pop(str(fault.field)))

    def _keep(self, batch: Batch, columns: dict[str, Column]) -> None:
        self._batches.append(batch)
        id_field = self._schema.roles.get("id")
        self._ids += as_list(columns[id_field.name]) if id_field and id_field.name in columns else [None] * len(batch)
        for field in self._schema.fields:
            if field.kind not in ("label", "tags"):
                continue
            values = [value for value in as_list(columns.get(field.name, [])) if value is not None]
            if field.kind == "label":
                self._spellings[field.name].update(values)
            else:
                for tags in values:
                    self._spellings[field.name].update(tags)


def _cells(block: Block, column: str | None, places: Array) -> list[Any]:
    return as_list(take(block.columns[column], places)) if column else [""] * len(places)


def _usual_spellings(field: Field, counts: Counter[str]) -> dict[str, str]:
    """The name to show for each key, commonest first."""
    key_of = cached_key(field)
    names: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        key = key_of(label)
        if key in names or (not key and field.kind != "label"):  # An empty tag is no tag.
            continue
        if plain(label) == key or field.spelling in ("flag", "code"):
            names[key] = " ".join(label.split())
        else:  # The key merges different labels, such as "1 bath" and "2 baths", so none of them can stand for it.
            names[key] = capitalised(key)
    return names
