"""A prior's file: the one that ships with Pricetree, and those that `pretrain` writes."""

from functools import cache
from importlib.resources import files

from pricetree_models.errors import BadArchive
from pricetree_models.store import container
from pricetree_models.store.prior import Prior
from pricetree_models.store.upgrades import upgrade_prior_format_1

FORMAT = 2
_DOCUMENT = "prior.json"


def pack_prior(prior: Prior) -> bytes:
    return container.write(prior, Prior, FORMAT, _DOCUMENT)


def unpack_prior(data: bytes) -> Prior:
    if not container.is_sealed(data):
        raise _no_prior("its checksum does not match")
    with container.reporting_damage(_no_prior):
        contents = container.read(data, _DOCUMENT, _require_known)
        if contents.format == 1:
            upgrade_prior_format_1(contents.document)
        prior: Prior = contents.build(Prior)
    return prior


def _require_known(stored_format: int) -> None:
    if not 1 <= stored_format <= FORMAT:
        raise ValueError(f"it has format {stored_format}, and this Pricetree reads formats up to {FORMAT}")


@cache
def shipped_prior() -> Prior:
    return unpack_prior(files("pricetree_models").joinpath("inside-airbnb.prior").read_bytes())


def _no_prior(cause: str) -> BadArchive:
    return BadArchive(f"This is not a prior, or a damaged one ({cause}). Make one with `pricetree pretrain`.")
