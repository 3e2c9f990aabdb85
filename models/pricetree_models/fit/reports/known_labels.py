"""The labels and tags that a version knows, for its form and its checks."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.tokens import hash_tags
from pricetree_models.fit.features.bases import Basis, codes_of
from pricetree_models.fit.features.design import Design
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field

_MAX_TAGS = 300  # They are stored in the card, and a city's free-form amenities run to thousands.


def known_labels(design: Design, encoder: Encoder) -> dict[str, list[str]]:
    """By field that the encoder reads: the market's own and then the prior's, each with the commonest first."""
    labels = {column.field: list(column.ranks) for column in encoder.columns if column.kind == "label"}
    for field in design.fields:
        if field.kind == "tags":
            basis = design.bases[field.name]
            has_weight = set(basis.codes.tolist())
            tags = list(design.dataset.names.get(field.name, {}).values())
            codes = dict.fromkeys([*codes_of(field, tags).tolist(), *_commonest_first(basis)])
            labels[field.name] = [basis.names[code] for code in codes if code in has_weight][:_MAX_TAGS]
        elif field.kind == "label" and not design.bases[field.name].given.any():
            basis = design.bases[field.name]
            labels[field.name] = [basis.names[code] for code in _commonest_first(basis)]
    return labels


def _commonest_first(basis: Basis) -> list[int]:
    """The term's codes. For a field that the market lacks, the shares are those of the prior's markets."""
    return list(basis.codes[np.argsort(-basis.means, kind="stable")].tolist())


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
