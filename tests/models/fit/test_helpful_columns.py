import numpy as np
import pytest

from support import dataset_of, fit


def market():
    random = np.random.default_rng(0)
    for number in range(300):
        bedrooms = int(random.integers(1, 4))
        area = round(30 * bedrooms * random.lognormal(0, 0.3))
        price = round(area * random.lognormal(0, 0.15))
        row = {"host_id": number, "bedrooms": bedrooms, "floor_area": area, "price": price}
        leaks = {
            "x1": price * 3,
            "occupancy": round(1000 / price + random.normal(0, 2)),
            "total_paid": price * int(random.integers(2, 4)),
        }
        yield row | leaks | {f"noise_{column}": round(random.normal(), 2) for column in range(10)}


def test_the_column_that_helps_is_named_with_its_gain_and_no_leak_or_noise_is():
    dataset = dataset_of(list(market()))
    assert not {"occupancy", "total_paid"} & set(dataset.unused.cells)
    [found] = fit(dataset, algorithm="ridge").version.card.data.helpful_columns
    assert found.advice().startswith("--feature floor_area would lower the error by about")
    assert found.gain == pytest.approx(1 - 0.15 / np.hypot(0.15, 0.3), abs=0.1)


def test_a_view_from_the_home_may_be_advised_but_not_the_views_of_its_page():
    rows = [row | {"sea_view": number % 2, "views": number} for number, row in enumerate(market())]
    assert {"sea_view", "views"} & set(dataset_of(rows).unused.cells) == {"sea_view"}
