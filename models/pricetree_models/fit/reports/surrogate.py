"""Surrogate trees: for each task, one small tree fitted to the model's answers (Craven and Shavlik, 1996).

A listing's tree asks only for the fields of the short request, which every caller has, and for the place as its price
zone. A table's may ask for any column. A model that is a single tree stands for itself.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

from pricetree_models.arrays import Array
from pricetree_models.encode.column import effect_columns
from pricetree_models.estimators.predictor import Predictor
from pricetree_models.estimators.trees import LEAF, NO_PARENT, Trees
from pricetree_models.estimators.zones import Zones
from pricetree_models.fit.algorithms.decision_tree import MIN_PRIVATE_ROWS
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.algorithms.tree_conversion import cut, from_sklearn, join, widen
from pricetree_models.fit.randomness import uniform
from pricetree_models.fit.reports.price_zones import is_usual, place_groups, price_zones
from pricetree_models.fit.validation.folds import FoldData
from pricetree_models.fit.validation.splitting import assign_folds
from pricetree_models.schema.fields import Schema, Task
from pricetree_models.store.card import Fidelity
from pricetree_models.store.version import SurrogateTree

_MAX_ROWS = 50_000
# With fewer rules, the leaves of a varied market are over 6% from its estimates. A label needs less detail.
_MAX_LEAVES: dict[Task, int] = {"price": 64, "category": 16}
_MAX_DEPTH = 8
_MAX_FIELDS = 6  # On one path.
_MIN_GAIN = 1e-4  # Of the answers' variance, so that a simple market gets a small tree.
_LEAF_DIVISOR = 1_000  # A rule covers at least one in so many rows.
# A listing with a gap only shows missing values their way. It weighs too little for a step to ask whether there is one.
_GAP_WEIGHT = 1e-3
_PARTIAL_SHARE = 0.6  # Of the fields, in the copies that have gaps on purpose.
_FIDELITY_FOLDS = 4
_CLOSE = 0.25  # A leaf gets a price right if it is within this share of the leaf's estimate.


@dataclass(frozen=True)
class Surrogates:
    trees: dict[Task, SurrogateTree]
    fidelity: dict[Task, Fidelity]
    """How well each follows its model. A tree that is the model has no entry."""


@dataclass(frozen=True)
class _Requests:
    """The training rows as one kind of request."""

    rows: Array
    """(rows, columns), as the tree reads them."""
    answers: Array
    """(rows, outputs): the model's estimate on its own scale, or its probabilities."""


