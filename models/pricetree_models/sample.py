"""A made-up market, for the demo and for tests. No listing or host in it is real.

An "effect" is added to the logarithm of the price. A seed's market depends on the order of the random draws.
"""

import csv
import json
import math
import random
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

NOTE = "This market is made up: no listing, host or price in it is real."

_Option = TypeVar("_Option")


class _District(NamedTuple):
    name: str
    latitude: float
    longitude: float
    effect: float


class _Amenity(NamedTuple):
    share: float
    """Of the homes that have it."""
    effect: float


class _Room(NamedTuple):
    name: str
    frequency: int
    effect: float


# The town lies in open sea, so nobody takes it for a real one.
_CENTRE = _District("Old Town", 40.000, -30.000, 0.30)
_DISTRICTS = (
    _CENTRE,
    _District("Harbour", 39.988, -29.982, 0.20),
    _District("University", 40.016, -30.014, -0.05),
    _District("Garden Hill", 40.022, -29.976, 0.05),
    _District("Mill Quarter", 39.984, -30.030, -0.25),
    _District("North Fields", 40.042, -30.004, -0.35),
)
_AMENITIES = {
    "Wifi": _Amenity(0.95, 0.02),
    "Kitchen": _Amenity(0.8, 0.03),
    "Heating": _Amenity(0.85, 0.0),
    "Washer": _Amenity(0.6, 0.02),
    "Air conditioning": _Amenity(0.45, 0.08),
    "Dishwasher": _Amenity(0.35, 0.07),
    "Elevator": _Amenity(0.3, 0.04),
    "Free parking on premises": _Amenity(0.25, 0.03),
    "Patio or balcony": _Amenity(0.25, 0.05),
    "Pool": _Amenity(0.1, 0.2),
}
_ENTIRE_HOME = _Room("Entire home/apt", 70, 0.0)
_ROOMS = (_ENTIRE_HOME, _Room("Private room", 27, -0.45), _Room("Shared room", 3, -0.9))
_STYLE_EFFECTS = {"Simple": -0.1, "Cosy": -0.04, "Bright": 0.0, "Quiet": 0.0, "Stylish": 0.08, "Luxury": 0.25}

# How the homes are distributed.
_LATITUDE_SPREAD = 0.006  # Both are about 700 m, so that districts overlap at their edges.
_LONGITUDE_SPREAD = 0.008
_BEDROOM_FREQUENCIES = {0: 15, 1: 38, 2: 27, 3: 13, 4: 5, 5: 2}
_MINIMUM_NIGHT_FREQUENCIES = {1: 30, 2: 35, 3: 20, 7: 8, 30: 7}
_EXTRA_GUESTS = (-1, 0, 0, 1, 2)  # Beyond two for each bedroom.
_MEAN_REVIEWS = 30
_BEST_RATING = 5
_MEAN_RATING = 4.75
_WORST_RATING = 3.0
_SUPERHOST_SHARE = 0.3

# Most hosts have one listing and a few have many, each host with a price level of their own.
_HOST_SIZE_PARETO_SHAPE = 1.8
_MAX_LISTINGS_OF_A_HOST = 20
_HOST_EFFECT_SPREAD = 0.12
_IDS_PER_SEED = 10_000_000  # Markets of different seeds share no host.
_LISTING_ID_OFFSET = 1_000_000

# The true model of the price.
_BASE_LOG_PRICE = 4.45
_EFFECT_PER_DEGREE_FROM_CENTRE = -4
_EFFECT_PER_BEDROOM = 0.13
_EFFECT_PER_GUEST = 0.04
_EFFECT_PER_BATHROOM = 0.1
_EFFECT_PER_RATING_POINT = 0.15
_LONG_STAY_NIGHTS = 30
_LONG_STAY_EFFECT = -0.3
_NOISE = 0.12
_NOISE_PER_BEDROOM = 0.02  # Large homes vary more, so their ranges should be wider.


