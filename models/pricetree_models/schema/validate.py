"""The one validator: a request's JSON or a file's row, to a listing."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice
from typing import Annotated, Any

import pydantic
from typing_extensions import TypedDict

from pricetree_models.errors import BadListing, Fault, listed, nearest, shown
from pricetree_models.schema.fields import MAX_LABEL, MAX_TAGS, MAX_TEXT, Field, Listing, Schema
from pricetree_models.schema.spelling import FLAGS, is_blank, name_key, plain, split_tags

MAX_FAULTS = 20
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_DIGITS = re.compile(r"\d+")
_RELATED = {"numberofreviewsly"}
_Label = Annotated[str, pydantic.Field(max_length=MAX_LABEL)]


def annotation(field: Field) -> Any:
    """The type of a field's value, for pydantic and for the OpenAPI spec."""
    if field.kind == "number":
        step = 1 if field.whole else None
        limits = pydantic.Field(ge=field.minimum, le=field.maximum, multiple_of=step, allow_inf_nan=False)
        return Annotated[float, limits]
    return {
        "label": _Label,
        "text": Annotated[str, pydantic.Field(max_length=MAX_TEXT)],
        "flag": bool,
        "tags": Annotated[list[_Label], pydantic.Field(max_length=MAX_TAGS, fail_fast=True)],
        "key": _Label | Annotated[int, pydantic.Field(ge=-(2**63), lt=2**63)],
    }[field.kind]


def coerce(field: Field, value: Any) -> Any:
    """Another spelling of a value, in the field's own type. None if missing; unchanged if unreadable."""
    if isinstance(value, str):
        if is_blank(value):
            return None
        if field.kind == "number" and _NUMBER.fullmatch(value.strip()):
            return float(value)
        if field.kind == "flag":
            return FLAGS.get(plain(value), value)
        if field.kind == "tags" and (tags := split_tags(value)) is not None:
            return tags
    elif isinstance(value, bool):
        return str(value) if field.kind == "label" and not field.choices else value
    elif isinstance(value, int | float) and abs(value) < 2**53:  # A larger float has lost digits.
        number = int(value) if value == int(value) else value
        if field.kind == "flag":
            return FLAGS.get(str(number), value)
        if field.kind in ("label", "text"):
            return str(number)
        if field.kind == "key":
            return number
    return value


