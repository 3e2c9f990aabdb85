"""A model that a constant answer would match is called that, and the gate objects to it."""

import random

import pytest

from pricetree_models.evaluate.gate.card_rules import no_better_than_baseline
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.store.evaluation import Baseline
from support import trained

NO_BETTER = "no better than the median"


@pytest.fixture
def shuffled_prices(tmp_path):
    rows = sample_market(200)
    prices = [row["price"] for row in rows]
    random.Random(0).shuffle(prices)
    return write_sample(
        tmp_path / "shuffled.csv", [row | {"price": one} for row, one in zip(rows, prices, strict=True)]
    )


def test_training_and_the_top_of_the_report_say_so(cli, shuffled_prices, market_file, tmp_path):
    for name, file, is_useless in (("noise", shuffled_prices, True), ("town", market_file, False)):
        summary = cli("train", file, "--name", name, "--algorithm", "ridge").out
        assert "now live" in summary
        assert (NO_BETTER in summary) == is_useless
        cli("report", name, "--output", tmp_path / "report.html")
        top = (tmp_path / "report.html").read_text().partition('class="lead"')[0]
        assert (NO_BETTER in top) == is_useless


def test_the_gate_holds_back_a_first_version_unless_forced(cli, shuffled_prices):
    command = ("train", shuffled_prices, "--name", "noise", "--algorithm", "ridge", "--promote", "--json")
    held = cli(*command, code=1).json()
    assert (held["version"], held["live"]) == (1, False)
    assert NO_BETTER in held["objections"][0]
    forced = cli(*command, "--force").json()
    assert forced["live"]
    assert NO_BETTER in forced["warnings"][0]


@pytest.mark.parametrize(
    ("rows", "gain", "passes"), [(100_000, 0.01, False), (100_000, 0.03, True), (100, 0.05, False), (100, 0.1, True)]
)
def test_the_margin_widens_as_rows_get_fewer(rows, gain, passes):
    scores = trained("ridge").card.evaluation.overall
    median = Baseline(log_error=scores.error / (1 - gain))
    scores = scores.model_copy(update={"rows": rows, "baselines": {"median": median}})
    assert (no_better_than_baseline(scores) is None) == passes


@pytest.mark.parametrize(
    ("confusion", "log_loss", "passes"),
    [
        ([[255, 245], [245, 255]], 0.70, False),
        ([[350, 150], [150, 350]], 0.70, True),
        ([[950, 0], [50, 0]], 0.20, False),
        ([[950, 0], [50, 0]], 0.15, True),  # Never the rare class, but its probabilities tell.
    ],
)
def test_a_label_is_held_against_the_commonest_class(confusion, log_loss, passes):
    scores = trained("ridge").card.evaluation.overall
    accuracy = (confusion[0][0] + confusion[1][1]) / 1000
    category = scores.category.model_copy(update={"confusion": confusion, "accuracy": accuracy, "log_loss": log_loss})
    finding = no_better_than_baseline(scores.model_copy(update={"rows": 1000, "price": None, "category": category}))
    assert finding is None if passes else "no better than the commonest class" in finding
