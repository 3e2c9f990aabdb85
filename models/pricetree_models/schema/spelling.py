"""The ways in which one name, label or flag is written."""

import re
import unicodedata
from collections.abc import Callable
from hashlib import blake2b
from typing import Literal

import orjson

Spelling = Literal["plain", "room", "property", "bath", "amenity", "flag"]

MISSING = frozenset({"", "na", "n/a", "#n/a", "null"})
FLAGS = {
    **dict.fromkeys(["t", "true", "y", "yes", "1", "1.0"], True),
    **dict.fromkeys(["f", "false", "n", "no", "0", "0.0"], False),
}

# Since 2020 a property type starts with its room type, which has a field of its own.
_ROOM_PREFIXES = {
    "entire ": "Entire home/apt",
    "private room in ": "Private room",
    "shared room in ": "Shared room",
    "room in ": None,
}
_BATHS = re.compile(r"(?:(\d{1,2}(?:[.,]\d+)?) )?(shared |private )?(half[- ])?bath(?:room)?s?")
_TAG = re.compile(r'\s*(?:"((?:[^"\\]|\\.)*)"|\'((?:[^\'\\]|\\.)*)\')\s*(?=[,;|]|$)|([^,;|]+)')
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--", "\u200b\ufeff")


def plain(text: str) -> str:
    """Text without what a reader does not tell apart: case, spacing, a closing full stop and Unicode forms."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.casefold().split()).rstrip(". ")


def name_key(name: str) -> str:
    """`Room Type`, `room-type` and `roomType` share a key."""
    return re.sub(r"[\s_.\-]+", "", plain(name))


def is_blank(text: str) -> bool:
    text = text.strip()
    return len(text) < 5 and text.lower() in MISSING


def fingerprint(text: str) -> int:
    """A stable 48-bit hash, which a float64 holds exactly."""
    return int.from_bytes(blake2b(text.encode(), digest_size=6).digest())


def split_tags(text: str) -> list[str] | None:
    """Read `["TV", "Wifi"]`, `{TV,"Cable TV"}` or `TV, Wifi`. None for a list that is cut off."""
    text = text.strip()
    if text.startswith(("[", "{")):
        try:
            if isinstance(tags := orjson.loads(text), list):
                return tags
        except orjson.JSONDecodeError:
            if not text.endswith(("]", "}")):
                return None
        text = text[1:-1]
    return [tag for parts in _TAG.findall(text) if (tag := "".join(parts).strip())]


def count_baths(text: str) -> float | None:
    """The number in `1.5 shared baths` or `Half-bath`."""
    match = _BATHS.fullmatch(plain(text))
    if not match or not (match[1] or match[3]):
        return None
    return float((match[1] or "1").replace(",", ".")) * (0.5 if match[3] else 1)


def room_of_property(text: str) -> str | None:
    key = plain(text)
    return next((room for prefix, room in _ROOM_PREFIXES.items() if key.startswith(prefix)), None)


def _property(text: str) -> str:
    key = plain(text)
    for prefix in _ROOM_PREFIXES:
        key = key.removeprefix(prefix)
    return key


def _bath(text: str) -> str:
    # The count goes to `bathrooms`, where more can never mean cheaper.
    match = _BATHS.fullmatch(key := plain(text))
    return f"{match[2] or ''}bath" if match else key


def _room(text: str) -> str:
    return plain(text.replace("_", " ")).replace(" / ", "/")


KEYS: dict[Spelling, Callable[[str], str]] = {
    "plain": plain,
    "room": _room,
    "property": _property,
    "bath": _bath,
    "amenity": plain,
    "flag": lambda text: str(FLAGS.get(plain(text), plain(text))),
}
