"""The Open Inference Protocol: through Triton's own client, and with requests that no client would build."""

import gzip
import json
import struct
import zlib

import ml_dtypes
import numpy as np
import pytest
import sqlalchemy as sa
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from pricetree_models.fit.job import train_and_pack
from pricetree_models.fit.train_options import Options
from pricetree_models.sample import sample_market
from pricetree_service.api import model_cache
from pricetree_service.api.inference.tensors import shortest_decimals
from pricetree_service.refs import Ref
from pricetree_service.registry import Registry, archives
from pricetree_service.registry.tables import versions
from support import FULL, dataset_of, eventually, python_block, serving, store

INFER = "/v2/models/demo/infer"
JSON_LENGTH = "Inference-Header-Content-Length"


@pytest.fixture
def client(sqlite_url, connect):
    registry = Registry(sqlite_url)
    store(registry)
    return connect(registry)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A real server with two versions and a key. It is an httpx client, with Triton's as `triton`."""
    url = f"sqlite:///{tmp_path_factory.mktemp('registry')}/registry.db"
    registry = Registry(url)
    store(registry)
    store(registry, algorithm="ridge")
    key = {"Authorization": f"Bearer {registry.keys.create('platform', 'admin')}"}
    with serving(url) as http, triton.InferenceServerClient(f"127.0.0.1:{http.base_url.port}") as tritons:
        http.headers.update(key)
        http.put("/v1/models/demo/aliases/staging", json={"version": 2}).raise_for_status()
        http.triton = tritons
        http.key = key
        yield http


def inputs(binary=True, **arrays):
    tensors = []
    for name, array in arrays.items():
        tensor = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
        tensors.append(tensor.set_data_from_numpy(array, binary_data=binary))
    return tensors


def texts(*values):
    return np.fromiter(values, object)


def infer(server, tensors, **options):
    return server.triton.infer("demo", tensors, headers=dict(server.key), **options)


def single(client, listing, ref="demo", **params):
    return client.post(f"/v1/models/{ref}/predict", json=listing, params=params).raise_for_status().json()


def tensor(name, data, datatype="FP64", **more):
    return {"name": name, "shape": [len(data)], "datatype": datatype, "data": data} | more


def outputs(response):
    assert response.status_code == 200, response.text
    return {output["name"]: output["data"] for output in response.json()["outputs"]}


def test_tritons_client_finds_health_and_metadata(server):
    assert server.triton.is_server_live()
    assert server.triton.is_server_ready()
    assert server.triton.get_server_metadata(server.key)["extensions"] == ["binary_tensor_data"]
    assert server.get("/v2/").json() == server.get("/v2").json()
    assert server.triton.is_model_ready("demo", "staging", headers=server.key)
    assert not server.triton.is_model_ready("demo", "3", headers=server.key)
    assert not server.triton.is_model_ready("demo"), "a model's name is data, and needs a key"

    metadata = server.triton.get_model_metadata("demo", headers=server.key)
    assert metadata["versions"] == ["1", "2"]
    datatypes = {one["name"]: one["datatype"] for one in metadata["inputs"]}
    assert [datatypes[name] for name in ("beds", "host_is_superhost", "amenities")] == ["FP64", "BOOL", "BYTES"]
    answered = infer(server, inputs(bedrooms=np.ones(1))).get_response()["outputs"]
    assert [(one["name"], one["datatype"]) for one in answered] == [
        (one["name"], one["datatype"]) for one in metadata["outputs"]
    ]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("shape", [(4,), (4, 1)])
