"""One model for each market, here and on a Dask cluster."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
from distributed import Client

from pricetree_models.sample import sample_market, write_sample
from support import PRICETREE, eventually, free_port, running, served_model

pytestmark = pytest.mark.long


@pytest.fixture
def file(tmp_path):
    sizes = {"São Paulo": 150, "New York": 140, "Oslo": 130, "Lima": 120, "Hamlet": 5, "": 3}
    rows = [
        row | {"region": city, "longitude": row["longitude"] + len(city)}
        for city in sizes
        for row in sample_market(sizes[city])
    ]
    return write_sample(tmp_path / "world.csv", rows)


def check(result):
    outcomes = {one["model"]: one.get("version") or one["error"][:11] for one in result["markets"]}
    assert outcomes == {"w-hamlet": "Only 5 rows", "w-lima": 1, "w-new-york": 1, "w-oslo": 1, "w-sao-paulo": 1}
    assert result["rows_without_market"] == 3


def test_a_market_that_fails_does_not_stop_the_others(cli, file):
    check(cli("train", file, "--per", "region", "--name", "w", "--algorithm", "ridge", "--json", code=1).json())
    assert cli("show", "w-oslo", "--json").json()["data"]["rows_used"] == 130


def test_a_cluster_survives_the_loss_of_a_worker(file, tmp_path):
    served_model()
    address, dask = f"tcp://127.0.0.1:{free_port()}", [sys.executable, "-m", "dask"]
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(running([*dask, "scheduler", "--host", address, *local], cwd=tmp_path))
        worker = [*dask, "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", *local]
        workers = [stack.enter_context(running([*worker, "--name", name], cwd=tmp_path)) for name in "ab"]
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        command = [*PRICETREE, "train", file, "--per", "region", "--name", "w", "--scheduler", address, "--json"]
        job = stack.enter_context(running(command, stdout=subprocess.PIPE))
        eventually(lambda: all(client.processing().values()), "work on both workers")
        workers[0].kill()
        check(json.loads(job.communicate(timeout=300)[0]))


def test_a_local_worker_that_dies_costs_no_market(file):
    command = [*PRICETREE, "train", file, "--per", "region", "--name", "w", "--algorithm", "ridge", "--json"]
    with running(command, stdout=subprocess.PIPE, env=os.environ | {"LOKY_MAX_CPU_COUNT": "2"}) as job:
        children = psutil.Process(job.pid).children
        eventually(lambda: [child for child in children() if "LokyProcess" in str(child.cmdline())])[0].kill()
        check(json.loads(job.communicate(timeout=300)[0]))
