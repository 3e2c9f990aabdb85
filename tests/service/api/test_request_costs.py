"""No request takes memory, answer or time on the event loop out of all proportion."""

import gzip
import json
import string
import threading
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ask
from pricetree_models.errors import BadListing
from pricetree_models.sample import sample_market
from pricetree_models.schema.spelling import max_tag_count, split_tags
from pricetree_models.score.by_row import Checker
from pricetree_service.api.bodies import MAX_TAGS_IN_TEXTS
from pricetree_service.api.routes.answer_budget import SEND_IT_ALONE
from pricetree_service.registry import Registry
from support import FULL, SHORT, requests, served_model, store

DEMO = "/v1/models/demo"
BATCH = f"{DEMO}/predict/batch"
UNFOLDS = "\ufdfa"  # Into 18 characters, when normalised.


@pytest.fixture
def client(sqlite_url, connect):
    registry = Registry(sqlite_url)
    store(registry, algorithm="tree")
    return connect(registry)


def peak_megabytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "listing",
    [b"[%s0]" % (b"[]," * 1_300_000), b'{"a":[%s0]}' % (b'{"a":0},' * 900_000), b'"[%s0]"' % (b"0," * 2_600_000)],
    ids=["lists", "objects", "text"],
)
def test_a_body_of_too_many_values_is_refused_before_it_is_built(client, listing, monkeypatch):
    monkeypatch.setattr("pricetree_service.api.bodies.from_json", lambda _: pytest.fail("it was parsed"))
    response = client.post(BATCH, content=b'{"listings":[%s]}' % listing)
    assert response.status_code == 413
    assert "2,500,000 keys and values" in response.json()["detail"]


@pytest.mark.parametrize(
    "text",
    [";".join(["ab"] * 1_000), "[{}]".format(" ".join(["'a'"] * 999)), "nan " * 900 + "ab", "[[%s0]]" % ("[]," * 500)],
    ids=["separators", "numpy", "gaps", "nested"],
)
def test_texts_that_would_become_too_many_tags_are_refused_before_they_are_split(client, text, monkeypatch):
    monkeypatch.setattr("pricetree_models.schema.validate.split_tags", lambda _: pytest.fail("it was split"))
    rows = 3_000
    data = (len(text).to_bytes(4, "little") + text.encode()) * rows
    tensor = {"name": "Amenities", "shape": [rows], "datatype": "BYTES", "parameters": {"binary_data_size": len(data)}}
    head = json.dumps({"inputs": [tensor]}).encode()
    headers = {"Inference-Header-Content-Length": str(len(head)), "Content-Encoding": "gzip"}
    response = client.post("/v2/models/demo/infer", content=gzip.compress(head + data, 1), headers=headers)
    assert response.status_code == 413
    assert "1,500,000 items" in response.json()["error"]
    for name in ("amenities", "Amenities"):
        assert client.post(BATCH, json={"listings": [{name: text}] * rows}).status_code == 413


@given(
    st.lists(st.sampled_from([*"ab ,;|'\"[]{}():\n", "None", "nan", "'a'", '"b"', ", ", "c(", "np.str_("])).map("".join)
)
def test_no_text_has_more_tags_than_were_counted(text):
    assert len(split_tags(text) or ()) <= max_tag_count(text)


def test_the_largest_batch_of_full_listings_is_priced_whole(client):
    amenities = [f"Amenity, number {number}" for number in range(60)]
    listings = [row | {"amenities": amenities, "beds": 2} for row in requests(sample_market(50))]
    alone = [served_model("tree").predict(listing) for listing in listings]
    assert all(prediction["warnings"] for prediction in alone)
    assert client.post(BATCH, json={"listings": listings * 200}).json()["predictions"] == alone * 200
    assert max_tag_count(json.dumps(amenities)) * 10_000 < MAX_TAGS_IN_TEXTS, "they would pass as texts too"


def test_unknown_names_beside_the_listings_get_no_error_each(client):
    body = json.dumps(dict.fromkeys(map(str, range(100_000)), 0) | {"listings": []})
    assert peak_megabytes(lambda: client.post(BATCH, content=body)) < 30
    assert {fault["code"] for fault in client.post(BATCH, content=body).json()["errors"]} == {"unknown_field"}


@pytest.mark.parametrize(
    "listing",
    [
        {"amenities": "ab;" * 500_000},
        {"amenities": "[%s0]" % ("[]," * 500_000)},
        {"amenities": dict.fromkeys(map(str, range(100_000)), 7)},
        {"instant_bookable": "ab " * 500_000},
        {"bedrooms": "1" * 400_000 + "x"},  # This would take an hour, if a pattern could match digits in two ways.
    ],
    ids=["tags", "lists", "object", "flag", "digits"],
)
def test_an_overlong_value_is_refused_without_being_taken_apart(listing):
    model = served_model("tree")
    model.price([{}]).answers()  # Loads the kernels.
    results = []
    assert peak_megabytes(lambda: results.extend(model.price([listing]).answers())) < 5
    assert isinstance(results[0], BadListing)


