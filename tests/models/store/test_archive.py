"""A damaged archive is refused before any kernel reads it."""

import io
import json
import zipfile

import numpy as np
import pytest

from pricetree_models.errors import BadArchive
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from pricetree_models.store.container import seal
from support import FULL, estimate, trained


def members():
    with zipfile.ZipFile(io.BytesIO(trained(rows=100).archive)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saved(array):
    np.save(file := io.BytesIO(), array, allow_pickle=True)
    return file.getvalue()


@pytest.mark.parametrize("place", [5, 1000, -70, -1])
def test_any_changed_byte_fails_the_checksum(place):
    data = bytearray(trained(rows=100).archive)
    data[place] ^= 1
    with pytest.raises(BadArchive, match="checksum"):
        unpack(bytes(data))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": b"99"}, "newer Pricetree"),
        ({"format": b"0"}, "never was a format 0"),
        ({"version.json": b"{}"}, "damaged"),
        ({"0.npy": saved(np.array([print]))}, "damaged"),
        ({"0.npy": b""}, "damaged"),
    ],
)
def test_a_newer_or_foreign_archive_is_refused(change, message):
    with pytest.raises(BadArchive, match=message):
        unpack(seal(members() | change))


def test_a_version_encodes_by_its_own_constants():
    def price(listing, change):
        sound = members()
        document = json.loads(sound["version.json"])
        changed = change(document) or {}
        changed["version.json"] = json.dumps(document).encode()
        return estimate(ServedModel(unpack(seal(sound | changed))), listing)

    def rename(document):
        amenities = next(field for field in document["card"]["schema"]["fields"] if field["name"] == "amenities")
        amenities["lexicon"]["renames"].append(["piscine", "pool"])

    def enlarge_cells(document):
        name = f"{document['encoder']['grids']['cell_km']}.npy"
        return {name: saved(2 * np.load(io.BytesIO(members()[name])))}

    as_trained = price(FULL, lambda document: None)
    french = FULL | {"amenities": ["Wifi", "Kitchen", "Piscine"]}
    assert price(french, rename) == as_trained != price(french, lambda document: None)
    assert price(FULL, enlarge_cells) != as_trained
