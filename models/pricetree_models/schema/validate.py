"""The one validator: a request's JSON or a file's row, to a listing."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial
from itertools import islice
from typing import Annotated, Any

import pydantic
from typing_extensions import TypedDict

from pricetree_models.errors import (
    EXACT_FLOAT_LIMIT,
    INT64_LIMIT,
    MAX_ECHOED,
    BadListing,
    Fault,
    Message,
    QueryParameter,
    listed,
    nearest,
    shown,
)
from pricetree_models.schema.fields import MAX_LABEL, MAX_TAGS, MAX_TEXT, Field, Listing, Schema
from pricetree_models.schema.spelling import FLAGS, is_blank, name_key, plain, split_tags
from pricetree_models.schema.typos import misspelt
from pricetree_models.schema.units import converted, in_years

# These bound the answer and the work for a request that is full of unknown names.
MAX_FAULTS = 20
_MAX_TYPO_CHECKS = 200

_CACHED_NAMES = 1024  # A client sends the same few names in every request.
_CACHED_SCHEMAS = 32
_MAX_VALUE_LENGTH = MAX_TAGS * MAX_LABEL  # Of any value. A longer text would take many times its size to split.

_NUMBER = re.compile(
    r"""
    [+-]?
    (?: \d+ (?:\.\d*)? | \.\d+ )    # 12, 12.5 or .5. Only one way to match digits, or time would be quadratic.
    (?: [eE][+-]?\d+ )?
    """,
    re.VERBOSE,
)
_Label = Annotated[str, pydantic.Field(max_length=MAX_LABEL)]
_A_FLAG = Field("tag", "flag")
_NO_TAGS: tuple[object, ...] = ([], {})
_TagList = Annotated[list[_Label], pydantic.Field(max_length=MAX_TAGS, fail_fast=True)]
_TagObject = Annotated[dict[_Label, bool], pydantic.Field(max_length=MAX_TAGS, fail_fast=True)]
_ANNOTATIONS = {
    "label": _Label,
    "text": Annotated[str, pydantic.Field(max_length=MAX_TEXT)],
    "flag": bool,
    "tags": Annotated[_TagList | _TagObject, pydantic.Field(union_mode="left_to_right")],
    "key": _Label | Annotated[int, pydantic.Field(ge=-INT64_LIMIT, lt=INT64_LIMIT)],
}


def annotation(field: Field) -> Any:
    """The type of a field's value, for pydantic and for the OpenAPI spec."""
    if field.kind != "number":
        return _ANNOTATIONS[field.kind]
    step = 1 if field.whole else None
    limits = pydantic.Field(ge=field.minimum, le=field.maximum, multiple_of=step, allow_inf_nan=False)
    return Annotated[float, limits]


def coerce(field: Field, value: Any) -> Any:
    """Another spelling of a value, in the field's own type. None if missing; unchanged if unreadable."""
    kind = field.kind
    if isinstance(value, str):
        if len(value) > _MAX_VALUE_LENGTH:
            return value
        if is_blank(value):
            return value if field.is_gap_label(value) else None
        if kind == "number" and _NUMBER.fullmatch(value.strip()):
            return coerce(field, float(value))
        if kind == "number" and field.spelling == "flag":
            return coerce(field, FLAGS[plain(value)]) if plain(value) in FLAGS else value
        if kind == "number":
            return _measured(field, value)
        if kind == "flag":
            return FLAGS.get(plain(value), value)
        if kind == "tags":
            tags = split_tags(value)
            return value if tags is None else coerce(field, tags)
    elif isinstance(value, dict):
        if kind == "tags" and len(value) <= MAX_TAGS:
            return _stated_tags(value)
    elif isinstance(value, bool):
        if kind == "label" and not field.choices:
            return str(value)
        if kind == "number" and field.spelling == "flag":
            return float(value)
    elif kind == "number":
        if value == 0 and field.zero_is_missing:
            return None
    elif isinstance(value, int | float) and abs(value) < EXACT_FLOAT_LIMIT:
        number = int(value) if value == int(value) else value  # 7.0 is the same label or id as 7.
        if kind == "flag":
            return FLAGS.get(str(number), value)
        if kind in ("label", "text"):
            return str(number)
        if kind == "key":
            return number
    return value


