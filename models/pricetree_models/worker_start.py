"""Starting worker processes: how many can run, that Ctrl-C reaches only their parent, and that none outlives it."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing import parent_process, resource_tracker

_POLL_SECONDS = 0.5
_GRACE_SECONDS = 3  # For a worker that handles SIGTERM, as a server's does, to finish its requests and its logs.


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


def end_with_parent() -> None:
    """Call this as a worker starts. A parent that is killed outright has no chance to end its workers itself.

    It does nothing in a process that neither multiprocessing nor loky has started.
    """
    parent = parent_process()
    if parent is None:
        return
    # The sentinel is a handle that closes with the parent. Loky's workers get one only on Windows.
    end_after(partial(_wait_for_adoption, parent.pid) if parent.sentinel is None else parent.join)


def end_after(wait: Callable[[], object]) -> None:
    """Calls `wait` in a background thread. Once it returns, this process gets SIGTERM, and soon ends in any case."""

    def wait_then_end() -> None:
        wait()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=wait_then_end, name="parent-watch", daemon=True).start()


def _wait_for_adoption(parent_id: int | None) -> None:
    """The system gives an orphan another parent."""
    while os.getppid() == parent_id:
        time.sleep(_POLL_SECONDS)
