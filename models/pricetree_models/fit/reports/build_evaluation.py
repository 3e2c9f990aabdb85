"""The stored evaluation, from the out-of-fold outcomes."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.evaluate.curves import calibration_curves, roc_curves, rounded_curve
from pricetree_models.evaluate.outcomes import Outcomes, segment_scores
from pricetree_models.evaluate.paired import margin_of_mean
from pricetree_models.fit.validation.cross_validation import Fits
from pricetree_models.fit.validation.out_of_fold import Calibrated
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.fit.validation.request_kinds import RequestKind
from pricetree_models.store.evaluation import Curve, Evaluation

_COVERAGES = [0.5, 0.6, 0.7, 0.8, 0.9, 0.95]


def build_evaluation(plan: CrossValidationPlan, fits: Fits, calibrated: Calibrated) -> Evaluation:
    rows = plan.recent_rows
    outcomes = calibrated.full_outcomes.take(rows)
    has_short_request = fits.final_data.training.masker.short.any()
    kinds = [RequestKind.FULL, RequestKind.SHORT] if has_short_request else [RequestKind.FULL]
    ordinary_rows = plan.recent_ordinary_rows
    has_placeholders = len(ordinary_rows) < len(rows)
    ordinary = calibrated.full_outcomes.take(ordinary_rows)
    return Evaluation(
        method=plan.method,
        optimistic=plan.optimistic,
        overall=outcomes.scores(),
        error_margin=_error_margin(outcomes, plan.hosts[rows]),
        without_placeholders=ordinary.scores() if has_placeholders else None,
        margin_without_placeholders=_error_margin(ordinary, plan.hosts[ordinary_rows]) if has_placeholders else None,
        short_request=calibrated.outcomes(RequestKind.SHORT).take(rows).scores() if has_short_request else None,
        segments=segment_scores(plan.dataset.take(rows), outcomes),
        contradictions=outcomes.contradictions(),
        coverage=[_coverage_curve(calibrated, kind) for kind in kinds] if plan.target.numeric else [],
        calibration=calibration_curves(outcomes),
        roc=roc_curves(outcomes),
        diagnostics={task: fitted.diagnostics for task, fitted in fits.final_models.items()},
    )


def _error_margin(outcomes: Outcomes, hosts: Array) -> float | None:
    if not outcomes.target.numeric or len(np.unique(hosts)) == 1:
        return None
    return margin_of_mean(outcomes.errors(), hosts)


def _coverage_curve(calibrated: Calibrated, kind: RequestKind) -> Curve:
    ranges = calibrated.predictor.ranges
    coverages = [coverage for coverage in _COVERAGES if ranges and coverage <= ranges.max_coverage]
    reached = [calibrated.outcomes(kind, asked).take(calibrated.plan.recent_rows).coverage() for asked in coverages]
    return rounded_curve(kind.value, coverages, reached)
