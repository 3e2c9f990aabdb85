"""A real server. It runs in a thread, where tests can lower its limits and look at its connections."""

import socket
import threading
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import pytest
import uvicorn

from pricetree_service.api import bodies
from pricetree_service.api.app import create_app
from pricetree_service.api.service import Service
from pricetree_service.api.transport import connection
from pricetree_service.api.transport.workers import UVICORN_OPTIONS
from pricetree_service.registry import Registry
from pricetree_service.settings import Settings
from support import eventually, store


@contextmanager
def listening(database_url, **settings):
    registry = Registry(database_url)
    store(registry)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bodies, "BODY_SLOTS", {bodies.SMALL_BODY_BYTES: 2, bodies.MAX_BODY_BYTES: 1})
        service = Service(Settings(**{"access_log": False} | settings), registry)
    running = uvicorn.Server(uvicorn.Config(create_app(service), **UVICORN_OPTIONS))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**14)  # So that unread answers stay in the server.
        thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: running.started)
        yield service, listener.getsockname(), running.server_state.connections
        running.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with listening(f"sqlite:///{tmp_path_factory.mktemp('registry')}/registry.db") as running:
        yield running


@pytest.fixture
def server(shared_server, sqlite_url, monkeypatch, request):
    """With a parameter, which is more settings, the test has a server and a registry of its own."""
    monkeypatch.setattr(connection, "CHECK_SECONDS", 0.02)
    # A busy machine must not send a request another way than the test expects.
    monkeypatch.setattr("pricetree_service.api.scheduler.MAX_SECONDS_ON_LOOP", 60)
    with ExitStack() as stack:
        running = shared_server
        if hasattr(request, "param"):
            running = stack.enter_context(listening(sqlite_url, **request.param))
        service, address, connections = running

        def send(data=b""):
            client = stack.enter_context(socket.create_connection(address, timeout=30))
            with suppress(ConnectionError):
                client.sendall(data)
            return client

        yield SimpleNamespace(send=send, connections=connections, service=service)
    eventually(lambda: not connections, "the end of the test's connections")
