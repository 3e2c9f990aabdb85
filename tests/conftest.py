import json
import os
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, settings

from pricetree_models.sample import sample_market, write_sample
from pricetree_service.api.app import create_app
from pricetree_service.api.service import Service
from pricetree_service.cli import main
from pricetree_service.registry import Registry
from pricetree_service.settings import Settings
from support import ROOT, RUN_FOLDER, Postgres, needs, store

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), derandomize=False, max_examples=20_000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
# A shell starts background jobs with Ctrl-C ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    """Makes the folder of `support.shared`, which xdist's workers and the tests' subprocesses inherit."""
    if hasattr(config, "workerinput"):
        return
    folder = tempfile.TemporaryDirectory(prefix="pricetree-tests-")
    config.add_cleanup(folder.cleanup)
    os.environ[RUN_FOLDER] = folder.name
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(ROOT / "tests")]))
    # The workers fill the cores already, and the libraries' idle threads would spin in every process.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Without cached bytecode, each of the tests' many subprocesses would compile the whole source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_modifyitems(items):
    """Long files start first, so that no worker is left to run one alone at the end."""
    long_files = {item.path for item in items if item.get_closest_marker("long")}
    items.sort(key=lambda item: item.path not in long_files)


@pytest.fixture(autouse=True)
def sqlite_url(tmp_path, monkeypatch):
    """No test may reach the registry of whoever runs it."""
    for name in [name for name in os.environ if name.startswith("PRICETREE_") and "_TEST_" not in name]:
        monkeypatch.delenv(name)
    url = f"sqlite:///{tmp_path}/data/registry.db"
    monkeypatch.setenv("PRICETREE_DATABASE_URL", url)
    return url


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, sqlite_url, monkeypatch):
    url = sqlite_url if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
    monkeypatch.setenv("PRICETREE_DATABASE_URL", url)
    return url


@pytest.fixture
def registry(database_url):
    """An empty registry, once in SQLite and once in PostgreSQL."""
    registry = Registry(database_url)
    yield registry
    registry.database.close()


@pytest.fixture
def local(sqlite_url):
    """A SQLite registry whose live `demo` is the default model."""
    registry = Registry(sqlite_url)
    store(registry, algorithm="auto")
    return registry


@pytest.fixture
def connect():
    """Starts a worker in this process, and returns its client. `options` are its settings."""
    with ExitStack() as stack:

        def connect(registry, host="localhost", peer="127.0.0.1", **options):
            service = Service(Settings(**options), registry)
            client = stack.enter_context(TestClient(create_app(service), f"http://{host}", client=(peer, 1)))
            client.service = service
            return client

        yield connect


@pytest.fixture
def client(local, connect):
    return connect(local)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command in this process, and checks its exit code."""

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["pricetree", *map(str, arguments)])
        handler = signal.getsignal(signal.SIGTERM)
        with pytest.raises(SystemExit) as stopped:
            main()
        signal.signal(signal.SIGTERM, handler)
        out, err = capsys.readouterr()
        assert stopped.value.code == code, err
        return SimpleNamespace(out=out, err=err, json=lambda: json.loads(out))

    return run


# Each tab would start renderers for its address bar, which take as long as the page. The list replaces Playwright's
# own, so the last four repeat what keeps the browser off the network.
UNUSED_FEATURES = [
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess", "PaintHolding"),
    *("MediaRouter", "DialMediaRouteProvider", "OptimizationHints", "Translate"),
]
CHROMIUM_OPTIONS = ["--disable-gpu", f"--disable-features={','.join(UNUSED_FEATURES)}"]


@pytest.fixture(scope="module")
def chromium():
    """Not for the session: while Playwright runs, no other test could start an event loop."""
    from playwright.sync_api import sync_playwright

    program = needs(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=CHROMIUM_OPTIONS)


@pytest.fixture
def page(chromium):
    """A fresh tab. A script's error, a dialog or a request to the outside fails the test."""
    faults = []

    def note_outside_request(request):
        if not request.url.startswith(("http://127.0.0.1", "data:", "blob:")):
            faults.append(request.url)

    with chromium.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("request", note_outside_request)
        yield page
    assert faults == []


@pytest.fixture
def market_file(tmp_path):
    return write_sample(tmp_path / "market.csv", sample_market(300))
