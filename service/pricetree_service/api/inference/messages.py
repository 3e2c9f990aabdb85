"""The protocol's JSON objects, for validation and for the OpenAPI spec."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, PrivateAttr, model_validator
from pydantic_core import PydanticCustomError
from typing_extensions import TypedDict

from pricetree_models.errors import shown
from pricetree_models.schema.fields import MAX_LABEL
from pricetree_models.schema.typos import misspelt
from pricetree_models.score.answers import answer
from pricetree_service.api.routes.schemas import PredictParams, StrictModel

JSON_LENGTH_HEADER = b"inference-header-content-length"  # Where binary data follows the JSON.
MAX_TENSORS = 1_000
_MAX_DIMENSIONS = 8  # Enough to get a message about the shape itself.
_CELLS_PER_LISTING = 25  # Pricing this many values by column costs no more than a single request does.

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "BF16", "FP32", "FP64", "BYTES",
]  # fmt: skip
_Size = Annotated[int, Field(ge=0, lt=2**64, strict=True)]
_Name = Annotated[str, Field(max_length=MAX_LABEL)]


class Parameters(StrictModel):
    """Clients and gateways add parameters of their own, such as `priority`, so unknown ones are passed over.

    Those are refused whose absence would change what the request means.
    """

    model_config = ConfigDict(extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _refuse_misleading(cls, given: Any) -> Any:
        if isinstance(given, dict) and not cls.model_fields.keys() >= given.keys():
            for name, value in list(given.items())[:MAX_TENSORS]:
                if reason := cls._objection(name[:MAX_LABEL], value):
                    raise PydanticCustomError("parameter", "{reason}", {"reason": reason})
        return given

    @classmethod
    def _objection(cls, name: str, value: Any) -> str | None:
        if name in cls.model_fields:
            return None
        if name in ("shared_memory_region", "classification") or (name, value) == ("content_type", "base64"):
            return f"{shown(name)} is not supported. Send and ask for plain tensors, as JSON or binary"
        meant = misspelt(name, cls.model_fields)
        return f"{shown(name)} is not a parameter. Did you mean '{meant}'?" if meant else None


class InputParameters(Parameters):
    """An input's parameters. Unknown ones are passed over."""

    binary_data_size: _Size | None = None
    """In place of `data`: how many of the bytes after the JSON are this tensor's."""


class OutputParameters(Parameters):
    """A requested output's parameters. Unknown ones are passed over."""

    binary_data: bool | None = None
    """Send this tensor as binary data. It overrides `binary_data_output`."""


class RequestParameters(Parameters, PredictParams):
    """They override those of the query. Unknown ones are passed over."""

    model_config = ConfigDict(extra="ignore")

    binary_data_output: bool = False
    """Send the outputs as binary data, after the JSON."""


class InputTensor(StrictModel):
    """One field's value for each listing."""

    name: _Name
    """A field, or one of its aliases."""
    shape: list[_Size] = Field(max_length=_MAX_DIMENSIONS, fail_fast=True)
    """`[n]` or `[n, 1]`, with the same `n` in every input."""
    datatype: Datatype
    """Any numeric type for a number, and `BYTES` for a text."""
    parameters: InputParameters | None = None
    """For sending this tensor as binary data."""
    data: list[Any] | None = None
    """Flat or nested. A missing value is null, NaN or an empty text."""

    @property
    def binary_size(self) -> int | None:
        return self.parameters.binary_data_size if self.parameters else None


class RequestedOutput(StrictModel):
    name: _Name
    """One of the outputs in the model's metadata."""
    parameters: OutputParameters | None = None
    """For getting this tensor as binary data."""


class InferenceRequest(StrictModel):
    id: _Name | None = None
    """Sent back in the answer."""
    model_name: str | None = None
    """Some clients repeat it here. The path decides."""
    parameters: RequestParameters | None = None
    """Options for the whole request, such as `coverage`."""
    inputs: list[InputTensor] = Field(min_length=1, max_length=MAX_TENSORS, fail_fast=True)
    """A tensor for each field that is given."""
    outputs: Annotated[list[RequestedOutput], Field(max_length=MAX_TENSORS, fail_fast=True)] | None = None
    """By default, all."""
    _binary: bytes | memoryview = PrivateAttr(b"")

    @property
    def binary(self) -> memoryview:
        """The bytes that followed the JSON."""
        return memoryview(self._binary)

    def attach(self, binary: memoryview) -> None:
        self._binary = binary

    @property
    def work(self) -> int:
        cells = sum(max(tensor.shape, default=1) for tensor in self.inputs)
        return 1 + cells // _CELLS_PER_LISTING


@answer
class BinarySize(TypedDict):
    binary_data_size: int
    """How many of the bytes after the JSON are this tensor's."""


@answer
class TensorMetadata(TypedDict):
    name: str
    """An input's field, or an output such as `estimate`."""
    datatype: Datatype
    """The type of its values, in the protocol's terms."""
    shape: list[int]
    """In metadata, -1 stands for the number of listings."""


@answer
class OutputTensor(TensorMetadata):
    data: NotRequired[list[float | str | None]]
    """A refused listing has null for a number, which is NaN in binary data, and an empty `category`."""
    parameters: NotRequired[BinarySize]
    """In place of `data`, where the tensor comes as binary data."""


@answer
class ResponseParameters(TypedDict):
    coverage: NotRequired[float]
    """The share of such listings that ask between `low` and `high`."""
    currency: NotRequired[str]
    """As given at training."""
    refused_listings: int
    """How many could not be priced. The output `error` has each one's reason."""
    first_error: NotRequired[str]
    """Why the first refused listing could not be priced."""


@answer
class InferenceResponse(TypedDict):
    model_name: str
    """The name of the model that answered."""
    model_version: str
    """The number of the version that answered."""
    id: NotRequired[str]
    """The request's own, if it gave one."""
    parameters: ResponseParameters
    """What holds for all listings of the answer."""
    outputs: list[OutputTensor]
    """Each has a value for every listing, in order."""


@answer
class ServerMetadata(TypedDict):
    name: str
    """Always `pricetree`."""
    version: str
    """The release that is running."""
    extensions: list[str]
    """Those of the protocol that the server has."""


@answer
class ModelMetadata(TypedDict):
    name: str
    """The model's, without a version or an alias."""
    versions: NotRequired[list[str]]
    """All that are stored. Left out while the registry is away."""
    platform: str
    """Always `pricetree`."""
    inputs: list[TensorMetadata]
    """Each is optional, and any numeric type will do for a number."""
    outputs: list[TensorMetadata]
    """Those that a request may ask for."""


@answer
class ServerLive(TypedDict):
    live: bool
    """Always true: the process answers."""


@answer
class ServerReady(ServerLive):
    ready: bool
    """Always true: a server that is not ready answers 503."""


@answer
class ModelReady(TypedDict):
    name: str
    """The model's, without a version or an alias."""
    ready: bool
    """Always true: a model that is not ready gets 503."""
