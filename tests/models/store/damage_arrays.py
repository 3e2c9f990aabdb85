"""Damages each array of some archives in turn, and asks every question of the versions that still load.

    NUMBA_BOUNDSCHECK=1 python tests/models/store/damage_arrays.py LISTING_AS_JSON ARCHIVE...

A kernel that reads out of bounds then ends it with an IndexError. It prints how many were refused and answered.
"""

import io
import json
import sys
import zipfile
from collections import Counter

import numba
import numpy as np

import ask
from pricetree_models.errors import PricetreeError
from pricetree_models.schema.stay import read_stay
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from pricetree_models.store.container import seal


def bounds_are_checked():
    try:
        numba.njit(lambda array: array[1])(np.zeros(2)[:1])
    except IndexError:
        return True
    return False


def damaged_copies(array):
    yield array[:-1]
    yield array[..., :0]
    yield np.zeros_like(array, np.int8)
    if array.dtype.kind == "i":
        yield np.full_like(array, 2**30)
        yield np.full_like(array, -(2**30))
        yield array + 1


def damaged_archives(path):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for name, content in members.items():
        if name.endswith(".npy"):
            for array in damaged_copies(np.load(io.BytesIO(content))):
                file = io.BytesIO()
                np.save(file, array)
                yield seal(members | {name: file.getvalue()})


def outcome(archive, listing):
    try:
        model = ServedModel(unpack(archive))
        for task in ("price", "category"):
            ask.explain(model, listing, task)
            ask.decision_path(model, listing, task, source="summary")
            ask.decision_path(model, listing, task, source="model")
        if model.version.seasons:
            ask.calendar(model, listing, read_stay("2026-12-01", 730))
        model.comparables(listing)
    except PricetreeError:
        return "refused"
    return "answered"


if __name__ == "__main__":
    assert bounds_are_checked(), "set NUMBA_BOUNDSCHECK=1"
    listing = json.loads(sys.argv[1])
    outcomes = Counter(outcome(archive, listing) for path in sys.argv[2:] for archive in damaged_archives(path))
    print(json.dumps(outcomes))
