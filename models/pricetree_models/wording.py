"""Figures as people read them, for sentences, the terminal and the report."""

from pricetree_models.errors import listed

MAX_LISTED_COLUMNS = 200  # In effect all of them, since any may be the one that a reader is looking for.
_MAX_NAMED_COLUMNS = 5
_WHOLE_FROM = 100  # Cents are noise beside an amount of this size.
_SMALL_BELOW = 10  # Two decimals could round a smaller figure away.
_SIX_DIGITS = 100_000  # With more, the format `g` turns to an exponent.
_EXPONENT_FROM = 1e15


def amount(value: float, currency: str | None = None) -> str:
    """Such as `1,250 EUR`, `42.50` or `0.0123`."""
    if abs(value) >= _WHOLE_FROM:
        digits = f"{value:,.0f}"
    elif abs(value) < _SMALL_BELOW:
        digits = f"{value:.3g}"
    else:
        digits = f"{value:.2f}".removesuffix(".00")
    return f"{digits} {currency}" if currency else digits


def in_full(value: float) -> str:
    """For a limit, which `amount` would move by rounding it: `192.5`, `2,120,000`."""
    return f"{value:,.0f}" if _SIX_DIGITS <= abs(value) < _EXPONENT_FROM else f"{value:,g}"


def exact(value: float) -> str:
    """With every digit that it has, and no more: `2`, `1.25`."""
    return repr(float(value)).removesuffix(".0")


def joined(phrases: list[str]) -> str:
    """As "a, b and c"."""
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last


def columns_passed_over(columns: list[str]) -> str:
    """A long list would only be skipped."""
    return f"Columns passed over: {listed(columns) if len(columns) <= _MAX_NAMED_COLUMNS else len(columns)}."


def percent(share: float | None, decimals: int = 1) -> str:
    return "" if share is None else f"{share:.{decimals}%}"


def figure(value: float | None) -> str:
    """A metric for a table's cell. Small ones get four decimals, so that close models can be told apart."""
    if value is None:
        return ""
    if abs(value) < _SMALL_BELOW:
        return f"{value:.4f}"
    return amount(value)
