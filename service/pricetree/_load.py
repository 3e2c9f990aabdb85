"""Loading a version."""

import os
from contextlib import closing
from pathlib import Path
from typing import overload

from pricetree._markets import Markets
from pricetree._messages import python_errors
from pricetree._model import Model
from pricetree._tables import FilePath
from pricetree_models.errors import BadArchive, BadOption, shown
from pricetree_models.read.sources.locations import may_be_url
from pricetree_models.store.archive import read_archive
from pricetree_service.errors import NotFound
from pricetree_service.refs import NAME, Ref
from pricetree_service.registry_access import find_markets, open_registry


@overload
def load(ref: FilePath, *, per: None = None) -> Model: ...
@overload
def load(ref: str, *, per: str) -> Markets: ...
@python_errors()
def load(ref: FilePath, *, per: str | None = None) -> Model | Markets:
    """A version from the registry, or from a file that `pricetree export` wrote.

    `ref` is `"paris"` for the live version, `"paris:3"`, `"paris:staging"`, or a path. The model stays that version,
    whatever is promoted later. A file needs no registry.

    With `per`, the markets that `train` made under that name: `"us:staging"` gives each one's own `staging`.
    """
    if not isinstance(ref, str | os.PathLike):
        raise BadOption(f"ref must be a text such as 'paris:3', or an archive's path, not {shown(ref)}.")
    if per is not None:
        return _load_markets(Ref.parse(os.fspath(ref)), per)
    if isinstance(ref, str) and _is_ref(ref):
        parsed = Ref.parse(ref)
        registry = open_registry()
        with closing(registry.database):
            stored = registry.versions.fetch(parsed)
        return Model(stored.archive, parsed.name, stored.version)
    if may_be_url(os.fspath(ref)):
        raise BadArchive("There is no such file. Download an archive first, and give its path.")
    try:
        return Model(read_archive(Path(ref).expanduser()))
    except OSError as error:
        raise BadArchive(f"{error.strerror}: {ref}") from error


def _load_markets(ref: Ref, per: str) -> Markets:
    """One that lacks the alias or the version is left out, so that its rows get an error."""
    models = []
    registry = open_registry()
    with closing(registry.database):
        for name in find_markets(registry, ref.name, per).markets:
            try:
                stored = registry.versions.fetch(Ref(name, ref.which))
                models.append(Model(stored.archive, name, stored.version))
            except NotFound:
                continue
            except BadArchive as error:
                raise BadArchive(f"{name} cannot be loaded. ", error.message) from error
    if not models:
        raise NotFound(f"No market of {ref.name} has the alias or version {shown(ref.which)}.")
    return Markets(models, ref.name, per)


def _is_ref(text: str) -> bool:
    """A name may have a dot in it too. Then it is a file's name if it ends as an archive does, or the file exists."""
    path = Path(text)
    if path.suffix == ".zip" or (path.suffix and path.is_file()):
        return False
    return NAME.fullmatch(Ref.parse(text).name) is not None and path.name == text
