"""Prices a whole file in bounded memory, a block at a time: one row out for each listing in, in order."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from pricetree_models.errors import BadListing, Fault
from pricetree_models.read.conventions import Conventions
from pricetree_models.read.files import Block
from pricetree_models.read.reader import Reader
from pricetree_models.schema.fields import Schema
from pricetree_models.score.file_output import prediction_records, prediction_rows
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

    def price(self, block: Block) -> PricedBlock:
        chunk = block.parse(self.conventions)
        results = self._pricer.predict_many(chunk.records, coverage=self.coverage)
        for index, reason in chunk.broken.items():
            results[index] = BadListing(Fault(None, "broken_row", reason))

        card = self._pricer.version.card
        ids = ids_of(chunk.records, card.fields)
        if self.writer.format == "jsonl":
            rendered = json_lines(prediction_records(ids, results))
        else:
            rendered = self.writer.render(prediction_rows(ids, results, card.bands, card.currency))
        errors = [str(result) for result in results if isinstance(result, BadListing)]
        return PricedBlock(rendered, len(results), errors)


def ids_of(records: list[dict[str, Any]], schema: Schema) -> list[Any]:
    """From the records, so that a row that was refused has its own too."""
    id_field = schema.roles.get("id")
    return [record.get(id_field.name) if id_field else None for record in records]


def price_file(block_pricer: BlockPricer, reader: Reader) -> Iterator[PricedBlock]:
    if reader.file.path.stat().st_size * block_pricer.relative_cost > WORTH_WORKERS_BYTES:
        yield from map_in_workers(block_pricer.price, reader.blocks())
    else:
        yield from map(block_pricer.price, reader.blocks())
