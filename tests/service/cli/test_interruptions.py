"""Commands that are stopped by Ctrl-C, a full disk or a cluster without workers."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import pytest
from distributed import LocalCluster
from joblib import Parallel, delayed

from pricetree_models.errors import BadOption, CannotTrain
from pricetree_models.fit import cluster
from pricetree_models.sample import sample_market, write_sample
from pricetree_service.registry import Registry
from support import PRICETREE, eventually, running

# As a terminal does, it signals the job's whole process group.
CTRL_C_AT_WORKER_START = """
import os, signal, sys
if "LokyProcess-1" in sys.orig_argv:
    os.killpg(0, signal.SIGINT)
"""
SIGNAL_IN_COMMIT = """
import signal, sys, sqlalchemy as sa
from pricetree_service.cli import main
commit = sa.engine.default.DefaultDialect.do_commit
def interrupted(*arguments):
    commit(*arguments)
    signal.raise_signal({number})
sa.engine.default.DefaultDialect.do_commit = interrupted
main()
"""


@pytest.fixture
def two_markets(tmp_path):
    return write_sample(tmp_path / "world.csv", [row | {"region": city} for city in "ab" for row in sample_market(60)])


def interrupted_in_commit(number, *arguments, is_ignored=False):
    command = [sys.executable, "-c", SIGNAL_IN_COMMIT.format(number=number), *arguments]
    environment = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
    ignore = partial(signal.signal, number, signal.SIG_IGN) if is_ignored else None
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=ignore, env=environment)
    assert result.returncode == (0 if is_ignored else 128 + number), result.stderr
    return result


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_key_whose_commit_is_interrupted_is_still_printed(number, registry):
    assert interrupted_in_commit(number, "keys", "create", "site").stdout.startswith("pt_")
    assert len(registry.keys.all()) == 1


def test_a_background_job_ignores_ctrl_c_during_a_commit_too():
    assert "Stopping" not in interrupted_in_commit(signal.SIGINT, "keys", "create", "site", is_ignored=True).stderr


def test_a_job_whose_commit_is_interrupted_says_what_it_stored(sqlite_url, two_markets):
    Registry(sqlite_url).versions.models()  # So that the first commit is not that of the tables.
    train = ["train", two_markets, "--name", "w", "--algorithm", "median"]
    assert "Stored w:1" in interrupted_in_commit(signal.SIGINT, *train).stdout
    assert "Stored w-a:1" in interrupted_in_commit(signal.SIGINT, *train, "--per", "region").stderr
    assert [model.name for model in Registry(sqlite_url).versions.models()] == ["w", "w-a"]


def test_ctrl_c_as_workers_start_prints_no_traceback(two_markets, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(CTRL_C_AT_WORKER_START)
    search_path = os.pathsep.join([str(tmp_path), *sys.path])
    environment = os.environ | {"LOKY_MAX_CPU_COUNT": "2", "PYTHONPATH": search_path}
    command = [*PRICETREE, "train", two_markets, "--name", "w", "--per", "region"]
    with running(command, stderr=subprocess.PIPE, text=True, env=environment) as job:
        assert "Traceback" not in job.communicate(timeout=120)[1]
        assert job.returncode == 128 + signal.SIGINT


def test_a_full_disk_leaves_no_part_of_a_sample(tmp_path):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (50_000, 50_000))
    result = subprocess.run([*PRICETREE, "sample", tmp_path / "a.csv"], preexec_fn=limit, capture_output=True)
    assert b"File too large" in result.stderr
    assert list(tmp_path.iterdir()) == []


def local_cluster(workers):
    return LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")


def test_a_cluster_of_one_thread_does_the_work_and_its_loss_is_announced():
    messages = []
    with local_cluster(1) as dask, cluster.on_cluster(dask.scheduler_address, messages.append):
        assert os.getpid() not in Parallel(-1)(delayed(os.getpid)() for _ in range(2))
        assert messages == []
        dask.scale(0)
        assert "has no worker" in eventually(lambda: messages)[0]


def test_a_cluster_that_no_worker_joins_is_an_error(monkeypatch):
    monkeypatch.setattr(cluster, "FIRST_WORKER_SECONDS", 1)
    with local_cluster(0) as dask, ExitStack() as stack, pytest.raises(BadOption, match="No worker joined"):
        stack.enter_context(cluster.on_cluster(dask.scheduler_address))


def test_a_lost_scheduler_is_an_error_that_says_so(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)

    def train_after_the_loss(dask):
        with cluster.on_cluster(dask.scheduler_address):
            dask.close()
            Parallel(-1)(delayed(os.getpid)() for _ in range(2))

    with local_cluster(1) as dask, pytest.raises(CannotTrain, match="scheduler was lost"):
        train_after_the_loss(dask)
