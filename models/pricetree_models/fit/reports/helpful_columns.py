"""Finds the unused columns that would lower the error: those that predict what the model missed on held-out hosts.

It is a forward selection. Each column is tried in a cross-fitted ridge on the residuals, beside the estimate and the
columns that were chosen before it.
"""

from collections.abc import Iterator

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import PricetreeError
from pricetree_models.evaluate.outcomes import Outcomes
from pricetree_models.fit.features.bases import ramps_of
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.read.checks.leaks import gives_price_away
from pricetree_models.read.infer_fields import infer_field
from pricetree_models.read.read_report import HelpfulColumn
from pricetree_models.read.values.conventions import learn_conventions
from pricetree_models.schema.columns import as_list
from pricetree_models.schema.fields import Field, Schema

_MAX_NAMED = 3
_MIN_GAIN = 0.02  # Of the error.
_MIN_STANDARD_ERRORS = 2.5  # Among dozens of columns, one helps a little by chance.
_MAX_RESIDUAL = 1.0  # Of a log price. Placeholders would otherwise decide.
_KNOT_QUANTILES = (0.01, 0.33, 0.67, 0.99)
_MAX_LABELS = 40
_PENALTY = 1.0


def helpful_columns(plan: CrossValidationPlan, outcomes: Outcomes) -> list[HelpfulColumn]:
    """The best first. Each one's gain is on top of those before it."""
    unused = plan.dataset.unused
    if unused is None:
        return []
    rows = np.flatnonzero(unused.places >= 0)
    estimates = plan.target.to_scale(outcomes.scored.estimates[rows])
    residuals = plan.scaled[rows] - estimates
    folds = plan.folds[rows]
    if len(np.unique(folds)) < 2:
        return []
    candidates = dict(_candidates(plan, rows))
    chosen = np.column_stack([np.ones(len(rows)), estimates - estimates.mean()])
    errors = _held_out_errors(chosen, residuals, folds)

    found: list[HelpfulColumn] = []
    while candidates and len(found) < _MAX_NAMED:
        trials = ((name, np.hstack([chosen, inputs])) for name, inputs in candidates.items())
        errors_with = {name: _held_out_errors(inputs, residuals, folds) for name, inputs in trials}
        best = min(errors_with, key=lambda name: errors_with[name].mean())
        gains = errors - errors_with[best]
        if gains.sum() <= _MIN_GAIN * errors.sum() or not _is_significant(gains, plan.hosts[rows]):
            break
        gain = round(float(gains.sum() / errors.sum()), 2)
        found.append(HelpfulColumn(column=best, field=unused.fields.get(best), gain=gain))
        chosen = np.hstack([chosen, candidates.pop(best)])
        errors = errors_with[best]
    return found


def _candidates(plan: CrossValidationPlan, rows: Array) -> Iterator[tuple[str, Array]]:
    """Each column that `--feature` would take and that is no leak, as `(rows, inputs)`."""
    unused = plan.dataset.unused
    assert unused is not None
    places = unused.places[rows].tolist()
    for name, all_cells in unused.cells.items():
        cells = [all_cells[place] for place in places]
        field = infer_field(name, cells, asked_for=False)
        if not isinstance(field, Field) or not field.repeats or field.spelling == "date":
            continue
        try:
            values = _values(field, cells, plan.dataset.schema)
        except PricetreeError:
            continue
        if np.isfinite(values).any() and not gives_price_away(values, plan.values[rows], field.kind == "number"):
            yield name, _inputs(field, values)


def _values(field: Field, cells: list[object], schema: Schema) -> Array:
    """(rows,): numbers, or each label's place among the distinct ones. NaN where there is none."""
    sample = {field.name: cells} if field.kind == "number" else {}
    parser = learn_conventions(schema, {field.name: field}, dict(sample), None, None).parsers[field.name]
    parsed = as_list(parser.parse(cells))
    if field.kind == "label":
        codes: dict[str, int] = {}
        parsed = [float(codes.setdefault(value, len(codes))) if isinstance(value, str) else None for value in parsed]
    return np.array([value if isinstance(value, float | bool) else np.nan for value in parsed], float)


def _inputs(field: Field, values: Array) -> Array:
    is_given = ~np.isnan(values)
    if field.kind == "label":
        labels, counts = np.unique(values[is_given], return_counts=True)
        inputs = values[:, None] == labels[np.argsort(-counts)[:_MAX_LABELS]]
    else:
        knots = np.unique(np.quantile(values[is_given], _KNOT_QUANTILES, method="nearest"))
        inputs = np.nan_to_num(ramps_of(values, knots))
    return np.column_stack([inputs, is_given]).astype(np.float32)


def _held_out_errors(inputs: Array, residuals: Array, folds: Array) -> Array:
    """(rows,): what is left of each residual, by a ridge that never saw its fold."""
    clipped = np.clip(residuals, -_MAX_RESIDUAL, _MAX_RESIDUAL)
    gram = inputs.T @ inputs + _PENALTY * np.eye(inputs.shape[1])
    moments = inputs.T @ clipped
    errors = np.empty(len(residuals))
    for fold in np.unique(folds):
        is_held_out = folds == fold
        held_out = inputs[is_held_out]
        weights = np.linalg.solve(gram - held_out.T @ held_out, moments - held_out.T @ clipped[is_held_out])
        errors[is_held_out] = np.abs(residuals[is_held_out] - held_out @ weights)
    return errors


def _is_significant(gains: Array, hosts: Array) -> bool:
    """One host's rows rise and fall together, so the standard error is by host."""
    by_host = np.bincount(hosts, gains - gains.mean())
    return bool(gains.sum() > _MIN_STANDARD_ERRORS * np.sqrt(np.sum(by_host**2)))
