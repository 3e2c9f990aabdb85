"""Maps a function over a stream on several cores: in order, and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from pricetree_models.garbage import collect_rarely
from pricetree_models.worker_start import end_with_parent, starting_workers, usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_WORKERS = 8  # One reader cannot feed more.
_MAX_THREADS = 2  # Over half of the work holds the GIL, so more would only wait for it.
_MIN_ITEMS = 4  # Each takes under half a second, so fewer are done before processes would have paid for their start.
_ITEMS_PER_WORKER = 3  # In flight at once: enough that no worker waits for the reader.

_worker_function: Callable[[Any], Any]
"""Set in each worker as it starts. The function may carry a whole model, so it is not sent with every item."""


def map_in_threads(function: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """For work that is much in kernels, which release the GIL. Unlike processes, threads start at once."""
    threads = min(usable_cores(), _MAX_THREADS)
    if threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:

        def submit(item: Item) -> Future[Result]:
            return pool.submit(function, item)

        yield from _in_order(deque(map(submit, islice(items, threads + 1))), submit, items)


def map_in_workers(function: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """`function` must be picklable. With one core or few items, it runs in this process."""
    leading = list(islice(items, _MIN_ITEMS))
    workers = min(usable_cores(), _MAX_WORKERS) if len(leading) == _MIN_ITEMS else 1
    items = chain(iter(leading), items)  # Through an iterator, which lets go of the list at its end.
    del leading
    if workers == 1:
        yield from map(function, items)
        return

    from joblib.externals import loky

    # Not joblib's Parallel: its results would pile up in memory behind a slow reader of the output.
    pool = loky.ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(function,))
    with pool:
        submit = partial(pool.submit, _work_on)
        first_items = list(islice(items, _ITEMS_PER_WORKER * workers))
        with starting_workers():
            pending = deque(map(submit, first_items))
        del first_items  # Each is freed once it is done.
        yield from _in_order(pending, submit, items)


def _in_order(
    pending: deque[Future[Result]], submit: Callable[[Item], Future[Result]], items: Iterator[Item]
) -> Iterator[Result]:
    """Each result makes room for one more item."""
    while pending:
        yield pending.popleft().result()
        pending.extend(map(submit, islice(items, 1)))


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    end_with_parent()
    collect_rarely()


def _work_on(item: Any) -> Any:
    return _worker_function(item)
