"""A number with words beside it, such as `$88 per night`, `Sleeps 4`, `Studio` or `145 m2`, for the field it is of."""

import re
from functools import cache

from pricetree_models.read.names.listing_meanings import MEANINGS
from pricetree_models.read.names.meanings import english_words
from pricetree_models.schema.fields import Field
from pricetree_models.schema.units import converted

_HEDGES = english_words("from up to about approx aprox ab desde dès partir")
_OF_A_TOTAL = english_words("total price for the stay before taxes")
_FOR_NIGHTS = re.compile(r"(?:for|pour|por|per|für|voor|/) ?(?P<count>[1-9]\d?) ?(?P<nights>\D+)", re.IGNORECASE)
_BESIDE_A_RATING = re.compile(r"(?:/ ?|out of )(?:5|10|100)\b|\(\d[^()]*\)")  # Its scale, or the count of reviews.


def measure(field: Field, number: float, words: str, is_total: bool = False) -> float | None:
    """The field's value. None if the words say that the number is of something else, as `$900 a month` is no price.

    With `is_total`, the column holds the prices of whole stays.
    """
    if not words:
        return number
    if is_total:
        return number if english_words(words) <= _OF_A_TOTAL else None
    if field.unit:
        return converted(number, words, field.unit)
    if field.name == "price" and (stay := _FOR_NIGHTS.fullmatch(words)):
        return number / int(stay["count"]) if english_words(stay["nights"]) == {"night"} else None
    if field.name.startswith("review_scores_"):
        words = _BESIDE_A_RATING.sub("", words)
    return number if english_words(words) <= _expected_words(field.name) else None


@cache
def _expected_words(name: str) -> frozenset[str]:
    """Those that could as well stand in the column's name."""
    if name not in MEANINGS:
        return frozenset()
    meaning = MEANINGS[name]
    return _HEDGES.union(meaning.allows.split(), *(words for words, is_unsure in meaning.word_sets if not is_unsure))