def test_each_row_gets_the_single_routes_answer(server, binary, shape):
    big_id = 2**63 - 1
    arrays = {
        "latitude": np.array([40.001, 40.001, np.nan, 40.001], np.float32),
        "longitude": np.array([-29.998, -29.998, np.nan, -29.998]),
        "room_type": texts("Entire home/apt", "castle", None, "private"),
        "guests": np.array([4, 2, 3, 2], np.uint8),
        "host_is_superhost": np.array([True, False, False, True]),
        "amenities": texts('["Wifi", "Pool"]', "", np.nan, ["Kitchen", "Pool"]),
        "neighbourhood": texts("Old Town", "", "", "Škofja"),
        "id": np.array([big_id, 2, 3, 4]),
    }
    result = infer(server, inputs(binary, **{name: array.reshape(shape) for name, array in arrays.items()}))

    common = {"latitude": 40.001, "longitude": -29.998, "host_is_superhost": True}
    listings = {
        0: common
        | {"room_type": "Entire home/apt", "guests": 4, "amenities": ["Wifi", "Pool"], "neighbourhood": "Old Town"},
        2: {"guests": 3, "host_is_superhost": False},
        3: common | {"room_type": "private", "guests": 2, "amenities": ["Kitchen", "Pool"], "neighbourhood": "Škofja"},
    }
    for row, listing in listings.items():
        expected = single(server, listing | {"id": int(arrays["id"][row])})
        for name in ("estimate", "low", "high"):
            assert result.as_numpy(name)[row] == expected["price"][name]
        assert result.as_numpy("category")[row].decode() == expected["category"]["label"]
        assert result.as_numpy("probability_high")[row] == expected["category"]["probabilities"]["high"]
        codes = [f"{warning['code']}:{warning['field']}" for warning in expected["warnings"]]
        assert result.as_numpy("warnings")[row].decode().split() == codes
    assert b"unseen_value:neighbourhood" in result.as_numpy("warnings")[3]
    assert result.as_numpy("id").tolist() == [b"%d" % big_id, b"2", b"3", b"4"]
    assert np.isnan(result.as_numpy("estimate")[1])
    assert [b"castle" in error for error in result.as_numpy("error")] == [False, True, False, False]
    parameters = result.get_response()["parameters"]
    assert parameters.pop("first_error").startswith("Row 1: room_type must be")
    assert parameters == {"refused_listings": 1, "coverage": 0.8, "currency": "EUR"}


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"])
def test_every_numeric_type_is_a_number(server, dtype):
    expected = single(server, {"bedrooms": 3})["price"]["estimate"]
    for binary in (True, False):
        assert infer(server, inputs(binary, bedrooms=np.array([3], dtype))).as_numpy("estimate") == [expected]


@pytest.mark.parametrize(
    ("dtype", "binary"), [("f4", True), ("f4", False), ("f2", True), ("f2", False), (ml_dtypes.bfloat16, True)]
)
def test_a_narrow_float_is_the_decimal_that_was_meant(server, dtype, binary):
    [error] = infer(server, inputs(binary, bedrooms=np.array([4.8], dtype))).as_numpy("error")
    assert error.endswith(b"not 4.8.")


def test_shortest_decimals_are_those_that_numpy_prints():
    random = np.random.default_rng(0)
    narrow = (random.normal(size=3000) * 10.0 ** random.integers(-4, 7, 3000)).astype(np.float32)
    narrow = np.append(narrow, np.float32([0, np.nan, np.inf, 2**31 - 1]))
    np.testing.assert_array_equal(shortest_decimals(narrow.astype(float), 24), narrow.astype(str).astype(float))
    assert shortest_decimals(np.array([48.85661412]), 24) == [48.85661412], "JSON's further digits are kept"


def test_versions_aliases_requested_outputs_and_parameters(server):
    tensors = inputs(True, bedrooms=np.array([2.0])) + inputs(False, room_type=texts("Private room"))
    listing = {"bedrooms": 2, "room_type": "Private room"}
    wanted = [triton.InferRequestedOutput("percentile_90"), triton.InferRequestedOutput("low", binary_data=False)]
    options = {"parameters": {"coverage": 0.5, "percentiles": True}, "request_id": "abc", "priority": 1}
    for version, number in {"": "1", "2": "2", "staging": "2"}.items():
        result = infer(server, tensors, model_version=version, outputs=wanted, **options)
        expected = single(server, listing, f"demo:{number}", coverage=0.5, percentiles=True)["price"]
        response = result.get_response()
        assert (response["id"], response["model_version"]) == ("abc", number)
        assert [("data" in one, one["name"]) for one in response["outputs"]] == [
            (False, "percentile_90"),
            (True, "low"),
        ]
        assert result.as_numpy("low") == [expected["low"]]
        assert result.as_numpy("percentile_90") == [expected["percentiles"]["90"]]


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_compressed_bodies(server, algorithm):
    tensors = inputs(bedrooms=np.arange(10_000.0) % 4, beds=np.random.default_rng(0).integers(1, 4, 10_000))
    packed = infer(server, tensors, request_compression_algorithm=algorithm, response_compression_algorithm=algorithm)
    np.testing.assert_array_equal(packed.as_numpy("estimate"), infer(server, tensors).as_numpy("estimate"))


