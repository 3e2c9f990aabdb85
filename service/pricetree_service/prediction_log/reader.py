"""Reads the log, also while servers write to it and trim it."""

import codecs
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from pricetree_models.errors import BadFile, listed
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.locations import Origin, Spool
from pricetree_models.tables.writer import json_lines
from pricetree_service.prediction_log.folder import files_by_model, files_in, model_of

NO_LINE = "The prediction log has no whole line as a server writes them. Try again once a listing has been priced."


class Entry(NamedTuple):
    """One request's line."""

    request: dict[str, Any]
    """What holds for all its listings, such as the time and the version."""
    listings: list[dict[str, Any]]
    answers: list[dict[str, Any]]
    is_validated: bool
    """Whether the listings' values have their fields' own types and spellings."""


class Damaged(NamedTuple):
    reason: str


def logged_listings(path: Path, model: str | None) -> Spool:
    """The listings' own fields and nothing else, so that no estimate can pass for a price.

    Of a whole log, they are only those that were sent to `model`. Naming one model's folder, or one file, takes its
    listings whichever model they are for.
    """
    return Spool(path.resolve().name, partial(_write_listings, path, model), Origin.REQUESTS)


def all_files(path: Path) -> list[Path]:
    """Of every model."""
    return _named_files(path) or [file for files in _require_models(path).values() for file in files]


def read_entries(files: list[Path]) -> Iterator[Entry | Damaged]:
    for path in files:
        try:
            file = path.open("rb")
        except FileNotFoundError:  # A server has trimmed it away since it was listed.
            continue
        with file:
            for number, line in enumerate(file, 1):
                is_whole = line.endswith(b"\n")
                if entry := _parse(line):
                    yield entry
                elif is_whole and line.strip():
                    yield Damaged(f"Line {number} of {path.name} is damaged.")
                if not is_whole:  # It is being written, or a crash cut it off. Its rest would look like a line.
                    break


def _parse(line: bytes) -> Entry | None:
    try:
        request = orjson.loads(line.removeprefix(codecs.BOM_UTF8))
        listings = _rows(request.pop("listings"))
        answers = _rows(request.pop("answers"))
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    is_validated = request.pop("format", None) is not None
    return Entry(request, listings, answers, is_validated) if len(listings) == len(answers) else None


def _rows(table: Any) -> list[dict[str, Any]]:
    """From objects, or from an object of columns."""
    if isinstance(table, list):
        return list(map(dict, table))
    columns = map(_column, table.values())
    return [dict(zip(table, values, strict=True)) for values in zip(*columns, strict=True)]


def _column(written: Any) -> list[Any]:
    if isinstance(written, list):
        return written
    choices = [*written["values"], None]  # The code of a missing value picks the last.
    return [choices[code] for code in written["codes"]]


def _write_listings(path: Path, model: str | None, target: Path, _options: ReadOptions) -> None:
    """As JSON Lines. Each damaged line becomes a broken row at the end, so that it is reported and shifts no other."""
    damage = []
    with target.open("wb") as file:
        for entry in read_entries(_named_files(path) or _traffic_of(model, path)):
            if isinstance(entry, Damaged):
                damage.append(entry.reason)
            else:
                file.write(json_lines(entry.listings))
        if not file.tell():
            raise BadFile(NO_LINE)
        file.write(json_lines(damage))


def _named_files(path: Path) -> list[Path]:
    """A single file, or those of one model's folder. Empty for a whole log."""
    if not path.is_dir():
        return [path]
    if files_by_model(path):
        return []
    files = files_in(path)
    models = sorted({str(model_of(file.name)) for file in files})
    if len(models) > 1:
        raise BadFile(f"The folder mixes the logged traffic of {listed(models)}. Give each model's files a folder.")
    return files


def _traffic_of(model: str | None, folder: Path) -> list[Path]:
    by_model = _require_models(folder)
    if model in by_model:
        return by_model[model]
    lack = f"no traffic of {model}, only of" if model else "traffic of"
    raise BadFile(
        f"The prediction log has {lack} {listed(by_model)}. "
        f"To use one of those, name its own folder, such as {folder / next(iter(by_model))}."
    )


def _require_models(folder: Path) -> dict[str, list[Path]]:
    by_model = files_by_model(folder)
    if not by_model:
        raise BadFile(
            "The folder holds no prediction log that this user may read. "
            "Name a file, or the folder that PRICETREE_PREDICTION_LOG gave to a server which has priced something."
        )
    return by_model
