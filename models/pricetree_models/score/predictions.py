"""The predictions for many listings, by column."""

from dataclasses import dataclass, replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadListing
from pricetree_models.estimators.ranges import PERCENTILES
from pricetree_models.estimators.scored import ESTIMATE, FIRST_PERCENTILE, HIGH, LOW, Scored
from pricetree_models.schema.columns import MISSING_CODE, Coded, Column, as_coded, only_where
from pricetree_models.score.answers import Category, Prediction, Price

_PERCENTILE_KEYS = tuple(map(str, PERCENTILES))


@dataclass(frozen=True)
class Predictions:
    """One row for each listing, in order."""

    scored: Scored
    """A refused row has NaN for its prices and probabilities, and MISSING_CODE for its label."""
    warnings: Coded
    """Each value is a list of `Caution`, which rows share. A row without warnings has MISSING_CODE."""
    errors: dict[int, BadListing]
    """By row, for those that were refused."""
    ids: Coded
    """Each listing's own, if it gave one. A refused row has it too."""
    given: dict[str, Column]
    """The listings' own fields, validated. In a refused row they may be incomplete."""
    bands: list[str]
    """What the labels of `scored` stand for."""
    coverage: float
    currency: str | None

    def __len__(self) -> int:
        return len(self.scored.labels)

    def refusing(self, errors: dict[int, BadListing]) -> "Predictions":
        """With these errors, by row, in place of what those rows had."""
        if not errors:
            return self
        is_kept = np.ones(len(self), bool)
        is_kept[list(errors)] = False
        return replace(
            self,
            scored=with_gaps(self.scored.take(is_kept), is_kept),
            warnings=as_coded(only_where(self.warnings, is_kept)),
            errors=dict(sorted((self.errors | errors).items())),
        )

    def answers(self) -> list[Prediction | BadListing]:
        """Each row as `Pricer.predict` gives it. A refused row's error stands in its place."""
        predictions = answers_of(self.scored, self.bands, self.coverage, self.currency)
        for row, warnings in self.warnings.items():
            predictions[row]["warnings"] += warnings
        for row, id_ in self.ids.items():
            predictions[row]["id"] = id_
        results: list[Prediction | BadListing] = list(predictions)
        for row, error in self.errors.items():
            results[row] = error
        return results


def answers_of(scored: Scored, bands: list[str], coverage: float, currency: str | None) -> list[Prediction]:
    """As yet without warnings or ids. The loop calls no helper, since a batch runs it thousands of times."""
    predictions: list[Prediction] = []
    for prices, label, probabilities in zip(
        scored.prices.tolist(), scored.labels.tolist(), scored.probabilities.tolist(), strict=True
    ):
        price: Price | None = None
        if prices:
            price = {
                "estimate": prices[ESTIMATE],
                "low": prices[LOW],
                "high": prices[HIGH],
                "coverage": coverage,
                "currency": currency,
            }
            if len(prices) > FIRST_PERCENTILE:
                price["percentiles"] = dict(zip(_PERCENTILE_KEYS, prices[FIRST_PERCENTILE:], strict=True))
        by_band = dict(zip(bands, probabilities))  # noqa: B905  # A keyword would double the cost of `zip`.
        category: Category = {"label": bands[label], "probabilities": by_band}
        predictions.append({"price": price, "category": category, "warnings": []})
    return predictions


def with_gaps(scored: Scored, is_priced: Array) -> Scored:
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
