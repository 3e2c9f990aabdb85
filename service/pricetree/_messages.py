"""Messages in Python's words: an option that one names is spelt as the argument that stands for it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pricetree_models.errors import BadListing, Command, Message, Option, Part, PricetreeError, QueryParameter

FRAME = "frame"
"""What messages and the provenance call a table that was given in memory."""

_LOG = logging.getLogger("pricetree")
_PLURALS = {"column": "columns", "feature": "features", "param": "params", "type": "types"}
_LISTS = ("ignore", "features", "increasing", "decreasing")
_COMMANDS = {"train": "pricetree.train", "predict": "predict"}


def for_python(message: str) -> str:
    match Message(message).parts:
        case [name, str(text), *rest] if name == f"{FRAME}: " and text.startswith("The file"):
            parts = [text.replace("file", FRAME, 1), *rest]
        case other:
            parts = list(other)
    for place in range(1, len(parts) - 1):
        if parts[place] == " " and isinstance(parts[place - 1], Option) and isinstance(parts[place + 1], Option):
            parts[place] = ", "
    return "".join(map(_spell, parts))


def note(message: str) -> None:
    """What the command would say beside its result."""
    _LOG.info(for_python(message))


@contextmanager
def python_errors() -> Iterator[None]:
    """Decorates each public function."""
    try:
        yield
    except BadListing as error:
        error.args = tuple(replace(fault, message=for_python(fault.message)) for fault in error.faults)
        raise
    except PricetreeError as error:
        error.args = (for_python(error.message),)
        if isinstance(error.__cause__, PricetreeError):  # The same message, in the command's words.
            raise error from None
        raise


def _spell(part: Part) -> str:
    match part:
        case Option():
            return _argument(part)
        case Command(name):
            return _COMMANDS[name]
        case QueryParameter(name):
            return f"{name}=True"
    return part


def _argument(option: Option) -> str:
    name = _PLURALS.get(option.name, option.name)
    value = option.value
    if value is None:
        return f"`{name}`"
    if isinstance(value, str) and name in _LISTS:
        return f"{name}={[value]}"
    if isinstance(value, str) and option.name in _PLURALS:  # A key without its value.
        return f"`{name}`: {value!r}"
    is_number = isinstance(value, str) and value.isdigit()
    return f"{name}={value if is_number else repr(value)}"
