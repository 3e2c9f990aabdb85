"""A request that is answered at once, alone or with others, gets what the way through ASGI gives."""

import json
import threading
import time
from http.client import HTTPResponse
from types import SimpleNamespace

import pytest
from raw_http import LARGE_BATCH, LISTING, LIVE, answer, is_closed, post

from pricetree_models.estimators.predictor import Predictor
from pricetree_models.served import ServedModel
from pricetree_service.api.inference.inputs import example_tensors
from pricetree_service.api.routes import scoring_base
from pricetree_service.api.transport import connection as connections
from pricetree_service.registry import Registry
from support import FULL, SHORT, eventually, served_model, store

own_server = pytest.mark.parametrize("server", [{}], indirect=True, ids=[""])


def head_and_body(client):
    response = HTTPResponse(client)
    response.begin()
    headers = dict(response.getheaders())
    del headers["date"]
    return response.status, headers, response.read()


@pytest.mark.parametrize("route", [b"predict?coverage=0.5", b"explain", b"comparables"])
def test_both_ways_give_the_same_answer_and_count_it_once(server, route):
    path = route.partition(b"?")[0].decode()
    counter = f'pricetree_requests_total{{model="demo",route="/v1/models/{{ref}}/{path}",status="200"}}'

    def counted():
        lines = server.service.metrics.render().decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(counter))

    earlier = counted()
    own_id = b"X-Request-ID: abc\r\n"
    client = server.send(post(LISTING, route, own_id))
    at_once = head_and_body(client)
    [connection] = server.connections
    assert connection.cycle is None

    client.sendall(post(LISTING, route, own_id + b"Connection: close\r\n"))
    status, headers, body = head_and_body(client)
    assert headers.pop("connection") == "close"
    assert is_closed(client)
    assert at_once == (200, headers, body) == (status, headers, body)
    assert counted() == earlier + 2


TENSORS = {"inputs": [{"name": "bedrooms", "shape": [2], "datatype": "FP64", "data": [2, -1]}]}


@pytest.mark.parametrize(
    "request_",
    [
        post(b'{"listings": [%s, 7]}' % LISTING, b"predict/batch"),
        post(json.dumps(TENSORS).encode(), b"infer").replace(b"/v1/", b"/v2/"),
        post(json.dumps(TENSORS | {"parameters": {"binary_data_output": True}}).encode(), b"infer").replace(
            b"/v1/", b"/v2/"
        ),
    ],
    ids=["batch", "tensors", "binary tensors"],
)
def test_a_small_batch_takes_the_fast_path_too(server, request_):
    client = server.send(request_.replace(b"Host:", b"X-Request-ID: abc\r\nHost:"))
    at_once = head_and_body(client)
    [connection] = server.connections
    assert connection.cycle is None
    client.sendall(request_.replace(b"Host:", b"X-Request-ID: abc\r\nContent-Encoding: identity\r\nHost:"))
    assert head_and_body(client) == at_once
    assert (at_once[0], connection.cycle.response_complete) == (200, True)


@own_server
def test_a_key_is_needed_and_errors_are_as_usual(server, sqlite_url):
    secret = Registry(sqlite_url).keys.create("ada", "read")
    server.service.auth.refresh()
    key = b"Authorization: Bearer %s\r\n" % secret.encode()
    client = server.send()
    requests = [
        (post(LISTING, headers=key), 200),
        (post(LISTING), 401),
        (post(LISTING, headers=b"Authorization: Bearer wrong\r\n"), 401),
        (post(b'{"bedrooms": "many"}', headers=key), 422),
        (post(LISTING, b"predict?coverage=2", key), 422),
        (post(LISTING, headers=key).replace(b"demo", b"none"), 404),
        (post(LISTING, headers=key).replace(b"demo", b"demo%3A1"), 200),
        (post(LISTING, headers=key).replace(b"POST", b"PUT"), 403),
    ]
    for request, status in requests:
        client.sendall(request)
        assert answer(client)[0] == status


