"""The served model: every question that one loaded version answers. A route or a command makes one call here."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any, Literal

from typing_extensions import TypedDict

from pricetree_models.errors import BadListing, BadOption, Option, Private
from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.estimators.tree_sweeping import MIN_SWEPT_ROWS
from pricetree_models.explain.comparables import Comparable, ComparableFinder
from pricetree_models.explain.contributions import Contributions, Explainer
from pricetree_models.explain.review import Judgement, Reviewer
from pricetree_models.explain.rules.paths import PathFinder, Paths
from pricetree_models.explain.rules.tree_rules import TreeRules
from pricetree_models.explain.what_if import Scenario, what_if
from pricetree_models.schema.fields import Task
from pricetree_models.schema.stay import WEEK_NIGHTS, read_stay
from pricetree_models.score.answers import AnswerWarning, Prediction, answer
from pricetree_models.score.predictions import Priced
from pricetree_models.score.pricer import Pricer
from pricetree_models.stays.stay_answers import PricedStay
from pricetree_models.stays.stay_pricer import StayPlan, StayPricer, stay_answer
from pricetree_models.store.insights import Importance, Method
from pricetree_models.store.version import Version


@answer
class Explanation(Prediction, Contributions):
    """`baseline` times every `factor` is the estimate, and so is `baseline` plus every `amount`."""


@answer
class Review(Explanation, Judgement):
    """The explanation, and the asking price held against its estimate."""


@answer
class DecisionPath(Paths):
    warnings: list[AnswerWarning]
    """About the listing, as `predict` gives them."""


@answer
class Neighbours(TypedDict):
    comparables: list[Comparable]
    """The most alike first, and one for each host."""
    currency: str | None
    """Of their prices, as given at training."""
    warnings: list[AnswerWarning]
    """About the listing, and about the choice of comparables."""


@answer
class Scenarios(Prediction):
    """The unchanged listing's prediction, and the scenarios."""

    scenarios: list[Scenario]
    """One for each change, in order."""


@answer
class RankedFields(TypedDict):
    target: Task
    """The model that they are of."""
    method: Method
    """How they were measured."""
    summary: bool
    """True for the gain of a model that has no trees: it is that of the summary tree."""
    importances: list[Importance]
    """Largest first."""


