"""The answers and the errors of the routes that take a listing."""

import csv
import gzip
import json
import zlib

import pytest
from fastapi.testclient import TestClient

from pricetree_models.sample import sample_market, write_sample
from pricetree_service.api.app import create_app
from pricetree_service.api.service import Service
from pricetree_service.registry import Registry
from pricetree_service.settings import Settings
from support import FULL, SHORT, requests, served_model, store

PREDICT = "/v1/models/demo/predict"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """One worker for all these tests, since none changes it."""
    registry = Registry(f"sqlite:///{tmp_path_factory.mktemp('registry')}/registry.db")
    store(registry, algorithm="auto")
    with TestClient(create_app(Service(Settings(), registry)), "http://localhost", client=("127.0.0.1", 1)) as client:
        yield client


def test_the_answer_has_the_documented_shape(client):
    answer = client.post(PREDICT, json=SHORT | {"id": 2**62 + 1}).json()
    assert answer == {"model": "demo", "version": 1, **served_model().predict(SHORT), "id": 2**62 + 1}
    assert list(answer["price"]) == ["estimate", "low", "high", "coverage", "currency"]
    wider = client.post(f"{PREDICT}?coverage=0.95", json=SHORT).json()["price"]
    assert wider["low"] < answer["price"]["low"] < answer["price"]["high"] < wider["high"]


@pytest.mark.parametrize(
    "change",
    [
        {"bedrooms": 2.0},
        {"bedrooms": " 2"},
        {"beds": None, "name": "", "amenities": [], "property_type": "N/A"},
        {"room_type": " entire HOME/apt"},
        {"accommodates": None, "guests": 4, "lat": SHORT["latitude"]},
        {"id": "12", "host_id": "someone"},
    ],
)
def test_other_spellings_get_the_same_price(client, change):
    assert client.post(PREDICT, json=SHORT | change).json()["price"] == served_model().predict(SHORT)["price"]


def test_bathrooms_are_read_from_their_text():
    with_both = SHORT | {"bathrooms": 2, "bathrooms_text": "2 baths"}
    assert (
        served_model().predict(with_both | {"bathrooms": None})["price"] == served_model().predict(with_both)["price"]
    )


def test_a_row_gets_one_price_as_json_in_a_batch_and_from_a_file(client, local, cli, tmp_path):
    rows = sample_market(20) + sample_market(20, seed=3)
    file = write_sample(tmp_path / "rows.csv", rows)
    as_text = list(csv.DictReader(file.read_text().splitlines()))
    alone = [client.post(PREDICT, json=listing).json()["price"]["estimate"] for listing in requests(rows)]
    batch = client.post(f"{PREDICT}/batch?ignore_unknown=true", json={"listings": as_text}).json()["predictions"]
    assert alone == [one["price"]["estimate"] for one in batch]
    assert alone == [float(row["estimate"]) for row in csv.DictReader(cli("predict", "demo", file).out.splitlines())]


