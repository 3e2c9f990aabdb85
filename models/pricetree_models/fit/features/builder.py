"""Lays the ridge's weights out as an encoder: the columns of each field, and the tables that they read."""

from dataclasses import replace
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode import ops
from pricetree_models.encode.column import Column
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.hash_table import keys_of
from pricetree_models.encode.surface import NO_GRIDS
from pricetree_models.fit.features.bases import codes_of, ramps_of
from pricetree_models.fit.features.bounded_effects import TextCurve
from pricetree_models.fit.features.design import DISTANCE, SURFACE, THINNESS, Design
from pricetree_models.fit.features.market_shape import FIRST_DENSITY_GRID, SURFACE_GRIDS, MarketShape
from pricetree_models.fit.weights import host_weights
from pricetree_models.schema.fields import LOCATION, Field

TAG_COLUMNS = 24
_CROWDED = 1_000  # Values this many times larger than their span lose their differences in a float32.
_INSIDE_QUANTILE = 0.99  # A position is remote where listings lie more thinly than around this share of them.
_THINNEST = 100.0  # Beyond any thinness, so that remoteness goes on rising.

# Ranking labels.
_MIN_HOSTS = 3
_ROWS_PER_REQUIRED_HOST = 50  # A small table asks for fewer hosts.
_SHRINKAGE = 1e-3  # A label's mean is drawn to the median as by this share of all rows.
_TIE_BREAK = 1e-12


def build_encoder(
    design: Design, weights: dict[str, Array], target: Array, rows: Array, text_curves: dict[str, TextCurve]
) -> Encoder:
    """`weights` is (inputs, sets) for each term. Labels are ranked by the centred `target` of these `rows`.

    A text that has one of the `text_curves` counts through it.
    """
    builder = _Builder(design, weights)
    for field in design.fields:
        if field.role == "latitude":
            assert design.shape is not None
            builder.add_position(field, design.shape)
        elif field.kind == "label":
            builder.add_label(field, target, rows)
        elif field.kind == "text":
            builder.add_text(field, text_curves.get(field.name))
        elif field.kind == "tags":
            builder.add_tags(field)
        elif field.role != "longitude":
            builder.add_number(field)
    return builder.build()


