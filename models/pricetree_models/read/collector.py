"""Files with a target, to a dataset and a report of all that could not be used."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from pricetree_models.encode.batch import Batch, Tabulator, label_code, spelt
from pricetree_models.errors import BadFile, BadListing, Fault, shown
from pricetree_models.progress import Progress
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.read_report import Account, Source, Tallies
from pricetree_models.read.reader import Reader
from pricetree_models.schema.fields import Field, Listing, Schema
from pricetree_models.schema.spelling import plain
from pricetree_models.schema.validate import Validator

MOST_UNREADABLE = 0.2


class Collector:
    """Gathers the usable rows of several files, and counts all that it cannot use."""

    def __init__(self, schema: Schema, progress: Progress, review: Callable[[Listing], object] | None = None) -> None:
        """`review` may refuse a listing, as a stored version does with one outside its market."""
        self._schema, self._progress, self._review = schema, progress, review or self._require_a_field
        self._validator, self._tabulate = Validator(schema), Tabulator(schema)
        self._rows, self._values = Tallies(), Tallies()
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        self._batches: list[Batch] = []
        self._targets: list[Any] = []
        self._ids: list[Any] = []
        self._readers: list[Reader] = []
        self._sources: list[Source] = []
        self._given: Counter[str] = Counter()

    def add(self, reader: Reader) -> int:
        """Returns how many rows have been collected so far."""
        name, read, before = reader.file.name, 0, len(self._targets)
        given: Counter[str] = Counter()
        faults: dict[str, list[str]] = defaultdict(list)
        for chunk in reader.chunks():
            listings = []
            for at, (number, record) in enumerate(zip(chunk.numbers, chunk.records, strict=True)):
                where = f"{name} row {number}"
                if at in chunk.broken:
                    self._rows.add("cannot be split into cells", f"{where}: {chunk.broken[at]}")
                    faults[""].append(f"{where}: {chunk.broken[at]}")
                elif listing := self._usable(record, where, faults):
                    listings.append(listing)
                    given.update(listing.keys())
            self._keep(listings)
            read += len(chunk.numbers)
            self._progress(f"Reading {name}", read, None)
        self._refuse_unreadable(name, len(self._targets) - before, given, faults)
        self._progress(f"Reading {name}", read, read)
        with reader.file.path.open("rb") as file:
            self._sources.append(Source(name=name, sha256=hashlib.file_digest(file, "sha256").hexdigest(), rows=read))
        self._readers.append(reader)
        self._given += given
        return len(self._targets)

    def dataset(self, notes: list[str]) -> Dataset:
        schema, readers = self._schema, self._readers
        present = {field.name for reader in readers for field in reader.fields.values()}
        account = Account(
            files=self._sources,
            rows_read=sum(source.rows for source in self._sources),
            rows_used=len(self._targets),
            rows_left_out=self._rows.all(),
            values_left_out=self._values.all(),
            empty_fields=[name for name in schema.by_name if name in present and not self._given[name]],
            columns_passed_over=list(dict.fromkeys(name for reader in readers for name in reader.passed_over)),
            notes=[*notes, *(f"{r.file.name}: {note}" for r in readers for note in r.conventions.notes)],
        )
        targets, fields = self._targets, {**schema.by_name, schema.target.name: schema.target}
        if schema.target.kind == "label":
            self._spellings[schema.target.name].update(targets)
            targets = list(map(label_code(schema.target), targets))
        names = {name: _usual_spellings(fields[name], counts) for name, counts in self._spellings.items()}
        ids = np.array(self._ids, object)
        return Dataset(schema, Batch.join(self._batches), np.array(targets, float), ids, names, account)

    def _usable(self, record: dict[str, Any], where: str, faults: dict[str, list[str]]) -> Listing | None:
        field = self._schema.target
        target = record.pop(field.name, None)
        if target is None:
            self._rows.add(f"no {field.name}", where)
        elif not isinstance(target, float if field.kind == "number" else str):
            self._rows.add(f"{field.name} is unreadable", f"{where}: {shown(target)}")
            faults[field.name].append(f"{where}: {shown(target)} is not {field.expects()}.")
        elif isinstance(target, float) and not (field.minimum < target < field.maximum):
            self._rows.add(f"{field.name} is zero, negative or out of range", f"{where}: {target:g}")
        else:
            listing = self._validator.complete(self._cleaned(record, where, faults))
            try:
                self._review(listing)
            except BadListing as error:
                self._rows.add(error.faults[0].code.replace("_", " "), f"{where}: {error}")
            else:
                self._targets.append(target)
                return listing
        return None

    def _require_a_field(self, listing: Listing) -> None:
        if all(self._schema.by_name[name].kind == "key" for name in listing):
            raise BadListing(Fault(None, "no_usable_field", "It has no field to predict from."))

    def _cleaned(self, record: dict[str, Any], where: str, faults: dict[str, list[str]]) -> Listing:
        """The listing without the values that the validator refuses."""
        while True:
            try:
                return self._validator.check(record)
            except BadListing as error:
                for fault in error.faults:
                    self._drop(record, fault, where, faults)

    def _drop(self, record: dict[str, Any], fault: Fault, where: str, faults: dict[str, list[str]]) -> None:
        name = str(fault.field)
        problem = "is half a position" if fault.code == "half_a_position" else "is unreadable or out of range"
        self._values.add(f"{name} {problem}", f"{where}: {shown(record.pop(name))}")
        faults[name].append(f"{where}: {fault.message}")

    def _keep(self, listings: list[Listing]) -> None:
        self._batches.append(self._tabulate(listings))
        id_field = self._schema.roles.get("id")
        self._ids += [listing.get(id_field.name) if id_field else None for listing in listings]
        for field in self._schema.fields:
            if field.kind in ("label", "tags"):
                given = [listing[field.name] for listing in listings if field.name in listing]
                for labels in given if field.kind == "tags" else [given]:
                    self._spellings[field.name].update(labels)

    def _refuse_unreadable(self, file: str, used: int, given: Counter[str], faults: dict[str, list[str]]) -> None:
        target = self._schema.target.name
        for name, examples in faults.items():
            total = len(examples) + (used if name in ("", target) else given[name])
            # Stray delimiters hit some prices and not others, so fewer such rows already bend a model.
            if len(examples) > (MOST_UNREADABLE if name else MOST_UNREADABLE / 4) * total:
                what = f"values of {name} are unreadable" if name else "rows are broken"
                way_out = "Mend the file." if name in ("", target) else f"Mend them, or add --ignore {name}."
                raise BadFile(f"{file}: {len(examples):,} of {total:,} {what}, as in {examples[0]} {way_out}")
        if not used:
            reasons = {tally.reason: tally for tally in self._rows.all() if tally.reason != f"no {target}"}
            if refused := next(iter(reasons.values()), None):
                raise BadFile(f"{file}: no row can be used ({refused.reason}), as in {refused.examples[0]}")
            raise BadFile(f"{file}: no row has a {target}. Use a file that has some; `pricetree predict` needs none.")


def _usual_spellings(field: Field, counts: Counter[str]) -> dict[str, str]:
    """By key, commonest first. A key that merges different labels, such as bathrooms' texts, stands for itself."""
    names: dict[str, str] = {}
    for label, _ in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        if (key := spelt(field)(label)) or field.kind == "label":
            names.setdefault(
                key, " ".join(label.split()) if plain(label) == key or field.spelling == "flag" else key.capitalize()
            )
    return names
