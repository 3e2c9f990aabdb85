"""A stored version against newer listings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import label_code
from pricetree_models.errors import BadFile, BadOption, listed, shown
from pricetree_models.estimators.scored import Scored
from pricetree_models.evaluate.baselines import BaselineAnswers, Baselines
from pricetree_models.evaluate.drift import Drift, Histograms
from pricetree_models.evaluate.outcomes import Outcomes
from pricetree_models.evaluate.paired import are_recognised
from pricetree_models.evaluate.placeholders import are_ordinary
from pricetree_models.evaluate.priced_file import PricedFile, target_values
from pricetree_models.progress import Progress, no_progress
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.read_report import ReadReport
from pricetree_models.read.reader import no_target_note, open_reader, reader_with_any_target
from pricetree_models.read.sources.locations import Location
from pricetree_models.record import Record
from pricetree_models.schema.fields import Field
from pricetree_models.schema.policy import Policy
from pricetree_models.store.evaluation import Scores
from pricetree_models.store.version import Version
from pricetree_models.wording import figure


@dataclass(frozen=True)
class Thresholds:
    """Past either, a version is due for retraining."""

    error: float | None = None
    """Without placeholders: the log error, or else the mean absolute error, or the share of wrong labels."""
    drift: float | None = None
    """The population stability index of any field."""

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not (isinstance(limit, Real) and 0 <= float(limit) < math.inf):
                raise BadOption(
                    f"The limit on {name} must be a number from 0 up, such as 0.25, and not {shown(limit)}."
                )


NO_THRESHOLDS = Thresholds()


class DriftReport(Record):
    data: ReadReport
    overall: Scores | None = None
    """Null for a file without prices, as are the next three."""
    without_placeholders: Scores | None = None
    """Null where there are none."""
    seen_hosts: Scores | None = None
    """Listings whose host or id was in training."""
    unseen_hosts: Scores | None = None
    at_training: Scores
    """The stored evaluation, to set beside `unseen_hosts`."""
    at_training_without_placeholders: Scores | None
    drift: list[Drift]
    exceeded: list[str] = []
    """A sentence for each threshold that was exceeded."""


def evaluate_on_file(
    version: Version,
    location: Location,
    options: ReadOptions,
    progress: Progress = no_progress,
    thresholds: Thresholds = NO_THRESHOLDS,
) -> DriftReport:
    """Measures how far each field has drifted, and scores the version if the file has prices."""
    schema = version.card.fields
    # A limit on the error must not pass for want of prices. Reading such a file then fails, and says why.
    needs_target = thresholds.error is not None
    with open_reader(location, schema, options, with_target=needs_target) as opened:
        reader = opened if needs_target else reader_with_any_target(opened.file, schema)
        priced_file = PricedFile(version, reader, progress)
        report = _with_errors(version, priced_file) if priced_file.has_targets else _drift_alone(version, priced_file)
    return report.model_copy(update={"exceeded": _exceeded(report, thresholds)})


def _with_errors(version: Version, priced_file: PricedFile) -> DriftReport:
    card = version.card
    histograms = Histograms(card.fields, version.insights.profiles)
    targets: list[Any] = []
    scored = []
    recognised = []
    for priced in priced_file.blocks():
        rows = priced.with_targets()
        histograms.add_values(card.fields.target, target_values(card.fields.target, rows.targets))
        histograms.add(rows.batch)
        targets += rows.targets
        scored.append(rows.scored)
        recognised.append(are_recognised(version, rows.batch.values))
    data = priced_file.report([])

    outcomes = _outcomes(version, targets, Scored.concatenate(scored))
    is_seen = np.concatenate(recognised)
    return DriftReport(
        data=data,
        overall=outcomes.scores(),
        without_placeholders=_without_placeholders(outcomes, card.fields.policy),
        seen_hosts=outcomes.take(is_seen).scores() if is_seen.any() else None,
        unseen_hosts=None if is_seen.all() else outcomes.take(~is_seen).scores(),
        at_training=card.evaluation.overall,
        at_training_without_placeholders=card.evaluation.without_placeholders,
        drift=histograms.drift(card.data.rows_used),
    )


def _without_placeholders(outcomes: Outcomes, policy: Policy) -> Scores | None:
    if policy.placeholder_ratio is None:
        return None
    is_ordinary = are_ordinary(np.log(outcomes.actual), policy)
    return None if is_ordinary.all() else outcomes.take(is_ordinary).scores()


def _drift_alone(version: Version, priced_file: PricedFile) -> DriftReport:
    """In bounded memory, since a log may be far longer than any training file."""
    card = version.card
    histograms = Histograms(card.fields, version.insights.profiles)
    for priced in priced_file.blocks():
        histograms.add(priced.batch)
    notes = [no_target_note(card.fields)]
    given_only = card.fields.policy.partial_requests
    if given_only:
        notes.append("A request may leave any field out, so drift is that of the values given.")
    return DriftReport(
        data=priced_file.report(notes),
        at_training=card.evaluation.overall,
        at_training_without_placeholders=card.evaluation.without_placeholders,
        drift=histograms.drift(card.data.rows_used, given_only),
    )


def _exceeded(report: DriftReport, thresholds: Thresholds) -> list[str]:
    sentences = []
    scores = report.without_placeholders or report.overall
    if thresholds.error is not None and scores and scores.error > thresholds.error:
        sentences.append(f"The error of {figure(scores.error)} is over the limit of {thresholds.error:g}.")
    if thresholds.drift is not None:
        drifted = [f"{one.field} ({one.psi:.3f})" for one in report.drift if one.exceeds(thresholds.drift)]
        if drifted:
            sentences.append(f"Drift is over the limit of {thresholds.drift:g} for {listed(drifted)}.")
    return sentences


def _outcomes(version: Version, targets: list[Any], scored: Scored) -> Outcomes:
    target = version.predictor.target
    field = version.card.fields.target
    actual = np.array(targets) if target.numeric else _class_indices(field, targets, target.labels)
    answers = BaselineAnswers(*version.insights.baselines)
    return Outcomes(target, actual, scored, Baselines.of([answers] * len(actual)))


def _class_indices(field: Field, actual: list[str], labels: Sequence[str]) -> Array:
    """(rows,): the index of each row's label among the model's."""
    code_of = label_code(field)
    index_of = {code_of(label): index for index, label in enumerate(labels)}
    unknown = [label for label in dict.fromkeys(actual) if code_of(label) not in index_of]
    if unknown:
        raise BadFile(
            f"The model knows no {field.name} {listed(unknown)}, only {listed(labels)}. Train it again with them."
        )
    return np.array([index_of[code_of(label)] for label in actual], float)
