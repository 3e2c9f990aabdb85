"""The files through which several workers add up their metrics.

Prometheus's client maps them into memory without allocating their space. On a full disk, the first count on a new page
then kills the worker with SIGBUS. So a worker writes its files out in full before it counts anything.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pricetree_models.scratch import scratch_folder

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
# By the names that the client gives its files. They hold about 800 pairs of a model and a route, and can grow.
_RESERVED_BYTES = {"counter": 2**19, "histogram": 2**21, "gauge_mostrecent": 2**16}
_USED_BYTES = struct.Struct("i")  # Each file starts with how much of it is used, which is 0 until it is opened.
_HEADER_BYTES = 8  # Clients before 0.27 cannot read a shorter file.


@contextmanager
def shared_folder() -> Iterator[None]:
    """For the workers that start within the block."""
    with ExitStack() as stack:
        try:
            folder = str(stack.enter_context(scratch_folder()))
        except OSError:
            folder = os.devnull  # No worker can reserve its files there, and each says so.
        os.environ[FOLDER_VARIABLE] = folder
        yield


def is_shared() -> bool:
    return FOLDER_VARIABLE in os.environ


def reserve_files() -> bool:
    """Whether this process has its files."""
    unfinished = Path(os.environ[FOLDER_VARIABLE], f"{os.getpid()}.part")  # Others read only what ends in .db.
    try:
        for kind, size in _RESERVED_BYTES.items():
            file = _file(kind, os.getpid())
            if not file.exists():  # An earlier worker may have had the same process id.
                unfinished.write_bytes(bytes(size))
                unfinished.rename(file)
    except OSError:
        with suppress(OSError):
            unfinished.unlink()
        return False
    return True


def shrink_files(pid: int) -> None:
    """Frees the space that a dead worker did not use. Its counts stay, so that no total falls."""
    for kind in _RESERVED_BYTES:
        with suppress(OSError, struct.error), _file(kind, pid).open("r+b") as file:
            [used_bytes] = _USED_BYTES.unpack(file.read(_USED_BYTES.size))
            file.truncate(max(used_bytes, _HEADER_BYTES))


def _file(kind: str, pid: int) -> Path:
    return Path(os.environ[FOLDER_VARIABLE], f"{kind}_{pid}.db")
