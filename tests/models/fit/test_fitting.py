"""The pieces that fitting is built from, each against an answer that is known without it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2_contingency, f_oneway

from pricetree_models.fit.algorithms import criteria
from pricetree_models.fit.algorithms.chi_square_trees import Chaid
from pricetree_models.fit.algorithms.specs import EstimatorSpec
from pricetree_models.fit.binning import bin_tops
from pricetree_models.fit.randomness import mixed
from pricetree_models.fit.validation.conformal import CalibrationSet, fit_ranges
from pricetree_models.fit.validation.folds import FoldData
from pricetree_models.fit.validation.plan import prepare
from pricetree_models.fit.validation.request_kinds import RequestKind, as_request
from pricetree_models.fit.weights import host_weights, huber_weights
from pricetree_models.sample import sample_market
from support import dataset_of, fit


@pytest.fixture(scope="module")
def plan():
    return prepare(dataset_of(sample_market(300)), None, 0)


@pytest.fixture(scope="module")
def training(plan):
    return FoldData.build(plan, None, private=False).training


def test_row_weights():
    assert host_weights(np.array([0, 1, 1, 1, 1])).tolist() == [1, 0.5, 0.5, 0.5, 0.5]
    np.testing.assert_allclose(huber_weights(np.array([0, -0.25, 0.75])), [1, 2**-0.5, 10**-0.5])


def test_bins_hold_equal_shares_unless_there_are_few_values():
    assert bin_tops(np.arange(1, 13), bins=4).tolist() == [3, 6, 9, 12]
    assert bin_tops(np.array([1, 1, 1, 1, 1, 1, 2, 3]), bins=3).tolist() == [1, 2, 3]
    assert bin_tops(np.arange(5), bins=2, max_distinct=5).tolist() == [0, 1, 2, 3, 4]


def test_p_values_equal_scipys():
    counts = np.array([[20.0, 5, 9], [11, 14, 3]])
    assert np.exp(criteria.log_p_value(counts, classes=3)) == pytest.approx(chi2_contingency(counts).pvalue)
    groups = np.array([[1.0, 2, 4], [3, 5, 6], [2, 8, 9]])
    table = criteria.tally(np.repeat([0, 1, 2], 3), criteria.statistics(groups.ravel(), classes=0))
    assert np.exp(criteria.log_p_value(table, classes=0)) == pytest.approx(f_oneway(*groups).pvalue)


@pytest.mark.parametrize(("is_label", "groupings"), [(False, 3), (True, 7)])
def test_chaid_corrects_for_the_ways_to_merge_four_bins_into_two(is_label, groupings):
    table = np.array([[20.0, 5], [20, 5], [5, 20], [5, 20]])
    grouping = Chaid(classes=2, min_leaf=1, alpha_merge=0.05, alpha_split=0.05).group(table, is_label)
    p_value = chi2_contingency([[40, 10], [10, 40]], correction=False).pvalue
    assert grouping.last_bins.tolist() == [1, 3]
    assert grouping.merit == pytest.approx(-np.log(groupings * p_value))


def test_a_forests_out_of_bag_error_on_noise_is_no_better_than_a_guess(training):
    noise = np.random.default_rng(0).normal(size=len(training))
    spec = EstimatorSpec.default("random-forest")
    spec.params.update(n_estimators=15, min_samples_leaf=1)
    fitted = spec.fit(replace(training, target=noise))
    assert fitted.diagnostics.out_of_bag_error > 0.95 * np.abs(noise).mean()


def test_a_folds_ranges_do_not_know_how_large_its_own_errors_are():
    folds = np.arange(600) % 3
    errors = np.random.default_rng(0).normal(size=600) * np.where(folds == 0, 10, 1)
    no_columns = np.empty((600, 0), np.float32)
    estimates = np.zeros((600, 1))
    data = CalibrationSet(
        [no_columns], [estimates], errors, hosts=np.arange(600), folds=folds, columns=(), censoring=None
    )
    ranges = fit_ranges(data, seed=0).by_fold[0]
    spread = np.exp(ranges.log_spread(no_columns, estimates)).mean()
    assert spread == pytest.approx(np.abs(errors[folds != 0]).mean(), rel=0.1)
    assert spread * ranges.errors.max() < 0.1 * errors.max()


def test_partial_requests_have_every_length_and_mostly_the_short_fields(training):
    masker = training.masker
    shown = masker.at_random(mixed(np.arange(4000)), short_share=0)
    assert shown.any(axis=1).all()
    assert set(shown[:, ~masker.short].sum(axis=1)) == set(range(np.count_nonzero(~masker.short) + 1))
    assert 0.7 < shown[:, masker.short].all(axis=1).mean() < 0.8


def test_a_held_out_row_hides_the_same_fields_in_any_company(plan, training):
    encoded = np.ones((len(plan.values), len(training.columns)), np.float32)
    rows = plan.held_out_rows(1)
    among_all = as_request(RequestKind.PARTIAL, encoded, np.arange(len(encoded)), plan, training.masker)
    in_its_fold = as_request(RequestKind.PARTIAL, encoded[rows], rows, plan, training.masker)
    np.testing.assert_array_equal(in_its_fold, among_all[rows])
    assert 0.2 < np.isnan(in_its_fold).mean() < 0.6


def test_a_version_that_cannot_answer_every_question_is_not_stored(plan, monkeypatch):
    def fail(*arguments):
        raise RuntimeError("broken on purpose")

    monkeypatch.setattr("pricetree_models.explain.rules.paths.PathFinder.paths", fail)
    with pytest.raises(RuntimeError, match="broken on purpose"):
        fit(plan.dataset, algorithm="median")
