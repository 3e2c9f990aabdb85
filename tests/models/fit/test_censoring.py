"""A target that piles up on a bound gets that bound as its estimate, wherever it is the median."""

import numpy as np
import pytest

import ask
from pricetree_models.fit.validation.censoring import Censoring
from support import CASES, dataset_of, fit, read


def table(count, seed, ceiling):
    """The rows, their targets, and their true medians. Seven in ten are 0, or else on the ceiling."""
    rng = np.random.default_rng(seed)
    heat, wind = rng.uniform(-1, 1, (2, count))
    centres = 20 * heat + 10 * wind - 8
    values = (centres + rng.normal(0, 8, count)).clip(0)
    medians = centres.clip(0)
    rows = [{"heat": one, "wind": other} for one, other in zip(heat, wind, strict=True)]
    return (rows, 100 - values, 100 - medians) if ceiling else (rows, values, medians)


def prices(model, rows):
    answers = model.price(rows).answers()
    return (np.array([answer["price"][key] for answer in answers]) for key in ("estimate", "low", "high"))


@pytest.mark.parametrize(("algorithm", "bound"), [("auto", 0), ("auto", 100), ("ridge", 0), ("knn", 0), ("tree", 0)])
def test_the_estimate_is_the_median_and_the_range_reaches_the_bound(algorithm, bound):
    rows, values, _ = table(400, 0, bound)
    training = [row | {"percent": value} for row, value in zip(rows, values, strict=True)]
    model = fit(dataset_of(training, target="percent"), algorithm=algorithm)
    rows, values, medians = table(1000, 1, bound)
    estimates, lows, highs = prices(model, rows)

    assert np.mean(estimates == bound) == pytest.approx(np.mean(medians == bound), abs=0.12)
    error = np.abs(estimates - values).mean()
    assert error < 1.3 * np.abs(medians - values).mean()
    assert model.version.card.evaluation.overall.price.mae == pytest.approx(error, rel=0.2)
    is_covered = (lows <= values) & (values <= highs)
    assert is_covered[values == bound].mean() > (0.85 if algorithm == "tree" else 0.97)
    assert 0.05 < 1 - is_covered.mean() < 0.2
    answer = ask.explain(model, rows[0])
    total = answer["baseline"] + sum(line["amount"] for line in answer["contributions"])
    assert total == pytest.approx(answer["price"]["estimate"], abs=1e-6)


def test_a_loss_that_is_0_half_the_time_whatever_the_weather():
    dataset = read(CASES / "zero-heavy.csv", target="loss")
    weather = zip(dataset.values("heat").tolist(), dataset.values("wind").tolist(), strict=True)
    rows = [{"heat": heat, "wind": wind} for heat, wind in weather]
    estimates, lows, _ = prices(fit(dataset), rows)
    assert np.count_nonzero(estimates == 0) > 10
    assert not lows.any()
    means, _, _ = prices(fit(dataset, algorithm="mean"), rows)
    assert means == pytest.approx(dataset.target.mean())


def test_censored_errors_give_the_quantiles_of_the_whole_ones():
    rng = np.random.default_rng(0)
    centres = rng.uniform(-2, 5, 5000)
    errors = rng.normal(size=5000)
    actual = (centres + errors).clip(0, 3)
    levels = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
    found = Censoring(0, 3).error_quantiles(actual - centres, actual, levels)
    assert found == pytest.approx(np.quantile(errors, levels), abs=0.08)
