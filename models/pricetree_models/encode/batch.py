"""Listings as arrays. Nothing here is fitted, so a row comes out the same alone and in any batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.tokens import TAG_END, hash_bags
from pricetree_models.schema.fields import Field, Listing, Schema
from pricetree_models.schema.spelling import fingerprint

_NO_TOKENS, _NO_BOUNDS = np.empty(0, np.uint32), np.empty(0, np.int64)


@dataclass(slots=True)
class Batch:
    values: Array
    """Rows by fields: a number, 0 or 1, a label's fingerprint, or 1 for a bag of tokens. NaN where missing."""
    tokens: Array
    bounds: Array
    """Where each row's bags begin in `tokens`. Empty if no row has a bag."""
    bags: int
    """In each row."""

    def __len__(self) -> int:
        return len(self.values)

    def sizes(self) -> Array:
        """Rows by bags: how many tokens each has."""
        sizes = np.diff(self.bounds) if len(self.bounds) else np.zeros(len(self) * self.bags, np.int64)
        return sizes.reshape(len(self), self.bags)

    def take(self, rows: Array) -> "Batch":
        if not (self.bags and len(self.bounds)):
            return Batch(self.values[rows], _NO_TOKENS, _NO_BOUNDS, self.bags)
        edges = self.bounds[:: self.bags].tolist()
        tokens = np.concatenate([_NO_TOKENS, *(self.tokens[edges[row] : edges[row + 1]] for row in rows.tolist())])
        return Batch(self.values[rows], tokens, np.append(0, self.sizes()[rows].cumsum()), self.bags)

    @staticmethod
    def join(batches: Sequence["Batch"]) -> "Batch":
        values, tokens = (np.concatenate([getattr(b, part) for b in batches]) for part in ("values", "tokens"))
        bounds = np.append(0, np.concatenate([batch.sizes() for batch in batches]).cumsum())
        return Batch(values, tokens, bounds, batches[0].bags)


def key_code(value: str | int) -> int:
    """An id's fingerprint. Data frames write 12 as 12.0 where a column has gaps."""
    return fingerprint(str(value).strip().removesuffix(".0"))


@lru_cache(256)
def spelt(field: Field) -> Callable[[str], str]:
    """`field.key`, remembering the labels that keep coming."""
    return lru_cache(4096)(field.key)


@lru_cache(256)
def label_code(field: Field) -> Callable[[str], int]:
    return lru_cache(2048)(lambda label: fingerprint(field.key(label)))


def _conversion(field: Field) -> Callable[[Any], Any] | None:
    key = spelt(field)
    return {
        "label": label_code(field),
        "key": key_code,
        "text": lambda text: normalize("NFKC", text).lower().encode(),
        "tags": lambda tags: TAG_END.join(map(key, tags)).encode(),
    }.get(field.kind)


class Tabulator:
    def __init__(self, schema: Schema) -> None:
        self._width, self._bags = len(schema.fields), len(schema.bags)
        self._are_tags = np.array([field.kind == "tags" for field in schema.bags], bool)
        self._blank = np.full((1, self._width), np.nan)
        self._plans = {
            field.name: (slot, _conversion(field), schema.bags.index(field) if field in schema.bags else -1)
            for slot, field in enumerate(schema.fields)
        }

    def __call__(self, listings: Sequence[Listing]) -> Batch:
        values = self._blank.repeat(len(listings), axis=0)
        cells: Any = values.ravel().data
        bags: list[bytes] = []
        plans, start = self._plans, 0
        for listing in listings:
            for name, value in listing.items():
                slot, convert, bag = plans[name]
                if convert is None:
                    cells[start + slot] = value
                elif bag < 0:
                    cells[start + slot] = convert(value)
                else:
                    bags = bags or [b""] * (len(listings) * self._bags)
                    cells[start + slot], bags[start // self._width * self._bags + bag] = 1, convert(value)
            start += self._width
        tokens, bounds = hash_bags(bags, self._are_tags) if bags else (_NO_TOKENS, _NO_BOUNDS)
        return Batch(values, tokens, bounds, self._bags)
