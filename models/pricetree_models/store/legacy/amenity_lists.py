"""Archive formats 1 and 2 read a list of tags in two ways.

A long list is whole: the home lacks all others. A shorter one, like an object, says "at least these", and the others
are unknown. `Encoder.whole_from` holds the length at which a list is whole, and is 0 in later formats.
"""

from dataclasses import dataclass

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import stated_length
from pricetree_models.encode.ops import EXTRA
from pricetree_models.encode.tokens import hash_tags
from pricetree_models.schema.amenities import AMENITIES, Amenities
from pricetree_models.schema.fields import Schema
from pricetree_models.store.insights import MIN_AMENITY_SHARE
from pricetree_models.store.version import Version

NONE_LEFT = "No amenity is left, and an empty list counts as not given: not as a home that has none."


@dataclass(frozen=True)
class TwoReadings:
    whole_from: dict[str, int]
    """By field."""

    @staticmethod
    def of(schema: Schema, whole_from: Array) -> "TwoReadings | None":
        """None for a version with one reading."""
        by_field = {field.name: int(length) for field, length in zip(schema.bags, whole_from, strict=True)}
        return TwoReadings(by_field) if whole_from.any() else None

    def is_whole(self, name: str, tags: Amenities) -> bool:
        return stated_length(tags) >= self.whole_from[name]

    def is_short_list(self, name: str, tags: Amenities) -> bool:
        return 0 < stated_length(tags) < self.whole_from[name]

    def about_short_list(self, name: str) -> str:
        return (
            f"A list of under {self.whole_from[name]} {name} is read as 'at least these', and the others as unknown. "
            'To say that one is lacking, send an object such as {"Pool": false}.'
        )

    def read_as_before(self, before: Amenities, kept: dict[str, bool], removed: list[str]) -> Amenities:
        """Edited amenities, in a form that does not cross the length at which the price would jump."""
        if not self.is_whole(AMENITIES, before):
            return kept | dict.fromkeys(removed, False)
        return self.as_whole(list(kept))

    def as_whole(self, amenities: list[str]) -> list[str]:
        """A list is whole by its length as written, and an amenity counts only once."""
        return amenities + amenities[:1] * (self.whole_from[AMENITIES] - len(amenities))


def stored_shares(version: Version) -> dict[str, float]:
    """As `Insights.amenity_shares`. These formats kept each share beside its weights, for reading a short list."""
    schema = version.card.fields
    if AMENITIES not in version.insights.profiles or schema.by_name[AMENITIES].kind != "tags":
        return {}
    names = version.card.labels[AMENITIES]
    tokens = hash_tags([schema.by_name[AMENITIES].key(name) for name in names])
    shares = version.encoder.token_weights(schema.slots[AMENITIES], tokens)[:, EXTRA].tolist()
    return {name: share for name, share in zip(names, shares, strict=True) if share >= MIN_AMENITY_SHARE}
