"""The served model: every question that one loaded version answers. A route or a command makes one call here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any, Literal

from typing_extensions import TypedDict

from pricetree_models.errors import BadListing, BadOption, Option, Private
from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.estimators.tree_sweeping import MIN_SWEPT_ROWS
from pricetree_models.explain.contributions import Contributions, Explainer
from pricetree_models.explain.paths import PathFinder, Paths, add_prediction
from pricetree_models.explain.review import Judgement, Reviewer
from pricetree_models.explain.rules import TreeRules
from pricetree_models.explain.scenarios import Scenario, what_if
from pricetree_models.explain.similar import Comparable, ComparableFinder
from pricetree_models.schema.stay import WEEK_NIGHTS, Stay, read_stay
from pricetree_models.schema.task import Task
from pricetree_models.score.answers import Caution, Prediction, answer
from pricetree_models.score.pricer import Pricer
from pricetree_models.stays.stay_answers import PricedStay
from pricetree_models.stays.stay_pricer import StayArrays, StayPlan, StayPricer
from pricetree_models.stays.stay_wording import stay_answer, with_parsed_nights
from pricetree_models.store.version import Version


@answer
class Explanation(Prediction, Contributions):
    """`baseline` times every `factor` is the estimate, and so is `baseline` plus every `amount`."""


@answer
class Review(Explanation, Judgement):
    """The explanation, and the asking price held against its estimate."""


@answer
class DecisionPath(Paths):
    warnings: list[Caution]
    """About the listing, as `predict` gives them."""


@answer
class Neighbours(TypedDict):
    comparables: list[Comparable]
    """The most alike first, and one for each host."""
    currency: str | None
    """Of their prices, as given at training."""
    warnings: list[Caution]
    """About the listing, and about the choice of comparables."""


@answer
class Scenarios(Prediction):
    """The unchanged listing's prediction, and the scenarios."""

    scenarios: list[Scenario]
    """One for each change, in order."""


class ServedModel(Pricer):
    """A pricer that also explains. `raw` is always a listing as the caller sent it, not yet validated."""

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

    def explain(
        self,
        raw: Any,
        target: Task | None = None,
        ignore_unknown: bool = False,
        coverage: float = COVERAGE,
        percentiles: bool = False,
    ) -> Explanation:
        priced = self.price(raw, ignore_unknown, coverage, percentiles)
        explainer = self._explainer(self.task(target))
        contributions, _ = explainer.explain(priced.accepted, priced.encoded, priced.prediction)
        return {**priced.prediction, **contributions}

    def review(
        self, raw: Any, price: Any, ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> Review:
        """`price` is what the host asks, as the caller sent it."""
        reviewer = self._reviewer
        asked = reviewer.read_price(price)
        priced = self.price(raw, ignore_unknown, coverage, percentiles)
        prediction = priced.prediction
        assert prediction["price"] is not None
        prediction["warnings"] += reviewer.cautions(priced.accepted.given)
        contributions, reasons = self._explainer("price").explain(priced.accepted, priced.encoded, prediction)
        percentile = priced.among.percentile_of(asked, priced.row)
        return {**prediction, **contributions, **reviewer.judge(asked, prediction["price"], percentile, reasons)}

    def review_many(
        self, raws: Sequence[Any], prices: Sequence[Any], coverage: float = COVERAGE
    ) -> Iterator[Review | BadListing]:
        """In order. A bad listing's error stands in its place."""
        for listing, price in zip(self.price_each(raws, coverage=coverage), prices, strict=True):
            try:
                yield self.review(listing, price, coverage=coverage)
            except BadListing as error:
                yield BadListing(*error.faults)  # Without the traceback, which holds on to frames.

    @cached_property
    def _reviewer(self) -> Reviewer:
        return Reviewer(self.version)

    def decision_path(
        self,
        raw: Any,
        target: Task | None = None,
        ignore_unknown: bool = False,
        source: Literal["summary", "model"] = "summary",
        offset: int = 0,
        limit: int = 10,
    ) -> DecisionPath:
        priced = self.price(raw, ignore_unknown)
        finder = self._path_finder(self.task(target))
        paths = finder.paths(priced.accepted.listing, priced.encoded, source == "model", offset, limit)
        if paths["summary"]:
            add_prediction(paths, priced.prediction)
        return {**paths, "warnings": priced.accepted.warnings}

    def comparables(self, raw: Any, ignore_unknown: bool = False, count: int = 5) -> Neighbours:
        if not self._comparable_finder:
            raise Private(
                "This version was trained with ",
                Option("comparables", False),
                ", so it shows no single listing's price.",
            )
        card = self.version.card
        accepted = self.accept(raw, ignore_unknown)
        values = self.tabulate([accepted.listing]).values[0]
        labels = [] if self.version.predictor.target.numeric else card.bands
        found = self._comparable_finder.find(accepted.listing, values, count, labels)
        return {
            "comparables": found.comparables,
            "currency": card.currency,
            "warnings": accepted.warnings + found.warnings,
        }

    def what_if(
        self,
        raw: Any,
        changes: list[Any],
        target: Task | None = None,
        ignore_unknown: bool = False,
        coverage: float = COVERAGE,
    ) -> Scenarios:
        base, scenarios = what_if(self, raw, changes, ignore_unknown, coverage, self.task(target))
        return {**base, "scenarios": scenarios}

    def calendar(self, raw: Any, stay: Stay, ignore_unknown: bool = False, coverage: float = COVERAGE) -> PricedStay:
        plan = self.stay_pricer.plan(stay)
        return with_parsed_nights(stay_answer(plan, self.stay_arrays(raw, plan, ignore_unknown, coverage)))

    def stay_arrays(
        self, raw: Any, plan: StayPlan, ignore_unknown: bool = False, coverage: float = COVERAGE
    ) -> StayArrays:
        accepted = self.accept(raw, ignore_unknown)
        batch = self.tabulate([accepted.listing])
        encoded = self.version.encoder.encode_requests(batch)
        [typical] = self.answer([accepted], encoded, coverage)
        return self.stay_pricer.price(plan, batch.values, encoded.folds.item(), typical)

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
        self.predict(card.example)
        self.predict(full_example)
        self.predict_many([card.example] * MIN_SWEPT_ROWS)

        questions: list[Callable[[], object]] = [
            partial(self.explain, card.example),
            partial(self.explain, full_example),
            partial(self.decision_path, full_example, source="model", limit=1),
            partial(self._warm_comparables, full_example),
        ]
        if card.calendar:
            questions.append(partial(self.calendar, card.example, read_stay(card.calendar.last_date, WEEK_NIGHTS)))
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
