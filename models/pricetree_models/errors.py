"""The named errors. Each message says what was received and the way out."""

import math
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

MAX_ECHOED = 80
"""The most characters of a user's value that an error repeats."""
INT64_LIMIT = 2**63
"""Whole numbers from this size on fit neither an array nor the JSON writer."""
EXACT_FLOAT_LIMIT = 2**53
"""From this size on, a float cannot hold every whole number, so it may have lost digits."""


class PricetreeError(Exception):
    """Something that the user can put right, so it is shown without a traceback."""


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
        super().__init__(*faults)
        self.faults = faults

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
