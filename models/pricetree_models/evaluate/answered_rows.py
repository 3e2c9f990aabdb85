"""What one version answers for each row of a file. The file streams, and a few numbers are kept of each row."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import label_code
from pricetree_models.errors import BadFile, Option
from pricetree_models.evaluate.paired import are_as_if_unseen
from pricetree_models.progress import Progress
from pricetree_models.read.blocks import Block, Chunk
from pricetree_models.read.reader import Reader
from pricetree_models.read.values.currencies import other_currency
from pricetree_models.schema.columns import MISSING_CODE, as_coded, as_list
from pricetree_models.schema.fields import Field
from pricetree_models.score.file_output import id_text
from pricetree_models.score.file_pricing import price_chunk
from pricetree_models.score.pricer import Pricer
from pricetree_models.store.version import Version


class AnsweredRows(NamedTuple):
    """Each is `(rows,)`, in the file's order."""

    numbers: Array
    """As a spreadsheet shows them."""
    ids: Array
    """Texts, empty for a row without one."""
    hosts: Array
    """The fingerprint of the host's id, or else of the row's own, or NaN."""
    actual: Array
    """The file's target: a number, or a label's fingerprint. NaN where it has none that can be used."""
    answers: Array
    """The estimate, or the fingerprint of a label target's answer. NaN where the row was refused."""
    labels: Array
    """The index of the band or class."""
    as_if_unseen: Array


def answer_rows(version: Version, reader: Reader, progress: Progress) -> AnsweredRows:
    """Raises if the version refuses every row."""
    pricer = Pricer(version)
    parts = []
    first_error = None
    rows = 0
    for block in reader.blocks():
        _require_currency(block, reader, version.card.currency)
        part, errors = _answer_chunk(pricer, block.parse(reader.conventions))
        parts.append(part)
        first_error = first_error or next(iter(errors), None)
        rows += len(part.numbers)
        progress(f"Pricing {reader.file.name}", rows, None)
    if all(np.isnan(part.answers).all() for part in parts):
        raise BadFile(f"{reader.file.name}: no row could be priced. {first_error or 'The file has no rows.'}")
    return AnsweredRows(*map(np.concatenate, zip(*parts, strict=True)))


def _require_currency(block: Block, reader: Reader, expected: str | None) -> None:
    cells = block.sound_cells(reader.currency_column) if reader.currency_column else ()
    for cell in cells:
        if code := other_currency(cell, expected):
            raise BadFile(
                f"{reader.file.name}: The currency column says {code}, but the versions' currency is {expected}. "
                "Convert the prices, or pass their column to ",
                Option("ignore"),
                ".",
            )


def _answer_chunk(pricer: Pricer, chunk: Chunk) -> tuple[AnsweredRows, list[str]]:
    """With the reason for each refusal."""
    version = pricer.version
    schema = version.card.fields
    predictions = price_chunk(pricer, chunk)
    labels = predictions.scored.labels
    if version.predictor.target.numeric:
        answers = predictions.scored.estimates.copy()
    else:
        answers = _target_values(schema.target, version.card.bands)[labels]
    answers[labels == MISSING_CODE] = np.nan

    key_names = [schema.roles[role].name for role in ("host", "id") if role in schema.roles]
    count = len(predictions)
    given_keys = {name: chunk.columns[name] for name in key_names if name in chunk.columns}
    key_columns = {name: as_coded(cells, repeats=False).without_none() for name, cells in given_keys.items()}
    keys = np.concatenate([batch.values for batch in pricer.tabulate.of_columns(key_columns, count)])
    hosts = np.full(count, np.nan)
    for name in key_names:
        hosts = np.where(np.isnan(hosts), keys[:, schema.slots[name]], hosts)

    rows = AnsweredRows(
        numbers=chunk.numbers,
        ids=np.array([id_text(one) or "" for one in predictions.ids.tolist()], np.dtypes.StringDType()),
        hosts=hosts,
        actual=_target_values(schema.target, as_list(chunk.columns.get(schema.target.name, [None] * count))),
        answers=answers,
        labels=labels,
        as_if_unseen=are_as_if_unseen(version, keys),
    )
    return rows, list(map(str, predictions.errors.values()))


def _target_values(target: Field, cells: Sequence[Any]) -> Array:
    if target.kind == "label":
        code_of = label_code(target)
        return np.array([code_of(cell) if isinstance(cell, str) else np.nan for cell in cells], float)
    values = np.array([cell if isinstance(cell, float) else np.nan for cell in cells])
    return np.where((target.minimum < values) & (values < target.maximum), values, np.nan)
