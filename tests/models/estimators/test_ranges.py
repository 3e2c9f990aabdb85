"""The conformal predictive distribution, against plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest

from pricetree_models.estimators.ranges import spread_inputs
from pricetree_models.schema.target import Target
from support import served_model

LEVELS = np.linspace(0, 1, 1001)
# Skewed, so that the two sides cannot be mistaken for each other.
ERRORS = np.expm1(3 * (LEVELS - 0.5))
HOSTS = 20
CUTS = np.array([80.0, 120.0, 200.0])
BANDS = ("a", "b", "c", "d")
TICK = 1e-4
both_scales = pytest.mark.parametrize("log", [True, False])


@pytest.fixture(scope="module")
def ranges():
    return replace(served_model().version.predictor.ranges, errors=ERRORS, hosts=HOSTS)


def distributions(target):
    """Centres and spreads on the target's scale, each (rows, 1)."""
    rng = np.random.default_rng(0)
    centres = target.to_scale(rng.uniform(20, 400, (200, 1)))
    unit = 1 if target.log else 100
    return centres, unit * rng.uniform(0.05, 0.6, (200, 1))


def band_probabilities(centres, spreads, target):
    cumulative = np.interp((target.to_scale(CUTS) - centres) / spreads, ERRORS, LEVELS)
    return np.diff(cumulative, prepend=0, append=1)


@both_scales
@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.91])
def test_prices_are_quantiles_of_the_errors(ranges, log, coverage):
    target = Target(BANDS, CUTS, log=log)
    centres, spreads = distributions(target)
    asked = np.array([0.5, (1 - coverage) / 2, (1 + coverage) / 2, 0.25, 0.5, 0.75, 0.9])
    widened = np.clip(0.5 + (asked - 0.5) * (HOSTS + 1) / HOSTS, 0, 1)
    expected = target.from_scale(centres + spreads * np.quantile(ERRORS, widened))

    scored = ranges.score(centres, np.log(spreads), target, coverage, percentiles=True)
    np.testing.assert_allclose(scored.prices, expected.round(2), rtol=0, atol=1e-9)
    np.testing.assert_array_equal(scored.labels, np.searchsorted(CUTS, scored.estimates))


@both_scales
def test_band_probabilities_are_differences_of_the_cumulative_distribution(ranges, log):
    target = Target(BANDS, CUTS, log=log)
    centres, spreads = distributions(target)
    expected = band_probabilities(centres, spreads, target)

    probabilities = ranges.score(centres, np.log(spreads), target).probabilities
    np.testing.assert_allclose(probabilities, expected, rtol=0, atol=len(BANDS) * TICK)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=0, atol=1e-12)
    assert expected.min() == 0
    assert probabilities.min() == TICK


def test_prices_at_the_edges(ranges):
    centres = np.array([[-50], [np.log(80)], [np.log(80.01)], [1e6]])
    scored = ranges.score(centres, np.zeros((4, 1)), Target(BANDS, CUTS))
    assert scored.estimates[:3].tolist() == [0.01, 80, 80.01]
    assert scored.labels.tolist() == [0, 0, 1, 3]
    assert np.isfinite(scored.prices).all()


def test_errors_that_are_all_zero_put_the_probability_in_the_estimates_band(ranges):
    exact = replace(ranges, errors=np.zeros(1001))
    scored = exact.score(np.log([[100.0]]), np.zeros((1, 1)), Target(BANDS, CUTS))
    assert scored.probabilities.tolist() == [[0.0001, 0.9997, 0.0001, 0.0001]]


def test_errors_whose_median_is_not_zero_are_refused(ranges):
    with pytest.raises(ValueError, match="not centred"):
        replace(ranges, errors=ERRORS + 0.1)


def test_the_secant_joins_the_probabilities_before_and_after_a_shift(ranges):
    target = Target(BANDS, CUTS)
    rows = served_model().version.background[:3]
    centres = np.log([[100.0], [150.0], [115.0]])
    shifts = np.array([0.3, -0.2, 0.0])
    bands = np.array([1, 2, 1])
    spreads = np.exp(ranges.log_spread(rows, centres))

    def probability(at):
        return band_probabilities(at, spreads, target)[np.arange(3), bands]

    secant = ranges.secant(rows, centres, shifts, bands, target)
    np.testing.assert_allclose(secant.start, probability(centres - shifts[:, None]), atol=4 * TICK)
    np.testing.assert_allclose(secant.start + secant.slope * shifts, probability(centres), atol=4 * TICK)
    derivative = (probability(centres + 1e-6) - probability(centres)) / 1e-6
    assert secant.slope[2] == pytest.approx(derivative[2], rel=0.1)


def test_the_spread_model_sees_the_row_its_centre_and_its_gaps():
    rows = np.float32([[1, np.nan, np.nan], [4, 5, 6]])
    expected = [[1, np.nan, np.nan, 7, 2], [4, 5, 6, 8, 0]]
    np.testing.assert_array_equal(spread_inputs(rows, np.array([[7.0], [8.0]])), expected)
