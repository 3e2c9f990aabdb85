"""What the card says of a version's prices by date: their shape, and how well they fit hosts that were held out."""

from datetime import timedelta

import numpy as np

from pricetree_models.arrays import Array, count_true
from pricetree_models.encode.surface import NO_GRIDS
from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.estimators.scored import Scored
from pricetree_models.estimators.seasons import EVENT, WEEKDAY, Seasons, combined_widths
from pricetree_models.evaluate.night_outcomes import NightOutcomes, peak_days
from pricetree_models.fit.seasons.events import find_events
from pricetree_models.fit.seasons.panel import PLACEHOLDER_RATIO, Panel
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.read.read_report import ReadReport, Tally
from pricetree_models.schema.stay import WEEKDAYS
from pricetree_models.stays.easter import easter_days
from pricetree_models.store.calendar_card import CalendarCard, Event, NightScores

_MAX_EVENTS = 12
_MIN_LISTED_EVENT = 1.03
# Noise lowers dates as often as it raises them, so the lowest twentieth show its size.
_NOISE_LEVEL = 0.05
_MIN_EVENT_OVER_NOISE = 4
_FACTOR_DECIMALS = 3


def build_calendar_card(
    plan: CrossValidationPlan, panel: Panel, seasons: Seasons, typical: Scored, private: bool
) -> CalendarCard:
    """`typical` holds the out-of-fold answer for each row of the plan."""
    days = np.flatnonzero(panel.is_priced_day)
    curves = seasons.by_fold[-1]
    grids = plan.design.shape.grids if plan.design.shape else NO_GRIDS
    report = _with_placeholders(plan, panel)
    return CalendarCard(
        first_date=seasons.first_day,
        last_date=seasons.first_day + timedelta(int(days[-1])),
        nightly=seasons.nightly,
        listings=len(set(plan.dataset.ids[panel.rows])),
        differs_by_home=len(curves.effects) > 1,
        weekdays=_weekdays(seasons, days) if seasons.nightly else {},
        events=_events(seasons, grids.longitude),
        data=report.without_examples() if private else report,
        evaluation=_evaluate(plan, panel, seasons, typical.take(panel.rows)),
    )


def _with_placeholders(plan: CrossValidationPlan, panel: Panel) -> ReadReport:
    assert plan.dataset.dated is not None
    reason = f"only evaluated on: placeholder prices, over {PLACEHOLDER_RATIO} times above or below the usual"
    placeholders = Tally(reason=reason, count=count_true(panel.is_placeholder))
    return plan.dataset.dated.report.model_copy(
        update={"rows_discounted": [placeholders] if placeholders.count else []}
    )


def _weekdays(seasons: Seasons, days: Array) -> dict[str, float]:
    effects = seasons.by_fold[-1].effects[0, WEEKDAY, days]
    weekdays = (seasons.first_day.weekday() + days) % len(WEEKDAYS)
    return {name: _factor(effects[weekdays == number].mean()) for number, name in enumerate(WEEKDAYS)}


def _events(seasons: Seasons, longitude: float) -> list[Event]:
    follows_easter = easter_days(seasons, longitude)
    effects = seasons.by_fold[-1].effects[0, EVENT]
    events = [
        Event(
            first_date=seasons.first_day + timedelta(days[0]),
            last_date=seasons.first_day + timedelta(days[-1]),
            factor=_factor(effects[days].max()),
            keeps_its_date=bool((seasons.fixed & ~follows_easter)[days].any()),
            follows_easter=bool(follows_easter[days].any()),
        )
        for days in find_events(effects)
    ]
    noise = -np.quantile(effects, _NOISE_LEVEL)
    min_factor = max(_MIN_LISTED_EVENT, _factor(_MIN_EVENT_OVER_NOISE * noise))
    events = [event for event in events if event.factor >= min_factor]
    largest = sorted(events, key=lambda event: -event.factor)[:_MAX_EVENTS]
    return sorted(largest, key=lambda event: event.first_date)


def _factor(effect: float) -> float:
    return round(float(np.exp(effect)), _FACTOR_DECIMALS)


def _evaluate(plan: CrossValidationPlan, panel: Panel, seasons: Seasons, typical: Scored) -> NightScores:
    similarities = seasons.landmarks.similarities(plan.dataset.batch.values[panel.rows])
    days = np.arange(panel.ratios.shape[1])
    effects = np.empty_like(panel.ratios)
    below = np.empty_like(effects)
    above = np.empty_like(effects)
    for fold, curves in enumerate(seasons.by_fold):
        listings = panel.folds == fold
        if not listings.any():
            continue
        effects[listings] = curves.effects_of(similarities[listings]).sum(axis=1)
        below[listings], above[listings] = curves.widths(COVERAGE, days, effects[listings])
    residuals = panel.ratios - effects
    given_typical = NightOutcomes(residuals, below, above)

    centres = np.log(typical.estimates)[:, None]
    from_fields = NightOutcomes(
        residuals + (plan.scaled[panel.rows, None] - centres),
        combined_widths(below, centres - np.log(typical.lows)[:, None]),
        combined_widths(above, np.log(typical.highs)[:, None] - centres),
    )
    flat = given_typical._replace(residuals=panel.ratios)
    flat_from_fields = from_fields._replace(residuals=from_fields.residuals + effects)
    peaks = peak_days(panel.ratios)
    return NightScores(
        nights=count_true(panel.has_price),
        rmse=given_typical.rmse(),
        flat_rmse=flat.rmse(),
        index_error=given_typical.index_error(panel.folds),
        flat_index_error=flat.index_error(panel.folds),
        peak_bias=from_fields.on(peaks).bias(),
        flat_peak_bias=flat_from_fields.on(peaks).bias(),
        coverage=from_fields.coverage(),
        peak_coverage=from_fields.on(peaks).coverage(),
        coverage_with_base_price=given_typical.coverage(),
        peak_coverage_with_base_price=given_typical.on(peaks).coverage(),
    )
