"""Python's values, as a database driver or a data frame holds them, to the few types that the reader knows."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from pricetree_models.errors import EXACT_FLOAT_LIMIT, INT64_LIMIT

_PANDAS_GAPS = ("NAType", "NaTType")  # By name, since pandas need not be installed.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")  # Tabs and line breaks are not among them.
_DTYPES: dict[type, type[pl.DataType]] = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}


def plain_value(value: Any) -> Any:
    """The value as JSON would hold it. Every kind of gap becomes None, and a list loses its gaps."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Enum):
        return plain_value(value.value)
    if isinstance(value, np.floating):  # Through its shortest text, or a float32 of 42.35 would become 42.349998.
        value = float(str(value))
    elif isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value)
    elif isinstance(value, np.generic | np.ndarray):
        return plain_value(value.tolist())
    elif isinstance(value, Decimal):
        is_whole = value.is_finite() and value == value.to_integral_value()
        value = int(value) if is_whole else float(value)
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, Mapping):
        return {str(key): plain_value(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return plain_value(sorted(value, key=str))
    if isinstance(value, list | tuple | pl.Series):
        return [item for item in map(plain_value, value) if item is not None]
    if type(value).__name__ in _PANDAS_GAPS:
        return None
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes):
        return text_of_bytes(value) or value.hex()
    return str(value)


def text_of_bytes(data: bytes) -> str | None:
    """None unless they are text in UTF-8."""
    try:
        text = data.decode()
    except UnicodeError:
        return None
    return None if _CONTROL_CHARACTER.search(text) else text


def typed_column(values: Sequence[Any]) -> pl.Series:
    """In the one type that holds all the values exactly. Failing any other that is text, as in a CSV file."""
    types = set(map(type, values)) - {NoneType}
    if len(types) > 1 or not types.issubset(_DTYPES):
        # SQLite and pandas keep an empty text among numbers where a file had an empty cell.
        values = [None if value == "" else value for value in map(plain_value, values)]
        types = set(map(type, values)) - {NoneType}
    if not types:
        return pl.Series(values, dtype=pl.Null)
    if types == {int, float} and _whole_numbers_are_under(EXACT_FLOAT_LIMIT, values):
        return pl.Series(values, dtype=pl.Float64)
    dtype = _DTYPES.get(types.pop()) if len(types) == 1 else None
    if dtype is None or (dtype == pl.Int64 and not _whole_numbers_are_under(INT64_LIMIT, values)):
        return _text_column(list(map(_as_text, values)))
    return _text_column(values) if dtype == pl.String else pl.Series(values, dtype=dtype)


def distinct_names(names: Iterable[object]) -> list[str]:
    """A repeated name gets a space after it. It still means the same field, so it is refused only where it matters."""
    distinct: dict[str, None] = {}
    for name in map(str, names):
        while name in distinct:
            name += " "
        distinct[name] = None
    return list(distinct)


def _whole_numbers_are_under(limit: int, values: Sequence[Any]) -> bool:
    return all(abs(value) < limit for value in values if isinstance(value, int))


def _text_column(texts: Sequence[str | None]) -> pl.Series:
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:  # Half of an emoji, as a title that was cut short in JSON may end in.
        return pl.Series([text and text.encode(errors="replace").decode() for text in texts], dtype=pl.String)


def _as_text(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, float):
        return str(value).removesuffix(".0")  # 7.0 is the same label or id as 7.
    return None if value is None else str(value)
