"""A random forest whose trees draw hosts, not rows, so that its out-of-bag error is about unseen hosts."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadOption
from pricetree_models.fit.algorithms.decision_tree import FEW_ROWS, cart, least_leaf
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.fit.algorithms.tree_conversion import join, widen
from pricetree_models.forms.trees import Trees
from pricetree_models.store.evaluation import Curve, Diagnostics

_JUDGED_ROWS = 20_000


def fit_forest(training: TrainingData, params: Params) -> Fitted:
    if params["criterion"] == "chi-square":
        raise BadOption("A forest's criterion is gini, entropy or variance. Use --algorithm tree for chi-square.")
    rng, used = np.random.default_rng(training.seed), training.where(lambda column: not column.redundant)
    default = 1 if len(training) < FEW_ROWS else max(3, len(training) // 2_000)
    lessons = training.with_partial_copies()
    # A listing and its partial copy may share a leaf, and must not pass for two prices.
    least = least_leaf(training, params, default) * (2 if training.policy.partial_requests else 1)
    hosts, rows = lessons.hosts.max() + 1, np.asfortranarray(lessons.rows[:, used])
    trees, left_out = [], []
    judged = training.sample(_JUDGED_ROWS)
    for _ in range(params["n_estimators"]):
        draws = np.bincount(rng.choice(np.unique(lessons.hosts), len(np.unique(lessons.hosts))), minlength=hosts)
        settings = {"max_features": float(params["max_features"]), "random_state": rng.integers(2**31)}
        trees.append(
            cart(
                rows,
                lessons.target,
                lessons.classes,
                params | {"min_samples_leaf": least},
                draws[lessons.hosts],
                **settings,
            )
        )
        left_out.append(draws[judged.hosts] == 0)
    forest = widen(join(trees, "forest", len(used)), used, len(training.columns))
    return Fitted(forest, _out_of_bag(forest, judged, np.column_stack(left_out)))


def _out_of_bag(forest: Trees, training: TrainingData, left_out: Array) -> Diagnostics:
    rows = left_out.any(axis=1)
    if not rows.any():
        return Diagnostics()
    leaves, target = forest.leaves(training.rows[rows]), training.target[rows]
    weights = left_out[rows] / left_out[rows].sum(axis=1, keepdims=True)
    if not training.classes:
        estimates = (forest.value[leaves, 0] * weights).sum(axis=1) * len(forest.roots)
        return Diagnostics(out_of_bag_error=np.abs(estimates - target).mean())
    chosen = forest.value.argmax(axis=1)[leaves]
    votes = np.column_stack([((chosen == label) * weights).sum(axis=1) for label in range(training.classes)])
    right = np.eye(training.classes, dtype=bool)[target.astype(int)]
    margins = votes[right] - np.where(right, 0, votes).max(axis=1)
    counts, edges = np.histogram(margins.clip(-1, 1), 20, (-1, 1))
    curve = Curve(label="margin", x=(edges[1:] - 0.05).round(2).tolist(), y=(counts / counts.sum()).round(4).tolist())
    return Diagnostics(out_of_bag_error=(margins <= 0).mean(), margins=curve)
