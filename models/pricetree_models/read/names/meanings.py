"""Matches a name by its words, so that `Max. guests`, `personCapacity` and `Anzahl Gäste` need no list of names."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from pricetree_models.read.names.thesaurus import SYNONYMS
from pricetree_models.schema.spelling import name_words

_ENGLISH = {word: english for english, words in SYNONYMS.items() for word in (english, *words.split()) if word}
_MAX_NAME_LENGTH = 120  # Anything longer is a sentence, as in a title above the header.
_MAX_JOINED_WORDS = 3  # As in salle de bain.
_MIN_PART_LENGTH = 3  # Of a compound. Shorter words would turn up by chance.
_CACHED_NAMES = 4_096


@dataclass(frozen=True)
class Meaning:
    """The names of one thing, in the thesaurus's English. A word that it lacks stands for itself, without a final s."""

    phrases: str
    """Parted by commas, the best first. A name must have all the words of one, in any order. A phrase that ends in a
    question mark is never sure."""
    allows: str = ""
    """Further words that change nothing. Any other makes the match unsure."""
    never: str = ""
    """Words that make it another thing."""

    @cached_property
    def word_sets(self) -> list[tuple[frozenset[str], bool]]:
        """Each phrase's words, and whether it is unsure."""
        phrases = self.phrases.split(",")
        return [(frozenset(phrase.removesuffix("?").split()), phrase.endswith("?")) for phrase in phrases]

    @cached_property
    def key_words(self) -> frozenset[str]:
        """A name that has none of these is ruled out at once. A search for the header asks of thousands."""
        return frozenset().union(*(words for words, _ in self.word_sets))


class Guess(NamedTuple):
    """The better of two sorts first."""

    is_unsure: bool
    rank: tuple[int, int, int]
    """The count of words that are unaccounted for, the phrase's place, and the count of all words."""
    column: str


def guess_columns(header: Iterable[str], meanings: Mapping[str, Meaning]) -> dict[str, list[Guess]]:
    """For each meaning's key, the columns that may have it, the best first. A sure column is no other's unsure one."""
    guesses: dict[str, list[Guess]] = {key: [] for key in meanings}
    for column in header:
        found = {key: guess for key, meaning in meanings.items() if (guess := guess_column(column, meaning))}
        sure = {key: guess for key, guess in found.items() if not guess.is_unsure}
        for key, guess in (sure or found).items():
            guesses[key].append(guess)
    return {key: sorted(found, key=lambda guess: (guess.is_unsure, guess.rank)) for key, found in guesses.items()}


def guess_column(column: str, meaning: Meaning) -> Guess | None:
    words = english_words(column)
    if words.isdisjoint(meaning.key_words) or not words.isdisjoint(meaning.never.split()):
        return None
    guesses = []
    for place, (needed, is_unsure) in enumerate(meaning.word_sets):
        if needed <= words:
            others = words - needed - set(meaning.allows.split())
            guesses.append(Guess(bool(others) or is_unsure, (len(others), place, len(words)), column))
    return min(guesses, default=None)


@lru_cache(_CACHED_NAMES)
def english_words(name: str) -> frozenset[str]:
    """`Prix par nuit` and `pricePerNight` both have the words price and night."""
    if len(name) > _MAX_NAME_LENGTH:
        return frozenset()
    letters = unicodedata.normalize("NFKD", name)
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = name_words(unicodedata.normalize("NFC", unaccented))
    english: list[str] = []
    while words:
        # A phrase such as "check in" is looked up as one word.
        runs = range(min(len(words), _MAX_JOINED_WORDS), 1, -1)
        count = next((count for count in runs if _translated("".join(words[:count])) is not None), 1)
        word = "".join(words[:count])
        known = _translated_compound(word)
        english += [word.removesuffix("s") or word] if known is None else known.split()
        words = words[count:]
    return frozenset(english)


def _translated(word: str) -> str | None:
    return _ENGLISH.get(word, _ENGLISH.get(word.removesuffix("s")))


@lru_cache(_CACHED_NAMES)
def _translated_compound(word: str) -> str | None:
    """Also for a word that is made of known ones alone, such as `gesamtpreis` or `pricepernight`."""
    if (whole := _translated(word)) is not None:
        return whole
    min_length = _MIN_PART_LENGTH if word.isascii() else 1
    for cut in range(len(word) - min_length, min_length - 1, -1):
        first = _translated(word[:cut])
        if first is not None and (rest := _translated_compound(word[cut:])) is not None:
            return f"{first} {rest}"
    return None
