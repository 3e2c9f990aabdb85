"""Divides a list's contribution, such as that of the amenities, among the single tags that mattered."""

from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Batch, spelt
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.hosts import FOLD
from pricetree_models.encode.tokens import hash_tags
from pricetree_models.forms.model import Model
from pricetree_models.forms.trees import Trees
from pricetree_models.schema.fields import Field

MOST_ITEMS = 8  # About as many as a host will read.
REST = "the rest of the list"
_LEAST_SHARE = 0.1  # A tag with less than this share of the largest one's part is not worth naming.


class TagPart(NamedTuple):
    name: str
    present: bool | None
    """None for the rest of the list."""
    part: float


class TagItemiser:
    """A tag's part is the SHAP value of its own column, if it has one, plus its term in the model's additive part."""

    def __init__(self, field: Field, encoder: Encoder, model: Model) -> None:
        self._encoder = encoder
        self._key = spelt(field)
        columns = {index: column for index, column in enumerate(encoder.columns) if column.field == field.name}
        tags = {index: column.subject for index, column in columns.items() if column.kind == "tag"}
        self._tag_columns = np.array(list(tags), np.int64)
        self._column_names = {self._key(name): name for name in tags.values()}
        # The list's target encoding is a sum with one term for each tag. Only tree models add it to their output.
        self._effect_column = next(index for index, column in columns.items() if column.kind == "effect")
        self._effect_weight = float(model.weights[self._effect_column, 0]) if isinstance(model, Trees) else 0.0

    def itemise(self, tags: list[str], batch: Batch, parts: Array, slope: float, total: float) -> list[TagPart]:
        """The tags that mattered, the largest first, and then the rest of the list. They add up to `total`.

        `parts` is (columns,): the model's SHAP values, already multiplied by `slope`.
        """
        given_names = dict(zip(map(self._key, tags), tags, strict=True))
        given_names.pop("", None)  # A tag of punctuation alone has no key.
        names = self._column_names | given_names  # Those with a column come first.
        keys = list(names)
        present = np.array([key in given_names for key in keys], bool)

        tag_parts = slope * self._effect_weight * self._additive_terms(keys, present, batch)
        tag_parts[: len(self._tag_columns)] += parts[self._tag_columns]

        items = [TagPart(names[key], key in given_names, part) for key, part in _largest(keys, tag_parts)]
        rest = total - sum(item.part for item in items)
        return [*items, TagPart(REST, None, rest)]

    def _additive_terms(self, keys: list[str], present: Array, batch: Batch) -> Array:
        """(tags,), under the same weights that encoded the listing: a training host has those of its own fold."""
        fold = self._encoder.hosts.recognise(batch.values)[0, FOLD]
        return self._encoder.tag_terms(self._effect_column, hash_tags(keys), present, fold)


def _largest(keys: list[str], parts: Array) -> list[tuple[str, float]]:
    """The key and part of each tag that is worth naming. Keys break ties, so the list's own order does not matter."""
    values = parts.tolist()
    least = _LEAST_SHARE * max(map(abs, values), default=0.0)
    candidates = [(abs(part), key, part) for key, part in zip(keys, values, strict=True) if abs(part) > least]
    candidates.sort(reverse=True)
    return [(key, part) for _size, key, part in candidates[:MOST_ITEMS]]
