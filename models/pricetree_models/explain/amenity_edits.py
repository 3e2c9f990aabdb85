"""Adds amenities to a listing, or removes some, without changing how its others are read.

A whole list stays whole, and anything else becomes an object, in which the others stay unknown. So no edit crosses
the length at which a list begins to count as whole, where the price would jump for another reason than the edit.
"""

from typing import NamedTuple

from pricetree_models.encode.batch import spelt
from pricetree_models.errors import shown
from pricetree_models.score.answers import AnswerWarning
from pricetree_models.score.pricer import Pricer

AMENITIES = "amenities"
_MOST_UNSEEN_WARNINGS = 5  # Each searches for a near spelling, which is slow.
_MOST_NO_CHANGE_WARNINGS = 20  # A warning is many times as long as the name that caused it.

Amenities = list[str] | dict[str, bool]


class Edited(NamedTuple):
    amenities: Amenities
    warnings: list[AnswerWarning]
    """Of edits that do less than they seem to."""


def as_object(amenities: Amenities) -> dict[str, bool]:
    return amenities if isinstance(amenities, dict) else dict.fromkeys(amenities, True)


def edit_amenities(pricer: Pricer, amenities: Amenities, added: list[str], removed: list[str]) -> Edited:
    """An amenity that is both added and removed is removed, in every variant of its name."""
    key = spelt(pricer.validator.schema.by_name[AMENITIES])
    is_whole = pricer.is_whole_list(AMENITIES, amenities)
    stated = as_object(amenities)
    stated_keys = set(map(key, stated))
    present = {key(tag) for tag, has in stated.items() if has}

    messages = [f"The listing already has {shown(tag)}." for tag in added if key(tag) in present]
    for tag in removed:
        if key(tag) not in present and (is_whole or key(tag) in stated_keys):
            messages.append(f"The listing does not have {shown(tag)}.")
    del messages[_MOST_NO_CHANGE_WARNINGS:]
    warnings: list[AnswerWarning] = [{"field": AMENITIES, "code": "no_change", "message": text} for text in messages]
    known = pricer.checker.domain_check.known_keys(AMENITIES)
    unseen = [tag for tag in added if key(tag) not in known]
    for tag in unseen[:_MOST_UNSEEN_WARNINGS]:
        warnings.append(pricer.checker.domain_check.unseen(AMENITIES, tag, "it has no worth of its own"))

    removed_keys = set(map(key, removed))
    kept = {tag: has for tag, has in (stated | as_object(added)).items() if key(tag) not in removed_keys}
    if not is_whole:
        return Edited(kept | dict.fromkeys(removed, False), warnings)
    if not kept:
        message = "No amenity is left, and an empty list counts as not given: not as a home that has none."
        return Edited([], [*warnings, {"field": AMENITIES, "code": "now_missing", "message": message}])
    edited = list(kept)
    while not pricer.is_whole_list(AMENITIES, edited):
        edited.append(edited[0])  # A list is whole by its length as written, and an amenity counts only once.
    return Edited(edited, warnings)
