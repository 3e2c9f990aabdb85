"""SHAP values by encoded column, for any stored form (Lundberg and Lee, 2017).

Trees and linear models have exact ones. For the others they are estimated by permutation sampling.
"""

from collections.abc import Sequence
from itertools import repeat
from typing import Literal, NamedTuple, Protocol

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.estimators.dense import Dense
from pricetree_models.estimators.model import Model, softmax
from pricetree_models.estimators.points import Points
from pricetree_models.estimators.trees import Trees

Exactness = Literal["exact_shap", "sampled_shap"]

_FLOAT32_ROUNDING = 1e-5  # As a share of the size of what is summed. It leaves wide room over the type's precision.

_SOFTMAX_STEPS = 16  # Enough for the midpoint rule to be within a hundredth, where margins move apart by 5.
_MIDPOINTS = (np.arange(_SOFTMAX_STEPS)[:, None] + 0.5) / _SOFTMAX_STEPS
# The midpoint rule is off by at most max|f'''| / (24 n²). Along a line on which the margins move apart by d,
# a softmax probability's third derivative is below d³ / 2.
_MIDPOINT_ERROR = 0.5 / (24 * _SOFTMAX_STEPS**2)
_SAMPLING_SEED = 0  # The same request always gets the same explanation.


class Attribution(NamedTuple):
    """One output of a model for one row, after the link."""

    baseline: float
    """The output when nothing is known about the row."""
    parts: Array
    """(columns,): what each adds to the baseline."""
    tolerance: float
    """The most by which their sum can miss the output, from the method's own rounding and approximation."""


class _RawAttribution(NamedTuple):
    """The same for several rows and outputs, before the link."""

    baselines: Array
    """(rows, outputs)."""
    parts: Array
    """(rows, outputs, columns)."""
    tolerance: float


class _Method(Protocol):
    def attribute(self, rows: Array, outputs: Sequence[int], fold: int | None) -> _RawAttribution: ...


class Attributor:
    def __init__(self, model: Model, columns: tuple[Column, ...], background: Array) -> None:
        """`background` is (samples, columns): the training rows that sampled SHAP compares with."""
        self._model = model
        self.method: Exactness = "exact_shap"
        self._method: _Method
        if isinstance(model, Trees):
            self._method = _TreeMethod(model)
        elif isinstance(model, Dense) and len(model.weights) == 1:
            self._method = _LinearMethod(model)
        else:
            self.method = "sampled_shap"
            self._method = _SampledMethod(model, columns, background)

    def attribute(self, rows: Array, outputs: Sequence[int], folds: Sequence[int | None]) -> list[Attribution]:
        """One for each row, of its own output and by its host's fold. None is the fold of a new host."""
        alike: dict[tuple[int, int | None], list[int]] = {}
        for index, key in enumerate(zip(outputs, folds, strict=True)):
            alike.setdefault(key, []).append(index)
        found: dict[int, Attribution] = {}
        for (output, fold), indices in alike.items():
            found.update(zip(indices, self._of_output(rows.take(indices, axis=0), output, fold), strict=True))
        return [found[index] for index in range(len(rows))]

    def _of_output(self, rows: Array, output: int, fold: int | None) -> list[Attribution]:
        if self._model.link == "softmax":
            baselines, parts, tolerance = self._method.attribute(rows, range(self._model.outputs), fold)
            return [_through_softmax(*of_row, tolerance, output) for of_row in zip(baselines, parts, strict=True)]
        baselines, parts, tolerance = self._method.attribute(rows, [output], fold)
        return list(map(Attribution, baselines[:, 0].tolist(), parts[:, 0], repeat(tolerance)))


def _through_softmax(baselines: Array, parts: Array, tolerance: float, output: int) -> Attribution:
    """Turns one row's parts of the margins, (classes, columns), into parts of one class's probability.

    Each margin counts by the probability's slope, averaged along the straight line from the baseline to the row,
    as in integrated gradients (Sundararajan and others, 2017).
    """
    shifts = parts.sum(axis=1)  # (classes,)
    along_line = softmax(baselines + _MIDPOINTS * shifts)  # (steps, classes)
    one_hot = np.zeros(len(shifts))
    one_hot[output] = 1
    gradients = along_line[:, output, None] * (one_hot - along_line)
    slopes = gradients.sum(axis=0) / _SOFTMAX_STEPS

    shift_list = shifts.tolist()
    moved_apart = max(shift_list) - min(shift_list)
    baseline = float(softmax(baselines)[output])
    tolerance += _MIDPOINT_ERROR * moved_apart**3
    return Attribution(baseline, slopes @ parts, tolerance)


