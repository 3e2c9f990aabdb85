"""A batch's sweep gives the same bits as the walk of each row alone."""

from dataclasses import replace

import numpy as np
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st
from test_trees import awkward, table

from pricetree_models.estimators.tree_packing import pack_trees
from pricetree_models.estimators.tree_sweeping import MIN_SWEPT_ROWS, sweep_rows
from pricetree_models.estimators.trees import SHARED
from pricetree_models.fit.algorithms.tree_conversion import from_xgboost

COLUMNS = 6
TREES = 37  # Not a whole number of groups.


def boosted(rows, target, depth):
    settings = {"max_depth": depth, "nthread": 1, "eta": 0.1}
    trees = from_xgboost(xgb.train(settings, xgb.DMatrix(rows, target), TREES))
    return replace(trees, weights=np.linspace(-1, 1, COLUMNS)[:, None])


def one_by_one(trees, rows, folds):
    return np.vstack([trees.raw(rows[[index]], folds[[index]]) for index in range(len(rows))])


@settings(max_examples=15)
@given(st.integers(0, 2**31 - 1), st.integers(1, 4), st.sets(st.integers(0, COLUMNS - 1)))
def test_a_sweep_equals_the_walk_whichever_columns_are_missing(seed, depth, missing):
    rows, target = table(seed, COLUMNS)
    trees = boosted(rows, target, depth)
    rows = awkward(trees, rows, seed)
    rows[:, list(missing)] = np.nan
    swept = sweep_rows(rows, 0, pack_trees(trees))
    if depth <= 3:
        assert swept is not None
    walked = one_by_one(trees, rows, np.zeros(len(rows), np.int32))
    np.testing.assert_array_equal(trees.raw(rows), walked)


def test_a_column_that_only_the_last_row_has_counts():
    rows, target = table(0, COLUMNS)
    trees = replace(boosted(rows, target, 3), weights=np.zeros((COLUMNS, 1)))
    rows[:] = np.nan
    rows[-1, 2] = -1
    scores = trees.raw(rows)
    assert scores[-1] != scores[0]
    np.testing.assert_array_equal(scores[-1:], trees.raw(rows[-1:]))


def test_each_row_of_a_batch_gets_its_own_folds_trees():
    rows, target = table(1, COLUMNS)
    trees = replace(boosted(rows, target, 3), folds=np.repeat([SHARED, 0, 1, 2], [13, 8, 5, 11]).astype(np.int32))
    rows = np.tile(rows, (2, 1))
    folds = np.random.default_rng(0).choice(np.int32([0, 1, 2, 5]), len(rows), p=[0.4, 0.1, 0.25, 0.25])
    assert np.count_nonzero(folds == 1) < MIN_SWEPT_ROWS < np.count_nonzero(folds == 0)
    np.testing.assert_array_equal(trees.raw(rows, folds), one_by_one(trees, rows, folds))


def test_deep_trees_are_left_to_the_walk():
    rows, target = table(2, COLUMNS)
    assert sweep_rows(rows, 0, pack_trees(boosted(rows, target, 8))) is None
