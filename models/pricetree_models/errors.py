"""The named errors. Each message says what was received and the way out."""

import math
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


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


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong with a request."""

    field: str | None
    code: str
    message: str
    value: str | float | bool | None = None

    @classmethod
    def about(cls, field: str | None, code: str, message: str, value: object) -> "Fault":
        """A fault that echoes `value`, shortened and safe for JSON."""
        if isinstance(value, int | float) and abs(value) < 2**63 and math.isfinite(value):
            return cls(field, code, message, value)
        return cls(field, code, message, value[:80] if isinstance(value, str) else shown(value))


class BadListing(PricetreeError):
    """A listing cannot be priced as it is."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return " ".join(fault.message for fault in self.faults)


_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 80
_SHORT.maxlevel = 2


def shown(value: object) -> str:
    """A user's value as a message may quote it: short, with control characters escaped."""
    return "NaN" if isinstance(value, float) and math.isnan(value) else _SHORT.repr(value)


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(get_close_matches(name[:80], list(known), 1, cutoff)), None)


def listed(items: Iterable[object], most: int = 40) -> str:
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
