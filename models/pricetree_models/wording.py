"""Figures as people read them, for sentences, the terminal and the report."""


def amount(value: float, currency: str | None = None) -> str:
    digits = (
        f"{value:,.0f}"
        if abs(value) >= 100
        else f"{value:.3g}"
        if abs(value) < 10
        else f"{value:.2f}".removesuffix(".00")
    )
    return f"{digits} {currency}" if currency else digits


def percent(share: float | None, decimals: int = 1) -> str:
    return "" if share is None else f"{share:.{decimals}%}"


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}" if abs(value) < 10 else amount(value)
