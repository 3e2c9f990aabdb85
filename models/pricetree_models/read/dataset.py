"""The rows that training and evaluation use."""

from dataclasses import dataclass, replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Batch, label_code
from pricetree_models.read.read_report import Account
from pricetree_models.schema.fields import Field, Schema


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    batch: Batch
    target: Array
    """Numbers, or for a label target its fingerprints."""
    ids: Array
    names: dict[str, dict[str, str]]
    """For each field of labels or tags, and a label target: every key's usual spelling."""
    account: Account

    def __len__(self) -> int:
        return len(self.target)

    def values(self, name: str) -> Array:
        return self.batch.values[:, self.schema.slots[name]]

    def tokens(self, field: Field) -> tuple[Array, Array]:
        """Every token of a text or tag field: its row, and its hash."""
        sizes, bag = self.batch.sizes(), self.schema.bags.index(field)
        ours = np.tile(np.arange(self.batch.bags) == bag, len(self)).repeat(sizes.ravel())
        return np.arange(len(self), dtype=np.int32).repeat(sizes[:, bag]), self.batch.tokens[ours]

    def positions(self) -> Array:
        """Rows of (latitude, longitude), which are NaN where there is none."""
        if "latitude" not in self.schema.roles:
            return np.full((len(self), 2), np.nan)
        return np.column_stack([self.values("latitude"), self.values("longitude")])

    def labels(self, field: Field) -> dict[float, str]:
        """Each fingerprint's label."""
        return {float(label_code(field)(name)): name for name in self.names.get(field.name, {}).values()}

    def take(self, rows: Array) -> "Dataset":
        return replace(self, batch=self.batch.take(rows), target=self.target[rows], ids=self.ids[rows])

    def noting(self, *notes: str) -> "Dataset":
        return replace(self, account=self.account.model_copy(update={"notes": [*self.account.notes, *notes]}))
