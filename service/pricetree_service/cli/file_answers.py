"""What `predict`, `review` and `calendar` share: a file streams through one version, and its answers come out."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from pricetree_models.errors import BadFile
from pricetree_service.cli import render
from pricetree_service.cli.progress_display import progress
from pricetree_service.cli.table_output import open_output
from pricetree_service.cli.terminal import say
from pricetree_service.option_values import LEAST_COVERAGE, MOST_COVERAGE
from pricetree_service.refs import Ref
from pricetree_service.registry_access import open_registry

if TYPE_CHECKING:
    from pricetree_models.read.reader import Reader
    from pricetree_models.score.file_pricing import BlockPricer, PricedBlock
    from pricetree_models.store.card import Card

Coverage = Annotated[
    float, typer.Option(min=LEAST_COVERAGE, max=MOST_COVERAGE, help="The share of such listings that the range holds.")
]


class Fetched(NamedTuple):
    ref: Ref
    """With its number."""
    card: "Card"
    archive: bytes


def fetch(ref: str) -> Fetched:
    parsed = Ref.parse(ref)
    stored = open_registry().versions.fetch(parsed)

    from pricetree_models.store.archive import unpack

    # Not the registry's copy of the card, which lacks the lexicons that say how some cells are read.
    card = unpack(stored.archive).card
    return Fetched(Ref(parsed.name, stored.version), card, stored.archive)


@dataclass
class Totals:
    rows: int = 0
    failed: int = 0
    first_error: str | None = None
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, block: "PricedBlock") -> None:
        self.rows += block.rows
        self.failed += len(block.errors)
        self.counts += block.counts
        if block.errors and not self.first_error:
            self.first_error = block.errors[0]

    def summarise(self, done: str, ref: Ref) -> None:
        """`done` is what became of a good row, such as "priced". Raises if there was none."""
        succeeded = self.rows - self.failed
        say(f"{done.capitalize()} {succeeded:,} of {self.rows:,} listings with {ref}.")
        if self.failed and not succeeded:
            raise BadFile(f"No listing could be {done}. The first: {self.first_error}")
        if self.first_error:
            say(f"The others have their reason in the error column. The first: {self.first_error}")


def answer_file(reader: "Reader", pricer: "BlockPricer", output: Path | None, doing: str) -> Totals:
    from pricetree_models.score.file_pricing import price_file

    if reader.passed_over:
        say(render.columns_passed_over(reader.passed_over))
    for note in reader.notes:
        say(note)

    totals = Totals()
    with progress() as advance, open_output(output, pricer.writer) as write:
        for block in price_file(pricer, reader):
            write(block.rendered)
            totals.add(block)
            advance(doing, totals.rows, None)
    for note in reader.file.totals_notes():
        say(note)
    return totals
