"""What if the listing were different? These are associations in the market, not causes."""

from dataclasses import replace
from typing import Any

from typing_extensions import TypedDict

from pricetree_models.encode.batch import spelt
from pricetree_models.errors import BadListing, Fault, shown
from pricetree_models.schema.fields import Listing
from pricetree_models.schema.task import Task
from pricetree_models.score.answers import Category, Caution, Prediction, answer
from pricetree_models.score.pricer import Accepted, Pricer

ADD, REMOVE = "add_amenities", "remove_amenities"


@answer
class Scenario(TypedDict):
    change: dict[str, Any]
    estimate: float | None
    """What `predict` gives for the changed listing. Null where the model predicts a label."""
    difference: float
    """Less the unchanged listing's estimate; with `?target=category`, the change in its label's probability."""
    low: float | None
    high: float | None
    category: Category
    warnings: list[Caution]


def what_if(
    pricer: Pricer, raw: Any, changes: list[Any], ignore_unknown: bool, coverage: float, task: Task
) -> tuple[Prediction, list[Scenario]]:
    """The listing's own prediction, and one scenario for each change."""
    accepted, echoes = [pricer.accept(raw, ignore_unknown)], []
    for place, change in enumerate(changes):
        try:
            changed, echo = _apply(pricer, accepted[0].given, change)
        except BadListing as error:
            faults = (replace(fault, message=f"changes[{place}]: {fault.message}") for fault in error.faults)
            raise BadListing(*faults) from None
        accepted.append(changed)
        echoes.append(echo)
    base, *others = pricer.answer(accepted, pricer.encode(accepted), coverage)
    label, scenarios = base["category"]["label"], list[Scenario]()
    for echo, other in zip(echoes, others, strict=True):
        price, category = other["price"], other["category"]
        difference = round(category["probabilities"][label] - base["category"]["probabilities"][label], 7)
        if price and base["price"] and task == "price":
            difference = round(price["estimate"] - base["price"]["estimate"], pricer.version.predictor.target.decimals)
        scenarios.append(
            {
                "change": echo,
                "estimate": price["estimate"] if price else None,
                "difference": difference,
                "low": price["low"] if price else None,
                "high": price["high"] if price else None,
                "category": category,
                "warnings": other["warnings"],
            }
        )
    return base, scenarios


def _apply(pricer: Pricer, listing: Listing, change: Any) -> tuple[Accepted, dict[str, Any]]:
    if not isinstance(change, dict):
        message = f'A change must be an object such as {{"bedrooms": 3}}, not {shown(change)}.'
        raise BadListing(Fault.about("changes", "not_an_object", message, change))
    field = pricer.validator.schema.by_name.get("amenities")
    edits = {name: change[name] for name in (ADD, REMOVE) if name in change and field and field.kind == "tags"}
    fields = pricer.validator.rename({name: value for name, value in change.items() if name not in edits}, False)
    changed, warnings = listing | fields, list[Caution]()
    if edits := {
        name: pricer.validator.check({"amenities": tags}).get("amenities", []) for name, tags in edits.items()
    }:
        changed["amenities"] = _edited(pricer, pricer.validator.check(changed).get("amenities"), edits, warnings)
    accepted = pricer.accept(changed)
    if edits and "amenities" not in accepted.given:
        message = "No amenity is left, and an empty list counts as not given: not as a home that has none."
        warnings.append({"field": "amenities", "code": "now_missing", "message": message})
    for name, (source, _) in pricer.validator.schema.policy.implied.items():
        if (
            source in fields
            and name not in fields
            and accepted.listing != (derived := _rederived(pricer, accepted, name))
        ):
            message = (
                f"{source} now says {name} {shown(derived[name])}, but the listing's own {name} wins. Change it too."
            )
            warnings.append({"field": name, "code": "no_change", "message": message})
    accepted.warnings.extend(warnings)
    return accepted, {name: accepted.given.get(name) for name in fields} | edits


def _rederived(pricer: Pricer, accepted: Accepted, name: str) -> Listing:
    return accepted.listing | pricer.validator.complete(
        {key: value for key, value in accepted.given.items() if key != name}
    )


def _edited(
    pricer: Pricer, amenities: list[str] | None, edits: dict[str, list[str]], warnings: list[Caution]
) -> list[str]:
    if not amenities:
        message = (
            f"{' and '.join(edits)} needs the listing's amenities, and it lists none. A list of just one amenity "
            "would read as a home that has nothing else. Give all its amenities in the listing."
        )
        raise BadListing(Fault("amenities", "no_amenities", message))
    key = spelt(pricer.validator.schema.by_name["amenities"])
    has, added, removed = set(map(key, amenities)), edits.get(ADD, []), edits.get(REMOVE, [])
    for tag in (*(tag for tag in added if key(tag) in has), *(tag for tag in removed if key(tag) not in has)):
        message = f"The listing {'already has' if key(tag) in has else 'does not have'} {shown(tag)}."
        warnings.append({"field": "amenities", "code": "no_change", "message": message})
    known = pricer.domain_check.known_keys("amenities")
    unseen = [tag for tag in added if key(tag) not in known][:5]
    warnings += [pricer.domain_check.unseen("amenities", tag, "it only lengthens the list") for tag in unseen]
    gone = set(map(key, removed))
    return [tag for tag in (*amenities, *added) if key(tag) not in gone]
