"""The one job for a table: its rows stream through a question a block at a time, in order and in bounded memory."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from pricetree_models.errors import BadFile, BadListing
from pricetree_models.progress import Progress, no_progress
from pricetree_models.read.blocks import Block
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import Reader, open_reader
from pricetree_models.read.sources.locations import Location
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.schema.columns import Columns
from pricetree_models.served import ServedModel
from pricetree_models.tables.worker_pool import map_in_threads, map_in_workers
from pricetree_models.wording import columns_passed_over

Output = TypeVar("Output")

MIN_BYTES_FOR_THREADS = 2**23  # A smaller file has only a block or two.


@dataclass(frozen=True)
class Answer:
    """A question's answer for one block."""

    table: Columns
    """Under the question's `column_types`."""
    errors: dict[int, BadListing]
    """By place in the block, in order."""
    counts: Counter[str] = field(default_factory=Counter)
    """For the question's `findings`."""
    records: Iterable[object] | None = None
    """What JSON Lines holds, where that is not the table's rows."""


class Question(ABC):
    """What is asked of each listing. It may be sent to worker processes."""

    doing = "Pricing"
    done = "priced"
    reads_target = False
    rows_each = 1
    """Rows of the answer for each listing."""
    max_block_rows: int | None = None
    min_bytes_for_workers = 2**28
    """A smaller file is done before other processes would have paid for their start."""

    def __init__(self, model: ServedModel, coverage: float, percentiles: bool = False) -> None:
        self.model = model
        self.coverage = coverage
        self.percentiles = percentiles and model.version.predictor.target.numeric
        self.schema = model.version.card.fields
        """What the table is read through."""
        self.needs_features = not model.version.card.dates_only

    @abstractmethod
    def column_types(self) -> dict[str, type]: ...

    @abstractmethod
    def answer(self, block: Block, conventions: Conventions) -> Answer: ...

    def findings(self, counts: Counter[str]) -> list[str]:
        """Sentences about the whole table, from the `counts` of all its blocks."""
        return []

    def opening_notes(self, reader: Reader) -> list[str]:
        """How the table was understood."""
        passed_over = [columns_passed_over(reader.passed_over)] if reader.passed_over else []
        return passed_over + reader.notes

    def blocks(self, reader: Reader) -> Iterator[Block]:
        for block in reader.blocks():
            yield from block.parts(self.max_block_rows) if self.max_block_rows else [block]


@dataclass
class Totals:
    rows: int = 0
    failed: int = 0
    first_error: str | None = None
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, later: "Totals") -> None:
        self.rows += later.rows
        self.failed += later.failed
        self.first_error = self.first_error or later.first_error
        self.counts += later.counts


class TableJob:
    def __init__(self, question: Question, reader: Reader) -> None:
        self.question = question
        self._reader = reader
        self.totals = Totals()
        """Of the blocks so far."""

    def opening_notes(self) -> list[str]:
        return self.question.opening_notes(self._reader)

    def closing_notes(self) -> list[str]:
        return self._reader.file.totals_notes() + self.question.findings(self.totals.counts)

    def run(
        self, render: Callable[[Answer], Output], progress: Progress = no_progress, parallel: bool = False
    ) -> Iterator[Output]:
        """Each block's answer, as `render` gives it. With `parallel`, a large file is spread over the cores."""
        work = partial(_answer_block, self.question, self._reader.conventions, render)
        blocks = self.question.blocks(self._reader)
        size = self._reader.file.path.stat().st_size
        if parallel and size > self.question.min_bytes_for_workers:
            results = map_in_workers(work, blocks)
        elif parallel and size > MIN_BYTES_FOR_THREADS:
            results = map_in_threads(work, blocks)
        else:
            results = map(work, blocks)
        for output, totals in results:
            yield output
            self.totals.add(totals)
            progress(self.question.doing, self.totals.rows, None)

    def require_an_answer(self) -> None:
        """A bad row fails no other, but a table of nothing else is an error."""
        if self.totals.failed and self.totals.failed == self.totals.rows:
            raise BadFile(f"No listing could be {self.question.done}. The first: {self.totals.first_error}")


@contextmanager
def open_job(question: Question, location: Location, options: ReadOptions) -> Iterator[TableJob]:
    with open_reader(location, question.schema, options, question.reads_target, question.needs_features) as reader:
        yield TableJob(question, reader)


def _answer_block(
    question: Question, conventions: Conventions, render: Callable[[Answer], Output], block: Block
) -> tuple[Output, Totals]:
    answer = question.answer(block, conventions)
    first_error = next(map(str, answer.errors.values()), None)
    return render(answer), Totals(len(block.numbers), len(answer.errors), first_error, answer.counts)
