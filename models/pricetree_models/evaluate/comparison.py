"""Two versions on one file: how far their answers lie apart, and their errors where the file has prices."""

from collections.abc import Set
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadFile, BadOption
from pricetree_models.evaluate.gate.card_rules import activity_given_up, have_one_target
from pricetree_models.evaluate.paired import are_as_if_unseen, are_held_out_alike, paired_errors
from pricetree_models.evaluate.placeholders import are_ordinary
from pricetree_models.evaluate.priced_file import PricedFile, PricedRows, target_values
from pricetree_models.progress import Progress, no_progress
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import Reader, no_target_note, open_reader, reader_with_any_target, reads_target
from pricetree_models.read.sources.locations import Location
from pricetree_models.record import Record
from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import PairedErrors
from pricetree_models.store.version import Version

_LARGE_MOVE = 0.1
_MAX_MOVERS = 10


class Mover(Record):
    row: int
    id: str | None
    first: float
    second: float
    change: float | None
    """The second estimate over the first, less 1."""
    actual: float | None


class Moves(Record):
    """From the first version's answers to the second's. Relative moves are null unless the target is positive."""

    median: float | None = None
    """With its sign, so it says whether prices rise or fall."""
    median_size: float | None = None
    over_10: float | None = None
    """The share of rows that move by more than 10%, up or down."""
    other_category: float
    """The share of rows whose category changes."""
    largest: list[Mover] = []


class FileErrors(Record):
    measure: str
    overall: PairedErrors
    without_placeholders: PairedErrors | None
    """Null where there are none."""
    as_if_unseen: PairedErrors | None
    """Without placeholders, on the rows that neither version answers with knowledge of the host's prices."""


class Comparison(Record):
    rows_read: int
    rows_compared: int
    """Those that both versions answer."""
    refused: tuple[int, int]
    """By the first version, and by the second."""
    moves: Moves
    errors: FileErrors | None
    notes: list[str]


class _Answers(NamedTuple):
    """What is kept of each row that one version priced. Each is `(rows,)`, in the file's order."""

    numbers: Array
    """As a spreadsheet shows them."""
    ids: Array
    """Texts, empty for a row without one."""
    hosts: Array
    """The fingerprint of the host's id, or else of the row's own, or NaN."""
    actual: Array
    """The file's target: a number, or a label's fingerprint. NaN where it has none that can be used."""
    answers: Array
    """The estimate, or the fingerprint of a label target's answer."""
    labels: Array
    """The index of the band or class."""
    as_if_unseen: Array


def compare_on_file(
    first: Version, second: Version, location: Location, options: ReadOptions, progress: Progress = no_progress
) -> Comparison:
    """Each version reads the file through its own schema, and answers as `predict` would."""
    _require_comparable(first.card, second.card)
    schema = first.card.fields
    with open_reader(location, schema, options, with_target=False) as opened:
        reader = reader_with_any_target(opened.file, schema)
        before, rows_read = _answers(first, reader, progress)
        now, _ = _answers(second, reader_with_any_target(opened.file, second.card.fields), progress)
        given_up = activity_given_up(first.card, second.card) if reads_target(reader, schema) else set()
        on_equal_terms = _answers(first, reader, progress, without=given_up)[0] if given_up else before

    refused = (rows_read - len(before.numbers), rows_read - len(now.numbers))
    errors = _errors(first, second, *_on_common_rows(on_equal_terms, now, opened.file.name))
    before, now = _on_common_rows(before, now, opened.file.name)
    notes = list(reader.notes)
    if not reads_target(reader, schema):
        notes.append(no_target_note(schema))
    elif errors is None:
        notes.append(f"No row that both versions answer has a usable {schema.target.name}, so no error is measured.")
    elif errors.as_if_unseen is None:
        notes.append("No row is known to be new to both versions. One that was trained on these rows is flattered.")
    if errors and given_up:
        notes.append("For its errors, the first version does without the activity fields too.")
    return Comparison(
        rows_read=rows_read,
        rows_compared=len(before.answers),
        refused=refused,
        moves=_moves(first, second, before, now),
        errors=errors,
        notes=notes,
    )


def _on_common_rows(before: _Answers, now: _Answers, file_name: str) -> tuple[_Answers, _Answers]:
    _, rows_before, rows_now = np.intersect1d(before.numbers, now.numbers, assume_unique=True, return_indices=True)
    if not len(rows_before):
        raise BadFile(f"{file_name}: no row could be priced by both versions. Are they of one market?")
    return _Answers(*(column[rows_before] for column in before)), _Answers(*(column[rows_now] for column in now))