class ServedModel(Pricer):
    """A pricer that answers further questions about a listing that it has priced."""

    def __init__(self, version: Version) -> None:
        super().__init__(version)
        stored = version.comparables
        self._comparable_finder = ComparableFinder(stored, version.card.fields) if stored else None
        # One of each for a task, built when it is first asked for: predictions depend on none of them.
        # No cache refers to `self`, since a cycle would keep an evicted version in memory.
        tree_rules = cache(lambda task: TreeRules(version, task))
        self._tree_rules = tree_rules
        self._explainer = cache(lambda task: Explainer(version, task))
        self._path_finder = cache(lambda task: PathFinder(version, task, tree_rules(task)))

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can be sent to a worker process, which builds its own caches."""
        return ServedModel, (self.version,)

    def task(self, asked: Task | None) -> Task:
        """The price, unless the category was asked for or is all that there is."""
        if self.version.predictor.target.numeric:
            return asked or "price"
        if asked == "price":
            raise BadOption("This model predicts a label and has no price model. Ask for the target 'category'.")
        return "category"

    def outline(self, task: Task | None = None) -> TreeRules:
        """The surrogate tree, or the model itself where that is a single tree."""
        return self._tree_rules(self.task(task))

    def importances(self, target: Task | None = None, method: Method = "shap") -> RankedFields:
        task = self.task(target)
        has_trees = self.version.predictor.behind(task).form == "trees"
        ranked = self.version.insights.importances[task][method]
        return {"target": task, "method": method, "summary": method == "gain" and not has_trees, "importances": ranked}

    def price_one(
        self, raw: Any, ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> Priced:
        """`raw` is a listing as the caller sent it. Raises BadListing."""
        [result] = self.price([raw], ignore_unknown, coverage, percentiles).each()
        if isinstance(result, BadListing):
            raise BadListing(*result.faults)  # A new one, as `result` and its traceback would hold on to each other.
        return result

    def predict(
        self, raw: Any, ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> Prediction:
        return self.price_one(raw, ignore_unknown, coverage, percentiles).prediction

    def explain(self, listing: Priced, target: Task | None = None, all_items: bool = True) -> Explanation:
        """A table shows no `items`, and finding them is a fifth of the work."""
        contributions, _ = self._explainer(self.task(target)).explain(listing, all_items)
        return {**listing.prediction, **contributions}

    def review(self, listing: Priced, asking_price: float, all_items: bool = True) -> Review:
        """`asking_price` is from `reviewer.read_price`."""
        reviewer = self.reviewer
        contributions, reasons = self._explainer("price").explain(listing, all_items)
        judgement, warnings = reviewer.judge(listing, asking_price, reasons)
        review: Review = {**listing.prediction, **contributions, **judgement}
        review["warnings"] = review["warnings"] + warnings
        return review

    @cached_property
    def reviewer(self) -> Reviewer:
        """Raises BadOption where the target is a label."""
        return Reviewer(self.version)

    def decision_path(
        self,
        listing: Priced,
        target: Task | None = None,
        source: Literal["summary", "model"] = "summary",
        offset: int = 0,
        limit: int = 10,
    ) -> DecisionPath:
        finder = self._path_finder(self.task(target))
        complete = self.validator.complete(listing.given)
        paths = finder.paths(complete, listing, source == "model", offset, limit)
        return {**paths, "warnings": listing.prediction["warnings"]}

    def comparables(self, raw: Any, ignore_unknown: bool = False, count: int = 5) -> Neighbours:
        """The one question that needs no price, so it takes the listing as the caller sent it."""
        if not self._comparable_finder:
            raise Private(
                "This version was trained with ",
                Option("comparables", False),
                ", so it shows no single listing's price.",
            )
        card = self.version.card
        accepted = self.checker.accept(raw, ignore_unknown)
        values = self.tabulate([accepted.listing]).values[0]
        labels = [] if self.version.predictor.target.numeric else card.bands
        found = self._comparable_finder.find(accepted.listing, values, count, labels)
        return {
            "comparables": found.comparables,
            "currency": card.currency,
            "warnings": accepted.warnings + found.warnings,
        }

    def what_if(self, listing: Priced, changes: list[Any], target: Task | None = None) -> Scenarios:
        """`changes` are as the caller sent them."""
        return {**listing.prediction, "scenarios": what_if(self, listing, changes, self.task(target))}

    def calendar(self, listing: Priced, plan: StayPlan) -> PricedStay:
        """`plan` is from `stay_pricer.plan`."""
        return stay_answer(plan, self.stay_pricer.price(plan, listing))

    @cached_property
    def stay_pricer(self) -> StayPricer:
        """Raises NoCalendar."""
        return StayPricer(self.version)

    def warm(self) -> list[Exception]:
        """Asks each question once, so that no caller waits for a kernel to compile or load.

        Raises only if the version cannot predict. Returns what the other questions raised: a server goes on
        predicting without them, while training and import refuse such a version.
        """
        card = self.version.card
        # Texts and lists have kernels of their own, and the example may have neither.
        placeholders = {field.name: "a" for field in card.fields.bags if field.name not in card.example}
        full_example = card.example | placeholders
        short = self.price_one(card.example)
        full = self.price_one(full_example)
        self.price([card.example] * MIN_SWEPT_ROWS)

        questions: list[Callable[[], object]] = [
            partial(self.explain, short),
            partial(self.explain, full),
            partial(self.decision_path, full, source="model", limit=1),
            partial(self._warm_comparables, full_example),
        ]
        if card.calendar:
            week = read_stay(card.calendar.last_date, WEEK_NIGHTS)
            questions.append(lambda: self.calendar(short, self.stay_pricer.plan(week)))
        failures = []
        for ask in questions:
            try:
                ask()
            except Exception as error:
                failures.append(error)
        return failures

    def _warm_comparables(self, example: Any) -> None:
        # A sound version may keep no comparables, or have nothing in its example to compare by.
        with suppress(Private, BadListing):
            self.comparables(example)
