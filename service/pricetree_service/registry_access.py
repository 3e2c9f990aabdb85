"""How commands and Python callers reach the registry."""

import getpass
import os
from typing import TYPE_CHECKING, NamedTuple

from pricetree_models.errors import BadOption, Command, Option, shown
from pricetree_service.errors import NotFound
from pricetree_service.refs import Ref

if TYPE_CHECKING:
    from pricetree_models.served import ServedModel
    from pricetree_models.tables.markets import Router
    from pricetree_models.tables.per_market import Load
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
    return _fetch(open_registry(), Ref.parse(ref_text))


def find_markets(registry: "Registry", name: str, per: str) -> "Router":
    """The models that `train --per` made under this name."""
    from pricetree_models.tables.markets import Router

    router = Router(name, per, [model.name for model in registry.versions.models()])
    if not router.markets:
        example = shown(f"{name}-boston")
        raise NotFound(
            f"There is no model with a name such as {example}. ",
            Command("train"),
            " makes them with ",
            Option("per"),
            ".",
        )
    return router


def open_markets(ref_text: str, per: str) -> "tuple[Router, Load]":
    """`us:staging` stands for each market's own `staging`."""
    ref = Ref.parse(ref_text)
    registry = open_registry()

    def load(market: str) -> "tuple[str, ServedModel]":
        try:
            _, version, served = _fetch(registry, Ref(market, ref.which))
        except NotFound as error:  # That fails only this market's rows, unlike a registry that cannot be reached.
            raise BadOption(error.message) from error
        return f"{market}:{version}", served

    return find_markets(registry, ref.name, per), load


def _fetch(registry: "Registry", ref: Ref) -> OpenedVersion:
    stored = registry.versions.fetch(ref)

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
