"""Fitting on a Dask cluster, which is an optional extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config

from pricetree_models.errors import BadOption

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 30  # Workers that were started with the scheduler may still be importing.


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Sends joblib's work to a Dask scheduler, if there is one."""
    if not scheduler:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise BadOption('--scheduler needs Dask. In a clone of Pricetree, run: pip install ".[dask]"') from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
        client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
    except (OSError, ValueError) as error:
        raise BadOption(f"No Dask scheduler with a worker answers at {scheduler}: {error}") from error
    with client, parallel_config(backend="dask"):
        yield
