"""What training prints."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from pricetree_models.errors import PricetreeError
from pricetree_models.progress import Progress
from pricetree_models.wording import figure
from pricetree_service.cli.interrupts import finishing_commit
from pricetree_service.cli.output import render
from pricetree_service.cli.output.progress import progress
from pricetree_service.cli.output.render import calendar_sections
from pricetree_service.cli.output.terminal import say, show_result
from pricetree_service.training import Stored, Watcher

if TYPE_CHECKING:
    from pricetree_models.read.read_report import ReadReport
    from pricetree_service.registry import Registry


class _Display(Watcher):
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self.succeeded = True
        """Until a market fails, or the gate objects to a version."""

    def progress(self) -> AbstractContextManager[Progress]:
        return progress()

    def committing(self, registry: "Registry") -> AbstractContextManager[None]:
        return finishing_commit(registry)

    def announce(self, message: str) -> None:
        say(message)

    def stored(self, stored: Stored) -> None:
        if stored.refusal:
            self.succeeded = False
            say(f"Error: {stored.refusal}")


class VersionDisplay(_Display):
    """For one version, which is shown in full as soon as it is stored."""

    def stored(self, stored: Stored) -> None:
        super().stored(stored)
        card = stored.trained.card
        outcome = stored.outcome() | {"data": card.data, "evaluation": card.evaluation, "calendar": card.calendar}
        last_line = render.stored(stored.trained.name, stored.added)
        sections = [render.listings_report(card), render.evaluation(card), *calendar_sections(card), last_line]
        show_result(outcome, self._as_json, "\n\n".join(sections))


class MarketsDisplay(_Display):
    """A line for each market. They finish in any order, so the lines are kept until the end, and sorted."""

    def __init__(self, as_json: bool) -> None:
        super().__init__(as_json)
        self._lines: list[str] = []
        self._outcomes: list[dict[str, Any]] = []
        self._reading: dict[str, Any] = {}

    def split(self, report: "ReadReport", rows_without_market: int) -> None:
        self._reading = {"data": report, "rows_without_market": rows_without_market}
        say(render.read_report(report))

    def stored(self, stored: Stored) -> None:
        super().stored(stored)
        scores = stored.trained.card.evaluation.overall
        size_and_error = f"It has {scores.rows:,} rows and an error of {figure(scores.error)}."
        sentences = [render.stored(stored.trained.name, stored.added), size_and_error, *stored.warnings]
        self._lines.append(" ".join(sentences))
        self._outcomes.append(stored.outcome())

    def failed(self, name: str, error: PricetreeError) -> None:
        self.succeeded = False
        self._outcomes.append({"model": name, "error": str(error)})
        say(f"Error: {name} failed. {error}")

    def say_stored(self) -> None:
        """After an interruption: the markets that were stored before it stay stored."""
        for line in sorted(self._lines):
            say(line)

    def show(self) -> None:
        outcomes = sorted(self._outcomes, key=lambda outcome: outcome["model"])
        show_result({"markets": outcomes, **self._reading}, self._as_json, "\n".join(sorted(self._lines)))
