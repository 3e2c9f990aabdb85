"""Writing the files that a command produces."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pricetree_models.errors import BadOption
from pricetree_models.scratch import partial_file

_PERMISSION_BITS = stat.S_IRWXU | stat.S_IRWXG | stat.S_IRWXO
_NEW_FILE_PERMISSIONS = 0o666  # Less the umask, as with `open`.
_OWNER_ONLY = 0o600


@contextmanager
def atomic_write(path: Path, binary: bool = False, private: bool = False) -> Iterator[IO[Any]]:
    """The file appears whole or not at all: it is written under another name, and then renamed.

    A `private` file is for its owner only, even where it replaces one that others could read.
    """
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        with _open(path, binary) as file:
            yield file
        return

    path = path.resolve()
    if path == _registry_path():
        raise BadOption(f"{path} is the registry itself. Choose another file.")
    if not path.parent.is_dir():
        raise BadOption(f"The folder {path.parent} does not exist.")

    permissions = path.stat().st_mode & _PERMISSION_BITS if path.exists() else _NEW_FILE_PERMISSIONS
    if private:
        permissions = _OWNER_ONLY
    with partial_file(path.parent, permissions) as partial:
        with _open(partial, binary) as file:
            yield file
        partial.replace(path)


def _open(path: Path, binary: bool) -> IO[Any]:
    if binary:
        return path.open("wb")
    return path.open("w", encoding="utf-8", newline="")


def _registry_path() -> Path:
    """The registry's file, if it is in SQLite."""
    from pricetree_service.registry.database_url import parse_url
    from pricetree_service.settings import load_settings

    url = parse_url(load_settings().database_url.get_secret_value())
    return Path(url.database or "").expanduser().resolve()
