"""What if the listing were different? These are associations in the market, not causes."""

from dataclasses import replace
from typing import Any, NamedTuple

from typing_extensions import TypedDict

from pricetree_models.encode.batch import cached_key
from pricetree_models.errors import BadListing, Fault, Message, shown
from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.estimators.scored import PROBABILITY_DECIMALS
from pricetree_models.schema.amenities import AMENITIES, Amenities, as_object
from pricetree_models.schema.fields import Listing, Task
from pricetree_models.score.answers import AnswerWarning, Category, Prediction, answer
from pricetree_models.score.predictions import Priced
from pricetree_models.score.pricer import Pricer
from pricetree_models.store.legacy.amenity_lists import NONE_LEFT

ADD = "add_amenities"
REMOVE = "remove_amenities"

_MAX_UNSEEN_WARNINGS = 5  # Each searches for a near spelling, which is slow.
_MAX_NO_CHANGE_WARNINGS = 20  # A warning is many times as long as the name that caused it.


@answer
class Scenario(TypedDict):
    change: dict[str, Any]
    """As it was understood, under the schema's own names."""
    estimate: float | None
    """What `predict` gives for the changed listing. Null where the model predicts a label."""
    difference: float
    """Less the unchanged listing's estimate; with `?target=category`, the change in its label's probability."""
    low: float | None
    """The bottom of the changed listing's range. Null where the model predicts a label."""
    high: float | None
    """The top of that range."""
    category: Category
    """The changed listing's band or label."""
    warnings: list[AnswerWarning]
    """About the changed listing, such as a value that the model does not know."""


class _Change(NamedTuple):
    listing: dict[str, Any]
    """With the change made, and not yet validated."""
    fields: dict[str, Any]
    """Those that it sets, under the schema's own names."""
    edits: dict[str, list[str]]
    """The amenities that it adds and removes."""
    warnings: list[AnswerWarning]


def what_if(pricer: Pricer, original: Priced, raw_changes: list[Any], task: Task) -> list[Scenario]:
    """One scenario for each change. All are priced as one batch."""
    changes = []
    for index, raw_change in enumerate(raw_changes):
        try:
            changes.append(_read_change(pricer, original.given, raw_change))
        except BadListing as error:
            raise _in_change(index, error) from None

    base = original.prediction
    coverage = base["price"]["coverage"] if base["price"] else COVERAGE
    results = pricer.price([change.listing for change in changes], coverage=coverage).each()
    decimals = pricer.version.predictor.target.decimals
    scenarios: list[Scenario] = []
    for index, (change, changed) in enumerate(zip(changes, results, strict=True)):
        if isinstance(changed, BadListing):
            raise _in_change(index, changed)
        prediction = changed.prediction
        price = prediction["price"]
        overruled = _overruled_implications(pricer, changed.given, change.fields)
        scenarios.append(
            {
                "change": {name: changed.given.get(name) for name in change.fields} | change.edits,
                "estimate": price["estimate"] if price else None,
                "difference": _difference(base, prediction, task, decimals),
                "low": price["low"] if price else None,
                "high": price["high"] if price else None,
                "category": prediction["category"],
                "warnings": prediction["warnings"] + change.warnings + overruled,
            }
        )
    return scenarios


def _in_change(index: int, error: BadListing) -> BadListing:
    faults = [replace(fault, message=Message(f"changes[{index}]: ", fault.message)) for fault in error.faults]
    return BadListing(*faults)


def _difference(base: Prediction, changed: Prediction, task: Task, price_decimals: int) -> float:
    if task == "price" and base["price"] and changed["price"]:
        return round(changed["price"]["estimate"] - base["price"]["estimate"], price_decimals)
    label = base["category"]["label"]
    before = base["category"]["probabilities"][label]
    after = changed["category"]["probabilities"][label]
    return round(after - before, PROBABILITY_DECIMALS)


