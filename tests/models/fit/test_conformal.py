"""The spread model, on made-up errors."""

import numpy as np
import pytest

from pricetree_models.encode.column import Column
from pricetree_models.fit.validation.conformal import CalibrationSet, fit_ranges


def test_the_range_widens_among_the_highest_estimates():
    rows = np.zeros((1_000, 1), np.float32)
    estimates = np.linspace(4, 6, len(rows))[:, None]
    errors = np.resize([-0.25, 0.25], len(rows))
    numbers = np.arange(len(rows))
    column = Column("size", "size", "number", "size")
    data = CalibrationSet([rows], [estimates], estimates[:, 0] + errors, numbers, numbers % 5, (column,), None)
    ranges = fit_ranges(data, seed=0).keeping_hosts_out(5)

    # By the share of rows that lie above: half, an eighth, a twenty-fifth, one in 200, and none.
    asked = np.array([[5], [5.75], [5.92], [5.99], [7]])
    for fold in (0, 5):
        spreads = np.exp(ranges.log_spread(rows[:5], asked, np.full(5, fold, np.int32)))[:, 0]
        assert spreads / 0.25 == pytest.approx([1, 1, 1.04, 1.13, 1.16], abs=0.03)
