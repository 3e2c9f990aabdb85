"""Helpers that tests import: made-up files, trained versions, and real processes."""

import fcntl
import hashlib
import inspect
import json
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path

import httpx
import pytest

from pricetree_models.fit.job import train_and_pack
from pricetree_models.fit.train_options import Options
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.training_set import DatasetSpec, read_dataset
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.sample_calendar import write_calendar
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"  # Made-up files. Most hold the rows of base.csv, as another program writes them.
RUN_FOLDER = "PRICETREE_TEST_RUN_FOLDER"  # The variable that names where the processes of one run share their work.
PRICETREE = [sys.executable, "-m", "pricetree_service"]
SHORT = {
    "latitude": 40.001,
    "longitude": -29.998,
    "room_type": "Entire home/apt",
    "accommodates": 4,
    "bedrooms": 2,
    "bathrooms": 1,
}
FULL = SHORT | {
    "amenities": ["Wifi", "Kitchen", "Pool"],
    "name": "Luxury loft",
    "neighbourhood": "Old Town",
    "minimum_nights": 2,
}


def needs(found, what):
    """Skips the test without `found`, except where everything must run."""
    if not found:
        (pytest.fail if os.environ.get("PRICETREE_TEST_EVERYTHING") else pytest.skip)(f"needs {what}")
    return found


def shared(function):
    """Like `functools.cache`, for all the processes of one run: the first that needs a result works it out.

    The arguments' `repr` must tell them apart, and the result must pickle. No test may change a result, or ask for
    one while it has patched the code that makes it.
    """
    signature = inspect.signature(function)
    results = {}

    @wraps(function)
    def call(*arguments, **options):
        bound = signature.bind(*arguments, **options)
        bound.apply_defaults()
        key = repr((function.__module__, function.__qualname__, bound.args, sorted(bound.kwargs.items())))
        if key not in results:
            results[key] = _once_in_a_run(key, lambda: function(*arguments, **options))
        return results[key]

    return call


def _once_in_a_run(key, compute):
    path = Path(os.environ[RUN_FOLDER], hashlib.sha256(key.encode()).hexdigest())
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not path.stat().st_size:
            file.write(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def python_block(page):
    """The first Python example on a page of the manual."""
    return (ROOT / "docs" / page).read_text().split("```python\n")[1].split("```")[0]


def real_data(name):
    if not (folder := os.environ.get("PRICETREE_TEST_DATA")):
        pytest.skip("needs PRICETREE_TEST_DATA")
    return str(Path(folder, name).resolve())


def read(*files, features=(), types=None, calendars=(), **options):
    """`options` are those of `DatasetSpec` and of `ReadOptions`."""
    chosen = {name: options.pop(name) for name in list(options) if name in DatasetSpec.__dataclass_fields__}
    spec = DatasetSpec(features=tuple(features), types=types or {}, calendars=list(map(str, calendars)), **chosen)
    return read_dataset(list(map(str, files)), spec, ReadOptions(**options))


def dataset_of(rows, **options):
    with tempfile.TemporaryDirectory() as folder:
        return read(write_sample(Path(folder, "market.csv"), rows), **options)


def dataset_with_calendar(rows, **options):
    with tempfile.TemporaryDirectory() as folder:
        calendar = write_calendar(Path(folder, "calendar.csv"), rows)
        return read(write_sample(Path(folder, "market.csv"), rows), calendars=[calendar], **options)


def fit(dataset, **options):
    """A version that has been through its archive. It takes one thread, as other tests have the other cores."""
    return ServedModel(unpack(train_and_pack(dataset, "test", Options(**options), jobs=1).archive))


@shared
def trained(algorithm="auto", rows=600, calendar=False, **options):
    dataset = dataset_with_calendar(sample_market(rows)) if calendar else dataset_of(sample_market(rows))
    return train_and_pack(dataset, "demo", Options("EUR", algorithm=algorithm, **options), jobs=1)


@cache
def served_model(algorithm="auto", **options):
    return ServedModel(unpack(trained(algorithm, **options).archive))


def store(registry, name="demo", algorithm="linear", **options):
    version = trained(algorithm, **options)
    return registry.versions.add(name, version.card, version.archive, "tester").version


def store_table(registry, name, **options):
    version = trained_table(name, **options)
    registry.versions.add(name, version.card, version.archive, "tester")


@shared
def trained_table(name, **options):
    """A model of a label, from a table whose columns have names that a browser's forms and objects have too."""
    rows = [
        {"hidden": index % 7, "constructor": "abc"[index % 3], "owner": "yes" if index % 7 + index % 3 > 4 else "no"}
        for index in range(84)
    ]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.json")
        table.write_text(json.dumps(rows))
        return train_and_pack(read(table, target="owner"), name, Options(algorithm="tree", **options), jobs=1)


def requests(rows):
    return [{name: value for name, value in row.items() if name != "price"} for row in rows]


def price_of(row):
    return float(row["price"].strip("$").replace(",", ""))


def estimate(model, listing):
    return model.predict(listing)["price"]["estimate"]


def first_example(node):
    return next(iter(node["examples"].values()))["value"]


def try_examples(client, spec, headers):
    """Each route's answer to what the docs prefill, by its path."""
    answers = {}
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            path_parameters = [parameter for parameter in operation.get("parameters", []) if parameter["in"] == "path"]
            names = {parameter["name"]: first_example(parameter) for parameter in path_parameters}
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            example = first_example(body) if body else None
            answers[path] = client.request(method, path.format(**names), json=example, headers=headers)
    return answers


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, what="the condition"):
    """Waits for an outcome. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + 120
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up on {what}"
        time.sleep(0.05)
    return result


@contextmanager
def running(command, **options):
    """A process that is gone afterwards, with its children."""
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        yield process
    finally:
        try:
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(20)
        except ProcessLookupError:
            pass
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def serving(database_url, *options):
    """A client for a real server, with `process`, and `log()` for its lines so far."""
    port, environment = free_port(), os.environ | {"PRICETREE_DATABASE_URL": database_url}
    command = [*PRICETREE, "serve", "--port", str(port), *options]
    with (
        tempfile.NamedTemporaryFile("a") as log,
        running(command, env=environment, stderr=log, stdout=subprocess.DEVNULL) as process,
        # A new connection each time, so that requests reach every worker.
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120, headers={"Connection": "close"}
        ) as client,
    ):
        eventually(lambda: process.poll() is not None or answers(f"{client.base_url}/health/ready"), "the server")
        assert process.poll() is None, Path(log.name).read_text()
        client.process, client.log = process, lambda: list(map(json.loads, Path(log.name).read_text().split("\n")[:-1]))
        yield client


class Postgres:
    """A server of the tests' own, on loopback and on a socket in its folder."""

    def __init__(self):
        programs = [shutil.which("pg_ctl"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True)]
        self._program = needs(next(filter(None, programs), None), "PostgreSQL")
        self.folder, self._port, self._count = Path(tempfile.mkdtemp()), free_port(), 0
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self.folder, self._user)
        self._control("init", "-o", "--auth=trust --username=postgres --no-sync --encoding=UTF8 --locale=C")
        self.start()

    def start(self):
        self._control("start", "-l", self.folder / "log", "-o", f"-p {self._port} -h 127.0.0.1 -k {self.folder} -F")

    def stop(self):
        self._control("stop", "-m", "immediate")

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        import psycopg

        self._count += 1
        server = f"postgresql://postgres:secret-word@127.0.0.1:{self._port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE test_{self._count}")
        return f"{server}/test_{self._count}"

    def _control(self, *arguments):
        command = [self._program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