def test_text_that_unfolds_is_encoded_a_little_at_a_time():
    model = served_model("tree")
    listing = SHORT | {"name": UNFOLDS * 2_000, "amenities": [f"{number}{UNFOLDS * 490}" for number in range(100)]}
    model.predict(listing)
    assert peak_megabytes(lambda: ask.what_if(model, listing, [{}] * 100)) < 25


DOUBTFUL = {"bedrooms": 99, "accommodates": 99, "beds": 1, "availability_30": 1, "property_type": "x"}


@pytest.mark.parametrize(
    ("listing", "query"),
    [
        (dict.fromkeys(string.ascii_lowercase[:20], 0), ""),
        (DOUBTFUL | {"bathrooms": 40, "availability_60": 1, "minimum_nights": 999}, ""),
        ({"bedrooms": 1} | {"minimum_nigths" + "_" * count: 0 for count in range(20)}, "?ignore_unknown=true"),
    ],
    ids=["faults", "warnings", "typos"],
)
def test_a_batchs_answer_stays_near_three_times_its_request(client, listing, query, monkeypatch):
    monkeypatch.setattr("pricetree_service.api.routes.answer_budget.SHARED_BYTES", 30_000)
    body = json.dumps({"listings": [listing] * 400 + [SHORT | {"beds": 1}]})
    response = client.post(BATCH + query, content=body)
    assert len(response.content) < 3 * len(body) + 30_000

    first, *_, brief, ordinary = response.json()["predictions"]
    alone = client.post(f"{DEMO}/predict{query}", json=listing).json()
    assert ordinary == served_model("tree").predict(SHORT | {"beds": 1})
    if "error" in first:
        assert first["error"] == alone
        assert brief["error"]["detail"] == SEND_IT_ALONE
        assert [(fault["field"], fault["code"]) for fault in brief["error"]["errors"]] == [("a", "unknown_field")]
    else:
        assert first["warnings"] == alone["warnings"]
        assert brief["price"] == alone["price"]
        assert {one["code"] for one in brief["warnings"]} == {one["code"] for one in alone["warnings"]}


def test_a_what_if_does_not_multiply_its_warnings(client, monkeypatch):
    monkeypatch.setattr("pricetree_service.api.routes.answer_budget.SHARED_BYTES", 30_000)
    change = {"add_amenities": ["Wifi"] * 30}
    response = client.post(f"{DEMO}/what-if", json={"listing": FULL | DOUBTFUL, "changes": [change] * 200})
    assert len(response.content) < 200_000
    first, *_, last = response.json()["scenarios"]
    assert [warning["code"] for warning in first["warnings"]].count("no_change") == 20
    assert last["warnings"][0]["message"] == SEND_IT_ALONE


def test_a_path_does_not_repeat_a_padded_label():
    listing = {"property_type": "Entire loft" + " " * 480, "neighbourhood": "Old Town" + " " * 490}
    paths = ask.decision_path(served_model("random-forest"), listing, source="model", limit=100)
    values = [step["value"] for path in paths["paths"] for step in path["steps"]]
    assert max(len(value) for value in values if isinstance(value, str)) == 80


@pytest.fixture
def leaves_the_loop(client, monkeypatch):
    """Posts, and says whether a thread other than the event loop's did the work."""
    threads = []
    accept = Checker.accept
    monkeypatch.setattr(Checker, "accept", lambda *given: threads.append(threading.get_ident()) or accept(*given))
    monkeypatch.setattr("pricetree_service.api.scheduler.MAX_SECONDS_ON_LOOP", 60)

    def post(route, body):
        assert client.post(f"{DEMO}/{route}", json=body).is_success
        return threads[-1] != client.portal.call(threading.get_ident)

    return post


def test_work_leaves_the_event_loop_by_its_cost(leaves_the_loop):
    assert not leaves_the_loop("predict", FULL)
    assert not leaves_the_loop("what-if", {"listing": FULL, "changes": [{}] * 3})
    assert not leaves_the_loop("decision-path?source=model", SHORT)
    assert leaves_the_loop("what-if", {"listing": FULL, "changes": [{}] * 200})
    assert leaves_the_loop("decision-path?source=model&limit=1000", SHORT)
    assert leaves_the_loop("predict/batch", {"listings": [{"beds": 1}] * 50})
    assert leaves_the_loop("predict", SHORT | {"description": "a" * 20_000})


def test_a_route_that_turns_out_slow_leaves_the_event_loop_for_a_while(leaves_the_loop, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("pricetree_service.api.scheduler.monotonic", lambda: clock[0])
    monkeypatch.setattr("pricetree_service.api.scheduler.MAX_SECONDS_ON_LOOP", 0)
    assert not leaves_the_loop("explain", FULL)
    assert leaves_the_loop("explain", FULL)
    assert not leaves_the_loop("predict", FULL)
    clock[0] = 3600
    assert not leaves_the_loop("explain", FULL)