def test_a_pipeline_keeps_its_order_and_its_bound(server):
    requests = [post(json.dumps(SHORT | {"id": number}).encode()) for number in range(50)]
    client = server.send(LIVE + requests[0])
    assert [answer(client)[1].get("id") for _ in range(2)] == [None, 0]

    client.sendall(b"".join(requests))
    answered = 1 + connections.MAX_PIPELINED
    assert [answer(client)[1]["id"] for _ in range(answered)] == list(range(answered))
    assert is_closed(client)


def test_a_connection_is_idle_after_such_an_answer(server, monkeypatch):
    idle = server.send(post(LISTING))
    stalled = server.send(post(LISTING) + LIVE[:20])
    assert [answer(idle)[0], answer(stalled)[0]] == [200, 200]
    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.1)
    assert answer(stalled)[0] == 408
    idle.sendall(post(LISTING))
    assert answer(idle)[0] == 200
    monkeypatch.setattr(connections, "KEEP_ALIVE_SECONDS", 0)
    assert is_closed(idle)


def arriving_together(server, requests, read=answer):
    """Each on a connection of its own, while the event loop is held up."""
    earlier = len(server.connections)
    clients = [server.send() for _ in requests]
    eventually(lambda: len(server.connections) == earlier + len(clients))
    barrier = threading.Barrier(2)
    next(iter(server.connections)).loop.call_soon_threadsafe(lambda: [barrier.wait(), barrier.wait()])
    barrier.wait()
    for client, request in zip(clients, requests, strict=True):
        client.sendall(request)
    barrier.wait()
    return list(map(read, clients))


def alone(server, request):
    return answer(server.send(request))


@pytest.mark.parametrize("route", [b"predict", b"explain", b"review", b"decision-path"])
def test_requests_that_arrive_together_are_scored_together_and_get_their_own_answers(server, route, monkeypatch):
    bodies = [listing | {"id": size, "accommodates": size} for size in (1, 2, 40) for listing in (SHORT, FULL)]
    if route == b"review":
        bodies = [{"listing": listing, "price": 90 + 10 * number} for number, listing in enumerate(bodies)]
    queries = [b"?ignore_unknown=true", b"?coverage=0.5&percentiles=true" if route != b"decision-path" else b""]
    requests = [post(json.dumps(body).encode(), route + query) for body in bodies for query in queries]
    expected = [alone(server, request) for request in requests]
    assert {status for status, _ in expected} == {200}

    sizes = []
    score = Predictor.score
    monkeypatch.setattr(Predictor, "score", lambda *given: sizes.append(len(given[1])) or score(*given))
    assert arriving_together(server, requests) == expected
    assert sizes == [6, 6]


def infer(listing, **keys):
    body = json.dumps(example_tensors(listing) | keys).encode()
    return post(body, b"infer", b"X-Request-ID: abc\r\n").replace(b"/v1/", b"/v2/")


def test_tensors_of_one_listing_are_scored_together_and_answered_as_by_column(server, monkeypatch):
    with_percentiles = {"percentiles": True, "coverage": 0.5}
    requests = [
        infer(SHORT),
        infer(SHORT | {"id": "a7", "accommodates": 40}, id="mine"),
        infer(SHORT | {"bedrooms": None}, parameters={"binary_data_output": True}),
        infer(SHORT, outputs=[{"name": "low", "parameters": {"binary_data": True}}, {"name": "category"}]),
        infer(SHORT, parameters=with_percentiles),
        infer({"bedrooms": 1}, parameters=with_percentiles | {"binary_data_output": True}),
    ]
    through_asgi = [request.replace(b"Host:", b"Content-Encoding: identity\r\nHost:") for request in requests]
    expected = [head_and_body(server.send(request)) for request in through_asgi]
    assert {status for status, _headers, _body in expected} == {200}

    sizes = []
    score = Predictor.score
    monkeypatch.setattr(Predictor, "score", lambda *given: sizes.append(len(given[1])) or score(*given))
    assert arriving_together(server, requests, head_and_body) == expected
    assert sorted(sizes) == [2, 4]


