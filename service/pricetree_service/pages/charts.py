"""The report's charts, as SVG: lines and shaded squares on two axes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from pricetree_models.store.evaluation import Curve, PruningStep
from pricetree_models.store.insights import Insights
from pricetree_models.wording import amount
from pricetree_service.pages.colours import OPPOSITES, SERIES, SHADES, blend
from pricetree_service.pages.templating import render

SIZE = 320
FULL_BIAS = 0.25
_Square = tuple[float, float, float, float, str, str]  # Left, bottom, right, top, colour and tooltip.


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    words: Callable[[float], str] = "{:.0%}".format
    log: bool = False

    def at(self, value: float) -> float:
        scale = math.log if self.log else float
        return round(SIZE * (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low)), 1)

    @property
    def ticks(self) -> list[float]:
        if self.log and self.high > 8 * self.low:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)))
            ticks = [step * 10.0**power for power in powers for step in ((1, 2, 5) if len(powers) < 5 else (1,))]
        else:
            rough = (self.high - self.low) / 5
            step = next(
                step for m in (1, 2, 2.5, 5, 10) if (step := m * 10 ** math.floor(math.log10(rough))) >= rough * 0.999
            )
            ticks = [round(step * n, 12) for n in range(math.floor(self.low / step), math.ceil(self.high / step) + 1)]
        return [tick for tick in ticks if self.low <= tick <= self.high]


def plot(
    x: Axis, y: Axis, curves: Sequence[Curve] = (), squares: Sequence[_Square] = (), diagonal: bool = False
) -> Markup:
    return render(
        "plot.svg",
        x=x,
        y=y,
        curves=curves[: len(SERIES)],
        squares=squares,
        diagonal=diagonal,
        size=SIZE,
        colours=SERIES,
    )


def shares(x: str, y: str, curves: Sequence[Curve], low: float = 0) -> Markup:
    """Two shares against each other, beside the diagonal."""
    low = min([low, *(value for curve in curves for value in curve.y)])
    return plot(Axis(x, low, 1), Axis(y, low, 1), curves, diagonal=True)


def predicted_against_actual(insights: Insights, log: bool) -> Markup:
    edges, most = insights.fit_edges, max(map(max, insights.fit_counts)) or 1
    squares = [
        (
            edges[i],
            edges[j],
            edges[i + 1],
            edges[j + 1],
            blend(SHADES, 0.06 + 0.94 * math.sqrt(count / most)),
            f"{count:,} rows",
        )
        for i, row in enumerate(insights.fit_counts)
        for j, count in enumerate(row)
        if count
    ]
    x, y = (Axis(title, edges[0], edges[-1], amount, log) for title in ("actual", "estimate"))
    return plot(x, y, squares=squares, diagonal=True)


def residual_map(insights: Insights) -> Markup:
    cells, (tall, wide) = insights.cells, insights.cell_degrees
    norths, easts = [cell.latitude for cell in cells], [cell.longitude for cell in cells]
    reach = max((max(norths) - min(norths)) / tall, (max(easts) - min(easts)) / wide) / 2 + 1

    def axis(title: str, values: list[float], step: float) -> Axis:
        middle = (max(values) + min(values)) / 2
        return Axis(title, middle - reach * step, middle + reach * step, "{:g}°".format)

    squares = [
        (
            cell.longitude - wide / 2,
            cell.latitude - tall / 2,
            cell.longitude + wide / 2,
            cell.latitude + tall / 2,
            blend(OPPOSITES, 0.5 + cell.bias / FULL_BIAS / 2),
            f"{cell.bias:+.0%} over {cell.listings:,} listings",
        )
        for cell in cells
    ]
    return plot(axis("longitude", easts, wide), axis("latitude", norths, tall), squares=squares)


def pruning(steps: list[PruningStep]) -> Markup:
    splits = [float(step.splits) for step in steps]
    training = Curve(label="training", x=splits, y=[step.training_error for step in steps])
    validated = Curve(label="cross-validated", x=splits, y=[step.cross_validated_error for step in steps])
    return plot(
        Axis("splits", 0, max(*splits, 5), "{:g}".format),
        Axis("relative error", 0, max(1, *validated.y)),
        [validated, training],
    )


def margins(curve: Curve) -> Markup:
    bars = [
        (x - 0.045, 0.0, x + 0.045, y, SERIES[x < 0], f"{y:.1%} of rows") for x, y in zip(curve.x, curve.y, strict=True)
    ]
    return plot(
        Axis("out-of-bag margin", -1, 1, "{:g}".format), Axis("share of rows", 0, max(curve.y) * 1.05), squares=bars
    )
