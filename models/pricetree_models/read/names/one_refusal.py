"""Turns a file's first refusal into its only one, by trying what each refusal advises until the file reads."""

from collections.abc import Callable
from typing import TypeVar

from pricetree_models.errors import BadFile, Message, Option, PricetreeError

_MAX_ATTEMPTS = 8

Result = TypeVar("Result")


def refusing_once(read: Callable[[list[Option]], Result]) -> Result:
    """`read` takes the options to add to the user's own."""
    try:
        return read([])
    except BadFile as first:
        reasons = [first.message]
        advice = _advised(first)
        if not advice:
            raise
        for _ in range(_MAX_ATTEMPTS):
            try:
                read(advice)
            except PricetreeError as error:
                reasons.append(Message("Then: ", error.message))
                further = [option for option in _advised(error) if option not in advice]
                if not further:
                    raise BadFile(Message.joining("\n", reasons)) from first
                advice += further
            else:
                break
        if len(reasons) == 1:
            raise
        line = Message.joining(" ", merged(advice))
        reasons.append(Message("If these say what the file means, add them all:\n  ", line))
        raise BadFile(Message.joining("\n", reasons)) from first


def merged(options: list[Option]) -> list[Option]:
    """One of each name. Lists and dicts are joined, and otherwise the last wins."""
    by_name: dict[str, Option] = {}
    for option in options:
        value = option.value
        match by_name[option.name].value if option.name in by_name else None, value:
            case dict(earlier), dict(later):
                value = earlier | later
            case list(earlier), list(later):
                value = earlier + later
        by_name[option.name] = Option(option.name, value, option.quoted)
    return list(by_name.values())


def _advised(error: PricetreeError) -> list[Option]:
    return [part for part in error.message.parts if isinstance(part, Option) and part.advised]
