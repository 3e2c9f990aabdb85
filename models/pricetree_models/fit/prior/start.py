"""Puts a prior into one market's terms, and picks the variant that has not seen that market."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.hosts import HOST
from pricetree_models.fit.algorithms.tree_editing import on_columns
from pricetree_models.fit.features.builder import build_encoder
from pricetree_models.fit.features.design import Design
from pricetree_models.fit.features.fit_encoder import Start
from pricetree_models.fit.weights import host_weights
from pricetree_models.store.prior import Prior, PriorTerm

# A variant has not seen the market, and the others have, if its error is this much above theirs, and beyond noise.
# Each of the shipped prior's markets shows over 3.5%. A smaller excess comes from markets that are merely alike.
_LEAST_EXCESS = 0.035
_LEAST_STANDARD_ERRORS = 2.0
_LARGEST_ERROR = 1.0  # One placeholder price must not decide it.
_LEAST_HOSTS = 30  # With fewer, noise is larger than any excess.


def choose_start(design: Design, prior: Prior, target: Array) -> Start:
    """The whole prior, unless it has learnt this market's prices, which would flatter the evaluation.

    A prior holds no id or position to recognise a market by. But it fits one that it has seen more closely, so
    the variant that lacks that market stands out by its larger error.
    """
    hosts = design.known[design.sample, HOST]
    if len(np.unique(hosts)) < _LEAST_HOSTS or len(prior.groups) < 2:
        return start_from(design, prior, prior.whole)
    starts = [start_from(design, prior, variant) for variant in range(len(prior.groups))]
    errors = np.array([_errors(target[design.sample], start.estimates) for start in starts])  # (variants, rows)
    weights = host_weights(hosts)
    worst = int((errors @ weights).argmax())
    others = np.delete(errors, worst, axis=0).mean(axis=0)

    excess_by_host = np.bincount(hosts, weights * (errors[worst] - others))
    excess = excess_by_host.sum()
    standard_error = np.sqrt((excess_by_host**2).sum())
    if excess > _LEAST_EXCESS * (others @ weights) and excess > _LEAST_STANDARD_ERRORS * standard_error:
        return starts[worst]
    return start_from(design, prior, prior.whole)


def start_from(design: Design, prior: Prior, variant: int) -> Start:
    weights = variant_weights(design, prior.terms, variant)
    encoder = prior_encoder(design, weights)
    rows = encode_sample(design, encoder)
    column_of = {column.input_name: index for index, column in enumerate(encoder.columns) if column.term}
    effects = np.nan_to_num(rows[:, [column_of[f"{term} effect"] for term in weights]])
    columns = np.array([column_of.get(name, -1) for name in prior.tree_inputs])
    trees = on_columns(prior.trees[variant], columns, len(encoder.columns))
    return Start(variant, weights, effects, trees, estimates=effects.sum(axis=1) + trees.raw(rows)[:, 0])


def variant_weights(design: Design, terms: dict[str, PriorTerm], variant: int) -> dict[str, Array]:
    """By term that both have: (inputs,)."""
    return {
        term: basis.prior_means(terms[term].weights[:, variant])
        for term, basis in design.bases.items()
        if term in terms
    }


def prior_encoder(design: Design, weights: dict[str, Array]) -> Encoder:
    """The market's encoder as it would be had it learnt nothing from the market's prices."""
    by_set = {}
    for term, basis in design.bases.items():
        own = weights.get(term, np.zeros(len(basis.means)))
        by_set[term] = np.tile(own[:, None], design.sets)
    return build_encoder(design, by_set, target=np.zeros(len(design.dataset)), rows=design.sample)


def encode_sample(design: Design, encoder: Encoder) -> Array:
    batch = design.dataset.batch
    if len(design.sample) < len(batch):
        batch = batch.take(design.sample)
    return encoder.encode(batch, design.known[design.sample])


def _errors(actual: Array, estimates: Array) -> Array:
    """(rows,), once the estimates have the market's level."""
    residuals = actual - estimates
    return np.asarray(np.abs(residuals - np.median(residuals)).clip(max=_LARGEST_ERROR))
