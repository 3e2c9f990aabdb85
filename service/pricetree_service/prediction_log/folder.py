"""The log's files: FOLDER/paris/paris-20270102T112407.031250Z-9f2c41d7.jsonl. Each is written by one worker.

Any other file is somebody else's, and is neither read, counted nor deleted. That includes one of the log's own which
was renamed, or moved to a folder of another name.
"""

import os
import re
import secrets
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pricetree_models.errors import BadOption

PRIVATE_FOLDER = 0o700
PRIVATE_FILE = 0o600
_FILE_NAME = re.compile(r"(?P<model>.+)-\d{8}T\d{6}\.\d{6}Z-[0-9a-f]{8}\.jsonl")


def new_file(folder: Path, model: str, now: datetime) -> Path:
    """Names sort by the time at which their files were begun."""
    return folder / model / f"{model}-{now:%Y%m%dT%H%M%S.%f}Z-{secrets.token_hex(4)}.jsonl"


def model_of(file_name: str) -> str | None:
    """Whose traffic a file of this name holds. None if the log gives no file such a name."""
    match = _FILE_NAME.fullmatch(file_name)
    return match["model"] if match else None


def log_at(location: str) -> Path | None:
    """The log, or the part of one, that a FILE argument names. Any folder is taken for one, as no other is a FILE."""
    path = os.path.expanduser(location)  # noqa: PTH111 `os.path` raises for no text, and this may be a long URL.
    is_log_file = model_of(Path(path).name) is not None and os.path.isfile(path)  # noqa: PTH113
    return Path(path) if is_log_file or os.path.isdir(path) else None  # noqa: PTH112


def files_by_model(folder: Path) -> dict[str, list[Path]]:
    """Oldest first. Links are not followed."""
    found = {}
    with os.scandir(folder) as entries:
        subfolders = sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
    for model in subfolders:
        with suppress(FileNotFoundError, PermissionError):  # Such as a volume's lost+found.
            if files := [file for file in files_in(folder / model) if model_of(file.name) == model]:
                found[model] = files
    return found


def files_in(folder: Path) -> list[Path]:
    """The files with a log's name that lie in this very folder, oldest first."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if model_of(entry.name) and entry.is_file(follow_symlinks=False)]
    return [folder / name for name in sorted(names)]


def trim(folder: Path, keep_bytes: int) -> None:
    """Deletes the files that were written to longest ago, of any worker and model, until the rest fit."""
    stats = {}
    for files in files_by_model(folder).values():
        for file in files:
            with suppress(FileNotFoundError):  # Other workers trim too.
                stats[file] = file.stat()
    excess = sum(stat.st_size for stat in stats.values()) - keep_bytes
    for file in sorted(stats, key=lambda file: (stats[file].st_mtime_ns, file.name)):
        if excess <= 0:
            return
        file.unlink(missing_ok=True)
        excess -= stats[file].st_size


def make_folder(folder: Path) -> None:
    folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)


def require_writable(folder: Path) -> None:
    """Before a server starts, so that a typo in the setting does not lose the whole log unnoticed."""
    way_out = "Name a folder that this user can write to."
    try:
        make_folder(folder)
    except OSError as error:
        raise BadOption(
            f"PRICETREE_PREDICTION_LOG: {folder} cannot be a folder ({error.strerror}). {way_out}"
        ) from None
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise BadOption(f"PRICETREE_PREDICTION_LOG: {folder} cannot be written to. {way_out}")
