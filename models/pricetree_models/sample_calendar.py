"""A made-up year of nightly prices for the made-up market. As there, an "effect" is added to the log of the price."""

import csv
import math
import random
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import IO, Any, NamedTuple

FIRST_NIGHT = date(2027, 1, 1)
NIGHTS = 365


class _Event(NamedTuple):
    first: date
    last: date
    effect: float


_EVENTS = (
    _Event(date(2027, 5, 13), date(2027, 5, 15), 0.35),  # A regatta.
    _Event(date(2027, 9, 24), date(2027, 9, 25), 0.2),  # A wine fair.
    _Event(date(2027, 12, 30), date(2027, 12, 31), 0.3),
)
_PEAK_OF_SUMMER = date(2027, 7, 28)
_SUMMER_EFFECT = 0.15  # And as much less in the depth of winter.
_FRIDAY_AND_SATURDAY = (4, 5)
_WEEKEND_EFFECT = 0.1

# How strongly a listing follows the market.
_SEASIDE = "Harbour"
_SEASIDE_STRENGTH = 1.8  # For the season alone.
_ROOM_STRENGTH = 0.5
_STRENGTH_SPREAD = 0.35
_FLAT_SHARE = 0.15  # Of hosts, who never change a price.
_NOISE = 0.03
_AVAILABLE_SHARE = 0.7


def write_calendar(path: Path, listings: list[dict[str, Any]], seed: int = 0) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_calendar_csv(file, listings, seed)
    return path


def write_calendar_csv(file: IO[str], listings: list[dict[str, Any]], seed: int = 0) -> None:
    """In Inside Airbnb's columns. A listing's own price is about its median night."""
    writer = csv.writer(file)
    writer.writerow(["listing_id", "date", "available", "price"])
    writer.writerows(_rows(listings, random.Random(seed)))


def _rows(listings: list[dict[str, Any]], draw: random.Random) -> Iterator[tuple[int, str, str, int]]:
    nights = [FIRST_NIGHT + timedelta(night) for night in range(NIGHTS)]
    year = [(night.isoformat(), _season_effect(night), _other_effects(night)) for night in nights]
    host_strengths: dict[int, float] = {}
    for listing in listings:
        if listing["host_id"] not in host_strengths:
            is_flat = draw.random() < _FLAT_SHARE
            host_strengths[listing["host_id"]] = 0 if is_flat else draw.lognormvariate(0, _STRENGTH_SPREAD)
        strength = host_strengths[listing["host_id"]]
        if listing["room_type"] != "Entire home/apt":
            strength *= _ROOM_STRENGTH
        season_strength = _SEASIDE_STRENGTH if listing["neighbourhood"] == _SEASIDE else 1
        price = float(listing["price"].strip("$").replace(",", ""))
        for night, season, others in year:
            effect = strength * (season_strength * season + others + draw.gauss(0, _NOISE))
            available = "t" if draw.random() < _AVAILABLE_SHARE else "f"
            yield listing["id"], night, available, round(price * math.exp(effect))


def _season_effect(night: date) -> float:
    return _SUMMER_EFFECT * math.cos(math.tau * (night - _PEAK_OF_SUMMER).days / NIGHTS)


def _other_effects(night: date) -> float:
    weekend = _WEEKEND_EFFECT if night.weekday() in _FRIDAY_AND_SATURDAY else 0
    return weekend + sum(event.effect for event in _EVENTS if event.first <= night <= event.last)
