"""Fits the encoder: each field's columns and effect, then the levels nearby."""

from dataclasses import replace
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode import encoder as ways
from pricetree_models.encode.column import Column
from pricetree_models.encode.encoder import EXTRA, Encoder
from pricetree_models.encode.hash_table import keys_of
from pricetree_models.encode.hosts import BY_HOST, BY_ID, BY_POSITION, FOLDS, Hosts, position_codes
from pricetree_models.encode.surface import origin_of
from pricetree_models.encode.tokens import hash_tags
from pricetree_models.errors import CannotTrain
from pricetree_models.fit.features.bases import Basis, basis_of
from pricetree_models.fit.features.fit_nearby import fit_nearby
from pricetree_models.fit.features.ridge import fit_ridge
from pricetree_models.fit.weights import host_weights, unit_of
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import LOCATION, Field

MOST_RIDGE_ROWS = 80_000
TAG_COLUMNS = 24
_SETS = FOLDS + 1


def fit_encoder(dataset: Dataset, target: Array, hosts: Array, seed: int) -> tuple[Encoder, Array]:
    """The encoder, and the training rows as it encodes them."""
    schema, rng = dataset.schema, np.random.default_rng(seed)
    fields = [f for f in schema.fields if f.kind != "key" and np.isfinite(dataset.values(f.name)).any()]
    if not fields:
        raise CannotTrain("No column is left to predict from. " + " ".join(dataset.account.notes))
    located = any(field.role == "latitude" for field in fields)
    origin = origin_of(dataset.positions()) if located else np.zeros(3)
    folds = (rng.permutation(hosts.max() + 1) % FOLDS).astype(np.int32)
    unit = unit_of(target, schema.policy)
    scaled, weights = np.clip((target - np.median(target)) / unit, -3, 3), host_weights(hosts, 0.35)

    some = np.sort(rng.permutation(len(dataset))[:MOST_RIDGE_ROWS])
    sample = dataset if len(some) == len(dataset) else dataset.take(some)
    bases = {field: basis_of(field, sample, hosts[some], origin) for field in fields if field.role != "longitude"}
    fitted = fit_ridge([basis.inputs for basis in bases.values()], scaled[some], weights[some], folds[hosts[some]])
    builder = _Builder(dataset, scaled, hosts)
    for (field, basis), coefficients in zip(bases.items(), fitted, strict=True):
        builder.add(field, basis, unit * (coefficients.clip(min=0) if field.monotone else coefficients))
    del bases, sample
    encoder = builder.build(origin, _directory(dataset, hosts, folds))

    known = np.column_stack([hosts, folds[hosts]]).astype(np.int32)
    if located:
        nearby, columns = fit_nearby(dataset, encoder, encoder.encode(dataset.batch, known), target, hosts)
        encoder = replace(encoder, nearby=nearby, columns=(*encoder.columns, *columns))
    return encoder, encoder.encode(dataset.batch, known)


def _directory(dataset: Dataset, hosts: Array, folds: Array) -> Hosts:
    schema = dataset.schema
    slots = np.array([schema.slot_of(role) for role in ("host", "id", "latitude", "longitude")], np.int32)
    if not schema.policy.stable_ids:
        slots[BY_ID] = -1
    codes = {way: dataset.batch.values[:, slots[way]] for way in (BY_HOST, BY_ID) if slots[way] >= 0}
    codes[BY_POSITION] = position_codes(dataset.positions())
    keys = np.concatenate([keys_of(code[~np.isnan(code)], way) for way, code in codes.items()])
    owners = np.concatenate([hosts[~np.isnan(code)] for code in codes.values()])
    keys, first = np.unique(keys, return_index=True)
    return Hosts(slots, keys, owners[first].astype(np.int32), folds)


