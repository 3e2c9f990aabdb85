"""The stored evaluation, from out-of-fold outcomes."""

import numpy as np
from sklearn.metrics import roc_curve

from pricetree_models.arrays import Array
from pricetree_models.evaluate.metrics import Outcomes
from pricetree_models.read.dataset import Dataset
from pricetree_models.store.evaluation import Curve, Scores

LEAST_SEGMENT = 20
MOST_SEGMENTS = 60


def segments(dataset: Dataset, outcomes: Outcomes) -> dict[str, dict[str, Scores]]:
    """The largest first. Bands go by the actual price."""
    schema = dataset.schema
    fields = [schema.by_name[name] for name in schema.policy.segments]
    groupings = {field.name: (dataset.values(field.name), dataset.labels(field)) for field in fields}
    groupings["band"] = (outcomes.classes, dict(enumerate(outcomes.target.labels)))
    found = {}
    for name, (codes, labels) in groupings.items():
        values, counts = np.unique(codes, return_counts=True)
        large = [
            values[at]
            for at in np.argsort(-counts, kind="stable")
            if counts[at] >= LEAST_SEGMENT and values[at] in labels
        ]
        if large:
            found[name] = {labels[code]: outcomes.take(codes == code).scores() for code in large[:MOST_SEGMENTS]}
    return found


def contradictions(outcomes: Outcomes) -> float | None:
    if not outcomes.target.numeric:
        return None
    return float((outcomes.target.classes(outcomes.scored.estimates) != outcomes.labels).mean())


def roc(outcomes: Outcomes) -> list[Curve]:
    curves = []
    for label, hits, chances in _classes(outcomes):
        x, y, _ = roc_curve(hits, chances)
        kept = np.unique(np.searchsorted(x + y, np.linspace(0, 2, 61)).clip(max=len(x) - 1))
        curves.append(curve(label, x[kept], y[kept]))
    return curves


def calibration(outcomes: Outcomes) -> list[Curve]:
    curves = []
    for label, hits, chances in _classes(outcomes):
        tenth = np.minimum(chances * 10, 9).astype(int)
        bins = [tenth == at for at in range(10) if (tenth == at).sum() >= min(10, len(hits) // 10 + 1)]
        curves.append(curve(label, [chances[rows].mean() for rows in bins], [hits[rows].mean() for rows in bins]))
    return curves


def curve(label: str, x: Array | list[float], y: Array | list[float]) -> Curve:
    return Curve(label=label, x=np.round(x, 4).tolist(), y=np.round(y, 4).tolist())


def _classes(outcomes: Outcomes) -> list[tuple[str, Array, Array]]:
    """Each class against the rest. Of two, the second says it all."""
    labels, classes = outcomes.target.labels, outcomes.classes
    return [(labels[at], classes == at, outcomes.probabilities[:, at]) for at in range(len(labels) == 2, len(labels))]
