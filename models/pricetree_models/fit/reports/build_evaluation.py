"""The stored evaluation, from the out-of-fold outcomes."""

import numpy as np
from scipy.special import stdtrit

from pricetree_models.arrays import Array
from pricetree_models.evaluate.curves import calibration_curves, roc_curves, rounded_curve
from pricetree_models.evaluate.outcomes import Outcomes
from pricetree_models.evaluate.segments import segment_scores
from pricetree_models.fit.validation.cross_validation import Fits
from pricetree_models.fit.validation.out_of_fold import Calibrated
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.fit.validation.request_kinds import RequestKind
from pricetree_models.store.evaluation import Curve, Evaluation

_CONFIDENCE = 0.95
_COVERAGES = [0.5, 0.6, 0.7, 0.8, 0.9, 0.95]


def build_evaluation(plan: CrossValidationPlan, fits: Fits, calibrated: Calibrated) -> Evaluation:
    outcomes = calibrated.outcomes(RequestKind.FULL)
    has_short_request = fits.final_data.training.masker.short.any()
    kinds = [RequestKind.FULL, RequestKind.SHORT] if has_short_request else [RequestKind.FULL]
    return Evaluation(
        method=plan.method,
        optimistic=plan.optimistic,
        overall=outcomes.scores(),
        error_margin=_error_margin(outcomes, plan.hosts) if plan.target.numeric else None,
        short_request=calibrated.outcomes(RequestKind.SHORT).scores() if has_short_request else None,
        segments=segment_scores(plan.dataset, outcomes),
        contradictions=outcomes.contradictions(),
        coverage=[_coverage_curve(calibrated, kind) for kind in kinds] if plan.target.numeric else [],
        calibration=calibration_curves(outcomes),
        roc=roc_curves(outcomes),
        diagnostics={task: fitted.diagnostics for task, fitted in fits.final_models.items()},
    )


def _error_margin(outcomes: Outcomes, hosts: Array) -> float:
    """From the standard error of a mean over clusters, since a host's listings err together."""
    target = outcomes.target
    errors = np.abs(target.to_scale(outcomes.scored.estimates) - target.to_scale(outcomes.actual))
    by_host = np.bincount(hosts, errors - errors.mean())
    count = len(by_host)
    standard_error = np.sqrt((by_host**2).sum() * count / (count - 1)) / len(errors)
    return float(stdtrit(count - 1, (1 + _CONFIDENCE) / 2) * standard_error)


def _coverage_curve(calibrated: Calibrated, kind: RequestKind) -> Curve:
    reached = [calibrated.outcomes(kind, asked).coverage() for asked in _COVERAGES]
    return rounded_curve(kind.value, _COVERAGES, reached)
