"""A table through a version, in this process: the command's rows, gathered into one frame."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from pricetree._messages import note
from pricetree._tables import Table
from pricetree_models.arrays import Array
from pricetree_models.errors import BadFile, listed
from pricetree_models.explain.review import require_price_model
from pricetree_models.file_calendar import CALENDAR_COLUMNS, calendar_block, calendar_blocks
from pricetree_models.file_explanation import explain_chunk, explanation_columns
from pricetree_models.file_review import REVIEW_COLUMNS, review_block
from pricetree_models.read.blocks import Block
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import Reader, open_reader
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.schema.columns import Columns
from pricetree_models.schema.stay import Stay
from pricetree_models.schema.task import Task
from pricetree_models.score.file_output import prediction_columns, prediction_table
from pricetree_models.score.file_pricing import price_chunk
from pricetree_models.score.table_writer import as_frame
from pricetree_models.served import ServedModel

_TOTALS = "The row was passed over as totals."


class _Question(NamedTuple):
    """What is asked of each block of a table."""

    answer: Callable[[Block, Conventions], Columns]
    types: dict[str, type]
    """Of the answer's columns."""
    done: str = "priced"
    """What becomes of a good row."""
    with_target: bool = False
    blocks: Callable[[Reader], Iterable[Block]] = Reader.blocks
    rows_each: int = 1
    """Rows of the answer for each listing."""


def predict_table(served: ServedModel, table: Table, options: ReadOptions, coverage: float) -> Any:
    def price(block: Block, conventions: Conventions) -> Columns:
        return prediction_table(price_chunk(served, block.parse(conventions), coverage))

    return _ask(served, table, options, _Question(price, prediction_columns(served.version.card.bands)))


def explain_table(served: ServedModel, table: Table, options: ReadOptions, target: Task | None, coverage: float) -> Any:
    task = served.task(target)

    def explain(block: Block, conventions: Conventions) -> Columns:
        return explain_chunk(served, block.parse(conventions), task, coverage)

    return _ask(served, table, options, _Question(explain, explanation_columns(served.version), done="explained"))


def review_table(served: ServedModel, table: Table, options: ReadOptions, coverage: float) -> Any:
    def review(block: Block, conventions: Conventions) -> Columns:
        return review_block(served, block, conventions, coverage).table

    require_price_model(served.version.card)
    return _ask(served, table, options, _Question(review, REVIEW_COLUMNS, done="reviewed", with_target=True))


def calendar_table(served: ServedModel, table: Table, options: ReadOptions, stay: Stay, coverage: float) -> Any:
    def price(block: Block, conventions: Conventions) -> Columns:
        return calendar_block(served, block, conventions, stay, coverage).table

    for warning in served.stay_pricer.plan(stay).warnings:
        note(warning["message"])
    blocks = partial(calendar_blocks, stay=stay)
    return _ask(served, table, options, _Question(price, CALENDAR_COLUMNS, blocks=blocks, rows_each=stay.nights))


def _ask(served: ServedModel, table: Table, options: ReadOptions, question: _Question) -> Any:
    if table.is_empty_list:
        return []
    with open_reader(table.location, served.version.card.fields, options, question.with_target) as reader:
        if reader.passed_over:
            note(f"Columns passed over: {listed(reader.passed_over)}.")
        for message in reader.notes:
            note(message)
        frames = [pl.DataFrame(schema=question.types)]
        numbers = [np.empty(0, int)]
        for block in question.blocks(reader):
            frames.append(as_frame(question.answer(block, reader.conventions), question.types))
            numbers.append(block.numbers)
        answer = pl.concat(frames, rechunk=True)
        if answer.height and not answer["error"].has_nulls():
            raise BadFile(f"No listing could be {question.done}. The first: {answer['error'][0]}")
        if table.in_memory and reader.file.totals_notes():
            answer = _with_totals_rows(answer, np.concatenate(numbers), reader, question.rows_each)
    return table.give_back(answer, question.rows_each)


def _with_totals_rows(answer: pl.DataFrame, numbers: Array, reader: Reader, rows_each: int) -> pl.DataFrame:
    """The reader leaves those out, but an answer must line up with its frame. `numbers` are the other rows'."""
    rows = pl.scan_parquet(reader.file.path, glob=False).select(pl.len()).collect().item()
    totals = pl.DataFrame({"error": [_TOTALS]})
    taken = np.full((rows, rows_each), answer.height)  # The answer's row for each, or else that of `totals`.
    taken[numbers - reader.file.table.first_row] = np.arange(answer.height).reshape(-1, rows_each)
    return pl.concat([answer, totals], how="diagonal")[taken.ravel()]
