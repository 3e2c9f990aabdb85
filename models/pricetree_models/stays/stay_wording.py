"""A priced stay as the route's answer."""

from pricetree_models.stays.stay_answers import Night, PricedStay
from pricetree_models.stays.stay_pricer import StayArrays, StayPlan

_RULE_FACTOR_DIGITS = 10  # Significant ones: a host's price may be any multiple of the market's.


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
    rows = zip(plan.sources.dates.tolist(), *arrays.ruled.prices.tolist(), *arrays.factors.tolist(), strict=True)
    nights: list[Night] = [
        {
            "date": day,
            "estimate": estimate,
            "low": low,
            "high": high,
            "factors": {"season": season, "weekday": weekday, "event": event},
        }
        for day, estimate, low, high, season, weekday, event in rows
    ]
    for index, rule in arrays.ruled.deciding_rules.items():
        night = nights[index]
        night["rule"] = rule
        factor = night["estimate"] / arrays.market_estimates[index]
        night["factors"]["rule"] = float(f"{factor:.{_RULE_FACTOR_DIGITS}g}")
    return nights
