"""Every algorithm and its settings. Adding one is one entry in `ALGORITHMS`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from pricetree_models.fit.algorithms import auto, boosting, decision_tree, dense_models, forest, point_models
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.schema.fields import Task

AUTO = "auto"

_Auto = Literal["auto"]
_Count = Annotated[int, Field(ge=1, le=1_000_000)]
_Depth = Annotated[int, Field(ge=1, le=64)]
_Positive = Annotated[float, Field(gt=0, le=1e9)]
_Amount = Annotated[float, Field(ge=0, le=1e9)]
_Share = Annotated[float, Field(gt=0, le=1)]


class Setting(NamedTuple):
    annotation: Any
    """The type that pydantic checks a user's value against."""
    default: float | str


@dataclass(frozen=True)
class Algorithm:
    fit: Callable[[TrainingData, Params], Fitted]
    settings: dict[str, Setting] = field(default_factory=dict)
    tasks: tuple[Task, ...] = ("price", "category")
    is_baseline: bool = False
    """It answers one stated figure, which nothing may adjust."""
    keeps_directions: bool = False
    """Whether its estimate obeys the columns' monotone constraints."""


def _tree_limits(depth: int) -> dict[str, Setting]:
    return {
        "max_depth": Setting(_Depth, depth),
        "min_samples_split": Setting(Annotated[int, Field(ge=2)], 2),
        "min_samples_leaf": Setting(_Count | _Auto, AUTO),
    }


def _boosting(learning_rate: float) -> dict[str, Setting]:
    return {
        "n_estimators": Setting(_Count | _Auto, AUTO),
        "learning_rate": Setting(_Share, learning_rate),
        "max_depth": Setting(_Depth, 6),
        "min_child_weight": Setting(_Amount | _Auto, AUTO),
        "subsample": Setting(_Share, 0.8),
    }


# For the category only: a price is always split by variance reduction.
_CRITERION = Setting(Literal["gini", "entropy", "chi-square", "variance"], "gini")

ALGORITHMS = {
    AUTO: Algorithm(auto.fit_auto, _boosting(learning_rate=0.08), keeps_directions=True),
    "xgboost": Algorithm(
        boosting.fit_xgboost,
        {**_boosting(learning_rate=0.05), "colsample_bytree": Setting(_Share, 0.7), "reg_lambda": Setting(_Amount, 1)},
        keeps_directions=True,
    ),
    "random-forest": Algorithm(
        forest.fit_forest,
        {
            "criterion": _CRITERION,
            **_tree_limits(depth=20),
            "n_estimators": Setting(_Count, 100),
            "max_features": Setting(_Share, 0.25),
        },
    ),
    "tree": Algorithm(
        decision_tree.fit_tree,
        {"criterion": _CRITERION, **_tree_limits(depth=6), "cp": Setting(_Amount | Literal["auto", "cv"], AUTO)},
    ),
    "chaid": Algorithm(
        decision_tree.fit_chaid,
        {**_tree_limits(depth=3), "alpha_merge": Setting(_Share, 0.05), "alpha_split": Setting(_Share, 0.05)},
    ),
    "knn": Algorithm(point_models.fit_knn, {"n_neighbors": Setting(_Count | _Auto, AUTO)}),
    "svm": Algorithm(
        point_models.fit_svm,
        {
            "kernel": Setting(Literal["rbf", "linear"], "rbf"),
            "C": Setting(_Positive, 1),
            "gamma": Setting(_Positive, 0.3),
            "max_rows": Setting(Annotated[int, Field(ge=50)], 3_000),
        },
    ),
    "neural-network": Algorithm(
        dense_models.fit_network,
        {
            "width": Setting(Annotated[int, Field(ge=1, le=4096)], 64),
            "layers": Setting(_Depth, 2),
            "alpha": Setting(_Amount, 1),
            "max_iter": Setting(_Count | _Auto, AUTO),
        },
    ),
    "linear": Algorithm(dense_models.fit_linear),
    "ridge": Algorithm(dense_models.fit_ridge, {"alpha": Setting(_Positive | _Auto, AUTO)}),
    "lasso": Algorithm(dense_models.fit_lasso, {"alpha": Setting(_Positive, 0.002)}),
    "naive-bayes": Algorithm(dense_models.fit_naive_bayes, {"alpha": Setting(_Positive, 1)}, tasks=("category",)),
    "mean": Algorithm(dense_models.fit_mean, is_baseline=True, keeps_directions=True),
    "median": Algorithm(dense_models.fit_median, is_baseline=True, keeps_directions=True),
}


@dataclass(frozen=True)
class EstimatorSpec:
    """An algorithm with a value for each of its settings."""

    name: str
    params: Params

    @staticmethod
    def default(name: str) -> "EstimatorSpec":
        settings = ALGORITHMS[name].settings
        return EstimatorSpec(name, {key: setting.default for key, setting in settings.items()})

    @property
    def is_baseline(self) -> bool:
        return ALGORITHMS[self.name].is_baseline

    def fit(self, training: TrainingData) -> Fitted:
        return ALGORITHMS[self.name].fit(training, self.params)