def test_such_a_request_is_logged_as_it_would_be_by_column(server, tmp_path, monkeypatch, cli):
    lines = []
    log = SimpleNamespace(add=lambda _model, _listings, make_line: lines.append(make_line()))
    monkeypatch.setattr(server.service, "prediction_log", log)
    request = infer(SHORT | {"accommodates": 40}, id="mine")
    alone(server, request)
    alone(server, request.replace(b"Host:", b"Content-Encoding: identity\r\nHost:"))
    assert [type(json.loads(line)["listings"]) for line in lines] == [list, dict]

    (tmp_path / "log" / "demo").mkdir(parents=True)
    (tmp_path / "log" / "demo" / "demo-20270104T192207.416564Z-43d43973.jsonl").write_bytes(b"".join(lines))
    by_row, by_column = map(json.loads, cli("log", tmp_path / "log", "--json").out.splitlines())
    assert by_row | {"time": None} == by_column | {"time": None}
    assert (by_row["inference_id"], by_row["route"], by_row["accommodates"]) == ("mine", "infer", 40)


def test_bad_tensors_among_others_fail_alone(server):
    requests = [infer(SHORT), infer({"bedrooms": -1}), infer({"rooms": 1}), infer(SHORT, parameters={"coverage": 2})]
    (_, good), (_, refused), *others = arriving_together(server, requests)
    assert (good["parameters"]["refused_listings"], refused["parameters"]["refused_listings"]) == (0, 1)
    assert [status for status, _ in others] == [422, 422]


def test_a_bad_request_among_others_fails_alone(server):
    bodies = [LISTING, b'{"bedrooms": "many"}', b'{"bedrooms": 1}', b"[]"]
    for requests in [list(map(post, bodies)), [post(LISTING), post(b"{"), LIVE, post(b'{"bedrooms": 3}')]]:
        answers = arriving_together(server, requests)
        assert answers == [alone(server, request) for request in requests]
        assert answers[0] == (200, {"model": "demo", "version": 1, **served_model("linear").predict(SHORT)})
        assert answers[1][0] == 422


@own_server
def test_after_a_slow_one_the_others_leave_the_event_loop(server, monkeypatch):
    threads = []
    explain = ServedModel.explain

    def slowly(*given, **options):
        threads.append(threading.get_ident())
        busy_until = time.thread_time() + 0.02
        while time.thread_time() < busy_until:
            pass
        return explain(*given, **options)

    monkeypatch.setattr(ServedModel, "explain", slowly)
    monkeypatch.setattr("pricetree_service.api.scheduler.MAX_SECONDS_ON_LOOP", 0.005)
    monkeypatch.setattr("pricetree_service.api.scheduler._BACK_OFF_FACTOR", 10_000)
    assert [status for status, _ in arriving_together(server, [post(LISTING, b"explain")] * 4)] == [200] * 4
    assert threads.count(threads[0]) == 1


def test_bad_requests_do_not_cost_the_others_the_fast_path(server):
    bodies = [b"{", b'{"bedrooms": "many"}', LISTING] * 3
    assert [status for status, _ in arriving_together(server, list(map(post, bodies)))] == [422, 422, 200] * 3
    assert [connection.cycle for connection in server.connections].count(None) == 3


@pytest.mark.parametrize("server", [{"cors_origins": "https://app.example"}], indirect=True)
def test_allowing_origins_leaves_other_callers_the_fast_path(server):
    request = post(LISTING, headers=b"X-Request-ID: abc\r\n")
    client = server.send(request)
    at_once = head_and_body(client)
    [connection] = server.connections
    assert connection.cycle is None

    client.sendall(request.replace(b"Host:", b"Origin: https://app.example\r\nHost:"))
    status, headers, body = head_and_body(client)
    assert headers.pop("access-control-allow-origin") == "https://app.example"
    assert "X-Request-ID" in headers.pop("access-control-expose-headers")
    assert (status, headers, body) == at_once


