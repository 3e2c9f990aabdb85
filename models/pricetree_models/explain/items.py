"""Divides the contribution of a list or a text among the single tags or words that mattered.

Such a field reaches a model as a sum, with one weight for each tag or word. So each gets its weight, times what the
model made of that sum. For the default model this is exact.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode import ops
from pricetree_models.encode.batch import cached_key, stated_length, text_conversion
from pricetree_models.encode.tokens import hash_tags, heaviest_words, special_words
from pricetree_models.estimators.trees import Trees
from pricetree_models.schema.fields import Field, Task
from pricetree_models.schema.ignored_words import IGNORED_WORDS
from pricetree_models.store.version import Version

_MAX_TAGS = 8  # About as many as a host will read.
_MAX_WORDS = 4
_WEIGHED_WORDS = 8  # More, since some of the heaviest go unnamed.
_MIN_SHARE = 0.1  # An item with less than this share of the largest one's part is not worth naming.
_MAX_SECANT = 2.0  # Where a sum is near 0, what a model made of it says little about its terms.
# Words that mean nothing alone, and stay in the rest. So do the ignored ones, which tables and archive format 1 read.
_FILLERS = """
use used using need needs needed want like get make take come find feel set per off out into than then there they
their them which while where when what about around away between within both each other own some more most much many
few only well even will would could should been being was were had one two three four five first second plenty lots
lot etc self contained brand plan built features featuring offers includes including located situated based con del
las los una uno que por muy como tiene des une avec dans sur qui vous est très mit und ein eine der die den dem auf
von zum zur met van een naar och med att som till che della nel nella alla dal sono com uma dos
"""
_UNNAMED_WORDS = frozenset((IGNORED_WORDS + _FILLERS).split())


Part = tuple[str, bool | None, float]
"""An item's name, whether it is present, and its part."""


class Explained(NamedTuple):
    """One encoded row, with its SHAP values."""

    row: Array
    """(1, columns)."""
    fold: int
    parts: Array
    """(columns,), already multiplied by `slope`."""
    slope: float


class Itemiser(ABC):
    rest: str
    """What stands for all that is not named."""

    def __init__(self, field: Field, version: Version, task: Task) -> None:
        program = version.encoder.program
        self._slot = version.card.fields.slots[field.name]
        self._bag = version.card.fields.bags.index(field)
        is_sum = (program[:, ops.SLOT] == self._slot) & np.isin(program[:, ops.OP], (ops.TOKENS, ops.WORDS))
        self._sum_column = int(is_sum.argmax())
        # The weights are a price's. A class of its own may well get likelier as they fall.
        self._min_secant = 0.0 if version.predictor.behind(task) is version.predictor.price else -_MAX_SECANT

    @abstractmethod
    def itemise(self, value: Any, total: float, explained: Explained) -> list[Part]:
        """The largest first. `total` is the field's whole part."""

    def _scale(self, part_of_sum: float, explained: Explained) -> float:
        """From a weight to its part."""
        expected = explained.slope * explained.row.item(self._sum_column)
        secant = part_of_sum / expected if expected else 1.0
        return explained.slope * min(max(secant, self._min_secant), _MAX_SECANT)


class _Tag(NamedTuple):
    weights: list[float]
    """By fold."""
    usual: float
    """The presence, from 0 to 1, at which it adds nothing."""
    column: int | None


class TagItemiser(Itemiser):
    """Some tags also have a column of their own, whose SHAP value adds to their part."""

    rest = "the rest of the list"

    def __init__(self, field: Field, version: Version, task: Task) -> None:
        super().__init__(field, version, task)
        encoder = version.encoder
        self._key = cached_key(field)
        self._whole_from = int(encoder.whole_from[self._bag])
        self._is_of_price = task == "price" and field.spelling == "amenity"
        model = version.predictor.behind(task)
        own = {index: column for index, column in enumerate(encoder.columns) if column.field == field.name}
        names = {index: column.subject for index, column in own.items() if column.kind == "tag"}
        columns = {self._key(name): index for index, name in names.items()}
        if isinstance(model, Trees) and not np.isin(list(names), model.column).any():  # As in the default model.
            columns = {}

        keys = list(dict.fromkeys(map(self._key, [*names.values(), *version.card.labels[field.name]])))
        rows = zip(keys, encoder.token_weights(self._slot, hash_tags(keys)).tolist(), strict=True)
        tags = {key: _Tag(weights[: ops.EXTRA], weights[ops.EXTRA], columns.get(key)) for key, weights in rows}
        self._tags = {key: tag for key, tag in tags.items() if tag.column is not None or any(tag.weights)}
        # Those whose absence from a whole list can count.
        self._missed = {key: name for name in names.values() if (key := self._key(name)) in columns or tags[key].usual}

    def itemise(self, value: list[str] | dict[str, bool], total: float, explained: Explained) -> list[Part]:
        stated = dict(zip(map(self._key, value), value))  # noqa: B905  # A keyword is slow.
        present = stated if isinstance(value, list) else {self._key(tag): tag for tag, has in value.items() if has}
        # Where a list is not whole, a tag that it does not state is unknown, and is not said to be lacking.
        lacking = self._missed if stated_length(value) >= self._whole_from else stated
        scale = self._scale(explained.parts.item(self._sum_column), explained)

        parts = []
        for key, name in (lacking | present).items():
            if tag := self._tags.get(key):
                weights, usual, column = tag
                has = key in present
                part = scale * weights[explained.fold] * (has - usual)
                if column is not None:
                    part += explained.parts.item(column)
                # A model may value lacking something. That stays in the rest, as no host should be told it pays.
                if part and (has or part < 0 or not self._is_of_price):
                    parts.append((abs(part), key, (name, has, part)))
        parts.sort(reverse=True)  # Keys break ties, so the list's own order does not matter.
        least = _MIN_SHARE * parts[0][0] if parts else 0
        return [part for size, _key, part in parts[:_MAX_TAGS] if size > least]


class WordItemiser(Itemiser):
    rest = "the rest of the text"

    def __init__(self, field: Field, version: Version, task: Task) -> None:
        super().__init__(field, version, task)
        self._as_bytes = text_conversion(field)
        special = special_words(tuple(bag.lexicon for bag in version.card.fields.bags))
        paired_words = field.lexicon.paired_words if field.lexicon else 0
        self._reading = (paired_words, special, self._bag, self._slot, version.encoder.table, version.encoder.weights)
        list(heaviest_words(b"a", 1, 0, self._reading))  # Loads the kernel, as warming's example has no known word.

    def itemise(self, value: str, total: float, explained: Explained) -> list[Part]:
        scale = self._scale(total, explained)
        parts: list[Part] = []
        least = 0.0
        for word, weight in heaviest_words(self._as_bytes(value), _WEIGHED_WORDS, explained.fold, self._reading):
            part = scale * weight
            if abs(part) <= least:
                break
            if word not in _UNNAMED_WORDS:
                parts.append((word, True, part))
                least = least or _MIN_SHARE * abs(part)
                if len(parts) == _MAX_WORDS:
                    break
        return parts


def itemisers(version: Version, task: Task) -> dict[str, Itemiser]:
    """By field, for each list and text that the model reads."""
    read = {column.field for column in version.encoder.columns}
    kinds: dict[str, Callable[[Field, Version, Task], Itemiser]] = {"tags": TagItemiser, "text": WordItemiser}
    return {bag.name: kinds[bag.kind](bag, version, task) for bag in version.card.fields.bags if bag.name in read}
