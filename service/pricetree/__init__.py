"""What a short-term rental should cost per night, how sure that is, and why.

    model = pricetree.train(listings, name="paris", currency="EUR")  # Stores a version. Without a name, nothing.
    model = pricetree.load("paris")                                  # A ref, or an archive's path.
    model.predict(listings)                                          # The same kind of frame comes back.
    model.explain({"bedrooms": 2})

The registry is the command's own, which PRICETREE_DATABASE_URL names. Every error is a `PricetreeError`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pricetree_models.errors import (
    BadArchive,
    BadFile,
    BadListing,
    BadOption,
    CannotTrain,
    NoCalendar,
    PricetreeError,
    Private,
)
from pricetree_service.errors import Conflict, NotFound, Unavailable

__all__ = [
    "BadArchive",
    "BadFile",
    "BadListing",
    "BadOption",
    "CannotTrain",
    "Conflict",
    "Markets",
    "Model",
    "NoCalendar",
    "NotFound",
    "PriceRegressor",
    "PricetreeError",
    "Private",
    "Unavailable",
    "load",
    "train",
]

if TYPE_CHECKING:
    from pricetree._load import load
    from pricetree._markets import Markets
    from pricetree._model import Model
    from pricetree._regressor import PriceRegressor
    from pricetree._train import train
else:
    # These bring in Numba, Polars or scikit-learn, so they are imported when first used.
    _MODULES = {
        "load": "pricetree._load",
        "Markets": "pricetree._markets",
        "Model": "pricetree._model",
        "PriceRegressor": "pricetree._regressor",
        "train": "pricetree._train",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'pricetree' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
