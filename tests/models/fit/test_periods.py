"""Rows of several dates: a version answers at the latest level, and one scrape is one period."""

from datetime import date
from functools import cache

import numpy as np
import pytest

from pricetree_models.errors import BadFile, CannotTrain
from pricetree_models.evaluate.gate.card_rules import card_objections
from pricetree_models.fit.validation.plan import prepare
from pricetree_models.sample import sample_market, write_sample
from support import SHORT, dataset_of, estimate, fit, price_of, read, served_model

ROWS = sample_market(600)


def seen(rows, day, factor=1, column="last_scraped"):
    return [row | {column: day, "price": round(factor * price_of(row), 2)} for row in rows]


def plan_of(rows, **options):
    return prepare(dataset_of(rows, **options), None, 0)


def level(plan):
    """Of the restated prices, over those of the same listings in ROWS."""
    prices = {str(row["id"]): price_of(row) for row in ROWS}
    return np.median(plan.values / [prices[str(listing)] for listing in plan.dataset.ids])


@cache
def updated():
    return fit(dataset_of(seen(ROWS[:450], "2020-02-13") + seen(ROWS[450:], "2024-06-22", 1.6)), currency="EUR")


def test_a_few_fresh_rows_set_the_level():
    assert estimate(updated(), SHORT) == pytest.approx(1.6 * estimate(served_model(), SHORT), rel=0.07)
    assert updated().version.card.prices_as_of == date(2024, 6, 22)


def test_the_evaluation_and_the_comparables_are_of_the_fresh_rows():
    version = updated().version
    assert version.card.evaluation.overall.rows == 150
    assert 0.72 < version.card.evaluation.overall.price.coverage < 0.9
    fresh = {str(row["id"]): round(1.6 * price_of(row), 2) for row in ROWS[450:]}
    assert dict(zip(version.comparables.ids, version.comparables.prices, strict=True)) == fresh


def test_old_rows_count_less():
    def gap(old_day):
        old = [seen([row], old_day, 2 if row["bedrooms"] >= 2 else 1)[0] for row in ROWS[:200]]
        served = fit(dataset_of(old + seen(ROWS[450:], "2024-06-22")), algorithm="ridge")
        return estimate(served, SHORT) / estimate(served, SHORT | {"bedrooms": 1})

    assert gap("2018-06-22") < 0.93 * gap("2024-04-22")


def test_one_scrape_is_one_period_although_its_days_differ():
    rows = seen(ROWS[:400], "2021-09-11") + seen(ROWS[400:599], "2021-09-23", 0.7) + seen(ROWS[599:], "")
    plan = plan_of(rows)
    assert sorted(plan.values) == sorted(row["price"] for row in rows)
    assert (plan.periods.latest, len(plan.recent_rows), plan.recency.min()) == (date(2021, 9, 11), 600, 1)


def test_a_period_of_few_hosts_stays_near_its_neighbour_and_a_typo_is_none():
    old = seen(ROWS[:590], "2024-05-20")
    assert 1.01 < level(plan_of(old + seen(ROWS[590:], "2024-06-22", 2))) < 1.5
    for typos in (seen(ROWS[599:], "2025-05-20", 2), seen(ROWS[590:], "2092-05-20", 2)):
        assert plan_of(old + typos).periods.latest == date(2024, 5, 20)


def test_a_listing_keeps_its_latest_row():
    plan = plan_of(seen(ROWS[:200], "2024-06-22", 1.3) + seen(ROWS[:300], "2023-06-22"))
    assert (len(plan.values), len(plan.recent_rows), plan.dataset.report.rows_left_out[0].count) == (300, 200, 200)
    assert plan.values.sum() == pytest.approx(1.3 * sum(map(price_of, ROWS[:300])), rel=0.02)


def test_scrapes_of_different_towns_keep_their_own_prices():
    moved = [row | {"latitude": row["latitude"] + 0.3, "neighbourhood": "Afar"} for row in ROWS[300:]]
    plan = plan_of(seen(ROWS[:300], "2024-03-20") + seen(moved, "2024-06-22", 2))
    assert plan.values.sum() == pytest.approx(sum(map(price_of, ROWS + ROWS[300:])), rel=0.01)


@pytest.mark.parametrize(
    ("column", "options", "expected"),
    [
        ("Scraped at", {}, 1.6),
        ("pulled", {"columns": {"pulled": "last_scraped"}}, 1.6),
        ("created_at", {}, 1),
        ("last_scraped", {"ignore": ("last_scraped",)}, 1),
    ],
)
def test_the_dates_column(column, options, expected):
    rows = seen(ROWS[:400], "13/02/2020", column=column) + seen(ROWS[400:], "22/06/2024", 1.6, column)
    assert level(plan_of(rows, **options)) == pytest.approx(expected, rel=0.06)


def test_dates_that_can_be_read_in_two_ways():
    assert plan_of(seen(ROWS[:100], "06/07/2024")).periods is None
    rows = seen(ROWS[:100], "06/07/2023") + seen(ROWS[100:200], "06/07/2024")
    with pytest.raises(BadFile, match="--date-order"):
        dataset_of(rows)
    assert plan_of(rows, date_order="dmy").periods.latest == date(2024, 7, 6)


def test_a_file_without_dates_is_not_joined_to_one_with(tmp_path):
    files = write_sample(tmp_path / "a.csv", ROWS[:90]), write_sample(tmp_path / "b.csv", seen(ROWS[90:], "2024-06-22"))
    with pytest.raises(CannotTrain, match="--ignore last_scraped"):
        prepare(read(*files), None, 0)
    assert prepare(read(*files, ignore=("last_scraped",)), None, 0).periods is None


def test_the_gate_allows_for_the_years_between_two_versions_and_stops_a_step_back():
    new = updated().version.card
    old = new.model_copy(update={"prices_as_of": date(2020, 2, 13), "median": new.median / 1.6})
    assert card_objections(old, new) == []
    assert "as of 2020-02-13" in card_objections(new, old)[0]
    assert "jumped" in card_objections(old.model_copy(update={"prices_as_of": None}), new)[0]


def monthly_files(folder, rows):
    """Of 2023. July is twice as dear as the rest."""
    files = [seen(rows, f"2023-{month:02}-15", 2 if month == 7 else 1) for month in (*range(8, 13), *range(1, 8))]
    return [write_sample(folder / f"{number}.csv", file) for number, file in enumerate(files)]


def test_a_calendars_season_is_no_level(tmp_path):
    files = monthly_files(tmp_path, ROWS[:100])
    plan = prepare(read(*files, calendars=files), None, 0)
    assert (level(plan), plan.periods.latest) == (pytest.approx(1, abs=0.001), date(2023, 12, 15))


def test_fresh_prices_beside_an_old_calendar_set_the_level_without_their_season(tmp_path):
    files = monthly_files(tmp_path, ROWS[:300])
    fresh = write_sample(tmp_path / "fresh.csv", seen(ROWS[200:400], "2026-07-15", 2 * 1.3))
    plan = prepare(read(fresh, files[0], calendars=files), None, 0)
    assert (level(plan), plan.periods.latest) == (pytest.approx(1.3, rel=0.03), date(2026, 7, 15))
    assert plan.values.min() == pytest.approx(1.3 * min(map(price_of, ROWS[:400])), rel=0.1)
    assert np.exp(plan.dataset.dated.ratios.max()) == pytest.approx(2, abs=0.001)
