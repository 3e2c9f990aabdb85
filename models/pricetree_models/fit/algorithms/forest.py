"""A random forest (Breiman, 2001) that bootstraps hosts, not rows, so its out-of-bag error is about unseen hosts."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadOption, Option
from pricetree_models.estimators.trees import Trees
from pricetree_models.fit.algorithms.decision_tree import FEW_ROWS, cart, min_leaf
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.fit.algorithms.tree_conversion import join, widen
from pricetree_models.store.evaluation import Curve, Diagnostics

_LEAF_ROWS = 3  # The default least leaf, except in a table of few rows.
_MAX_LEAVES = 2_000  # A large table gets larger leaves, which bounds the stored forest's size.
_OUT_OF_BAG_ROWS = 20_000  # Enough for the error, and it bounds a table of rows by trees.
_MARGIN_BINS = 20
_SEED_LIMIT = 2**31


def fit_forest(training: TrainingData, params: Params) -> Fitted:
    if params["criterion"] == "chi-square":
        raise BadOption(
            "A forest's criterion is gini, entropy or variance. Use ", Option("algorithm", "tree"), " for chi-square."
        )
    params = params | {"min_samples_leaf": _min_leaf_rows(training, params)}
    used = training.model_inputs()
    augmented = training.with_partial_copies()
    rows = np.asfortranarray(augmented.rows[:, used])  # A split search reads one column at a time.
    judged = training.sample(_OUT_OF_BAG_ROWS)

    rng = np.random.default_rng(training.seed)
    hosts = np.unique(training.hosts)
    trees = []
    out_of_bag = []
    for _ in range(params["n_estimators"]):
        times_drawn = np.bincount(rng.choice(hosts, len(hosts)), minlength=hosts.max() + 1)  # (hosts,)
        tree = cart(
            rows,
            augmented.target,
            training.classes,
            params,
            weights=times_drawn[augmented.hosts],
            max_features=float(params["max_features"]),
            seed=int(rng.integers(_SEED_LIMIT)),
        )
        trees.append(tree)
        out_of_bag.append(times_drawn[judged.hosts] == 0)

    forest = widen(join(trees, "forest", len(used)), used, len(training.columns))
    return Fitted(forest, _out_of_bag_diagnostics(forest, judged, np.column_stack(out_of_bag)))


def _min_leaf_rows(training: TrainingData, params: Params) -> int:
    default = 1 if len(training) < FEW_ROWS else max(_LEAF_ROWS, len(training) // _MAX_LEAVES)
    least = min_leaf(training, params, default)
    # A listing and its partial copy may share a leaf, and must not pass for two prices.
    return 2 * least if training.policy.partial_requests else least


def _out_of_bag_diagnostics(forest: Trees, training: TrainingData, out_of_bag: Array) -> Diagnostics:
    """`out_of_bag` is `(rows, trees)`: whether the tree was grown without the row's host."""
    ever_out = np.flatnonzero(out_of_bag.any(axis=1))
    if not len(ever_out):
        return Diagnostics()
    judged = training.take(ever_out)
    leaves = forest.leaves(judged.rows)  # (rows, trees)
    tree_weights = out_of_bag[ever_out].astype(float)
    tree_weights /= tree_weights.sum(axis=1, keepdims=True)
    if training.classes:
        margins = _vote_margins(forest, judged, leaves, tree_weights)
        return Diagnostics(out_of_bag_error=(margins <= 0).mean(), margins=_histogram(margins))
    # The stored leaves are already divided by the number of trees.
    estimates = (forest.value[leaves, 0] * tree_weights).sum(axis=1) * len(forest.roots)
    return Diagnostics(out_of_bag_error=np.abs(estimates - judged.target).mean())


def _vote_margins(forest: Trees, judged: TrainingData, leaves: Array, tree_weights: Array) -> Array:
    """(rows,): the right class's share of the votes, less the best other class's."""
    voted_for = forest.value.argmax(axis=1)[leaves]  # (rows, trees)
    by_class = [np.where(voted_for == label, tree_weights, 0).sum(axis=1) for label in range(judged.classes)]
    votes = np.column_stack(by_class)  # (rows, classes)
    is_right = judged.target_matrix().astype(bool)
    best_other = np.where(is_right, 0, votes).max(axis=1)
    return np.asarray(votes[is_right] - best_other)


def _histogram(margins: Array) -> Curve:
    counts, edges = np.histogram(margins.clip(-1, 1), _MARGIN_BINS, (-1, 1))
    centres = (edges[:-1] + edges[1:]) / 2
    shares = counts / counts.sum()
    return Curve(label="margin", x=centres.round(2).tolist(), y=shares.round(4).tolist())
