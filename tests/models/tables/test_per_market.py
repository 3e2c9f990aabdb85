"""`--per`: each row gets what its own market's model gives it alone."""

import json
import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import pricetree
from pricetree_models.errors import BadListing
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.schema.columns import Coded, as_list, concatenate
from pricetree_models.store.archive import pack, unpack
from pricetree_models.tables.markets import Router
from pricetree_models.tables.per_market import PerMarket
from pricetree_service.registry import Registry
from support import SHORT, store, store_table, trained

STAY = ["--start", "2027-07-09", "--nights", 2]
MARKETS = {"São Paulo": "w-sao-paulo", "SAO  PAULO": "w-sao-paulo", "Oslo": "w-oslo", "Atlantis": None, "": None}


@pytest.fixture
def registry(sqlite_url):
    """Oslo has a currency and a name for a band of its own, and no calendar."""
    registry = Registry(sqlite_url)
    store(registry, "w-sao-paulo", "auto", calendar=True)
    version = unpack(trained().archive)
    bands = ["cheap", *version.card.bands[1:]]
    card = version.card.model_copy(update={"currency": "GBP", "bands": bands})
    predictor = replace(version.predictor, target=replace(version.predictor.target, labels=tuple(bands)))
    registry.versions.add("w-oslo", card, pack(replace(version, card=card, predictor=predictor)), "tester")
    return registry


@pytest.fixture
def rows():
    rows = [row | {"Region": list(MARKETS)[place % 5]} for place, row in enumerate(sample_market(15))]
    for row in rows:
        row["price"] = row["price"].replace("$", "£" if row["Region"] == "Oslo" else "€")
    rows[5]["accommodates"] = -1
    return rows


def answer(cli, tmp_path, command, ref, rows, *options):
    result = cli(command, ref, write_sample(tmp_path / "in.csv", rows), "-o", tmp_path / "out.parquet", *options)
    return pl.read_parquet(tmp_path / "out.parquet"), result.err


@pytest.mark.parametrize(("command", "options"), [("predict", []), ("review", []), ("calendar", STAY)])
def test_each_row_gets_its_own_markets_answer_in_its_place(cli, registry, rows, tmp_path, command, options):
    whole, said = answer(cli, tmp_path, command, "w", rows, "--per", "region", *options)
    nights = 2 if options else 1
    assert whole["id"].to_list() == [str(row["id"]) for row in rows for _ in range(nights)]
    for name in ["w-sao-paulo"] if options else ["w-sao-paulo", "w-oslo"]:
        own_rows = [row for row in rows if MARKETS[row["Region"]] == name]
        alone, _ = answer(cli, tmp_path, command, name, own_rows, *options)
        assert whole.filter(model=f"{name}:1").select(alone.columns).equals(alone)

    first = whole.gather_every(nights).to_dicts()
    assert first[3]["error"] == "There is no model for the region 'Atlantis'. The markets are w-oslo, w-sao-paulo."
    assert first[4]["error"] == "The listing has no region, so it is in no market."
    assert (first[3]["estimate"], first[3]["model"]) == (None, None)
    if options:
        assert first[2]["error"].startswith("w-oslo cannot answer. This version was trained without dated prices")
    else:
        assert [row["currency"] for row in first[:3]] == ["EUR", "EUR", "GBP"]
        assert "8 of 15 listings" in said
    if command == "review":
        assert "w-oslo:1: Against the 80% range" in said
    method = getattr(pricetree.load("w", per="region"), command)
    stay = {"start": STAY[1], "nights": nights} if options else {}
    assert method(rows, **stay) == whole.to_dicts()


def test_json_lines_keep_the_order_and_say_who_answered(cli, registry, rows, tmp_path):
    whole, _ = answer(cli, tmp_path, "predict", "w", rows, "--per", "region")
    assert set(whole.columns[5:8]) == {"probability_cheap", "probability_low", "probability_high"}
    lines = list(
        map(json.loads, cli("predict", "w", tmp_path / "in.csv", "--per", "region", "--json").out.splitlines())
    )
    found = [(line.get("price", {}).get("estimate"), line.get("error"), line["model"]) for line in lines]
    assert found == whole.select("estimate", "error", "model").rows()


def test_an_alias_is_each_markets_own(cli, registry, rows, tmp_path):
    store(registry, "w-oslo", "auto")
    cli("promote", "w-oslo:2", "--alias", "staging")
    whole, _ = answer(cli, tmp_path, "predict", "w:staging", rows, "--per", "region")
    assert whole["model"][:3].to_list() == [None, None, "w-oslo:2"]
    assert "w-sao-paulo has no alias 'staging'" in whole["error"][0]
    assert list(pricetree.load("w:staging", per="region")) == ["w-oslo"]


