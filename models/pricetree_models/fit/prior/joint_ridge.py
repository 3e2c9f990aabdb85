"""One ridge over all markets. They share the prior's weights, and each has its own level, places and slopes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pricetree_models.arrays import Array
from pricetree_models.fit.features.design import Design
from pricetree_models.fit.features.fit_encoder import nuisance_inputs
from pricetree_models.fit.features.ridge import cross_fitting_weights, fit_ridge
from pricetree_models.store.prior import PriorTerm

_EFFORT = 2
_OWN_SLOPE_SHARE = 0.4  # Of a short field's prior scale: how far one market's slope may lie from the shared one.


class JointFit(NamedTuple):
    terms: dict[str, PriorTerm]
    own_parts: list[Array]
    """For each market, (the design's sample,): what its own places and slopes add."""


def fit_joint_ridge(
    designs: Sequence[Design], blank: dict[str, PriorTerm], target: Array, weights: Array, groups: Array
) -> JointFit:
    """The last three are (rows,), over each design's sample in turn. Variant k leaves group k out."""
    scales = {term: _shared_scale(designs, term) for term in blank}
    shared = sparse.vstack([_shared_inputs(design, blank, scales) for design in designs], "csr", np.float32)
    own = [_own_inputs(design, blank) for design in designs]
    nuisance = sparse.block_diag([nuisance_inputs(design) for design in designs], "csr")
    inputs = sparse.hstack([shared, sparse.block_diag(own, "csr"), nuisance], "csr", np.float32)

    sizes = [len(term.weights) for term in blank.values()]
    lowest = np.full(inputs.shape[1], -np.inf)
    is_rising = np.repeat([designs[0].direction(term) > 0 for term in blank], sizes)
    lowest[np.flatnonzero(is_rising)] = 0
    variant_weights = cross_fitting_weights(weights, groups, groups.max() + 1)
    coefficients = fit_ridge(inputs, target, variant_weights, lowest, _EFFORT)

    blocks = np.split(coefficients, np.cumsum([*sizes, *(block.shape[1] for block in own)]))
    terms = {
        name: replace(term, weights=(scales[name] * block).astype(np.float32), means=_means(designs, name))
        for (name, term), block in zip(blank.items(), blocks, strict=False)
    }
    own_parts = [block @ by_variant[:, -1] for block, by_variant in zip(own, blocks[len(blank) :], strict=False)]
    return JointFit(terms, own_parts)


def _shared_inputs(design: Design, blank: dict[str, PriorTerm], scales: dict[str, float]) -> sparse.csr_array:
    blocks = []
    for name, term in blank.items():
        basis = design.bases.get(name)
        if basis is None:
            blocks.append(sparse.csr_array((len(design.sample), len(term.weights)), dtype=np.float32))
        else:
            blocks.append(scales[name] * basis.inputs[:, basis.prior_places])
    return sparse.hstack(blocks, "csr", np.float32)


def _own_inputs(design: Design, blank: dict[str, PriorTerm]) -> sparse.csr_array:
    short = {field.name for field in design.fields if field.short}
    blocks = [sparse.csr_array((len(design.sample), 0))]
    for term, basis in design.bases.items():
        if term not in blank:
            blocks.append(basis.inputs @ sparse.diags_array(basis.prior_scales))
        elif term in short:
            blocks.append(basis.inputs @ sparse.diags_array(_OWN_SLOPE_SHARE * basis.prior_scales))
    return sparse.hstack(blocks, "csr", np.float32)


def _shared_scale(designs: Sequence[Design], term: str) -> float:
    bases = [design.bases[term] for design in designs if term in design.bases]
    return float(np.mean([basis.prior_scales[0] for basis in bases if basis.given.any()]))


def _means(designs: Sequence[Design], term: str) -> Array:
    """Each market that has the term counts once."""
    bases = [design.bases[term] for design in designs if term in design.bases]
    return np.asarray(np.mean([basis.means[basis.prior_places] for basis in bases if basis.given.any()], axis=0))
