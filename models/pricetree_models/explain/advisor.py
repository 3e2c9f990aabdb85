"""Every question that one version answers. A route or a command makes one call here."""

from contextlib import suppress
from functools import cache
from typing import Any, Literal

from typing_extensions import TypedDict

from pricetree_models.errors import BadListing, BadOption, Private
from pricetree_models.explain.comparables import Comparable
from pricetree_models.explain.contributions import Contributions, Explainer
from pricetree_models.explain.outline import Outline
from pricetree_models.explain.paths import PathFinder, Paths
from pricetree_models.explain.scenarios import Scenario, what_if
from pricetree_models.score.answers import Caution, Prediction, answer
from pricetree_models.score.pricer import Pricer
from pricetree_models.score.ranges import COVERAGE
from pricetree_models.store.card import Side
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


class Advisor(Pricer):
    def __init__(self, version: Version) -> None:
        super().__init__(version)
        self._outline = cache(lambda side: Outline(version, side))
        self._explainer = cache(lambda side: Explainer(version, side))
        self._finder = cache(lambda side: PathFinder(version, side, self._outline(side)))

    def side(self, asked: Side | None) -> Side:
        """The price, unless the category was asked for or is all that there is."""
        numeric = self.version.predictor.target.numeric
        if asked == "price" and not numeric:
            raise BadOption("This model predicts a label and has no price model. Ask for the target 'category'.")
        return asked or ("price" if numeric else "category")

    def outline(self, side: Side | None = None) -> Outline:
        return self._outline(self.side(side))

    def explain(
        self,
        raw: Any,
        target: Side | None = None,
        ignore_unknown: bool = False,
        coverage: float = COVERAGE,
        percentiles: bool = False,
    ) -> Explanation:
        accepted = self.accept(raw, ignore_unknown)
        batch = self.tabulate([accepted.listing])
        row = self.version.encoder.encode(batch)
        prediction = self.answer([accepted], row, coverage, percentiles)[0]
        return {**prediction, **self._explainer(self.side(target)).explain(accepted, batch, row, prediction)}

    def decision_path(
        self,
        raw: Any,
        target: Side | None = None,
        ignore_unknown: bool = False,
        source: Literal["summary", "model"] = "summary",
        offset: int = 0,
        limit: int = 10,
    ) -> DecisionPath:
        accepted, finder = self.accept(raw, ignore_unknown), self._finder(self.side(target))
        paths = finder.paths(accepted.listing, self.encode([accepted]), source == "model", offset, limit)
        return {**paths, "warnings": accepted.warnings}

    def comparables(self, raw: Any, ignore_unknown: bool = False, count: int = 5) -> Neighbours:
        card, stored = self.version.card, self.version.comparables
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
        target: Side | None = None,
        ignore_unknown: bool = False,
        coverage: float = COVERAGE,
    ) -> Scenarios:
        base, scenarios = what_if(self, raw, changes, ignore_unknown, coverage, self.side(target) == "category")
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
