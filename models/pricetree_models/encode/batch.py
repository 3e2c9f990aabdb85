"""Listings as arrays. Nothing here is fitted, so a row comes out the same alone and in any batch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any
from unicodedata import normalize

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.tokens import ABSENT_MARK, TAG_END, TAG_LIST, hash_bags, special_words
from pricetree_models.schema.columns import Column
from pricetree_models.schema.fields import Field, Listing, Schema
from pricetree_models.schema.spelling import fingerprint, without_html

_NO_TOKENS = np.empty(0, np.uint32)
_NO_BOUNDS = np.empty(0, np.int64)
_NO_BAG = -1
_CACHED_KEYS = 8_192  # A large city spells its amenities in several thousand ways.
_CHARACTERS_AT_A_TIME = 250_000  # Normalising and hashing a text takes up to 300 bytes for each of its characters.
_CHARACTERS_FOR_A_ROW = 60  # So a batch without texts has about 4,000 rows, whose arrays stay in the cache.


@dataclass(slots=True)
class Batch:
    """Listings as arrays. A bag is a field of words or tags, and a fingerprint is a label's hash."""

    values: Array
    """(rows, fields): a number, 0 or 1, a label's fingerprint, or a bag's `stated_length`. NaN where missing."""
    tokens: Array
    """(tokens,): the hashes of every bag, row after row."""
    bounds: Array
    """(rows * bags + 1,): where each bag begins in `tokens`. Empty if no row has a bag."""
    bags: int
    """In each row."""

    def __len__(self) -> int:
        return len(self.values)

    def sizes(self) -> Array:
        """(rows, bags): how many tokens each has."""
        if not len(self.bounds):
            return np.zeros((len(self), self.bags), np.int64)
        return np.diff(self.bounds).reshape(len(self), self.bags)

    def take(self, rows: Array) -> "Batch":
        if not (self.bags and len(self.bounds)):
            return Batch(self.values[rows], _NO_TOKENS, _NO_BOUNDS, self.bags)
        row_bounds = self.bounds[:: self.bags].tolist()
        pieces = [self.tokens[row_bounds[row] : row_bounds[row + 1]] for row in rows.tolist()]
        tokens = np.concatenate([_NO_TOKENS, *pieces])
        return Batch(self.values[rows], tokens, _bounds_of(self.sizes()[rows]), self.bags)

    @staticmethod
    def join(batches: Sequence["Batch"]) -> "Batch":
        values = np.concatenate([batch.values for batch in batches])
        tokens = np.concatenate([batch.tokens for batch in batches])
        sizes = np.concatenate([batch.sizes() for batch in batches])
        return Batch(values, tokens, _bounds_of(sizes), batches[0].bags)


def _bounds_of(sizes: Array) -> Array:
    return np.append(0, sizes.cumsum())


def key_code(value: str | int) -> int:
    """An id's fingerprint. Data frames write 12 as 12.0 where a column has gaps."""
    return fingerprint(str(value).strip().removesuffix(".0"))


class _Keys(dict[str, str]):
    """A listing has dozens of amenities, and `lru_cache` takes half as long again to look each up."""

    def __init__(self, field: Field) -> None:
        self._field = field

    def __missing__(self, label: str) -> str:
        if len(self) >= _CACHED_KEYS:
            self.clear()
        key = self._field.key(label)
        self[label] = key
        return key


@lru_cache(256)
def cached_key(field: Field) -> Callable[[str], str]:
    """`field.key`, with a cache for labels that repeat."""
    return _Keys(field).__getitem__


@lru_cache(256)
def label_code(field: Field) -> Callable[[str], int]:
    """From a label, in any spelling, to its fingerprint."""
    return lru_cache(2048)(lambda label: fingerprint(field.key(label)))


def stated_length(value: str | list[str] | dict[str, bool]) -> int:
    """The length from which the encoder judges whether a list is complete. An object of tags never is, and has 0."""
    return 0 if isinstance(value, dict) else len(value)


def _tag_bytes(key: Callable[[str], str], tags: list[str] | dict[str, bool], keeps_absences: bool) -> bytes:
    if isinstance(tags, list):
        return TAG_END.join(map(key, tags)).encode()
    present = {key(tag) for tag, has in tags.items() if has}
    if not keeps_absences:
        return TAG_END.join(sorted(present)).encode()
    absent = {key(tag) for tag, has in tags.items() if not has} - present  # A home with an HDTV has a TV.
    return TAG_END.join([*sorted(present), *(ABSENT_MARK + tag for tag in sorted(absent))]).encode()


def _text_bytes(text: str) -> bytes:
    return normalize("NFKC", text).lower().encode()


def _text_bytes_without_html(text: str) -> bytes:
    return _text_bytes(without_html(text))


def text_conversion(field: Field) -> Callable[[str], bytes]:
    """From a text to the bytes whose words are hashed."""
    return _text_bytes_without_html if field.lexicon and field.lexicon.strips_html else _text_bytes


