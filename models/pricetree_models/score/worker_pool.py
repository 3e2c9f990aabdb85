"""Maps a function over a stream in other processes: in order, and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeVar

from pricetree_models.garbage import collect_rarely
from pricetree_models.worker_start import starting_workers

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 8  # One reader cannot feed more.
_ITEMS_PER_WORKER = 3  # In flight at once: enough that no worker waits for the reader.
_IDLE_SECONDS = 60  # A worker ends after so long without work, so none outlives a killed parent for long.

_worker_function: Callable[[Any], Any]
"""Set in each worker as it starts. The function may carry a whole model, so it is not sent with every item."""


def map_in_workers(function: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """`function` must be picklable. With one core, it runs in this process."""
    from joblib.externals import loky  # Slow to import, and a small file does not need it.

    workers = min(loky.cpu_count(), _MOST_WORKERS)
    if workers == 1:
        yield from map(function, items)
        return
    # Not joblib's Parallel: its results would pile up in memory behind a slow reader of the output.
    pool = loky.ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(function,), timeout=_IDLE_SECONDS)
    with pool:
        first_items = list(islice(items, _ITEMS_PER_WORKER * workers))
        with starting_workers():
            pending = deque(pool.submit(_work_on, item) for item in first_items)
        del first_items  # Each is freed once it is done.
        while pending:
            yield pending.popleft().result()
            for item in islice(items, 1):
                pending.append(pool.submit(_work_on, item))


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    collect_rarely()


def _work_on(item: Any) -> Any:
    return _worker_function(item)
