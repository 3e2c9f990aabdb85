"""Prices a whole file in bounded memory, a block at a time: one row out for each listing in, in order."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from pricetree_models.errors import BadListing, Fault
from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.read.blocks import Block, Chunk
from pricetree_models.read.reader import Reader
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.score.file_output import prediction_records, prediction_table
from pricetree_models.score.predictions import Predictions
from pricetree_models.score.pricer import Pricer
from pricetree_models.score.table_writer import TableWriter, json_lines
from pricetree_models.score.worker_pool import map_in_threads, map_in_workers
from pricetree_models.store.archive import unpack

WORTH_THREADS_BYTES = 2**23  # A smaller file has only a block or two.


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
    worth_workers_bytes: ClassVar[int] = 2**28
    """A smaller file is done before other processes would have paid for their start."""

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
    size = reader.file.path.stat().st_size
    blocks = block_pricer.blocks(reader)
    if size > block_pricer.worth_workers_bytes:
        return map_in_workers(block_pricer.price, blocks)
    if size > WORTH_THREADS_BYTES:
        return map_in_threads(block_pricer.price, blocks)
    return map(block_pricer.price, blocks)
