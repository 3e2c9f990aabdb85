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
from pricetree_models.evaluate.results import Evaluation
from pricetree_models.fit import market
from pricetree_models.fit.algorithms.table import AUTO, Recipe, choose_recipes
from pricetree_models.fit.folds import FULL, SHORT, Stage, calm, side_by_side
from pricetree_models.fit.held_out import HeldOut, try_fold
from pricetree_models.fit.insights import gather_insights
from pricetree_models.fit.study import PLACEHOLDER_RATIO, Study, prepare
from pricetree_models.fit.summaries import readable_tree
from pricetree_models.fit.training import Fitted
from pricetree_models.read.account import Account, Tally
from pricetree_models.read.dataset import Dataset, Progress, no_progress
from pricetree_models.score.predictor import Predictor
from pricetree_models.store.card import Card, Provenance, Side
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

    def recipes(self, numeric: bool) -> dict[Side, Recipe]:
        each: dict[Side, str | None] = {"price": self.price_algorithm, "category": self.category_algorithm}
        return choose_recipes(numeric, self.algorithm, each, self.params)


def train(dataset: Dataset, name: str, options: Options, progress: Progress = no_progress, jobs: int = -1) -> Version:
    started = time.monotonic()
    study = prepare(dataset, options.bands, options.seed)
    recipes, private = options.recipes(study.target.numeric), not options.comparables
    with calm():
        tasks = [(study, fold, recipes, private) for fold in (None, *range(study.folds.max() + 1))]
        (stage, fitted), *folds = side_by_side(
            _fit, tasks, jobs, "Fitting the model and its folds", progress, "threads"
        )
        progress("Calibrating and explaining", 0, 3)
        held_out = HeldOut(study, stage, folds)
        price, category = (fitted[side].model if side in fitted else None for side in ("price", "category"))
        predictor = Predictor(study.target, price, held_out.ranges, category)
        outcomes = held_out.outcomes(predictor, FULL)
        evaluation = _evaluate(study, stage, held_out, predictor, outcomes, fitted)
        progress("Calibrating and explaining", 1, 3)
        sides: list[Side] = ["price", "category"] if price else ["category"]
        trees = {side: readable_tree(side, predictor, stage.training, stage.classes) for side in sides}
        readable = {side: tree for side, (tree, _) in trees.items()}
        progress("Calibrating and explaining", 2, 3)
        background = stage.training.rows[
            np.random.default_rng(study.seed).permutation(len(stage.training))[:BACKGROUND_ROWS]
        ]
        insights = gather_insights(study, stage, predictor, readable, folds, outcomes, background, private)
    features, labels = stage.features(dataset.schema), market.known_labels(dataset, stage.encoder)
    main_fields = [one.field for one in insights.importances[sides[0]]["shap"]]
    card = Card(
        name=name,
        currency=options.currency,
        algorithms={side: recipes[side].name if side in recipes else AUTO for side in sides},
        bands=list(study.target.labels),
        cuts=study.target.cuts.tolist(),
        median=float(np.median(study.values)) if price else None,
        comparables=options.comparables,
        features=features,
        labels=labels,
        example=market.typical_listing(dataset, features, labels),
        schema=dataset.schema,
        data=_account(study, private),
        evaluation=evaluation,
        fidelity={side: fidelity for side, (_, fidelity) in trees.items() if fidelity},
        provenance=_provenance(dataset.account, options, recipes, time.monotonic() - started),
    )
    comparables = None if private else market.comparables(study, stage.encoder, main_fields)
    progress("Calibrating and explaining", 3, 3)
    return Version(card, insights, stage.encoder, predictor, readable, background, market.outline(dataset), comparables)


def _fit(study: Study, fold: int | None, recipes: dict[Side, Recipe], private: bool) -> Any:
    """One fold's predictions, or with no fold the final stage and its models."""
    if fold is not None:
        return try_fold(study, fold, recipes, private)
    stage = Stage.build(study, None, private)
    return stage, {side: stage.fit(side, recipe).fitted for side, recipe in recipes.items()}


def _evaluate(
    study: Study, stage: Stage, held_out: HeldOut, predictor: Predictor, outcomes: Outcomes, fitted: dict[Side, Fitted]
) -> Evaluation:
    has_short = stage.training.hider.short.any()
    requests = {"full request": FULL, "short request": SHORT} if has_short else {"full request": FULL}
    return Evaluation(
        method=study.method,
        optimistic=study.optimistic,
        overall=outcomes.scores(),
        short_request=held_out.outcomes(predictor, SHORT).scores() if has_short else None,
        segments=assess.segments(study.dataset, outcomes),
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
        diagnostics={side: one.diagnostics for side, one in fitted.items()},
    )


def _account(study: Study, private: bool) -> Account:
    """The reader's account, and what fitting set aside or weighted down."""
    aside, sizes = np.delete(study.values, study.fitting(None)), np.bincount(study.hosts)
    tallies = [
        Tally(
            reason=f"only evaluated on: the price is over {PLACEHOLDER_RATIO} times above or below the median",
            count=len(aside),
            examples=[f"{price:,.0f}" for price in np.unique(aside)[::-1][:3]],
        ),
        Tally(reason="weighted down: their host has several listings", count=int(sizes[sizes > 1].sum())),
    ]
    account = study.dataset.account.model_copy(update={"rows_discounted": [tally for tally in tallies if tally.count]})
    return account.without_examples() if private else account


def _provenance(account: Account, options: Options, recipes: dict[Side, Recipe], seconds: float) -> Provenance:
    libraries = {name: version_of(name) for name in ("pricetree", "numpy", "scipy", "scikit-learn", "numba")}
    return Provenance(
        trained_at=datetime.now(UTC),
        seconds=round(seconds, 1),
        data_hash=hashlib.sha256("".join(source.sha256 for source in account.files).encode()).hexdigest(),
        seed=options.seed,
        options=asdict(options) | {"params": {side: recipe.params for side, recipe in recipes.items()}},
        libraries=libraries | {"xgboost": xgboost.__version__},
    )