def test_tritons_client_shows_the_reason_for_an_error(server):
    with pytest.raises(InferenceServerException, match=r"^\[401\] This service needs a key"):
        server.triton.infer("demo", inputs(bedrooms=np.ones(1)))
    with pytest.raises(InferenceServerException, match=r"^\[422\] 'bedroms' is not a field. Did you mean 'bedrooms'"):
        infer(server, inputs(bedroms=np.ones(1)))
    with pytest.raises(InferenceServerException, match="FP32 loses digits"):
        infer(server, inputs(bedrooms=np.ones(1), id=np.array([123456789], np.float32)))
    too_many_headers = server.post(INFER, headers={f"x-{number}": "1" for number in range(300)})
    assert (too_many_headers.status_code, list(too_many_headers.json())) == (431, ["error"])


def test_ids_are_exact_and_a_bad_text_fails_only_its_row(server):
    ids = np.array([2**64 - 1, 2**53 + 1], np.uint64)
    for binary in (True, False):
        result = infer(server, inputs(binary, bedrooms=np.ones(2), id=ids))
        assert result.as_numpy("id").tolist() == [b"18446744073709551615", b"9007199254740993"]
        assert result.get_response()["parameters"]["refused_listings"] == 0
    result = infer(server, inputs(bedrooms=np.ones(2), name=texts(b"Caf\xe9", "Café")))
    assert np.isnan(result.as_numpy("estimate")).tolist() == [True, False]


def test_json_has_null_for_no_price_and_may_be_nested(client):
    nested = tensor("bedrooms", [[2], [None], [-1], ["x"]], shape=[4, 1])
    answer = outputs(client.post(INFER, json={"inputs": [nested, tensor("bathrooms", [1, 1, 1, 1], "INT32")]}))
    priced = [single(client, {"bedrooms": bedrooms, "bathrooms": 1})["price"]["estimate"] for bedrooms in (2, None)]
    assert answer["estimate"] == [*priced, None, None]
    assert answer["category"][2:] == ["", ""]
    assert answer["error"][:2] == ["", ""]
    assert outputs(client.post(INFER, json={"inputs": [tensor("bedrooms", [])]}))["estimate"] == []


def test_a_few_rows_are_answered_as_among_many(client):
    def answer(copies):
        columns = {
            "guests": [2, None, 4],
            "bedrooms": [1, 2, None],
            "neighbourhood": ["Atlantis", "", "Old Town"],
            "listing_id": [None, 7.0, "b"],
            "bathroms": [None, 1, None],
        }
        tensors = [tensor(name, values * copies) for name, values in columns.items()]
        parameters = {"percentiles": True, "coverage": 0.6, "ignore_unknown": True}
        return outputs(client.post(INFER, json={"inputs": tensors, "parameters": parameters}))

    few = answer(1)
    assert few["id"] == ["", "7", "b"]
    assert few["warnings"] == ["unseen_value:neighbourhood", "misspelt_field:bathroms", ""]
    assert {name: values * 20 for name, values in few.items()} == answer(20)


def test_an_outputs_own_choice_overrides_binary_data_output(client):
    wanted = [{"name": "category"}, {"name": "low", "parameters": {"binary_data": False}}]
    body = {"inputs": [tensor("bathrooms", [1])], "outputs": wanted, "parameters": {"binary_data_output": True}}
    response = client.post(INFER, json=body)
    length = int(response.headers[JSON_LENGTH])
    label = single(client, {"bathrooms": 1})["category"]["label"].encode()
    assert response.headers["content-type"] == "application/octet-stream"
    assert response.content[length:] == struct.pack("<I", len(label)) + label
    assert ["data" in one for one in json.loads(response.content[:length])["outputs"]] == [False, True]


def test_a_label_model_has_no_price_outputs(client, connect, cli, tmp_path):
    client = connect(client.service.registry, prediction_log=tmp_path / "log")
    trained = train_and_pack(dataset_of(sample_market(200), target="room_type"), "rooms", Options(algorithm="tree"))
    client.service.registry.versions.add("rooms", trained.card, trained.archive, "tester")
    body = {"inputs": [tensor("accommodates", [1, 6])]}
    answer = outputs(client.post("/v2/models/rooms/infer", json=body))
    expected = [single(client, {"accommodates": guests}, "rooms")["category"]["label"] for guests in (1, 6)]
    assert answer["category"] == expected
    assert list(answer) == [one["name"] for one in client.get("/v2/models/rooms").json()["outputs"]]
    refused = client.post("/v2/models/rooms/infer", json=body | {"outputs": [{"name": "estimate"}]})
    assert "'estimate' is not an output" in refused.json()["error"]

    client.service.prediction_log.close()
    logged = list(map(json.loads, cli("log", tmp_path / "log", "--json").out.splitlines()))
    probabilities = [answer[f"probability_{label}"][row] for row, label in enumerate(expected)]
    assert [row["probability"] for row in logged] == probabilities * 2
    assert "estimate" not in logged[0]