@dataclass(frozen=True)
class _Grower:
    """Grows the summary of one task's model."""

    task: Task
    predictor: Predictor
    training: TrainingData
    zones: Zones | None
    shown: Array
    """(groups,): the fields of the requests that it learns from."""
    tested: Array
    """The columns that it may split on."""

    @cached_property
    def full(self) -> _Requests:
        return self._requests(np.ones_like(self.shown))

    @cached_property
    def short(self) -> _Requests:
        return self._requests(self.shown)

    @cached_property
    def _partial(self) -> _Requests:
        is_kept = uniform(self.training.keys, "summary", len(self.shown)) < _PARTIAL_SHARE
        return self._requests(self.shown & is_kept)

    def _requests(self, shown: Array) -> _Requests:
        rows = self.training.masker.hide(self.training.rows, shown)
        answers = self.predictor.centres(rows) if self.task == "price" else self.predictor.score(rows).probabilities
        return _Requests(_zoned(rows, self.zones), answers)

    def grow(self, rows: Array) -> Trees:
        """On these of the rows. The best split anywhere in the tree comes first."""
        tested = self.tested
        inputs = self.short.rows[np.ix_(rows, tested)]
        answers = self.short.answers[rows]
        weights = np.ones(len(rows))
        if self.training.policy.partial_requests:
            if is_usual(inputs.sum(axis=1)):  # Otherwise the complete rows are too few to learn from.
                weights[np.isnan(inputs).any(axis=1)] = _GAP_WEIGHT
            inputs = np.vstack([inputs, self._partial.rows[np.ix_(rows, tested)]])
            answers = np.vstack([answers, self._partial.answers[rows]])
            weights = np.append(weights, np.full(len(rows), _GAP_WEIGHT))
        if not len(tested):  # A table of nothing but free text gets a tree of one leaf.
            tested = np.zeros(1, int)
            inputs = np.zeros((len(inputs), 1))

        origin = answers[0]  # Unlike their mean, it leaves exactly 0 of constant answers.
        unit = (answers - origin).std(axis=0).max() or 1
        estimator = self._estimator(len(rows), weights.sum()).fit(inputs, (answers - origin) / unit, weights)
        values = origin + unit * estimator.tree_.value[:, :, 0]
        if self.task == "category":
            values = values.clip(0, 1)  # Of rounding errors.
        impurity = unit**2 * estimator.tree_.impurity if self.task == "price" else 1 - (values**2).sum(axis=1)
        cover = np.ravel(estimator.decision_path(inputs[: len(rows)]).sum(axis=0))
        nodes = replace(from_sklearn(estimator), value=values, cover=cover, impurity=impurity)
        tree = widen(join([nodes], "single", len(tested)), tested, len(self.training.columns))
        tree = cut(tree, self._inverted_splits(tree))
        # Splits in a row on one column are one question with several answers.
        repeats = (tree.column != LEAF) & (tree.parent != NO_PARENT) & (tree.column == tree.column[tree.parent])
        return replace(tree, chained=repeats)

    def _estimator(self, row_count: int, total_weight: float) -> DecisionTreeRegressor:
        training = self.training
        min_leaf = max(row_count // _LEAF_DIVISOR, training.policy.min_surrogate_leaf)
        if training.private:
            min_leaf = max(min_leaf, MIN_PRIVATE_ROWS)
        field_count = len(np.unique(training.masker.owner[self.tested]))
        return DecisionTreeRegressor(
            max_leaf_nodes=_MAX_LEAVES[self.task],
            max_depth=_MAX_DEPTH if field_count <= _MAX_FIELDS else _MAX_FIELDS,
            min_weight_fraction_leaf=min((min_leaf - _GAP_WEIGHT) / total_weight, 0.5),
            min_impurity_decrease=_MIN_GAIN,
            random_state=training.seed,
        )

    def _inverted_splits(self, tree: Trees) -> Array:
        """(nodes,): last splits at which more bedrooms, say, cost less. Their few rows differ in something else."""
        directions = np.array([column.direction for column in self.training.columns]) * self.predictor.target.numeric
        if self.zones:
            directions[self.zones.column] = 1
        rises = tree.value[tree.left + 1, -1] - tree.value[tree.left, -1]
        is_last = (tree.column[tree.left] == LEAF) & (tree.column[tree.left + 1] == LEAF)
        return np.asarray(is_last & (rises * directions[tree.column] < 0))


def fit_surrogates(predictor: Predictor, data: FoldData, schema: Schema) -> Surrogates:
    training = data.training.sample(_MAX_ROWS)
    masker = training.masker
    shown = masker.short & [is_usual(training.rows[:, first]) for first in masker.firsts]
    if not shown.any():
        shown = np.ones_like(shown)
    is_tested = np.array([column.readable and column.local for column in training.columns]) & shown[masker.owner]
    zones = price_zones(predictor, training, schema, shown)
    if zones:
        shown[masker.owner[zones.column]] = True  # In a market without positions, that is the neighbourhood.
        is_tested &= ~np.isin(masker.groups, place_groups(schema))[masker.owner]
        is_tested[zones.column] = True

    tasks: list[Task] = ["price", "category"] if predictor.price else ["category"]
    trees = {}
    fidelity = {}
    for task in tasks:
        model = predictor.own(task)
        if isinstance(model, Trees) and model.kind == "single":
            trees[task] = SurrogateTree(model, _confidence(model, task, predictor, data, data.training.rows))
            continue
        grower = _Grower(task, predictor, training, zones, shown, np.flatnonzero(is_tested))
        tree = grower.grow(np.arange(len(training)))
        confidence = _confidence(tree, task, predictor, data, _zoned(data.training.rows, zones))
        trees[task] = SurrogateTree(tree, confidence, zones, _mean_effects(tree, grower.full.rows, training))
        fidelity[task] = _fidelity(grower)
    return Surrogates(trees, fidelity)


def _zoned(rows: Array, zones: Zones | None) -> Array:
    return zones.zoned(rows) if zones else rows


def _fidelity(grower: _Grower) -> Fidelity:
    """Cross-validated: each row is judged by a surrogate that was grown without its host."""
    training = grower.training
    predictor = grower.predictor
    folds = assign_folds(training.hosts, _FIDELITY_FOLDS, training.seed)
    tree_without = {fold: grower.grow(np.flatnonzero(folds != fold)) for fold in np.unique(folds)}

    def agreement_on(requests: _Requests) -> float:
        """The share of equal labels, or R². A model that answers a constant is followed perfectly."""
        imitated = np.empty_like(requests.answers)
        for fold, tree in tree_without.items():
            imitated[folds == fold] = tree.raw(requests.rows[folds == fold])
        if grower.task == "category":
            return round(float(np.mean(predictor.labels_of(imitated) == predictor.labels_of(requests.answers))), 4)
        return round(float(r2_score(requests.answers, imitated)), 4) if np.ptp(requests.answers) else 1.0

    return Fidelity(
        measure="r2" if grower.task == "price" else "agreement",
        full_request=agreement_on(grower.full),
        short_request=agreement_on(grower.short) if training.masker.short.any() else None,
    )


def _confidence(tree: Trees, task: Task, predictor: Predictor, data: FoldData, rows: Array) -> Array:
    """(nodes,): the share of each leaf's training rows whose actual price or class it gets right."""
    leaves = tree.leaves(rows)[:, 0]
    if task == "price":
        estimates = predictor.target.from_scale(tree.value[leaves, 0])
        actual = predictor.target.from_scale(data.training.target)
        is_right = np.abs(actual - estimates) <= _CLOSE * np.abs(estimates)
    else:
        is_right = predictor.labels_of(tree.value[leaves]) == data.classes
    return np.asarray(_leaf_means(tree, leaves, is_right))


def _mean_effects(tree: Trees, rows: Array, training: TrainingData) -> Array:
    effects = np.nan_to_num(training.rows[:, effect_columns(training.columns)])
    return _leaf_means(tree, tree.leaves(rows)[:, 0], effects).astype(np.float32)


def _leaf_means(tree: Trees, leaves: Array, values: Array) -> Array:
    """For each node, the mean of `values` over the rows that end there, or 0. Those have a first axis of rows."""
    shares = 1 / np.bincount(leaves)[leaves]
    averaging = sparse.csr_array((shares, (leaves, np.arange(len(leaves)))), (len(tree.column), len(leaves)))
    return np.asarray(averaging @ values)
