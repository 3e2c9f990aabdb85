"""Opens a list's contribution, such as that of the amenities, into the single ones that mattered."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Batch, spelt
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.tokens import hash_tags
from pricetree_models.forms.model import Model
from pricetree_models.forms.trees import Trees
from pricetree_models.schema.fields import Field

MOST_ITEMS = 8
REST = "the rest of the list"
_MATTERS = 0.1  # Of the largest.


class TagOpener:
    """A tag's part is that of its own column, if it has one, and its term in the model's additive part."""

    def __init__(self, field: Field, encoder: Encoder, model: Model) -> None:
        own = {at: column for at, column in enumerate(encoder.columns) if column.field == field.name}
        self._encoder, self._key = encoder, spelt(field)
        self._columns = [at for at, column in own.items() if column.kind == "tag"]
        self._names = {self._key(own[at].subject): own[at].subject for at in self._columns}
        self._effect = next(at for at, column in own.items() if column.kind == "effect")
        self._weight = float(model.weights[self._effect, 0]) if isinstance(model, Trees) else 0.0

    def open(
        self, tags: list[str], batch: Batch, parts: Array, stretch: float, total: float
    ) -> list[tuple[str, bool | None, float]]:
        """Each item's name, whether the listing has it, and its part. They add up to `total`."""
        had = {key: tag for tag in tags if (key := self._key(tag))}
        names = self._names | had  # Those with a column come first.
        keys, fold = list(names), self._encoder.hosts.recognise(batch.values)[0, 1]
        present = np.array([key in had for key in keys], bool)
        single = stretch * self._weight * self._encoder.tag_terms(self._effect, hash_tags(keys), present, fold)
        single[: len(self._columns)] += parts[self._columns]
        largest = sorted(zip(np.abs(single).tolist(), keys, single.tolist(), strict=True), reverse=True)[:MOST_ITEMS]
        items = [(names[key], key in had, part) for size, key, part in largest if size > _MATTERS * largest[0][0]]
        return [*items, (REST, None, total - sum(part for _, _, part in items))]
