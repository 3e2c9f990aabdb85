"""Starting worker processes: how many can run, and so that Ctrl-C reaches only their parent, which then ends them."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker


def usable_cores() -> int:
    """Within a container's limit."""
    from joblib import cpu_count  # Slow to import, and most commands do not need it.

    return int(cpu_count())


@contextmanager
def starting_workers() -> Iterator[None]:
    """A terminal sends Ctrl-C to every process of a job, and a worker that is still importing prints a traceback.

    Processes started in this block inherit a blocked SIGINT. One that arrives meanwhile is raised at the block's end,
    so that no worker is left half started.
    """
    if not hasattr(signal, "pthread_sigmask") or threading.current_thread() is not threading.main_thread():
        yield
        return
    resource_tracker.ensure_running()  # Starting it unblocks SIGINT, so that must not happen inside the block.
    received: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _frame: received.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if received:
        signal.raise_signal(signal.SIGINT)
