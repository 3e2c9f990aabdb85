"""The options and the steps that several commands share."""

import getpass
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, Literal

import typer

from pricetree_models.errors import BadOption, shown
from pricetree_service.refs import Ref

if TYPE_CHECKING:
    from pricetree_models.read.options import ReadOptions
    from pricetree_models.served import ServedModel
    from pricetree_service.registry import Registry

RefArgument = Annotated[str, typer.Argument(metavar="REF", help="NAME for its live version, NAME:3 or NAME:staging.")]
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="A model's name.")]
FileArgument = Annotated[str, typer.Argument(metavar="FILE", help="A path or an http(s) URL.")]
Json = Annotated[bool, typer.Option("--json", help="Answer in JSON.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="Of text files, such as cp1252.")]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark, where a column leaves it open.")]
Columns = Annotated[list[str] | None, typer.Option("--column", metavar="THEIRS=OURS", help="Read a column as a field.")]
Ignore = Annotated[list[str] | None, typer.Option("--ignore", metavar="COLUMN", help="Pass a column over.")]


def open_registry() -> "Registry":
    from pricetree_service.registry import Registry
    from pricetree_service.settings import load_settings

    return Registry(load_settings().database_url.get_secret_value())


def load(text: str) -> "tuple[ServedModel, str, int]":
    """A stored version, its name and its number."""
    stored = open_registry().versions.fetch(ref := Ref.parse(text))
    from pricetree_models.served import ServedModel
    from pricetree_models.store.archive import unpack

    return ServedModel(unpack(stored.archive)), ref.name, stored.version


def read_options(
    encoding: str, decimal: str | None, columns: list[str] | None, ignore: list[str] | None
) -> "ReadOptions":
    from pricetree_models.read.options import ReadOptions
    from pricetree_service.settings import load_settings

    settings, names = load_settings(), pairs("--column", columns, "nightly_rate=price")
    return ReadOptions(
        encoding, decimal, names, tuple(ignore or ()), settings.max_file_bytes, settings.max_download_seconds
    )


def pairs(option: str, texts: list[str] | None, example: str) -> dict[str, str]:
    found = {}
    for text in texts or ():
        key, _, value = (part.strip() for part in text.rpartition("="))
        if not (key and value):
            raise BadOption(f"{option} {shown(text)} needs two sides, as in {option} {example}.")
        found[key] = value
    return found


def actor() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"uid {os.getuid()}"


@contextmanager
def writing(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    """The file appears whole or not at all."""
    from sqlalchemy import make_url

    from pricetree_service.settings import load_settings

    text: dict[str, Any] = {} if binary else {"encoding": "utf-8", "newline": ""}
    mode = "wb" if binary else "w"
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        with path.open(mode, **text) as file:
            yield file
        return
    path = path.resolve()
    if path == Path(make_url(load_settings().database_url.get_secret_value()).database or "").expanduser().resolve():
        raise BadOption(f"{path} is the registry itself. Choose another file.")
    if not path.parent.is_dir():
        raise BadOption(f"The folder {path.parent} does not exist.")
    partial = path.with_name(f".pricetree-{secrets.token_hex(4)}.partial")
    try:
        partial.touch(path.stat().st_mode & 0o777 if path.exists() else 0o666)
        with partial.open(mode, **text) as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
