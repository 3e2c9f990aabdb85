"""Applies the host's own rules to a stay, in their documented order, and itemises what each changed."""

from datetime import date
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.scored import ESTIMATE
from pricetree_models.schema.stay import MONTH_NIGHTS, WEEK_NIGHTS, Rules
from pricetree_models.stays.stay_answers import Item, ItemName, NightRule


class RuledStay(NamedTuple):
    prices: Array
    """(estimate, low and high; nights)."""
    deciding_rules: dict[int, NightRule]
    """By night, where a rule set the estimate."""
    items: list[Item]
    totals: Array
    """(estimate, low and high,). The first is the sum of the items."""


def apply_rules(market_prices: Array, start: date, rules: Rules | None, decimals: int) -> RuledStay:
    """`market_prices` is (estimate, low and high; nights), rounded to `decimals`."""
    prices = market_prices
    deciding_rules: dict[int, NightRule] = {}
    items: list[Item] = []

    def add_item(name: ItemName, amount: float) -> None:
        items.append({"item": name, "amount": round(float(amount), decimals)})

    add_item("nights", prices[ESTIMATE].sum())
    if rules is None:
        return RuledStay(prices, deciding_rules, items, prices.sum(axis=1).round(decimals))

    for name, ruled in _nightly_steps(prices, start, rules, decimals):
        changes = ruled[ESTIMATE] - prices[ESTIMATE]
        deciding_rules |= dict.fromkeys(np.flatnonzero(changes).tolist(), name)
        add_item(name, changes.sum())
        prices = ruled

    totals = prices.sum(axis=1)
    if discount := _discount(rules, nights=prices.shape[1]):
        discount_name, share = discount
        savings = (share * totals).round(decimals)
        add_item(discount_name, 0 - savings[ESTIMATE])  # A bare minus would make 0 into -0.
        totals -= savings
    if rules.stay_fee is not None:
        add_item("stay_fee", rules.stay_fee)
        totals += items[-1]["amount"]
    return RuledStay(prices, deciding_rules, items, totals.round(decimals))


def _nightly_steps(prices: Array, start: date, rules: Rules, decimals: int) -> list[tuple[NightRule, Array]]:
    """Each rule that was given, with the prices after it. A rule binds a night's range as it does its estimate."""
    steps: list[tuple[NightRule, Array]] = []
    if rules.min_price is not None:
        prices = np.maximum(prices, round(rules.min_price, decimals))
        steps.append(("min_price", prices))
    if rules.max_price is not None:
        prices = np.minimum(prices, round(rules.max_price, decimals))
        steps.append(("max_price", prices))
    if rules.date_prices:
        prices = prices.copy()
        for day, price in rules.date_prices.items():
            night = (day - start).days
            if 0 <= night < prices.shape[1]:
                prices[:, night] = round(price, decimals)
        steps.append(("date_prices", prices))
    return steps


def _discount(rules: Rules, nights: int) -> tuple[ItemName, float] | None:
    if nights >= MONTH_NIGHTS and rules.monthly_discount is not None:
        return "monthly_discount", rules.monthly_discount
    if nights >= WEEK_NIGHTS and rules.weekly_discount is not None:
        return "weekly_discount", rules.weekly_discount
    return None
