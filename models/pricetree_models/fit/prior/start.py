"""Puts a prior into one market's terms, and picks the variant that has not seen that market."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.encoder import Encoder
from pricetree_models.fit.algorithms.tree_editing import on_columns, with_gaps_as_defaults
from pricetree_models.fit.features.builder import build_encoder
from pricetree_models.fit.features.design import Design
from pricetree_models.fit.features.fit_encoder import Start, residuals_after_own_effects
from pricetree_models.fit.weights import MAX_COUNTED_ERROR, host_weights
from pricetree_models.store.prior import Prior, PriorTerm

# A variant lacks the market if its error is this much above the others', and by some noise more. Each of the shipped
# prior's markets shows 1.2% or more, and whole markets that it has not seen under 1%.
_MIN_EXCESS = 0.005
_NOISE_STANDARD_ERRORS = 2
_MIN_HOSTS = 30  # With fewer, noise is larger than any excess.
_MAX_TESTED_ROWS = 5_000


def choose_start(design: Design, prior: Prior, target: Array) -> Start:
    """The whole prior, unless it has learnt this market's prices, which would flatter the evaluation.

    A prior holds no id or position to recognise a market by. But it fits one that it has seen more closely, so
    the variant that lacks that market stands out by its larger error. So does a variant that lacks similar markets,
    until this market's own effects are fitted: they make up for what is alike, but not for single listings' prices.
    """
    rows = np.sort(np.random.default_rng(0).permutation(len(design.sample))[:_MAX_TESTED_ROWS])
    hosts = design.hosts[design.sample[rows]]
    if len(np.unique(hosts)) < _MIN_HOSTS or len(prior.groups) < 2:
        return start_from(design, prior, prior.whole)
    starts = [start_from(design, prior, variant) for variant in range(len(prior.groups))]
    weights = host_weights(hosts)
    residuals = residuals_after_own_effects(design, target, starts, rows, weights)
    errors = np.abs(residuals.T).clip(max=MAX_COUNTED_ERROR)  # (variants, rows)
    worst = int((errors @ weights).argmax())
    others = np.delete(errors, worst, axis=0).mean(axis=0)

    excess_by_host = np.bincount(hosts, weights * (errors[worst] - others))
    standard_error = np.sqrt((excess_by_host**2).sum())
    if excess_by_host.sum() > _MIN_EXCESS * (others @ weights) + _NOISE_STANDARD_ERRORS * standard_error:
        return starts[worst]
    return start_from(design, prior, prior.whole)


def start_from(design: Design, prior: Prior, variant: int) -> Start:
    weights = variant_weights(design, prior.terms, variant)
    encoder = prior_encoder(design, weights)
    rows = encode_sample(design, encoder)
    column_of = {column.input_name: index for index, column in enumerate(encoder.columns) if column.term}
    effects = np.nan_to_num(rows[:, [column_of[f"{term} effect"] for term in weights]])
    # To the trees, a column is always missing if reading it could break one of this market's bounds.
    columns = np.full(len(prior.tree_inputs), -1)
    for place, (name, direction) in enumerate(zip(prior.tree_inputs, prior.directions, strict=True)):
        column = encoder.columns[column_of[name]] if name in column_of else None
        if column and not column.additive and column.direction in (0, direction):
            columns[place] = column_of[name]
    trees = on_columns(prior.trees[variant], columns, len(encoder.columns))
    trees = with_gaps_as_defaults(trees, encoder.columns)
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
    return build_encoder(design, by_set, target=np.zeros(len(design.dataset)), rows=design.sample, text_curves={})


def encode_sample(design: Design, encoder: Encoder) -> Array:
    batch = design.dataset.batch
    if len(design.sample) < len(batch):
        batch = batch.take(design.sample)
    return encoder.encode(batch, design.known[design.sample])
