"""What a job leaves behind after `kill -9`: no process, and no file that the next job does not remove."""

import os
import subprocess
import sys
import tempfile

import psutil
import pytest

from pricetree_models.scratch import partial_file, scratch_folder
from support import eventually, running

# Each worker prints a line once it is at work, and would then sleep for an hour.
JOB = """
import multiprocessing, operator, os, time
from pricetree_models import worker_start

def work():
    os.write(1, b"working\\n")
    time.sleep(3600)

def serve():
    import signal
    signal.signal(signal.SIGTERM, lambda *_: os.write(1, b"asked to stop\\n"))
    worker_start._GRACE_SECONDS = 0.5
    worker_start.end_with_parent()
    work()

if __name__ == "__main__":
    {start}
"""
STARTS = {
    "fits": "from pricetree_models.fit.parallel import run_in_parallel; "
    "run_in_parallel([work] * 2, 2, '', lambda *_: None, prefer='processes')",
    "blocks": "from pricetree_models.tables import worker_pool; worker_pool.usable_cores = lambda: 2; "
    "list(worker_pool.map_in_workers(operator.call, iter([work] * 4)))",
    "a server's": "multiprocessing.get_context('spawn').Process(target=serve).start()",
}
HOLDER = """
import sys, time
from pathlib import Path
from pricetree_models.scratch import partial_file, scratch_folder
with scratch_folder() as folder, partial_file(Path(sys.argv[1]), 0o600):
    (folder / "unpacked").write_text("rows")
    print("holding", flush=True)
    time.sleep(3600)
"""


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("workers", STARTS)
def test_workers_end_with_a_killed_parent(workers, tmp_path):
    script = tmp_path / "job.py"
    script.write_text(JOB.format(start=STARTS[workers]))
    with running([sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        assert job.stdout.readline() == b"working\n"
        children = psutil.Process(job.pid).children(recursive=True)
        job.kill()
        eventually(lambda: all(map(has_ended, children)), "the workers' end")
        assert (b"asked to stop" in job.stdout.read()) == (workers == "a server's")


def test_the_next_job_removes_a_killed_ones_files_and_no_others(tmp_path, monkeypatch):
    def run_a_job():
        with scratch_folder(), partial_file(tmp_path, 0o600):
            pass
        return set(tmp_path.iterdir())

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    own = {tmp_path / name for name in ("pricetree-notes", "pricetree-my.scratch", ".pricetree-a.partial")}
    for path in own:
        path.mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with running([sys.executable, "-c", HOLDER, tmp_path], stdout=subprocess.PIPE, env=environment) as job:
        job.stdout.readline()
        assert len(run_a_job() - own) == 2
        job.kill()
        job.wait()
    assert run_a_job() == own
