"""What clients can do to a real server through its socket. It runs in a thread, where tests can lower its limits."""

import json
import select
import socket
import threading
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from types import SimpleNamespace

import pytest
import uvicorn

from pricetree_service.api import bodies, body_slots, connections, service
from pricetree_service.api.app import create_app
from pricetree_service.api.server import UVICORN_OPTIONS
from pricetree_service.registry import Registry
from pricetree_service.settings import Settings
from support import SHORT, eventually, served_model, store

LIVE = b"GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n"
LISTING = json.dumps(SHORT).encode()
H2C = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA\r\n"
LARGE_BATCH = json.dumps({"listings": [SHORT | {"id": "x" * 500}] * 2_000}).encode()  # As is its answer.


def post(body, route=b"predict", headers=b"", chunked=False):
    head = b"POST /v1/models/demo/%s HTTP/1.1\r\nHost: localhost\r\n%s" % (route, headers)
    if chunked:
        return head + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    return head + b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def answer(client):
    """Reads unbuffered, so that the next answer stays in the socket."""
    response = HTTPResponse(SimpleNamespace(makefile=lambda mode: client.makefile(mode, buffering=1)))
    response.begin()
    return response.status, json.loads(response.read())


def is_closed(client):
    try:
        return client.recv(1) == b""
    except ConnectionResetError:
        return True


@pytest.fixture
def server(sqlite_url, monkeypatch, request):
    """Its parameter, if any, is more settings."""
    monkeypatch.setattr(connections, "CHECK_SECONDS", 0.02)
    monkeypatch.setattr(service, "BODY_SLOTS", {bodies.SMALL_BODY_BYTES: 2, bodies.MAX_BODY_BYTES: 1})
    registry = Registry(sqlite_url)
    store(registry)
    worker = service.Service(Settings(**{"access_log": False} | getattr(request, "param", {})), registry)
    running = uvicorn.Server(uvicorn.Config(create_app(worker), **UVICORN_OPTIONS))
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as clients:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**14)  # So that unread answers stay in the server.
        thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: running.started)

        def send(data=b""):
            client = clients.enter_context(socket.create_connection(listener.getsockname(), timeout=30))
            with suppress(ConnectionError):
                client.sendall(data)
            return client

        yield SimpleNamespace(send=send, connections=running.server_state.connections, service=worker)
        clients.close()
        running.should_exit = True
        thread.join()


@pytest.mark.parametrize("chunked", [False, True])
def test_an_offer_of_http2_is_declined_and_the_body_is_read(server, chunked):
    expected = (200, {"model": "demo", "version": 1, **served_model("linear").predict(SHORT)})
    request = post(LISTING, headers=H2C, chunked=chunked)
    client = server.send(request * 2)
    assert [answer(client), answer(client)] == [expected] * 2

    head, _, body = request.partition(b"\r\n\r\n")
    client.sendall(head + b"\r\nExpect: 100-continue\r\n\r\n")
    assert b"100 Continue" in client.recv(100)
    client.sendall(body)
    assert answer(client) == expected

    client.sendall(post(LARGE_BATCH, b"predict/batch", H2C, chunked))
    assert len(answer(client)[1]["predictions"]) == 2_000


