"""A version's model card: what it is, what it was trained on, and how."""

import hashlib
from datetime import UTC, datetime
from importlib.metadata import version as installed_version

import numpy as np
import xgboost

from pricetree_models.estimators.predictor import Predictor
from pricetree_models.fit.algorithms.specs import AUTO, EstimatorSpec
from pricetree_models.fit.prior.start import encode_sample
from pricetree_models.fit.reports.example_request import example_request
from pricetree_models.fit.reports.known_labels import known_labels
from pricetree_models.fit.reports.surrogate import Surrogates
from pricetree_models.fit.train_options import Options
from pricetree_models.fit.validation.folds import FoldData
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.read_report import ReadReport, Source, Tally
from pricetree_models.schema.fields import Task
from pricetree_models.store.calendar_card import CalendarCard
from pricetree_models.store.card import Card, PriorUse, Provenance
from pricetree_models.store.evaluation import Evaluation

_LIBRARIES = ("pricetree", "numpy", "scipy", "scikit-learn", "numba")
_PLACEHOLDER_EXAMPLES = 3

_SHARE_DECIMALS = 3


def build_card(
    name: str,
    options: Options,
    specs: dict[Task, EstimatorSpec],
    plan: CrossValidationPlan,
    final: FoldData,
    evaluation: Evaluation,
    surrogates: Surrogates,
    prior: PriorUse | None,
    calendar: CalendarCard | None,
    seconds: float,
) -> Card:
    dataset = plan.dataset
    features = final.features(dataset.schema)
    labels = known_labels(plan.design, final.encoder)
    algorithms = {task: spec.name for task, spec in specs.items()}
    algorithms.setdefault("category", AUTO)  # With no model of its own, it comes from the estimate.
    calendar_files = calendar.data.files if calendar else []
    return Card(
        name=name,
        currency=options.currency,
        algorithms=algorithms,
        bands=list(plan.target.labels),
        cuts=plan.target.cuts.tolist(),
        median=float(np.median(plan.values)) if plan.target.numeric else None,
        prices_as_of=plan.periods.latest if plan.periods else None,
        comparables=options.comparables,
        features=features,
        labels=labels | (dataset.market_labels or {}),
        example=example_request(dataset, final.features(dataset.schema, local_only=True), labels),
        schema=dataset.schema,
        data=_read_report(plan, options.private),
        evaluation=evaluation,
        fidelity=surrogates.fidelity,
        calendar=calendar,
        provenance=_provenance(dataset, calendar_files, options, specs, prior, seconds),
    )


def _read_report(plan: CrossValidationPlan, private: bool) -> ReadReport:
    """The reader's report, with the rows that fitting set aside or weighted down."""
    ratio = plan.dataset.schema.policy.placeholder_ratio
    placeholders = np.delete(plan.values, plan.training_rows(None))
    highest = np.unique(placeholders)[::-1][:_PLACEHOLDER_EXAMPLES]
    set_aside = Tally(
        reason=f"only evaluated on: the price is over {ratio} times above or below the median",
        count=len(placeholders),
        examples=[f"{price:,.0f}" for price in highest],
    )
    host_sizes = np.bincount(plan.hosts)
    weighted_down = Tally(
        reason="weighted down: their host has several listings", count=int(host_sizes[host_sizes > 1].sum())
    )
    discounted = [tally for tally in (set_aside, weighted_down) if tally.count]
    report = plan.dataset.report.model_copy(update={"rows_discounted": discounted})
    return report.without_examples() if private else report


def _provenance(
    dataset: Dataset,
    calendar_files: list[Source],
    options: Options,
    specs: dict[Task, EstimatorSpec],
    prior: PriorUse | None,
    seconds: float,
) -> Provenance:
    libraries = {name: installed_version(name) for name in _LIBRARIES}
    libraries["xgboost"] = xgboost.__version__  # Its distribution has more than one name.
    file_hashes = "".join(source.sha256 for source in (*dataset.report.files, *calendar_files))
    params = {task: spec.params for task, spec in specs.items()}
    return Provenance(
        trained_at=datetime.now(UTC),
        seconds=round(seconds, 1),
        data_hash=hashlib.sha256(file_hashes.encode()).hexdigest(),
        seed=options.seed,
        options=vars(options) | {"params": params, "prior": prior.name if prior else "none"},
        prior=prior,
        excluded=sorted(dataset.excluded),
        libraries=libraries,
    )


def prior_use(plan: CrossValidationPlan, final: FoldData, predictor: Predictor) -> PriorUse | None:
    """Which prior a version started from, and how far its own market moved it."""
    prior = plan.prior
    start = plan.start
    if prior is None or start is None:
        return None
    left_out = () if start.variant == prior.whole else prior.groups[start.variant]
    estimates = predictor.behind("price").raw(encode_sample(plan.design, final.encoder))[:, 0]
    local_variance = np.var(estimates - start.estimates)
    total_variance = local_variance + np.var(start.estimates)
    schema = plan.dataset.schema
    local_fields = final.features(schema, local_only=True)
    return PriorUse(
        name=prior.name,
        markets=[market for market in prior.markets if market not in left_out],
        local_share=round(float(local_variance / total_variance), _SHARE_DECIMALS) if total_variance else 0.0,
        fields=[name for name in final.features(schema) if name not in local_fields],
    )
