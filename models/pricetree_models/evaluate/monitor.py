"""A stored version against newer listings."""

from collections.abc import Sequence

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import label_code
from pricetree_models.errors import BadFile, listed
from pricetree_models.evaluate.baselines import BaselineAnswers, Baselines
from pricetree_models.evaluate.drift import Drift, drift
from pricetree_models.evaluate.outcomes import Outcomes
from pricetree_models.progress import Progress, no_progress
from pricetree_models.read.collector import Collector
from pricetree_models.read.currencies import stated_currency
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.locations import Location
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.read_report import ReadReport
from pricetree_models.read.reader import open_reader
from pricetree_models.record import Record
from pricetree_models.score.domain_check import DomainCheck
from pricetree_models.store.evaluation import Scores
from pricetree_models.store.version import Version


class DriftReport(Record):
    data: ReadReport
    overall: Scores
    seen_hosts: Scores | None
    """Listings whose host or id was in training."""
    unseen_hosts: Scores | None
    at_training: Scores
    """The stored evaluation, to set beside `unseen_hosts`."""
    drift: list[Drift]


def check_up(
    version: Version, location: Location, options: ReadOptions, progress: Progress = no_progress
) -> DriftReport:
    """Scores the version on a file with prices, and measures how far each field has drifted."""
    card = version.card
    collector = Collector(card.fields, progress, DomainCheck(version).review)
    with open_reader(location, card.fields, options, with_target=True) as reader:
        collector.add(reader)
    dataset = collector.dataset([])
    stated_currency(dataset, card.currency)
    outcomes = _outcomes(version, dataset)
    seen = version.encoder.hosts.recognise(dataset.batch.values)[:, 0] >= 0
    return DriftReport(
        data=dataset.report,
        overall=outcomes.scores(),
        seen_hosts=outcomes.take(seen).scores() if seen.any() else None,
        unseen_hosts=None if seen.all() else outcomes.take(~seen).scores(),
        at_training=card.evaluation.overall,
        drift=drift(dataset, version.insights.profiles, card.data.rows_used),
    )


def _outcomes(version: Version, dataset: Dataset) -> Outcomes:
    target = version.predictor.target
    actual = dataset.target if target.numeric else _class_indices(dataset, target.labels)
    encoded = version.encoder.encode_requests(dataset.batch)
    scored = version.predictor.score(encoded.rows, folds=encoded.folds)
    answers = BaselineAnswers(*version.insights.baselines)
    return Outcomes(target, actual, scored, Baselines.of([answers] * len(actual)))


def _class_indices(dataset: Dataset, labels: Sequence[str]) -> Array:
    """(rows,): the index of each row's label among the model's."""
    field = dataset.schema.target
    code_of = label_code(field)
    index_of = {float(code_of(label)): index for index, label in enumerate(labels)}
    unknown = [label for code, label in dataset.labels(field).items() if code not in index_of]
    if unknown:
        raise BadFile(
            f"The model knows no {field.name} {listed(unknown)}, only {listed(labels)}. Train it again with them."
        )
    return np.array([index_of[code] for code in dataset.target.tolist()], float)
