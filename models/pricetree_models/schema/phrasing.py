"""How people speak of a listing's values, in a rule and in a reason for its price."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pricetree_models.wording import exact

_HALVES = 0.5
_HUNDREDTHS = 0.01
_REASON_DECIMALS = 2

ReasonWords = Callable[[Any, bool], str]
"""From a field's value, and whether it lowers the price, to words that follow "raised by" or "lowered by"."""


class Quantity(NamedTuple):
    """A number with its unit, as in "3 bedrooms" and "a minimum stay of 28 nights"."""

    unit: str = ""
    """In the singular. Its plural ends in s."""
    frame: str = "{}"
    """The words around the number and its unit."""
    step: float | None = None
    """Between the values that listings usually have, where those are not whole numbers."""
    is_merit: bool = False
    """More of it is something to have, so that less of it is no credit."""

    @property
    def is_counted(self) -> bool:
        """Whether the phrase starts with the number."""
        return self.frame.startswith("{")

    def of(self, number: str) -> str:
        """The number with its unit."""
        if not self.unit:
            return number
        return f"{number} {self.unit}" if number == "1" else f"{number} {self.unit}s"

    def as_reason(self, value: float, lowers: bool) -> str:
        number = exact(round(value, _REASON_DECIMALS))
        if not self.is_counted:
            return self.frame.format(self.of(number))
        if number == "0":
            return f"having {self.frame.format(self.of('no'))}"
        if lowers:
            return f"having only {self.frame.format(self.of(number))}"
        opening = "having" if number == "1" else "its"
        return f"{opening} {self.frame.format(self.of(number))}"


class YesOrNo(NamedTuple):
    yes: str
    no: str

    def of(self, value: bool) -> str:
        return self.yes if value else self.no


_RATINGS = {
    "review_scores_rating": ("an", "overall rating"),
    "review_scores_accuracy": ("an", "accuracy rating"),
    "review_scores_cleanliness": ("a", "cleanliness rating"),
    "review_scores_checkin": ("a", "check-in rating"),
    "review_scores_communication": ("a", "communication rating"),
    "review_scores_location": ("a", "location rating"),
    "review_scores_value": ("a", "value-for-money rating"),
}
_AVAILABILITIES = {f"availability_{days}": f"in the next {days} days" for days in (30, 60, 90, 365)}

TITLES = {
    "accommodates": "Guests",
    "bathrooms_text": "Bathrooms in words",
    "name": "Title",
    "neighbourhood_group": "District",
    "minimum_nights": "Minimum stay",
    "maximum_nights": "Maximum stay",
    "instant_bookable": "Instant booking",
    "number_of_reviews": "Reviews",
    "number_of_reviews_ltm": "Reviews in the last year",
    "reviews_per_month": "Reviews a month",
    "host_is_superhost": "Superhost",
    "host_response_time": "Host's response time",
    "host_total_listings_count": "Host's listings anywhere",
    "calculated_host_listings_count": "Host's listings in this market",
    "id": "Listing ID",
    "host_id": "Host ID",
    **{field: name.capitalize() for field, (_, name) in _RATINGS.items()},
    **{field: f"Free nights {period}" for field, period in _AVAILABILITIES.items()},
}
"""For the fields whose own name would not do as the label of a form or a table."""

PHRASES = {
    "accommodates": "the number of guests",
    "bedrooms": "the number of bedrooms",
    "bathrooms": "the number of bathrooms",
    "bathrooms_text": "the bathrooms' description",
    "beds": "the number of beds",
    "name": "the title",
    "amenities": "the list of amenities",
    "neighbourhood_group": "the district",
    "minimum_nights": "the minimum stay",
    "maximum_nights": "the maximum stay",
    "instant_bookable": "instant booking",
    "host_is_superhost": "superhost status",
    "host_response_time": "the host's response time",
    "host_total_listings_count": "the host's number of listings in all",
    "calculated_host_listings_count": "the host's number of listings in this market",
    "number_of_reviews_ltm": "the number of recent reviews",
    "reviews_per_month": "the number of reviews a month",
    **{field: f"the {name}" for field, (_, name) in _RATINGS.items()},
    **{field: f"the availability {period}" for field, period in _AVAILABILITIES.items()},
}

