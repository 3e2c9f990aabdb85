"""A table through a version, in this process: the command's rows, gathered into one frame."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from pricetree._messages import note
from pricetree._tables import Table
from pricetree_models.errors import BadFile, listed
from pricetree_models.explain.review import require_price_model
from pricetree_models.file_review import REVIEW_COLUMNS, review_block
from pricetree_models.read.files import Block
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import Reader, open_reader
from pricetree_models.schema.columns import Columns
from pricetree_models.score.file_output import prediction_columns, prediction_table
from pricetree_models.score.file_pricing import price_chunk
from pricetree_models.score.table_writer import as_frame
from pricetree_models.served import ServedModel

_TOTALS = "The row was passed over as totals."


def predict_table(served: ServedModel, table: Table, options: ReadOptions, coverage: float) -> Any:
    card = served.version.card
    if table.is_empty_list:
        return []
    with open_reader(table.location, card.fields, options, with_target=False) as reader:

        def price(block: Block) -> Columns:
            return prediction_table(price_chunk(served, block.parse(reader.conventions), coverage))

        return _answer(table, reader, price, prediction_columns(card.bands), "priced")


def review_table(served: ServedModel, table: Table, options: ReadOptions, coverage: float) -> Any:
    card = served.version.card
    require_price_model(card)
    if table.is_empty_list:
        return []
    with open_reader(table.location, card.fields, options, with_target=True) as reader:

        def review(block: Block) -> Columns:
            return review_block(served, block, reader.conventions, coverage).table

        return _answer(table, reader, review, REVIEW_COLUMNS, "reviewed")


def _answer(
    table: Table, reader: Reader, answer_block: Callable[[Block], Columns], types: dict[str, type], done: str
) -> Any:
    """`types` are those of the answer's columns, and `done` is what becomes of a good row."""
    if reader.passed_over:
        note(f"Columns passed over: {listed(reader.passed_over)}.")
    for message in reader.notes:
        note(message)
    frames = [pl.DataFrame(schema=types)]
    numbers = [np.empty(0, int)]
    for block in reader.blocks():
        frames.append(as_frame(answer_block(block), types))
        numbers.append(block.numbers)
    answer = pl.concat(frames, rechunk=True)
    if answer.height and not answer["error"].has_nulls():
        raise BadFile(f"No listing could be {done}. The first: {answer['error'][0]}")
    if table.in_memory and reader.file.totals_notes():
        answer = _with_totals_rows(answer, np.concatenate(numbers) - reader.file.table.first_row, reader)
    return table.give_back(answer)


def _with_totals_rows(answer: pl.DataFrame, places: np.typing.NDArray[Any], reader: Reader) -> pl.DataFrame:
    """The reader leaves those out, but an answer must line up with the caller's frame."""
    rows = pl.scan_parquet(reader.file.path, glob=False).select(pl.len()).collect().item()
    totals = pl.DataFrame({"error": [_TOTALS]})
    taken = np.full(rows, answer.height)  # (rows,): the row of the answer for each, or else that of `totals`.
    taken[places] = np.arange(answer.height)
    return pl.concat([answer, totals], how="diagonal")[taken]
