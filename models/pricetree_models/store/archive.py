"""A version's archive: the bytes that the registry holds and `export` writes."""

from pathlib import Path

from pricetree_models.errors import BadArchive
from pricetree_models.store import container
from pricetree_models.store.container import MAX_UNPACKED_BYTES, seal, unpacked_size
from pricetree_models.store.upgrades import UPGRADES
from pricetree_models.store.version import Version

__all__ = ["FORMAT", "MAX_UNPACKED_BYTES", "pack", "read_archive", "seal", "unpack", "unpacked_size"]

FORMAT = 3
_DOCUMENT = "version.json"


def pack(version: Version) -> bytes:
    return container.write(version, Version, FORMAT, _DOCUMENT)


def read_archive(file: Path) -> bytes:
    if file.stat().st_size > MAX_UNPACKED_BYTES:
        raise BadArchive(f"{file} is over the limit of {MAX_UNPACKED_BYTES:,} bytes, so it is no Pricetree archive.")
    return file.read_bytes()


def unpack(data: bytes) -> Version:
    """Checks the checksum, the format and every array's bounds. An earlier format is upgraded."""
    if not data.startswith(b"PK"):
        raise BadArchive("This is not a Pricetree archive. Make one with `pricetree export`.")
    if not container.is_sealed(data):
        raise BadArchive("The archive is damaged: its checksum does not match. Export it again.")
    with container.reporting_damage(_damaged):
        contents = container.read(data, _DOCUMENT, _require_known)
        for earlier_format in range(contents.format, FORMAT):
            UPGRADES[earlier_format](contents.document, contents.arrays)
        version: Version = contents.build(Version)
    return version


def _require_known(stored_format: int) -> None:
    if stored_format > FORMAT:
        raise BadArchive(
            f"The archive has format {stored_format}, from a newer Pricetree; this one reads formats up to {FORMAT}. "
            "Upgrade Pricetree."
        )
    if stored_format != FORMAT and stored_format not in UPGRADES:
        raise ValueError(f"there never was a format {stored_format}")


def _damaged(cause: str) -> BadArchive:
    return BadArchive(f"The archive is damaged ({cause}). Export it again, or train a new version.")