BATHROOMS = tensor("bathrooms", [1])


def binary_tensor(name, datatype, rows, size):
    return {"name": name, "shape": [rows], "datatype": datatype, "parameters": {"binary_data_size": size}}


def test_a_malformed_request_is_named(client):
    cases = [
        ({"inputs": []}, b"", "at least 1 item"),
        ({"inputs": [BATHROOMS | {"datatype": "FP128"}]}, b"", "'FP128'"),
        ({"inputs": [BATHROOMS | {"shape": [-1]}]}, b"", "shape.0"),
        ({"inputs": [BATHROOMS | {"shape": []}]}, b"", "[n] or [n, 1]"),
        ({"inputs": [tensor("input-0", [1, 2], shape=[1, 2])]}, b"", "a tensor for each field"),
        ({"inputs": [BATHROOMS | {"shape": [2]}]}, b"", "1 values for the shape [2]"),
        ({"inputs": [tensor("bathrooms", [[1, 2]], shape=[1, 1])]}, b"", "not one value in each row"),
        ({"inputs": [BATHROOMS, tensor("bedrooms", [1, 2])]}, b"", "'bedrooms' has 2 rows, but the first has 1"),
        ({"inputs": [BATHROOMS, BATHROOMS]}, b"", "more than once"),
        ({"inputs": [BATHROOMS | {"data": None}]}, b"", "either data or"),
        ({"inputs": [binary_tensor("bathrooms", "INT8", 2**62, 1)]}, b"1", "over the limit of 10,000"),
        (
            {"inputs": [binary_tensor("bathrooms", "FP32", 1, 8)]},
            bytes(8),
            "8 bytes, but FP32 of the shape [1] takes 4",
        ),
        ({"inputs": [binary_tensor("bathrooms", "FP32", 1, 4)]}, bytes(5), "add up to 4, but 5 bytes follow"),
        ({"inputs": [binary_tensor("name", "BYTES", 1, 5)]}, b"\xff\xff\xff\xffa", "not the 1 texts"),
        ({"inputs": [binary_tensor("name", "BYTES", 2, 5)]}, b"\x01\0\0\0a", "not the 2 texts"),
        ({"inputs": [binary_tensor("name", "BYTES", 1, 6)]}, b"\x01\0\0\0ab", "not the 1 texts"),
        ({"inputs": [BATHROOMS], "outputs": [{"name": "price"}]}, b"", "Ask for estimate, low, high"),
        ({"inputs": [BATHROOMS], "parameters": {"coverage": 80}}, b"", "parameters.coverage"),
        ({"inputs": [BATHROOMS], "parameters": {"coverge": 0.5}}, b"", "Did you mean 'coverage'?"),
        ({"inputs": [BATHROOMS | {"parameters": {"shared_memory_region": "a"}}]}, b"", "not supported"),
    ]
    for body, binary, message in cases:
        text = json.dumps(body).encode()
        response = client.post(INFER, content=text + binary, headers={JSON_LENGTH: str(len(text))})
        assert response.status_code == 422, message
        assert message in response.json()["error"]


