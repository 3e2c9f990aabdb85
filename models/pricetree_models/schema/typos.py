"""Tells a mistyped field name from a name that means something else."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

from pricetree_models.schema.spelling import name_key

_DIGITS = re.compile(r"\d+")
# Ordinary columns that are as close to a field as a typo is.
_NOT_TYPOS = {name_key("number_of_reviews_ly"), name_key("altitude")}
_MIN_NAME_LENGTH = 4  # Any shorter name is one letter away from many unrelated ones.
_MAX_LENGTH_DIFFERENCE = 2
# A longer name has room for more wrong letters before it turns into another word.
_MEDIUM_NAME = 6
_LONG_NAME = 10
_field_key = lru_cache(1024)(name_key)  # Each unknown name is compared with every field.


def misspelt(name: str, fields: Iterable[str]) -> str | None:
    """The field that `name` is a typo of. A related column, such as `availability_7`, is no typo."""
    theirs = name_key(name)
    if theirs in _NOT_TYPOS:
        return None
    distances = {}
    for field in fields:
        ours = _field_key(field)
        if not _may_be_confused(ours, theirs):
            continue
        distance = _unshared_letters(ours, theirs)
        if distance <= _max_unshared_letters(ours):
            distances[field] = distance
    return min(distances, key=distances.__getitem__, default=None)


def _may_be_confused(ours: str, theirs: str) -> bool:
    return (
        len(ours) >= _MIN_NAME_LENGTH
        and abs(len(ours) - len(theirs)) <= _MAX_LENGTH_DIFFERENCE
        and len(set(ours) ^ set(theirs)) <= _max_unshared_letters(ours)  # Far quicker than counting them.
        and _DIGITS.findall(ours) == _DIGITS.findall(theirs)
    )


def _unshared_letters(ours: str, theirs: str) -> int:
    """A missing or extra letter counts once, and a wrong one twice."""
    shared = sum(block.size for block in SequenceMatcher(None, ours, theirs).get_matching_blocks())
    return len(ours) + len(theirs) - 2 * shared


def _max_unshared_letters(name: str) -> int:
    if len(name) < _MEDIUM_NAME:
        return 1
    if len(name) < _LONG_NAME:
        return 2
    return 3