@pytest.mark.parametrize("server", [{"access_log": True}], indirect=True)
def test_each_caller_keeps_its_version_key_and_id(server, sqlite_url, monkeypatch):
    registry = Registry(sqlite_url)
    store(registry, algorithm="tree")
    for ref in ("demo:1", "demo:2"):
        server.service.model_cache.get_or_load(ref)
    callers = {"ada": 1, "bob": 2, "cy": 1, "di": 2}
    requests = []
    for name, version in callers.items():
        headers = f"Authorization: Bearer {registry.keys.create(name, 'read')}\r\nX-Request-ID: {name}\r\n"
        requests.append(post(LISTING, headers=headers.encode()).replace(b"demo", b"demo:%d" % version, 1))
    server.service.auth.refresh()
    lines = []
    logged = []
    monkeypatch.setattr(server.service.log, "enqueue", lines.append)
    monkeypatch.setattr(
        server.service, "prediction_log", SimpleNamespace(add=lambda *given: logged.append(json.loads(given[2]())))
    )

    answers = arriving_together(server, requests, head_and_body)
    assert all(connection.cycle is None for connection in server.connections)
    assert {headers["x-request-id"]: json.loads(body)["version"] for _, headers, body in answers} == callers
    assert [headers["x-request-id"] for _, headers, _ in answers] == list(callers)
    assert {line["request_id"]: line["version"] for line in logged} == callers
    found = {(line["request_id"], line["key"], line["version"]) for line in lines if line["event"] == "request"}
    assert found == {(name, name, version) for name, version in callers.items()}


def test_a_body_in_chunks_is_whole_and_http_1_0_is_closed(server):
    expected = alone(server, post(LISTING))
    head = post(LISTING, chunked=True).partition(b"\r\n\r\n")[0]
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in (LISTING[:5], LISTING[5:], b""))
    assert alone(server, head + b"\r\n\r\n" + chunks) == expected

    client = server.send(post(LISTING, headers=b"Connection: keep-alive\r\n").replace(b"HTTP/1.1", b"HTTP/1.0"))
    assert head_and_body(client)[1]["connection"] == "close"


def test_two_reads_and_a_shutdown_in_one_turn_lose_no_request(server):
    client = server.send()
    [connection] = eventually(lambda: list(server.connections))
    request = post(LISTING)

    def one_turn():
        connection.data_received(request[:20])
        connection.data_received(request[20:])
        connection.shutdown()

    connection.loop.call_soon_threadsafe(one_turn)
    assert answer(client)[0] == 200
    assert is_closed(client)


def test_no_answer_overtakes_one_that_is_still_worked_on(server, monkeypatch):
    release = threading.Event()
    price = ServedModel.price
    monkeypatch.setattr(ServedModel, "price", lambda *given, **_: release.wait(30) and price(*given))
    client = server.send(post(json.dumps({"listings": [SHORT] * 30}).encode(), b"predict/batch"))
    [connection] = eventually(lambda: [one for one in list(server.connections) if one.cycle])
    client.sendall(post(LISTING))
    eventually(lambda: connection._heads == 2)
    release.set()
    assert ["predictions" in answer(client)[1] for _ in range(2)] == [True, False]


def test_a_client_that_does_not_read_gets_no_more_answers_queued(server):
    client = server.send(post(LARGE_BATCH, b"predict/batch"))
    [connection] = eventually(lambda: [one for one in list(server.connections) if one.flow.write_paused])
    first = connection.cycle
    client.sendall(post(LISTING))
    eventually(lambda: connection._heads == 2)
    assert alone(server, LIVE)[0] == 200  # The event loop has had a turn since.
    assert connection.cycle is not first
    assert not connection.cycle.response_complete


@pytest.mark.parametrize(
    ("route", "body"),
    [(b"predict", LISTING.ljust(20_000)), (b"what-if", json.dumps({"listing": SHORT, "changes": [{}] * 30}).encode())],
    ids=["size", "work"],
)
def test_costly_work_is_left_to_a_thread(server, route, body, monkeypatch):
    threads = []
    dump_json = scoring_base.dump_json
    monkeypatch.setattr(scoring_base, "dump_json", lambda one: threads.append(threading.get_ident()) or dump_json(one))
    assert [alone(server, request)[0] for request in (post(LISTING), post(body, route))] == [200, 200]
    assert len(set(threads)) == 2
