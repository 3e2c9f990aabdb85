"""What a user may choose about training, and the estimator specs that follow from it."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from pricetree_models.errors import BadOption, Option, listed, nearest, shown
from pricetree_models.fit.algorithms.specs import ALGORITHMS, AUTO, EstimatorSpec, Setting
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Task
from pricetree_models.store.prior import Prior
from pricetree_models.store.prior_file import shipped_prior


@dataclass(frozen=True)
class Options:
    currency: str | None = None
    bands: str | None = None
    seed: int = 0
    algorithm: str = AUTO
    """For each task that it can fit, and that has no algorithm of its own below."""
    price_algorithm: str | None = None
    category_algorithm: str | None = None
    params: dict[str, str] = field(default_factory=dict)
    """As typed. A key goes to each model that knows it, or to one if it starts with `price.` or `category.`."""
    comparables: bool = True
    prior: Prior | Literal["shipped", "none"] = "shipped"

    @property
    def private(self) -> bool:
        """Whether the version must reveal no single row's target."""
        return not self.comparables

    def prior_for(self, dataset: Dataset) -> Prior | None:
        """Only the default price model of listings starts from one."""
        policy = dataset.schema.policy
        takes_one = policy.has_prior and self.specs(numeric=True)["price"].name == AUTO
        if self.prior == "none" or (self.prior == "shipped" and not takes_one):
            return None
        if not takes_one:
            raise BadOption(
                Option("prior"),
                " is for the default price model of listings. Leave it out, or use ",
                Option("algorithm", "auto"),
                ".",
            )
        prior = self.prior if isinstance(self.prior, Prior) else shipped_prior()
        if prior.with_activity and not dataset.excluded.issuperset(policy.activity):
            return prior.with_activity
        return prior

    def specs(self, numeric: bool) -> dict[Task, EstimatorSpec]:
        """The models to fit. A numeric target's `auto` category has none: it comes from the estimate."""
        self._check_algorithms(numeric)
        specs: dict[Task, EstimatorSpec] = {}
        if numeric:
            specs["price"] = EstimatorSpec.default(self.price_algorithm or self._shared_algorithm("price"))
        category_algorithm = self.category_algorithm or self._shared_algorithm("category")
        if category_algorithm != AUTO or not numeric:
            specs["category"] = EstimatorSpec.default(category_algorithm)
        for key, text in self.params.items():
            _set_param(specs, key, text)
        return specs

    def require_directions(self) -> None:
        """For a job that was given columns which must raise or lower the estimate."""
        name = self.specs(numeric=True)["price"].name
        if not ALGORITHMS[name].keeps_directions:
            able = listed(other for other, algorithm in ALGORITHMS.items() if algorithm.keeps_directions)
            raise BadOption(
                f"{name} cannot promise what ",
                Option("increasing"),
                " and ",
                Option("decreasing"),
                f" ask for. Choose from {able}.",
            )

    def _shared_algorithm(self, task: Task) -> str:
        return self.algorithm if task in ALGORITHMS[self.algorithm].tasks else AUTO

    def _check_algorithms(self, numeric: bool) -> None:
        for name in (self.algorithm, self.price_algorithm, self.category_algorithm):
            if name and name not in ALGORITHMS:
                guess = nearest(name, ALGORITHMS)
                hint = f"Did you mean {guess}? " if guess else ""
                raise BadOption(f"There is no algorithm {shown(name)}. {hint}Choose from {listed(ALGORITHMS)}.")
        if not self.price_algorithm:
            return
        if not numeric:
            raise BadOption(
                "The target is a label, so there is no price model. Use ", Option("category_algorithm"), "."
            )
        if "price" not in ALGORITHMS[self.price_algorithm].tasks:
            raise BadOption(f"{self.price_algorithm} only classifies. Use ", Option("category_algorithm"), ".")


def _set_param(specs: dict[Task, EstimatorSpec], key: str, text: str) -> None:
    prefix, _, name = key.rpartition(".")
    takers = [spec for task, spec in specs.items() if prefix in ("", task) and name in spec.params]
    if not takers:
        known = {spec.name: listed(spec.params) or "none" for spec in specs.values()}
        choices = "; ".join(f"{algorithm} takes {names}" for algorithm, names in known.items())
        raise BadOption(Option("param", key, quoted=True), f" is unknown: {choices}.")
    # A setting that was meant for a chosen algorithm leaves the default one beside it alone.
    chosen = [spec for spec in takers if spec.name != AUTO]
    for spec in chosen or takers:
        spec.params[name] = _parse(key, text, ALGORITHMS[spec.name].settings[name])


def _parse(key: str, text: str, setting: Setting) -> object:
    try:
        return TypeAdapter(setting.annotation).validate_python(text.strip().lower())
    except ValidationError as error:
        reasons = " or ".join(detail["msg"].removeprefix("Input should be ") for detail in error.errors())
        raise BadOption(Option("param", {key: text}), f": the value should be {reasons}.") from None