def _conversion(field: Field, keeps_absences: bool) -> Callable[[Any], Any] | None:
    """From a value to its code, or to a bag's bytes. Numbers and flags need none."""
    key = cached_key(field)
    return {
        "label": label_code(field),
        "key": key_code,
        "text": text_conversion(field),
        "tags": lambda tags: _tag_bytes(key, tags, keeps_absences),
    }.get(field.kind)


def _paired_words(field: Field) -> int:
    if field.kind == "tags":
        return TAG_LIST
    return field.lexicon.paired_words if field.lexicon else 0


def _characters(bag: str | list[str] | dict[str, bool]) -> int:
    return len(bag if isinstance(bag, str) else "".join(bag))


def _parts(characters: Array) -> list[slice]:
    """Runs of rows, each with a bounded amount of text. There is always one. `characters` is (rows,)."""
    sizes = characters + _CHARACTERS_FOR_A_ROW
    part_of_row = (sizes.cumsum() - sizes) // _CHARACTERS_AT_A_TIME
    starts = np.flatnonzero(np.diff(part_of_row)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *starts.tolist(), len(sizes)])]


class Tabulator:
    """Turns validated listings of one schema into a batch."""

    def __init__(self, schema: Schema, keeps_absences: bool = False) -> None:
        """`keeps_absences` is for a stored version that tells a tag which is stated as false from one left out."""
        self._width = len(schema.fields)
        self._bags = len(schema.bags)
        self._paired_words = np.array([_paired_words(field) for field in schema.bags], np.int64)
        self._special_words = special_words(tuple(bag.lexicon for bag in schema.bags))
        self._blank_row = np.full((1, self._width), np.nan)
        self._bag_names = [field.name for field in schema.bags]
        bag_of = {name: bag for bag, name in enumerate(self._bag_names)}
        self._destinations = {
            field.name: (slot, _conversion(field, keeps_absences), bag_of.get(field.name, _NO_BAG))
            for slot, field in enumerate(schema.fields)
        }

    def __call__(self, listings: Sequence[Listing]) -> Batch:
        values = self._blank_row.repeat(len(listings), axis=0)
        cells: Any = values.ravel().data  # A memoryview takes single values several times faster than an array.
        bags: list[bytes] = []  # Filled only once a listing has one.
        destinations = self._destinations
        for row, listing in enumerate(listings):
            first_cell = row * self._width
            for name, value in listing.items():
                slot, convert, bag = destinations[name]
                if convert is None:
                    cells[first_cell + slot] = value
                elif bag == _NO_BAG:
                    cells[first_cell + slot] = convert(value)
                else:
                    bags = bags or [b""] * (len(listings) * self._bags)
                    bags[row * self._bags + bag] = convert(value)
                    cells[first_cell + slot] = stated_length(value)
        return self._batch(values, bags)

    def in_parts(self, listings: Sequence[Listing]) -> Iterator[Batch]:
        characters = [0] * len(listings)
        for name in self._bag_names:
            for row, listing in enumerate(listings):
                if name in listing:
                    characters[row] += _characters(listing[name])
        if sum(characters) + _CHARACTERS_FOR_A_ROW * len(listings) <= _CHARACTERS_AT_A_TIME:
            yield self(listings)  # Finding the parts takes as long as tabulating ten short listings.
            return
        for part in _parts(np.array(characters, int)):
            yield self(listings[part])

    def of_columns(self, columns: Mapping[str, Column], rows: int) -> Iterator[Batch]:
        """The rows of `Listings.complete`, in parts."""
        slot_values: dict[int, Array] = {}
        bag_values: dict[str, Array] = {}
        characters = np.zeros(rows, int)
        for name, column in columns.items():
            slot, convert, bag = self._destinations[name]
            if isinstance(column, np.ndarray):
                slot_values[slot] = column
            elif bag == _NO_BAG:
                assert convert is not None
                slot_values[slot] = column.spread(map(convert, column.values), np.nan, float)
            else:
                slot_values[slot] = column.spread(map(stated_length, column.values), np.nan, float)
                bag_values[name] = column.spread(column.values, None, object)
                characters += column.spread(map(_characters, column.values), 0, int)

        for part in _parts(characters):
            count = part.stop - part.start
            values = self._blank_row.repeat(count, axis=0)
            for slot, numbers in slot_values.items():
                values[:, slot] = numbers[part]
            bags = [b""] * (count * self._bags) if bag_values else []
            for name, cells in bag_values.items():
                _, convert, bag = self._destinations[name]
                assert convert is not None
                bags[bag :: self._bags] = [b"" if cell is None else convert(cell) for cell in cells[part]]
            yield self._batch(values, bags)

    def _batch(self, values: Array, bags: list[bytes]) -> Batch:
        if not bags:
            return Batch(values, _NO_TOKENS, _NO_BOUNDS, self._bags)
        tokens, bounds = hash_bags(bags, self._paired_words, self._special_words)
        return Batch(values, tokens, bounds, self._bags)
