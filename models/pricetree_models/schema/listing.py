"""The built-in listing schema. Names follow Inside Airbnb, so that its files train as they are."""

import re
from dataclasses import replace
from typing import Any

from pricetree_models.schema import amenities
from pricetree_models.schema.fields import MAX_TEXT, Field, Role, Schema
from pricetree_models.schema.ignored_words import IGNORED_WORDS, NEGATION_ENDS, NEGATIONS
from pricetree_models.schema.lexicon import Lexicon
from pricetree_models.schema.policy import AVAILABILITY_DAYS, RATED

ROOM_TYPES = ("Entire home/apt", "Private room", "Shared room", "Hotel room")
_ANY_COUNT = 2**31 - 1  # Hosts write this for "no limit".
_MAX_PRICE = 1e12  # Leaves room for any currency.

# Airbnb has renamed these over the years. Old and new names must share a key, or old files would teach nothing.
_PROPERTY_RENAMES = {
    "rental unit": "apartment",
    "home/apt": "apartment",
    "home": "house",
    "residential home": "house",
    "condominium": "condo",
    "condominium (condo)": "condo",
    "bed & breakfast": "bed and breakfast",
    "tiny house": "tiny home",
}
_AMENITIES = Lexicon(renames=tuple(amenities.RENAMES.items()), variants=tuple(amenities.VARIANTS.items()))
_DESCRIPTION = Lexicon(ignored_words=IGNORED_WORDS, negations=NEGATIONS, negation_ends=NEGATION_ENDS, strips_html=True)
_TITLE = replace(_DESCRIPTION, paired_words=MAX_TEXT)  # Pairs of words add nothing in a long text.


def _quantity(name: str, description: str, maximum: float, minimum: float = 0, **more: Any) -> Field:
    return Field(name, "number", description, minimum=minimum, maximum=maximum, **more)


def _count(name: str, description: str, maximum: float = _ANY_COUNT, **more: Any) -> Field:
    return _quantity(name, description, maximum, whole=True, **more)


def _degrees(role: Role, description: str, limit: int, aliases: tuple[str, ...]) -> Field:
    return _quantity(role, description, minimum=-limit, maximum=limit, role=role, aliases=aliases, short=True)


def _area(name: str, description: str) -> Field:
    """Inside Airbnb derives its `_cleansed` column from the position, so that wins over what the host typed."""
    american = name.replace("neighbour", "neighbor")
    return Field(name, "label", description, aliases=(american,), sources=(f"{name}_cleansed", name))


def _availability(days: int) -> Field:
    return _count(f"availability_{days}", f"Free nights in the next {days}.", maximum=days)


def _rating(what: str) -> Field:
    description = f"Guests' score for {what}, up to 5; 0 means unrated."
    unrated = Lexicon(zero_is_missing=True)
    return _quantity(f"review_scores_{what}", description, maximum=5, rising=True, lexicon=unrated)


LISTING = Schema(
    target=Field("price", "number", "Asking price for one night.", minimum=0, maximum=_MAX_PRICE),
    fields=(
        _degrees("latitude", "Degrees north; goes with longitude.", limit=90, aliases=("lat",)),
        _degrees("longitude", "Degrees east; goes with latitude.", limit=180, aliases=("lng", "lon", "long")),
        Field("room_type", "label", "What the guest gets.", choices=ROOM_TYPES, spelling="room", short=True),
        _count("accommodates", "Most guests.", maximum=200, minimum=1, aliases=("guests",), short=True, rising=True),
        _count("bedrooms", "Bedrooms; 0 for a studio.", maximum=200, short=True, rising=True),
        _quantity("bathrooms", "Bathrooms, in halves.", maximum=200, aliases=("baths",), short=True, rising=True),
        Field(
            "property_type",
            "label",
            "Such as 'Entire rental unit' or 'House'.",
            spelling="property",
            lexicon=Lexicon(renames=tuple(_PROPERTY_RENAMES.items())),
        ),
        _count("beds", "Beds of any size, in all rooms.", maximum=500, rising=True),
        Field("bathrooms_text", "label", "Such as '1.5 shared baths'.", spelling="bath"),
        Field(
            "amenities",
            "tags",
            'What the listing offers: a list such as ["Wifi", "Pool"], or an object of true and false.',
            spelling="amenity",
            rising=True,
            lexicon=_AMENITIES,
        ),
        Field("name", "text", "The listing's title.", aliases=("title",), lexicon=_TITLE),
        Field("description", "text", "The listing's description.", lexicon=_DESCRIPTION),
        _area("neighbourhood", "The neighbourhood, as the training file names it."),
        _area("neighbourhood_group", "The borough or district."),
        Field("city", "label", "The city, as the training file names it."),
        _count("minimum_nights", "The shortest stay.", aliases=("min_nights",)),
        _count("maximum_nights", "The longest stay.", aliases=("max_nights",)),
        Field("instant_bookable", "flag", "Guests book without the host's approval."),
        Field("cancellation_policy", "label", "Such as 'flexible' or 'strict'."),
        *map(_availability, AVAILABILITY_DAYS),
        _count("number_of_reviews", "Reviews in all."),
        _count("number_of_reviews_ltm", "Reviews in the last twelve months."),
        _quantity("reviews_per_month", "The mean number of reviews a month, since the first.", maximum=10_000),
        *map(_rating, RATED),
        Field(
            "host_is_superhost",
            "flag",
            "The host has the platform's superhost badge.",
            aliases=("superhost",),
            rising=True,
        ),
        _count(
            "host_total_listings_count",
            "The host's listings anywhere.",
            sources=("host_total_listings_count", "host_listings_count"),
        ),
        _count("calculated_host_listings_count", "The host's listings in this market."),
        Field(
            "host_response_time",
            "label",
            "Such as 'within an hour', or 'N/A' for a host who has no record of answering.",
            lexicon=Lexicon(gap_label="N/A"),
        ),
        Field(
            "id",
            "key",
            "Echoed back. It keeps the host's own prices out of the estimate.",
            role="id",
            aliases=("listing_id",),
        ),
        Field("host_id", "key", "Keeps the host's own prices out of the estimate.", role="host"),
    ),
)

# A column whose name has such words gives the price or the host away, so not even `--feature` admits it.
NEVER_READ = re.compile(
    r"""
      (?<! cof ) fees? \b
    | revenue | deposit | \b (?: earnings | payouts? | commission | revpar | adr ) \b
    | (?: week | month ) (?: ly )? [ ]? (?: price | rate ) | price [ ]? (?: per [ ]? )? (?: week | month | quote )
    | ^ extra [ ]? people | ^ host [ ]? name
    """,
    re.VERBOSE,
)
"""Searched for in the `name_words`, joined by spaces."""
