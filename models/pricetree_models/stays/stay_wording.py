"""A priced stay as the route's answer."""

from operator import add
from typing import cast

import numpy as np
import orjson

from pricetree_models.estimators.scored import ESTIMATE
from pricetree_models.stays.json_template import fill_gaps
from pricetree_models.stays.stay_answers import Night, PricedStay
from pricetree_models.stays.stay_pricer import StayArrays, StayPlan

# A `Night` as a template, without the braces that close it and its factors. A rule adds a key to each.
_BEFORE_DATE = '{"date":"'
_AFTER_DATE = '","estimate":#,"low":#,"high":#,"factors":{"season":#,"weekday":#,"event":#'
_RULE_FACTOR_DIGITS = 10  # Significant ones: a host's price may be any multiple of the market's.


def stay_answer(plan: StayPlan, arrays: StayArrays) -> PricedStay:
    """Its `nights` are JSON already, which orjson passes through. `with_parsed_nights` makes them a list."""
    price = arrays.typical["price"]
    assert price is not None
    total, total_low, total_high = arrays.ruled.totals.tolist()
    answer: PricedStay = {
        "base": arrays.base,
        "nights": cast(list[Night], orjson.Fragment(_nights_as_json(plan, arrays))),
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


def with_parsed_nights(answer: PricedStay) -> PricedStay:
    return {**answer, "nights": orjson.loads(orjson.dumps(answer["nights"]))}


def _nights_as_json(plan: StayPlan, arrays: StayArrays) -> bytes:
    """Two dictionaries for each night would take longer to build than the rest of the request."""
    dates = plan.sources.dates.tolist()
    endings = [_AFTER_DATE + "}}"] * len(dates)
    for night, rule in arrays.ruled.deciding_rules.items():
        factor = arrays.ruled.prices[ESTIMATE, night] / arrays.market_estimates[night]
        shown_factor = float(f"{factor:.{_RULE_FACTOR_DIGITS}g}")
        endings[night] = f'{_AFTER_DATE},"rule":{shown_factor}}},"rule":"{rule}"}}'
    nights = _BEFORE_DATE + f",{_BEFORE_DATE}".join(map(add, dates, endings))
    numbers = np.concatenate([arrays.ruled.prices, arrays.factors]).T  # (nights, the template's gaps)
    return fill_gaps(f"[{nights}]".encode(), numbers)
