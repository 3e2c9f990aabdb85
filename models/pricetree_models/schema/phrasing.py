"""How people speak of a listing's values, in a rule and in a reason for its price."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pricetree_models.schema.spelling import count_baths, room_of_property
from pricetree_models.wording import exact

_HALVES = 0.5
_HUNDREDTHS = 0.01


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

_GROUPS = {
    "place": ("location", "neighbourhood", "neighbourhood_group", "city"),
    "size": ("accommodates", "bedrooms", "beds", "bathrooms", "bathrooms_text"),
    "kind": ("room_type", "property_type"),
    "amenities": ("amenities",),
    "description": ("name", "description"),
    "ratings": (*_RATINGS, "host_is_superhost"),
    "terms": ("minimum_nights", "maximum_nights", "instant_bookable", "cancellation_policy"),
}
GROUPS = {field: group for group, fields in _GROUPS.items() for field in fields}

TOPICS = {
    "place": "its location",
    "size": "its size",
    "kind": "its type",
    "amenities": "its amenities",
    "description": "its wording",
    "ratings": "its ratings",
    "terms": "its booking terms",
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

_OF_A_WHOLE_HOME = ("bedrooms", "beds", "bathrooms")
_NONE_OF = {"bedrooms": "a studio", "bathrooms": "no bathroom of its own"}
_MIN_RATING_GAP = 0.1  # Nobody tells a 5 for check-in from a 4.94.
LONG_STAY_NIGHTS = 28


def listing_detail(field: str, listing: Mapping[str, Any], typical: Any, raises_price: bool | None) -> str | None:
    """A value as the detail of a reason, where its plain words would not do. Empty for one that is no reason."""
    value = listing[field]
    if field == "accommodates" and _is_a_room(listing):  # The typical size is mostly that of whole homes.
        is_against_sense = raises_price is (value < typical)
        return "" if is_against_sense else f"a room for {QUANTITIES[field].of(exact(value))}"
    if field in _OF_A_WHOLE_HOME and _is_a_room(listing):  # That a room has one bedroom is no news.
        return ""
    if field in _OF_A_WHOLE_HOME and value == 0:
        return "" if raises_price else _NONE_OF.get(field)
    if field in _RATINGS and field != "review_scores_rating" and abs(value - typical) < _MIN_RATING_GAP:
        return ""
    if field == "maximum_nights":  # It only tells what kind of host this is.
        return ""
    if field in ("room_type", "property_type"):
        return str(value).lower().removesuffix("/apt")
    if field == "bathrooms_text":
        text = str(value).lower()
        if "shared" in text:  # How many there are is not what counts.
            return "" if raises_price else "a shared bathroom"
        is_plain = "private" not in text
        is_merit = not is_plain or (count_baths(text) or 0) > 1
        return "" if raises_price is (not is_merit) or (is_plain and _is_a_room(listing)) else text
    if field == "minimum_nights" and raises_price and typical <= value < LONG_STAY_NIGHTS:
        return f"a minimum stay of {QUANTITIES[field].of(exact(value))}, rather than a month"
    if field == "cancellation_policy":
        return "the cancellation policy"  # Its labels are codes, such as `super_strict_30`.
    return "" if field == "host_response_time" and value == "N/A" else None


def _is_a_room(listing: Mapping[str, Any]) -> bool:
    room_type = listing.get("room_type") or room_of_property(listing.get("property_type", ""))
    return room_type not in (None, "Entire home/apt")
