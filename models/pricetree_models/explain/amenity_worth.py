"""What each common amenity adds to the estimate for a version's typical listing."""

from typing import NamedTuple

from pricetree_models.explain.amenity_edits import AMENITIES
from pricetree_models.explain.scenarios import ADD, REMOVE, what_if
from pricetree_models.score.predictions import Priced
from pricetree_models.score.pricer import Pricer

_MOST_AMENITIES = 100  # Rarer ones rest on a few hosts.


class AmenityWorth(NamedTuple):
    name: str
    without: float
    """The estimate for the listing that lacks it."""
    difference: float


def amenity_worths(pricer: Pricer) -> list[AmenityWorth]:
    """Of those that move the estimate, the most valuable first. Empty without amenities, or for a label target."""
    card = pricer.version.card
    if card.median is None or AMENITIES not in card.features or card.fields.by_name[AMENITIES].kind != "tags":
        return []
    names = card.labels[AMENITIES][:_MOST_AMENITIES]
    changes = [{edit: [name]} for name in names for edit in (REMOVE, ADD)]
    [example] = pricer.price([card.example]).each()
    assert isinstance(example, Priced)
    scenarios = what_if(pricer, example, changes, "price")
    worths = [
        AmenityWorth(name, lacking["estimate"], having["difference"] - lacking["difference"])
        for name, lacking, having in zip(names, scenarios[::2], scenarios[1::2], strict=True)
        if lacking["estimate"] is not None and having["difference"] != lacking["difference"]
    ]
    return sorted(worths, key=lambda worth: -worth.difference)