TOPICS = {
    "amenities": "the amenities",
    **dict.fromkeys(("bathrooms", "bathrooms_text"), "the bathrooms"),
    **dict.fromkeys(("neighbourhood", "neighbourhood_group", "city"), "the location"),
    **dict.fromkeys(("number_of_reviews_ltm", "reviews_per_month"), "the number of reviews"),
    **dict.fromkeys(("host_total_listings_count", "calculated_host_listings_count"), "the host's number of listings"),
    **dict.fromkeys(_RATINGS, "the review scores"),
    **dict.fromkeys(_AVAILABILITIES, "the availability"),
}

QUANTITIES = {
    "accommodates": Quantity("guest", is_merit=True),
    "bedrooms": Quantity("bedroom", is_merit=True),
    "bathrooms": Quantity("bathroom", step=_HALVES, is_merit=True),
    "beds": Quantity("bed", is_merit=True),
    "minimum_nights": Quantity("night", "a minimum stay of {}"),
    "maximum_nights": Quantity("night", "a maximum stay of {}"),
    "number_of_reviews": Quantity("review", is_merit=True),
    "number_of_reviews_ltm": Quantity("review", "{} in the last twelve months", is_merit=True),
    "reviews_per_month": Quantity("review", "{} a month", step=_HUNDREDTHS, is_merit=True),
    "host_total_listings_count": Quantity("listing", "a host with {} in all"),
    "calculated_host_listings_count": Quantity("listing", "a host with {} in this market"),
    **{field: Quantity("free night", f"{{}} {period}", is_merit=True) for field, period in _AVAILABILITIES.items()},
    **{
        field: Quantity(frame=f"{article} {name} of {{}}", step=_HUNDREDTHS, is_merit=True)
        for field, (article, name) in _RATINGS.items()
    },
}

FLAG_RULES = {
    "instant_bookable": YesOrNo("instant booking is on", "instant booking is off"),
    "host_is_superhost": YesOrNo("the host is a superhost", "the host is not a superhost"),
}

_ROOMS = {
    "Entire home/apt": "being an entire home",
    "Private room": "being a private room",
    "Shared room": "being a shared room",
    "Hotel room": "being a hotel room",
}


def _guests(count: float, lowers: bool) -> str:
    guests = QUANTITIES["accommodates"].of(exact(count))
    return f"having space for only {guests}" if lowers else f"having space for {guests}"


def _unless_none(field: str, words_for_none: str) -> ReasonWords:
    return lambda count, lowers: QUANTITIES[field].as_reason(count, lowers) if count else words_for_none


def _by_value(words: Mapping[Any, str]) -> ReasonWords:
    return lambda value, _lowers: words[value]


def _saying(template: str) -> ReasonWords:
    return lambda value, _lowers: template.format(value)


REASONS: dict[str, ReasonWords] = {
    "accommodates": _guests,
    "bedrooms": _unless_none("bedrooms", "being a studio"),
    "bathrooms": _unless_none("bathrooms", "having no bathroom of its own"),
    "bathrooms_text": _saying("its bathrooms ({})"),
    "room_type": _by_value(_ROOMS),
    "property_type": _saying("its property type ({})"),
    "cancellation_policy": _saying("its cancellation policy"),
    "name": _saying("the wording of its title"),
    "description": _saying("the wording of its description"),
    "instant_bookable": _by_value({True: "instant booking", False: "not offering instant booking"}),
    "host_is_superhost": _by_value({True: "your superhost status", False: "not having superhost status"}),
    "host_response_time": _saying("your response time"),
    "host_total_listings_count": _saying("the number of listings that you run"),
    "calculated_host_listings_count": _saying("the number of listings that you run"),
}
"""For the fields whose quantity or topic would not do in a message to the host."""
