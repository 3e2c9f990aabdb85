"""A version as bytes: a zip of JSON and arrays that ends with its own checksum. Nothing in it is ever run."""

import hashlib
import io
import math
import zipfile
import zlib
from functools import cache

import numpy as np
import orjson
from pydantic import TypeAdapter, ValidationError

from pricetree_models.arrays import Array
from pricetree_models.errors import BadArchive
from pricetree_models.store.upgrades import UPGRADES
from pricetree_models.store.version import Version

FORMAT = 2
MAX_UNPACKED_BYTES = 2 * 2**30
_DIGITS = 64  # The zip's comment is the SHA-256, in hexadecimal, of all the bytes before it.


@cache
def _adapter() -> TypeAdapter[Version]:
    return TypeAdapter(Version)


def pack(version: Version) -> bytes:
    arrays: list[Array] = []
    members = {"format": str(FORMAT).encode(), "version.json": _adapter().dump_json(version, context=arrays)}
    for place, array in enumerate(arrays):
        np.save(file := io.BytesIO(), array, allow_pickle=False)
        members[f"{place}.npy"] = file.getvalue()
    return seal(members)


def seal(members: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.comment = bytes(_DIGITS)
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    body = file.getvalue()[:-_DIGITS]
    return body + hashlib.sha256(body).hexdigest().encode()


def unpack(data: bytes) -> Version:
    """Checks the checksum, the format and every array's bounds."""
    if not data.startswith(b"PK"):
        raise BadArchive("This is not a Pricetree archive. Make one with `pricetree export`.")
    if hashlib.sha256(data[:-_DIGITS]).hexdigest().encode() != data[-_DIGITS:]:
        raise BadArchive("The archive is damaged: its checksum does not match. Export it again.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if unpacked_size(data) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes")
            if (found := int(archive.read("format"))) > FORMAT:
                raise BadArchive(
                    f"The archive has format {found}, from a newer Pricetree; this one reads format {FORMAT}. "
                    "Upgrade Pricetree."
                )
            arrays = [_array(archive.read(f"{place}.npy")) for place in range(len(archive.namelist()) - 2)]
            document = orjson.loads(archive.read("version.json"))
            for earlier in range(found, FORMAT):
                UPGRADES[earlier](document, arrays)
            return _adapter().validate_python(document, context=arrays)
    except ValidationError as error:
        first = error.errors()[0]
        raise _damaged(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    except (ValueError, TypeError, LookupError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise _damaged(str(error)) from error


def unpacked_size(data: bytes) -> int:
    return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())


def _array(content: bytes) -> Array:
    # NumPy allocates what the header claims before it reads, so the claim is checked first.
    np.lib.format.read_magic(file := io.BytesIO(content))
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if math.prod(shape) * dtype.itemsize > len(content):
        raise ValueError("an array is cut off")
    return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))


def _damaged(cause: str) -> BadArchive:
    return BadArchive(f"The archive is damaged ({cause}). Export it again, or train a new version.")
