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
from pricetree_models.store.stored_names import use_stored_keys
from pricetree_models.store.upgrades import UPGRADES
from pricetree_models.store.version import Version

FORMAT = 2
MAX_UNPACKED_BYTES = 2 * 2**30
_CHECKSUM_DIGITS = 64  # The zip's comment is the SHA-256, in hexadecimal, of all the bytes before it.
_FORMAT_MEMBER = "format"
_DOCUMENT_MEMBER = "version.json"
_DAMAGE = (ValueError, TypeError, LookupError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


@cache
def _adapter() -> TypeAdapter[Version]:
    use_stored_keys()
    return TypeAdapter(Version)


def pack(version: Version) -> bytes:
    arrays: list[Array] = []
    document = _adapter().dump_json(version, context=arrays)
    members = {_FORMAT_MEMBER: str(FORMAT).encode(), _DOCUMENT_MEMBER: document}
    for index, array in enumerate(arrays):
        file = io.BytesIO()
        np.save(file, array, allow_pickle=False)
        members[f"{index}.npy"] = file.getvalue()
    return seal(members)


def seal(members: dict[str, bytes]) -> bytes:
    """Zips the members, and ends the zip with its checksum."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = bytes(_CHECKSUM_DIGITS)
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    body = file.getvalue()[:-_CHECKSUM_DIGITS]
    return body + _checksum(body)


def unpack(data: bytes) -> Version:
    """Checks the checksum, the format and every array's bounds. An earlier format is upgraded."""
    if not data.startswith(b"PK"):
        raise BadArchive("This is not a Pricetree archive. Make one with `pricetree export`.")
    if _checksum(data[:-_CHECKSUM_DIGITS]) != data[-_CHECKSUM_DIGITS:]:
        raise BadArchive("The archive is damaged: its checksum does not match. Export it again.")
    try:
        return _read(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise _damaged(f"{place}: {first['msg']}") from error
    except _DAMAGE as error:
        raise _damaged(str(error)) from error


def unpacked_size(data: bytes) -> int:
    return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())


def _read(data: bytes) -> Version:
    if unpacked_size(data) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        stored_format = int(archive.read(_FORMAT_MEMBER))
        _require_known(stored_format)
        document = orjson.loads(archive.read(_DOCUMENT_MEMBER))
        array_count = sum(name.endswith(".npy") for name in archive.namelist())
        arrays = [_array(archive.read(f"{index}.npy")) for index in range(array_count)]
    for earlier_format in range(stored_format, FORMAT):
        UPGRADES[earlier_format](document, arrays)
    return _adapter().validate_python(document, context=arrays)


def _require_known(stored_format: int) -> None:
    if stored_format > FORMAT:
        raise BadArchive(
            f"The archive has format {stored_format}, from a newer Pricetree; this one reads formats up to {FORMAT}. "
            "Upgrade Pricetree."
        )
    if stored_format != FORMAT and stored_format not in UPGRADES:
        raise ValueError(f"there never was a format {stored_format}")


def _checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def _array(content: bytes) -> Array:
    # NumPy allocates what the header claims before it reads, so the claim is checked first.
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if math.prod(shape) * dtype.itemsize > len(content):
        raise ValueError("an array is cut off")
    return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))


def _damaged(cause: str) -> BadArchive:
    return BadArchive(f"The archive is damaged ({cause}). Export it again, or train a new version.")
