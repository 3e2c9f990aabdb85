"""Known answers on public data. These need PRICETREE_TEST_DATA."""

import csv
import runpy
from pathlib import Path

import numpy as np
import pytest

from pricetree_models.errors import BadFile
from pricetree_models.evaluate.monitor import evaluate_on_file
from pricetree_models.fit.validation.plan import prepare
from pricetree_models.rankings.splits import rank_splits
from pricetree_models.read.options import ReadOptions
from pricetree_models.store.prior_file import shipped_prior
from support import ROOT, fit, read, real_data

pytestmark = pytest.mark.long


def test_golf(cli):
    splits = cli("splits", real_data("classics/play-golf.csv"), "--target", "Play", "--json").json()["splits"]
    gains = [(split["field"], round(split["information_gain"], 4)) for split in splits]
    assert gains == [("Outlook", 0.2467), ("Humidity", 0.1518), ("Windy", 0.0481), ("Temperature", 0.0292)]
    assert (round(splits[0]["gini"], 4), round(splits[0]["chi_square"], 3)) == (0.3429, 3.547)


def test_riding_mowers():
    dataset = read(real_data("classics/riding-mowers.csv"), target="Ownership")
    best = rank_splits(dataset, by="gini")[0]
    assert (best.field, best.threshold, round(best.gini, 3)) == ("Income", 59.7, 0.359)
    assert fit(dataset, algorithm="tree").outline().root["children"][0]["rule"] in (
        "Income is at most 59.7",
        "Income is below 59.7",
    )


@pytest.mark.parametrize(
    ("algorithm", "ignore", "auc"),
    [
        ("tree", (), 0.92),
        ("random-forest", (), 0.94),
        ("tree", ("ClosePrice",), 0.78),
        ("random-forest", ("ClosePrice",), 0.80),
    ],
)
def test_ebay(algorithm, ignore, auc):
    dataset = read(real_data("classics/ebay-auctions.csv"), target="Competitive?", ignore=ignore)
    assert fit(dataset, algorithm=algorithm).version.card.evaluation.overall.category.auc == pytest.approx(
        auc, abs=0.025
    )


def test_ridge_beats_the_median_on_ebays_closing_prices():
    dataset = read(real_data("classics/ebay-auctions.csv"), target="ClosePrice")
    scores = fit(dataset, price_algorithm="ridge").version.card.evaluation.overall
    assert scores.price.mae < 0.9 * scores.baselines["median"].mae


def test_every_listings_file_reads_with_hardly_a_value_lost():
    for file in Path(real_data("listings")).iterdir():
        dataset = read(file)
        assert sum(tally.count for tally in dataset.report.values_left_out) < 5, file.name
        assert not np.isnan([dataset.values("latitude"), dataset.values("room_type")]).any(), file.name


def test_awkward_files():
    with pytest.raises(BadFile, match="no row has a price"):
        read(real_data("awkward/vancouver-2026-01-no-prices.csv.gz"))
    assert {"amenities", "bedrooms", "description"} <= set(
        read(real_data("awkward/boston-2023-12-hollow.csv.gz")).report.empty_fields
    )
    assert len(read(real_data("awkward/chicago-2021-09-resaved.csv.gz"))) == 1999
    assert len(read(real_data("awkward/boston-2016-09-macos.zip"))) == 3585


def test_a_model_from_2015_prices_a_file_from_2026_that_has_no_prices(cli, tmp_path):
    cli("train", real_data("listings/vancouver-2015-12.csv.gz"), "--name", "vancouver", "--algorithm", "ridge")
    cli("predict", "vancouver", real_data("awkward/vancouver-2026-01-no-prices.csv.gz"), "-o", tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert (len(rows), {row["error"] for row in rows}) == (5719, {""})


def test_boston_across_years():
    model = fit(read(real_data("listings/boston-2024-06.csv.gz")), algorithm="ridge")
    for year in ("2020-02", "2025-06"):
        found = evaluate_on_file(model.version, real_data(f"listings/boston-{year}.csv.gz"), ReadOptions())
        assert found.overall.price.log_error < 0.75 * found.overall.baselines["median"].log_error
        assert found.seen_hosts.rows + found.unseen_hosts.rows == found.overall.rows


def test_the_default_model_keeps_its_accuracy_on_unseen_hosts(tmp_path):
    """On the benchmark's split of this city, whose figures are in docs/benchmarks.md."""
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "listing_files.py"))
    rows = benchmark["read_rows"](Path(real_data("listings/stockholm-2024-12.csv.gz")))
    training_rows, test_rows = benchmark["split_by_host"](rows)
    model = fit(read(benchmark["write_rows"](tmp_path / "train.csv", training_rows)))
    test_file = benchmark["write_rows"](tmp_path / "test.csv", test_rows)
    scores = evaluate_on_file(model.version, test_file, ReadOptions()).overall
    assert scores.rows == 989
    assert scores.price.log_error < 0.305
    assert 0.77 < scores.price.coverage < 0.86
    assert scores.category.accuracy > 0.81


@pytest.mark.parametrize(
    ("file", "left_out"),
    [
        ("corpus/bristol-2025-09.csv.gz", "bristol-2025-09"),
        ("earlier/mid-north-coast-2023-08.csv.gz", "mid-north-coast-2024-08"),
        ("listings/brisbane-2025-11.csv.gz", None),
        ("listings/boston-2020-02.csv.gz", None),
    ],
)
def test_a_city_that_the_prior_has_seen_starts_from_a_variant_that_has_not(file, left_out):
    prior = shipped_prior()
    variant = prepare(read(real_data(file)), None, 0, prior).start.variant
    assert (variant == prior.whole) if left_out is None else (left_out in prior.groups[variant])
