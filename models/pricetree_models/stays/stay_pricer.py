"""The stages of pricing a stay: the typical night, each date's factors, and the host's rules."""

import math
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import Command, NoCalendar, Option
from pricetree_models.estimators.scored import ESTIMATE
from pricetree_models.estimators.seasons import EVENT
from pricetree_models.schema.stay import Stay
from pricetree_models.score.answers import AnswerWarning, Prediction
from pricetree_models.score.predictions import Priced
from pricetree_models.stays.host_rules import DatedRules, RuledStay, apply_rules
from pricetree_models.stays.market_nights import Typical, market_nights
from pricetree_models.stays.other_years import Sources, YearRepeater
from pricetree_models.stays.stay_answers import Night, PricedStay
from pricetree_models.store.calendar_card import CalendarCard
from pricetree_models.store.card import Card
from pricetree_models.store.version import Version

_RULE_FACTOR_DIGITS = 10  # Significant ones: a host's price may be any multiple of the market's.


def _require_calendar(card: Card) -> CalendarCard:
    if card.calendar is None:
        raise NoCalendar(
            "This version was trained without dated prices, so it has one price for the whole year. Train one with ",
            Command("train"),
            " and ",
            Option("calendar", "FILE"),
            ", where FILE has a listing_id, a date and a price in each row; or give listings files of different "
            "months, each as a ",
            Option("calendar"),
            ".",
        )
    return card.calendar


class StayPlan(NamedTuple):
    """What follows from a stay's dates, whatever the listing."""

    stay: Stay
    sources: Sources
    dated_rules: DatedRules
    warnings: list[AnswerWarning]


class StayArrays(NamedTuple):
    """A priced stay, before it is put into rows or into an answer."""

    typical: Prediction
    base: float
    factors: Array
    """(EFFECTS, nights)."""
    market_estimates: Array
    """(nights,): before the host's rules, and not rounded."""
    ruled: RuledStay
    warnings: list[AnswerWarning]


class StayPricer:
    def __init__(self, version: Version) -> None:
        self._card = _require_calendar(version.card)
        assert version.seasons is not None
        self._seasons = version.seasons
        self._repeater = YearRepeater(version.seasons, version.encoder.grids.longitude)
        self._target = version.predictor.target

    def plan(self, stay: Stay) -> StayPlan:
        sources = self._repeater.sources(stay.start, stay.nights)
        return StayPlan(stay, sources, DatedRules.of(stay), self._warnings(sources))

    def price(self, plan: StayPlan, listing: Priced) -> StayArrays:
        """The listing's prediction is its typical night."""
        stay = plan.stay
        prediction = listing.prediction
        price = prediction["price"]
        assert price is not None
        if stay.base_price is None:
            estimate = price["estimate"]
            typical = Typical(estimate, math.log(estimate / price["low"]), math.log(price["high"] / estimate))
        else:
            typical = Typical(stay.base_price)
        curves = self._seasons.by_fold[listing.encoded.folds.item()]
        values = listing.scored_batch.batch.values[listing.row : listing.row + 1]
        market = market_nights(self._seasons, curves, values, plan.sources, typical, price["coverage"])

        min_price, _ = self._target.limits
        rounded = np.maximum(market.prices.round(self._target.decimals), min_price)
        ruled = apply_rules(rounded, market.factors[EVENT], stay.rules, plan.dated_rules, self._target.decimals)
        warnings = prediction["warnings"] + [warning.copy() for warning in plan.warnings]
        if stay.base_price is not None:
            warnings = [warning for warning in warnings if warning["field"] != "base_price"]
        return StayArrays(prediction, typical.price, market.factors, market.prices[ESTIMATE], ruled, warnings)

    def _warnings(self, sources: Sources) -> list[AnswerWarning]:
        card = self._card
        learnt = f"This version has prices from {card.first_date} to {card.last_date}"
        warnings: list[AnswerWarning] = []
        if not card.nightly:
            message = "This version had prices on few dates, so it knows the season, but no weekdays or events."
            warnings.append({"field": "nights", "code": "season_only", "message": message})
        is_unpriced = sources.is_unpriced
        is_repeated = sources.is_repeated & ~is_unpriced
        if is_repeated.any():
            message = f"{learnt}. For {_counted(sources, is_repeated)} it repeats that year, with a wider range."
            if card.nightly:
                message += " Weekdays, fixed holidays and Easter's feasts are aligned, but other events may have moved."
            warnings.append({"field": "start", "code": "outside_calendar", "message": message})
        if is_unpriced.any():
            message = (
                f"{learnt}, and none for the time of year of {_counted(sources, is_unpriced)}. "
                "The season there is interpolated, the range is wider, and any events are unknown or may have moved."
            )
            warnings.append({"field": "start", "code": "no_dated_prices", "message": message})
        return warnings


def _counted(sources: Sources, chosen: Array) -> str:
    dates = sources.dates[chosen]
    return str(dates[0]) if len(dates) == 1 else f"{len(dates)} nights between {dates[0]} and {dates[-1]}"


def stay_answer(plan: StayPlan, arrays: StayArrays) -> PricedStay:
    price = arrays.typical["price"]
    assert price is not None
    total, total_low, total_high = arrays.ruled.totals.tolist()
    answer: PricedStay = {
        "base": arrays.base,
        "nights": _nights(plan, arrays),
        "items": arrays.ruled.items,
        "total": total,
        "total_low": total_low,
        "total_high": total_high,
        "coverage": price["coverage"],
        "currency": price["currency"],
        "warnings": arrays.warnings,
    }
    if "id" in arrays.typical:
        answer["id"] = arrays.typical["id"]
    return answer


def _nights(plan: StayPlan, arrays: StayArrays) -> list[Night]:
    by_night = zip(plan.sources.dates.tolist(), *arrays.ruled.prices.tolist(), *arrays.factors.tolist(), strict=True)
    nights: list[Night] = [
        {
            "date": date,
            "estimate": estimate,
            "low": low,
            "high": high,
            "factors": {"season": season, "weekday": weekday, "event": event},
        }
        for date, estimate, low, high, season, weekday, event in by_night
    ]
    for index, rule in arrays.ruled.deciding_rules.items():
        night = nights[index]
        factor = night["estimate"] / arrays.market_estimates[index]
        night["factors"]["rule"] = float(f"{factor:.{_RULE_FACTOR_DIGITS}g}")
        night["rule"] = rule
    return nights
