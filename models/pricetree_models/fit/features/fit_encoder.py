"""Fits the encoder: every field's cross-fitted target encoding, as one ridge regression around the prior."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pricetree_models.arrays import Array
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.hosts import FOLD
from pricetree_models.estimators.trees import Trees
from pricetree_models.fit.features.bounded_effects import text_curves, within_budget
from pricetree_models.fit.features.builder import build_encoder
from pricetree_models.fit.features.design import Design
from pricetree_models.fit.features.ridge import INTERCEPT_SCALE, cross_fitting_weights, fit_ridge
from pricetree_models.fit.weights import unit_of
from pricetree_models.schema.amenities import AMENITIES

_MAX_DEVIATION = 3  # Of a log price from the median: twenty times.
_HOST_SCALE = 1.0
GAP_SCALE = 0.5
# A market may also stretch or shrink the prior's effects: each by itself, and all together.
_STRETCH_SCALE = 0.6


@dataclass(frozen=True)
class Start:
    """Where a market's fit starts: one variant of the prior, in this market's terms."""

    variant: int
    weights: dict[str, Array]
    """By term that the prior knows: (inputs,)."""
    effects: Array
    """(the design's sample, those terms)."""
    trees: Trees
    """Over this market's columns."""
    estimates: Array
    """(the design's sample,): the effects and the trees together, which lack only the market's level."""


def fit_encoder(design: Design, target: Array, rows: Array, start: Start | None, trust: Array) -> Encoder:
    """From the `target` of these `rows` alone. It is (all rows,), on the price model's scale.

    `trust` is (all rows,): what each counts for against the penalties.
    """
    unit = unit_of(target[rows], design.dataset.schema.policy)
    scaled = np.clip((target - np.median(target[rows])) / unit, -_MAX_DEVIATION, _MAX_DEVIATION)
    weights = _fit_weights(design, scaled, rows, start, trust)
    weights = {term: unit * by_set for term, by_set in weights.items()}

    policy = design.dataset.schema.policy
    folds = design.known[design.sample, FOLD]
    is_in_set = cross_fitting_weights(np.isin(design.sample, rows), folds, design.directory.fold_count) > 0
    # A set of a tiny market may have no rows, and then has the prior's weights.
    is_empty_set = ~is_in_set.any(axis=0)
    is_in_set[:, is_empty_set] = True
    if policy.max_usual_amenities and AMENITIES in weights:
        prices = np.exp(scaled[design.sample])
        hosts = design.hosts[design.sample]
        weights[AMENITIES] = within_budget(
            design.bases[AMENITIES], weights[AMENITIES], is_in_set, prices, hosts, policy.max_usual_amenities
        )
    texts = {field.name: design.bases[field.name] for field in design.fields if field.kind == "text"}
    curves = text_curves(texts, weights, is_in_set, policy.max_text_gain) if texts and policy.max_text_gain else {}
    return build_encoder(design, weights, scaled, rows, curves)


def _fit_weights(design: Design, target: Array, rows: Array, start: Start | None, trust: Array) -> dict[str, Array]:
    """By term, (inputs, sets): the prior's weights, stretched, plus this market's deviations from them."""
    bases = design.bases
    is_used = np.isin(design.sample, rows)
    prior_weights = start.weights if start else {}
    prior_means = {term: prior_weights.get(term, np.zeros(len(basis.means))) for term, basis in bases.items()}
    remainder = target[design.sample] - start.estimates if start else target[design.sample]
    remainder = remainder[is_used] - np.median(remainder[is_used])

    # (terms of the prior, stretches): one stretch for each term, and one for all.
    stretch_of_term = _STRETCH_SCALE * np.column_stack([np.eye(len(prior_weights)), np.ones(len(prior_weights))])
    prior_effects = start.effects if start else np.zeros((len(is_used), 0))
    blocks = scaled_bases(design)
    nuisance = sparse.hstack([nuisance_inputs(design), _host_intercepts(design)], "csr")
    blocks += [sparse.csr_array(prior_effects @ stretch_of_term), nuisance]
    inputs = sparse.hstack([block[is_used] for block in blocks], "csr", np.float32)

    lowest = [np.full(block.shape[1], -np.inf) for block in blocks]
    for index, term in enumerate(bases):
        if design.direction(term):  # No ramp may go the other way, and no amenity may cost.
            lowest[index] = -prior_means[term] / _prior_scales(design, term)
    folds = design.known[design.sample[is_used], FOLD]
    set_weights = cross_fitting_weights(trust[design.sample[is_used]], folds, design.directory.fold_count)
    coefficients = fit_ridge(inputs, remainder, set_weights, np.concatenate(lowest))

    block_ends = np.cumsum([block.shape[1] for block in blocks])
    *deviations, stretches, _nuisance = np.split(coefficients, block_ends[:-1])
    factors = dict(zip(prior_weights, 1 + stretch_of_term @ stretches, strict=True))  # Each is (sets,).
    weights = {}
    for term, deviation in zip(bases, deviations, strict=True):
        by_set = prior_means[term][:, None] * factors.get(term, 1) + _prior_scales(design, term)[:, None] * deviation
        weights[term] = np.where(by_set * design.direction(term) < 0, 0, by_set)
    return weights


def residuals_after_own_effects(
    design: Design, target: Array, starts: list[Start], rows: Array, weights: Array
) -> Array:
    """(rows, starts): what each start still misses beside a ridge of this market's own. `rows` are of the sample."""
    prior_effects = np.mean([start.effects for start in starts], axis=0)
    blocks = [*scaled_bases(design), sparse.csr_array(_STRETCH_SCALE * prior_effects), nuisance_inputs(design)]
    inputs = sparse.hstack([block[rows] for block in blocks], "csr", np.float32)
    remainders = np.column_stack([(target[design.sample] - start.estimates)[rows] for start in starts])
    remainders = np.clip(remainders - np.median(remainders, axis=0), -_MAX_DEVIATION, _MAX_DEVIATION)
    set_weights = np.tile(weights[:, None], len(starts))
    coefficients = fit_ridge(inputs, remainders, set_weights, lowest=np.full(inputs.shape[1], -np.inf))
    return np.asarray(remainders - inputs @ coefficients)


def scaled_bases(design: Design) -> list[sparse.csr_array]:
    """Each term's inputs, scaled so that one penalty gives each weight its prior."""
    return [
        basis.inputs @ sparse.diags_array(_prior_scales(design, term), dtype=np.float32)
        for term, basis in design.bases.items()
    ]


def _prior_scales(design: Design, term: str) -> Array:
    """(inputs,). A falling term's are negative, so that every monotone constraint is a lower bound."""
    return np.asarray(design.bases[term].prior_scales * (design.direction(term) or 1))


def _host_intercepts(design: Design) -> sparse.csr_array:
    """A random effect for each host of several listings. They are not stored.

    Without it, a large host's own level would be learnt as the worth of the words and amenities that the host uses.
    """
    _, hosts, counts = np.unique(design.hosts[design.sample], return_inverse=True, return_counts=True)
    scales = np.full(len(hosts), _HOST_SCALE, np.float32)
    one_hot = sparse.csr_array((scales, (np.arange(len(hosts)), hosts)))
    return one_hot[:, counts > 1]


def nuisance_inputs(design: Design) -> sparse.csr_array:
    """The intercept, and a flag for the gaps of each term that is not centred. They are not stored.

    Without its flag, a gap would count as a text of no words or a list of no tags, and bias their weights.
    """
    columns = [np.full(len(design.sample), INTERCEPT_SCALE, np.float32)]
    for basis in design.bases.values():
        if not basis.is_centred and basis.given.any() and not basis.given.all():
            columns.append(np.where(basis.given, 0, np.float32(GAP_SCALE)))
    return sparse.csr_array(np.column_stack(columns))