class _TreeMethod:
    def __init__(self, trees: Trees) -> None:
        # Imported late: the kernel leans on Numba's extension API, and a failure there must not stop predictions.
        from pricetree_models.explain.shap.tree_shap import TreeShap

        self._by_output = [TreeShap(trees, output) for output in range(trees.outputs)]
        self._tolerance = _FLOAT32_ROUNDING * max(shap.leaf_scale for shap in self._by_output)

    def attribute(self, rows: Array, outputs: Sequence[int], fold: int | None) -> _RawAttribution:
        baselines = np.array([[self._by_output[output].expected(fold) for output in outputs]] * len(rows))
        parts = np.array([self._by_output[output].values(rows, fold) for output in outputs])
        return _RawAttribution(baselines, parts.swapaxes(0, 1), self._tolerance)


class _LinearMethod:
    """Linear SHAP: an input's part is its weight times its distance from its mean in training."""

    def __init__(self, model: Dense) -> None:
        self._inputs = model.inputs
        self._weights = np.ascontiguousarray(model.weights[0].T)  # (outputs, inputs)
        self._baselines = self._weights @ model.inputs.means + model.biases[0]

    def attribute(self, rows: Array, outputs: Sequence[int], fold: int | None) -> _RawAttribution:
        inputs = self._inputs
        parts = np.empty((len(rows), len(outputs), inputs.columns))
        for row, deviations in enumerate(inputs.of(rows) - inputs.means):
            for index, output in enumerate(outputs):
                terms = self._weights[output] * deviations
                # A column may have several inputs, such as one for each label.
                parts[row, index] = np.bincount(inputs.column, terms, inputs.columns)
        baselines = np.tile(self._baselines.take(outputs), (len(rows), 1))
        return _RawAttribution(baselines, parts, tolerance=0.0)


class _SampledMethod:
    """Permutation sampling (Štrumbelj and Kononenko, 2014).

    Each background row is turned into the explained row, one player at a time in a random order. A player's part is
    the mean change in the output at its turn. A player is a field, or one tag of a list that has a column of its own.
    """

    def __init__(self, model: Model, columns: tuple[Column, ...], background: Array) -> None:
        self._model = model
        self._background = background
        names = [(column.group, column.subject if column.kind == "tag" else "") for column in columns]
        # (columns,): the first column of the same player, which is credited with the player's whole part.
        self._first_columns = np.array([names.index(name) for name in names])

    def attribute(self, rows: Array, outputs: Sequence[int], fold: int | None) -> _RawAttribution:
        baselines, parts, tolerances = zip(*[self._of_row(row[None]) for row in rows], strict=True)
        return _RawAttribution(np.take(baselines, outputs, axis=1), np.take(parts, outputs, axis=1), max(tolerances))

    def _of_row(self, row: Array) -> tuple[Array, Array, float]:
        """Its baselines and parts, for all outputs, and their tolerance."""
        credited_columns, player_of_column = self._players(row)
        samples, columns = self._background.shape
        players = len(credited_columns)
        turns = _random_turns(samples, players)

        # At stage s, the players with the first s turns have the row's values, and the others the background's.
        stages = np.arange(players + 1)
        switched = turns[:, None, player_of_column] < stages[:, None]
        mixed_rows = np.where(switched, row[0], self._background[:, None, :])  # (samples, stages, columns)
        raw = self._model.raw(mixed_rows.reshape(-1, columns))
        raw = raw.reshape(samples, len(stages), self._model.outputs)

        changes_by_turn = np.diff(raw, axis=1)
        changes_by_player = np.take_along_axis(changes_by_turn, turns[:, :, None], axis=1)
        parts = np.zeros((self._model.outputs, columns))
        parts[:, credited_columns] = changes_by_player.mean(axis=0).T
        return raw[:, 0].mean(axis=0), parts, self._batch_error(row, raw[:, -1])

    def _players(self, row: Array) -> tuple[Array, Array]:
        """Each player's first column, and each column's player."""
        # All that the request left out is shown as one line, so it is one player.
        missing = np.isnan(row[0])
        first_missing = missing.argmax()
        first_columns = np.where(missing, first_missing, self._first_columns)
        return np.unique(first_columns, return_inverse=True)

    def _batch_error(self, row: Array, in_batch: Array) -> float:
        """Far from all training rows, rounding decides which are nearest, and it differs with the batch's size."""
        if isinstance(self._model, Points) and self._model.neighbours:
            return float(np.abs(in_batch - self._model.raw(row)).max())
        return 0.0


def _random_turns(samples: int, players: int) -> Array:
    """(samples, players): when each player switches. Antithetic pairs, in opposite orders, cancel much of the noise."""
    in_order = np.tile(np.arange(players), (samples, 1))
    turns = np.random.default_rng(_SAMPLING_SEED).permuted(in_order, axis=1)
    pairs = samples // 2
    turns[1::2] = players - 1 - turns[::2][:pairs]
    return turns
