"""Each metric on a few rows, against its value written out as arithmetic."""

import math

import numpy as np
import pytest
from sklearn import metrics

from pricetree_models.estimators.scored import Scored
from pricetree_models.evaluate.baselines import BaselineAnswers, Baselines
from pricetree_models.evaluate.curves import calibration_curves, roc_curves
from pricetree_models.evaluate.metrics import category_metrics, price_metrics
from pricetree_models.evaluate.outcomes import Outcomes
from pricetree_models.schema.target import Target

pytestmark = pytest.mark.filterwarnings("error")

ACTUAL = np.array([100.0, 200.0, 400.0, 50.0, 250.0])
ESTIMATES = np.array([105.0, 170.0, 200.0, 100.0, 260.0])  # They miss by 5, -30, -200, 50 and 10.


def metrics_of(classes, probabilities):
    probabilities = np.array(probabilities)
    return category_metrics(np.array(classes), probabilities.argmax(axis=1), probabilities)


def two_classes(chances):
    return np.column_stack([1 - np.array(chances), chances])


@pytest.fixture
def outcomes():
    """The cut is at 180, so the actual bands are low, high, high, low, high."""
    target = Target(("low", "high"), np.array([180.0]))
    lows = [100, 150, 150, 80, 200]  # The first price is its range's low end, and the second its high end.
    highs = [120, 200, 300, 130, 320]
    probabilities = two_classes([0.15, 0.55, 0.75, 0.58, 0.95])
    scored = Scored(np.column_stack([ESTIMATES, lows, highs]), probabilities.argmax(axis=1), probabilities)
    answers = BaselineAnswers.fit(target, np.array([100.0, 150.0, 350.0]))
    return Outcomes(target, ACTUAL, scored, Baselines.of([answers] * 5))


def test_price_metrics():
    metrics = price_metrics(ACTUAL, ESTIMATES, log=True)
    assert metrics.mae == pytest.approx(295 / 5)
    assert metrics.rmse == pytest.approx(math.sqrt(43_525 / 5))
    assert metrics.r2 == pytest.approx(1 - 43_525 / 75_000)
    assert metrics.log_error == pytest.approx(math.log(1.05 / 0.85 * 2 * 2 * 1.04) / 5)
    assert metrics.median_percentage_error == pytest.approx(0.15)
    assert metrics.bias == pytest.approx(0.04)
    assert metrics.within_10 == pytest.approx(2 / 5)
    assert metrics.within_20 == pytest.approx(3 / 5)


def test_a_target_that_reaches_zero_has_no_relative_errors_and_a_constant_one_no_r2():
    metrics = price_metrics(np.zeros(2), np.array([1.0, 3.0]), log=True)
    assert metrics.model_dump(exclude_none=True) == pytest.approx({"mae": 2, "rmse": math.sqrt(5)})


def test_two_classes_are_scored_by_the_second():
    metrics = metrics_of([1, 1, 1, 1, 1, 0, 0, 0], two_classes([0.9, 0.8, 0.6, 0.4, 0.2, 0.7, 0.4, 0.1]))
    assert metrics.confusion == [[2, 1], [2, 3]]
    assert metrics.accuracy == pytest.approx(5 / 8)
    assert metrics.precision == pytest.approx(3 / 4)
    assert metrics.recall == pytest.approx(3 / 5)
    assert metrics.f1 == pytest.approx(2 / 3)
    assert metrics.log_loss == pytest.approx(-math.log(0.9 * 0.8 * 0.6 * 0.4 * 0.2 * 0.3 * 0.6 * 0.9) / 8)
    # The negatives that each positive beats, where a tie is half.
    assert metrics.auc == pytest.approx((3 + 3 + 2 + 1.5 + 1) / 15)
    assert metrics.top_k_accuracy == {}


def test_more_classes_count_alike_and_one_that_never_occurs_not_at_all():
    probabilities = [
        [0.6, 0.2, 0.1, 0.1],
        [0.5, 0.3, 0.2, 0.0],
        [0.3, 0.4, 0.3, 0.0],  # Its class ties for second place, and wins as the earlier one.
        [0.1, 0.7, 0.2, 0.0],
        [0.2, 0.5, 0.1, 0.2],  # Its class comes last.
    ]
    metrics = metrics_of([0, 0, 0, 1, 2], probabilities)
    assert metrics.precision == pytest.approx((1 + 1 / 3 + 0) / 3)
    assert metrics.recall == pytest.approx((2 / 3 + 1 + 0) / 3)
    assert metrics.f1 == pytest.approx((4 / 5 + 1 / 2 + 0) / 3)
    assert metrics.auc == pytest.approx((1 + 1 + 0.5 / 4) / 3)
    assert metrics.top_k_accuracy == pytest.approx({"2": 4 / 5, "3": 4 / 5})


def test_a_certain_mistake_has_a_finite_loss_and_one_class_no_auc():
    metrics = metrics_of([1, 1], two_classes([0.0, 1.0]))
    assert metrics.log_loss == pytest.approx(-math.log(1e-7) / 2)
    assert metrics.auc is None


def test_ranges_and_contradictions(outcomes):
    price = outcomes.scores().price
    assert price.coverage == pytest.approx(3 / 5)
    assert price.width == 50
    assert outcomes.contradictions() == pytest.approx(2 / 5)


def test_baselines(outcomes):
    baselines = outcomes.scores().baselines
    assert baselines["mean"].mae == pytest.approx((100 + 0 + 200 + 150 + 50) / 5)
    assert baselines["median"].mae == pytest.approx((50 + 50 + 250 + 100 + 100) / 5)
    accuracies = {name: baseline.accuracy for name, baseline in baselines.items()}
    assert accuracies == pytest.approx({"commonest": 2 / 5, "mean": 3 / 5, "median": 2 / 5})


def test_curves(outcomes):
    [roc] = roc_curves(outcomes)
    assert roc.label == "high"
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(5 / 6, abs=1e-4)
    [calibration] = calibration_curves(outcomes)
    assert calibration.x == [0.15, 0.565, 0.75, 0.95]
    assert calibration.y == [0, 0.5, 1, 1]


@pytest.mark.parametrize("class_count", [2, 3, 6])
def test_the_figures_are_scikit_learns(class_count):
    rng = np.random.default_rng(class_count)
    classes = rng.permutation(np.arange(60) % class_count)
    weights = rng.integers(1, 5, (60, class_count))  # With many ties.
    probabilities = weights / weights.sum(axis=1, keepdims=True)
    labels = probabilities.argmax(axis=1)
    found = category_metrics(classes, labels, probabilities)
    average, scores = ("binary", probabilities[:, 1]) if class_count == 2 else ("macro", probabilities)
    expected = [
        *metrics.precision_recall_fscore_support(classes, labels, average=average, zero_division=0)[:3],
        metrics.log_loss(classes, probabilities),
        metrics.roc_auc_score(classes, scores, multi_class="ovr"),
    ]
    assert [found.precision, found.recall, found.f1, found.log_loss, found.auc] == pytest.approx(expected)
    assert found.confusion == metrics.confusion_matrix(classes, labels).tolist()

    actual, estimates = rng.lognormal(size=(2, 60))
    price = price_metrics(actual, estimates, log=True)
    oracles = (metrics.mean_absolute_error, metrics.root_mean_squared_error, metrics.r2_score)
    assert [price.mae, price.rmse, price.r2] == pytest.approx([oracle(actual, estimates) for oracle in oracles])
