"""Whether a freshly trained version may replace the live one without a person looking.

The rules here need both versions loaded. `card_rules` has the others.
"""

import math

import numpy as np

from pricetree_models.encode.earth import in_space, kilometres
from pricetree_models.errors import listed
from pricetree_models.evaluate.baselines import BaselineAnswers
from pricetree_models.evaluate.gate.card_rules import (
    activity_given_up,
    are_both_positive,
    card_objections,
    have_one_target,
    jumped,
    stored_error,
)
from pricetree_models.schema.fields import LOCATION, Task
from pricetree_models.score.domain_check import REFUSED_KM
from pricetree_models.store.evaluation import PairedErrors
from pricetree_models.store.version import Version
from pricetree_models.wording import amount, figure, percent

# On the same rows, a smaller rise is let through even where it is certain. A candidate's folds learn from four fifths
# of the hosts, which alone costs about 2% against a live version's final model.
_MIN_RISE = 0.05
# The t-test takes the fitted models as given, but with few hosts another split into folds moves them all. Sound markets
# of 20 to 120 listings rose by up to 0.45 over the root of their hosts.
_FIT_NOISE_AT_ONE_HOST = 0.7

# For a target that can be 0 or less, and so has no ratio of medians.
_SPREAD_JUMP = 5  # Units mostly differ by ten or more, and one outlier can double a spread.
_SHIFT_STANDARD_ERRORS = 4

_LOST_SHARE = 0.5  # Of a field's values. A smaller loss may be the market's own doing.
_MIN_IMPORTANCE = 0.02  # Of the live version's error. Below this, permutation importance is mostly noise.
_MAX_PLACES = 200  # Enough to say where most of a market is.


def objections(live: Version, new: Version, same_rows: PairedErrors | None = None) -> list[str]:
    """The reasons not to replace `live` with `new`. `same_rows` has their errors, each host as if unseen."""
    reasons = card_objections(live.card, new.card)
    if not have_one_target(live.card, new.card):
        return reasons
    findings = [
        _worse_on_same_rows(same_rows),
        _moved_market(live, new),
        _new_scale(live, new),
        _lost_fields(live, new),
    ]
    return reasons + [finding for finding in findings if finding]


def _worse_on_same_rows(errors: PairedErrors | None) -> str | None:
    if errors is None or errors.margin is None:
        return None
    min_rise = max(_MIN_RISE, _FIT_NOISE_AT_ONE_HOST / math.sqrt(errors.hosts))
    is_large = errors.second > (1 + min_rise) * errors.first
    is_certain = errors.host_difference > errors.margin
    if not (is_large and is_certain):
        return None
    return (
        f"On the same {errors.rows:,} rows, each host as if unseen, the error rose from {figure(errors.first)} to "
        f"{figure(errors.second)}. For the average host it rose by {figure(errors.host_difference)}, "
        f"and noise explains up to {figure(errors.margin)}."
    )


def _moved_market(live: Version, new: Version) -> str | None:
    """Another city can have as many rows, the same currency and the same median."""
    if not (live.card.fields.policy.one_market and len(live.market) and len(new.market)):
        return None
    step = len(live.market) // _MAX_PLACES + 1
    new_points = in_space(new.market)
    distances = [kilometres(new_points, point[None]).min() for point in in_space(live.market[::step])]
    distance = np.median(distances)
    if distance <= REFUSED_KM:
        return None
    return f"The market moved by {distance:,.0f} km, so most of the live version's listings would be refused."


def _new_scale(live: Version, new: Version) -> str | None:
    """Smaller units even lower the error, so no other rule would stop them."""
    if not live.predictor.target.numeric or are_both_positive(live.card, new.card):
        return None
    means = [BaselineAnswers(*version.insights.baselines).mean for version in (live, new)]
    deviations = [version.card.evaluation.overall.baselines["mean"].rmse or 0 for version in (live, new)]
    standard_error = math.sqrt(1 / live.card.data.rows_used + 1 / new.card.data.rows_used)  # In deviations.
    max_shift = max(deviations) * max(1, _SHIFT_STANDARD_ERRORS * standard_error)
    if abs(means[1] - means[0]) <= max_shift and not jumped(deviations[0], deviations[1], _SPREAD_JUMP):
        return None
    before, now = (f"{amount(mean)} ± {amount(deviation)}" for mean, deviation in zip(means, deviations, strict=True))
    return f"The {new.card.fields.target.name} jumped from {before} to {now}, as mean and standard deviation."


def _lost_fields(live: Version, new: Version) -> str | None:
    """The same rows cannot show this loss, since the live version then has to do without the fields too."""
    task: Task = "price" if live.predictor.target.numeric else "category"
    given_up = activity_given_up(live.card, new.card)
    importances = {
        one.field: one.importance
        for one in live.insights.importances[task]["permutation"]
        if one.field not in given_up
        and one.importance > 0
        and _share_given(new, one.field) < _LOST_SHARE * _share_given(live, one.field)
    }
    if sum(importances.values()) <= _MIN_IMPORTANCE * stored_error(live.card):
        return None
    losses = (
        f"{name} (in {percent(_share_given(new, name), 0)} of rows, down from {percent(_share_given(live, name), 0)})"
        for name in importances
    )
    return f"The data lost what the live version relies on: {listed(losses)}."


def _share_given(version: Version, group: str) -> float:
    """The share of training rows that had a field, or a position. It is 0 for one that the version did not learn."""
    latitude = version.card.fields.roles.get("latitude")
    name = latitude.name if latitude and group == LOCATION else group
    profile = version.insights.profiles.get(name)
    return 1 - profile.shares[-1] if profile else 0.0
