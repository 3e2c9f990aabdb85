"""Files with a target, to a dataset and a report of all that could not be used."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from pricetree_models.arrays import Array, count_true
from pricetree_models.encode.batch import Batch, Tabulator, label_code, spelt
from pricetree_models.errors import BadFile, BadListing, Command, Fault, Message, Option, shown
from pricetree_models.progress import Progress
from pricetree_models.read.blocks import Chunk
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.read_report import ReadReport, Source, Tallies
from pricetree_models.read.reader import Reader
from pricetree_models.read.table_file import TableFile
from pricetree_models.read.values.currencies import currency_of
from pricetree_models.schema.column_validator import Listings, check_columns
from pricetree_models.schema.columns import Column, as_list, is_given, records_at, take
from pricetree_models.schema.fields import Field, Listing, Schema
from pricetree_models.schema.spelling import plain
from pricetree_models.schema.validate import Validator

# With a larger share of unreadable values, the column has probably been misunderstood.
MAX_UNREADABLE = 0.2
# Stray delimiters hit some prices and not others, so a smaller share of broken rows already biases a model.
MAX_BROKEN = 0.05

_WHOLE_ROW = ""  # Stands for a field's name where a fault belongs to none.


class Admission(Protocol):
    """May refuse a listing, as a stored version does with one outside its market."""

    def review(self, listing: Listing) -> object:
        """Raises BadListing."""

    def may_refuse(self, listings: Listings) -> Array:
        """(rows,). The others need no review."""


@dataclass(frozen=True)
class AnyFeature:
    """For training, which takes any listing that has more than ids."""

    schema: Schema

    def review(self, listing: Listing) -> None:
        if not any(map(self._is_feature, listing)):
            raise BadListing(Fault(None, "no_usable_field", "It has no field to predict from."))

    def may_refuse(self, listings: Listings) -> Array:
        has_feature = np.zeros(listings.rows, bool)
        for name in filter(self._is_feature, listings.given):
            has_feature |= is_given(listings.given[name])
        return ~has_feature

    def _is_feature(self, name: str) -> bool:
        return self.schema.by_name[name].kind != "key"


class _FileCounts:
    """How much of one file could be read."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.rows_read = 0
        self.rows_used = 0
        self.values_used: Counter[str] = Counter()  # By field.
        self.faults: dict[str, list[str]] = defaultdict(list)  # A message for each, by field.

    def refuse_if_unreadable(self, schema: Schema) -> None:
        complaints = []
        for field, messages in self.faults.items():
            costs_the_row = field in (_WHOLE_ROW, schema.target.name)
            readable = self.rows_used if costs_the_row else self.values_used[field]
            total = readable + len(messages)
            limit = MAX_BROKEN if field == _WHOLE_ROW else MAX_UNREADABLE
            if len(messages) > limit * total:
                what = "rows are broken" if field == _WHOLE_ROW else f"values of {field} are unreadable"
                way_out = (
                    "Mend the file." if costs_the_row else Message("Mend them, or add ", Option("ignore", field), ".")
                )
                if not costs_the_row and schema.by_name[field].choices:
                    way_out = Message(
                        way_out,
                        " To learn labels of your own, train it as a table, with ",
                        Option("target", schema.target.name),
                        ".",
                    )
                complaints.append(Message(f"{len(messages):,} of {total:,} {what}, as in {messages[0]} ", way_out))
        if complaints:
            raise BadFile(f"{self.name}: ", Message.joining("\n", complaints))