@pytest.mark.parametrize(
    ("body", "field", "words"),
    [
        ('{"bedrooms": NaN}', "bedrooms", "not NaN"),
        ('{"bedrooms": 1e999}', "bedrooms", "not inf"),
        ('{"bedrooms": -1}', "bedrooms", "from 0 to 200, not -1"),
        ('{"bedrooms": true}', "bedrooms", "not True"),
        ('{"bedrooms": 1' + "0" * 400 + "}", "bedrooms", "whole number"),
        ('{"review_scores_rating": 95}', "review_scores_rating", "from 0 to 5, not 95"),
        ('{"latitude": 40}', "latitude", "half a position"),
        ('{"latitude": -29.998, "longitude": 40}', "latitude", "market is around latitude"),
        ('{"bedroms": 2}', "bedroms", "Did you mean 'bedrooms'"),
        ('{"guests": 2, "accommodates": 3}', "accommodates", "differ"),
        ('{"room_type": "Tent"}', "room_type", "one of Entire home/apt, Private room"),
        ('{"amenities": [1]}', "amenities", "a list"),
        (json.dumps({"description": "x" * 20_001}), "description", "at most 20,000"),
        ("{}", None, "no usable field"),
        ('{"id": 5, "property_type": "Igloo"}', None, "no usable field"),
        ("[]", None, "must be a JSON object"),
        ("", None, "not JSON"),
        ('{"bedrooms": 2', None, "not JSON"),
        ("[" * 100_000, None, "not JSON"),
        ('{"name": "\\ud800"}', None, "not JSON"),
        (b'{"name": "\xff"}', None, "not JSON"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_gets_a_problem_document(client, body, field, words):
    response = client.post(PREDICT, content=body)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert response.json()["errors"][0]["field"] == field
    assert words in response.json()["detail"]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"property_type": "Igloo"}, "unseen_value"),
        ({"neighbourhood": "Atlantis"}, "unseen_value"),
        ({"bedrooms": 40}, "outside_training"),
        ({"latitude": 40.3}, "far_from_listings"),
        ({"beds": 2}, "from_prior"),
        ({"city": "Atlantis"}, "unused_field"),
        ({"minimum_nigths": 2, "colour": "red"}, "misspelt_field"),
    ],
)
def test_a_doubtful_value_gets_a_warning(client, change, code):
    answer = client.post(f"{PREDICT}?ignore_unknown=true", json=SHORT | change).json()
    assert [warning["code"] for warning in answer["warnings"]] == [code]
    if code == "unseen_value":
        assert answer["price"] == served_model().predict(SHORT | dict.fromkeys(change))["price"]


def test_a_bad_listing_in_a_batch_gets_an_error_in_its_place(client):
    found = client.post(f"{PREDICT}/batch", json={"listings": [SHORT, {"bedrooms": -1}, 7, FULL]}).json()["predictions"]
    assert ["error" in one for one in found] == [False, True, True, False]
    assert found[3] == served_model().predict(FULL)
    assert client.post(f"{PREDICT}/batch", json={"listings": []}).json()["predictions"] == []


def test_limits(client):
    assert "at most 10000" in client.post(f"{PREDICT}/batch", json={"listings": [{}] * 10_001}).json()["detail"]
    assert client.post("/v1/models/demo/what-if", json={"listing": SHORT, "changes": [{}] * 201}).status_code == 422
    assert client.post(PREDICT, content=(b" " * 2**16 for _ in range(17))).status_code == 413
    assert "'coverge' is not known" in client.post(f"{PREDICT}?coverge=0.9", json=SHORT).json()["detail"]


@pytest.mark.parametrize(("route", "mebibytes"), [("predict", 1), ("what-if", 1), ("predict/batch", 32)])
def test_each_route_has_its_body_limit(client, route, mebibytes):
    at_limit = b"[]".ljust(mebibytes * 2**20)
    assert client.post(f"/v1/models/demo/{route}", content=at_limit).status_code == 422  # It was read and parsed.
    assert client.post(f"/v1/models/demo/{route}", content=at_limit + b" ").status_code == 413


def test_a_body_may_be_compressed(client):
    body = json.dumps(SHORT).encode()
    expected = client.post(PREDICT, content=body).json()
    for encoding, content in {"gzip": gzip.compress(body), "Deflate": zlib.compress(body), "UTF-8": body}.items():
        assert client.post(PREDICT, content=content, headers={"Content-Encoding": encoding}).json() == expected
    assert "Content-Encoding: gzip" in client.post(PREDICT, content=gzip.compress(body)).json()["detail"]
    bomb = gzip.compress(body.ljust(2**20 + 1))
    assert client.post(PREDICT, content=bomb, headers={"Content-Encoding": "gzip"}).status_code == 413


def test_a_long_path_does_not_get_past_the_body_limit(client):
    assert client.post(f"/v1/models/{'a' * 400}/predict", content=bytes(2**20 + 1)).status_code == 413
