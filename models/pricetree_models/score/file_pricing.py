"""Prices a whole file in bounded memory: one row out for each listing in, in order."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import orjson

from pricetree_models.errors import BadListing, Fault
from pricetree_models.garbage import collect_rarely
from pricetree_models.read.conventions import Conventions
from pricetree_models.read.files import Block
from pricetree_models.read.reader import Reader
from pricetree_models.score.answers import Prediction
from pricetree_models.score.pricer import Pricer
from pricetree_models.store.archive import unpack

WORTH_WORKERS_BYTES = 2**24  # A smaller file is priced before other processes would have started.
_MOST_WORKERS = 8  # One reader cannot feed more.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)\s*[=+\-@]|[\t\r]").match
_Result = Prediction | BadListing


@dataclass(frozen=True)
class Priced:
    text: str
    rows: int
    errors: list[str]


@dataclass
class BlockPricer:
    """All that pricing one file's blocks takes, small enough to send to another process."""

    archive: bytes
    conventions: Conventions
    coverage: float
    as_json: bool

    @cached_property
    def _pricer(self) -> Pricer:
        return Pricer(unpack(self.archive))

    def header(self, bands: list[str]) -> str:
        chances = [f"probability_{band}" for band in bands]
        return (
            ""
            if self.as_json
            else _csv([["id", "estimate", "low", "high", "category", *chances, "currency", "warnings", "error"]])
        )

    def price(self, block: Block) -> Priced:
        chunk, id_field = block.parse(self.conventions), self._pricer.validator.schema.roles.get("id")
        results = self._pricer.predict_many(chunk.records, coverage=self.coverage)
        for place, why in chunk.broken.items():
            results[place] = BadListing(Fault(None, "broken_row", why))
        name = id_field.name if id_field else ""
        rows = zip([record.get(name) for record in chunk.records], results, strict=True)
        text = "".join(_json_line(*row) for row in rows) if self.as_json else _csv(self._cells(rows))
        return Priced(text, len(results), [str(result) for result in results if isinstance(result, BadListing)])

    def _cells(self, rows: Iterator[tuple[Any, _Result]]) -> list[list[Any]]:
        card, lines = self._pricer.version.card, []
        labels, blanks, currency = (
            {band: as_text(band) for band in card.bands},
            [None] * (len(card.bands) + 6),
            card.currency,
        )
        for id_, result in rows:
            id_ = as_text(id_) if isinstance(id_, str) else id_
            if isinstance(result, BadListing):
                lines.append([id_, *blanks, as_text(str(result))])
                continue
            price, category, warnings = result["price"], result["category"], result["warnings"]
            prices = (price["estimate"], price["low"], price["high"]) if price else (None, None, None)
            notes = " ".join(f"{warning['code']}:{warning['field']}" for warning in warnings) if warnings else None
            lines.append(
                [id_, *prices, labels[category["label"]], *category["probabilities"].values(), currency, notes, None]
            )
        return lines


def price_file(block_pricer: BlockPricer, reader: Reader) -> Iterator[Priced]:
    blocks = reader.blocks()
    if reader.file.path.stat().st_size > WORTH_WORKERS_BYTES:
        from joblib.externals import loky

        if (workers := min(loky.cpu_count(), _MOST_WORKERS)) > 1:
            # Not joblib's Parallel: its results would pile up in memory behind a slow reader of the output.
            with loky.ProcessPoolExecutor(workers, initializer=_adopt, initargs=(block_pricer,), timeout=60) as pool:
                waiting = deque(pool.submit(_price, block) for block in islice(blocks, 3 * workers))
                while waiting:
                    yield waiting.popleft().result()
                    waiting.extend(pool.submit(_price, block) for block in islice(blocks, 1))
    yield from map(block_pricer.price, blocks)


_ADOPTED: list[BlockPricer] = []


def _adopt(block_pricer: BlockPricer) -> None:
    collect_rarely()
    _ADOPTED.append(block_pricer)


def _price(block: Block) -> Priced:
    return _ADOPTED[0].price(block)


def _csv(lines: list[list[Any]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(lines)
    return text.getvalue()


def _json_line(id_: Any, result: _Result) -> str:
    line = {"id": None if id_ is None else str(id_), "error": str(result)} if isinstance(result, BadListing) else result
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE).decode()


def as_text(cell: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it as a formula."""
    return f"'{cell}" if _FORMULA(cell) else cell
