"""The ordinary words of listings' texts, as against names of people and places. Only those may enter a prior."""

import re
from collections import Counter
from itertools import pairwise
from unicodedata import normalize

from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.read.sources.locations import Location
from pricetree_models.schema.fields import Field, Schema

_WORD = re.compile(r"[^\W\d_]+|[0-9]+")
_LEAST_LOWER_CASE_SHARE = 0.25  # A name is nearly always written with a capital, and other words often are not.
_LONGEST_NUMBER = 2  # Digits. A longer one is an address, a licence or a year.
_LEAST_USES = 5  # Rarer pairs could not reach the hosts that a prior asks for, and would only take memory.


class CommonWords:
    """Counts spellings over many files. A dataset cannot, since it holds only hashes of lower-case words."""

    def __init__(self) -> None:
        self._spellings: Counter[str] = Counter()
        self._pairs: Counter[tuple[str, str]] = Counter()

    def count(self, location: Location, schema: Schema, options: ReadOptions) -> None:
        texts = [field for field in schema.fields if field.kind == "text" and field.lexicon]
        ignored = {field.name: set(field.lexicon.ignored_words.split()) for field in texts if field.lexicon}
        with open_reader(location, schema, options, with_target=False) as reader:
            for chunk in reader.chunks():
                for record in chunk.records:
                    for field in texts:
                        self._count_text(field, str(record.get(field.name, "")), ignored[field.name])

    def of(self, field: Field) -> list[str]:
        """The words, and for a field that reads pairs the pairs of such words, in lower case."""
        uses: Counter[str] = Counter()
        for spelling, count in self._spellings.items():
            uses[spelling.lower()] += count
        words = {word for word, count in uses.items() if self._is_ordinary(word, count)}
        pairs = []
        if field.lexicon and field.lexicon.paired_words:
            used = (pair for pair, count in self._pairs.items() if count >= _LEAST_USES)
            pairs = [" ".join(pair) for pair in used if words.issuperset(pair)]
        return sorted([*words, *pairs])

    def _count_text(self, field: Field, text: str, ignored: set[str]) -> None:
        words = [word for word in _WORD.findall(normalize("NFKC", text)) if word.lower() not in ignored]
        self._spellings.update(words)
        if field.lexicon and field.lexicon.paired_words:
            self._pairs.update(pairwise(word.lower() for word in words))

    def _is_ordinary(self, word: str, uses: int) -> bool:
        if uses < _LEAST_USES:
            return False
        if word.isdigit():
            return len(word) <= _LONGEST_NUMBER
        return self._spellings[word] >= _LEAST_LOWER_CASE_SHARE * uses
