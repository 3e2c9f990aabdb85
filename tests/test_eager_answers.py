"""A request that is answered as soon as it is parsed gets what the way through ASGI gives."""

import json
from http.client import HTTPResponse

import pytest

from pricetree_service.api import connections
from pricetree_service.registry import Registry
from support import SHORT
from test_connections import LISTING, LIVE, answer, is_closed, post, server  # noqa: F401


@pytest.fixture
def eager(server, monkeypatch):  # noqa: F811
    monkeypatch.setattr("pricetree_service.api.direct_route.MAX_INLINE_SECONDS", 60)
    return server


def head_and_body(client):
    response = HTTPResponse(client)
    response.begin()
    headers = dict(response.getheaders())
    del headers["date"]
    return response.status, headers, response.read()


@pytest.mark.parametrize("route", [b"predict?coverage=0.5", b"explain", b"comparables"])
def test_both_ways_give_the_same_answer_and_count_it_once(eager, route):
    own_id = b"X-Request-ID: abc\r\n"
    client = eager.send(post(LISTING, route, own_id))
    at_once = head_and_body(client)
    [connection] = eager.connections
    assert connection.cycle is None

    client.sendall(post(LISTING, route, own_id + b"Connection: close\r\n"))
    status, headers, body = head_and_body(client)
    assert headers.pop("connection") == "close"
    assert is_closed(client)
    assert at_once == (200, headers, body) == (status, headers, body)
    path = route.partition(b"?")[0].decode()
    counted = f'pricetree_requests_total{{model="demo",route="/v1/models/{{ref}}/{path}",status="200"}} 2.0'
    assert counted in eager.service.metrics.render().decode()


def test_a_key_is_needed_and_errors_are_as_usual(eager, sqlite_url):
    secret = Registry(sqlite_url).keys.create("ada", "read")
    eager.service.auth.refresh()
    key = b"Authorization: Bearer %s\r\n" % secret.encode()
    client = eager.send()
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


def test_a_pipeline_keeps_its_order_and_its_bound(eager):
    requests = [post(json.dumps(SHORT | {"id": number}).encode()) for number in range(50)]
    client = eager.send(LIVE + requests[0])
    assert [answer(client)[1].get("id") for _ in range(2)] == [None, 0]

    client.sendall(b"".join(requests))
    answered = 2 + connections.MAX_PIPELINED
    assert [answer(client)[1]["id"] for _ in range(answered)] == list(range(answered))
    assert is_closed(client)


def test_a_connection_is_idle_after_such_an_answer(eager, monkeypatch):
    idle = eager.send(post(LISTING))
    stalled = eager.send(post(LISTING) + LIVE[:20])
    assert [answer(idle)[0], answer(stalled)[0]] == [200, 200]
    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.1)
    assert answer(stalled)[0] == 408
    idle.sendall(post(LISTING))
    assert answer(idle)[0] == 200
    monkeypatch.setattr(connections, "KEEP_ALIVE_SECONDS", 0)
    assert is_closed(idle)
