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
from pricetree_models.fit.algorithms.table import Recipe
from pricetree_models.fit.encoder import fit_encoder
from pricetree_models.fit.hiding import WITH_SHORT, Hider
from pricetree_models.fit.study import Study
from pricetree_models.fit.training import Fitted, Training
from pricetree_models.read.dataset import Progress
from pricetree_models.schema.fields import Schema
from pricetree_models.score.forms import outputs
from pricetree_models.store.card import Side

Result = TypeVar("Result")
VIEWS = FULL, SHORT, PARTIAL = range(3)


@contextmanager
def calm() -> Iterator[None]:
    """One thread for each fit, and none of the libraries' advice about iterations, which users cannot act on."""
    with threadpool_limits(1), catch_warnings(action="ignore"):
        yield


def side_by_side(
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
class Stage:
    """One fold's encoder and the rows that it was fitted on; or with `fold` None, the final ones."""

    fold: int | None
    encoder: Encoder
    training: Training
    classes: Array
    class_count: int

    @staticmethod
    def build(study: Study, fold: int | None, private: bool) -> "Stage":
        rows, schema, target = study.fitting(fold), study.dataset.schema, study.target
        hosts = np.unique(study.hosts[rows], return_inverse=True)[1]
        encoder, encoded = fit_encoder(study.dataset.take(rows), study.scaled[rows], hosts, study.seed)
        hider = Hider(schema, encoder.columns)
        training = Training(
            encoded,
            encoder.columns,
            study.scaled[rows],
            0,
            hosts,
            hider,
            schema.listings,
            target.log,
            private,
            study.seed,
        )
        return Stage(fold, encoder, training, study.classes[rows], len(target.labels))

    def features(self, schema: Schema) -> list[str]:
        used = {column.field for column in self.encoder.columns}
        return [name for name in schema.by_name if name in used]

    def fit(self, side: Side, recipe: Recipe) -> "Learned":
        if side == "price":
            return Learned(recipe.fit(self.training), None)
        present, classes = np.unique(self.classes, return_inverse=True)
        training = replace(self.training, target=classes.astype(float), classes=len(present), log=False)
        fitted = (recipe if len(present) > 1 else Recipe.default("mean")).fit(training)
        return Learned(fitted, np.eye(self.class_count)[present])


@dataclass(frozen=True)
class Learned:
    fitted: Fitted
    classes: Array | None
    """Places a classifier's outputs among all classes: a fold may lack a rare one."""

    def predict(self, rows: Array) -> Array:
        predicted = outputs(self.fitted.model, rows)
        return predicted if self.classes is None else predicted @ self.classes


def as_view(view: int, study: Study, hider: Hider, rows: Array, encoded: Array) -> Array:
    """Encoded `rows` of the study as full, short or partial requests. Every fold hides the same fields of a row."""
    if view != PARTIAL:
        return hider.hide(encoded, hider.short) if view == SHORT and hider.short.any() else encoded
    groups = list(dict.fromkeys(field.group for field in study.dataset.schema.fields))
    draws = np.random.default_rng(study.seed).random((len(study.values), len(groups) + 2), np.float32)[rows]
    shown = draws[:, [groups.index(group) for group in hider.groups]] < draws[:, [-1]]
    return hider.hide(encoded, shown | (hider.short & (draws[:, [-2]] < WITH_SHORT)))