class _Builder:
    def __init__(self, design: Design, weights: dict[str, Array]) -> None:
        self._design = design
        self._dataset = design.dataset
        self._term_weights = weights
        self._sets = design.sets
        self._columns: list[Column] = []
        self._program: list[tuple[int, int, int, int]] = []
        self._centres: list[Array] = []
        self._keys = [np.empty(0, np.int64)]
        self._weights = [np.empty((0, self._sets + 1))]
        self._knots = [np.empty(0)]
        self._curves = [np.empty((0, self._sets))]

    def build(self) -> Encoder:
        shape = self._design.shape
        return Encoder(
            columns=tuple(self._columns),
            program=np.array(self._program, np.int32),
            centres=np.array(self._centres, np.float32),
            keys=np.concatenate(self._keys),
            weights=np.vstack(self._weights).astype(np.float32),
            knots=np.concatenate(self._knots),
            curves=np.vstack(self._curves).astype(np.float32),
            whole_from=np.zeros(len(self._dataset.schema.bags), np.int32),
            grids=shape.grids if shape else NO_GRIDS,
            hosts=self._design.directory,
        )

    def add_position(self, latitude: Field, shape: MarketShape) -> None:
        longitude = self._dataset.schema.roles["longitude"]
        self._add_column(latitude, "number", latitude.name, ops.COPY)
        # Rules name the longitude. Models read the distance east, which has no jump at 180°.
        self._add_column(longitude, "number", longitude.name, ops.LONGITUDE, redundant=True)
        first_derived = len(self._columns)
        self._add_column(latitude, "derived", "the distance in km east of the market's middle", ops.EAST)

        self._add_entries(latitude, self._design.bases[SURFACE].codes, self._term_weights[SURFACE], 0)
        self._add_effect(latitude, SURFACE, ops.SURFACE, (0, SURFACE_GRIDS))

        subject = "the distance from the market's middle, over the usual one"
        self._add_column(latitude, "derived", subject, ops.DISTANCE, term=DISTANCE)
        self._add_effect(latitude, DISTANCE, ops.CURVE_OF_MEASURE, self._term_curve(DISTANCE), redundant=True)

        self._add_entries(longitude, shape.density_corners, shape.density, 0)
        grids = (FIRST_DENSITY_GRID, len(shape.grids.cell_km))
        usual = np.full(self._sets, shape.usual_thinness)
        subject = "the thinness of listings nearby"
        self._add_column(latitude, "derived", subject, ops.THINNESS, grids, usual, term=THINNESS, thinness=True)
        self._add_effect(latitude, THINNESS, ops.CURVE_OF_MEASURE, self._term_curve(THINNESS), redundant=True)

        edge = np.nanquantile(shape.thinness, _INSIDE_QUANTILE)
        hinge = self._add_curve(np.array([edge, edge + _THINNEST]), np.full((1, self._sets), _THINNEST))
        subject = "the remoteness from the market"
        self._add_column(latitude, "derived", subject, ops.CURVE_OF_MEASURE, hinge, remoteness=True, redundant=True)
        self._columns[first_derived:] = [replace(column, field=LOCATION) for column in self._columns[first_derived:]]

    def add_number(self, field: Field) -> None:
        values = self._dataset.values(field.name)
        basis = self._design.bases[field.name]
        offset = _offset(field, values)
        traits: dict[str, Any] = {"term": field.name, "whole": field.whole, "direction": field.direction}
        # As a plain sum, having something never costs and lacking it never pays, whatever else is missing.
        traits["additive"] = field.kind == "flag" and field.direction != 0
        reference = basis.means
        if field.name in self._dataset.schema.policy.ratings and basis.given.any():
            # Unrated listings are new ones that nobody has booked yet. Each is priced as one with the median ratings.
            traits["missing_as"] = float(np.nanmedian(values))
            reference = ramps_of(np.array([traits["missing_as"]]), basis.codes)[0]
        centre = np.full(self._sets, offset)
        self._add_column(field, field.kind, field.name, ops.COPY, centre=centre, offset=offset, **traits)
        self._add_effect(field, field.name, ops.CURVE, self._term_curve(field.name), reference, redundant=True)
        if field.direction and field.short:
            # Under a monotone constraint a tree cannot set the rows without the field apart. With this column it can.
            self._add_column(field, "derived", field.name, ops.GIVEN)

    def add_label(self, field: Field, target: Array, rows: Array) -> None:
        basis = self._design.bases[field.name]
        values = self._dataset.values(field.name)
        # A label that is too rare for a weight is still known.
        codes = np.union1d(basis.codes, values[~np.isnan(values)].astype(np.int64))
        ranks, commonest_first = _rank_labels(codes, values[rows], target[rows], self._design.hosts[rows])
        # The prior's trees need ranks that are the same in every market, which a fixed list of choices gives.
        has_fixed_ranks = bool(field.choices) and len(basis.prior_places) > 0
        if has_fixed_ranks:
            choices = codes_of(field, list(field.choices)).tolist()
            ranks = np.array([choices.index(code) for code in codes])
        weights = np.zeros((len(codes), self._sets))
        weights[np.searchsorted(codes, basis.codes)] = self._term_weights[field.name]
        self._add_entries(field, codes, weights, ranks)
        rank_by_name = {basis.names[codes[index]]: int(ranks[index]) for index in commonest_first}
        term = field.name if has_fixed_ranks else ""
        self._add_column(field, "label", field.name, ops.RANK, ranks=rank_by_name, term=term)
        self._add_effect(field, field.name, ops.LABEL, redundant=True, is_label_effect=True)

    def add_text(self, field: Field, curve: TextCurve | None) -> None:
        basis = self._design.bases[field.name]
        weights = self._term_weights[field.name]
        bag = (self._dataset.schema.bags.index(field), 0)
        self._add_entries(field, basis.codes, weights, 0)
        if self._dataset.schema.policy.max_text_gain is None:
            self._add_effect(field, field.name, ops.WORDS, bag)
            return
        curve = curve or TextCurve.unbounded(basis.means @ weights)
        subject = f"the effect of {field.name}"
        self._add_column(field, "derived", subject, ops.WORDS, bag, curve.centres, additive=True)
        knots = self._add_curve(curve.knots, np.diff(curve.heights, axis=0))
        self._add_column(
            field,
            "effect",
            subject,
            ops.CURVE_OF_MEASURE,
            knots,
            -curve.heights[0],
            term=field.name,
            additive=True,
            redundant=True,
        )

    def add_tags(self, field: Field) -> None:
        basis = self._design.bases[field.name]
        weights = self._term_weights[field.name]
        bag = self._dataset.schema.bags.index(field)
        # Amenities count from none, so that naming the first never lowers a price. Other tags count from the average.
        reference = np.zeros_like(basis.means) if field.rising else basis.means
        self._add_entries(field, basis.codes, weights, reference)
        traits = {"direction": field.direction, "additive": field.rising}
        self._add_effect(field, field.name, ops.TOKENS, (bag, 0), reference, **traits)
        self._add_column(field, "count", f"the number of {field.name}", ops.COUNT, (bag, 0), whole=True)
        # A column for each of the tags that matter most, so that rules can name them.
        importance = np.abs(weights[:, -1]) * basis.means * (1 - basis.means)
        for code in basis.codes[np.argsort(-importance, kind="stable")[:TAG_COLUMNS]]:
            self._add_column(field, "tag", basis.names[code], ops.TAG, (bag, int(code.astype(np.int32))))

    def _term_curve(self, term: str) -> tuple[int, int]:
        return self._add_curve(self._design.bases[term].codes, self._term_weights[term])

    def _add_curve(self, knots: Array, rises: Array) -> tuple[int, int]:
        """Returns the start and the stop of its knots. `rises` is (knots - 1, sets)."""
        start = sum(map(len, self._knots))
        self._knots.append(knots)
        self._curves.append(np.vstack([np.zeros(self._sets), rises.cumsum(axis=0)]))
        return start, start + len(knots)

    def _add_entries(self, field: Field, codes: Array, weights: Array, extra: Array | float) -> None:
        self._keys.append(keys_of(codes, self._dataset.schema.slots[field.name]))
        self._weights.append(np.insert(weights, self._sets, extra, axis=1))

    def _add_effect(
        self,
        field: Field,
        term: str,
        op: int,
        arguments: tuple[int, int] = (0, 0),
        reference: Array | None = None,
        **traits: Any,
    ) -> None:
        """It is 0 at the `reference` inputs, by default their means. A missing value then counts as those."""
        inputs = self._design.bases[term].means if reference is None else reference
        centre = inputs @ self._term_weights[term]
        self._add_column(field, "effect", f"the effect of {field.group}", op, arguments, centre, term=term, **traits)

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
        gaps = np.isnan(self._dataset.values(field.name))
        column = Column(field.name, field.group, kind, subject, gaps=bool(gaps.any()), local=not gaps.all(), **traits)
        self._columns.append(column)
        self._program.append((op, self._dataset.schema.slots[field.name], *arguments))
        self._centres.append(np.zeros(self._sets) if centre is None else centre)


