"""Fitting on some rows, and predicting the others."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from warnings import catch_warnings

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from pricetree_models.arrays import Array
from pricetree_models.encode.encoder import Encoder
from pricetree_models.fit.algorithms.specs import EstimatorSpec
from pricetree_models.fit.algorithms.training_data import Fitted, TrainingData
from pricetree_models.fit.features.fit_encoder import fit_encoder
from pricetree_models.fit.features.masking import WITH_SHORT, FeatureMasker
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.forms.model import outputs
from pricetree_models.progress import Progress
from pricetree_models.schema.fields import Schema
from pricetree_models.schema.task import Task

Result = TypeVar("Result")
VIEWS = FULL, SHORT, PARTIAL = range(3)


@contextmanager
def single_threaded() -> Iterator[None]:
    """One thread for each fit, and none of the libraries' advice about iterations, which users cannot act on."""
    with threadpool_limits(1), catch_warnings(action="ignore"):
        yield


def parallel_map(
    work: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], jobs: int, step: str, progress: Progress, prefer: str
) -> list[Result]:
    """In order. Runs on a Dask cluster where joblib has been given one."""
    tasks, results = list(tasks), list[Result]()
    progress(step, 0, len(tasks))
    for result in Parallel(jobs, prefer=prefer, return_as="generator", batch_size=1)(
        delayed(work)(*task) for task in tasks
    ):
        results.append(result)
        progress(step, len(results), len(tasks))
    return results


@dataclass(frozen=True)
class FoldData:
    """One fold's encoder and the rows that it was fitted on; or with `fold` None, the final ones."""

    fold: int | None
    encoder: Encoder
    training: TrainingData
    classes: Array
    class_count: int

    @staticmethod
    def build(plan: CrossValidationPlan, fold: int | None, private: bool) -> "FoldData":
        rows, schema, target = plan.fitting(fold), plan.dataset.schema, plan.target
        hosts = np.unique(plan.hosts[rows], return_inverse=True)[1]
        encoder, encoded = fit_encoder(plan.dataset.take(rows), plan.scaled[rows], hosts, plan.seed)
        masker = FeatureMasker(schema, encoder.columns)
        training = TrainingData(
            encoded, encoder.columns, plan.scaled[rows], 0, hosts, masker, schema.policy, target.log, private, plan.seed
        )
        return FoldData(fold, encoder, training, plan.classes[rows], len(target.labels))

    def features(self, schema: Schema) -> list[str]:
        used = {column.field for column in self.encoder.columns}
        return [name for name in schema.by_name if name in used]

    def fit(self, task: Task, spec: EstimatorSpec) -> "Learned":
        if task == "price":
            return Learned(spec.fit(self.training), None)
        present, classes = np.unique(self.classes, return_inverse=True)
        training = replace(self.training, target=classes.astype(float), classes=len(present), log=False)
        fitted = (spec if len(present) > 1 else EstimatorSpec.default("mean")).fit(training)
        return Learned(fitted, np.eye(self.class_count)[present])


@dataclass(frozen=True)
class Learned:
    fitted: Fitted
    classes: Array | None
    """Places a classifier's outputs among all classes: a fold may lack a rare one."""

    def predict(self, rows: Array) -> Array:
        predicted = outputs(self.fitted.model, rows)
        return predicted if self.classes is None else predicted @ self.classes


def as_view(view: int, plan: CrossValidationPlan, masker: FeatureMasker, rows: Array, encoded: Array) -> Array:
    """Encoded `rows` of the study as full, short or partial requests. Every fold hides the same fields of a row."""
    if view != PARTIAL:
        return masker.hide(encoded, masker.short) if view == SHORT and masker.short.any() else encoded
    groups = list(dict.fromkeys(field.group for field in plan.dataset.schema.fields))
    draws = np.random.default_rng(plan.seed).random((len(plan.values), len(groups) + 2), np.float32)[rows]
    shown = draws[:, [groups.index(group) for group in masker.groups]] < draws[:, [-1]]
    return masker.hide(encoded, shown | (masker.short & (draws[:, [-2]] < WITH_SHORT)))
