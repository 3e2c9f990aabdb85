"""Calibrates the final models on the out-of-fold predictions, and turns those into outcomes to evaluate."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.predictor import Predictor
from pricetree_models.estimators.ranges import COVERAGE, Ranges
from pricetree_models.estimators.scored import Scored
from pricetree_models.estimators.trees import Trees
from pricetree_models.evaluate.baselines import BaselineAnswers, Baselines
from pricetree_models.evaluate.outcomes import Outcomes
from pricetree_models.fit.validation.conformal import CalibrationSet, fit_ranges, with_borrowed_hosts
from pricetree_models.fit.validation.cross_validation import Fits
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.fit.validation.request_kinds import RequestKind, as_request
from pricetree_models.store.prior import Prior

_FULL_FILE_SHARE = 0.5  # Of the fields that the prior knows.
_MAX_CALIBRATION_ROWS = 12_000  # Enough for the quantiles, and the spread model is fitted once for each fold.


@dataclass(frozen=True)
class Calibrated:
    """The final predictor, and what it would have answered for each row had it never seen that row's fold."""

    predictor: Predictor
    plan: CrossValidationPlan
    fits: Fits
    encoded: Array
    """(rows, columns): all of the plan's rows, by the final encoder."""
    ranges_by_fold: dict[int, Ranges]

    @cached_property
    def full_outcomes(self) -> Outcomes:
        """Of full requests, at the default coverage. Several reports start from these."""
        return self.outcomes(RequestKind.FULL)

    def outcomes(self, kind: RequestKind, coverage: float = COVERAGE) -> Outcomes:
        folds = self.fits.folds
        parts = [self._score_fold(fold, kind, coverage) for fold in range(len(folds))]
        rows = np.concatenate([fold.rows for fold in folds])
        scored = Scored.concatenate(parts).take(np.argsort(rows))
        return Outcomes(self.plan.target, self.plan.values, scored, self._baselines)

    def _score_fold(self, fold: int, kind: RequestKind, coverage: float) -> Scored:
        result = self.fits.folds[fold]
        predictions = {task: by_kind[kind] for task, by_kind in result.predictions.items()}
        masker = self.fits.final_data.training.masker
        requests = as_request(kind, self.encoded[result.rows], result.rows, self.plan, masker)
        predictor = replace(self.predictor, ranges=self.ranges_by_fold.get(fold, self.predictor.ranges))
        return predictor.finish(requests, predictions.get("price"), predictions.get("category"), coverage)

    @cached_property
    def _baselines(self) -> Baselines:
        """The mean and the median are trained fold by fold too.

        The commonest class is not: among classes of one size, it is rare in the very rows that a fold holds out.
        """
        plan = self.plan
        by_fold = [
            BaselineAnswers.fit(plan.target, plan.values[plan.training_rows(fold)]) for fold in plan.fold_numbers
        ]
        commonest = BaselineAnswers.fit(plan.target, plan.values).commonest_class
        return Baselines.of([answers._replace(commonest_class=commonest) for answers in by_fold]).take(plan.folds)


def _borrowed_errors(prior: Prior, fits: Fits) -> Array:
    """(kinds of request, quantiles). In a file of few columns, even a full request says as little as a short one."""
    errors = prior.small_market_errors
    local_terms = {column.term for column in fits.final_data.encoder.columns if column.local}
    if not errors.size or len(local_terms.intersection(prior.terms)) >= _FULL_FILE_SHARE * len(prior.terms):
        return errors
    short = list(RequestKind).index(RequestKind.SHORT)
    return np.tile(errors[short], (len(RequestKind), 1))


def calibrate(plan: CrossValidationPlan, fits: Fits) -> Calibrated:
    # The final encoder leaves each training host out, so these rows are like those of a request.
    encoded = fits.final_data.encoder.encode(plan.dataset.batch, plan.design.known)
    price_model = fits.stored_model("price")
    final_ranges = None
    ranges_by_fold = {}
    if plan.target.numeric:
        calibration_set = _calibration_set(plan, fits, encoded)
        if plan.prior:
            calibration_set = with_borrowed_hosts(calibration_set, _borrowed_errors(plan.prior, fits))
        ranges = fit_ranges(calibration_set, plan.seed)
        final_ranges = ranges.final
        # Two spread models, with a listing's error and without, would show the size of that error.
        is_private = fits.final_data.training.private
        if isinstance(price_model, Trees) and price_model.last_fold > 0 and not is_private:
            final_ranges = ranges.keeping_hosts_out(price_model.last_fold)
        ranges_by_fold = ranges.by_fold
    predictor = Predictor(plan.target, price_model, final_ranges, fits.stored_model("category"))
    return Calibrated(predictor, plan, fits, encoded, ranges_by_fold)


def _calibration_set(plan: CrossValidationPlan, fits: Fits, encoded: Array) -> CalibrationSet:
    shuffled = np.random.default_rng(plan.seed).permutation(plan.recent_rows)
    rows = np.sort(shuffled[:_MAX_CALIBRATION_ROWS])
    training = fits.final_data.training
    return CalibrationSet(
        requests=[as_request(kind, encoded[rows], rows, plan, training.masker) for kind in RequestKind],
        estimates=[fits.out_of_fold_estimates(kind)[rows] for kind in RequestKind],
        actual=plan.scaled[rows],
        hosts=plan.hosts[rows],
        folds=plan.folds[rows],
        columns=training.columns,
        censoring=plan.censoring,
    )
