"""A made-up market, for the demo and for tests. No listing or host in it is real."""

import csv
import json
import math
import random
from pathlib import Path
from typing import Any

NOTE = "This market is made up: no listing, host or price in it is real."

# Name, centre, and the effect on log price. The town lies in open sea, so nobody takes it for a real one.
_DISTRICTS = (
    ("Old Town", 40.000, -30.000, 0.30),
    ("Harbour", 39.988, -29.982, 0.20),
    ("University", 40.016, -30.014, -0.05),
    ("Garden Hill", 40.022, -29.976, 0.05),
    ("Mill Quarter", 39.984, -30.030, -0.25),
    ("North Fields", 40.042, -30.004, -0.35),
)
# Name, the share of homes that have it, and its effect on log price.
_AMENITIES = (
    ("Wifi", 0.95, 0.02),
    ("Kitchen", 0.8, 0.03),
    ("Heating", 0.85, 0.0),
    ("Washer", 0.6, 0.02),
    ("Air conditioning", 0.45, 0.08),
    ("Dishwasher", 0.35, 0.07),
    ("Elevator", 0.3, 0.04),
    ("Free parking on premises", 0.25, 0.03),
    ("Patio or balcony", 0.25, 0.05),
    ("Pool", 0.1, 0.2),
)
_STYLES = (("Simple", -0.1), ("Cosy", -0.04), ("Bright", 0.0), ("Quiet", 0.0), ("Stylish", 0.08), ("Luxury", 0.25))


def sample_market(rows: int = 2_000, seed: int = 0) -> list[dict[str, Any]]:
    """Listings in Inside Airbnb's columns."""
    draw = random.Random(seed)
    listings: list[dict[str, Any]] = []
    while len(listings) < rows:
        host, size, greed = (
            10_000_000 * seed + len(listings) + 1,
            min(int(draw.paretovariate(1.8)), 20),
            draw.gauss(0, 0.12),
        )
        listings += [
            {"id": 1_000_000 + host + n, "host_id": host, "calculated_host_listings_count": size}
            | _listing(draw, greed)
            for n in range(size)
        ]
    return listings[:rows]


def write_sample(path: Path, listings: list[dict[str, Any]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(listings[0]))
        writer.writeheader()
        for listing in listings:
            writer.writerow({key: json.dumps(v) if isinstance(v, list) else v for key, v in listing.items()})
    return path


def _listing(draw: random.Random, greed: float) -> dict[str, Any]:
    district, north, east, level = draw.choice(_DISTRICTS)
    latitude, longitude = round(draw.gauss(north, 0.006), 5), round(draw.gauss(east, 0.008), 5)
    room, discount = draw.choices([("Entire home/apt", 0), ("Private room", 0.45), ("Shared room", 0.9)], [70, 27, 3])[
        0
    ]
    bedrooms = 1 if discount else draw.choices(range(6), [15, 38, 27, 13, 5, 2])[0]
    guests = max(1, 2 * bedrooms + draw.choice([-1, 0, 0, 1, 2]))
    baths = 1 + 0.5 * draw.randint(0, bedrooms)
    amenities = [amenity for amenity in _AMENITIES if draw.random() < amenity[1]]
    style, appeal = draw.choice(_STYLES)
    home = draw.choices(["Apartment", "House", "Loft"], [6, 1 + bedrooms, 1])[0]
    nights, reviews = draw.choices([1, 2, 3, 7, 30], [30, 35, 20, 8, 7])[0], int(draw.expovariate(1 / 30))
    rating = round(max(3.0, 5 - draw.expovariate(4)), 2) if reviews else None
    log_price = (
        4.45
        + level
        - discount
        - 4 * math.hypot(latitude - 40, longitude + 30)
        + 0.13 * bedrooms
        + 0.04 * guests
        + 0.1 * baths
        + sum(effect for _, _, effect in amenities)
        + appeal
        - 0.3 * (nights >= 30)
        + 0.15 * ((rating or 4.75) - 4.75)
        + greed
        + draw.gauss(0, 0.12 + 0.02 * bedrooms)
    )
    return {
        "name": f"{style} {home.lower()}, made up",
        "latitude": latitude,
        "longitude": longitude,
        "neighbourhood": district,
        "room_type": room,
        "property_type": home,
        "accommodates": guests,
        "bedrooms": bedrooms,
        "bathrooms": baths,
        "amenities": [name for name, _, _ in amenities],
        "minimum_nights": nights,
        "number_of_reviews": reviews,
        "review_scores_rating": rating,
        "host_is_superhost": "t" if draw.random() < 0.3 else "f",
        "price": f"${round(math.exp(log_price)):,}.00",
    }