class _Builder:
    """Collects each field's columns, and the rows of weights that they read."""

    def __init__(self, dataset: Dataset, target: Array, hosts: Array) -> None:
        self._dataset, self._target, self._hosts = dataset, target, hosts
        self._columns: list[Column] = []
        self._plan: list[tuple[int, int, int, int]] = []
        self._centres: list[Array] = []
        self._keys, self._weights = [np.empty(0, np.int64)], [np.empty((0, _SETS + 1))]
        self._knots, self._curves = [np.empty(0)], [np.empty((0, _SETS))]

    def add(self, field: Field, basis: Basis, coefficients: Array) -> None:
        weights = basis.height * coefficients
        centre = (basis.inputs @ coefficients).sum(axis=0) / max(basis.given.sum(), 1)
        effect = f"the effect of {field.group}"
        if field.role == "latitude":
            for one in (field, self._dataset.schema.roles["longitude"]):
                self._column(one, "number", one.name, ways.COPY)
            self._store(field, basis.codes, weights, 0)
            self._column(field, "effect", effect, ways.SURFACE, centre=centre)
            self._columns[-1] = replace(self._columns[-1], field=LOCATION)
        elif field.kind in ("number", "flag"):
            self._add_number(field, basis.codes, weights)
        elif field.kind == "label":
            self._add_label(field, basis.codes, weights, centre)
        else:
            shares = basis.inputs.sum(axis=0) / basis.height / max(basis.given.sum(), 1)
            self._store(field, basis.codes, weights, shares)
            bag = self._dataset.schema.bags.index(field)
            self._column(field, "effect", effect, ways.TOKENS, bag, centre=centre)
            if field.kind == "text":
                self._column(field, "derived", f"the length of {field.name}", ways.COUNT, bag, whole=True)
            else:
                self._column(field, "count", f"the number of {field.name}", ways.COUNT, bag, whole=True)
                self._add_tags(field, bag, basis.codes, np.abs(weights[:, FOLDS]) * shares * (1 - shares))

    def build(self, origin: Array, hosts: Hosts) -> Encoder:
        return Encoder(
            columns=tuple(self._columns),
            plan=np.array(self._plan, np.int32),
            centres=np.array(self._centres, np.float32),
            keys=np.concatenate(self._keys),
            weights=np.vstack(self._weights).astype(np.float32),
            knots=np.concatenate(self._knots),
            curves=np.vstack(self._curves).astype(np.float32),
            origin=origin,
            hosts=hosts,
            nearby=None,
        )

    def _add_number(self, field: Field, knots: Array, rises: Array) -> None:
        values = self._dataset.values(field.name)
        values, start = values[~np.isnan(values)], sum(map(len, self._knots))
        curves = np.vstack([np.zeros(_SETS), rises.cumsum(axis=0)])
        self._knots.append(knots)
        self._curves.append(curves)
        centre = np.array([np.interp(values, knots, curve).mean() for curve in curves.T])
        crowded = not field.whole and np.abs(values).min() > 1_000 * np.ptp(values) > 0
        offset = float(np.float32(np.median(values).round())) if crowded else 0.0
        traits = {"whole": field.whole, "rising": field.monotone, "offset": offset}
        self._column(field, field.kind, field.name, ways.COPY, 0, 0, np.full(_SETS, offset), **traits)
        self._column(
            field,
            "effect",
            f"the effect of {field.name}",
            ways.CURVE,
            start,
            start + len(knots),
            centre,
            redundant=True,
        )

    def _add_label(self, field: Field, shared: Array, weights: Array, centre: Array) -> None:
        values = self._dataset.values(field.name)
        given = ~np.isnan(values)
        codes, label = np.unique(values[given], return_inverse=True)
        # Labels that too few hosts use share one rank, or the rank would tell those hosts' prices.
        speakers = np.bincount(np.unique(np.column_stack([label, self._hosts[given]]), axis=0)[:, 0])
        pool = np.where(speakers >= min(3, len(values) // 50 + 1), np.arange(len(codes)), len(codes))
        weight = host_weights(self._hosts)[given]
        means = np.bincount(pool[label], weight * self._target[given]) / (
            np.bincount(pool[label], weight) + len(values) / 1e3
        )
        ranks = np.unique(means[pool] + 1e-12 * pool, return_inverse=True)[1]
        table = np.zeros((len(codes), _SETS))
        table[np.searchsorted(codes, shared)] = weights
        self._store(field, codes, table, ranks)
        names = self._dataset.labels(field)
        by_name = {names[codes[at]]: int(ranks[at]) for at in np.argsort(-speakers, kind="stable")}
        self._column(field, "label", field.name, ways.RANK, ranks=by_name)
        self._column(field, "effect", f"the effect of {field.name}", ways.LABEL, centre=centre, redundant=True)

    def _add_tags(self, field: Field, bag: int, codes: Array, importance: Array) -> None:
        """A column for each of the tags that matter most, so that rules can name them."""
        names = self._dataset.names[field.name]
        by_code = dict(zip(hash_tags(list(names)).tolist(), names.values(), strict=True))
        for code in codes[np.argsort(-importance, kind="stable")[:TAG_COLUMNS]]:
            self._column(field, "tag", by_code[code], ways.TAG, bag, int(code.view(np.int32)))

    def _store(self, field: Field, codes: Array, weights: Array, extra: Array | float) -> None:
        self._keys.append(keys_of(codes, self._dataset.schema.slots[field.name]))
        self._weights.append(np.insert(weights, EXTRA, extra, axis=1))

    def _column(
        self,
        field: Field,
        kind: Any,
        subject: str,
        way: int,
        start: int = 0,
        stop: int = 0,
        centre: Array | None = None,
        **more: Any,
    ) -> None:
        self._columns.append(
            Column(
                field.name,
                field.group,
                kind,
                subject,
                gaps=bool(np.isnan(self._dataset.values(field.name)).any()),
                **more,
            )
        )
        self._plan.append((way, self._dataset.schema.slots[field.name], start, stop))
        self._centres.append(np.zeros(_SETS) if centre is None else centre)
