"""The default model starts from what other markets know."""

import re
from functools import cache
from importlib.resources import files

import numpy as np
import pytest

import ask
from pricetree_models.errors import BadOption, CannotTrain
from pricetree_models.fit.validation import out_of_fold
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.store.prior_file import shipped_prior, unpack_prior
from support import SHORT, dataset_of, estimate, fit, price_of, read, requests, served_model

NEW = sample_market(600, seed=1)
PRICES = np.array(list(map(price_of, NEW)))
SIX_COLUMNS = [{name: row[name] for name in (*SHORT, "price")} for row in sample_market(120)]


def answers(model, key="estimate"):
    return np.array([answer["price"][key] for answer in model.price(requests(NEW)).answers()])


def log_error(model):
    return np.abs(np.log(answers(model) / PRICES)).mean()


def codes(model, listing):
    return {warning["field"]: warning["code"] for warning in model.predict(listing)["warnings"]}


@cache
def of_six_columns():
    return fit(dataset_of(SIX_COLUMNS))


def test_ten_listings_train_a_useful_model_with_an_honest_range():
    model = served_model(rows=10)
    assert log_error(model) < 0.7 * np.abs(np.log(np.median(PRICES) / PRICES)).mean()
    assert np.mean((answers(model, "low") <= PRICES) & (answers(model, "high") >= PRICES)) > 0.76


def test_without_a_prior_ten_are_too_few():
    with pytest.raises(CannotTrain, match="Only 10 rows"):
        fit(dataset_of(sample_market(10)), prior="none")


def test_a_larger_market_is_more_local_and_surer_of_its_error():
    small, large = (served_model(**size).version.card for size in ({"rows": 10}, {}))
    assert 0 < small.provenance.prior.local_share < large.provenance.prior.local_share < 1
    assert small.evaluation.error_margin > 3 * large.evaluation.error_margin > 0


def test_a_field_that_the_file_lacks_counts_through_the_prior_and_says_so():
    model = of_six_columns()
    with_pool = SHORT | {"amenities": {"Pool": True}}
    assert 1.01 < estimate(model, with_pool) / estimate(model, SHORT) < 1.3
    assert codes(model, with_pool) == {"amenities": "from_prior"}
    assert codes(model, SHORT) == {}
    explanation = ask.explain(model, with_pool)
    amounts = {line["field"]: line["amount"] for line in explanation["contributions"]}
    assert amounts["amenities"] > 0
    assert explanation["baseline"] + sum(amounts.values()) == pytest.approx(estimate(model, with_pool), abs=0.02)


@pytest.mark.parametrize("rows", [SIX_COLUMNS, sample_market(120)], ids=["absent", "present"])
@pytest.mark.parametrize("choice", [{"ignore": ("amenities",)}, {"features": ("bedrooms", "room_type")}])
def test_a_field_that_is_left_out_does_not_count_through_the_prior(rows, choice):
    model = fit(dataset_of(rows, **choice))
    with_pool = SHORT | {"amenities": {"Pool": True}}
    assert estimate(model, with_pool) == estimate(model, SHORT)
    assert codes(model, with_pool)["amenities"] == "unused_field"


def test_only_the_default_model_of_listings_takes_a_prior():
    assert served_model().version.card.provenance.prior.name == "inside-airbnb"
    assert served_model("ridge").version.card.provenance.prior is None
    assert fit(dataset_of(sample_market(120), target="number_of_reviews")).version.card.provenance.prior is None
    with pytest.raises(BadOption, match="default price model"):
        fit(dataset_of(SIX_COLUMNS), algorithm="ridge", prior=shipped_prior())


def test_the_shipped_prior_is_small_and_holds_no_name_id_or_position():
    assert len(files("pricetree_models").joinpath("inside-airbnb.prior").read_bytes()) < 5_000_000
    terms = shipped_prior().terms
    assert not {"id", "host_id", "latitude", "longitude", "neighbourhood"} & set(terms)
    words = {word for field in ("name", "description") for name in terms[field].names for word in name.split()}
    assert {"luxury", "view"} <= words
    assert not {"john", "david", "maria", "anna", "sarah", "michael", "lgbtq", "wheelchair"} & words
    assert not [word for word in words if re.search(r"\d{3}", word)]


def market_where_lofts_pay(path, seed, currency_factor):
    rows = sample_market(300, seed)
    for row in rows:
        row["name"] = None  # The sample's titles name the property type too, and would share its worth.
        row["price"] = currency_factor * price_of(row) * (2 if row["property_type"] == "Loft" else 1)
    return write_sample(path, rows)


def test_a_platforms_own_prior_carries_over_whatever_the_currencies(cli, local, tmp_path):
    markets = [market_where_lofts_pay(tmp_path / f"town{seed}.csv", seed, 10**seed) for seed in range(3)]
    summary = cli("pretrain", *markets, "--output", tmp_path / "ours.prior", "--json").json()
    assert summary == {"prior": "ours", "markets": ["town0", "town1", "town2"], "listings": 900}

    no_lofts = [row for row in sample_market(40, seed=5) if row["property_type"] != "Loft"]
    small = write_sample(tmp_path / "small.csv", no_lofts)
    cli("train", small, "--name", "small", "--prior", tmp_path / "ours.prior")
    assert cli("show", "small", "--json").json()["provenance"]["prior"]["name"] == "ours"

    prior = unpack_prior((tmp_path / "ours.prior").read_bytes())
    model = fit(read(small), prior=prior)
    loft, apartment = (estimate(model, SHORT | {"property_type": kind}) for kind in ("Loft", "Apartment"))
    assert loft / apartment == pytest.approx(2, rel=0.25)
    assert apartment == pytest.approx(estimate(served_model(), SHORT), rel=0.35)


def test_what_is_no_prior_is_refused(cli, local, market_file, tmp_path):
    assert "prior" in cli("train", market_file, "--name", "m", "--prior", market_file, code=1).err
    assert "two or more" in cli("pretrain", market_file, "--output", tmp_path / "one.prior", code=1).err
    assert not (tmp_path / "one.prior").exists()


def test_files_of_one_name_are_markets_of_their_own_and_one_file_twice_is_refused(cli, local, tmp_path):
    markets = []
    for seed in range(2):
        (tmp_path / f"town{seed}").mkdir()
        markets.append(write_sample(tmp_path / f"town{seed}" / "listings.csv", sample_market(60, seed)))
    output = ("--output", tmp_path / "ours.prior")
    assert cli("pretrain", *markets, *output, "--json").json()["markets"] == ["listings", "listings (2)"]
    assert "each market once" in cli("pretrain", markets[0], markets[0], *output, code=1).err


def test_a_small_file_of_few_columns_borrows_the_wider_errors_of_short_requests(monkeypatch):
    def width():
        price = fit(dataset_of(SIX_COLUMNS[:10])).predict(SHORT)["price"]
        return np.log(price["high"] / price["low"])

    as_sparse_file = width()
    monkeypatch.setattr(out_of_fold, "_FULL_FILE_SHARE", 0)
    assert as_sparse_file > 1.01 * width()
