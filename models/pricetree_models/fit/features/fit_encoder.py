"""Fits the encoder: each field's cross-fitted target encoding, and then the price levels nearby."""

from dataclasses import replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.hash_table import keys_of
from pricetree_models.encode.hosts import HOST_SLOT, ID_SLOT, Hosts
from pricetree_models.encode.surface import Grids, origin_of
from pricetree_models.errors import CannotTrain
from pricetree_models.fit.features.bases import basis_of
from pricetree_models.fit.features.builder import EncoderBuilder
from pricetree_models.fit.features.fit_nearby import fit_nearby
from pricetree_models.fit.features.ridge import fit_ridge
from pricetree_models.fit.weights import host_weights, unit_of
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field

FOLDS = 5
MOST_RIDGE_ROWS = 80_000
CELLS_KM = (1.5, 3.0, 6.0, 12.0)
_GRID_SHIFT = 0.37  # Of a cell, from each grid to the next.
_LARGEST_DEVIATION = 3  # Of a log price from the median: twenty times.
_HOST_WEIGHT_POWER = 0.35


def fit_encoder(dataset: Dataset, target: Array, hosts: Array, seed: int) -> tuple[Encoder, Array]:
    """The encoder, and the training rows as it encodes them. `hosts` are numbered from 0, without gaps."""
    rng = np.random.default_rng(seed)
    fields = _usable_fields(dataset)
    located = any(field.role == "latitude" for field in fields)
    grids = Grids(
        origin=origin_of(dataset.positions()) if located else np.zeros(3),
        cell_km=np.array(CELLS_KM),
        shifts=_GRID_SHIFT * np.arange(len(CELLS_KM)),
    )
    host_folds = (rng.permutation(hosts.max() + 1) % FOLDS).astype(np.int32)
    row_folds = host_folds[hosts]

    builder = _fit_effects(dataset, fields, target, hosts, row_folds, grids, rng)
    encoder = builder.build(grids, _directory(dataset, hosts, host_folds))
    known = np.column_stack([hosts, row_folds]).astype(np.int32)
    if located:
        nearby, columns = fit_nearby(dataset, encoder, encoder.encode(dataset.batch, known), target, hosts)
        encoder = replace(encoder, nearby=nearby, columns=(*encoder.columns, *columns))
    return encoder, encoder.encode(dataset.batch, known)


def _usable_fields(dataset: Dataset) -> list[Field]:
    features = [field for field in dataset.schema.fields if field.kind != "key"]
    usable = [field for field in features if np.isfinite(dataset.values(field.name)).any()]
    if not usable:
        raise CannotTrain("No column is left to predict from. " + " ".join(dataset.report.notes))
    return usable


def _fit_effects(
    dataset: Dataset,
    fields: list[Field],
    target: Array,
    hosts: Array,
    folds: Array,
    grids: Grids,
    rng: np.random.Generator,
) -> EncoderBuilder:
    """Solves the ridge, and hands each field's weights to the builder."""
    unit = unit_of(target, dataset.schema.policy)
    scaled = np.clip((target - np.median(target)) / unit, -_LARGEST_DEVIATION, _LARGEST_DEVIATION)
    weights = host_weights(hosts, _HOST_WEIGHT_POWER)

    rows = np.sort(rng.permutation(len(dataset))[:MOST_RIDGE_ROWS])
    sample = dataset if len(rows) == len(dataset) else dataset.take(rows)
    bases = {field: basis_of(field, sample, hosts[rows], grids) for field in fields if field.role != "longitude"}
    blocks = [basis.inputs for basis in bases.values()]
    fitted = fit_ridge(blocks, scaled[rows], weights[rows], folds[rows], FOLDS)

    builder = EncoderBuilder(dataset, scaled, hosts, FOLDS + 1)
    for (field, basis), coefficients in zip(bases.items(), fitted, strict=True):
        if field.monotone:  # Each coefficient is the rise of one ramp.
            coefficients = coefficients.clip(min=0)
        builder.add(field, basis, unit * coefficients)
    return builder


def _directory(dataset: Dataset, hosts: Array, host_folds: Array) -> Hosts:
    """All by which a request can be recognised as a training host's."""
    schema = dataset.schema
    slots = np.array([schema.slot_of(role) for role in ("host", "id", "latitude", "longitude")], np.int32)
    if not schema.policy.stable_ids:
        slots[ID_SLOT] = -1
    codes = {role: dataset.batch.values[:, slots[role]] for role in (HOST_SLOT, ID_SLOT) if slots[role] >= 0}
    codes.setdefault(HOST_SLOT, np.full(len(dataset), np.nan))
    keys = np.concatenate([keys_of(code[~np.isnan(code)], role) for role, code in codes.items()])
    owners = np.concatenate([hosts[~np.isnan(code)] for code in codes.values()])
    keys, first = np.unique(keys, return_index=True)
    return Hosts(slots, keys, owners[first].astype(np.int32), host_folds, FOLDS)
