"""The training job: a dataset in, a complete version out."""

import hashlib
import time
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version as version_of
from typing import Any

import numpy as np
import xgboost

from pricetree_models.evaluate import assess
from pricetree_models.evaluate.metrics import Outcomes
from pricetree_models.fit.algorithms.specs import AUTO, EstimatorSpec, choose_specs
from pricetree_models.fit.algorithms.training_data import Fitted
from pricetree_models.fit.reports import market
from pricetree_models.fit.reports.gather import gather_insights
from pricetree_models.fit.reports.surrogate import readable_tree
from pricetree_models.fit.validation.folds import FULL, SHORT, FoldData, parallel_map, single_threaded
from pricetree_models.fit.validation.held_out import HeldOut, try_fold
from pricetree_models.fit.validation.plan import CrossValidationPlan, prepare
from pricetree_models.forms.predictor import Predictor
from pricetree_models.progress import Progress, no_progress
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.read_report import ReadReport, Tally
from pricetree_models.schema.task import Task
from pricetree_models.store.card import Card, Provenance
from pricetree_models.store.evaluation import Evaluation
from pricetree_models.store.version import Version

BACKGROUND_ROWS = 24
_COVERAGES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Options:
    currency: str | None = None
    bands: str | None = None
    seed: int = 0
    algorithm: str = AUTO
    price_algorithm: str | None = None
    category_algorithm: str | None = None
    params: dict[str, str] = field(default_factory=dict)
    comparables: bool = True

    def specs(self, numeric: bool) -> dict[Task, EstimatorSpec]:
        each: dict[Task, str | None] = {"price": self.price_algorithm, "category": self.category_algorithm}
        return choose_specs(numeric, self.algorithm, each, self.params)


def train(dataset: Dataset, name: str, options: Options, progress: Progress = no_progress, jobs: int = -1) -> Version:
    started = time.monotonic()
    plan = prepare(dataset, options.bands, options.seed)
    specs, private = options.specs(plan.target.numeric), not options.comparables
    with single_threaded():
        tasks = [(plan, fold, specs, private) for fold in (None, *range(plan.folds.max() + 1))]
        (fold_data, fitted), *folds = parallel_map(
            _fit, tasks, jobs, "Fitting the model and its folds", progress, "threads"
        )
        progress("Calibrating and explaining", 0, 3)
        held_out = HeldOut(plan, fold_data, folds)
        price, category = (fitted[task].model if task in fitted else None for task in ("price", "category"))
        predictor = Predictor(plan.target, price, held_out.ranges, category)
        outcomes = held_out.outcomes(predictor, FULL)
        evaluation = _evaluate(plan, fold_data, held_out, predictor, outcomes, fitted)
        progress("Calibrating and explaining", 1, 3)
        sides: list[Task] = ["price", "category"] if price else ["category"]
        trees = {task: readable_tree(task, predictor, fold_data.training, fold_data.classes) for task in sides}
        readable = {task: tree for task, (tree, _) in trees.items()}
        progress("Calibrating and explaining", 2, 3)
        background = fold_data.training.rows[
            np.random.default_rng(plan.seed).permutation(len(fold_data.training))[:BACKGROUND_ROWS]
        ]
        insights = gather_insights(plan, fold_data, predictor, readable, folds, outcomes, background, private)
    features, labels = fold_data.features(dataset.schema), market.known_labels(dataset, fold_data.encoder)
    main_fields = [one.field for one in insights.importances[sides[0]]["shap"]]
    card = Card(
        name=name,
        currency=options.currency,
        algorithms={task: specs[task].name if task in specs else AUTO for task in sides},
        bands=list(plan.target.labels),
        cuts=plan.target.cuts.tolist(),
        median=float(np.median(plan.values)) if price else None,
        comparables=options.comparables,
        features=features,
        labels=labels,
        example=market.typical_listing(dataset, features, labels),
        schema=dataset.schema,
        data=_account(plan, private),
        evaluation=evaluation,
        fidelity={task: fidelity for task, (_, fidelity) in trees.items() if fidelity},
        provenance=_provenance(dataset.report, options, specs, time.monotonic() - started),
    )
    comparables = None if private else market.comparables(plan, fold_data.encoder, main_fields)
    progress("Calibrating and explaining", 3, 3)
    return Version(
        card, insights, fold_data.encoder, predictor, readable, background, market.outline(dataset), comparables
    )


def _fit(plan: CrossValidationPlan, fold: int | None, specs: dict[Task, EstimatorSpec], private: bool) -> Any:
    """One fold's predictions, or with no fold the final stage and its models."""
    if fold is not None:
        return try_fold(plan, fold, specs, private)
    fold_data = FoldData.build(plan, None, private)
    return fold_data, {task: fold_data.fit(task, spec).fitted for task, spec in specs.items()}


def _evaluate(
    plan: CrossValidationPlan,
    fold_data: FoldData,
    held_out: HeldOut,
    predictor: Predictor,
    outcomes: Outcomes,
    fitted: dict[Task, Fitted],
) -> Evaluation:
    has_short = fold_data.training.masker.short.any()
    requests = {"full request": FULL, "short request": SHORT} if has_short else {"full request": FULL}
    return Evaluation(
        method=plan.method,
        optimistic=plan.optimistic,
        overall=outcomes.scores(),
        short_request=held_out.outcomes(predictor, SHORT).scores() if has_short else None,
        segments=assess.segments(plan.dataset, outcomes),
        contradictions=assess.contradictions(outcomes),
        coverage=[
            assess.curve(
                label, list(_COVERAGES), [held_out.outcomes(predictor, view, level).covered for level in _COVERAGES]
            )
            for label, view in requests.items()
            if predictor.ranges
        ],
        calibration=assess.calibration(outcomes),
        roc=assess.roc(outcomes),
        diagnostics={task: one.diagnostics for task, one in fitted.items()},
    )


def _account(plan: CrossValidationPlan, private: bool) -> ReadReport:
    """The reader's account, and what fitting set aside or weighted down."""
    aside, sizes = np.delete(plan.values, plan.fitting(None)), np.bincount(plan.hosts)
    ratio = plan.dataset.schema.policy.placeholder_ratio
    tallies = [
        Tally(
            reason=f"only evaluated on: the price is over {ratio} times above or below the median",
            count=len(aside),
            examples=[f"{price:,.0f}" for price in np.unique(aside)[::-1][:3]],
        ),
        Tally(reason="weighted down: their host has several listings", count=int(sizes[sizes > 1].sum())),
    ]
    account = plan.dataset.report.model_copy(update={"rows_discounted": [tally for tally in tallies if tally.count]})
    return account.without_examples() if private else account


def _provenance(account: ReadReport, options: Options, specs: dict[Task, EstimatorSpec], seconds: float) -> Provenance:
    libraries = {name: version_of(name) for name in ("pricetree", "numpy", "scipy", "scikit-learn", "numba")}
    return Provenance(
        trained_at=datetime.now(UTC),
        seconds=round(seconds, 1),
        data_hash=hashlib.sha256("".join(source.sha256 for source in account.files).encode()).hexdigest(),
        seed=options.seed,
        options=asdict(options) | {"params": {task: spec.params for task, spec in specs.items()}},
        libraries=libraries | {"xgboost": xgboost.__version__},
    )
