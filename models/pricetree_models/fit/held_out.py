"""Every row's prediction by the fold that never saw it, calibrated into ranges."""

from dataclasses import dataclass, replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.evaluate.metrics import Outcomes, constants
from pricetree_models.fit import importances
from pricetree_models.fit.algorithms.table import Recipe
from pricetree_models.fit.calibrate import MOST_ROWS, fit_ranges
from pricetree_models.fit.folds import VIEWS, Learned, Stage, as_view
from pricetree_models.fit.study import Study
from pricetree_models.score.predictor import Predictor
from pricetree_models.score.ranges import COVERAGE, Ranges
from pricetree_models.store.card import Side


@dataclass(frozen=True)
class Fold:
    rows: Array
    predictions: dict[Side, Array]
    """Views by rows by outputs."""
    shuffled: dict[str, Array]
    """By field: the rise in the price's error, and in the share of wrong categories."""


def try_fold(study: Study, fold: int, recipes: dict[Side, Recipe], private: bool) -> Fold:
    stage = Stage.build(study, fold, private)
    models = {side: stage.fit(side, recipe) for side, recipe in recipes.items()}
    rows = np.flatnonzero(study.folds == fold)
    encoded, hider = stage.encoder.encode(study.dataset.batch.take(rows)), stage.training.hider
    shown = [as_view(view, study, hider, rows, encoded) for view in VIEWS]
    some = np.random.default_rng(study.seed).permutation(len(rows))[: importances.SHUFFLED_ROWS]
    return Fold(
        rows,
        {side: np.stack([model.predict(view) for view in shown]) for side, model in models.items()},
        importances.shuffled(lambda mixed: _errors(study, models, mixed, rows[some]), encoded[some], hider, study.seed),
    )


def _errors(study: Study, models: dict[Side, Learned], encoded: Array, rows: Array) -> Array:
    centres = models["price"].predict(encoded)[:, 0] if "price" in models else study.scaled[rows]
    if "category" in models:
        labels = models["category"].predict(encoded).argmax(axis=1)
    else:
        labels = study.target.classes(study.target.from_scale(centres))
    return np.array([np.abs(centres - study.scaled[rows]).mean(), (labels != study.classes[rows]).mean()])


class HeldOut:
    def __init__(self, study: Study, final: Stage, folds: list[Fold]) -> None:
        self._study, self._hider = study, final.training.hider
        order = np.argsort(np.concatenate([fold.rows for fold in folds]))
        self._predictions = {
            side: np.hstack([fold.predictions[side] for fold in folds])[:, order] for side in folds[0].predictions
        }
        # The final encoder leaves each training host out, so its rows are like those of a request.
        self._rows = final.encoder.encode(study.dataset.batch)
        self._constants = np.array(
            [constants(study.target, study.values[study.fitting(at)]) for at in range(len(folds))]
        )
        self.ranges: Ranges | None = None
        self._fold_ranges: dict[int, Ranges] = {}
        if study.target.numeric:
            some = np.sort(np.random.default_rng(study.seed).permutation(len(self._rows))[:MOST_ROWS])
            self.ranges, self._fold_ranges = fit_ranges(
                [as_view(view, study, self._hider, some, self._rows[some]) for view in VIEWS],
                self._predictions["price"][:, some],
                study.scaled[some],
                study.hosts[some],
                study.folds[some],
                final.encoder.columns,
                study.seed,
            )

    def outcomes(self, predictor: Predictor, view: int, coverage: float = COVERAGE) -> Outcomes:
        study, tables, places = self._study, [], []
        for fold in range(len(self._constants)):
            rows = np.flatnonzero(study.folds == fold)
            centres, probabilities = (
                self._predictions[side][view, rows] if side in self._predictions else None
                for side in ("price", "category")
            )
            encoded = as_view(view, study, self._hider, rows, self._rows[rows])
            ranged = replace(predictor, ranges=self._fold_ranges.get(fold, self.ranges))
            tables.append(ranged.finish(encoded, centres, probabilities, coverage))
            places.append(rows)
        table = np.vstack(tables)[np.argsort(np.concatenate(places))]
        return Outcomes(study.target, study.values, table, self._constants[study.folds])
