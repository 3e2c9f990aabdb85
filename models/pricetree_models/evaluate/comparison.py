"""Two versions on one file: how far their answers lie apart, and their errors where the file has prices."""

import numpy as np

from pricetree_models.arrays import Array, count_true
from pricetree_models.errors import BadFile, BadOption
from pricetree_models.evaluate.answered_rows import AnsweredRows, answer_rows
from pricetree_models.evaluate.gate import have_one_target
from pricetree_models.evaluate.paired import are_held_out_alike, paired_errors
from pricetree_models.evaluate.placeholders import are_ordinary
from pricetree_models.progress import Progress, no_progress
from pricetree_models.read.optional_target import no_target_note, reader_with_any_target, reads_target
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.read.sources.locations import Location
from pricetree_models.record import Record
from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import PairedErrors
from pricetree_models.store.version import Version

_LARGE_MOVE = 0.1
_MOST_MOVERS = 10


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


def compare_on_file(
    first: Version, second: Version, location: Location, options: ReadOptions, progress: Progress = no_progress
) -> Comparison:
    """Each version reads the file through its own schema, and answers as `predict` would."""
    _require_comparable(first.card, second.card)
    schema = first.card.fields
    with open_reader(location, schema, options, with_target=False) as opened:
        reader = reader_with_any_target(opened.file, schema)
        before = answer_rows(first, reader, progress)
        now = answer_rows(second, reader_with_any_target(opened.file, second.card.fields), progress)

    is_compared = ~np.isnan(before.answers) & ~np.isnan(now.answers)
    if not is_compared.any():
        raise BadFile(f"{opened.file.name}: no row could be priced by both versions. Are they of one market?")
    refused = (count_true(np.isnan(before.answers)), count_true(np.isnan(now.answers)))
    before = AnsweredRows(*(column[is_compared] for column in before))
    now = AnsweredRows(*(column[is_compared] for column in now))
    errors = _errors(first, second, before, now)
    notes = list(reader.notes)
    if not reads_target(reader, schema):
        notes.append(no_target_note(schema))
    elif errors is None:
        notes.append(f"No row that both versions answer has a usable {schema.target.name}, so no error is measured.")
    elif errors.as_if_unseen is None:
        notes.append("No row is known to be new to both versions. One that was trained on these rows is flattered.")
    return Comparison(
        rows_read=len(is_compared),
        rows_compared=len(before.answers),
        refused=refused,
        moves=_moves(first, second, before, now),
        errors=errors,
        notes=notes,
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


def _moves(first: Version, second: Version, before: AnsweredRows, now: AnsweredRows) -> Moves:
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


def _largest(sizes: Array, before: AnsweredRows, now: AnsweredRows, changes: Array | None) -> list[Mover]:
    return [
        Mover(
            row=before.numbers[row],
            id=before.ids[row] or None,
            first=before.answers[row],
            second=now.answers[row],
            change=None if changes is None else changes[row],
            actual=None if np.isnan(before.actual[row]) else before.actual[row],
        )
        for row in np.argsort(-sizes, kind="stable")[:_MOST_MOVERS]
        if sizes[row] > 0
    ]


def _errors(first: Version, second: Version, before: AnsweredRows, now: AnsweredRows) -> FileErrors | None:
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