def test_every_error_has_the_protocols_form(client, connect):
    body = json.dumps({"inputs": [BATHROOMS]}).encode()
    bomb = gzip.compress(bytes(2**25 + 1), 1)
    under_root = connect(client.service.registry, root_path="/prices")
    stranger = connect(client.service.registry, peer="192.0.2.1")

    def post(content, header=None, value=None):
        return client.post(INFER, content=content, headers={header: value} if header else {})

    cases = [
        (stranger.get("/v2/models/demo"), 401, "needs a key"),
        (client.get("/v2/models/nowhere/ready"), 404, "demo"),
        (client.post("/v2/models/demo/versions/7/infer", content=body), 404, "7"),
        (client.get("/v2/repository/index"), 404, "Not Found"),
        (under_root.get("/prices/v2/nothing"), 404, "Not Found"),
        (client.get(INFER), 405, "Not Allowed"),
        (post(bytes(2**25 + 1)), 413, "32 MiB"),
        (post(bomb, "Content-Encoding", "gzip"), 413, "32 MiB"),
        (post(zlib.compress(body)[:-6], "Content-Encoding", "deflate"), 422, "cut off"),
        (post(body, "Content-Encoding", "gzip"), 422, "not the gzip"),
        (post(body, "Content-Encoding", "br"), 422, "'br' is not supported"),
        (post(body + b"\0\0"), 422, JSON_LENGTH),
        (post(body, JSON_LENGTH, "999"), 422, "'999'"),
        (post(body, JSON_LENGTH, "-1"), 422, "'-1'"),
    ]
    for response, status, message in cases:
        assert (response.status_code, list(response.json())) == (status, ["error"]), message
        assert message in response.json()["error"]
        assert response.headers["content-type"] == "application/json"


def test_readiness_tells_of_a_model_that_will_not_load(client, connect):
    registry = client.service.registry
    store(registry, "broken")
    with registry.database.writing() as connection:
        connection.execute(sa.update(versions).where(versions.c.name == "broken").values(checksum="0" * 64))
    fresh = connect(registry)
    assert fresh.get("/health/ready").status_code == 200
    assert fresh.get("/v2/models/demo/ready").json() == {"name": "demo", "ready": True}
    assert fresh.get("/v2/models/broken/ready").status_code == 503
    not_ready = fresh.get("/v2/health/ready")
    assert not_ready.status_code == 503
    assert "broken" not in not_ready.text

    store(registry, "broken")
    registry.aliases.promote(Ref("broken", 2), "live", "tester")
    eventually(lambda: fresh.get("/v2/health/ready").json().get("ready"))


def test_a_server_is_ready_again_once_a_passing_failure_is_over(client, connect, monkeypatch):
    def fail(_stored):
        raise MemoryError

    monkeypatch.setattr(model_cache, "RETRY_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(archives, "load", fail)
        fresh = connect(client.service.registry)
        assert fresh.get("/v2/health/ready").status_code == 503
    eventually(lambda: fresh.get("/v2/health/ready").is_success)


def test_tensors_are_counted_in_the_metrics(client):
    tensors = [tensor("bathrooms", [1, 1, -1]), tensor("neighbourhood", ["Atlantis"] * 3, "BYTES")]
    client.post(INFER, json={"inputs": tensors})
    metrics = client.get("/metrics").text
    route = 'model="demo",route="/v2/models/{ref}/infer"'
    assert f'pricetree_requests_total{{{route},status="200"}} 1.0' in metrics
    assert f'pricetree_warnings_total{{code="unseen_value",{route}}} 2.0' in metrics
    assert 'pricetree_refused_listings_total{model="demo"} 1.0' in metrics
    assert 'pricetree_estimate_ratio_count{model="demo"} 2.0' in metrics


def test_many_errors_do_not_swell_the_answer(client):
    names = [name for name, value in FULL.items() if isinstance(value, int)]
    tensors = [tensor(name, [-1] * 4000, "INT8") for name in names]
    errors = outputs(client.post(INFER, json={"inputs": tensors}))["error"]
    assert errors[0].count("not -1") == len(names)
    assert errors[-1] == "invalid_value:accommodates Send it alone for details."


def test_the_manuals_example_runs(server):
    code = python_block("inference-protocol.md").replace("8000", str(server.base_url.port))
    names = {"key": server.key}
    exec(code.replace("room_type])", "room_type], headers=key)"), names)
    names["client"].close()
    assert (names["result"].as_numpy("estimate") > 0).all()


def test_a_printed_gap_is_a_label_where_training_saw_it(client):
    rows = [{"garage": ["None", "double"][row % 2], "rent": 100 + 50 * (row % 2) + row % 7} for row in range(40)]
    table = train_and_pack(dataset_of(rows, target="rent"), "rents", Options(algorithm="ridge"))
    client.service.registry.versions.add("rents", table.card, table.archive, "tester")
    tensor = {"name": "garage", "shape": [2], "datatype": "BYTES", "data": ["None", "nan"]}
    estimates = client.post("/v2/models/rents/infer", json={"inputs": [tensor]}).json()["outputs"][0]["data"]
    alone = client.post("/v1/models/rents/predict", json={"garage": "None"}).json()
    assert estimates == [alone["price"]["estimate"], None]
