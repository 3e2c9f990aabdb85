"""Ways to make the tests' own PostgreSQL hang instead of failing."""

import socket
import threading
import time
from contextlib import contextmanager, suppress

import psutil
import psycopg
import sqlalchemy as sa


class Proxy:
    """Forwards connections to a database on loopback. `url` leads through it."""

    def __init__(self, database_url):
        target = sa.make_url(database_url)
        self._address = (target.host, target.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._stalled = set()
        self.url = target.set(port=self._listener.getsockname()[1]).render_as_string(hide_password=False)
        self.pause_seconds = 0
        """After each block of 16 KiB."""
        self.on_request = lambda block, client, server: None
        threading.Thread(target=self._accept, daemon=True).start()

    def stall(self, *sockets):
        """From now on, what these sockets send is lost: by default, all that are open. New connections work."""
        self._stalled.update(sockets or self._sockets)

    def close(self):
        for one in [self._listener, *self._sockets]:
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._address)
                self._sockets += [client, server]
                threading.Thread(target=self._forward, args=(client, server, True), daemon=True).start()
                threading.Thread(target=self._forward, args=(server, client, False), daemon=True).start()

    def _forward(self, source, target, is_request):
        with suppress(OSError):
            while block := source.recv(2**14):
                if is_request:
                    self.on_request(block, source, target)
                if source not in self._stalled:
                    target.sendall(block)
                time.sleep(self.pause_seconds)
            if source not in self._stalled:
                target.shutdown(socket.SHUT_WR)


def backends(database_url):
    """The server's processes for the other connections to this database."""
    query = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with psycopg.connect(database_url) as connection:
        return [psutil.Process(pid) for (pid,) in connection.execute(f"{query} AND backend_type = 'client backend'")]


def whole_cluster(database_url):
    postmaster = backends(database_url)[0].parent()
    return [postmaster, *postmaster.children()]


@contextmanager
def frozen(processes):
    try:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()
