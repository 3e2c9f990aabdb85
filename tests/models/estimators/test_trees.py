"""The tree scorer and exact SHAP, against the libraries that fit the trees and against brute force."""

from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pytest
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from pricetree_models.estimators.model import outputs
from pricetree_models.estimators.trees import LEAF
from pricetree_models.explain.shap.tree_shap import TreeShap
from pricetree_models.fit.algorithms.pruning import collapse_points
from pricetree_models.fit.algorithms.tree_conversion import from_sklearn, from_xgboost, join

seeds, depths = st.integers(0, 2**31 - 1), st.integers(1, 9)
few = settings(max_examples=12)


def table(seed, columns=5):
    rng = np.random.default_rng(seed)
    rows = (rng.normal(size=(300, columns)) * 10.0 ** rng.integers(-2, 5, columns)).astype(np.float32)
    rows[:, 0] = rng.integers(0, 4, 300)
    target = rows[:, 0] * np.sign(rows[:, 1]) + (rows[:, 2] > 0) + rng.normal(size=300)
    rows[rng.random(rows.shape) < 0.15] = np.nan
    return rows, target + 2 * np.isnan(rows[:, 1])


def awkward(trees, rows, seed):
    """Rows with values on each threshold and one float to either side of it."""
    rng, rows = np.random.default_rng(seed), rows.copy()
    splits = np.flatnonzero((trees.column != LEAF) & (np.abs(trees.threshold) < 1e30))
    for row in rows:
        for node in rng.choice(splits, 3):
            threshold = trees.threshold[node]
            row[trees.column[node]] = np.nextafter(threshold, rng.choice(np.float32([-np.inf, threshold, np.inf])))
    return rows


def booster(rows, target, depth, classes=0, **more):
    objective = {0: "reg:squarederror", 2: "binary:logistic", 3: "multi:softprob"}[classes]
    label = np.searchsorted([0, 2][: classes - 1], target) if classes else target
    settings = {"max_depth": depth, "objective": objective, "nthread": 1, "num_class": 3 * (classes == 3), **more}
    return xgb.train(settings, xgb.DMatrix(rows, label), 11)


@few
@given(seeds, depths, st.sampled_from([0, 2, 3]))
def test_scores_equal_xgboosts(seed, depth, classes):
    rows, target = table(seed)
    trees = from_xgboost(model := booster(rows, target, depth, classes))
    rows = awkward(trees, rows, seed)
    expected = model.predict(xgb.DMatrix(rows)).reshape(len(rows), -1)
    np.testing.assert_allclose(outputs(trees, rows)[:, -expected.shape[1] :], expected, atol=2e-5)


def test_the_gamma_intercept_is_a_logarithm():
    rows, target = table(0)
    model = booster(rows, np.exp(target), 3, objective="reg:gamma")
    np.testing.assert_allclose(np.exp(from_xgboost(model).raw(rows)[:, 0]), model.predict(xgb.DMatrix(rows)), rtol=1e-4)


@few
@given(seeds, st.integers(1, 20), st.booleans())
def test_scores_equal_scikit_learns(seed, depth, classify):
    rows, target = table(seed)
    kind = RandomForestClassifier if classify else RandomForestRegressor
    forest = kind(9, max_depth=depth, random_state=0).fit(rows, np.searchsorted([0, 2], target) if classify else target)
    trees = join(list(map(from_sklearn, forest.estimators_)), "forest", rows.shape[1])
    rows = awkward(trees, rows, seed)
    expected = forest.predict_proba(rows) if classify else forest.predict(rows)[:, None]
    np.testing.assert_allclose(trees.raw(rows), expected, atol=1e-5)
    np.testing.assert_allclose(trees.value[trees.leaves(rows)].sum(axis=1), expected, atol=1e-5)


@few
@given(seeds, depths, st.sampled_from([0, 2, 3]))
def test_shap_equals_xgboosts(seed, depth, classes):
    rows, target = table(seed, columns=8)
    trees = from_xgboost(model := booster(rows, target, depth, classes))
    rows = awkward(trees, rows[:20], seed)
    expected = model.predict(xgb.DMatrix(rows), pred_contribs=True).reshape(20, -1, 9)[:, -1]
    plan = TreeShap(trees, trees.outputs - 1)
    np.testing.assert_allclose(plan.values(rows), expected[:, :-1], atol=1e-4)
    assert plan.expected() == pytest.approx(expected[0, -1], abs=1e-4)


@few
@given(seeds, st.integers(1, 14))
def test_shap_equals_brute_force_with_additive_terms(seed, depth):
    rows, target = table(seed, columns=4)
    tree = join([from_sklearn(DecisionTreeRegressor(max_depth=depth, random_state=0).fit(rows, target))], "single", 4)
    tree, row = replace(tree, weights=np.array([[0.5], [0], [0], [0]])), rows[0]

    def worth(known, node=0):
        column, left = tree.column[node], tree.left[node]
        if column == LEAF:
            return tree.value[node, 0] + 0.5 * np.nan_to_num(row[0]) * (0 in known)
        if column in known:
            goes_left = tree.missing_left[node] if np.isnan(row[column]) else row[column] <= tree.threshold[node]
            return worth(known, left + (not goes_left))
        return sum(tree.cover[child] * worth(known, child) for child in (left, left + 1)) / tree.cover[node]

    expected = [
        sum(
            (worth({*others, column}) - worth(set(others))) / (4 * comb(3, size))
            for size in range(4)
            for others in combinations({0, 1, 2, 3} - {column}, size)
        )
        for column in range(4)
    ]
    np.testing.assert_allclose(TreeShap(tree, 0).values(rows[:1])[0], expected, atol=1e-4)


def test_pruning_follows_scikit_learns_path():
    rows, target = table(3)
    estimator = DecisionTreeRegressor(max_depth=5, random_state=0)
    tree = join([from_sklearn(estimator.fit(rows, target))], "single", 5)
    ours = np.unique(collapse_points(tree, tree.impurity.astype(float) * tree.cover / tree.cover[0]))
    np.testing.assert_allclose(
        ours, np.unique(estimator.cost_complexity_pruning_path(rows, target).ccp_alphas), atol=1e-6
    )
