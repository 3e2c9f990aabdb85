"""A database that hangs, a writer that pauses, and a commit whose answer is lost."""

import json
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import psycopg
import pytest
from stalls import Proxy, backends, frozen, whole_cluster

from pricetree_service.errors import Unavailable
from pricetree_service.refs import Ref
from pricetree_service.registry import Registry
from pricetree_service.registry.deadlines import Deadlines
from pricetree_service.registry.queries import lock_model
from support import SHORT, eventually, serving, store, trained

PREDICT = "/v1/models/demo/predict"
QUICK = Deadlines(connect=2, silence=1, lock=1, long_lock=1, paused_writer=60)


@pytest.fixture
def url(postgres):
    """Of a registry with two versions, of which the second is live."""
    url = postgres.new_database()
    registry = Registry(url)
    store(registry)
    registry.aliases.promote(Ref("demo", store(registry)), "live", "ada")
    registry.database.close()
    return url


@pytest.fixture
def proxy(url):
    with closing(Proxy(url)) as proxy:
        yield proxy


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.mark.parametrize("fault", ["frozen backends", "stalled proxy"])
def test_keys_and_promotions_are_followed_through_a_stall(fault, url, proxy, connect, capfd):
    admin = Registry(url)
    old_key = admin.keys.create("old", "read")
    admin.database.close()
    client = connect(Registry(proxy.url, QUICK))
    if fault == "stalled proxy":
        proxy.stall()
    with frozen(backends(url) if fault == "frozen backends" else []):
        admin.keys.revoke("old")
        new_key = admin.keys.create("new", "read")
        admin.aliases.promote(Ref("demo", 1), "live", "ada")
        eventually(lambda: client.post(PREDICT, json=SHORT, headers=bearer(old_key)).status_code == 401)
        eventually(lambda: client.post(PREDICT, json=SHORT, headers=bearer(new_key)).json().get("version") == 1)
    client.service.log.flush()
    assert '"database_stalled"' in capfd.readouterr().err


def test_a_frozen_cluster_fails_requests_and_lets_the_server_end(url):
    with serving(url) as client, frozen(whole_cluster(url)), ThreadPoolExecutor(60) as pool:
        answers = pool.map(lambda _: client.get("/v1/models").status_code, range(60))
        assert set(answers) == {503}
        assert client.post(PREDICT, json=SHORT).is_success
        eventually(lambda: "database_down" in [line["event"] for line in client.log()])
        assert "secret-word" not in json.dumps(client.log())
        client.process.terminate()
        assert client.process.wait(120) in (0, 128 + signal.SIGTERM)


def test_during_an_outage_only_one_caller_waits_for_the_database(url, proxy):
    registry = Registry(proxy.url, QUICK)
    attempts = []

    def swallow(_block, client, _server):
        attempts.append(client)
        proxy.stall(client)

    def ask(_):
        with pytest.raises(Unavailable, match="timeout"):
            registry.keys.all()

    proxy.on_request = swallow
    ask(None)
    attempts.clear()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(8)))
    assert len(set(attempts)) < 4
    proxy.on_request = lambda *_: None
    assert registry.keys.all() == {}


def test_an_archive_that_keeps_flowing_is_not_cut_short(proxy):
    # Each way takes over two seconds, and no deadline is over one.
    registry = Registry(proxy.url, replace(QUICK, paused_writer=1, long_lock=10))
    archive = random.Random(0).randbytes(2**20)
    proxy.pause_seconds = 0.035
    added = registry.versions.add("large", trained("linear").card, archive, "ada")
    proxy.pause_seconds = 0.02
    assert registry.versions.fetch(Ref("large", added.version)).archive == archive


def test_a_commit_whose_answer_is_lost_is_reported_as_it_went(url, proxy):
    registry = Registry(proxy.url, replace(QUICK, lock=5, paused_writer=1))

    def lose_the_answer(block, _client, server):
        if b"COMMIT\0" in block:
            proxy.stall(server)

    def lose_the_commit(block, client, _server):
        if b"COMMIT\0" in block:
            proxy.stall(client)

    proxy.on_request = lose_the_answer
    assert store(registry) == 3
    proxy.on_request = lose_the_commit
    with pytest.raises(Unavailable, match="is unavailable"):
        store(registry)
    assert registry.versions.models()[0].versions == [1, 2, 3]


def test_a_commit_that_may_still_go_through_is_not_called_failed(proxy):
    registry = Registry(proxy.url, QUICK)

    def hold_the_commit(block, _client, _server):
        if b"COMMIT\0" in block:
            released.wait(60)

    released = threading.Event()
    proxy.on_request = hold_the_commit
    with pytest.raises(Unavailable, match="may or may not be stored"):
        store(registry)
    released.set()
    eventually(lambda: registry.versions.models()[0].versions == [1, 2, 3])


def test_rollback_names_the_lock_of_a_paused_writer(database_url):
    registry = Registry(database_url, QUICK)
    store(registry)
    registry.aliases.promote(Ref("demo", store(registry)), "live", "ada")
    with registry.database.writing() as paused:
        lock_model(paused, "demo")
        if registry.database.is_sqlite:
            message = r"registry\.db is locked: another process"
        else:
            message = f"demo is locked: .* backend {paused.exec_driver_sql('SELECT pg_backend_pid()').scalar()} holds"
        with pytest.raises(Unavailable, match=message):
            registry.aliases.rollback("demo", "live", "bob")
    assert registry.aliases.rollback("demo", "live", "bob").version == 1


def test_rollback_gets_past_a_paused_writer_on_postgres(url):
    registry = Registry(url, Deadlines(paused_writer=1, lock=60))

    def pause_while_rolling_back():
        with registry.database.writing() as paused:
            lock_model(paused, "demo")
            registry.aliases.rollback("demo", "live", "bob")

    with pytest.raises(Unavailable):  # The paused writer learns that it lost its turn.
        pause_while_rolling_back()
    assert registry.versions.resolve(Ref.parse("demo")) == 1


def test_readers_leave_no_queue_behind_a_locked_table(url):
    registry = Registry(url, replace(QUICK, silence=2))
    with psycopg.connect(url) as restore:
        restore.execute("LOCK TABLE api_keys")
        with pytest.raises(Unavailable, match=f"is locked: .* {restore.info.backend_pid} "):
            registry.keys.all()
        assert restore.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone() == (0,)
