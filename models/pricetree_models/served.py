"""Every question that one version answers. A route or a command makes one call here."""

from contextlib import suppress
from functools import cache
from typing import Any, Literal

from typing_extensions import TypedDict

from pricetree_models.errors import BadListing, BadOption, Private
from pricetree_models.explain.contributions import Contributions, Explainer
from pricetree_models.explain.paths import PathFinder, Paths
from pricetree_models.explain.rules import TreeRules
from pricetree_models.explain.scenarios import Scenario, what_if
from pricetree_models.explain.similar import Comparable, ComparableFinder
from pricetree_models.forms.ranges import COVERAGE
from pricetree_models.schema.task import Task
from pricetree_models.score.answers import Caution, Prediction, answer
from pricetree_models.score.pricer import Pricer
from pricetree_models.store.version import Version


@answer
class Explanation(Prediction, Contributions):
    """`baseline` times every `factor` is the estimate, and so is `baseline` plus every `amount`."""


@answer
class DecisionPath(Paths):
    warnings: list[Caution]


@answer
class Neighbours(TypedDict):
    comparables: list[Comparable]
    """The most alike first, and one for each host."""
    currency: str | None
    warnings: list[Caution]


@answer
class Scenarios(Prediction):
    """The unchanged listing's prediction, and the scenarios."""

    scenarios: list[Scenario]


class ServedModel(Pricer):
    def __init__(self, version: Version) -> None:
        super().__init__(version)
        self._similar = ComparableFinder(version.comparables) if version.comparables else None
        self._outline = cache(lambda task: TreeRules(version, task))
        self._explainer = cache(lambda task: Explainer(version, task))
        self._finder = cache(lambda task: PathFinder(version, task, self._outline(task)))

    def task(self, asked: Task | None) -> Task:
        """The price, unless the category was asked for or is all that there is."""
        numeric = self.version.predictor.target.numeric
        if asked == "price" and not numeric:
            raise BadOption("This model predicts a label and has no price model. Ask for the target 'category'.")
        return asked or ("price" if numeric else "category")

    def outline(self, task: Task | None = None) -> TreeRules:
        return self._outline(self.task(task))

    def explain(
        self,
        raw: Any,
        target: Task | None = None,
        ignore_unknown: bool = False,
        coverage: float = COVERAGE,
        percentiles: bool = False,
    ) -> Explanation:
        accepted = self.accept(raw, ignore_unknown)
        batch = self.tabulate([accepted.listing])
        row = self.version.encoder.encode(batch)
        prediction = self.answer([accepted], row, coverage, percentiles)[0]
        return {**prediction, **self._explainer(self.task(target)).explain(accepted, batch, row, prediction)}

    def decision_path(
        self,
        raw: Any,
        target: Task | None = None,
        ignore_unknown: bool = False,
        source: Literal["summary", "model"] = "summary",
        offset: int = 0,
        limit: int = 10,
    ) -> DecisionPath:
        accepted, finder = self.accept(raw, ignore_unknown), self._finder(self.task(target))
        paths = finder.paths(accepted.listing, self.encode([accepted]), source == "model", offset, limit)
        return {**paths, "warnings": accepted.warnings}

    def comparables(self, raw: Any, ignore_unknown: bool = False, count: int = 5) -> Neighbours:
        card, stored = self.version.card, self._similar
        if not stored:
            raise Private("This version was trained with --no-comparables, so it shows no single listing's price.")
        _, listing, warnings = self.accept(raw, ignore_unknown)
        labels = [] if self.version.predictor.target.numeric else card.bands
        found = stored.find(card.fields, listing, self.tabulate([listing]).values[0], count, labels)
        return {"comparables": found, "currency": card.currency, "warnings": warnings}

    def what_if(
        self,
        raw: Any,
        changes: list[Any],
        target: Task | None = None,
        ignore_unknown: bool = False,
        coverage: float = COVERAGE,
    ) -> Scenarios:
        base, scenarios = what_if(self, raw, changes, ignore_unknown, coverage, self.task(target) == "category")
        return {**base, "scenarios": scenarios}

    def warm(self) -> None:
        """Asks each question once, so that no caller waits for a kernel to compile or load."""
        card = self.version.card
        example = card.example | {field.name: "a" for field in card.fields.bags if field.name not in card.example}
        for listing in (card.example, example):
            self.explain(listing)
        self.decision_path(example, source="model", limit=1)
        with suppress(Private, BadListing):
            self.comparables(example)
