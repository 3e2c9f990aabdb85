"""A candidate's out-of-fold errors, kept until the live version has been tried on the same rows. Never stored."""

from dataclasses import dataclass

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Batch
from pricetree_models.evaluate.outcomes import Outcomes
from pricetree_models.evaluate.paired import are_as_if_unseen, are_held_out_alike, are_recognised, paired_errors
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.lexicon import Lexicon
from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import PairedErrors
from pricetree_models.store.version import Version

_MAX_ROWS = 20_000  # These show a difference far below the gate's floor, and travel lightly from a cluster's worker.


@dataclass(frozen=True)
class HeldOut:
    """Training rows without placeholders. Each array is `(rows,)`."""

    batch: Batch
    log_prices: Array
    errors: Array
    """Of the logarithm, by the fold that never saw the row's host."""
    hosts: Array

    @staticmethod
    def sample(dataset: Dataset, outcomes: Outcomes, hosts: Array, ordinary_rows: Array) -> "HeldOut | None":
        """None for a table, whose ids do not say which rows an earlier version has seen."""
        if not dataset.schema.policy.stable_ids:
            return None
        rows = np.sort(np.random.default_rng(0).permutation(ordinary_rows)[:_MAX_ROWS])
        log_prices = np.log(outcomes.actual[rows])
        return HeldOut(dataset.batch.take(rows), log_prices, outcomes.errors()[rows], hosts[rows])

    def against(self, live: Version, candidate: Card) -> PairedErrors | None:
        """The live version's error and then the candidate's, on those rows where neither has an advantage.

        They hold only what the candidate learnt from, so the live version does without the rest too.
        """
        if not are_held_out_alike(live.card, candidate):
            return None
        batch = _laid_out_for(live.card.fields, self.batch, candidate.fields)
        if batch is None or not are_recognised(live, batch.values).any():
            return None  # With no id in common, the ids have probably been renumbered, and not all hosts replaced.
        rows = np.flatnonzero(are_as_if_unseen(live, batch.values))
        if not len(rows):
            return None
        encoded = live.encoder.encode_requests(batch.take(rows))
        estimates = live.predictor.score(encoded.rows, folds=encoded.folds).estimates
        live_errors = np.abs(np.log(estimates) - self.log_prices[rows])
        return paired_errors(live_errors, self.errors[rows], self.hosts[rows])


def _laid_out_for(wanted: Schema, batch: Batch, given: Schema) -> Batch | None:
    """The batch as another schema orders it. None if that would have coded a value differently, as format 1 does."""
    if not wanted.listings or list(map(_coding, wanted.bags)) != list(map(_coding, given.bags)):
        return None
    values = np.full((len(batch), len(wanted.fields)), np.nan)
    for slot, field in enumerate(wanted.fields):
        if field.name not in given.by_name:
            continue
        if _coding(field) != _coding(given.by_name[field.name]):
            return None
        values[:, slot] = batch.values[:, given.slots[field.name]]
    return Batch(values, batch.tokens, batch.bounds, batch.bags)


def _coding(field: Field) -> tuple[object, ...]:
    """What decides a value's code. Where one version passes over more words, both do without those."""
    lexicon = field.lexicon or Lexicon()
    return field.name, field.kind, field.spelling, field.unit, lexicon.renames, lexicon.variants, lexicon.paired_words