@pytest.mark.parametrize(
    "data", [b"CONNECT localhost:80 HTTP/1.1\r\n\r\n", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x16"]
)
def test_another_protocol_is_refused(server, data):
    assert server.send(data).makefile("rb").read().startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize(
    "data",
    [
        post(LISTING, headers=b"A: %s\r\n" % (b"a" * 33_000)),
        post(LISTING, headers=b"A: b\r\n" * 201),
        b"GET /" + b"a" * 33_000,
        b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 201 + b"A",
        post(LISTING, chunked=True)[:-2] + b"Trailer: " + b"a" * 70_000,
    ],
    ids=["long", "many", "endless", "endlessly many", "trailer"],
)
def test_a_head_past_its_limit_is_refused(server, data):
    assert answer(server.send(post(LISTING.ljust(40_000), headers=b"Cookie: %s\r\n" % (b"a" * 30_000))))[0] == 200
    client = server.send(data)
    status, problem = answer(client)
    assert status == 431
    assert "32 KiB or 200 headers" in problem["detail"]
    assert is_closed(client)


def test_a_head_has_a_deadline_and_an_idle_connection_a_longer_one(server, monkeypatch):
    idle = server.send(LIVE)
    half_of_a_second_request = server.send(LIVE + LIVE[:20])
    too_large = post(b" " * (2**20 + 1))
    refused_and_stalled = server.send(too_large[:200])
    refused_and_sent = server.send(too_large)
    statuses = [answer(client)[0] for client in (idle, half_of_a_second_request, refused_and_stalled, refused_and_sent)]
    assert statuses == [200, 200, 413, 413]
    refused_and_sent.sendall(LIVE)
    assert answer(refused_and_sent)[0] == 200

    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.3)
    silent = server.send()
    trickling = server.send(b"GET /")
    while not select.select([trickling], [], [], 0.05)[0]:
        trickling.sendall(b"a")
    assert [answer(client)[0] for client in (trickling, half_of_a_second_request)] == [408, 408]
    assert all(map(is_closed, (silent, trickling, half_of_a_second_request, refused_and_stalled)))

    idle.sendall(LIVE + b"\r\n")
    assert answer(idle)[0] == 200
    assert connections.KEEP_ALIVE_SECONDS > 600
    monkeypatch.setattr(connections, "KEEP_ALIVE_SECONDS", 0)
    assert is_closed(idle)


@pytest.mark.parametrize("route", [b"predict", b"predict/batch"])
def test_a_body_has_a_deadline(server, route, monkeypatch):
    monkeypatch.setattr(bodies, "BODY_SECONDS", 0.05)
    client = server.send(post(LISTING, route)[:-1])
    assert answer(client)[0] == 408
    assert is_closed(client)


@pytest.mark.parametrize("data", [b"", LIVE[:20], LIVE, post(LISTING)[:-1]], ids=["silent", "half", "idle", "stalled"])
def test_connections_that_wait_make_room_for_new_ones(server, data, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 10)
    for _ in range(30):
        server.send(data)
    assert answer(server.send(post(LISTING)))[0] == 200
    assert len(server.connections) <= 10


def test_a_long_pipeline_is_cut_after_a_whole_answer(server):
    received = server.send(LIVE * 100).makefile("rb").read()
    assert received.count(b'{"status":"ok"}') == 1 + connections.MAX_PIPELINED
    assert b"connection: close" in received.rpartition(b"HTTP/1.1")[2]


def test_an_unread_answer_holds_no_slot_and_is_dropped_in_the_end(server, monkeypatch):
    request = post(LARGE_BATCH, b"predict/batch")
    for _ in range(3):
        server.send(request * 2)
    reader = server.send(request)
    assert answer(reader)[0] == 200
    monkeypatch.setattr(connections, "UNREAD_SECONDS", 0.05)
    eventually(lambda: len(server.connections) == 1)


def test_unread_answers_have_a_bound_together(server, monkeypatch):
    monkeypatch.setattr(connections, "MAX_UNREAD_BYTES", 4 * 2**20)
    for _ in range(6):
        client = server.send(post(LARGE_BATCH, b"predict/batch"))
        client.recv(1, socket.MSG_PEEK)
    assert answer(client)[0] == 200
    assert len(server.connections) <= 3


def test_large_bodies_wait_for_a_slot_and_small_ones_do_not(server, monkeypatch):
    monkeypatch.setattr(body_slots, "MAX_WAITING", 1)
    request = post(LISTING.ljust(100_000))
    stalled = [server.send(request[:-1]) for _ in range(2)]
    _size, slots = server.service.body_slots.tiers[0]
    eventually(slots.locked)
    late = [server.send(request) for _ in range(2)]
    [refused], _, _ = select.select(late, [], [], 30)
    assert answer(refused)[0] == 503
    assert answer(server.send(post(b'{"listings": [%s]}' % LISTING, b"predict/batch")))[0] == 200

    stalled[0].close()
    late.remove(refused)
    assert answer(late[0])[0] == 200


def test_an_idle_connection_holds_no_version(server):
    assert answer(server.send(post(LISTING)))[0] == 200
    [connection] = server.connections
    assert server.service.model_cache.get("demo") not in connection.scope.values()
