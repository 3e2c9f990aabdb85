"""A stored value as bytes: a zip of JSON and arrays that ends with its own checksum. Nothing in it is ever run."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import orjson
from pydantic import TypeAdapter, ValidationError

from pricetree_models.arrays import Array
from pricetree_models.store.stored_names import use_stored_keys

MAX_UNPACKED_BYTES = 2 * 2**30
_CHECKSUM_DIGITS = 64  # The zip's comment is the SHA-256, in hexadecimal, of all the bytes before it.
_FORMAT_MEMBER = "format"
_SAMPLED_BYTES = 2**20
_MAX_PACKED_SHARE = 0.4
_DAMAGE = (ValueError, TypeError, LookupError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


class Contents(NamedTuple):
    format: int
    document: dict[str, Any]
    """The parsed JSON, in which an array is its index in `arrays`."""
    arrays: list[Array]

    def build(self, stored_class: type) -> Any:
        """Checks every type, and every array's bounds."""
        return _adapter(stored_class).validate_python(self.document, context=self.arrays)


@cache
def _adapter(stored_class: type) -> TypeAdapter[Any]:
    use_stored_keys()
    return TypeAdapter(stored_class)


def write(value: object, stored_class: type, format_number: int, document_name: str) -> bytes:
    arrays: list[Array] = []
    document = _adapter(stored_class).dump_json(value, context=arrays)
    members = {_FORMAT_MEMBER: str(format_number).encode(), document_name: document}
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
            archive.writestr(zipfile.ZipInfo(name), content, _method_for(content), compresslevel=1)
    body = file.getvalue()[:-_CHECKSUM_DIGITS]
    return body + _checksum(body)


def _method_for(content: bytes) -> int:
    """What does not shrink well, as learnt weights do not, is also the slowest to unpack. A server loads dozens."""
    sample = content[:_SAMPLED_BYTES]
    shrinks = len(zlib.compress(sample, 1)) < _MAX_PACKED_SHARE * len(sample)
    return zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED


def is_sealed(data: bytes) -> bool:
    return _checksum(data[:-_CHECKSUM_DIGITS]) == data[-_CHECKSUM_DIGITS:]


def unpacked_size(data: bytes) -> int:
    return _size_of(zipfile.ZipFile(io.BytesIO(data)))


def _size_of(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def read(data: bytes, document_name: str, require_known: Callable[[int], None]) -> Contents:
    """`require_known` is given the format's number before anything else is read."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if _size_of(archive) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes")
        format_number = int(archive.read(_FORMAT_MEMBER))
        require_known(format_number)
        document = orjson.loads(archive.read(document_name))
        array_count = sum(name.endswith(".npy") for name in archive.namelist())
        arrays = [_array(archive.read(f"{index}.npy")) for index in range(array_count)]
    return Contents(format_number, document, arrays)


@contextmanager
def reporting_damage(as_error: Callable[[str], Exception]) -> Iterator[None]:
    """Whatever is wrong with the bytes becomes `as_error(cause)`."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise as_error(f"{place}: {first['msg']}") from error
    except _DAMAGE as error:
        raise as_error(str(error)) from error


def _checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def _array(content: bytes) -> Array:
    """Not by `np.load`, which allocates whatever the header claims before it reads."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
    values = np.frombuffer(content, dtype, offset=file.tell())  # It refuses objects.
    return values.reshape(shape, order="F" if is_fortran else "C").copy()
