"""Applies the host's own rules to a stay, in their documented order, and itemises what each changed."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.scored import ESTIMATE
from pricetree_models.schema.stay import MAX_PRICE, MONTH_NIGHTS, WEEK_NIGHTS, WEEKDAYS, Rules, Stay
from pricetree_models.stays.stay_answers import Item, ItemName, NightRule

_NO_RULES = Rules()
_Step = Callable[[Array], Array]


class DatedRules(NamedTuple):
    """What the rules with dates say of each night, whatever the listing. Each is (nights,)."""

    adjustments: Array
    """The product of their factors."""
    replaces_event: Array
    last_minute: Array
    """The share that is left to pay."""
    prices: Array
    """NaN where the host has set none."""

    @staticmethod
    def of(stay: Stay) -> "DatedRules":
        rules = stay.rules or _NO_RULES
        days = stay.start.toordinal() + np.arange(stay.nights)
        weekdays = (stay.start.weekday() + np.arange(stay.nights)) % len(WEEKDAYS)
        dated = DatedRules(np.ones(len(days)), np.zeros(len(days), bool), np.ones(len(days)), days * np.nan)
        for adjustment in rules.adjustments or []:
            covers = (adjustment.first.toordinal() <= days) & (days <= adjustment.to.toordinal())
            if adjustment.weekdays:
                covers &= np.array([name in adjustment.weekdays for name in WEEKDAYS])[weekdays]
            dated.adjustments[covers] = np.minimum(dated.adjustments[covers] * adjustment.factor, MAX_PRICE)
            dated.replaces_event[covers] |= adjustment.replaces_event
        for entry in sorted(rules.last_minute or [], key=lambda entry: -entry.within_days):
            assert rules.as_of is not None
            days_ahead = days - rules.as_of.toordinal()
            dated.last_minute[(days_ahead >= 0) & (days_ahead <= entry.within_days)] = 1 - entry.discount
        for day, price in (rules.date_prices or {}).items():
            night = (day - stay.start).days
            if 0 <= night < stay.nights:
                dated.prices[night] = price
        return dated


class RuledStay(NamedTuple):
    prices: Array
    """(estimate, low and high; nights)."""
    deciding_rules: dict[int, NightRule]
    """By night, where a rule set the estimate."""
    items: list[Item]
    totals: Array
    """(estimate, low and high,). The first is the sum of the items."""


def apply_rules(
    market_prices: Array, events: Array, rules: Rules | None, dated: DatedRules, decimals: int
) -> RuledStay:
    """`market_prices` is (estimate, low and high; nights), rounded to `decimals`. `events` holds its event factors."""
    rules = rules or _NO_RULES
    prices = market_prices
    deciding_rules: dict[int, NightRule] = {}
    items: list[Item] = []

    def add_item(name: ItemName, amount: float) -> None:
        items.append({"item": name, "amount": round(float(amount), decimals) + 0.0})  # The sum turns -0 into 0.

    add_item("nights", prices[ESTIMATE].sum())
    for name, step in _nightly_steps(rules, dated, events):
        ruled = step(prices).clip(10.0**-decimals, MAX_PRICE).round(decimals)
        changes = ruled[ESTIMATE] - prices[ESTIMATE]
        changed = dict.fromkeys(np.flatnonzero(changes).tolist(), name)
        # Rounding touches nearly every night, and would hide the rule that really set it.
        deciding_rules = changed | deciding_rules if name == "round_to" else deciding_rules | changed
        add_item(name, changes.sum())
        prices = ruled

    totals = prices.sum(axis=1).round(decimals)
    if discount := _discount(rules, nights=prices.shape[1]):
        discount_name, share = discount
        savings = (share * totals).round(decimals)
        add_item(discount_name, -savings[ESTIMATE])
        totals -= savings
    if rules.stay_fee is not None:
        add_item("stay_fee", rules.stay_fee)
        totals += items[-1]["amount"]
    return RuledStay(prices, deciding_rules, items, totals.round(decimals))


def _nightly_steps(rules: Rules, dated: DatedRules, events: Array) -> Iterator[tuple[NightRule, _Step]]:
    """Each rule that was given. A rule moves a night's range as it does its estimate."""
    if rules.adjustments:
        factors = dated.adjustments / np.where(dated.replaces_event, events, 1)
        yield "adjustments", partial(np.multiply, factors)
    if rules.last_minute:
        yield "last_minute", partial(np.multiply, dated.last_minute)
    if rules.min_price:
        yield "min_price", partial(np.maximum, rules.min_price)
    if rules.max_price:
        yield "max_price", partial(np.minimum, rules.max_price)
    if unit := rules.round_to:
        yield "round_to", lambda prices: unit * np.floor(prices / unit + 0.5).clip(*rules.multiples())
    if rules.date_prices:
        yield "date_prices", lambda prices: np.where(np.isnan(dated.prices), prices, dated.prices)


def _discount(rules: Rules, nights: int) -> tuple[ItemName, float] | None:
    is_month = nights >= MONTH_NIGHTS
    if is_month and rules.monthly_discount is not None and (rules.monthly_discount or not rules.weekly_discount):
        return "monthly_discount", rules.monthly_discount
    if nights >= WEEK_NIGHTS and rules.weekly_discount is not None:
        return "weekly_discount", rules.weekly_discount
    return None