def _measured(field: Field, text: str) -> float | str:
    """A date, or a number before its unit. Any other text stays as it is."""
    if field.spelling == "date":
        with suppress(ValueError):
            day = text.strip() + ("-01" if len(text.strip()) == len("yyyy-mm") else "")
            return in_years(datetime.fromisoformat(day).date())
    elif field.unit and len(text) <= MAX_LABEL and (digits := _NUMBER.match(text)):
        number = converted(float(digits[0]), text[digits.end() :], field.unit)
        return text if number is None else number
    return text


def _stated_tags(tags: dict[str, Any]) -> dict[str, Any]:
    """An object of tags, whose values may be spelt in any way that a flag's can. A missing one is unknown."""
    flags = {tag: coerce(_A_FLAG, value) for tag, value in tags.items()}
    return {tag: flag for tag, flag in flags.items() if flag is not None}


class Validator:
    """Checks listings against one schema. A clean listing costs one pydantic call."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._names = frozenset(schema.by_name)
        self._validate = _strict_validator(schema.fields).validate_python
        self.find = lru_cache(_CACHED_NAMES)(schema.find)
        self._cached_meant_field = lru_cache(_CACHED_NAMES)(partial(_meant_field, schema))
        self._may_be_blank = frozenset(field.name for field in schema.fields if field.kind not in ("number", "flag"))
        self._choices = {field.name: frozenset(field.choices) for field in schema.fields if field.choices}
        self._implied = [(name, rule.source, rule.derive) for name, rule in schema.implied.items()]
        self._has_position = "latitude" in schema.roles

    def check(self, raw: object, ignore_unknown: bool = False) -> Listing:
        """The listing under the schema's own names and types, without its missing values."""
        if not isinstance(raw, dict):
            raise BadListing(_not_an_object(raw))
        if not self._names.issuperset(raw):
            raw = self.rename(raw, ignore_unknown)
        listing = self.check_values(raw)
        if self._has_position and ("latitude" in listing) != ("longitude" in listing):
            raise BadListing(_half_a_position(listing))
        return listing

    def check_values(self, raw: dict[str, Any]) -> Listing:
        """The part of `check` that takes each value on its own. The names are the schema's.

        Every request passes here, so the steps that a clean listing takes are not split into calls.
        """
        try:
            listing: Listing = self._validate(raw)
        except pydantic.ValidationError:
            listing = self._validate_coerced(raw)
        # Pydantic lets through texts that mean "missing", and labels that are not among the choices.
        for name in self._may_be_blank.intersection(listing):
            value = listing[name]
            if not isinstance(value, str):
                if value in _NO_TAGS:
                    del listing[name]
            elif is_blank(value):
                if not self.schema.by_name[name].is_gap_label(value):
                    del listing[name]
            elif name in self._choices and value not in self._choices[name]:
                listing[name] = _matching_choice(self.schema.by_name[name], value)
        return listing

    def complete(self, listing: Listing) -> Listing:
        """The listing with the fields that its others imply."""
        for name, source, derive in self._implied:
            if name not in listing and source in listing:
                value = derive(listing[source])
                if value is not None:
                    listing = {**listing, name: value}
        return listing

    def rename(self, raw: dict[str, Any], ignore_unknown: bool) -> dict[str, Any]:
        """The same values under the schema's own names. A missing value becomes None."""
        values: dict[str, Any] = {}
        origins: dict[str, tuple[str, int]] = {}  # For each value, the name that it came under and that name's rank.
        faults: list[Fault] = []
        for name, given in raw.items():
            match = self.find(name[:MAX_LABEL])
            if match is None or match.field is self.schema.target:
                if not ignore_unknown and len(faults) < MAX_FAULTS:
                    faults.append(self._unknown(name, given))
                continue
            field = match.field
            value = coerce(field, given)
            held = values.get(field.name)
            if held is not None:
                held_name, held_rank = origins[field.name]
                if value is None or match.rank > held_rank:
                    continue
                if match.rank == held_rank:
                    if value != held:
                        faults.append(_conflict(field, name, held_name, given))
                    continue
            values[field.name] = value
            origins[field.name] = (name, match.rank)
        if faults:
            raise BadListing(*faults[:MAX_FAULTS])
        return values

    def own_names(self, names: Collection[str], ignore_unknown: bool) -> dict[str, str] | None:
        """The field for each name that is read, if that settles it: none is refused, misspelt or another's rival."""
        if len(names) > len(self._names) + _MAX_TYPO_CHECKS:
            return None
        fields = {}
        for name in names:
            match = self.find(name[:MAX_LABEL])
            if match and match.field is not self.schema.target:
                fields[name] = match.field.name
            elif not ignore_unknown or self.typos({name: None}, {}):
                return None
        return fields if len(set(fields.values())) == len(fields) else None

    def typos(self, raw: dict[str, Any], listing: Listing) -> list[tuple[str, str]]:
        """The unknown names that look like typos of a field that is missing or came by an alias, each with it."""
        unknown = (name for name in raw if name not in self._names and len(name) < MAX_ECHOED)
        typos = []
        for name in islice(unknown, _MAX_TYPO_CHECKS):
            field = self._cached_meant_field(name)
            if field and (field not in listing or self._came_by_alias(field, raw)):
                typos.append((name, field))
        return typos

    def _came_by_alias(self, field: str, raw: dict[str, Any]) -> bool:
        if field in raw:
            return False
        aliases = set(map(name_key, self.schema.by_name[field].aliases))
        return any(name_key(name[:MAX_LABEL]) in aliases for name in islice(raw, _MAX_TYPO_CHECKS))

    def _validate_coerced(self, raw: dict[str, Any]) -> Listing:
        """The slower second try, for values such as `"2"` or `"yes"` that are not in their field's own type."""
        fields = self.schema.by_name
        values = {}
        for name, given in raw.items():
            value = coerce(fields[name], given)
            if value is not None:
                values[name] = value
        try:
            listing: Listing = self._validate(values)
        except pydantic.ValidationError as error:
            # A detail's location starts with its field's name. One field can have several details.
            names = dict.fromkeys(str(detail["loc"][0]) for detail in error.errors(include_input=False))
            faults = [_invalid(fields[name], raw[name]) for name in names]
            raise BadListing(*faults) from None
        return listing

    def _unknown(self, name: str, value: object) -> Fault:
        if self.find(name[:MAX_LABEL]):
            hint = "It is what the model predicts."
        elif guess := nearest(name.lower(), self._names):
            hint = f"Did you mean '{guess}'?"
        else:
            hint = f"The fields are {listed(self.schema.by_name)}."
        message = Message(
            f"{shown(name)} is not a field. {hint} To skip such fields, add ", QueryParameter("ignore_unknown"), "."
        )
        return Fault.about(name[:MAX_ECHOED], "unknown_field", message, value)


