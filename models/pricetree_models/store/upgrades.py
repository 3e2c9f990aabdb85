"""Brings an archive of an earlier format up to the current one, a format at a time, before it is validated.

An upgrade spells out the values that its format's release used. It never imports today's constants, which may be tuned.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pricetree_models.arrays import Array

Document = dict[str, Any]
"""The parsed `version.json`, in which an array is its index in the list of arrays."""

_FORMAT_1_RENAMES = {
    "property": {
        "rental unit": "apartment",
        "home/apt": "apartment",
        "home": "house",
        "residential home": "house",
        "condominium": "condo",
        "condominium (condo)": "condo",
        "bed & breakfast": "bed and breakfast",
        "tiny house": "tiny home",
    },
    "amenity": {
        "wireless internet": "wifi",
        "wi-fi": "wifi",
        "smoke detector": "smoke alarm",
        "carbon monoxide detector": "carbon monoxide alarm",
        "elevator in building": "elevator",
        "laptop friendly workspace": "dedicated workspace",
        "laptop-friendly workspace": "dedicated workspace",
    },
}


def _from_format_1(document: Document, arrays: list[Array]) -> None:
    """Format 1 left the constants of its encoding in the code."""
    for field in document["card"]["schema"]["fields"]:
        if field["spelling"] in _FORMAT_1_RENAMES:
            field["lexicon"] = {"renames": list(_FORMAT_1_RENAMES[field["spelling"]].items())}
        elif field["kind"] == "text":
            field["lexicon"] = {"paired_words": 14}

    for cell in document["insights"]["cells"]:  # A map's cell could lie past the 180th meridian.
        cell["longitude"] -= 360 * round(cell["longitude"] / 360)

    def stored(array: Array) -> int:
        arrays.append(array)
        return len(arrays) - 1

    document["insights"] |= {"places": [], "steps": {}}
    if comparables := document["comparables"]:  # It does not know their hosts, so only a listing itself is left out.
        comparables["owners"] = {
            "of_comparables": stored(np.full(len(comparables["ids"]), np.nan)),
            "listing_ids": stored(np.empty(0)),
            "of_listings": stored(np.empty(0)),
        }

    encoder = document["encoder"]
    encoder["hosts"]["fold_count"] = 5
    bag_count = sum(field["kind"] in ("tags", "text") for field in document["card"]["schema"]["fields"])
    encoder["whole_from"] = stored(np.ones(bag_count, np.int32))
    encoder["grids"] = {
        "origin": encoder.pop("origin"),
        "cell_km": stored(np.array([1.5, 3.0, 6.0, 12.0])),
        "shifts": stored(0.37 * np.arange(4)),
    }
    program = arrays[encoder["plan"]] = arrays[encoder["plan"]].copy()
    is_surface = program[:, 0] == 4
    program[is_surface, 3] = 4  # It reads all four grids.
    if encoder["nearby"]:
        encoder["nearby"] |= {
            "close_weights": stored(np.exp(-np.arange(64) / 6)),
            "wide_weights": stored(np.exp(-np.arange(64) / 40)),
            "shrinkage": 2.0,
            "margin_km": 1.0,
            "remoteness_km": 2.0,
        }


def _from_format_2(document: Document, arrays: list[Array]) -> None:
    """Format 2 had no falling columns. What is typical and usual is read from its histograms."""
    for column in document["encoder"]["columns"]:
        column["direction"] = int(column.pop("rising", False))

    insights = document["insights"]
    insights["typical"] = {}
    for field in document["card"]["schema"]["fields"]:
        if field["kind"] == "number" and not field["role"] and (profile := insights["profiles"].get(field["name"])):
            so_far = np.cumsum(profile["shares"][:-1])  # The edges are deciles, so one is the median.
            insights["typical"][field["name"]] = profile["edges"][np.searchsorted(so_far, 0.4999 * so_far[-1])]
    if np.any(insights["fit_counts"]):
        so_far = np.cumsum([0, *np.sum(insights["fit_counts"], axis=0)])
        usual_rows = so_far[-1] - max(0.02 * so_far[-1], 10)
        insights["max_usual_estimate"] = float(np.interp(usual_rows, so_far, insights["fit_edges"]))


UPGRADES: dict[int, Callable[[Document, list[Array]], None]] = {1: _from_format_1, 2: _from_format_2}
"""By the format that each reads. It changes its arguments in place, into the next format's."""


def upgrade_prior_format_1(document: Document) -> None:
    """It did not say which of its trees' inputs are constrained."""
    names = document["tree_inputs"]
    is_rising = [
        name in ("accommodates", "bedrooms", "bathrooms") or name.startswith("review_scores_") for name in names
    ]
    document["directions"] = list(map(int, is_rising))
