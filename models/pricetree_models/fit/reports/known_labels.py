"""The labels and tags that a version knows, for its form and its checks."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.tokens import hash_tags
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field

_MOST_TAGS = 300  # They are stored in the card, and a city's free-form amenities run to thousands.
_LEAST_ROWS_WITH_TAG = 2  # A tag that only one listing has says nothing about the market.


def known_labels(dataset: Dataset, encoder: Encoder) -> dict[str, list[str]]:
    """By field that the encoder reads."""
    labels = {column.field: list(column.ranks) for column in encoder.columns if column.kind == "label"}
    encoded_fields = {column.field for column in encoder.columns}
    for field in dataset.schema.bags:
        if field.name in dataset.names and field.name in encoded_fields:
            labels[field.name] = _shared_tags(dataset, field)
    return labels


def has_tags(dataset: Dataset, field: Field, tags: list[str]) -> Array:
    """(rows, tags): whether each row's list holds each tag."""
    codes = hash_tags([field.key(tag) for tag in tags])
    rows, tokens = dataset.tokens(field)  # One entry for each tag of each row.
    is_wanted = np.isin(tokens, codes)
    by_code = np.argsort(codes)
    tag_indices = by_code[np.searchsorted(codes[by_code], tokens[is_wanted])]
    has = np.zeros((len(dataset), len(tags)), bool)
    has[rows[is_wanted], tag_indices] = True
    return has


def _shared_tags(dataset: Dataset, field: Field) -> list[str]:
    tags = list(dataset.names[field.name].values())[:_MOST_TAGS]
    counts = np.count_nonzero(has_tags(dataset, field, tags), axis=0)
    return [tag for tag, count in zip(tags, counts, strict=True) if count >= _LEAST_ROWS_WITH_TAG]
