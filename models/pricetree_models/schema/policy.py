"""All that differs between listings and any other table. Code asks `schema.policy`, never which of the two it has."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pricetree_models.schema.phrasing import (
    FLAG_RULES,
    GROUPS,
    LONG_STAY_NIGHTS,
    PHRASES,
    QUANTITIES,
    TITLES,
    TOPICS,
    Quantity,
    YesOrNo,
    listing_detail,
)
from pricetree_models.schema.spelling import count_baths, room_of_property

RATED = ("rating", "accuracy", "cleanliness", "checkin", "communication", "location", "value")
RATINGS = tuple(f"review_scores_{what}" for what in RATED)
OVERALL_RATING = "review_scores_rating"
AVAILABILITY_DAYS = (30, 60, 90, 365)
CALENDAR_FIELDS = ("id", "price", "minimum_nights", "maximum_nights")
"""What a calendar has that says nothing of its homes."""
_PLACES = ("neighbourhood", "neighbourhood_group", "city")
ACTIVITY = (
    *(f"availability_{days}" for days in AVAILABILITY_DAYS),
    "number_of_reviews",
    "number_of_reviews_ltm",
    "reviews_per_month",
    "host_total_listings_count",
    "calculated_host_listings_count",
    "host_response_time",
)


class Implication(NamedTuple):
    """How a field that is absent follows from another."""

    source: str
    derive: Callable[[Any], object]


class LongStay(NamedTuple):
    """Homes that are let by the month are another market than those let by the night."""

    field: str
    nights: int
    """The least minimum stay that is a long one."""


@dataclass(frozen=True)
class Policy:
    """The defaults assume nothing about the data, so they suit any table."""

    # Reading.
    curated: bool = False
    """The fields are a fixed list that holds nothing that gives the target away, so no leaks are searched for."""
    declared_kinds: bool = False
    """A field's kind is declared, not guessed from a file's cells, so `--per` cannot turn it into a label."""
    ignores_by_field: bool = False
    """Ignoring a field's name drops every column that gives the field, not only the column of that name."""
    implied: Mapping[str, Implication] = field(default_factory=dict)
    """By the name of the field that is absent."""
    zero_is_missing: Mapping[str, str] = field(default_factory=dict)
    """Fields in which one publisher writes 0 for unknown, each with a column that only that publisher's files have."""
    ratings: tuple[str, ...] = ()
    """Scores from 0 to 5, which older files give out of 10 or 100."""
    blank_studios: bool = False
    """Some files leave a studio's bedrooms blank, and training reads those as 0."""
    one_market: bool = False
    """All rows lie in one market, so a position far from them is a mistake."""
    stable_ids: bool = False
    """An id means the same row in the next file. A table's is often a row number."""

    # The target.
    target_is_price: bool = False
    """It is positive money, whose logarithm spreads as the default settings expect."""
    placeholder_ratio: float | None = None
    """A target this many times above or below the median is a placeholder: evaluated on, but not fitted."""

    # Validation.
    min_rows: int = 8
    expects_hosts: bool = False
    """Rows of one host resemble each other, so an evaluation that cannot keep them together is optimistic."""
    home_traits: tuple[str, ...] = ()
    """The fields that stay the same where one home has several rows."""
    home_keys: tuple[tuple[str, ...], ...] = ()
    """Beside those, the fields by which a home without an id may be known. The most telling are first."""

    # Fitting.
    activity: tuple[str, ...] = ()
    """Fields that tell how a row has sold, or who lists it. An overpriced home stays empty, so a model that learnt from
    them would advise its host to ask still more. They are left out unless they are asked for."""
    max_text_gain: float | None = None
    """The most that any words can add to a typical row's log price, in all its texts together."""
    max_usual_amenities: float | None = None
    """The most that a usual list of amenities adds to the log price, and so what a request without one loses."""
    partial_requests: bool = False
    """Requests leave out fields that the training rows have, so models also learn from masked copies."""
    heavy_tails: bool = False
    """Numbers hold values such as two billion nights, and are clipped before they are scaled."""
    prior_scales: Mapping[str, float] = field(default_factory=dict)
    """The ridge's prior standard deviation for a field, where it is not that of the field's kind."""
    has_prior: bool = False
    """Other markets have the same fields, so a model can start from what they found."""
    places: tuple[str, ...] = ()
    """Labels that mean nothing in another market, and so have no place in a prior."""
    min_surrogate_leaf: int = 1

    # Reports.
    segments: tuple[str, ...] = ()
    """The labels that the evaluation is broken down by."""
    typical_by: str | None = None
    """The label whose commonest value the example request describes."""
    comparable_costs: Mapping[str, float] = field(default_factory=dict)
    """What a difference of 1, or another label, costs in likeness. A file's own fields are compared on too."""
    long_stay: LongStay | None = None
    """Comparables are all on one side of it."""

    # Wording.
    row_noun: str = "row"
    subject: str = "{target}"
    """What the model learns."""
    estimate_sentence: str = "The estimated {target} is {estimate}"
    titles: Mapping[str, str] = field(default_factory=dict)
    """What a form or a table calls a field."""
    phrases: Mapping[str, str] = field(default_factory=dict)
    """What a rule or a sentence calls a field."""
    groups: Mapping[str, str] = field(default_factory=dict)
    """By field: what a host thinks of as one thing. Without any, each field is a group of its own."""
    topics: Mapping[str, str] = field(default_factory=dict)
    """What a sentence calls a group."""
    phrase_fallback: Callable[[str], str] = str
    quantities: Mapping[str, Quantity] = field(default_factory=dict)
    """The numbers that are spoken of with a unit."""
    flag_rules: Mapping[str, YesOrNo] = field(default_factory=dict)
    detail: Callable[[str, Mapping[str, Any], Any, bool | None], str | None] = lambda *_: None
    """As `listing_detail`."""
    review_sentence: str = "The {target} of {asked} is {gap} the estimate of {estimate}, {verdict} the usual range"
    caveats: tuple[str, ...] = ()
    """What the report always warns of."""

    def phrase(self, name: str) -> str:
        return self.phrases.get(name) or self.phrase_fallback(name)