def _read_change(pricer: Pricer, given: Listing, change: Any) -> _Change:
    """A change sets fields, and may add amenities or remove some."""
    if not isinstance(change, dict):
        message = f'A change must be an object such as {{"bedrooms": 3}}, not {shown(change)}.'
        raise BadListing(Fault.about("changes", "not_an_object", message, change))
    validator = pricer.validator
    edit_names = _edit_names(pricer, change)
    raw_fields = {name: value for name, value in change.items() if name not in edit_names}
    fields = validator.rename(raw_fields, False)
    edits = {name: _names_to_edit(pricer, name, change[name]) for name in edit_names}

    changed = given | fields
    warnings: list[AnswerWarning] = []
    if edits:
        amenities = _amenities_of(pricer, changed.get(AMENITIES))
        changed[AMENITIES], warnings = edit_amenities(pricer, amenities, edits.get(ADD, []), edits.get(REMOVE, []))
    return _Change(changed, fields, edits, warnings)


def _edit_names(pricer: Pricer, change: dict[str, Any]) -> list[str]:
    """Which of ADD and REMOVE the change has. Without a list of amenities, they are field names like any other."""
    field = pricer.validator.schema.by_name.get(AMENITIES)
    if field is None or field.kind != "tags":
        return []
    return [name for name in (ADD, REMOVE) if name in change]


def _amenities_of(pricer: Pricer, raw: Any) -> Amenities:
    amenities: Amenities = pricer.validator.check({AMENITIES: raw}).get(AMENITIES, [])
    return amenities


def _names_to_edit(pricer: Pricer, edit: str, raw: Any) -> list[str]:
    names = _amenities_of(pricer, raw)
    if isinstance(names, dict):
        message = f'{edit} must be a list such as ["Pool"], not {shown(raw)}.'
        raise BadListing(Fault.about(edit, "invalid_value", message, raw))
    return names


def _overruled_implications(pricer: Pricer, given: Listing, changed_fields: Listing) -> list[AnswerWarning]:
    """Warns where a changed field, such as `bathrooms_text`, implies another that the listing gives differently."""
    warnings: list[AnswerWarning] = []
    for name, implication in pricer.validator.schema.implied.items():
        if implication.source not in changed_fields or name in changed_fields:
            continue
        without_own = {field: value for field, value in given.items() if field != name}
        implied = pricer.validator.complete(without_own).get(name)
        if implied is not None and implied != given.get(name, implied):
            message = (
                f"{implication.source} now says {name} {shown(implied)}, but the listing's own {name} wins. "
                "Change it too."
            )
            warnings.append({"field": name, "code": "no_change", "message": message})
    return warnings


class Edited(NamedTuple):
    amenities: Amenities
    warnings: list[AnswerWarning]
    """Of edits that do less than they seem to."""


def edit_amenities(pricer: Pricer, amenities: Amenities, added: list[str], removed: list[str]) -> Edited:
    """An amenity that is both added and removed is removed, in every variant of its name."""
    key = cached_key(pricer.validator.schema.by_name[AMENITIES])
    two_readings = pricer.two_readings
    is_whole = two_readings is None or two_readings.is_whole(AMENITIES, amenities)
    stated = as_object(amenities)
    stated_keys = set(map(key, stated))
    present = {key(tag) for tag, has in stated.items() if has}

    messages = [f"The listing already has {shown(tag)}." for tag in added if key(tag) in present]
    for tag in removed:
        if key(tag) not in present and (is_whole or key(tag) in stated_keys):
            messages.append(f"The listing does not have {shown(tag)}.")
    del messages[_MAX_NO_CHANGE_WARNINGS:]
    warnings: list[AnswerWarning] = [{"field": AMENITIES, "code": "no_change", "message": text} for text in messages]
    known = pricer.checker.domain_check.known_keys(AMENITIES)
    unseen = [tag for tag in added if key(tag) not in known]
    for tag in unseen[:_MAX_UNSEEN_WARNINGS]:
        warnings.append(pricer.checker.domain_check.unseen(AMENITIES, tag, "it has no worth of its own"))

    removed_keys = set(map(key, removed))
    kept = {tag: has for tag, has in (stated | as_object(added)).items() if key(tag) not in removed_keys}
    if two_readings is None:
        return Edited(kept, warnings)
    edited = two_readings.read_as_before(amenities, kept, removed)
    if edited == []:
        warnings.append({"field": AMENITIES, "code": "now_missing", "message": NONE_LEFT})
    return Edited(edited, warnings)
