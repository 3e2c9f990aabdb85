"""How much each field matters: by SHAP value, by gain, and by shuffling it on held-out hosts."""

from collections.abc import Callable

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.explain.attribution import Attributor
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.features.masking import FeatureMasker
from pricetree_models.forms.model import Model, outputs
from pricetree_models.forms.predictor import Predictor
from pricetree_models.forms.trees import LEAF, Trees
from pricetree_models.store.insights import Effect, Importance

SHUFFLED_ROWS = 400
_EXPLAINED_ROWS = {"exact_shap": 800, "sampled_shap": 40}
_MAIN_FIELDS, _VALUES, _LEAST_ROWS = 8, 10, 5


def shap_sample(model: Model, training: TrainingData, background: Array) -> tuple[Array, Array]:
    """Some training rows, and their SHAP values by field: of the estimate, or of the likeliest class's probability."""
    attributor = Attributor(model, training.columns, background)
    rows = training.sample(_EXPLAINED_ROWS[attributor.method] // (model.outputs + 1) * 2).rows
    likeliest = outputs(model, rows).argmax(axis=1)
    parts = np.array(
        [attributor.attribute(row[None], int(output))[1] for row, output in zip(rows, likeliest, strict=True)]
    )
    return rows, parts @ np.eye(len(training.masker.groups))[training.masker.owner]


def through_range(predictor: Predictor, rows: Array, parts: Array) -> Array:
    """The price's SHAP values, as parts of the probability of each row's band."""
    assert predictor.price is not None
    assert predictor.ranges is not None
    centres, target = predictor.price.raw(rows), predictor.target
    labels = predictor.score(rows).labels
    return np.asarray(parts * predictor.ranges.secant(rows, centres, parts.sum(axis=1), labels, target)[1][:, None])


def gains(trees: Trees, masker: FeatureMasker) -> Array:
    """By field: the variance of the trees' outputs that its splits account for."""
    means, cover = trees.value.astype(float), trees.cover.astype(float)
    totals = np.zeros(len(masker.groups))
    for depth in range(trees.depth.max() - 1, -1, -1):
        nodes = np.flatnonzero((trees.depth == depth) & (trees.column != LEAF))
        left, right = trees.left[nodes], trees.left[nodes] + 1
        share = cover[left] / (cover[left] + cover[right])
        means[nodes] = means[right] + share[:, None] * (means[left] - means[right])
        reach = cover[nodes] / cover[trees.roots[np.searchsorted(trees.roots, nodes, "right") - 1]]
        gain = reach * share * (1 - share) * ((means[left] - means[right]) ** 2).sum(axis=1)
        totals += np.bincount(masker.owner[trees.column[nodes]], gain, len(totals))
    return totals


def shuffled(errors: Callable[[Array], Array], rows: Array, masker: FeatureMasker, seed: int) -> dict[str, Array]:
    """By field: how much the errors rise when its values change places among the rows."""
    others, before = rows[np.random.default_rng(seed).permutation(len(rows))], errors(rows)
    return {
        group: errors(np.where(masker.owner == at, others, rows)) - before for at, group in enumerate(masker.groups)
    }


def ranked(groups: list[str], sizes: Array, spreads: Array | None = None) -> list[Importance]:
    total = sizes.clip(min=0).sum() or 1
    return [
        Importance(
            field=groups[at],
            importance=sizes[at],
            share=max(sizes[at], 0) / total,
            spread=None if spreads is None else spreads[at],
        )
        for at in np.argsort(-sizes, kind="stable")
    ]


def effects(training: TrainingData, rows: Array, parts: Array) -> list[Effect]:
    """For the main numbers, labels and flags."""
    found = []
    for group in np.argsort(-np.abs(parts).mean(axis=0), kind="stable"):
        at = int(training.masker.firsts[group])
        column, values = training.columns[at], rows[:, at]
        if column.kind not in ("number", "label", "flag") or column.field != column.group or np.isnan(values).all():
            continue
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if column.kind == "number":
            tops = (
                distinct
                if len(distinct) <= _VALUES
                else np.unique(np.nanquantile(values, np.linspace(0, 1, 9)[1:], method="lower"))
            )
            members = [np.searchsorted(tops, values) == place for place in range(len(tops))]
            names = [_span(values[inside], column.offset) for inside in members]
        else:
            common = np.sort(distinct[np.argsort(-counts, kind="stable")[:_VALUES]])
            members = [values == value for value in common]
            labels = [
                [label for label, rank in column.ranks.items() if rank == value] or [str(bool(value)).lower()]
                for value in common
            ]
            names = [label[0] if len(label) == 1 else "rarer ones" for label in labels]
        kept = [place for place, inside in enumerate(members) if inside.sum() >= min(_LEAST_ROWS, len(rows) // 10)]
        if len(kept) > 1:
            means = [parts[members[place], group].mean() for place in kept]
            found.append(Effect(field=column.field, values=[names[place] for place in kept], effects=means))
    return found[:_MAIN_FIELDS]


def _span(values: Array, offset: float) -> str:
    return " to ".join(
        dict.fromkeys(f"{float(f'{value:.4g}') + offset:.15g}" for value in (values.min(), values.max()))
    )