TABLE_POLICY = Policy()

LISTING_POLICY = Policy(
    curated=True,
    declared_kinds=True,
    ignores_by_field=True,
    implied={
        "bathrooms": Implication("bathrooms_text", count_baths),
        "room_type": Implication("property_type", room_of_property),
    },
    # Inside Airbnb writes 0 guests for hotel rooms whose size it does not know.
    zero_is_missing={"accommodates": "neighbourhood_cleansed"},
    ratings=RATINGS,
    blank_studios=True,
    one_market=True,
    stable_ids=True,
    target_is_price=True,
    placeholder_ratio=25,
    min_rows=50,
    expects_hosts=True,
    home_traits=(*_PLACES, "room_type", "property_type", "accommodates", "bedrooms", "bathrooms", "beds"),
    home_keys=(("latitude", "longitude"), ("name",), ("description",), ()),
    activity=ACTIVITY,
    max_text_gain=0.13,
    max_usual_amenities=0.037,
    partial_requests=True,
    heavy_tails=True,
    prior_scales={
        "accommodates": 1.0,
        "bedrooms": 1.0,
        "bathrooms": 1.0,
        "description": 0.8,
        "neighbourhood": 0.4,
        "host_is_superhost": 0.3,
        "instant_bookable": 0.3,
    },
    has_prior=True,
    places=_PLACES,
    min_surrogate_leaf=5,
    segments=("room_type", "neighbourhood", "city"),
    typical_by="room_type",
    comparable_costs={
        "room_type": 6,
        "bedrooms": 1,
        "accommodates": 0.35,
        "bathrooms": 0.8,
        "property_type": 0.4,
        "neighbourhood": 0.2,
    },
    long_stay=LongStay("minimum_nights", LONG_STAY_NIGHTS),
    row_noun="listing",
    subject="nightly asking prices",
    estimate_sentence="Listings like this one ask about {estimate} a night",
    titles=TITLES,
    phrases=PHRASES,
    groups=GROUPS,
    topics=TOPICS,
    phrase_fallback=lambda name: f"the {name.replace('_', ' ')}",
    quantities=QUANTITIES,
    flag_rules=FLAG_RULES,
    detail=listing_detail,
    review_sentence=(
        "Your price of {asked} a night is {gap} our estimate of {estimate} for listings like yours, "
        "{verdict} their usual range"
    ),
    caveats=("Unless it was trained on bookings, it learns what hosts ask, not what guests pay.",),
)
