"""The rows that training and evaluation use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Batch, label_code
from pricetree_models.read.calendars.dated_prices import DatedPrices
from pricetree_models.read.names.unused_columns import UnusedColumns
from pricetree_models.read.read_report import ReadReport, Tally
from pricetree_models.schema.fields import Field, Role, Schema


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    batch: Batch
    target: Array
    """`(rows,)`: numbers, or for a label target its fingerprints."""
    ids: Array
    """`(rows,)`: as the file wrote them, or None."""
    days: Array
    """`(rows,)`: when each price was seen, as an ordinal. NaN in a file without dates."""
    names: dict[str, dict[str, str]]
    """For each field of labels or tags, and a label target: every key's usual spelling."""
    report: ReadReport
    excluded: frozenset[str] = frozenset()
    """The fields that no model may use, unlike those that the files merely lack."""
    currencies: Array | None = None
    """`(rows,)`: what a currency column says of each row, or an empty text. None without such a column."""
    dated: DatedPrices | None = None
    """With these, the target is each listing's typical night."""
    unused: UnusedColumns | None = None
    market_labels: dict[str, list[str]] | None = None
    """For one market of several: the field that parted them, with this one's labels."""

    def __len__(self) -> int:
        return len(self.target)

    def values(self, name: str) -> Array:
        """A `(rows,)` view of one field, NaN where it is missing. Labels are their fingerprints."""
        return self.batch.values[:, self.schema.slots[name]]

    def values_of_role(self, role: Role) -> Array:
        """The same for the field with this role. All are NaN where no field has it."""
        field = self.schema.roles.get(role)
        return self.values(field.name) if field else np.full(len(self), np.nan)

    def listing_ids(self) -> Array:
        """`(rows,)`: fingerprints, or NaN. A spreadsheet writes long ids as 1.02E+18, which many then share."""
        is_rounded = [isinstance(listing_id, str) and "E+" in listing_id.upper() for listing_id in self.ids]
        ids = self.values_of_role("id").copy()
        ids[is_rounded] = np.nan
        return ids

    def tokens(self, field: Field) -> tuple[Array, Array]:
        """Every token of a text or tag field, as two `(tokens,)` arrays: its row, and its hash."""
        bag = self.schema.bags.index(field)
        sizes = self.batch.sizes()  # (rows, bags)
        # The batch keeps its tokens row by row, and within a row bag by bag.
        is_our_bag = np.tile(np.arange(self.batch.bags) == bag, len(self))  # (rows * bags,)
        is_our_token = is_our_bag.repeat(sizes.ravel())
        rows = np.arange(len(self), dtype=np.int32).repeat(sizes[:, bag])
        return rows, self.batch.tokens[is_our_token]

    def positions(self) -> Array:
        """`(rows, 2)`: latitude and longitude, NaN where there is none."""
        if "latitude" not in self.schema.roles:
            return np.full((len(self), 2), np.nan)
        return np.column_stack([self.values("latitude"), self.values("longitude")])

    def labels(self, field: Field) -> dict[float, str]:
        """Each fingerprint's label."""
        fingerprint_of = label_code(field)
        labels = self.names.get(field.name, {}).values()
        return {float(fingerprint_of(label)): label for label in labels}

    def take(self, rows: Array) -> "Dataset":
        currencies = None if self.currencies is None else self.currencies[rows]
        batch = self.batch.take(rows)
        dated = self.dated.take(rows) if self.dated else None
        unused = self.unused.take(rows) if self.unused else None
        taken = replace(self, batch=batch, target=self.target[rows], ids=self.ids[rows], days=self.days[rows])
        return replace(taken, currencies=currencies, dated=dated, unused=unused)

    def excluding(self, names: Sequence[str]) -> "Dataset":
        """A copy in which these fields are blank, and no prior may supply them."""
        values = self.batch.values.copy()
        values[:, [self.schema.slots[name] for name in names]] = np.nan
        return replace(self, batch=replace(self.batch, values=values), excluded=self.excluded | set(names))

    def keeping(self, rows: Array, others: Tally) -> "Dataset":
        """These rows, with the others reported as left out."""
        changes = {"rows_used": len(rows), "rows_left_out": [others, *self.report.rows_left_out]}
        return replace(self.take(rows), report=self.report.model_copy(update=changes))

    def noting(self, *notes: str) -> "Dataset":
        """The same rows, with these notes added to the report."""
        report = self.report.model_copy(update={"notes": [*self.report.notes, *notes]})
        return replace(self, report=report)
