"""What a version keeps about its market: a typical listing, the labels, the maps and the comparables."""

from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.earth import in_space, kilometres
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.tokens import hash_tags
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field
from pricetree_models.store.comparables import GRID_DEGREES, Comparables, Trait
from pricetree_models.store.insights import Cell

LEAST_IN_CELL = 5
MOST_TAGS = 300


def known_labels(dataset: Dataset, encoder: Encoder) -> dict[str, list[str]]:
    labels = {column.field: list(column.ranks) for column in encoder.columns if column.kind == "label"}
    for field in dataset.schema.bags:
        if field.name in dataset.names and any(column.field == field.name for column in encoder.columns):
            names = list(dataset.names[field.name].values())[:MOST_TAGS]
            labels[field.name] = [
                name
                for name, count in zip(names, has_tags(dataset, field, names).sum(axis=0), strict=True)
                if count > 1
            ]
    return labels


def has_tags(dataset: Dataset, field: Field, tags: list[str]) -> Array:
    """Rows by tags."""
    codes, (rows, tokens) = hash_tags(list(map(field.key, tags))), dataset.tokens(field)
    has, order, wanted = np.zeros((len(dataset), len(tags)), bool), np.argsort(codes), np.isin(tokens, codes)
    has[rows[wanted], order[np.searchsorted(codes[order], tokens[wanted])]] = True
    return has


def typical_listing(dataset: Dataset, features: list[str], labels: dict[str, list[str]]) -> dict[str, Any]:
    """Medians and commonest labels. For listings, those of the commonest room type, around the densest spot."""
    schema, example = dataset.schema, dict[str, Any]()
    rows, positions = np.ones(len(dataset), bool), dataset.positions()
    if "latitude" in features and "latitude" in schema.roles:
        spot = _commonest(positions[~np.isnan(positions[:, 0])].round(2))
        example |= {
            "latitude": round(spot[0] + 0.0012, 4),
            "longitude": round(spot[1] + 0.0012 * (-1 if spot[1] > 0 else 1), 4),
        }
        rows = kilometres(in_space(positions), in_space(spot[None])) < 2
    if schema.policy.typical_by and np.isfinite(rooms := dataset.values(schema.policy.typical_by))[rows].any():
        rows &= rooms == _commonest(rooms[rows & np.isfinite(rooms)])
    for field in (schema.by_name[name] for name in features if name not in example):
        values = dataset.values(field.name)
        values = next(given for some in (values[rows], values) if len(given := some[~np.isnan(some)]))
        if field.kind == "number":
            middle = np.quantile(values, 0.5, method="lower")
            example[field.name] = int(middle) if middle.is_integer() and abs(middle) < 2**53 else float(middle)
        elif field.kind == "flag":
            example[field.name] = bool(_commonest(values))
        elif field.kind == "label" and field.spelling != "bath":
            example[field.name] = dataset.labels(field)[_commonest(values)]
        elif field.kind == "tags" and (tags := labels[field.name]):
            common = has_tags(dataset, field, tags)[rows].mean(axis=0) >= 0.5
            example[field.name] = np.array(tags)[common].tolist() or tags[:1]
    # A model that reads only free text has no typical value to offer.
    return example or {features[0]: next(iter(labels.get(features[0], [])), "text")}


def _commonest(values: Array) -> Any:
    distinct, counts = np.unique(values, axis=0, return_counts=True)
    return distinct[counts.argmax()]


def outline(dataset: Dataset) -> Array:
    positions = dataset.positions()
    return np.unique(positions[~np.isnan(positions[:, 0])].round(2), axis=0)


def map_cells(plan: CrossValidationPlan, estimates: Array) -> tuple[list[Cell], tuple[float, float]]:
    positions = plan.dataset.positions()
    located = np.flatnonzero(~np.isnan(positions[:, 0]))
    if not len(located):
        return [], (0, 0)
    squeeze = max(np.cos(np.radians(np.median(positions[located, 0]))), 0.05)
    spans = np.ptp(np.quantile(positions[located], [0.01, 0.99], axis=0), axis=0) * [1, squeeze]
    size = max(spans.max() / min(48, 0.45 * len(located) ** 0.5), GRID_DEGREES) / np.array([1, squeeze])
    squares, square = np.unique(np.floor(positions[located] / size), axis=0, return_inverse=True)
    members = np.split(located[np.argsort(square, kind="stable")], np.bincount(square).cumsum()[:-1])
    cells = [
        Cell(
            latitude=round(centre[0], 5),
            longitude=round(centre[1], 5),
            listings=len(rows),
            price=float(f"{np.median(plan.values[rows]):.2g}"),
            bias=round(np.median(estimates[rows] / plan.values[rows]) - 1, 3),
        )
        for centre, rows in zip((squares + 0.5) * size, members, strict=True)
        if len(rows) >= LEAST_IN_CELL
    ]
    return cells, (size[0], size[1])


def comparables(plan: CrossValidationPlan, encoder: Encoder, main_fields: list[str]) -> Comparables:
    """`main_fields` come by importance; a table's rows are compared on the first few."""
    rows = plan.fitting(None)
    positions = ((np.floor(plan.dataset.positions()[rows] / GRID_DEGREES) + 0.5) * GRID_DEGREES).round(3)
    # Within a square, the order must not tell the exact positions either.
    order = np.lexsort((np.random.default_rng(plan.seed).random(len(rows)), positions[:, 0]))
    rows, schema = rows[order], plan.dataset.schema
    dataset, traits = plan.dataset.take(rows), []
    costs = schema.policy.comparable_costs
    for name in [name for name in costs if name in main_fields] if costs else main_fields[:6]:
        field, values = schema.by_name[name], dataset.values(name)
        if field.kind in ("number", "label", "flag"):
            cost = costs[name] if costs else 1 / (np.nanstd(values) or 1) if field.kind == "number" else 1
            traits.append(Trait(name, cost, {int(code): label for code, label in dataset.labels(field).items()}))
    tags = [column.subject for column in encoder.columns if column.kind == "tag" and column.field == "amenities"]
    return Comparables(
        traits=tuple(traits),
        values=np.ascontiguousarray(dataset.batch.values[:, [schema.slots[trait.field] for trait in traits]]),
        positions=positions[order],
        prices=plan.values[rows],
        hosts=np.unique(plan.hosts[rows], return_inverse=True)[1].astype(np.int32),
        ids=tuple(None if id_ is None else str(id_) for id_ in dataset.ids),
        amenities=tuple(tags),
        has_amenity=has_tags(dataset, schema.by_name["amenities"], tags) if tags else np.zeros((len(rows), 0), bool),
    )
