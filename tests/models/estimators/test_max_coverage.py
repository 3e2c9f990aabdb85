"""A coverage that a version's rows cannot support is refused, however it is asked for."""

import pandas as pd
import pytest

import pricetree
from pricetree_models.fit.job import train_and_pack
from pricetree_models.fit.train_options import Options
from pricetree_service.registry import Registry
from support import CASES, read, shared

REFUSAL = "rest on 15 independent errors. Ask for at most 0.88"
NEW_ROWS = CASES / "few-rows-new.csv"


@shared
def of_fifteen_rows():
    return train_and_pack(read(CASES / "few-rows.csv", target="y"), "few", Options())


@pytest.fixture
def few(sqlite_url):
    registry = Registry(sqlite_url)
    registry.versions.add("few", of_fifteen_rows().card, of_fifteen_rows().archive, "tester")
    return registry


def test_the_stored_curve_stops_there():
    [curve] = of_fifteen_rows().card.evaluation.coverage
    assert curve.x == [0.5, 0.6, 0.7, 0.8]


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("predict", {"x": 3}),
        ("predict/batch", {"listings": [{"x": 3}] * 2}),
        ("predict/batch", {"listings": [{"x": 3}] * 50}),
        ("explain", {"x": 3}),
        ("review", {"listing": {"x": 3}, "price": 30}),
        ("what-if", {"listing": {"x": 3}, "changes": [{"x": 4}]}),
    ],
)
def test_the_routes(few, connect, route, body):
    client = connect(few)
    assert client.post(f"/v1/models/few/{route}?coverage=0.88", json=body).status_code == 200
    refused = client.post(f"/v1/models/few/{route}?coverage=0.89", json=body)
    assert refused.status_code == 422
    assert REFUSAL in refused.json()["detail"]


def test_the_inference_protocol(few, connect):
    body = {"inputs": [{"name": "x", "shape": [1], "datatype": "FP64", "data": [3]}], "parameters": {"coverage": 0.99}}
    refused = connect(few).post("/v2/models/few/infer", json=body)
    assert refused.is_client_error
    assert REFUSAL in refused.json()["error"]


@pytest.mark.parametrize("command", ["predict", "review"])
def test_the_commands(few, cli, tmp_path, command):
    output = tmp_path / "out" / "prices.csv"
    output.parent.mkdir()
    assert REFUSAL in cli(command, "few", NEW_ROWS, "--coverage", 0.99, "-o", output, code=1).err
    assert not list(output.parent.iterdir())


@pytest.mark.parametrize("data", [{"x": 3}, pd.DataFrame({"x": [3, 4]})], ids=["row", "frame"])
def test_python(few, data):
    model = pricetree.load("few")
    for question in (model.predict, model.explain):
        with pytest.raises(pricetree.BadOption, match=REFUSAL):
            question(data, coverage=0.99)
