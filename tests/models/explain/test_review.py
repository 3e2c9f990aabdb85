"""An asking price against the estimate: the route, the command and the words for the host."""

import csv
import io
import json
import re

import polars as pl
import pytest

import ask
from pricetree_models.errors import BadListing, BadOption
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from support import FULL, ROOT, SHORT, dataset_of, estimate, fit, price_of, requests, served_model, store

ROWS = sample_market(600)


@pytest.fixture
def town(local):
    store(local, "town", "ridge")
    return served_model("ridge")


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.out)))


@pytest.mark.parametrize("listing", [FULL, requests(ROWS)[0]], ids=["new", "trained on"])
def test_the_verdict_and_the_percentile_agree_with_the_range(listing):
    model = served_model()
    price = model.predict(listing, percentiles=True)["price"]
    expected = [
        (price["low"] - 0.01, "under", 10),
        (price["low"], "fair", 10),
        (price["estimate"], "fair", 50),
        (price["percentiles"]["75"], "fair", 75),
        (price["high"], "fair", 90),
        (price["high"] + 0.01, "over", 90),
    ]
    for asked, verdict, percentile in expected:
        review = ask.review(model, listing, asked)
        assert (review["verdict"], review["percentile"]) == (verdict, pytest.approx(percentile, abs=0.15))
        assert review["gap"] == pytest.approx(asked - price["estimate"])
        assert review["gap_share"] == pytest.approx(asked / price["estimate"] - 1, abs=1e-4)


def test_the_figures_in_the_words_bear_out_the_verdict():
    model = served_model("ridge")
    for listing in requests(ROWS[:20]):
        price = model.predict(listing)["price"]
        for asked in (round(price["low"]), round(price["high"]), price["estimate"], 9_999):
            review = ask.review(model, listing, asked)
            words = r"Your price of (\S+) EUR a night .* and (\w+) their usual range of (\S+) to (\S+) EUR\. "
            shown, place, low, high = re.match(words, review["reasons"].replace(",", "")).groups()
            assert float(shown) == asked
            assert (asked < float(low), asked > float(high)) == (place == "below", place == "above")
            assert place == {"under": "below", "fair": "within", "over": "above"}[review["verdict"]]
            assert "_" not in review["reasons"]


def test_a_small_estimate_keeps_its_decimals_beside_a_wide_range():
    rows = [{"size": index % 3, "bid": 2 + index % 3 + 20 * (index % 4 == 0)} for index in range(60)]
    review = ask.review(fit(dataset_of(rows, target="bid", features=["size"]), algorithm="ridge"), {"size": 1}, 40)
    assert f"the estimate of {review['price']['estimate']:.2f}," in review["reasons"]


def test_the_route_has_explains_keys(client):
    answer = client.post("/v1/models/demo/review?coverage=0.5", json={"listing": FULL, "price": " 5000 "}).json()
    explanation = client.post("/v1/models/demo/explain?coverage=0.5", json=FULL).json()
    assert answer["warnings"].pop()["code"] == "may_look_fairer"
    assert {key: answer[key] for key in explanation} == explanation
    assert (answer["asking_price"], answer["verdict"]) == (5000, "over")
    refused = client.post("/v1/models/demo/review", json={"listing": FULL, "price": "dear"})
    assert (refused.status_code, refused.json()["errors"][0]["field"]) == (422, "price")


@pytest.mark.parametrize("price", [None, "", "N/A", 0, -5, True, "1,250", [100], float("inf"), 1e13])
def test_a_bad_price_is_refused(price):
    with pytest.raises(BadListing, match=r"^price (must be|is missing)"):
        ask.review(served_model("ridge"), SHORT, price)


def test_it_warns_where_a_listings_own_price_may_have_come_back():
    def warning(version, **ids):
        warnings = ask.review(ServedModel(version), SHORT | ids, 100)["warnings"]
        return "".join(one["message"] for one in warnings if one["code"] == "may_look_fairer")

    version = served_model("ridge").version
    assert "knows their own prices" in warning(version, id=1, host_id=1)
    version = served_model().version
    assert warning(version, id=1) == warning(version, host_id="unknown") == ""
    assert warning(version).startswith("Without Host ID or Listing ID, listings that")
    without_ids = fit(dataset_of(ROWS[:100], ignore=("id", "host_id"))).version
    assert "no ids" in warning(without_ids, id=1)


def is_thin(model, listing):
    review = ask.review(model, listing, 100)
    warned = any(one["code"] == "thin_evidence" for one in review["warnings"])
    assert ("Few listings here are like this one" in review["reasons"]) == warned
    return warned


