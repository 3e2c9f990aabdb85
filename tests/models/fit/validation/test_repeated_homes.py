"""One home on many rows stays in one fold, and different homes that merely look alike do not."""

import numpy as np
import pytest

from pricetree_models.evaluate.gate.card_rules import no_better_than_baseline
from pricetree_models.fit.validation.splitting import host_groups
from pricetree_models.sample import sample_market
from support import CASES, dataset_of, fit, price_of, read

POSITION = ("latitude", "longitude")
TRAITS = ("room_type", "property_type", "neighbourhood", "accommodates", "bedrooms")


@pytest.mark.parametrize(("name", "homes"), [("repeated-positions", 12), ("monthly-panel", 15)])
def test_random_prices_of_repeated_homes_teach_nothing(name, homes):
    evaluation = fit(read(CASES / f"{name}.csv")).version.card.evaluation
    assert "is no better" in no_better_than_baseline(evaluation.overall)
    assert evaluation.overall.category.auc < 0.6
    if name == "monthly-panel":  # Its rows are dated, so only each home's newest is scored.
        assert evaluation.overall.rows == homes
    else:
        assert f"60 rows are taken for {homes} listings" in evaluation.method


@pytest.mark.parametrize("key", ["position", "name", "description"])
@pytest.mark.parametrize("repeated_share", [1, 0.3])
def test_a_scrape_of_many_dates_is_grouped_by_home_in_any_order(key, repeated_share):
    rng = np.random.default_rng(0)
    rows = []
    homes = []
    for number, home in enumerate(sample_market(80)):
        fields = (
            {name: home[name] for name in POSITION}
            if key == "position"
            else {key: f"Casa {'bcdfghklmn'[number // 10]}o{'bcdfghklmn'[number % 10]}a"}
        )
        price = price_of(home) * rng.lognormal(0, 0.2)
        for _ in range(20 if number < 80 * repeated_share else 1):
            changing = {"minimum_nights": int(rng.integers(1, 5)), "price": round(price * rng.lognormal(0, 0.1))}
            rows.append(fields | {"room_type": home["room_type"]} | changing)
            homes.append(number)
    order = rng.permutation(len(rows))
    groups = host_groups(dataset_of([rows[index] for index in order]))
    assert len(set(groups)) == len(set(zip(groups, np.array(homes)[order], strict=True))) == 80


@pytest.mark.parametrize("fields", [TRAITS, ("room_type", "accommodates"), (*POSITION, "room_type", "accommodates")])
def test_homes_that_share_a_postcodes_centre_or_a_description_stay_apart(fields):
    homes = [home | {name: round(home[name], 2) for name in POSITION} for home in sample_market(600)]
    rows = [{name: home[name] for name in (*fields, "price")} for home in homes]
    assert len(set(host_groups(dataset_of(rows)))) == 600
