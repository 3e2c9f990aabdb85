"""Fitting on a Dask cluster, which is an optional extra."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from joblib import parallel_config

from pricetree_models.errors import BadOption, CannotTrain, Option

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 30  # Workers that were started with the scheduler may still be importing.
_WATCH_SECONDS = 1


@contextmanager
def on_cluster(scheduler: str | None, announce: Callable[[str], None] = lambda message: None) -> Iterator[None]:
    """Sends joblib's work to a Dask scheduler, if there is one. `announce` is told whenever it has no worker."""
    if not scheduler:
        yield
        return
    with _connect(scheduler) as client, _watching_workers(client, announce):
        from pricetree_models.fit.dask_backend import ClusterBackend

        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise BadOption(
                f"No worker joined the Dask cluster in {FIRST_WORKER_SECONDS} seconds. Start one with `dask worker`, "
                "or leave ",
                Option("scheduler"),
                " out.",
            ) from None
        try:
            with parallel_config(backend=ClusterBackend(client=client)):
                yield
        except Exception as error:
            if client.status == "running":
                raise
            raise CannotTrain(
                "The Dask scheduler was lost. Start it again, or leave ", Option("scheduler"), " out."
            ) from error


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise BadOption(
            Option("scheduler"), ' needs Dask. In a clone of Pricetree, run: pip install ".[dask]"'
        ) from None
    # Dask's errors are not repeated: they quote the address, which may hold a secret.
    try:
        return Client(scheduler, timeout=CONNECT_SECONDS)
    except ValueError:
        raise BadOption(Option("scheduler"), " must be an address such as tcp://scheduler:8786.") from None
    except OSError:
        raise BadOption(
            "No Dask scheduler answers at the address of ", Option("scheduler"), ". Check its host and port."
        ) from None


@contextmanager
def _watching_workers(client: Any, announce: Callable[[str], None]) -> Iterator[None]:
    """A cluster that has lost its workers holds their work until new ones join, however long that takes."""
    stop = threading.Event()

    def watch() -> None:
        had_workers = True
        with suppress(Exception):  # If the scheduler is lost, the work itself fails and says so.
            while not stop.wait(_WATCH_SECONDS):
                has_workers = bool(client.nthreads())
                if had_workers and not has_workers:
                    announce("The Dask cluster has no worker. Waiting for one to join...")
                had_workers = has_workers

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