def test_a_market_that_cannot_be_read_is_named(registry):
    registry.versions.add("w-lima", trained().card, b"damaged", "tester")
    with pytest.raises(pricetree.BadArchive, match="w-lima cannot be loaded"):
        pricetree.load("w", per="region")


def test_a_long_stay_is_answered_in_small_blocks(registry, monkeypatch):
    sizes = []
    ask = PerMarket.answer
    monkeypatch.setattr(PerMarket, "answer", lambda *given: sizes.append(len(given[1].numbers)) or ask(*given))
    monkeypatch.setattr("pricetree_models.tables.calendar._NIGHTS_AT_A_TIME", 60)
    monkeypatch.setattr("pricetree_models.tables.per_market._MAX_BLOCK_ROWS", 60)
    listings = [SHORT | {"id": number, "region": "Sao Paulo"} for number in range(5)]
    nights = pricetree.load("w", per="region").calendar(listings, start=STAY[1], nights=30)
    assert [night["id"] for night in nights[::30]] == list("01234")
    assert sizes == [2, 2, 1]


def test_markets_may_have_different_schemas_and_blocks_are_joined(cli, registry, tmp_path, monkeypatch):
    monkeypatch.setattr("pricetree_models.tables.per_market._ROWS_PER_MARKET", 2_000)
    store_table(registry, "w-table")
    listing = SHORT | {"hidden": 6, "constructor": "c"}
    rows = [listing | {"region": ["Oslo", "Table"][place % 2]} for place in range(2_004)]
    file = tmp_path / "in.csv"
    pl.DataFrame(rows).write_csv(file)
    file.write_text(file.read_text() + "1,2,3,4,5,6,7,8,Oslo,too many\n")
    whole = pl.read_csv(cli("predict", "w", file, "--per", "region").out.encode())
    assert (
        whole["category"][:-1].to_list()
        == [pricetree.load("w-oslo").predict(SHORT)["category"]["label"], "yes"] * 1_002
    )
    assert whole["error"].is_not_null().arg_true().to_list() == [2_004]


@pytest.mark.parametrize(
    ("ref", "per", "words"),
    [
        ("w", "regoin", "--per 'regoin' is not a column. Did you mean 'Region'?"),
        ("w", "room_type", "No listing is in a market that has a model."),
        ("v", "region", "There is no model with a name such as 'v-boston'"),
    ],
)
def test_a_file_that_no_market_answers_is_refused(cli, registry, rows, tmp_path, ref, per, words):
    assert words in cli("predict", ref, write_sample(tmp_path / "in.csv", rows), "--per", per, code=1).err


def test_one_listing_goes_to_its_market(registry):
    markets = pickle.loads(pickle.dumps(pricetree.load("w", per="region")))
    assert markets.predict(SHORT | {"region": "oslo"}) == markets["w-oslo"].predict(SHORT)
    with pytest.raises(pricetree.BadListing, match="has no region"):
        markets.review(SHORT | {"price": 90})


def test_a_label_is_read_as_training_reads_it():
    router = Router("w", "property_type", ["w-entire-rental-unit", "w-house", "west"])
    assert router.market_of("Apartment") == "w-entire-rental-unit"
    with pytest.raises(BadListing, match=r"\['House'\]. The markets are w-entire-rental-unit, w-house\."):
        router.market_of(["House"])
    header = ["neighbourhood", "Neighbourhood Cleansed", "area"]
    areas = Router("w", "neighbourhood", [])
    assert list(areas.parsers(header, {}, sparse=False)) == ["Neighbourhood Cleansed", "neighbourhood"]
    assert list(areas.parsers(header, {"area": "neighbourhood"}, sparse=False)) == ["area"]


def test_a_negative_number_is_a_market_of_its_own():
    router = Router("w", "cluster", ["w-1", "w-minus-1"])
    assert [router.market_of(label) for label in ("1", "-1")] == ["w-1", "w-minus-1"]


def test_joined_cells_keep_their_values_whatever_their_forms():
    parts = [np.array([2**60 + 1]), np.array([0.5, np.nan]), ["a", None], Coded(np.array([1, -1], np.int8), ["x", "y"])]
    for count in range(1, len(parts) + 1):
        assert as_list(concatenate(parts[:count])) == [cell for part in parts[:count] for cell in as_list(part)]
