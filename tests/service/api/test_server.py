"""Workers on a machine that fails them, and what the log then says."""

import socket
import sys

import psutil
import pytest

import support
from pricetree_service.api.observability import metric_files
from pricetree_service.registry import Registry
from support import SHORT, eventually, serving, store

PREDICT = "/v1/models/demo/predict"


@pytest.fixture
def serving_after(sqlite_url, monkeypatch):
    """Starts a server whose first process has run some code."""
    store(Registry(sqlite_url))

    def serve(code, workers):
        command = [sys.executable, "-c", f"{code}; from pricetree_service.cli import main; main()"]
        monkeypatch.setattr(support, "PRICETREE", command)
        return serving(sqlite_url, "--workers", str(workers))

    return serve


def events(client, event):
    return [line for line in client.log() if line["event"] == event]


def test_one_worker_needs_no_temporary_folder(serving_after):
    with serving_after("import tempfile; tempfile.tempdir = '/no/such/folder'", 1) as client:
        assert client.get("/metrics").is_success


@pytest.mark.parametrize(
    "code",
    [
        "import tempfile; tempfile.tempdir = '/no/such/folder'",
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))",
    ],
    ids=["missing", "full"],
)
def test_workers_without_space_for_their_metrics_serve_and_say_so(serving_after, code):
    with serving_after(code, 2) as client:
        assert client.post(PREDICT, json=SHORT).is_success
        assert "TMPDIR" in client.get("/metrics").json()["detail"]
        eventually(lambda: len(events(client, "metrics_unavailable")) == 2)


def test_a_dead_worker_is_replaced_once_it_can_start_and_none_outlives_a_killed_server(
    serving_after, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with serving_after("from pricetree_service.api.transport import workers; workers.RESTART_SECONDS = 0", 2) as client:
        eventually(lambda: len(events(client, "serving")) == 2)
        for _ in range(10):
            client.post(PREDICT, json=SHORT)
        files = list(tmp_path.glob("pricetree-*/histogram_*.db"))
        assert [file.stat().st_size > 2**20 for file in files] == [True, True]
        worker = psutil.Process(int(files[0].stem.rpartition("_")[2]))

        data = tmp_path / "data"
        away = data.rename(tmp_path / "away")
        data.touch()
        worker.kill()
        [failure, *_] = eventually(lambda: events(client, "start_failed"))  # `log` fails on a line that is not JSON.
        assert "registry" in failure["message"]
        death = eventually(lambda: events(client, "worker_died"))[0]
        assert (death["pid"], death["exit_code"]) == (worker.pid, -9)
        assert files[0].stat().st_size < 2**16
        assert 'predict",status="200"} 10.0' in client.get("/metrics").text

        data.unlink()
        away.rename(data)
        eventually(lambda: len(events(client, "serving")) == 3)

        children = psutil.Process(client.process.pid).children()
        [folder] = tmp_path.glob("pricetree-*")
        client.process.kill()
        eventually(lambda: all(map(has_ended, children)), "the workers' end")
        socket.create_server(("127.0.0.1", client.base_url.port)).close()

    # The next server removes what the killed one left.
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv(metric_files.FOLDER_VARIABLE, "")  # So that it is restored.
    with metric_files.shared_folder():
        assert not folder.exists()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
