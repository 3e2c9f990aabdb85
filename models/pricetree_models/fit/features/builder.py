"""Lays the ridge's weights out as an encoder: the columns of each field, and the tables that they read."""

from dataclasses import replace
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode import ops
from pricetree_models.encode.column import Column
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.hash_table import keys_of
from pricetree_models.encode.hosts import Hosts
from pricetree_models.encode.surface import Grids
from pricetree_models.encode.tokens import hash_tags
from pricetree_models.fit.features.bases import Basis
from pricetree_models.fit.weights import host_weights
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import LOCATION, Field

TAG_COLUMNS = 24
_LEAST_HOSTS_TO_RANK = 3
_ROWS_PER_REQUIRED_HOST = 50  # A small table asks for fewer hosts.
_RANK_SHRINKAGE = 1e-3  # A label's mean is drawn to the median as by this share of all rows.
_TIE_BREAK = 1e-12
_CROWDED = 1_000  # Values this many times larger than their span lose their differences in a float32.


class EncoderBuilder:
    def __init__(self, dataset: Dataset, target: Array, hosts: Array, sets: int) -> None:
        """`target` is centred on its median."""
        self._dataset = dataset
        self._target = target
        self._hosts = hosts
        self._sets = sets
        self._columns: list[Column] = []
        self._program: list[tuple[int, int, int, int]] = []
        self._centres: list[Array] = []
        self._keys = [np.empty(0, np.int64)]
        self._weights = [np.empty((0, sets + 1))]
        self._knots = [np.empty(0)]
        self._curves = [np.empty((0, sets))]

    def add(self, field: Field, basis: Basis, coefficients: Array) -> None:
        """`coefficients` are (the basis's inputs, sets)."""
        weights = basis.prior_scale * coefficients
        centre = (basis.inputs @ coefficients).sum(axis=0) / max(basis.given.sum(), 1)
        if field.role == "latitude":
            self._add_position(field, basis.codes, weights, centre)
        elif field.kind in ("number", "flag"):
            self._add_number(field, basis.codes, weights)
        elif field.kind == "label":
            self._add_label(field, basis.codes, weights, centre)
        else:
            self._add_bag(field, basis, weights, centre)

    def build(self, grids: Grids, hosts: Hosts) -> Encoder:
        return Encoder(
            columns=tuple(self._columns),
            program=np.array(self._program, np.int32),
            centres=np.array(self._centres, np.float32),
            keys=np.concatenate(self._keys),
            weights=np.vstack(self._weights).astype(np.float32),
            knots=np.concatenate(self._knots),
            curves=np.vstack(self._curves).astype(np.float32),
            whole_from=np.ones(len(self._dataset.schema.bags), np.int32),
            grids=grids,
            hosts=hosts,
            nearby=None,
        )

    def _add_position(self, latitude: Field, corners: Array, weights: Array, centre: Array) -> None:
        for coordinate in (latitude, self._dataset.schema.roles["longitude"]):
            self._add_column(coordinate, "number", coordinate.name, ops.COPY)
        self._add_entries(latitude, corners, weights, 0)
        self._add_effect(latitude, ops.SURFACE, centre)
        self._columns[-1] = replace(self._columns[-1], field=LOCATION)

    def _add_number(self, field: Field, knots: Array, rises: Array) -> None:
        values = self._dataset.values(field.name)
        values = values[~np.isnan(values)]
        crowded = not field.whole and np.abs(values).min() > _CROWDED * np.ptp(values) > 0
        offset = float(np.float32(np.median(values).round())) if crowded else 0.0
        traits: dict[str, Any] = {"whole": field.whole, "monotone": field.monotone, "offset": offset}
        self._add_column(field, field.kind, field.name, ops.COPY, centre=np.full(self._sets, offset), **traits)

        start = sum(map(len, self._knots))
        curves = np.vstack([np.zeros(self._sets), rises.cumsum(axis=0)])
        self._knots.append(knots)
        self._curves.append(curves)
        centre = np.array([np.interp(values, knots, curve).mean() for curve in curves.T])
        self._add_effect(field, ops.CURVE, centre, (start, start + len(knots)), redundant=True)

    def _add_label(self, field: Field, shared_codes: Array, shared_weights: Array, centre: Array) -> None:
        values = self._dataset.values(field.name)
        given = ~np.isnan(values)
        codes, label = np.unique(values[given], return_inverse=True)
        label_and_host = np.unique(np.column_stack([label, self._hosts[given]]), axis=0)
        host_counts = np.bincount(label_and_host[:, 0])
        ranks = self._rank_labels(label, given, host_counts)

        weights = np.zeros((len(codes), self._sets))
        weights[np.searchsorted(codes, shared_codes)] = shared_weights
        self._add_entries(field, codes, weights, ranks)
        names = self._dataset.labels(field)
        commonest_first = np.argsort(-host_counts, kind="stable")
        rank_by_name = {names[codes[index]]: int(ranks[index]) for index in commonest_first}
        self._add_column(field, "label", field.name, ops.RANK, ranks=rank_by_name)
        self._add_effect(field, ops.LABEL, centre, redundant=True)

    def _rank_labels(self, label: Array, given: Array, host_counts: Array) -> Array:
        """(labels,): by mean target. Those that too few hosts use share a rank, which then tells no host's price."""
        least_hosts = min(_LEAST_HOSTS_TO_RANK, len(given) // _ROWS_PER_REQUIRED_HOST + 1)
        rare = len(host_counts)
        group = np.where(host_counts >= least_hosts, np.arange(len(host_counts)), rare)
        weights = host_weights(self._hosts)[given]
        sums = np.bincount(group[label], weights * self._target[given])
        means = sums / (np.bincount(group[label], weights) + _RANK_SHRINKAGE * len(given))
        return np.unique(means[group] + _TIE_BREAK * group, return_inverse=True)[1]

    def _add_bag(self, field: Field, basis: Basis, weights: Array, centre: Array) -> None:
        shares = basis.inputs.sum(axis=0) / basis.prior_scale / max(basis.given.sum(), 1)
        self._add_entries(field, basis.codes, weights, shares)
        bag = self._dataset.schema.bags.index(field)
        self._add_effect(field, ops.TOKENS, centre, (bag, 0))
        if field.kind == "text":
            self._add_column(field, "derived", f"the length of {field.name}", ops.COUNT, (bag, 0), whole=True)
            return
        self._add_column(field, "count", f"the number of {field.name}", ops.COUNT, (bag, 0), whole=True)
        importance = np.abs(weights[:, -1]) * shares * (1 - shares)
        self._add_tags(field, bag, basis.codes[np.argsort(-importance, kind="stable")[:TAG_COLUMNS]])

    def _add_tags(self, field: Field, bag: int, codes: Array) -> None:
        """A column for each of the tags that matter most, so that rules can name them."""
        names = self._dataset.names[field.name]
        name_by_code = dict(zip(hash_tags(list(names)).tolist(), names.values(), strict=True))
        for code in codes:
            self._add_column(field, "tag", name_by_code[code], ops.TAG, (bag, int(code.view(np.int32))))

    def _add_entries(self, field: Field, codes: Array, weights: Array, extra: Array | float) -> None:
        self._keys.append(keys_of(codes, self._dataset.schema.slots[field.name]))
        self._weights.append(np.insert(weights, self._sets, extra, axis=1))

    def _add_effect(
        self, field: Field, op: int, centre: Array, arguments: tuple[int, int] = (0, 0), redundant: bool = False
    ) -> None:
        self._add_column(field, "effect", f"the effect of {field.group}", op, arguments, centre, redundant=redundant)

    def _add_column(
        self,
        field: Field,
        kind: Any,
        subject: str,
        op: int,
        arguments: tuple[int, int] = (0, 0),
        centre: Array | None = None,
        **traits: Any,
    ) -> None:
        has_gaps = bool(np.isnan(self._dataset.values(field.name)).any())
        self._columns.append(Column(field.name, field.group, kind, subject, gaps=has_gaps, **traits))
        self._program.append((op, self._dataset.schema.slots[field.name], *arguments))
        self._centres.append(np.zeros(self._sets) if centre is None else centre)
