"""A version: everything that a replica needs to answer, fixed at training time."""

from dataclasses import dataclass, field

import numpy as np

from pricetree_models.arrays import Doubles, DoubleTable, FloatTable, finite, require, within
from pricetree_models.encode.column import effect_columns
from pricetree_models.estimators.predictor import Predictor
from pricetree_models.estimators.seasons import Seasons
from pricetree_models.estimators.trees import Trees
from pricetree_models.estimators.zones import Zones
from pricetree_models.schema.fields import Task
from pricetree_models.store.card import Card
from pricetree_models.store.comparables import Comparables
from pricetree_models.store.insights import Insights
from pricetree_models.store.legacy.encoder import StoredEncoder


@dataclass(frozen=True, eq=False)
class SurrogateTree:
    """A small tree that imitates a model, so that a person can follow it. A single tree is its own."""

    tree: Trees
    confidence: Doubles
    """(nodes,): for a leaf, the share of its training rows that it gets right."""
    zones: Zones | None = None
    """Where the tree asks for the place as its price zone."""
    effects: FloatTable = field(default_factory=lambda: np.empty((0, 0), np.float32))
    """(nodes, the encoder's effects): for a leaf of a summary, their means over its training rows. It may be empty."""

    def __post_init__(self) -> None:
        require(len(self.tree.roots) == 1 and len(self.confidence) == len(self.tree.column), "not one tree")


@dataclass(frozen=True, eq=False)
class Version:
    card: Card
    insights: Insights
    encoder: StoredEncoder
    predictor: Predictor
    surrogates: dict[Task, SurrogateTree]
    background: FloatTable
    """(rows, columns): a few training rows, against which SHAP values are sampled where they cannot be exact."""
    market: DoubleTable
    """(places, latitude and longitude): where the training listings are, to a hundredth of a degree."""
    comparables: Comparables | None
    seasons: Seasons | None = None

    def __post_init__(self) -> None:
        columns = len(self.encoder.columns)
        predictor = self.predictor
        self.encoder.require_fit(self.card.fields)
        models = [predictor.price, predictor.category, *(one.tree for one in self.surrogates.values())]
        require(all(model.columns == columns for model in models if model), "a model does not fit the encoder")
        for one in self.surrogates.values():
            require(not one.zones or all(tree.columns == columns for tree in one.zones.trees), "the zones do not fit")
            effects = (len(one.confidence), len(effect_columns(self.encoder.columns)))
            require(one.effects.shape in ((0, 0), effects), "a summary's effects do not fit")
        require(not predictor.ranges or predictor.ranges.spread.columns == columns + 2, "the ranges do not fit")
        require(self.background.shape[1] == columns and len(self.background), "the background does not fit")
        require(self.market.shape[1] == 2 and finite(self.market), "the market has no positions")
        require(list(predictor.target.labels) == self.card.bands, "the bands differ")
        if self.comparables:
            self.comparables.require_fit(self.card.fields)
        require((self.seasons is None) == (self.card.calendar is None), "the curves by date are missing")
        if self.seasons:
            require(predictor.target.numeric and predictor.target.log, "only prices have curves by date")
            require(len(self.seasons.by_fold) == self.encoder.hosts.fold_count + 1, "the curves do not fit the folds")
            require(within(self.seasons.landmarks.slots, 0, len(self.card.fields.fields)), "a curve reads no field")