@lru_cache(_CACHED_SCHEMAS)
def _strict_validator(fields: tuple[Field, ...]) -> Any:
    """Shared, as one server holds many versions of the same schema."""
    shape = TypedDict("Listing", {field.name: _strict_annotation(field) for field in fields}, total=False)  # type: ignore[misc]
    strict_shape = pydantic.with_config(strict=True)(shape)
    return pydantic.TypeAdapter(strict_shape).validator


def _strict_annotation(field: Field) -> Any:
    """A 0 that means "missing" fails, so that the second try drops it and other listings pay nothing for the rule."""
    if field.zero_is_missing:
        return Annotated[annotation(field), pydantic.Field(gt=0)]
    return annotation(field)


def _meant_field(schema: Schema, name: str) -> str | None:
    if schema.find(name):
        return None
    return misspelt(name, schema.by_name)


def _matching_choice(field: Field, value: str) -> str:
    key = field.key(value)
    for choice in field.choices:
        if field.key(choice) == key:
            return choice
    raise BadListing(_invalid(field, value))


def _not_an_object(raw: object) -> Fault:
    message = f"A listing must be a JSON object of fields, not {shown(raw)}."
    return Fault.about(None, "not_an_object", message, raw)


def _invalid(field: Field, value: object) -> Fault:
    message = f"{field.name} must be {field.expects()}, not {shown(value)}."
    if isinstance(value, float) and math.isnan(value):  # What Python's json writes for a gap in a data frame.
        message += " For a missing value, send null or leave the field out."
    return Fault.about(field.name, "invalid_value", message, value)


def _conflict(field: Field, name: str, other_name: str, value: object) -> Fault:
    message = f"{shown(name)} and {shown(other_name)} both give {field.name}, and differ. Send one."
    return Fault.about(field.name, "conflict", message, value)


def _half_a_position(listing: Listing) -> Fault:
    given = "latitude" if "latitude" in listing else "longitude"
    message = f"{given} {listing[given]} is half a position. Give latitude and longitude, or neither."
    return Fault.about(given, "half_a_position", message, listing[given])
