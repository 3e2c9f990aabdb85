"""Every algorithm and its settings. Adding one is one entry here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from pricetree_models.errors import BadOption, listed, nearest, shown
from pricetree_models.fit.algorithms import auto, boosting, decision_tree, dense_models, forest, point_models
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.schema.task import Task

Fit = Callable[[TrainingData, Params], Fitted]
Setting = tuple[Any, Any]  # A type and a default.

AUTO = "auto"
_Auto = Literal["auto"]
_Count = Annotated[int, Field(ge=1, le=1_000_000)]
_Depth = Annotated[int, Field(ge=1, le=64)]
_Positive = Annotated[float, Field(gt=0, le=1e9)]
_Amount = Annotated[float, Field(ge=0, le=1e9)]
_Share = Annotated[float, Field(gt=0, le=1)]


@dataclass(frozen=True)
class Algorithm:
    fit: Fit
    settings: dict[str, Setting] = field(default_factory=dict)
    sides: tuple[Task, ...] = ("price", "category")


def _limits(depth: int) -> dict[str, Setting]:
    return {
        "max_depth": (_Depth, depth),
        "min_samples_split": (Annotated[int, Field(ge=2)], 2),
        "min_samples_leaf": (_Count | _Auto, AUTO),
    }


def _boosting(learning_rate: float) -> dict[str, Setting]:
    return {
        "n_estimators": (_Count | _Auto, AUTO),
        "learning_rate": (_Share, learning_rate),
        "max_depth": (_Depth, 6),
        "min_child_weight": (_Amount | _Auto, AUTO),
        "subsample": (_Share, 0.8),
    }


# A price is always split by variance reduction.
_CRITERION = {"criterion": (Literal["gini", "entropy", "chi-square", "variance"], "gini")}

ALGORITHMS = {
    AUTO: Algorithm(auto.fit_auto, _boosting(0.04)),
    "xgboost": Algorithm(
        boosting.fit_xgboost, _boosting(0.05) | {"colsample_bytree": (_Share, 0.7), "reg_lambda": (_Amount, 1)}
    ),
    "random-forest": Algorithm(
        forest.fit_forest, _CRITERION | _limits(20) | {"n_estimators": (_Count, 100), "max_features": (_Share, 0.25)}
    ),
    "tree": Algorithm(
        decision_tree.fit_tree, _CRITERION | _limits(6) | {"cp": (_Amount | Literal["auto", "cv"], AUTO)}
    ),
    "chaid": Algorithm(
        decision_tree.fit_chaid, _limits(3) | {"alpha_merge": (_Share, 0.05), "alpha_split": (_Share, 0.05)}
    ),
    "knn": Algorithm(point_models.fit_knn, {"n_neighbors": (_Count | _Auto, AUTO)}),
    "svm": Algorithm(
        point_models.fit_svm,
        {
            "kernel": (Literal["rbf", "linear"], "rbf"),
            "C": (_Positive, 1),
            "gamma": (_Positive, 0.3),
            "max_rows": (Annotated[int, Field(ge=50)], 3_000),
        },
    ),
    "neural-network": Algorithm(
        dense_models.fit_network,
        {
            "width": (Annotated[int, Field(ge=1, le=4096)], 64),
            "layers": (_Depth, 2),
            "alpha": (_Amount, 1),
            "max_iter": (_Count | _Auto, AUTO),
        },
    ),
    "linear": Algorithm(dense_models.fit_linear),
    "ridge": Algorithm(dense_models.fit_ridge, {"alpha": (_Positive | _Auto, AUTO)}),
    "lasso": Algorithm(dense_models.fit_lasso, {"alpha": (_Positive, 0.002)}),
    "naive-bayes": Algorithm(dense_models.fit_naive_bayes, {"alpha": (_Positive, 1)}, sides=("category",)),
    "mean": Algorithm(dense_models.fit_mean),
    "median": Algorithm(dense_models.fit_median),
}


@dataclass(frozen=True)
class EstimatorSpec:
    """An algorithm with its settings."""

    name: str
    params: Params

    @staticmethod
    def default(name: str) -> "EstimatorSpec":
        return EstimatorSpec(name, {key: default for key, (_, default) in ALGORITHMS[name].settings.items()})

    def fit(self, training: TrainingData) -> Fitted:
        return ALGORITHMS[self.name].fit(training, self.params)


def choose_specs(
    numeric: bool, both: str, each: dict[Task, str | None], params: dict[str, str]
) -> dict[Task, EstimatorSpec]:
    """The models to fit. A numeric target's `auto` category has none: it comes from the estimate.

    A key of `params` goes to each model that knows it, or to one if it starts with `price.` or `category.`.
    """
    for name in filter(None, [both, *each.values()]):
        if name not in ALGORITHMS:
            hint = f"Did you mean {guess}? " if (guess := nearest(name, ALGORITHMS)) else ""
            raise BadOption(f"There is no algorithm {shown(name)}. {hint}Choose from {listed(ALGORITHMS)}.")
    if each["price"] and not (numeric and "price" in ALGORITHMS[each["price"]].sides):
        cause = f"{each['price']} only classifies" if numeric else "The target is a label, so there is no price model"
        raise BadOption(f"{cause}. Use --category-algorithm.")
    names = {task: name or (both if task in ALGORITHMS[both].sides else AUTO) for task, name in each.items()}
    if not numeric or names["category"] == AUTO:
        del names["category" if numeric else "price"]
    specs = {task: EstimatorSpec.default(name) for task, name in names.items()}
    for key, text in params.items():
        prefix, _, setting = key.rpartition(".")
        takers = [spec for task, spec in specs.items() if prefix in ("", task) and setting in spec.params]
        if not takers:
            valid = "; ".join(
                f"{r.name} takes {listed(r.params) or 'none'}" for r in {r.name: r for r in specs.values()}.values()
            )
            raise BadOption(f"--param {shown(key)} is unknown: {valid}.")
        # A setting that was meant for a chosen algorithm leaves the default one beside it alone.
        for spec in [spec for spec in takers if spec.name != AUTO] or takers:
            spec.params[setting] = _parse(key, text, ALGORITHMS[spec.name].settings[setting][0])
    return specs


def _parse(key: str, text: str, kind: Any) -> Any:
    try:
        return TypeAdapter(kind).validate_python(text.strip().lower())
    except ValidationError as error:
        reasons = " or ".join(detail["msg"].removeprefix("Input should be ") for detail in error.errors())
        raise BadOption(f"--param {key}={text}: the value should be {reasons}.") from None
