"""The bodies and query parameters of the routes, for validation and for the OpenAPI spec."""

from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator, with_config
from typing_extensions import TypedDict

from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.schema import fields
from pricetree_models.schema.fields import Task
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.stay import IsoDate, Nights, Price, Rules
from pricetree_models.schema.validate import annotation
from pricetree_models.store.insights import Method
from pricetree_service.refs import MAX_VERSION

MAX_BATCH = 10_000
MAX_CHANGES = 200
MAX_PATHS = 1_000
MAX_COMPARABLES = 50
_MAX_NAMES = 50  # More than any body or query has.
_PATHS_PER_LISTING = 2  # Wording this many costs about as much as pricing one.

SHORT_EXAMPLE = {
    "latitude": 40.001,
    "longitude": -29.998,
    "room_type": "Entire home/apt",
    "accommodates": 4,
    "bedrooms": 2,
    "bathrooms": 1,
}
EXAMPLE = SHORT_EXAMPLE | {"amenities": ["Wifi", "Kitchen", "Washer", "Dishwasher"], "minimum_nights": 2}


def _value_type(field: fields.Field) -> Any:
    """What the field may hold, null included."""
    value_type = Literal[field.choices] if field.choices else annotation(field)
    return value_type | None


def _listing_schema(name: str, description: str, **extra_fields: Any) -> Any:
    """A TypedDict of every listing field. It serves only to describe them in the spec."""
    annotations = {
        field.name: Annotated[_value_type(field), Field(description=field.description)] for field in LISTING.fields
    }
    schema = TypedDict(name, annotations | extra_fields, total=False)  # type: ignore[misc]
    schema.__doc__ = description
    return with_config(extra="allow")(schema)


_Amenities = Annotated[list[str], Field(max_length=fields.MAX_TAGS)] | None
_Listing = _listing_schema(
    "Listing",
    "All fields are optional, and null is the same as absent. A model trained with `--target`, `--feature` or "
    "`--column` takes the fields that `GET /v1/models/{ref}` shows; any other name is refused.",
)
_Change = _listing_schema(
    "Change",
    "Fields to replace, where null removes one.",
    add_amenities=Annotated[_Amenities, Field(description="The listing gains these, and keeps its others.")],
    remove_amenities=Annotated[_Amenities, Field(description="The listing loses these, and keeps its others.")],
)


def _described_as(spec_type: Any) -> PlainValidator:
    """Passes any value through: the models validate it, as they do for the commands and for Python."""
    return PlainValidator(lambda value: value, json_schema_input_type=spec_type)


ListingBody = Annotated[Any, _described_as(_Listing)]
ChangeBody = Annotated[Any, _described_as(_Change)]
_Listings = Annotated[list[ListingBody], Field(max_length=MAX_BATCH)]
# As `_described_as`, but with one call for a whole batch, and the list itself is validated.
_ALL_DESCRIBED_AT_ONCE = BeforeValidator(lambda value: value, json_schema_input_type=_Listings)


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @property
    def work(self) -> int:
        """What this part of a request costs, in listings priced. It decides whether a thread answers."""
        return 1

    @model_validator(mode="before")
    @classmethod
    def _without_surplus_names(cls, given: Any) -> Any:
        """Pydantic builds an error for every unknown name, and a million of them would exhaust the memory."""
        if not isinstance(given, dict) or len(given) <= _MAX_NAMES:
            return given
        known = {name: given[name] for name in cls.model_fields if name in given}
        return dict(islice(given.items(), _MAX_NAMES)) | known


class Batch(StrictModel):
    listings: Annotated[list[Any], Field(max_length=MAX_BATCH), _ALL_DESCRIBED_AT_ONCE]
    """Each as `predict` takes it."""

    @property
    def work(self) -> int:
        return len(self.listings)


class WhatIf(StrictModel):
    listing: ListingBody
    """The home as it is, as `predict` takes it."""
    changes: list[ChangeBody] = Field(max_length=MAX_CHANGES)
    """Each applies to the listing on its own."""

    @property
    def work(self) -> int:
        return 1 + len(self.changes)


class PricedListing(StrictModel):
    listing: ListingBody
    """The home, as `predict` takes it."""
    price: Annotated[Any, _described_as(float)]
    """What the host asks for a night, in the version's currency."""


class StayRequest(StrictModel):
    listing: ListingBody
    """The home, as `predict` takes it."""
    start: Annotated[Any, _described_as(IsoDate)]
    """The first night, as YYYY-MM-DD. It may be past."""
    nights: Annotated[Any, _described_as(Nights)]
    """How many."""
    base_price: Annotated[Any, _described_as(Price | None)] = None
    """The host's own typical night, instead of the estimate. The range is then that of a night around it."""
    rules: Annotated[Any, _described_as(Rules | None)] = None
    """The host's own controls."""


class AliasTarget(StrictModel):
    version: int = Field(ge=1, le=MAX_VERSION, strict=True)
    """The number that the alias is to point at."""


class ListingParams(StrictModel):
    ignore_unknown: bool = False
    """Skip names that are not fields, for callers who post their whole record."""


class CoverageParams(ListingParams):
    coverage: float = Field(COVERAGE, ge=0.01, le=0.99)
    """The share of such listings that the range should hold."""


class PredictParams(CoverageParams):
    percentiles: bool = False
    """Add the 25th, 50th, 75th and 90th percentiles."""


class TargetParams(StrictModel):
    target: Task | None = None
    """The model to describe. By default the price, where there is one."""


class ExplainParams(PredictParams, TargetParams):
    pass


class WhatIfParams(CoverageParams, TargetParams):
    pass


class PathParams(ListingParams, TargetParams):
    source: Literal["summary", "model"] = "summary"
    """`model` gives the exact paths through the model's own trees, if it has any."""
    offset: int = Field(0, ge=0, le=MAX_VERSION)
    """The first tree of the page."""
    limit: int = Field(10, ge=1, le=MAX_PATHS)
    """Trees on a page."""

    @property
    def work(self) -> int:
        return self.limit // _PATHS_PER_LISTING if self.source == "model" else 1


class ComparablesParams(ListingParams):
    count: int = Field(5, ge=1, le=MAX_COMPARABLES)
    """How many listings."""


class ImportanceParams(TargetParams):
    method: Method = "shap"
    """Mean absolute SHAP value; gain of the splits; or the rise in held-out error when the field is shuffled."""


class TreeParams(TargetParams):
    format: Literal["json", "svg"] | None = None
    """By default JSON, unless the Accept header asks for `image/svg+xml` first."""
