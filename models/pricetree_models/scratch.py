"""Temporary files and folders that do not pile up, even when jobs are killed before they can remove them.

Each is locked for as long as it is in use, and the system drops a lock when its process ends. So whoever makes one
first removes those beside it that nobody holds.
"""

import os
import re
import secrets
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_TOKEN_BYTES = 8
_OWNER_ONLY = 0o700


def scratch_folder() -> AbstractContextManager[Path]:
    """A private folder in the system's temporary one."""
    return _temporary(Path(tempfile.gettempdir()), "pricetree-", ".scratch", partial(Path.mkdir, mode=_OWNER_ONLY))


def partial_file(folder: Path, permissions: int) -> AbstractContextManager[Path]:
    """An empty, hidden file. It is removed at the block's end, unless it has been renamed by then."""
    return _temporary(folder, ".pricetree-", ".partial", partial(Path.touch, mode=permissions, exist_ok=False))


@contextmanager
def _temporary(parent: Path, prefix: str, suffix: str, create: Callable[[Path], None]) -> Iterator[Path]:
    path = parent / f"{prefix}{secrets.token_hex(_TOKEN_BYTES)}"
    with ExitStack() as stack:
        stack.callback(lambda: _remove(path))
        create(path)
        # The suffix lets others remove it, so it comes only once the lock is held. Some file systems have no locks.
        with suppress(OSError):
            stack.enter_context(_locked(path, exclusive=False))
            path = path.rename(f"{path}{suffix}")
            _remove_abandoned(parent, rf"{re.escape(prefix)}[0-9a-f]{{{2 * _TOKEN_BYTES}}}{re.escape(suffix)}")
        yield path


def _remove_abandoned(parent: Path, name_pattern: str) -> None:
    for name in filter(re.compile(name_pattern).fullmatch, os.listdir(parent)):  # noqa: PTH208 (`iterdir` is slower)
        path = parent / name
        with suppress(OSError), _locked(path, exclusive=True):
            if path.lstat().st_uid == os.getuid():
                _remove(path)


@contextmanager
def _locked(path: Path, exclusive: bool) -> Iterator[None]:
    """Raises OSError if another holds the lock, or if there can be none."""
    if sys.platform == "win32":
        raise OSError("Windows has no flock.")
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
