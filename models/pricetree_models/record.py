"""The base of every result that is stored as JSON and shown by the API."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        use_attribute_docstrings=True,  # They become the descriptions in the OpenAPI spec.
        defer_build=True,  # A command builds only the validators that it uses.
        allow_inf_nan=False,  # JSON has neither.
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,  # An answer always holds every key.
    )
