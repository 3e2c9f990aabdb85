"""HTTP as bytes on a socket, for what no client library would send."""

import json
from http.client import HTTPResponse
from types import SimpleNamespace

from support import SHORT

LIVE = b"GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n"
LISTING = json.dumps(SHORT).encode()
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