def _offset(field: Field, values: Array) -> float:
    """What to take off values that a float32 could not tell apart, or 0."""
    values = values[~np.isnan(values)]
    if field.whole or not len(values):
        return 0.0
    is_crowded = np.abs(values).min() > _CROWDED * np.ptp(values) > 0
    return float(np.float32(np.median(values).round())) if is_crowded else 0.0


def _rank_labels(codes: Array, values: Array, target: Array, hosts: Array) -> tuple[Array, Array]:
    """Orders labels by their mean target, so that one threshold on the rank reads as "is one of".

    Each of the sorted `codes`' rank, and their order by how many hosts use them. The others are (rows,).

    Labels that too few hosts use share one rank, which then tells no host's price.
    """
    given = ~np.isnan(values)
    label = np.searchsorted(codes, values[given])
    label_and_host = np.unique(label * (hosts.max() + 1) + hosts[given])
    host_counts = np.bincount(label_and_host // (hosts.max() + 1), minlength=len(codes))

    min_hosts = min(_MIN_HOSTS, len(values) // _ROWS_PER_REQUIRED_HOST + 1)
    rare = len(codes)
    group = np.where(host_counts >= min_hosts, np.arange(len(codes)), rare)
    weights = host_weights(hosts)[given]
    sums = np.bincount(group[label], weights * target[given], minlength=rare + 1)
    totals = np.bincount(group[label], weights, minlength=rare + 1)
    means = sums / (totals + _SHRINKAGE * len(values))
    _, ranks = np.unique(means[group] + _TIE_BREAK * group, return_inverse=True)
    return ranks, np.argsort(-host_counts, kind="stable")
