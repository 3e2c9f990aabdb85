"""Prices a whole file in bounded memory: one row out for each listing in, in order."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import orjson

from pricetree_models.errors import BadListing, Fault
from pricetree_models.read.files import Reader
from pricetree_models.score.answers import Prediction
from pricetree_models.score.pricer import Pricer
from pricetree_models.store.card import Card

Priced = list[tuple[Any, Prediction | BadListing]]
"""Each listing's id, and its prediction or what is wrong with it."""

_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)\s*[=+\-@]|[\t\r]").match


def price_chunks(pricer: Pricer, reader: Reader, coverage: float) -> Iterator[Priced]:
    id_field = pricer.validator.schema.roles.get("id")
    for chunk in reader.chunks():
        results = pricer.predict_many(chunk.records, coverage=coverage)
        for place, why in chunk.broken.items():
            results[place] = BadListing(Fault(None, "broken_row", why))
        ids = [record.get(id_field.name) for record in chunk.records] if id_field else [None] * len(results)
        yield list(zip(ids, results, strict=True))


def write_csv(card: Card, chunks: Iterable[Priced], file: IO[str]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    probabilities = [f"probability_{band}" for band in card.bands]
    writer.writerow(["id", "estimate", "low", "high", "category", *probabilities, "currency", "warnings", "error"])
    labels, blanks = {band: as_text(band) for band in card.bands}, [None] * (len(card.bands) + 6)

    def row(id_: Any, result: Prediction | BadListing) -> list[Any]:
        id_ = as_text(id_) if isinstance(id_, str) else id_
        if isinstance(result, BadListing):
            return [id_, *blanks, as_text(str(result))]
        price, category, warnings = result["price"], result["category"], result["warnings"]
        prices = (price["estimate"], price["low"], price["high"]) if price else (None, None, None)
        notes = " ".join(f"{warning['code']}:{warning['field']}" for warning in warnings) if warnings else None
        return [
            id_,
            *prices,
            labels[category["label"]],
            *category["probabilities"].values(),
            card.currency,
            notes,
            None,
        ]

    for chunk in chunks:
        writer.writerows([row(*priced) for priced in chunk])


def write_json_lines(card: Card, chunks: Iterable[Priced], file: IO[str]) -> None:
    for chunk in chunks:
        for id_, result in chunk:
            line = (
                {"id": str(id_) if id_ is not None else None, "error": str(result)}
                if isinstance(result, BadListing)
                else result
            )
            file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE).decode())


def as_text(cell: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it as a formula."""
    return f"'{cell}" if _FORMULA(cell) else cell
