"""Prices a whole file in bounded memory, a block at a time: one row out for each listing in, in order."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from pricetree_models.errors import BadListing, Fault
from pricetree_models.forms.ranges import COVERAGE
from pricetree_models.read.conventions import Conventions
from pricetree_models.read.files import Block, Chunk
from pricetree_models.read.reader import Reader
from pricetree_models.score.file_output import prediction_records, prediction_table
from pricetree_models.score.predictions import Predictions
from pricetree_models.score.pricer import Pricer
from pricetree_models.score.table_writer import TableWriter, json_lines
from pricetree_models.score.worker_pool import map_in_workers
from pricetree_models.store.archive import unpack

WORTH_WORKERS_BYTES = 2**24  # A smaller file is priced before other processes would have started.


@dataclass(frozen=True)
class PricedBlock:
    rendered: bytes
    """For the writer."""
    rows: int
    errors: list[str]
    """One for each row that could not be priced."""
    counts: Counter[str] = field(default_factory=Counter)
    """For a command's summary."""


@dataclass
class BlockPricer:
    """All that it takes to price a file's blocks. It holds the version packed, so it can be sent to another process."""

    archive: bytes
    conventions: Conventions
    coverage: float
    writer: TableWriter
    relative_cost: ClassVar[int] = 1
    """Of a row, against that of a plain prediction."""

    @cached_property
    def _pricer(self) -> Pricer:
        return Pricer(unpack(self.archive))

    def blocks(self, reader: Reader) -> Iterator[Block]:
        return reader.blocks()

    def price(self, block: Block) -> PricedBlock:
        predictions = price_chunk(self._pricer, block.parse(self.conventions), self.coverage)
        if self.writer.format == "jsonl":
            rendered = json_lines(prediction_records(predictions))
        else:
            rendered = self.writer.render_columns(prediction_table(predictions))
        return PricedBlock(rendered, len(predictions), list(map(str, predictions.errors.values())))


def price_chunk(pricer: Pricer, chunk: Chunk, coverage: float = COVERAGE) -> Predictions:
    """Passes over the target, if the chunk has it."""
    target = pricer.version.card.fields.target.name
    columns = {name: cells for name, cells in chunk.columns.items() if name != target}
    broken = {place: BadListing(Fault(None, "broken_row", reason)) for place, reason in chunk.broken.items()}
    return pricer.predict_columns(columns, coverage=coverage).refusing(broken)


def price_file(block_pricer: BlockPricer, reader: Reader) -> Iterator[PricedBlock]:
    if reader.file.path.stat().st_size * block_pricer.relative_cost > WORTH_WORKERS_BYTES:
        yield from map_in_workers(block_pricer.price, block_pricer.blocks(reader))
    else:
        yield from map(block_pricer.price, block_pricer.blocks(reader))
