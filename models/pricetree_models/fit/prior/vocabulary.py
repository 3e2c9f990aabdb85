"""What a prior has weights for: the knots of each number, and the labels, tags and words that markets share."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from unicodedata import normalize

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.features.bases import codes_of, host_counts, knots_of, token_uses
from pricetree_models.fit.features.design import DISTANCE, THINNESS
from pricetree_models.fit.prior.source_market import Market
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.read.sources.locations import Location
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.ignored_words import is_about_who_is_welcome
from pricetree_models.schema.listing import LISTING
from pricetree_models.store.prior import PriorTerm

MIN_HOSTS = 20
MIN_MARKETS = 3
_MIN_HOSTS_IN_MARKET = 2

# Only ordinary words may enter a prior, and no names of people or places.
_WORD = re.compile(r"[^\W\d_]+|[0-9]+")
_MIN_LOWER_CASE_SHARE = 0.25  # A name is nearly always written with a capital, and other words often are not.
_MAX_DIGITS = 2  # Digits. A longer one is an address, a licence or a year.
_MIN_USES = 5  # Rarer pairs could not reach the hosts that a prior asks for, and would only take memory.


class CommonWords:
    """Counts spellings over many files. A dataset cannot, since it holds only hashes of lower-case words."""

    def __init__(self) -> None:
        self._spellings: Counter[str] = Counter()
        self._pairs: Counter[tuple[str, str]] = Counter()

    def count(self, location: Location, schema: Schema, options: ReadOptions) -> None:
        texts = [field for field in schema.fields if field.kind == "text" and field.lexicon]
        ignored = {field.name: set(field.lexicon.ignored_words.split()) for field in texts if field.lexicon}
        with open_reader(location, schema, options, with_target=False) as reader:
            for parsed in reader.parsed_blocks():
                for record in parsed.records:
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
            used = (pair for pair, count in self._pairs.items() if count >= _MIN_USES)
            pairs = [" ".join(pair) for pair in used if words.issuperset(pair)]
        return sorted([*words, *pairs])

    def _count_text(self, field: Field, text: str, ignored: set[str]) -> None:
        words = [word for word in _WORD.findall(normalize("NFKC", text)) if word.lower() not in ignored]
        self._spellings.update(words)
        if field.lexicon and field.lexicon.paired_words:
            self._pairs.update(pairwise(word.lower() for word in words))

    def _is_ordinary(self, word: str, uses: int) -> bool:
        if uses < _MIN_USES:
            return False
        if word.isdigit():
            return len(word) <= _MAX_DIGITS
        return self._spellings[word] >= _MIN_LOWER_CASE_SHARE * uses


def blank_terms(markets: Sequence[Market], words: CommonWords) -> dict[str, PriorTerm]:
    """Each term's inputs, with weights of 0. A market's own places have none."""
    min_markets = min(MIN_MARKETS, max(2, math.ceil(len(markets) / 2)))
    terms = {}
    for term, by_market in _numbers(markets).items():
        given = [values for values in by_market if np.isfinite(values).any()]
        if len(given) >= min_markets:
            knots = knots_of(np.concatenate(given))
            terms[term] = _blank(knots, (), len(knots) - 1)
    for field in LISTING.fields:
        if field.kind in ("label", "tags", "text") and field.name not in LISTING.policy.places:
            candidates = words.of(field) if field.kind == "text" else _names(field, markets)
            names = _widely_used(field, candidates, markets, min_markets)
            terms[field.name] = _blank(np.empty(0), names, len(names))
    return {name: term for name, term in terms.items() if len(term.weights)}


def _numbers(markets: Sequence[Market]) -> dict[str, list[Array]]:
    """By term: each market's values."""
    shapes = [market.plan.design.shape for market in markets]
    numbers = {
        DISTANCE: [shape.distance for shape in shapes if shape],
        THINNESS: [shape.thinness for shape in shapes if shape],
    }
    for field in LISTING.fields:
        if field.kind in ("number", "flag") and field.role is None:
            numbers[field.name] = [market.plan.dataset.values(field.name) for market in markets]
    return numbers


def _names(field: Field, markets: Sequence[Market]) -> list[str]:
    """One spelling of each label or tag."""
    by_key: dict[str, str] = {}
    for market in markets:
        by_key = market.plan.dataset.names.get(field.name, {}) | by_key
    return [name for key, name in sorted(by_key.items()) if field.kind != "tags" or not is_about_who_is_welcome(key)]


def _widely_used(field: Field, names: list[str], markets: Sequence[Market], min_markets: int) -> tuple[str, ...]:
    codes = codes_of(field, names)
    hosts = np.zeros((len(markets), len(names)), int)
    for index, market in enumerate(markets):
        market_codes, uses = token_uses(field, market.plan.dataset, also=codes)
        hosts[index] = host_counts(uses, market.plan.hosts)[np.searchsorted(market_codes, codes)]
    market_counts = np.count_nonzero(hosts >= _MIN_HOSTS_IN_MARKET, axis=0)
    is_wide = (hosts.sum(axis=0) >= MIN_HOSTS) & (market_counts >= min_markets)
    _, first_of_each_code = np.unique(codes, return_index=True)
    return tuple(names[index] for index in np.sort(first_of_each_code) if is_wide[index])


def _blank(knots: Array, names: tuple[str, ...], inputs: int) -> PriorTerm:
    return PriorTerm(knots, names, weights=np.zeros((inputs, 1), np.float32), means=np.zeros(inputs))
