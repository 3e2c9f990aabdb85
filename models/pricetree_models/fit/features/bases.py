"""The terms of the ridge: each field, as a block of inputs with a prior for their weights.

A weight's prior mean is what other markets found, or 0. Its prior scale says how far this market may move it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import label_code
from pricetree_models.encode.surface import Grids
from pricetree_models.encode.tokens import hash_tags, hash_words
from pricetree_models.fit.features.market_shape import SURFACE_GRIDS, corner_shares
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field
from pricetree_models.schema.ignored_words import is_about_who_is_welcome
from pricetree_models.store.prior import PriorTerm

KNOT_QUANTILES = [*np.arange(8) / 8, 0.95, 0.98, 0.995]  # Closer in the upper tail, where the large homes are.
# A number's scale is that of each of its ramps. A flag has only one, which must carry its whole effect.
PRIOR_SCALES = {"number": 0.3, "flag": 1.0, "label": 0.7, "tags": 1.0, "text": 1.0}
_SCALE_GIVEN_PRIOR = 0.6  # A weight that other markets know is less uncertain.
_SURFACE_SCALE = 0.45
_SURFACE_GROWTH = 1.15  # From each grid to the next: prices differ more over longer distances.
_USUAL_GRID = 2  # The one that has `_SURFACE_SCALE`.
_MIN_HOSTS = 2  # A word, label or corner that only one host uses would only memorise that host's price.


@dataclass(frozen=True)
class Basis:
    inputs: sparse.csr_array
    """(rows, inputs). A number's ramps are centred, so that a row without it has the mean."""
    given: Array
    """(rows,): whether each has the field."""
    codes: Array
    """What each input stands for: a label, a token or a grid corner. For a number, the knots between its ramps."""
    means: Array
    """(inputs,): before any centring. They are the prior's where no row has the field."""
    prior_scales: Array
    """(inputs,)."""
    prior_places: Array
    """The input that each of the prior's weights belongs to."""
    names: dict[int, str]
    """Of the labels or tags, by code."""
    is_centred: bool = False

    def prior_means(self, weights: Array) -> Array:
        """(inputs,), from a prior's weights for this term."""
        means = np.zeros(self.inputs.shape[1])
        means[self.prior_places] = weights
        return means


def number_basis(values: Array, scale: float, prior: PriorTerm | None) -> Basis:
    """A piecewise-linear curve: one ramp from 0 to 1 between each two knots."""
    given = ~np.isnan(values)
    knots = prior.knots if prior else knots_of(values)
    ramps = np.zeros((len(values), len(knots) - 1), np.float32)
    ramps[given] = ramps_of(values[given], knots)
    places = np.arange(ramps.shape[1] if prior else 0)
    means = _means(ramps.sum(axis=0, dtype=float), given, prior, places)
    ramps[given] -= means
    scales = np.full(len(means), _narrowed(scale, prior))
    return Basis(sparse.csr_array(ramps), given, knots, means, scales, places, names={}, is_centred=True)


def ramps_of(values: Array, knots: Array) -> Array:
    """(values, knots - 1)."""
    return np.asarray(np.clip((values[:, None] - knots[:-1]) / np.diff(knots), 0, 1))


def knots_of(values: Array) -> Array:
    given = values[~np.isnan(values)]
    if not len(given):
        return np.zeros(1)
    return np.unique(np.quantile(given, KNOT_QUANTILES, method="nearest"))


def surface_basis(positions: Array, hosts: Array, grids: Grids) -> Basis:
    """A smooth surface: each position has the bilinear weights of the corners around it, on several grids."""
    given = ~np.isnan(positions[:, 0])
    corners, shares = corner_shares(grids, positions, 0, SURFACE_GRIDS)
    is_shared = host_counts(shares, hosts) >= _MIN_HOSTS
    corners = corners[is_shared]
    inputs = shares[:, is_shared].astype(np.float32)
    scales = _SURFACE_SCALE * _SURFACE_GROWTH ** (grids.grid_of(corners) - _USUAL_GRID)
    nowhere = np.empty(0, int)
    return Basis(inputs, given, corners, _means(inputs.sum(axis=0), given, None, nowhere), scales, nowhere, names={})


def token_basis(field: Field, dataset: Dataset, hosts: Array, scale: float, prior: PriorTerm | None) -> Basis:
    """One input for each label, tag or word that several hosts use, or that the prior knows."""
    given = ~np.isnan(dataset.values(field.name))
    prior_names = list(prior.names) if prior else []
    prior_codes = codes_of(field, prior_names)
    codes, uses = token_uses(field, dataset, also=prior_codes)
    is_kept = (host_counts(uses, hosts) >= _MIN_HOSTS) | np.isin(codes, prior_codes)

    names = {}
    if field.kind != "text":
        all_names = [*prior_names, *dataset.names.get(field.name, {}).values()]  # The market's own spelling wins.
        names = dict(zip(codes_of(field, all_names).tolist(), all_names, strict=True))
    if field.kind == "tags":
        counted = [code for code, name in names.items() if not _is_ignored(field, name)]
        is_kept &= np.isin(codes, counted) | np.isin(codes, prior_codes)

    codes = codes[is_kept]
    inputs = uses[:, is_kept]
    places = np.searchsorted(codes, prior_codes)
    means = _means(inputs.sum(axis=0), given, prior, places)
    # A bag's tokens share the field's prior variance, however many there usually are.
    usual_size = max(means.sum(), 1)
    scales = np.full(len(codes), _narrowed(scale, prior) / np.sqrt(usual_size))
    return Basis(inputs, given, codes, means, scales, places, names)


def token_uses(field: Field, dataset: Dataset, also: Array) -> tuple[Array, sparse.csr_array]:
    """The sorted codes of a field's labels or tokens and of `also`, and whether each row has each, (rows, codes)."""
    if field.kind == "label":
        values = dataset.values(field.name)
        rows = np.flatnonzero(~np.isnan(values))
        tokens = values[rows].astype(np.int64)
    else:
        rows, tokens = dataset.tokens(field)
    codes = np.union1d(tokens, also).astype(np.int64)
    places = (rows.astype(np.int32), np.searchsorted(codes, tokens).astype(np.int32))
    return codes, sparse.csr_array((np.ones(len(rows), np.float32), places), shape=(len(dataset), len(codes)))


def codes_of(field: Field, names: list[str]) -> Array:
    """(names,): the code of each label, tag, word or pair of words, as a batch holds it."""
    if field.kind == "label":
        return np.array([label_code(field)(name) for name in names], np.int64)
    hashes = hash_tags([field.key(name) for name in names]) if field.kind == "tags" else hash_words(names)
    return hashes.astype(np.int64)


def host_counts(inputs: sparse.csr_array, hosts: Array) -> Array:
    """(inputs,): how many hosts have each."""
    rows = np.arange(len(hosts))
    rows_of_host = sparse.csr_array((np.ones(len(hosts), np.float32), (hosts, rows)))
    return np.bincount((rows_of_host @ inputs).indices, minlength=inputs.shape[1])


def _is_ignored(field: Field, tag: str) -> bool:
    return field.spelling == "amenity" and is_about_who_is_welcome(field.key(tag))


def _means(sums: Array, given: Array, prior: PriorTerm | None, prior_places: Array) -> Array:
    if given.any() or prior is None:
        return np.asarray(sums / max(given.sum(), 1), float)
    means = np.zeros(len(sums))
    means[prior_places] = prior.means
    return means


def _narrowed(scale: float, prior: PriorTerm | None) -> float:
    return scale * _SCALE_GIVEN_PRIOR if prior else scale