def _answers(
    version: Version, reader: Reader, progress: Progress, without: Set[str] = frozenset()
) -> tuple[_Answers, int]:
    """With the number of rows that were read. Raises if the version refuses every one."""
    priced_file = PricedFile(version, reader, progress, without)
    parts = [_answers_of_block(version, rows) for rows in priced_file.blocks() if len(rows.numbers)]
    if not parts:
        why = priced_file.first_error or "The file has no rows."
        raise BadFile(f"{reader.file.name}: no row could be priced. {why}")
    return _Answers(*map(np.concatenate, zip(*parts, strict=True))), priced_file.rows_read


def _answers_of_block(version: Version, rows: PricedRows) -> _Answers:
    schema = version.card.fields
    if version.predictor.target.numeric:
        answers = rows.scored.estimates.copy()
    else:
        answers = target_values(schema.target, version.card.bands)[rows.scored.labels]
    hosts = np.full(len(answers), np.nan)
    for role in ("host", "id"):
        if role in schema.roles:
            hosts = np.where(np.isnan(hosts), rows.batch.values[:, schema.slot_of(role)], hosts)
    return _Answers(
        numbers=rows.numbers,
        ids=np.array([id_ or "" for id_ in rows.ids], np.dtypes.StringDType()),
        hosts=hosts,
        actual=target_values(schema.target, rows.targets),
        answers=answers,
        labels=rows.scored.labels,
        as_if_unseen=are_as_if_unseen(version, rows.batch.values),
    )


def _require_comparable(first: Card, second: Card) -> None:
    way_out = "so their answers cannot be compared. Leave the file out to set the versions side by side."
    if not have_one_target(first, second):
        targets = [f"the {card.fields.target.kind} {card.fields.target.name}" for card in (first, second)]
        raise BadOption(f"The versions predict {' and '.join(targets)}, {way_out}")
    if first.currency and second.currency and first.currency != second.currency:
        raise BadOption(f"The versions answer in {first.currency} and in {second.currency}, {way_out}")


def _are_positive(first: Version, second: Version) -> bool:
    return first.predictor.target.log and second.predictor.target.log


def _moves(first: Version, second: Version, before: _Answers, now: _Answers) -> Moves:
    second_bands = second.card.bands
    in_second = np.array([second_bands.index(band) if band in second_bands else -1 for band in first.card.bands])
    other_category = (in_second[before.labels] != now.labels).mean()
    if not first.predictor.target.numeric:
        return Moves(other_category=other_category)
    if not _are_positive(first, second):
        largest = _largest(np.abs(now.answers - before.answers), before, now, changes=None)
        return Moves(other_category=other_category, largest=largest)
    ratios = now.answers / before.answers
    changes = ratios - 1
    return Moves(
        median=np.median(changes),
        median_size=np.median(np.abs(changes)),
        over_10=(np.abs(changes) > _LARGE_MOVE).mean(),
        other_category=other_category,
        largest=_largest(np.abs(np.log(ratios)), before, now, changes),  # Halving is as large a move as doubling.
    )


def _largest(sizes: Array, before: _Answers, now: _Answers, changes: Array | None) -> list[Mover]:
    return [
        Mover(
            row=before.numbers[row],
            id=before.ids[row] or None,
            first=before.answers[row],
            second=now.answers[row],
            change=None if changes is None else changes[row],
            actual=None if np.isnan(before.actual[row]) else before.actual[row],
        )
        for row in np.argsort(-sizes, kind="stable")[:_MAX_MOVERS]
        if sizes[row] > 0
    ]


def _errors(first: Version, second: Version, before: _Answers, now: _Answers) -> FileErrors | None:
    rows = np.flatnonzero(~np.isnan(before.actual))
    if not len(rows):
        return None
    actual = before.actual[rows]
    answers = np.stack([before.answers[rows], now.answers[rows]])  # (versions, rows)
    is_ordinary = np.ones(len(rows), bool)
    if not first.predictor.target.numeric:
        measure = "share of wrong labels"
        errors = (answers != actual).astype(float)
    elif _are_positive(first, second) and actual.min() > 0:
        measure = "log error"
        errors = np.abs(np.log(answers / actual))
        is_ordinary = are_ordinary(np.log(actual), first.card.fields.policy)
    else:
        measure = "MAE"
        errors = np.abs(answers - actual)

    # A row that names no host is one of its own. No fingerprint has a fraction.
    hosts = np.where(np.isnan(before.hosts[rows]), rows + 0.5, before.hosts[rows])
    is_fair = is_ordinary & before.as_if_unseen[rows] & now.as_if_unseen[rows]
    is_fair &= are_held_out_alike(first.card, second.card)

    def paired(chosen: Array) -> PairedErrors:
        return paired_errors(errors[0, chosen], errors[1, chosen], hosts[chosen])

    return FileErrors(
        measure=measure,
        overall=paired(np.arange(len(rows))),
        without_placeholders=None if is_ordinary.all() else paired(is_ordinary),
        as_if_unseen=paired(is_fair) if is_fair.any() else None,
    )
