"""How a field's values are read. An archive holds its own, so tuning one changes no version."""

import re
from dataclasses import dataclass
from functools import cached_property

_DETAILS = re.compile(r" -|:| \(| with | for | available")  # As in "private pool - heated" and "hdtv with roku".
_NEGATIONS = ("no ", "not ", "without ")
UNAVAILABLE = re.compile(r"^(?:unavailable|not available)\b\W*|\W*\b(?:unavailable|not available)\W*$", re.IGNORECASE)
"""The mark before or after an amenity that a home lacks."""


@dataclass(frozen=True)
class Lexicon:
    renames: tuple[tuple[str, str], ...] = ()
    """Keys that stand for another key."""
    variants: tuple[tuple[str, str], ...] = ()
    """Nouns, each with the key of whatever ends in it: `55 inch hdtv` is a `tv`. The longest noun wins."""
    paired_words: int = 0
    """So many of a text's first words also count in pairs."""
    ignored_words: str = ""
    """Parted by spaces. A text is read as if they were not in it."""
    negations: str = ""
    """The same, and so are the few words that follow one in its sentence: "no pool" does not say "pool"."""
    negation_ends: str = ""
    """Ignored words after which the text counts again, such as "but"."""
    strips_html: bool = False
    """Tags are taken out, and entities are read as their characters."""
    gap_label: str | None = None
    """The label for what a gap in the training file means. In a request it is a value, and a gap is unknown."""
    zero_is_missing: bool = False
    """For a number whose scale starts above 0, so that a 0 can only stand for "none yet"."""
    unit: str = ""
    """The key of the unit that a number is in, if its training file wrote one beside it."""
    date_order: str | None = None
    """For a date: which number came first in the training file."""
    month_of: str | None = None
    """The date that implies this label."""

    def fold(self, key: str) -> str:
        """The key that this one stands for."""
        if self.variants:
            key = key.replace("_", " ")  # Programs write the keys of an object as `hot_tub`.
        if key in self._renamed:
            return self._renamed[key]
        if not self.variants or key.startswith(_NEGATIONS) or UNAVAILABLE.search(key):
            return key
        without_details = _DETAILS.split(key, maxsplit=1)[0]
        return self._by_noun(without_details) or self._by_noun(key) or key

    def is_gap_label(self, text: str) -> bool:
        return self.gap_label is not None and text.strip().casefold() == self.gap_label.casefold()

    def _by_noun(self, name: str) -> str | None:
        words = name.split()
        for start in range(len(words)):
            ending = " ".join(words[start:])
            if ending in self._nouns:
                return self._nouns[ending]
        return None

    @cached_property
    def _renamed(self) -> dict[str, str]:
        return dict(self.renames)

    @cached_property
    def _nouns(self) -> dict[str, str]:
        return dict(self.variants)


FREE_TEXT = Lexicon(paired_words=14, strips_html=True)
"""For a table's text. Pairs of words help in a title, which is about this long, and not in the rest of a long text."""