@pytest.mark.parametrize("version", ["new", "format-1", "format-2"])
def test_it_says_when_few_listings_are_like_it(version):
    stored = ROOT / "tests" / "frozen" / version / "auto.zip"
    model = served_model() if version == "new" else ServedModel(unpack(stored.read_bytes()))
    modest = SHORT | {"accommodates": 2, "bedrooms": 1}
    assert not is_thin(model, modest)
    assert is_thin(model, FULL | {"accommodates": 8, "bedrooms": 4, "bathrooms": 3})
    assert is_thin(model, modest | {"room_type": "Hotel room"})
    assert is_thin(model, modest | {"latitude": 40.3})


def test_a_price_far_from_the_estimate_allows_that_the_estimate_may_be_wrong():
    usual = estimate(served_model(), SHORT)
    reviews = [ask.review(served_model(), SHORT, times * usual) for times in (0.4, 0.6, 1.8, 2.2)]
    assert ["the estimate misses something" in review["reasons"] for review in reviews] == [True, False, False, True]


def test_a_price_is_not_said_to_differ_from_an_estimate_that_is_shown_as_the_same():
    reviews = [ask.review(served_model(), one, round(estimate(served_model(), one))) for one in requests(ROWS[:80])]
    assert max(abs(review["gap_share"]) for review in reviews) > 0.005
    assert all("about the same as" in review["reasons"] for review in reviews)


def test_the_command_gives_the_routes_answer_for_each_row_and_a_summary(cli, town, tmp_path):
    rows = ROWS[:30]
    odd = [
        {"price": ""},
        {"price": "ask us"},
        {"price": "$0.00"},
        {"bedrooms": -1},
        {"id": "=1+1", "price": "$9,000.00"},
    ]
    rows += [ROWS[40] | change for change in odd]
    result = cli("review", "town", write_sample(tmp_path / "in.csv", rows))
    written = rows_of(result)
    assert list(written[0])[:8] == ["id", "price", "estimate", "low", "high", "gap", "verdict", "reasons"]
    for row, listing, out in zip(rows[:30], requests(rows), written, strict=False):
        review = ask.review(town, listing, price_of(row))
        assert (out["id"], float(out["price"]), out["error"]) == (str(row["id"]), price_of(row), "")
        assert (float(out["estimate"]), out["reasons"]) == (review["price"]["estimate"], review["reasons"])
    assert [out["error"].split()[:2] for out in written[30:34]] == [
        ["price", "is"],
        ["price", "must"],
        ["price", "must"],
        ["bedrooms", "must"],
    ]
    assert (written[-1]["id"], written[-1]["verdict"]) == ("'=1+1", "over")
    assert "Reviewed 31 of 35 listings with town:1." in result.err
    assert f"{sum(out['verdict'] == 'over' for out in written)} over (" in result.err
    assert "will look fairer than they are" in result.err


def test_prices_are_read_as_the_file_writes_them(cli, town, tmp_path):
    file = tmp_path / "in.csv"
    file.write_text("bedrooms;nightly;currency\n2;1.250,50;EUR\n1;80,00;\n1;80,00;ZAR\n")
    written = rows_of(cli("review", "town", file, "--column", "nightly=price"))
    assert [out["price"] for out in written] == ["1250.5", "80.0", ""]
    assert "in ZAR" in written[2]["error"]
    assert "no price column" in cli("review", "town", file, code=1).err
    file.write_text("bedrooms,price\n2,£120\n")
    assert "in GBP, but the model's currency is EUR" in cli("review", "town", file, code=1).err


def test_every_format_and_several_processes_give_the_same_rows(cli, town, tmp_path, monkeypatch):
    file = write_sample(tmp_path / "in.csv", ROWS[:120])
    cli("review", "town", file, "--output", tmp_path / "out.parquet")
    monkeypatch.setattr("pricetree_models.read.formats.raw_table.BLOCK_ROWS", 25)
    result = cli("review", "town", file, "--json")
    assert list(map(json.loads, result.out.splitlines())) == pl.read_parquet(tmp_path / "out.parquet").to_dicts()
    assert "This bears on 120 of them." in result.err


def test_any_numeric_target_can_be_reviewed_and_a_label_cannot():
    rows = [{"floor_area": size, "net_margin": size - 30 + size % 7, "kind": "ab"[size % 2]} for size in range(20, 80)]
    review = ask.review(
        fit(dataset_of(rows, target="net_margin", features=["floor_area"]), algorithm="linear"), {"floor_area": 70}, -5
    )
    assert (review["verdict"], review["gap_share"]) == ("under", None)
    assert re.fullmatch(
        r"The net margin of -5.* below the estimate .* raised by floor area \(70, against a typical 49\)\.",
        review["reasons"],
    )
    assert [group["group"] for group in review["groups"]] == ["floor_area"]
    with pytest.raises(BadOption, match="no price to review"):
        ask.review(
            fit(dataset_of(rows, target="kind", features=["floor_area"]), algorithm="tree"), {"floor_area": 70}, 1
        )
