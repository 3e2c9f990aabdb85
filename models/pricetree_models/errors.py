"""The named errors. Each message says what was received and the way out."""

import math
import re
import reprlib
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain
from typing import Self

MAX_ECHOED = 80
"""The most characters of a user's value that an error repeats."""
_MAX_PASTED = 200  # Characters of an option's value.
INT64_LIMIT = 2**63
"""Whole numbers from this size on fit neither an array nor the JSON writer."""
EXACT_FLOAT_LIMIT = 2**53
"""From this size on, a float cannot hold every whole number, so it may have lost digits."""


@dataclass(frozen=True)
class Option:
    """An option that a message names. Its text is the command line's, and other front ends spell it their own way."""

    name: str
    """With underscores, as in `date_order`."""
    value: str | bool | list[str] | dict[str, str] | None = None
    """A list or a dict for an option that is repeated. None stands for the option as such."""
    quoted: bool = False
    """For a value that is the user's own text."""
    advised: bool = False
    """It is the likeliest way out of a refusal, and so is tried to see whether the file has further faults."""

    def __str__(self) -> str:
        flag = self.name.replace("_", "-")
        match self.value:
            case None | True:
                return f"--{flag}"
            case False:
                return f"--no-{flag}"
            case dict(pairs):
                texts = [f"{key}={value}" for key, value in pairs.items()]
            case list(items):
                texts = items
            case text:
                texts = [str(text)]
        return " ".join(f"--{flag} {self._for_a_shell(text)}" for text in texts)

    def _for_a_shell(self, text: str) -> str:
        """Spacing does not matter in a name, so a header's line break can become a space."""
        text = re.sub(r"\s", " ", text)
        if not text.isprintable() or len(text) > _MAX_PASTED:
            return shown(text)
        escaped = shlex.quote(text)
        return f"'{text}'" if self.quoted and escaped == text else escaped


@dataclass(frozen=True)
class Command:
    """A command that a message names, such as `train`."""

    name: str

    def __str__(self) -> str:
        return f"`pricetree {self.name}`"


@dataclass(frozen=True)
class QueryParameter:
    """A switch that a message names, and that the API has but no command."""

    name: str

    def __str__(self) -> str:
        return f"?{self.name}=true"


Part = str | Option | Command | QueryParameter


class Message(str):
    """A text that keeps the options which it names as data, so that a front end can spell them and touch nothing else.

    Build one message from another by passing it as a part. An f-string would keep only its text.
    """

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        nested = (part.parts if isinstance(part, Message) else (part,) for part in parts)
        message.parts = tuple(chain.from_iterable(nested))
        return message

    @classmethod
    def joining(cls, separator: str, parts: Iterable[Part]) -> Self:
        separated = [piece for part in parts for piece in (separator, part)]
        return cls(*separated[1:])


class PricetreeError(Exception):
    """Something that the user can put right, so it is shown without a traceback."""

    def __init__(self, *parts: Part) -> None:
        super().__init__(Message(*parts))

    @property
    def message(self) -> Message:
        return Message(*self.args)


class BadFile(PricetreeError):
    """A file cannot be read, or could be read in two ways."""


class BadOption(PricetreeError):
    """An option or parameter is unknown, or does not apply to this model."""


class CannotTrain(PricetreeError):
    """The data was read, but no trustworthy model can come of it."""


class BadArchive(PricetreeError):
    """An archive is damaged, or was written by a newer release."""


class Private(PricetreeError):
    """The answer would show a single listing's price, and this version keeps them private."""


class NoCalendar(PricetreeError):
    """Prices by date were asked of a version that was trained without any."""


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong with a request."""

    field: str | None
    """The one at fault. Null where it is the request as a whole."""
    code: str
    """For programs, such as `invalid_value`, `unknown_field` or `outside_market`."""
    message: str
    """What is wrong, and the way out."""
    value: str | float | bool | None = None
    """What was received, shortened."""

    @classmethod
    def about(cls, field: str | None, code: str, message: str, value: object) -> "Fault":
        """A fault that echoes `value`, shortened and safe for JSON."""
        if isinstance(value, int | float) and abs(value) < INT64_LIMIT and math.isfinite(value):
            return cls(field, code, message, value)
        if isinstance(value, str):
            return cls(field, code, message, value[:MAX_ECHOED])
        return cls(field, code, message, shown(value))


class BadListing(PricetreeError):
    """A listing cannot be priced as it is."""

    def __init__(self, *faults: Fault) -> None:
        Exception.__init__(self, *faults)  # As `args`, which pickling passes back in.

    @property
    def faults(self) -> tuple[Fault, ...]:
        return self.args

    @property
    def message(self) -> Message:
        return Message.joining(" ", (fault.message for fault in self.faults))

    def __str__(self) -> str:
        return " ".join(fault.message for fault in self.faults)


_SHORT = reprlib.Repr()
_SHORT.maxstring = MAX_ECHOED
_SHORT.maxother = MAX_ECHOED
_SHORT.maxlevel = 2  # Lists and objects that are nested deeper become "...".


def shown(value: object) -> str:
    """A user's value as a message may quote it: short, with control characters escaped."""
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    return _SHORT.repr(value)


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that is most like `name`, if their likeness, from 0 to 1, reaches `cutoff`."""
    matches = get_close_matches(name[:MAX_ECHOED], list(known), n=1, cutoff=cutoff)
    return matches[0] if matches else None


def listed(items: Iterable[object], most: int = 40) -> str:
    """Such as `a, b and 3 more`."""
    names = [str(item) for item in items]
    if len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most} more"
