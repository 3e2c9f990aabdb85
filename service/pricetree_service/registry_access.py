"""How commands and Python callers reach the registry."""

import getpass
import os
from typing import TYPE_CHECKING, NamedTuple

from pricetree_service.refs import Ref

if TYPE_CHECKING:
    from pricetree_models.served import ServedModel
    from pricetree_service.registry import Registry


class OpenedVersion(NamedTuple):
    name: str
    version: int
    served: "ServedModel"


def open_registry() -> "Registry":
    from pricetree_service.registry import Registry
    from pricetree_service.settings import load_settings

    return Registry(load_settings().database_url.get_secret_value())


def open_version(ref_text: str) -> OpenedVersion:
    ref = Ref.parse(ref_text)
    stored = open_registry().versions.fetch(ref)

    # Imported only now, so that a wrong ref fails without the wait.
    from pricetree_models.served import ServedModel
    from pricetree_models.store.archive import unpack

    return OpenedVersion(ref.name, stored.version, ServedModel(unpack(stored.archive)))


def current_user() -> str:
    """Who the history says moved an alias."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"uid {os.getuid()}"
