"""What `Pricer.price` gives: the predictions for some listings, which can be read as answers or by column."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Batch, Tabulator
from pricetree_models.encode.encoder import Encoded
from pricetree_models.errors import BadListing
from pricetree_models.estimators.ranges import PERCENTILES
from pricetree_models.estimators.scored import FIRST_PERCENTILE, Scored
from pricetree_models.schema.columns import MISSING_CODE, Coded, Column, as_coded, only_where
from pricetree_models.schema.fields import Listing
from pricetree_models.score.answers import Prediction, Price
from pricetree_models.score.prediction_columns import PredictionColumns
from pricetree_models.store.card import Card

Result = TypeVar("Result")

_PERCENTILE_KEYS = tuple(map(str, PERCENTILES))


class Checked(Protocol):
    """Listings after validation and the domain check. Each was either accepted, or refused with an error."""

    rows: int
    errors: dict[int, BadListing]
    """By row, in order."""

    # These are about the accepted listings, in order.

    def batches(self, tabulate: Tabulator) -> Iterable[Batch]:
        """One or more."""

    def given_by_row(self) -> list[Listing]: ...

    def add_warnings_and_ids(self, predictions: list[Prediction]) -> None: ...

    # These have a row for every listing.

    def given_by_column(self) -> dict[str, Column]: ...

    def warnings(self) -> Coded: ...

    def ids(self) -> Coded:
        """A refused listing keeps its id as it came, since that may be what is wrong with it."""


@dataclass(slots=True)
class ScoredBatch:
    """Accepted listings that were scored together, at each stage."""

    batch: Batch
    encoded: Encoded
    scored: Scored
    further: dict[object, Sequence[Any]] = field(default_factory=dict)
    """What `Priced.own_part` has worked out."""


@dataclass(slots=True)
class Priced:
    """One listing with its prediction. The questions of `ServedModel` start from this."""

    given: Listing
    """Its own fields, validated."""
    prediction: Prediction
    scored_batch: ScoredBatch
    row: int
    """Its place in `scored_batch`."""

    @property
    def encoded(self) -> Encoded:
        """Its own row."""
        rows, folds = self.scored_batch.encoded
        own = slice(self.row, self.row + 1)
        return Encoded(rows[own], folds[own])

    def own_part(self, for_all: Callable[[Encoded, Scored], Sequence[Result]]) -> Result:
        """Of work that is quicker for many rows at once. The first to ask has it done for its whole batch."""
        batch = self.scored_batch
        results = batch.further.get(for_all)
        if results is None:
            results = for_all(batch.encoded, batch.scored)
            batch.further[for_all] = results
        return results[self.row]


@dataclass(slots=True)
class Predictions:
    card: Card
    coverage: float
    checked: Checked
    batches: list[ScoredBatch]
    errors: dict[int, BadListing]
    """By row, in order: those of the checks, and any that `refusing` added."""

    def __len__(self) -> int:
        return self.checked.rows

    def refusing(self, errors: dict[int, BadListing]) -> "Predictions":
        """With these errors, by row, in place of what those rows had."""
        return replace(self, errors=dict(sorted((self.errors | errors).items())))

    def answers(self) -> list[Prediction | BadListing]:
        """As the API gives them, in order. A refused listing's error stands in its place."""
        return self._among_errors(self._answers_of_accepted())

    def each(self) -> list[Priced | BadListing]:
        """The same, with all that a further question needs."""
        answers = iter(self._answers_of_accepted())
        given = iter(self.checked.given_by_row())
        priced = []
        for scored_batch in self.batches:
            for row in range(len(scored_batch.batch.values)):
                priced.append(Priced(next(given), next(answers), scored_batch, row))
        return self._among_errors(priced)

    def columns(self) -> PredictionColumns:
        """For tables, tensors and the log."""
        checked = self.checked
        scored = Scored.concatenate([batch.scored for batch in self.batches])
        warnings = checked.warnings()
        if self.errors:
            is_priced = self._is_spared_by(self.errors)
            was_scored = self._is_spared_by(checked.errors)
            scored = _with_gaps(scored.take(is_priced[was_scored]), is_priced)
            warnings = as_coded(only_where(warnings, is_priced))
        return PredictionColumns(
            scored,
            warnings,
            self.errors,
            checked.ids(),
            checked.given_by_column(),
            self.card.bands,
            self.coverage,
            self.card.currency,
        )

    def batch_of(self, is_wanted: Array) -> Batch:
        """The values and tokens of some listings that were priced. `is_wanted` has a flag for every listing."""
        whole = Batch.join([one.batch for one in self.batches])
        was_scored = self._is_spared_by(self.checked.errors)
        return whole.take(np.flatnonzero(is_wanted[was_scored]))

    def _is_spared_by(self, errors: dict[int, BadListing]) -> Array:
        """(rows,)."""
        is_spared = np.ones(len(self), bool)
        is_spared[list(errors)] = False
        return is_spared

    def _answers_of_accepted(self) -> list[Prediction]:
        answers: list[Prediction] = []
        for batch in self.batches:
            answers += _as_answers(batch.scored, self.card.bands, self.coverage, self.card.currency)
        self.checked.add_warnings_and_ids(answers)
        return answers

    def _among_errors(self, of_accepted: list[Result]) -> list[Result | BadListing]:
        results: list[Result | BadListing] = list(of_accepted)
        if self.errors:
            for row, error in self.checked.errors.items():
                results.insert(row, error)
            for row, error in self.errors.items():
                results[row] = error
        return results


def _as_answers(scored: Scored, bands: list[str], coverage: float, currency: str | None) -> list[Prediction]:
    """As yet without warnings or ids. They are filled a column at a time, which makes no list for each row."""
    labels = scored.labels.tolist()
    prices: Sequence[Price | None] = _as_prices(scored.prices.T.tolist(), coverage, currency) or [None] * len(labels)
    by_band = _as_objects(bands, scored.probabilities.T.tolist())
    return [
        {"price": price, "category": {"label": bands[label], "probabilities": probabilities}, "warnings": []}
        for price, label, probabilities in zip(prices, labels, by_band, strict=True)
    ]


def _as_prices(columns: list[list[float]], coverage: float, currency: str | None) -> list[Price]:
    """From the columns of `Scored.prices`."""
    prices: list[Price] = [
        {"estimate": estimate, "low": low, "high": high, "coverage": coverage, "currency": currency}
        for estimate, low, high in zip(*columns[:FIRST_PERCENTILE], strict=True)
    ]
    if len(columns) > FIRST_PERCENTILE:
        for price, percentiles in zip(prices, _as_objects(_PERCENTILE_KEYS, columns[FIRST_PERCENTILE:]), strict=True):
            price["percentiles"] = percentiles
    return prices


def _as_objects(keys: Sequence[str], columns: list[list[float]]) -> list[dict[str, float]]:
    objects: list[dict[str, float]] = [{} for _ in columns[0]]
    for key, column in zip(keys, columns, strict=True):
        for row, value in enumerate(column):
            objects[row][key] = value
    return objects


def _with_gaps(scored: Scored, is_priced: Array) -> Scored:
    """From the priced rows to all of them."""
    rows = len(is_priced)
    whole = Scored(
        prices=np.full((rows, scored.prices.shape[1]), np.nan),
        labels=np.full(rows, MISSING_CODE),
        probabilities=np.full((rows, scored.probabilities.shape[1]), np.nan),
    )
    whole.prices[is_priced] = scored.prices
    whole.labels[is_priced] = scored.labels
    whole.probabilities[is_priced] = scored.probabilities
    return whole
