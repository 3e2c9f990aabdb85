"""One pass of a file through a version, for `evaluate` and `compare`. It prices the rows that `predict` would."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Batch, label_code
from pricetree_models.errors import BadFile, BadListing, Message
from pricetree_models.estimators.scored import Scored
from pricetree_models.progress import Progress
from pricetree_models.read.blocks import Block, ParsedBlock
from pricetree_models.read.checks.one_currency import IF_CONVERTED, require_one_currency
from pricetree_models.read.read_report import ReadReport
from pricetree_models.read.reader import Reader, reads_target
from pricetree_models.read.report_builder import ReportBuilder, is_usable_target
from pricetree_models.read.table_file import naming
from pricetree_models.read.values.currencies import currency_of
from pricetree_models.schema.columns import MISSING_CODE, as_list, take
from pricetree_models.schema.fields import Field
from pricetree_models.score.blocks import currency_errors, price_block
from pricetree_models.score.pricer import Pricer
from pricetree_models.store.version import Version


class PricedRows(NamedTuple):
    """The rows of one block that the version did not refuse."""

    numbers: Array
    """As a spreadsheet shows them."""
    ids: list[str | None]
    targets: list[Any]
    """The file's own number or label for each. None where it has none that can be used."""
    batch: Batch
    scored: Scored

    def with_targets(self) -> "PricedRows":
        rows = np.flatnonzero([target is not None for target in self.targets])
        return PricedRows(
            self.numbers[rows],
            take(self.ids, rows),
            take(self.targets, rows),
            self.batch.take(rows),
            self.scored.take(rows),
        )


class PricedFile:
    def __init__(self, version: Version, reader: Reader, progress: Progress, without: Set[str] = frozenset()) -> None:
        """The version is not shown the fields in `without`."""
        self._without = without
        self._card = version.card
        self._pricer = Pricer(version)
        self._reader = reader
        self._progress = progress
        self._currencies: Counter[str] = Counter()
        self._report = ReportBuilder(self._card.fields)
        self._report.begin_file(reader)
        self.has_targets = reads_target(reader, self._card.fields)
        self.rows_read = 0
        self.first_error: BadListing | None = None

    def blocks(self) -> Iterator[PricedRows]:
        """Raises BadFile if the prices are in another currency than the version's."""
        reader = self._reader
        for block in reader.blocks():
            if self.has_targets:
                with naming(reader.file.name):
                    self._require_currency(block)
            yield self._price(block.parse(reader.conventions))
            self.rows_read += len(block.numbers)
            self._progress(f"Pricing {reader.file.name}", self.rows_read, None)

    def report(self, notes: list[str]) -> ReadReport:
        """After the last block. Raises BadFile if so much is unreadable that the rest cannot stand for the file."""
        self._report.end_file()
        return self._report.report(notes)

    def _require_currency(self, block: Block) -> None:
        if errors := currency_errors(self._card, block, self._reader.conventions):
            place = min(errors)
            way_out = Message(" ", IF_CONVERTED) if self._reader.currency_column else ""
            raise BadFile(f"Row {block.numbers[place]}: {errors[place]}", way_out)
        if column := self._reader.currency_column:
            self._currencies.update(filter(None, map(currency_of, block.sound_cells(column))))
            require_one_currency(self._currencies)

    def _price(self, parsed: ParsedBlock) -> PricedRows:
        field = self._card.fields.target
        shown = {name: cells for name, cells in parsed.columns.items() if name not in self._without}
        predictions = price_block(self._pricer, replace(parsed, columns=shown))
        self.first_error = self.first_error or next(iter(predictions.errors.values()), None)
        cells = as_list(parsed.columns.get(field.name, [None] * len(predictions)))
        targets = [cell if is_usable_target(field, cell) else None for cell in cells]

        for place, number in enumerate(parsed.numbers.tolist()):
            if place in parsed.broken:
                self._report.leave_out_broken(number, parsed.broken[place])
            elif self.has_targets and targets[place] is None:
                self._report.leave_out_for_target(number, cells[place])
            elif place in predictions.errors:
                self._report.leave_out_refused(number, predictions.errors[place])

        columns = predictions.columns()
        is_priced = columns.scored.labels != MISSING_CODE
        places = np.flatnonzero(is_priced)
        ids = take(columns.ids, places).map(str).tolist()
        rows = PricedRows(
            parsed.numbers[places],
            ids,
            take(targets, places),
            predictions.batch_of(is_priced),
            columns.scored.take(places),
        )
        used = rows.with_targets() if self.has_targets else rows
        self._report.count_rows(len(predictions), used.batch)
        return rows


def target_values(field: Field, targets: Sequence[Any]) -> Array:
    """(rows,): numbers as they are and labels as their fingerprints, with NaN for None."""
    if field.kind == "label":
        code_of = label_code(field)
        return np.array([np.nan if label is None else code_of(label) for label in targets], float)
    return np.array(targets, float)
