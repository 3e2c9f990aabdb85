"""The key under which an archive holds each attribute, so that the code's names can change and the archive's stay.

An attribute that is not listed here cannot be stored. Records, such as the card, are stored under the keys that the
API publishes, and `docs/openapi.json` holds those still.
"""

from pydantic import ConfigDict, with_config

from pricetree_models.encode.column import Column
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.hosts import Hosts
from pricetree_models.encode.surface import Grids
from pricetree_models.estimators.dense import Dense
from pricetree_models.estimators.inputs import Inputs
from pricetree_models.estimators.landmarks import Landmarks
from pricetree_models.estimators.points import Points
from pricetree_models.estimators.predictor import Predictor
from pricetree_models.estimators.ranges import Ranges
from pricetree_models.estimators.seasons import Curves, Seasons
from pricetree_models.estimators.trees import Trees
from pricetree_models.estimators.zones import Zones
from pricetree_models.schema.lexicon import Lexicon
from pricetree_models.schema.target import Target
from pricetree_models.store.comparables import Comparables, Owners, Trait
from pricetree_models.store.legacy.encoder import Nearby, NearbyEncoder
from pricetree_models.store.prior import Prior, PriorTerm
from pricetree_models.store.version import SurrogateTree, Version


def _keys(same: str, **renamed: str) -> dict[str, str]:
    """By attribute. `same` lists those whose key is their name; a rename in the code moves one to `renamed`."""
    return {name: name for name in same.split()} | renamed


_ENCODER_KEYS = _keys("columns centres keys weights knots curves whole_from grids hosts", program="plan")

STORED_KEYS: dict[type, dict[str, str]] = {
    Version: _keys("card insights encoder predictor background market comparables seasons", surrogates="readable"),
    Encoder: _ENCODER_KEYS,
    NearbyEncoder: _ENCODER_KEYS | _keys("nearby"),
    Column: _keys(
        "field group kind subject whole direction additive missing_as redundant thinness remoteness gaps local "
        "term is_label_effect offset ranks"
    ),
    Grids: _keys("origin cell_km shifts radius_km"),
    Hosts: _keys("slots keys owners folds fold_count"),
    Nearby: _keys("points hosts anchors neighbours close_weights wide_weights shrinkage margin_km remoteness_km"),
    Predictor: _keys("target price ranges category"),
    Lexicon: _keys(
        "renames variants paired_words ignored_words negations negation_ends strips_html gap_label zero_is_missing "
        "unit date_order month_of"
    ),
    Target: _keys("labels cuts numeric log decimals lowest highest"),
    Ranges: _keys("spread errors hosts"),
    Trees: _keys(
        "form kind link roots column threshold missing_left left value cover impurity chained intercept weights folds"
    ),
    Dense: _keys("form link inputs weights biases"),
    Points: _keys("form link inputs points values intercept neighbours gamma"),
    Inputs: _keys("columns column way settings means"),
    SurrogateTree: _keys("tree confidence zones effects"),
    Zones: _keys("sources trees names listings"),
    Comparables: _keys("traits values positions prices hosts ids amenities has_amenity owners"),
    Owners: _keys("of_comparables listing_ids of_listings"),
    Seasons: _keys("first_day priced fixed nightly landmarks by_fold"),
    Curves: _keys("effects loadings mean_mix errors unchanged"),
    Landmarks: _keys("slots is_number costs knots ranks values missing_costs"),
    Prior: _keys("name groups listings terms tree_inputs directions trees small_market_errors with_activity"),
    PriorTerm: _keys("knots names weights means"),
    Trait: _keys("field cost labels"),
}


def use_stored_keys() -> None:
    """Tells pydantic the keys. It must run before an adapter for these classes is built."""
    for stored_class, keys in STORED_KEYS.items():
        config = ConfigDict(alias_generator=keys.__getitem__, serialize_by_alias=True)
        with_config(config)(stored_class)
