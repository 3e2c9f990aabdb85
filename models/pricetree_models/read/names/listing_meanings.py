"""What other platforms call the fields of a listing."""

from pricetree_models.read.names.meanings import Meaning
from pricetree_models.schema.policy import RATED

_OF_A_ROW = "listing"  # As in `Property bedrooms`.


def _meaning(phrases: str, allows: str = "", never: str = "") -> Meaning:
    return Meaning(phrases, f"{_OF_A_ROW} {allows}", never)


def _rating(what: str) -> Meaning:
    word = {"checkin": "arrival", "cleanliness": "cleanlines"}.get(what, what)
    return _meaning(f"rating {word}", "review average")


MEANINGS = {
    "price": _meaning(
        "night price, night rate, day price, day rate, price, base rate, room rate, rate amount, night amount, "
        "night rent, day rent, night rent price, day rent price, rate?, rent?, amount?",
        "rate price amount base average room hotel current asking listed list published offer discounted quote label "
        "text display euro dollar local native",
        "week month year total fee cleaning tax commission revenue payout deposit extra guest minimum maximum date id "
        "occupancy response acceptance discount rating review booking stay length",
    ),
    "latitude": _meaning("latitude", "location hotel", "longitude host"),
    "longitude": _meaning("longitude", "location hotel", "latitude host"),
    "room_type": _meaning("room type, space type, listing type, type?", never="bed bathroom host id"),
    "accommodates": _meaning(
        "capacity, maximum guest, maximum occupancy, guest, maximum adult, adult?",
        "guest maximum allowed total limit",
        "included extra minimum name id rating review fee price",
    ),
    "bedrooms": _meaning("bedroom, room?", "total label", "id type price rate bathroom"),
    "bathrooms": _meaning("bathroom", "total label shared private", "id type half"),
    "property_type": _meaning("listing type, room type?, type?", "room name and", "bed bathroom host id"),
    "beds": _meaning("bed", "total label double single queen king sofa", "id type room"),
    "amenities": _meaning("amenity, feature?", "list name preview", "id"),
    "name": _meaning(
        "title, listing name, name, hotel name, nickname", never="host guest id city neighbourhood user first last"
    ),
    "description": _meaning("description", "text", "host"),
    "neighbourhood": _meaning("neighbourhood, area?, zone?, region?", "location name", "host id overview"),
    "neighbourhood_group": _meaning("district, neighbourhood group", "location name", "host id"),
    "city": _meaning("city", "location name", "host id"),
    "minimum_nights": _meaning("minimum night, minimum stay, minimum day, minimum lo", "night stay length", "price"),
    "maximum_nights": _meaning("maximum night, maximum stay, maximum day, maximum lo", "night stay length", "price"),
    "instant_bookable": _meaning("instant book, instant bookable, instant booking", "can enabled"),
    "cancellation_policy": _meaning("cancellation policy", "name type", "id"),
    "number_of_reviews": _meaning("review", "total visible", "date month last first"),
    "review_scores_rating": _meaning("rating, review index", "review average overall guest", "host id"),
    # A value, in a name, is as a rule no more than the holder of a number.
    **{f"review_scores_{what}": _rating(what) for what in RATED if what not in ("rating", "value")},
    "host_is_superhost": _meaning("superhost", "host hosted"),
    "id": _meaning("listing id, room id, hotel id, id", "id", "host guest booking"),
    "host_id": _meaning("host id, user id?", "primary", "profile"),
}
"""By the name of the field, or of the target."""
