"""What clients can do to a real server through its socket."""

import gzip
import json
import re
import resource
import select
import socket
import subprocess
import sys

import pytest
from raw_http import LARGE_BATCH, LISTING, LIVE, answer, is_closed, post

from pricetree_service.api import bodies
from pricetree_service.api.transport import connection as connections
from support import SHORT, eventually, served_model

SMALL_BATCH = json.dumps({"listings": [SHORT] * 30}).encode()  # It is priced in a thread.
H2C = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA\r\n"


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
    monkeypatch.setattr(connections, "DISCARD_SECONDS", 0.3)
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
@pytest.mark.parametrize("lacking", [1, len(LISTING)])
def test_a_body_has_a_deadline(server, route, lacking, monkeypatch):
    monkeypatch.setattr(bodies, "BODY_SECONDS", 0.05)
    client = server.send(post(LISTING, route)[:-lacking])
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
    monkeypatch.setattr(bodies, "MAX_WAITING", 1)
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


@pytest.mark.parametrize("headers", [b"", b"Content-Encoding: identity\r\n"], ids=["fast path", "ASGI"])
def test_an_idle_connection_holds_no_version(server, headers):
    model = server.service.model_cache.get("demo")
    references = sys.getrefcount(model)
    assert answer(server.send(post(LISTING, headers=headers)))[0] == 200
    eventually(lambda: sys.getrefcount(model) <= references)


def statuses(client):
    """Of all the answers up to the connection's end, which must be no reset."""
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", client.makefile("rb").read())]


@pytest.mark.parametrize("route", [b"predict", b"predict/batch"])
@pytest.mark.parametrize("host", [b"Host: prices.example\r\n", b""])
def test_a_trailer_is_no_header(server, route, host):
    request = post(LISTING, route, chunked=True).replace(b"Host: localhost\r\n", host)
    assert answer(server.send(request[:-2] + b"Host: localhost\r\n\r\n"))[0] == 401
    assert answer(server.send(post(LISTING, chunked=True)[:-2] + b"Via: proxy\r\n\r\n"))[0] == 200


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", []),
        (post(LISTING), [200]),
        (LIVE, [200]),
        (post(LARGE_BATCH, b"predict/batch"), [200]),
        (post(LISTING) + post(b"{") + LIVE, [200, 422, 200]),
        (post(LISTING)[:-1], [400]),
        (post(LISTING) + LIVE[:20], [200, 400]),
        (post(LISTING) + post(LISTING)[:-1], [200, 400]),
    ],
    ids=["nothing", "fast path", "ASGI", "thread", "pipeline", "cut body", "then a cut head", "then a cut body"],
)
def test_a_client_that_half_closes_gets_its_answers(server, data, expected):
    client = server.send(data)
    client.shutdown(socket.SHUT_WR)
    assert statuses(client) == expected


@pytest.mark.parametrize("good", [[post(LISTING)], [LIVE, post(LISTING), post(SMALL_BATCH, b"predict/batch")]], ids=len)
@pytest.mark.parametrize(
    ("bad", "status"),
    [
        (b"\x00junk", 400),
        (b"GET / HTTP/1.1\r\nno header\r\n\r\n", 400),
        (post(LISTING, chunked=True)[:-5] + b"no length\r\n", 400),
        (b"CONNECT localhost:80 HTTP/1.1\r\n\r\n", 400),
        (post(LISTING, headers=b"A: b\r\n" * 201), 431),
    ],
    ids=["junk", "header", "chunk", "connect", "large head"],
)
def test_good_requests_are_answered_before_a_malformed_one(server, good, bad, status):
    assert statuses(server.send(b"".join(good) + bad)) == [200] * len(good) + [status]


def test_a_refused_request_whose_body_turns_out_malformed_gets_one_answer(server):
    client = server.send(post(LISTING, headers=b"Via: proxy\r\n", chunked=True)[:-5])
    assert answer(client)[0] == 401
    client.sendall(b"no length\r\n")
    assert statuses(client) == []


@pytest.mark.parametrize(
    ("headers", "route", "status"),
    [(b"Via: proxy\r\n", b"predict/batch", 401), (b"", b"predict", 413), (b"A: b\r\n" * 201, b"predict", 431)],
    ids=["key", "size", "head"],
)
def test_a_refusal_reaches_a_client_that_first_sends_all_of_a_large_body(server, headers, route, status):
    client = server.send()
    client.sendall(post(bytes(20 * 2**20), route, headers + b"Connection: close\r\n"))
    assert statuses(client) == [status]


def test_the_rest_of_a_refused_body_is_discarded_only_for_a_while(server, monkeypatch):
    client = server.send(post(bytes(2**21), headers=b"Connection: close\r\n")[:1000])
    assert statuses(client) == [413]
    [connection] = server.connections
    assert connection.transport.is_lingering
    monkeypatch.setattr(connections, "DISCARD_SECONDS", 0.05)

    def is_cut_off():
        try:
            client.sendall(b"more")
        except ConnectionError:
            return True

    eventually(is_cut_off)


def test_a_shutdown_does_not_wait_for_the_rest_of_a_refused_body(server, monkeypatch):
    monkeypatch.setattr(connections, "DISCARD_SECONDS", 3600)
    assert statuses(server.send(post(bytes(2**21), headers=b"Connection: close\r\n")[:1000])) == [413]
    [connection] = server.connections
    connection.loop.call_soon_threadsafe(connection.shutdown)
    eventually(lambda: not server.connections)


def test_a_connection_is_idle_after_a_compressed_request(server, monkeypatch):
    request = post(gzip.compress(LISTING), headers=b"Content-Encoding: gzip\r\n")
    client = server.send(request)
    assert answer(client)[0] == 200
    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.1)
    monkeypatch.setattr(connections, "DISCARD_SECONDS", 0.1)
    for _ in range(2):  # So that those deadlines have passed twice.
        assert is_closed(server.send())
    client.sendall(post(LISTING, headers=b"Content-Encoding: gzip\r\n"))
    assert answer(client)[0] == 422


@pytest.mark.parametrize(("hard", "expected"), [(4_100, connections.MAX_CONNECTIONS), (1_024, 462)])
def test_connections_stay_within_the_limit_on_open_files(hard, expected):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] in range(hard):
        pytest.skip("needs a higher limit on open files")
    code = f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, {hard}))\n"
    code += "from pricetree_service.api.transport.connection import connection_limit\n"
    code += "print(connection_limit(), resource.getrlimit(resource.RLIMIT_NOFILE)[0])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [str(expected), str(hard)]
