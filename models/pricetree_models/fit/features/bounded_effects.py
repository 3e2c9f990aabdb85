"""Bounds on the two effects that a host can move by typing: those of the texts, and of the list of amenities."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky
from scipy.optimize import nnls

from pricetree_models.arrays import Array
from pricetree_models.fit.features.bases import Basis
from pricetree_models.fit.features.ridge import PENALTY

_MAX_SUM = 3.0  # Of a text's words: twenty times the price.
_KNOTS = np.array([-_MAX_SUM, 0, 0.02, 0.04, 0.06, 0.09, 0.12, 0.16, 0.22, 0.3, 0.45])
_MIN_TEXT_SHARE = 0.1  # Of the gain, for a text that the market's rows lack.
_CAP_ROUNDS = 3
_SHARPNESS = 4  # Of the bend towards the cap. Up to half of it, words count nearly in full.
_USUAL_ROBUST_WEIGHT = 0.7  # What the ridge's Huber loss leaves of a row.
_STANDARD_ERRORS = 3  # Of an amenity's share. The hosts who ask later are another sample, with noise of its own.
_BUDGET_WEIGHT = 1e4  # So large that the budget is all but an equality.


class TextCurve(NamedTuple):
    """From the sum of a text's words, less its centre, to its effect."""

    centres: Array
    """(sets,)."""
    knots: Array
    heights: Array
    """(knots, sets)."""

    @staticmethod
    def unbounded(centres: Array) -> "TextCurve":
        knots = np.array([-_MAX_SUM, _MAX_SUM])
        return TextCurve(centres, knots, np.tile(knots[:, None], len(centres)))


def text_curves(
    bases: dict[str, Basis], weights: dict[str, Array], is_in_set: Array, max_gain: float
) -> dict[str, TextCurve]:
    """For each text, so that no words add more than `max_gain` to the median row. `is_in_set` is (rows, sets).

    Words that lower a price count in full, as nobody gains by typing them. Those that raise it level off
    towards a cap above the median text. The texts share the gain by how much their effects vary.
    """
    set_count = is_in_set.shape[1]
    curves = {term: TextCurve(np.empty(set_count), _KNOTS, np.empty((len(_KNOTS), set_count))) for term in bases}
    for index, rows in enumerate(is_in_set.T):
        sums = np.empty((rows.sum(), len(bases)))
        for place, (term, basis) in enumerate(bases.items()):
            curves[term].centres[index], sums[:, place] = _centred_sums(basis, weights[term][:, index], rows)
        spreads = sums.std(axis=0)
        shares = np.maximum(spreads / (spreads.sum() or 1), _MIN_TEXT_SHARE)
        shares /= shares.sum()
        caps = max_gain * shares
        for _ in range(_CAP_ROUNDS):
            median = np.median(_levelled(sums, caps).sum(axis=1))
            caps = max(max_gain + min(median, 0), max_gain / 2) * shares
        for term, cap in zip(bases, caps, strict=True):
            curves[term].heights[:, index] = _levelled(_KNOTS, cap)
    return curves


def _centred_sums(basis: Basis, weights: Array, rows: Array) -> tuple[float, Array]:
    """The median sum of these rows' words, and each one's less that. A row without the text gets 0."""
    sums = (basis.inputs @ weights)[rows]
    is_given = basis.given[rows]
    centre = float(np.median(sums[is_given]) if is_given.any() else basis.means @ weights)
    return centre, np.where(is_given, sums - centre, 0)


def _levelled(sums: Array, caps: Array) -> Array:
    excess = np.maximum(sums, 0) / caps
    return np.asarray(sums / (1 + excess**_SHARPNESS) ** (1 / _SHARPNESS))


def within_budget(basis: Basis, worths: Array, is_in_set: Array, prices: Array, hosts: Array, budget: float) -> Array:
    """The nearest `worths`, (amenities, sets), of which a usual list adds up to at most `budget`.

    That is an L1 penalty on each worth, weighted by how common the amenity is: a pool keeps its worth, and hangers
    lose theirs. Nearness is by the ridge's own curvature. Dear homes count for more, as they do in the mean price.
    """
    kept = np.zeros_like(worths)
    inputs = basis.inputs[basis.given]
    covariance = (inputs.T @ inputs).toarray() / max(inputs.shape[0], 1)
    if basis.given.any():
        covariance -= np.outer(basis.means, basis.means)
    for index, rows in enumerate(is_in_set.T):
        row_weights = prices * (rows & basis.given)
        shares = _highest_shares(basis.inputs, row_weights, hosts) if row_weights.any() else basis.means
        own = worths[:, index]
        if shares @ own <= budget:
            kept[:, index] = own
            continue
        used = np.flatnonzero(own > 0)
        curvature = _USUAL_ROBUST_WEIGHT * np.count_nonzero(row_weights) * covariance[np.ix_(used, used)]
        root = cholesky(curvature + np.diag(PENALTY / basis.prior_scales[used] ** 2))
        system = np.vstack([root, _BUDGET_WEIGHT * shares[used]])
        kept[used, index], _ = nnls(system, np.append(root @ own[used], _BUDGET_WEIGHT * budget))
    return kept


def _highest_shares(inputs: sparse.csr_array, weights: Array, hosts: Array) -> Array:
    """(amenities,): how common each may be among other hosts. That is in doubt where a few large ones have it."""
    by_host = sparse.csr_array((weights / weights.sum(), (hosts, np.arange(len(hosts)))))
    sums = by_host @ inputs  # (hosts, amenities)
    sizes = by_host.sum(axis=1)
    shares = sums.sum(axis=0)
    variances = sums.power(2).sum(axis=0) - 2 * shares * (sizes @ sums) + shares**2 * (sizes @ sizes)
    return np.asarray(shares + _STANDARD_ERRORS * np.sqrt(variances.clip(min=0)))
