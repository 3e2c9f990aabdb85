"""The ways in which one name, label or flag is written."""

import html
import re
import unicodedata
from collections.abc import Callable
from hashlib import blake2b
from typing import Literal

from pydantic_core import from_json

from pricetree_models.schema.lexicon import UNAVAILABLE

Spelling = Literal["plain", "room", "property", "bath", "amenity", "flag", "code", "date"]

FINGERPRINT_BITS = 48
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
_BATHS = re.compile(
    r"""
    (?: (?P<count> \d{1,2} (?:[.,]\d+)? ) [ ] )?
    (?P<sharing> shared[ ] | private[ ] )?
    (?P<half> half[- ] )?
    bath (?:room)? s?
    """,
    re.VERBOSE,
)
# One tag of a list. Exactly one of the four groups takes part in a match.
_TAG = re.compile(
    r"""
    \s*
    (?: u? " ( (?:[^"\\]|\\.)* ) "    # In double quotes, with backslash escapes,
      | u? ' ( (?:[^'\\]|\\.)* ) '    # or in single quotes,
    )
    (?= \s* (?: [,;|] | $ )           # if the quotes enclose the whole tag.
      | \s+ (?: ["'] | (?: None | nan ) \b )    # NumPy parts its items with spaces alone.
    )
    | \s* ( None | nan | NA ) (?= \s* (?: [,;|] | $ ) | \s+ (?: ["'] | (?: None | nan ) \b ) )    # Perhaps a gap.
    | ( [^,;|]+ )                     # Otherwise, all up to the next separator.
    """,
    re.VERBOSE,
)
_OTHER_SEPARATORS = re.compile(r"[\r\n•]|(?<!l)·|·(?!l)")  # Catalan has a dot inside words, as l·l.
_SPACE_AS_SEPARATOR = re.compile(r"""(?:["']\)?|None|nan|NA)\s""")  # Where `_TAG` may end without a separator.
# A list as a program's own language prints it, around the items.
_PRINTED_LIST = re.compile(
    r"""
      (?: c | list ) \( (?P<r> .* ) \)
    | (?: character\(0\) | set\(\) | \(\) )
    | \( (?P<tuple> \s* u? ["'] .* ["'] ,? ) \)
    | array\( \[ (?P<numpy> .* ) \] (?: , \s* dtype=[^()]+ )? \)
    """,
    re.VERBOSE | re.DOTALL,
)
_NUMPY_STRING = re.compile(r"""np\.str_\(("[^"]*"|'[^']*')\)""")
_SHORTENED = re.compile(r"""["'],?\s+\.\.\.,?\s+["']""")  # NumPy prints only the ends of a long array.
_ESCAPE = re.compile(r"""\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|[nrt\\'"])""")
# Other platforms' and languages' words for a room type. A private villa or a shared bathroom is none.
_A_ROOM = r"(?:room|zimmer|chambre|habitaci[oó]n|quarto|stanza|camera|kamer)"
_ROOM_WORDS = {
    "private room": re.compile(rf"^(?:priv\w+?[ -]?{_A_ROOM}\b|{_A_ROOM} (?:priv|inteiro)|private$)"),
    "shared room": re.compile(
        rf"^(?:(?:shared|gemeinsames|geteiltes|gedeelde)[ -]?{_A_ROOM}\b|{_A_ROOM} (?:partag|compart|condivis)|shared$)"
    ),
    "hotel room": re.compile(rf"^(?:hotel[ -]?{_A_ROOM}|{_A_ROOM} d\w?\W+h[oô]tel)$"),
    "entire home/apt": re.compile(r"^(?:entire|whole|ganze|gesamte|gehele)|\b(?:enti[eè]re?|enter[oa]|intei?r[oa])\b"),
}
_INLINE_HTML_TAG = re.compile(r"</?(?:a|b|i|u|em|strong|span|font|mark|small|big|sub|sup)\b[^<>]*>", re.IGNORECASE)
_HTML_TAG = re.compile(r"<(?:/?[a-zA-Z]|!)[^<>]*>")
_ENDLESS_ENTITY = re.compile(r"&#[0-9]{100,};?")  # It is no character, and Python refuses to read so long a number.
_MAX_ESCAPINGS = 3  # Each program that passes a text on may escape it again.
_PADDED_CODE = re.compile(r"0*(\d+)(?:\.0)?")
_ACCENT = re.compile("[\u0300-\u036f]")
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")
_NAME_SEPARATORS = re.compile(r"[\s_.\-]+")
# Curly quotes and long dashes become their ASCII forms. Zero-width spaces and byte-order marks go.
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--", "\u200b\ufeff")
_MAX_MISSING_LENGTH = max(map(len, MISSING))
_EMPTY_HASH = blake2b(digest_size=FINGERPRINT_BITS // 8)  # Copying it is quicker than setting one up for each id.
_MAX_NORMALISED_LENGTH = 1_000  # Twice the longest label. One character can unfold into 18, and keys are cached.


def plain(text: str) -> str:
    """Text without what a reader does not tell apart: case, spacing, a closing full stop and Unicode forms."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)[:_MAX_NORMALISED_LENGTH].translate(_TYPOGRAPHY)
    return " ".join(text.casefold().split()).rstrip(". ")


def without_html(text: str) -> str:
    """What a browser would show. A tag such as `<b>` may stand inside a word, and one such as `<br>` parts two."""
    for _ in range(_MAX_ESCAPINGS):
        if "&" not in text:
            break
        text = html.unescape(_ENDLESS_ENTITY.sub(" ", text) if "&#" in text else text)
    if "<" not in text:
        return text
    return _HTML_TAG.sub(" ", _INLINE_HTML_TAG.sub("", text))


def name_key(name: str) -> str:
    """`Room Type`, `room-type` and `roomType` share a key."""
    return _NAME_SEPARATORS.sub("", plain(name))


def market_key(label: str) -> str:
    """`São Paulo` and `SAO-PAULO` share a key. Symbols and other scripts' vowel signs tell markets apart."""
    unaccented = _ACCENT.sub("", unicodedata.normalize("NFKD", plain(label)))
    return "".join(char for char in unaccented if unicodedata.category(char)[0] in "LMNS")


def name_words(name: str) -> list[str]:
    """`Service Fee ($)`, `service_fee` and `serviceFee` all have the words service and fee."""
    return [word.lower() for word in _NAME_WORD.findall(name)]


def is_blank(text: str) -> bool:
    """Whether the text says that there is no value."""
    text = text.strip()
    return len(text) <= _MAX_MISSING_LENGTH and text.lower() in MISSING  # The length saves lowering a description.


def fingerprint(text: str) -> int:
    """A stable 48-bit hash, which a float64 holds exactly."""
    state = _EMPTY_HASH.copy()
    state.update(text.encode())
    return int.from_bytes(state.digest())


def split_tags(text: str) -> list[str] | dict[str, bool] | None:
    """Read `["TV", "Wifi"]`, `{TV,"Cable TV"}`, `TV, Wifi` or `TV · Wifi`, lines, an object in JSON, or a list as
    Python, NumPy or R prints it. None for a list that is cut off.
    """
    text = text.strip()
    is_prose = not text.startswith(("[", "{", "(", '"', "'", "c(", "list(", "array("))
    if text.startswith(("[", "{")):
        try:
            parsed = from_json(text, allow_inf_nan=False)  # It makes one object of a tag that many listings have.
        except (ValueError, TypeError):  # The second is for half of a surrogate pair.
            if not text.endswith(("]", "}")):
                return None
        else:
            if isinstance(parsed, list | dict):
                return parsed or []
        text = text[1:-1]
    elif printed := _PRINTED_LIST.fullmatch(text):
        text = "".join(printed.groups(""))
    elif text.startswith('c("'):
        return None
    if "..." in text and _SHORTENED.search(text):
        return None
    text = _NUMPY_STRING.sub(r"\1", text)
    if is_prose:
        text = _OTHER_SEPARATORS.sub(",", text)
    items = _TAG.findall(text)
    if any(bare.strip() for *_, bare in items) or not any(double or single for double, single, *_ in items):
        tags = [(gap or bare or _unescaped(double or single)).strip() for double, single, gap, bare in items]
    else:  # Only where every text is quoted is a bare NA no text.
        tags = [_unescaped(double or single).strip() for double, single, *_ in items]
    if "vailable" in text:  # One scraper repeats the bare name after the marked one.
        lacking = {UNAVAILABLE.sub("", tag) for tag in tags if UNAVAILABLE.search(tag)}
        tags = [tag for tag in tags if UNAVAILABLE.sub("", tag) not in lacking]
    return [tag for tag in tags if tag]


def max_tag_count(text: str) -> int:
    """At least as many as the values that `split_tags` makes of the text, nested ones included. It makes none."""
    separators = sum(map(text.count, ",;|:[{\r\n·•"))
    return 1 + separators + sum(1 for _ in _SPACE_AS_SEPARATOR.finditer(text))


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    text = _ESCAPE.sub(lambda escape: escape.group().encode().decode("unicode_escape"), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Joins the halves of an emoji.


def count_baths(text: str) -> float | None:
    """The number in `1.5 shared baths` or `Half-bath`."""
    match = _BATHS.fullmatch(plain(text))
    if not match:
        return None
    digits, _sharing, half = match.groups()
    if not digits:
        return 0.5 if half else None
    count = float(digits.replace(",", "."))
    return count / 2 if half else count


def room_of_property(text: str) -> str | None:
    """The room type that a property type such as `Entire loft` starts with."""
    key = plain(text)
    for prefix, room in _ROOM_PREFIXES.items():
        if key.startswith(prefix):
            return room
    return None


def _property_key(text: str) -> str:
    key = plain(text)
    for prefix in _ROOM_PREFIXES:
        key = key.removeprefix(prefix)
    return key


def _bath_key(text: str) -> str:
    """Keeps only whether the baths are shared. Their count goes to `bathrooms`, which has a monotone constraint."""
    key = plain(text)
    match = _BATHS.fullmatch(key)
    if not match:
        return key
    sharing = match["sharing"] or ""
    return f"{sharing}bath"


def _room_key(text: str) -> str:
    key = plain(text.replace("_", " ")).replace(" / ", "/")
    return next((room for room, words in _ROOM_WORDS.items() if words.search(key)), key)


def _code_key(text: str) -> str:
    """A spreadsheet turns the postcode 01234 into 1234, and a data frame into 1234.0."""
    key = plain(text)
    digits = _PADDED_CODE.fullmatch(key)
    return digits[1] if digits else key


def _flag_key(text: str) -> str:
    key = plain(text)
    return str(FLAGS.get(key, key))


KEYS: dict[Spelling, Callable[[str], str]] = {
    "plain": plain,
    "room": _room_key,
    "property": _property_key,
    "bath": _bath_key,
    "amenity": plain,
    "flag": _flag_key,
    "code": _code_key,
    "date": plain,
}
"""For each kind of spelling, the function from a label to the key that all its spellings share."""
