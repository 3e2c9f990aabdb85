"""The prior's trees: what the sum of the shared effects misses in every market, also when fields are left out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column, with_defaults
from pricetree_models.estimators.trees import Trees
from pricetree_models.fit.algorithms.auto import is_tree_input
from pricetree_models.fit.algorithms.boosting import boost
from pricetree_models.fit.algorithms.training_data import Params
from pricetree_models.fit.features.design import Design
from pricetree_models.fit.features.masking import FeatureMasker
from pricetree_models.fit.prior.start import encode_sample, prior_encoder, variant_weights
from pricetree_models.fit.randomness import mixed
from pricetree_models.fit.weights import huber_weights
from pricetree_models.store.prior import PriorTerm

# Shallow trees with large leaves: deeper ones learn single markets, and do no better in others.
ROUNDS = 350
SETTINGS: Params = {
    "max_depth": 4,
    "eta": 0.12,
    "min_child_weight": 60,
    "lambda": 10,
    "subsample": 0.7,
    "colsample_bynode": 0.4,
    "max_bin": 48,
    "base_score": 0,
}
_SHORT_SHARE = 0.6  # Of the masked copies that are not nearly full.
_NEARLY_FULL_SHARE = 0.5
_DROPOUT = 0.15  # The share of fields that a nearly full copy leaves out.
_MASKED_WEIGHT = 0.6


class TreeExamples(NamedTuple):
    """Each market's rows, and each again with fields masked. All are (rows,) but `inputs`."""

    inputs: Array
    """(rows, tree inputs)."""
    remainders: Array
    """The price, less the effects and the market's own part."""
    weights: Array
    markets: Array


def tree_columns(designs: Sequence[Design], terms: dict[str, PriorTerm]) -> dict[str, Column]:
    """By input name: those that mean the same in every market."""
    columns = [column for design in designs for column in prior_encoder(design, {}).columns]
    return {column.input_name: column for column in columns if column.term in terms and _is_input(column)}


def _is_input(column: Column) -> bool:
    """A label's effect takes few values, which each market shifts. A fixed threshold would misplace whole groups."""
    return column.kind == "label" or (is_tree_input(column) and not column.is_label_effect)


def market_examples(
    design: Design, terms: dict[str, PriorTerm], variant: int, input_names: list[str], target: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """One market's inputs, remainders and weights, under a variant that lacks it, as a new market's will be."""
    encoder = prior_encoder(design, variant_weights(design, terms, variant))
    rows = encode_sample(design, encoder)
    masker = FeatureMasker(design.dataset.schema, encoder.columns)
    rng = np.random.default_rng(0)
    shown = masker.at_random(mixed(np.arange(len(rows))), _SHORT_SHARE)
    is_nearly_full = rng.random(len(rows)) < _NEARLY_FULL_SHARE
    shown[is_nearly_full] = rng.random(shown[is_nearly_full].shape) > _DROPOUT
    rows = with_defaults(np.vstack([rows, masker.hide(rows, shown)]), encoder.columns)

    is_effect = [column.kind == "effect" for column in encoder.columns]
    remainders = np.tile(target, 2) - np.nansum(rows[:, is_effect], axis=1)
    by_name = {column.input_name: rows[:, index] for index, column in enumerate(encoder.columns) if column.term}
    missing = np.full(len(rows), np.nan, np.float32)
    inputs = np.column_stack([by_name.get(name, missing) for name in input_names])
    return inputs, remainders, np.concatenate([weights, _MASKED_WEIGHT * weights])


def fit_prior_trees(examples: TreeExamples, is_used: Array, columns: dict[str, Column]) -> Trees:
    """From the rows that `is_used` marks."""
    inputs, remainders, weights, markets = (array[is_used] for array in examples)
    market_weights = np.bincount(markets, weights).clip(min=1)

    def pseudo_huber_within_markets(estimates: Array, _: object) -> tuple[Array, Array]:
        """Each market's level is taken out in every round, so that no split is spent on telling markets apart."""
        errors = estimates - remainders
        errors -= (np.bincount(markets, weights * errors) / market_weights)[markets]
        return weights * errors * huber_weights(errors), weights

    constraints = tuple(column.direction for column in columns.values())
    return boost(inputs, ROUNDS, SETTINGS | {"monotone_constraints": constraints}, pseudo_huber_within_markets)