class Collector:
    """Gathers the usable rows of several files, and counts all that it cannot use.

    A row without a usable target is left out. Any other bad value only counts as missing.
    """

    def __init__(
        self,
        schema: Schema,
        progress: Progress,
        admission: Admission | None = None,
        consume: Callable[[Batch], None] | None = None,
        keeps_unpriced: bool = False,
    ) -> None:
        """With `consume`, rows need no target and are handed over, not kept. So there is a report but no dataset.

        With `keeps_unpriced`, a row whose price is missing or 0 is kept with NaN, for a calendar to give it one.
        """
        self._keeps_unpriced = keeps_unpriced
        self._consume = consume
        self._schema = schema
        self._progress = progress
        self._admission = admission or AnyFeature(schema)
        self._validator = Validator(schema)
        self._tabulate = Tabulator(schema)
        # For the dataset.
        self._batches: list[Batch] = []
        self._targets: list[float | str] = []
        self._ids: list[Any] = []
        self._currencies: list[str] = []
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)  # Of labels and tags, by field.
        # For the report.
        self.rows_used = 0
        self._readers: list[Reader] = []
        self._sources: list[Source] = []
        self._rows_left_out = Tallies()
        self._values_left_out = Tallies()
        self._fields_with_values: set[str] = set()

    def add(self, reader: Reader) -> None:
        counts = _FileCounts(reader.file.name)
        step = f"Reading {counts.name}"
        for block in reader.blocks():
            used = self._add_chunk(block.parse(reader.conventions), counts)
            if reader.currency_column:
                self._currencies += map(currency_of, as_list(take(block.columns[reader.currency_column], used)))
            else:
                self._currencies += [""] * len(used)
            self._progress(step, counts.rows_read, None)
        counts.refuse_if_unreadable(self._schema)
        if not counts.rows_used:
            raise BadFile(f"{counts.name}: ", self._why_no_rows())
        self._progress(step, counts.rows_read, counts.rows_read)
        self._readers.append(reader)
        self._sources.append(source_of(reader.file, counts.rows_read))
        self._fields_with_values.update(counts.values_used)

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
            names=names,
            report=self.report(notes),
            currencies=np.array(self._currencies, object) if any(self._currencies) else None,
        )

    def report(self, notes: list[str]) -> ReadReport:
        readers = self._readers
        fields_with_columns = {field.name for reader in readers for field in reader.fields.values()}
        empty = fields_with_columns - self._fields_with_values
        passed_over = dict.fromkeys(column for reader in readers for column in reader.passed_over)
        file_notes = []
        for reader in readers:
            file_notes += [f"{reader.file.name}: {note}" for note in (*reader.notes, *reader.file.totals_notes())]
        return ReadReport(
            files=self._sources,
            rows_read=sum(source.rows for source in self._sources),
            rows_used=self.rows_used,
            rows_left_out=self._rows_left_out.all(),
            values_left_out=self._values_left_out.all(),
            empty_fields=[name for name in self._schema.by_name if name in empty],
            columns_passed_over=list(passed_over),
            notes=[*notes, *file_notes],
        )

    def _add_chunk(self, chunk: Chunk, counts: _FileCounts) -> Array:
        """Returns the places in the chunk of the rows that were kept."""
        rows = len(chunk.numbers)
        columns = dict(chunk.columns)
        targets = as_list(columns.pop(self._schema.target.name, [None] * rows))
        if self._keeps_unpriced:
            targets = [np.nan if target in (None, 0) else target for target in targets]
        listings, is_doubtful = check_columns(self._validator, columns, rows)
        is_doubtful |= self._admission.may_refuse(listings)
        is_doubtful[list(chunk.broken)] = True
        if not self._consume:
            is_doubtful |= [not self._is_usable_target(target) for target in targets]

        is_used = np.ones(rows, bool)
        places = np.flatnonzero(is_doubtful)
        for place, record in zip(places.tolist(), records_at(columns, places), strict=True):
            where = f"{counts.name} row {chunk.numbers[place]}"
            is_used[place] = self._accept_row(record, targets[place], chunk.broken.get(place), where, counts)
        used = np.flatnonzero(is_used)

        complete = listings.take(used).complete()
        given_counts = {name: count_true(is_given(column)) for name, column in complete.items()}
        counts.values_used += Counter(given_counts)  # Adding leaves out a field without values.
        counts.rows_read += rows
        counts.rows_used += len(used)
        self.rows_used += len(used)
        batch = Batch.join(list(self._tabulate.of_columns(complete, len(used))))
        if self._consume:
            self._consume(batch)
            return used[:0]
        self._targets += take(targets, used)
        self._keep(batch, complete)
        return used

    def _accept_row(
        self, record: dict[str, Any], target: object, why_broken: str | None, where: str, counts: _FileCounts
    ) -> bool:
        """Tallies all that is wrong with it."""
        if why_broken is not None:
            message = f"{where}: {why_broken}"
            self._rows_left_out.add("cannot be split into cells", message)
            counts.faults[_WHOLE_ROW].append(message)
            return False
        if not self._consume and not self._is_usable_target(target):
            self._tally_target(target, where, counts)
            return False
        listing = self._without_bad_values(record, where, counts)
        return self._accept_listing(self._validator.complete(listing), where)

    def _is_usable_target(self, target: object) -> bool:
        field = self._schema.target
        if self._keeps_unpriced and target is np.nan:
            return True
        if field.kind == "number":
            return isinstance(target, float) and field.minimum < target < field.maximum
        return isinstance(target, str)

    def _tally_target(self, target: object, where: str, counts: _FileCounts) -> None:
        field = self._schema.target
        if target is None:
            self._rows_left_out.add(self._no_target_reason, where)
        elif field.kind == "number" and isinstance(target, float):
            self._rows_left_out.add(f"{field.name} is zero, negative or out of range", f"{where}: {target:g}")
        else:
            self._rows_left_out.add(f"{field.name} is unreadable", f"{where}: {shown(target)}")
            counts.faults[field.name].append(f"{where}: {shown(target)} is not {field.expects()}.")

    def _without_bad_values(self, record: dict[str, Any], where: str, counts: _FileCounts) -> Listing:
        # Dropping one value can spoil another: without its latitude, a longitude is half a position.
        while True:
            try:
                return self._validator.check(record)
            except BadListing as error:
                for fault in error.faults:
                    name = str(fault.field)
                    value = record.pop(name)
                    is_half = fault.code == "half_a_position"
                    problem = "is half a position" if is_half else "is unreadable or out of range"
                    self._values_left_out.add(f"{name} {problem}", f"{where}: {shown(value)}")
                    counts.faults[name].append(f"{where}: {fault.message}")

    def _accept_listing(self, listing: Listing, where: str) -> bool:
        try:
            self._admission.review(listing)
        except BadListing as error:
            reason = error.faults[0].code.replace("_", " ")
            self._rows_left_out.add(reason, f"{where}: {error}")
            return False
        return True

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

    @property
    def _no_target_reason(self) -> str:
        return f"no {self._schema.target.name}"

    def _why_no_rows(self) -> str:
        for tally in self._rows_left_out.all():
            if tally.reason != self._no_target_reason:
                return f"no row can be used ({tally.reason}), as in {tally.examples[0]}"
        return Message(
            f"no row has a {self._schema.target.name}. Use a file that has some; ", Command("predict"), " needs none."
        )


def source_of(file: TableFile, rows: int) -> Source:
    with file.path.open("rb") as content:
        return Source(name=file.name, sha256=hashlib.file_digest(content, "sha256").hexdigest(), rows=rows)


def _usual_spellings(field: Field, counts: Counter[str]) -> dict[str, str]:
    """The name to show for each key, commonest first."""
    key_of = spelt(field)
    names: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        key = key_of(label)
        if key in names or (not key and field.kind != "label"):  # An empty tag is no tag.
            continue
        if plain(label) == key or field.spelling in ("flag", "code"):
            names[key] = " ".join(label.split())
        else:  # The key merges different labels, such as "1 bath" and "2 baths", so none of them can stand for it.
            names[key] = key.capitalize()
    return names
