"""The training job: a dataset in, a complete version out."""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

from pricetree_models.evaluate.gate.held_out import HeldOut
from pricetree_models.fit.parallel import single_threaded
from pricetree_models.fit.reports.build_calendar_card import build_calendar_card
from pricetree_models.fit.reports.build_card import build_card, prior_use
from pricetree_models.fit.reports.build_comparables import build_comparables
from pricetree_models.fit.reports.build_evaluation import build_evaluation
from pricetree_models.fit.reports.build_insights import build_insights
from pricetree_models.fit.reports.helpful_columns import helpful_columns
from pricetree_models.fit.reports.importances import shap_background
from pricetree_models.fit.reports.price_map import market_outline
from pricetree_models.fit.reports.surrogate import fit_surrogates
from pricetree_models.fit.seasons.fit_seasons import fit_seasons
from pricetree_models.fit.seasons.panel import build_panel
from pricetree_models.fit.train_options import Options
from pricetree_models.fit.validation.cross_validation import cross_validate
from pricetree_models.fit.validation.few_homes import with_enough_hosts
from pricetree_models.fit.validation.out_of_fold import calibrate
from pricetree_models.fit.validation.plan import CrossValidationPlan, prepare
from pricetree_models.fit.validation.privacy import cross_validate_privately
from pricetree_models.progress import Progress, no_progress
from pricetree_models.read.checks.one_currency import stated_currency
from pricetree_models.read.dataset import Dataset
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import pack, unpack
from pricetree_models.store.card import Card
from pricetree_models.store.version import Version

_FINISHING = "Calibrating and explaining"


class JobResult(NamedTuple):
    version: Version
    held_out: HeldOut | None
    """For the promotion gate."""


def train(dataset: Dataset, name: str, options: Options, progress: Progress = no_progress, jobs: int = -1) -> Version:
    return run_job(dataset, name, options, progress, jobs).version


def run_job(dataset: Dataset, name: str, options: Options, progress: Progress, jobs: int) -> JobResult:
    started = time.monotonic()
    plan = _plan(dataset, options)
    specs = options.specs(plan.target.numeric)
    panel = build_panel(plan, plan.dataset.dated, options.private) if plan.dataset.dated else None

    with single_threaded():
        if options.private:
            fits = cross_validate_privately(plan, specs, progress, jobs)
        else:
            fits = cross_validate(plan, specs, progress, jobs)
        final = fits.final_data

        progress(_FINISHING, 0, 3)
        calibrated = calibrate(plan, fits)
        evaluation = build_evaluation(plan, fits, calibrated)

        progress(_FINISHING, 1, 3)
        surrogates = fit_surrogates(calibrated.predictor, final, plan.dataset.schema)

        progress(_FINISHING, 2, 3)
        background = shap_background(final.training)
        insights = build_insights(plan, fits, calibrated, surrogates.trees, background)

        outcomes = calibrated.full_outcomes
        helpful = helpful_columns(plan, outcomes)
        seasons = None
        calendar = None
        if panel:
            seasons = fit_seasons(plan, panel, progress)
            calendar = build_calendar_card(plan, panel, seasons, outcomes.scored, options.private)

    comparables = build_comparables(plan, final.encoder, insights) if options.comparables else None
    prior = prior_use(plan, final, calibrated.predictor)
    seconds = time.monotonic() - started
    card = build_card(name, options, specs, plan, final, evaluation, surrogates, prior, calendar, seconds)
    card = card.model_copy(update={"data": card.data.model_copy(update={"helpful_columns": helpful})})
    progress(_FINISHING, 3, 3)

    version = Version(
        card=card,
        insights=insights,
        encoder=final.encoder,
        predictor=calibrated.predictor,
        surrogates=surrogates.trees,
        background=background,
        market=market_outline(plan.dataset),
        comparables=comparables,
        seasons=seasons,
    )
    held_out = HeldOut.sample(plan.dataset, outcomes, plan.hosts, plan.recent_ordinary_rows)
    return JobResult(version, held_out)


def _plan(dataset: Dataset, options: Options) -> CrossValidationPlan:
    """A private version needs real hosts to hide among."""
    method = None
    if dataset.dated and not options.private:
        dataset, method = with_enough_hosts(dataset, dataset.dated)
    plan = prepare(dataset, options.bands, options.seed, options.prior_for(dataset))
    return replace(plan, method=method, optimistic=True) if method else plan


@dataclass(frozen=True)
class Trained:
    """A training job's result, ready for the registry."""

    name: str
    card: Card
    archive: bytes
    held_out: HeldOut | None

    def named(self, name: str) -> "Trained":
        """As if it had been trained under that name, which its archive holds too."""
        version = unpack(self.archive)
        card = version.card.model_copy(update={"name": name})
        return Trained(name, card, pack(replace(version, card=card)), self.held_out)


def train_and_pack(
    dataset: Dataset, name: str, options: Options, progress: Progress = no_progress, jobs: int = -1
) -> Trained:
    options = replace(options, currency=stated_currency(dataset, options.currency))
    version, held_out = run_job(dataset, name, options, progress, jobs)
    archive = pack(version)
    # Only a version that loads and answers every question is stored. A server then also finds its kernels compiled.
    failures = ServedModel(unpack(archive)).warm()
    if failures:
        raise failures[0]
    return Trained(name, version.card, archive, held_out)
