"""Names, and references such as `paris`, `paris:3` and `paris:staging`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pricetree_models.errors import BadOption, shown

LIVE = "live"
MAX_VERSION = 2**31 - 1  # The database's largest integer.
NAME = re.compile(r"\w[\w.-]{0,99}")
ALIAS = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,63}")
_MAX_VERSION_DIGITS = 9  # Any such number fits the database's integer.


class Ref(NamedTuple):
    name: str
    which: int | str
    """A version's number, or an alias."""

    @staticmethod
    def parse(text: str) -> "Ref":
        name, colon, which = text.partition(":")
        if not colon:
            return Ref(name, LIVE)
        if which.isascii() and which.isdigit() and len(which) <= _MAX_VERSION_DIGITS:
            return Ref(name, int(which))
        return Ref(name, which)

    @property
    def is_numbered(self) -> bool:
        return isinstance(self.which, int)

    def __str__(self) -> str:
        return f"{self.name}:{self.which}"


def require_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise BadOption(
            f"{shown(name)} is not a name. Use up to 100 letters, digits, '-', '_' and '.', as in new-york."
        )
    return name


def require_own_spelling(text: str, existing: Iterable[str], kind: str) -> None:
    """A new name or alias that differs from another only in case is a typo: what callers ask for would not change."""
    others = list(existing)
    if text in others:
        return
    for other in others:
        if other.casefold() == text.casefold():
            raise BadOption(f"{shown(text)} differs from the {kind} {other} only in case. Write {other}.")


def require_alias(alias: str) -> str:
    require_own_spelling(alias, [LIVE], "alias")
    if not ALIAS.fullmatch(alias):
        raise BadOption(f"{shown(alias)} is not an alias. Use a letter, then letters, digits or '-', as in staging.")
    return alias