class Validator:
    """Checks listings against one schema. A clean listing costs one pydantic call."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._names = frozenset(schema.by_name)
        self._validate = _strict_validator(schema.fields).validate_python
        self._find = lru_cache(1024)(schema.find)
        self._meant = lru_cache(1024)(self._meant_by)
        self._may_be_blank = frozenset(f.name for f in schema.fields if f.kind not in ("number", "flag"))
        self._choices = {field.name: frozenset(field.choices) for field in schema.fields if field.choices}
        self._implied = [(name, *how) for name, how in schema.policy.implied.items()]
        self._located = "latitude" in schema.roles

    def check(self, raw: object, ignore_unknown: bool = False) -> Listing:
        """The listing under the schema's own names and types, without its missing values."""
        if not isinstance(raw, dict):
            message = f"A listing must be a JSON object of fields, not {shown(raw)}."
            raise BadListing(Fault.about(None, "not_an_object", message, raw))
        if not self._names.issuperset(raw):
            raw = self.rename(raw, ignore_unknown)
        try:
            listing: Listing = self._validate(raw)
        except pydantic.ValidationError:
            listing = self._coerced(raw)
        for name in self._may_be_blank.intersection(listing):
            value = listing[name]
            if value == [] or (isinstance(value, str) and is_blank(value)):
                del listing[name]
            elif name in self._choices and value not in self._choices[name]:
                listing[name] = _chosen(self.schema.by_name[name], value)
        if self._located and ("latitude" in listing) != ("longitude" in listing):
            given = "latitude" if "latitude" in listing else "longitude"
            message = f"{given} {listing[given]} is half a position. Give latitude and longitude, or neither."
            raise BadListing(Fault.about(given, "half_a_position", message, listing[given]))
        return listing

    def complete(self, listing: Listing) -> Listing:
        """The listing with the fields that its others imply."""
        for name, source, derive in self._implied:
            if name not in listing and source in listing and (value := derive(listing[source])) is not None:
                listing = {**listing, name: value}
        return listing

    def rename(self, raw: dict[str, Any], ignore_unknown: bool) -> dict[str, Any]:
        """The same values under the schema's own names. A missing value becomes None."""
        best: dict[str, tuple[int, str, Any]] = {}
        faults: list[Fault] = []
        for name, given in raw.items():
            found = self._find(name[:MAX_LABEL])
            if found is None or found[0] is self.schema.target:
                if not ignore_unknown and len(faults) < MAX_FAULTS:
                    faults.append(self._unknown(name, given))
                continue
            field, rank = found
            value = coerce(field, given)
            held_rank, held_name, held = best.get(field.name, (rank, name, None))
            if held is None or (value is not None and rank < held_rank):
                best[field.name] = (rank, name, value)
            elif value is not None and rank == held_rank and value != held:
                message = f"{shown(name)} and {shown(held_name)} both give {field.name}, and differ. Send one."
                faults.append(Fault.about(field.name, "conflict", message, given))
        if faults:
            raise BadListing(*faults[:MAX_FAULTS])
        return {name: value for name, (_, _, value) in best.items()}

    def slips(self, raw: dict[str, Any], listing: Listing) -> list[tuple[str, str]]:
        """The unknown names that look like a field that the listing lacks, each with that field."""
        unknown = islice((name for name in raw if name not in self._names and len(name) < 80), 200)
        return [(name, field) for name in unknown if (field := self._meant(name)) and field not in listing]

    def _meant_by(self, name: str) -> str | None:
        return None if self.schema.find(name) else misspelt(name, self._names)

    def _coerced(self, raw: dict[str, Any]) -> Listing:
        fields = self.schema.by_name
        values = {name: value for name in raw if (value := coerce(fields[name], raw[name])) is not None}
        try:
            listing: Listing = self._validate(values)
        except pydantic.ValidationError as error:
            names = dict.fromkeys(str(detail["loc"][0]) for detail in error.errors(include_input=False))
            raise BadListing(*(_invalid(fields[name], raw[name]) for name in names)) from None
        return listing

    def _unknown(self, name: str, value: object) -> Fault:
        if self._find(name[:MAX_LABEL]):
            hint = "It is what the model predicts."
        elif guess := nearest(name.lower(), self._names):
            hint = f"Did you mean '{guess}'?"
        else:
            hint = f"The fields are {listed(self.schema.by_name)}."
        message = f"{shown(name)} is not a field. {hint} To skip such fields, add ?ignore_unknown=true."
        return Fault.about(name[:80], "unknown_field", message, value)


def misspelt(name: str, fields: Iterable[str]) -> str | None:
    """The field that `name` is a slip of the keys away from. A related column, such as `availability_7`, is none."""
    theirs, slips = name_key(name), {}
    for field in fields:
        ours = name_key(field)
        if len(ours) > 3 and abs(len(ours) - len(theirs)) <= 2 and _DIGITS.findall(ours) == _DIGITS.findall(theirs):
            unshared = round((1 - SequenceMatcher(None, ours, theirs).ratio()) * (len(ours) + len(theirs)))
            if unshared <= (1 if len(ours) < 6 else 2 if len(ours) < 10 else 3):
                slips[field] = unshared
    return None if theirs in _RELATED else min(slips, key=slips.__getitem__, default=None)


@lru_cache(32)
def _strict_validator(fields: tuple[Field, ...]) -> Any:
    """Shared, as one server holds many versions of the same schema."""
    shape = TypedDict("Listing", {field.name: annotation(field) for field in fields}, total=False)  # type: ignore[misc]
    return pydantic.TypeAdapter(pydantic.with_config(strict=True)(shape)).validator


def _chosen(field: Field, value: str) -> str:
    for choice in field.choices:
        if field.key(choice) == field.key(value):
            return choice
    raise BadListing(_invalid(field, value))


def _invalid(field: Field, value: object) -> Fault:
    message = f"{field.name} must be {field.expects()}, not {shown(value)}."
    return Fault.about(field.name, "invalid_value", message, value)
