"""The amenities that platforms write in many ways, such as `55 inch HDTV with Netflix` for a TV."""

AMENITIES = "amenities"
Amenities = list[str] | dict[str, bool]

RENAMES = {
    "wireless internet": "wifi",
    "wi-fi": "wifi",
    "smoke detector": "smoke alarm",
    "carbon monoxide detector": "carbon monoxide alarm",
    "elevator in building": "elevator",
    "lift": "elevator",
    "laptop friendly workspace": "dedicated workspace",
    "laptop-friendly workspace": "dedicated workspace",
    "heating - split type ductless system": "heating",
    "beach access - beachfront": "beachfront",
    "shared beach access - beachfront": "beachfront",
    "private beach access - beachfront": "beachfront",
    "free parking": "free parking on premises",
    "parking": "free parking on premises",
    "garage": "free parking on premises",
    "garden": "backyard",
    "terrace": "patio or balcony",
    "swimming pool": "pool",
    "wi fi": "wifi",
    "aircon": "air conditioning",
    "air con": "air conditioning",
    "air-conditioning": "air conditioning",
    "hottub": "hot tub",
    "hot-tub": "hot tub",
    "washing machine": "washer",
    "dish washer": "dishwasher",
    "hairdryer": "hair dryer",
    "blow dryer": "hair dryer",
    "barbecue": "bbq grill",
}
"""Whole names that stand for another."""

_NOUNS = (
    "air conditioning, baby bath, baby monitor, backyard, bathtub, bbq grill, beach access, body soap, changing table, "
    "clothing storage, coffee maker, conditioner, crib, dishwasher, dryer, elevator, ev charger, exercise equipment, "
    "fire pit, freezer, game console, gym, hair dryer, heating, high chair, hot tub, housekeeping, indoor fireplace, "
    "kitchen, microwave, outdoor kitchen, oven, patio or balcony, pocket wifi, pool, refrigerator, resort access, "
    "sauna, shampoo, ski-in/ski-out, sound system, stove, tv, washer, wifi, children's books and toys, "
    "pack 'n play/travel crib, free parking on premises, paid parking on premises, paid parking off premises"
)
_OTHER_NOUNS = {
    "air conditioning": ("ac", "a/c", "ac unit", "air conditioner"),
    "bbq grill": ("bbq", "grill"),
    "free parking on premises": (
        "driveway parking on premises",
        "free parking garage on premises",
        "residential garage on premises",
        "carport on premises",
    ),
    "gym": ("gym in building", "gym nearby"),
    "heating": ("portable heater",),
    "hot tub": ("jacuzzi",),
    "indoor fireplace": ("fireplace",),
    "outdoor fireplace": ("outdoor fireplace",),
    "paid parking off premises": ("parking garage off premises", "parking lot off premises", "parking off premises"),
    "paid parking on premises": (
        "paid parking garage on premises",
        "paid parking lot on premises",
        "valet parking on premises",
    ),
    "patio or balcony": ("balcony", "patio"),
    "refrigerator": ("fridge",),
    "tv": ("hdtv", "television"),
    "wifi": ("wi-fi",),
}
VARIANTS = {noun: noun for noun in _NOUNS.split(", ")} | {
    noun: amenity for amenity, nouns in _OTHER_NOUNS.items() for noun in nouns
}
"""A name that ends in one of these, before any details, is a variant of that amenity."""


_ACRONYMS = ("bbq", "ev", "tv")


def capitalised(name: str) -> str:
    """As `Hot tub` and `EV charger`."""
    first, space, rest = name.partition(" ")
    return first.upper() + space + rest if first in _ACRONYMS else name.capitalize()


def as_object(amenities: Amenities) -> dict[str, bool]:
    return amenities if isinstance(amenities, dict) else dict.fromkeys(amenities, True)
