"""How each band or label fares, from the confusion matrix."""

from typing import NamedTuple

from pricetree_models.store.card import Card


class ClassResult(NamedTuple):
    label: str
    rows: int
    recall: float | None
    """The share of its rows that get it. None if it has no rows."""
    precision: float | None
    """The share of the rows given it that have it. None if no row is."""
    mistaken_for: str | None
    """The commonest wrong answer."""


def class_results(card: Card) -> list[ClassResult]:
    """In the order of the bands."""
    confusion = card.evaluation.overall.category.confusion  # (actual, predicted)
    results = []
    for index, (label, counts) in enumerate(zip(card.bands, confusion, strict=True)):
        rows = sum(counts)
        answered = sum(row[index] for row in confusion)
        mistakes = {other: count for other, count in zip(card.bands, counts, strict=True) if count and other != label}
        result = ClassResult(
            label=label,
            rows=rows,
            recall=counts[index] / rows if rows else None,
            precision=counts[index] / answered if answered else None,
            mistaken_for=max(mistakes, key=mistakes.__getitem__, default=None),
        )
        results.append(result)
    return results
