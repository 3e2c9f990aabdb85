"""Divides a list's contribution, such as that of the amenities, among the single tags that mattered."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import cached_key, stated_length
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.tokens import hash_tags
from pricetree_models.estimators.model import Model
from pricetree_models.estimators.trees import Trees
from pricetree_models.schema.fields import Field

MAX_ITEMS = 8  # About as many as a host will read.
REST = "the rest of the list"
_MIN_SHARE = 0.1  # A tag with less than this share of the largest one's part is not worth naming.


class TagPart(NamedTuple):
    name: str
    present: bool | None
    """None for the rest of the list."""
    part: float


class TagItemiser:
    """A tag's part is the SHAP value of its own column, if it has one, plus its term in the model's additive part."""

    def __init__(self, field: Field, bag: int, encoder: Encoder, model: Model, is_of_price: bool) -> None:
        self._encoder = encoder
        self._key = cached_key(field)
        self._whole_from = int(encoder.whole_from[bag])
        self._is_of_price = is_of_price and field.spelling == "amenity"
        columns = {index: column for index, column in enumerate(encoder.columns) if column.field == field.name}
        tags = {index: column.subject for index, column in columns.items() if column.kind == "tag"}
        self._tag_columns = {self._key(name): index for index, name in tags.items()}
        self._reads_tag_columns = not isinstance(model, Trees) or bool(np.isin(list(tags), model.column).any())
        self._column_names = {self._key(name): name for name in tags.values()}
        # The list's target encoding is a sum with one term for each tag. Only tree models add it to their output.
        self._effect_column = next(index for index, column in columns.items() if column.kind == "effect")
        self._effect_weight = float(model.weights[self._effect_column, 0]) if isinstance(model, Trees) else 0.0

    def itemise(
        self, tags: list[str] | dict[str, bool], fold: int, parts: Array, slope: float, total: float
    ) -> list[TagPart]:
        """The tags that mattered, the largest first, and then the rest of the list. They add up to `total`.

        `parts` is (columns,): the model's SHAP values, already multiplied by `slope`.
        """
        present = self._by_key(tag for tag in tags if isinstance(tags, list) or tags[tag])
        if stated_length(tags) >= self._whole_from:
            names = self._column_names | present
        else:  # A tag that is not stated is unknown, and is not said to be lacking.
            names = self._by_key(tags) | present
        keys = list(names)
        is_present = np.array([key in present for key in keys], bool)

        terms = self._encoder.tag_terms(self._effect_column, hash_tags(keys), is_present, fold)
        tag_parts = slope * self._effect_weight * terms
        if self._reads_tag_columns:
            tag_parts += [parts[self._tag_columns[key]] if key in self._tag_columns else 0.0 for key in keys]
        # Where a model is free to value lacking something, that stays in the rest: no host should be told it pays.
        tag_parts[~is_present & (slope * tag_parts > 0) & self._is_of_price] = 0

        items = [TagPart(names[key], key in present, part) for key, part in _largest(keys, tag_parts)]
        rest = total - sum(item.part for item in items)
        return [*items, TagPart(REST, None, rest)]

    def _by_key(self, tags: Iterable[str]) -> dict[str, str]:
        names = {self._key(tag): tag for tag in tags}
        names.pop("", None)  # A tag of punctuation alone has no key.
        return names


def _largest(keys: list[str], parts: Array) -> list[tuple[str, float]]:
    """The key and part of each tag that is worth naming. Keys break ties, so the list's own order does not matter."""
    values = parts.tolist()
    least = _MIN_SHARE * max(map(abs, values), default=0.0)
    candidates = [(abs(part), key, part) for key, part in zip(keys, values, strict=True) if abs(part) > least]
    candidates.sort(reverse=True)
    return [(key, part) for _size, key, part in candidates[:MAX_ITEMS]]
