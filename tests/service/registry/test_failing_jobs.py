"""Training jobs that race, are killed or fill the disk, on both databases."""

import json
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

from pricetree_models.sample import sample_market, write_sample
from support import PRICETREE, served_model, store


def train_arguments(tmp_path):
    file = write_sample(tmp_path / "market.csv", sample_market(60))
    return ["train", str(file), "--name", "demo", "--algorithm", "median", "--json"]


def numbers(registry):
    return [one.version for one in registry.versions.summaries()]


def test_eight_jobs_start_at_once_on_an_empty_database(database_url, tmp_path):
    served_model("median")  # Compiles the kernels once, not eight times.
    command = [*PRICETREE, *train_arguments(tmp_path)]
    jobs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(8)]
    results = [json.loads(process.communicate()[0]) for process in jobs]
    assert sorted((one["version"], one["live"]) for one in results) == [(number, number == 1) for number in range(1, 9)]


def test_a_job_that_is_killed_mid_write_leaves_no_version(registry, tmp_path):
    store(registry)
    code = (
        "import os, sqlalchemy as sa; from pricetree_service.cli import main\n"
        "die = lambda connection, cursor, sql, *_: 'INTO versions' in sql and os.kill(os.getpid(), 9)\n"
        "sa.event.listen(sa.Engine, 'after_cursor_execute', die)\n"
        "main()"
    )
    assert subprocess.run([sys.executable, "-c", code, *train_arguments(tmp_path)]).returncode == -signal.SIGKILL
    assert numbers(registry) == [1]
    assert store(registry) == 2


def test_a_full_disk_leaves_no_version(registry, tmp_path):
    served_model("median")
    store(registry)

    def fill():
        size = Path(tmp_path, "data", "registry.db").stat().st_size
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    if not registry.database.is_sqlite:  # The server's own error, raised after it has taken the row.
        with registry.database.writing() as connection:
            connection.exec_driver_sql(
                "CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';"
                "CREATE TRIGGER full_disk AFTER INSERT ON versions EXECUTE FUNCTION full_disk()"
            )
    limit = fill if registry.database.is_sqlite else None
    result = subprocess.run([*PRICETREE, *train_arguments(tmp_path)], preexec_fn=limit, capture_output=True, text=True)
    assert result.returncode == 1
    assert numbers(registry) == [1]
    assert re.search("^Error: The registry .* disk", result.stderr, re.MULTILINE)
    assert not re.search("Traceback|secret-word", result.stderr)
