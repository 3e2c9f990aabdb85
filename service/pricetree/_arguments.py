"""Python's arguments, to what the command makes of its options."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from pricetree_models.errors import BadOption, shown
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.values.numbers import DECIMAL_MARKS
from pricetree_service.option_values import MAX_COVERAGE, MIN_COVERAGE
from pricetree_service.settings import load_settings

DecimalMark = Literal[".", ","]
Params = TypeVar("Params", bound=BaseModel)


def read_options(
    columns: Mapping[str, str] | None, ignore: Iterable[str], encoding: str, decimal: DecimalMark | None
) -> ReadOptions:
    require_choice("decimal", decimal, DECIMAL_MARKS)
    return load_settings().read_options(encoding, decimal, as_texts("columns", columns), as_names(ignore))


def as_names(names: Iterable[str]) -> tuple[str, ...]:
    """A single name is not taken for a list of letters."""
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def as_texts(argument: str, pairs: Mapping[str, object] | None) -> dict[str, str]:
    """As they would be typed on a command line."""
    if pairs is None:
        return {}
    if not isinstance(pairs, Mapping):
        raise BadOption(f"{argument} must be a dict, not {shown(pairs)}.")
    return {str(key): str(value) for key, value in pairs.items()}


def require_choice(argument: str, value: object, choices: tuple[str, ...]) -> None:
    """None leaves the choice open."""
    if value is not None and value not in choices:
        raise BadOption(f"{argument} must be {' or '.join(map(repr, choices))}, not {shown(value)}.")


def require_between(argument: str, value: object, least: float, most: float) -> None:
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise BadOption(f"{argument} must be a number from {least} to {most}, not {shown(value)}.")


def checked_coverage(coverage: float) -> float:
    require_between("coverage", coverage, MIN_COVERAGE, MAX_COVERAGE)
    return float(coverage)


def checked(params: type[Params], **arguments: object) -> Params:
    """By the rules of a route's query."""
    try:
        return params.model_validate(arguments)
    except ValidationError as error:
        first = error.errors()[0]
        rule = first["msg"].removeprefix("Input ")
        raise BadOption(f"{first['loc'][0]} {rule}, not {shown(first['input'])}.") from None
