"""The encoder's kernels and its ridge, each against a plain computation."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, minimize

import pricetree_models
from pricetree_models.encode import hash_table
from pricetree_models.encode.surface import Grids
from pricetree_models.encode.tokens import TAG_LIST, hash_bags
from pricetree_models.fit.features import ridge
from pricetree_models.store.legacy.encoder import Nearby

GRIDS = Grids(np.array([40.0, -30.0, 85.0]), np.array([1.0, 2.5]), np.array([0.0, 0.4]))


def test_each_set_of_the_ridge_minimises_the_pseudo_huber_loss_within_bounds_and_without_its_fold(monkeypatch):
    monkeypatch.setattr(ridge, "_REWEIGHTINGS", 30)
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(120, 6))
    target = inputs @ rng.normal(size=6) / 4 + 0.3 + rng.standard_t(2, 120) / 5
    weights = rng.uniform(0.3, 1, 120)
    folds = np.arange(120) % 3
    design = np.column_stack([inputs, np.full(120, ridge.INTERCEPT_SCALE)])
    lowest = np.array([0, 0, 0, 0, 0, -np.inf, -np.inf])
    set_weights = ridge.cross_fitting_weights(weights, folds, 3)
    fitted = ridge.fit_ridge(sparse.csr_array(design, dtype=np.float32), target, set_weights, lowest)
    assert (fitted == 0).any()

    def loss(coefficients, rows):
        errors = (design @ coefficients - target)[rows]
        return weights[rows] @ np.sqrt(1 + 16 * errors**2) / 16 + ridge.PENALTY / 2 * coefficients @ coefficients

    for fold in range(4):
        best = minimize(loss, np.zeros(7), folds != fold, bounds=Bounds(lowest)).x
        np.testing.assert_allclose(fitted[:, fold], best, atol=1e-3)


def test_nearby_pools_are_weighted_means_over_other_hosts():
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.normal(size=(40, 2)), rng.uniform(0.2, 1, 40), rng.normal(size=(40, 2))])
    points = points[np.argsort(points[:, 1])].astype(np.float32)
    hosts = rng.integers(8, size=40).astype(np.int32)
    neighbours = np.argsort(np.linalg.norm(points[:, None, :2] - points[:, :2], axis=2), axis=1).astype(np.int32)
    anchors = np.column_stack([points[:, :2], np.full(40, 0.5, np.float32)])
    close = 0.5 ** np.arange(10)
    wide = 0.9 ** np.arange(10)
    nearby = Nearby(points, hosts, anchors, neighbours, close, wide, 1.5, 1.0, 2.0)

    positions = [40, -30] + rng.normal(size=(30, 2)) / 40
    known = np.column_stack([rng.integers(-1, 8, size=30), np.zeros(30)]).astype(np.int32)
    rows = np.zeros((30, nearby.width), np.float32)
    nearby.write(positions, np.array([-1, -1, 0, 1], np.int32), known, GRIDS.origin, rows)
    for row, (x, y), (host, _) in zip(rows, GRIDS.project(positions), known, strict=True):
        distances = np.hypot(points[:, 0] - x, points[:, 1] - y)
        away = distances.min()
        pool = points[[other for other in neighbours[distances.argmin()] if hosts[other] != host][:10]]
        means = [
            (pool[:, 2] * decay) @ pool[:, trait] / (1.5 + pool[:, 2] @ decay)
            for decay, trait in ((close, 3), (wide, 3), (wide, 4))
        ]
        geometry = [x + y, x - y, np.hypot(x, y), max(0.5, away), np.log1p(max(away - 1, 0) / 2)]
        np.testing.assert_allclose(row, geometry + means, atol=1e-5)


def test_each_grids_corners_interpolate_the_position():
    positions = [40, -30] + np.random.default_rng(0).normal(size=(50, 2)) / 20
    codes, weights = GRIDS.corners(positions)
    for grid in range(2):
        own = slice(4 * grid, 4 * grid + 4)
        cells = (codes[:, own] - grid) / 2
        columns = np.rint(cells / 2**16)
        corners = np.stack([columns, cells - columns * 2**16], axis=2)
        interpolated = (weights[:, own, None] * corners).sum(axis=1)
        np.testing.assert_allclose((interpolated - GRIDS.shifts[grid]) * GRIDS.cell_km[grid], GRIDS.project(positions))


def test_the_hash_table_finds_what_a_dictionary_does():
    codes = np.random.default_rng(0).integers(-300, 300, 400)
    table = hash_table.build(hash_table.keys_of(codes, 7), np.arange(400, dtype=np.int32))
    first = {code: index for index, code in reversed(list(enumerate(codes.tolist())))}
    find = numba.njit(lambda table, code, salt: hash_table.find(table, code, salt))
    assert all(find(table, code, 7) == first.get(code, -1) for code in range(-310, 310))
    assert all(find(table, code, 8) == -1 for code in first)


@pytest.mark.parametrize(
    ("text", "paired_words", "count"),
    [
        ("big loft, big", 0, 2),
        ("big loft, big", 2, 3),
        ("big loft, big", 9, 4),
        ("2br★", 0, 3),
        ("a b\nc", TAG_LIST, 2),
    ],
)
def test_a_bag_holds_each_word_and_early_pair_once(text, paired_words, count):
    tokens, bounds = hash_bags([text.encode()], np.array([paired_words]))
    assert len(set(tokens.tolist())) == bounds[1] == count


def test_a_cached_kernel_follows_a_constant_in_another_file(tmp_path):
    package = tmp_path / "pricetree_models"
    package.mkdir()
    shutil.copy(Path(pricetree_models.__file__).with_name("kernels.py"), package)
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(
        "from pricetree_models.kernels import kernel\nfrom pricetree_models.other import SIZE\n"
        "@kernel\ndef size():\n    return SIZE\n"
    )
    command = [sys.executable, "-B", "-c", "from pricetree_models.caller import size; print(size())"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for size in (1, 50):
        (package / "other.py").write_text(f"SIZE = {size}\n")
        assert int(subprocess.check_output(command, cwd=tmp_path, env=environment)) == size
        assert list((tmp_path / "cache").rglob("*.nbc"))