def sample_market(rows: int = 2_000, seed: int = 0) -> list[dict[str, Any]]:
    """Listings in Inside Airbnb's columns."""
    draw = random.Random(seed)
    listings: list[dict[str, Any]] = []
    while len(listings) < rows:
        host = _IDS_PER_SEED * seed + len(listings) + 1
        count = min(int(draw.paretovariate(_HOST_SIZE_PARETO_SHAPE)), _MAX_LISTINGS_OF_A_HOST)
        host_effect = draw.gauss(0, _HOST_EFFECT_SPREAD)
        for number in range(count):
            ids = {"id": _LISTING_ID_OFFSET + host + number, "host_id": host, "calculated_host_listings_count": count}
            listings.append(ids | _draw_listing(draw, host_effect))
    return listings[:rows]


def write_sample(path: Path, listings: list[dict[str, Any]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, listings)
    return path


def write_csv(file: IO[str], listings: list[dict[str, Any]]) -> None:
    writer = csv.DictWriter(file, list(listings[0]))
    writer.writeheader()
    for listing in listings:
        lists = {name: json.dumps(value) for name, value in listing.items() if isinstance(value, list)}
        writer.writerow(listing | lists)


def _draw_listing(draw: random.Random, host_effect: float) -> dict[str, Any]:
    district = draw.choice(_DISTRICTS)
    latitude = round(draw.gauss(district.latitude, _LATITUDE_SPREAD), 5)
    longitude = round(draw.gauss(district.longitude, _LONGITUDE_SPREAD), 5)
    room = _pick(draw, {room: room.frequency for room in _ROOMS})
    bedrooms = _pick(draw, _BEDROOM_FREQUENCIES) if room is _ENTIRE_HOME else 1
    guests = max(1, 2 * bedrooms + draw.choice(_EXTRA_GUESTS))
    bathrooms = 1 + draw.randint(0, bedrooms) / 2
    amenities = [name for name, amenity in _AMENITIES.items() if draw.random() < amenity.share]
    style = draw.choice(list(_STYLE_EFFECTS))
    property_type = _pick(draw, {"Apartment": 6, "House": 1 + bedrooms, "Loft": 1})
    nights = _pick(draw, _MINIMUM_NIGHT_FREQUENCIES)
    reviews = int(draw.expovariate(1 / _MEAN_REVIEWS))
    rating = _draw_rating(draw) if reviews else None

    degrees_from_centre = math.hypot(latitude - _CENTRE.latitude, longitude - _CENTRE.longitude)
    log_price = _BASE_LOG_PRICE + district.effect + room.effect
    log_price += _EFFECT_PER_DEGREE_FROM_CENTRE * degrees_from_centre
    log_price += _EFFECT_PER_BEDROOM * bedrooms
    log_price += _EFFECT_PER_GUEST * guests
    log_price += _EFFECT_PER_BATHROOM * bathrooms
    log_price += sum(_AMENITIES[name].effect for name in amenities)
    log_price += _STYLE_EFFECTS[style]
    if nights >= _LONG_STAY_NIGHTS:
        log_price += _LONG_STAY_EFFECT
    if rating is not None:
        log_price += _EFFECT_PER_RATING_POINT * (rating - _MEAN_RATING)
    log_price += host_effect
    log_price += draw.gauss(0, _NOISE + _NOISE_PER_BEDROOM * bedrooms)
    price = round(math.exp(log_price))

    return {
        "name": f"{style} {property_type.lower()}, made up",
        "latitude": latitude,
        "longitude": longitude,
        "neighbourhood": district.name,
        "room_type": room.name,
        "property_type": property_type,
        "accommodates": guests,
        "bedrooms": bedrooms,
        "bathrooms": bathrooms,
        "amenities": amenities,
        "minimum_nights": nights,
        "number_of_reviews": reviews,
        "review_scores_rating": rating,
        "host_is_superhost": "t" if draw.random() < _SUPERHOST_SHARE else "f",
        "price": f"${price:,}.00",
    }


def _draw_rating(draw: random.Random) -> float:
    shortfall = draw.expovariate(1 / (_BEST_RATING - _MEAN_RATING))
    return round(max(_WORST_RATING, _BEST_RATING - shortfall), 2)


def _pick(draw: random.Random, frequencies: dict[_Option, int]) -> _Option:
    return draw.choices(list(frequencies), list(frequencies.values()))[0]
