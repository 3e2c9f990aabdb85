"""SHAP values by encoded column, for any stored form."""

from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.forms.dense import Dense
from pricetree_models.forms.model import Model, softmax
from pricetree_models.forms.trees import Trees

if TYPE_CHECKING:
    from pricetree_models.explain.shap import TreeShap

Exactness = Literal["exact_shap", "sampled_shap"]
_ALONG = (np.arange(16)[:, None] + 0.5) / 16


class Attributor:
    def __init__(self, model: Model, columns: tuple[Column, ...], background: Array) -> None:
        self._model, self._background = model, background
        self._linear = model if isinstance(model, Dense) and len(model.weights) == 1 else None
        self.method: Exactness = "exact_shap" if self._linear or isinstance(model, Trees) else "sampled_shap"
        players = [(column.group, column.subject if column.kind == "tag" else "") for column in columns]
        self._player = np.array([players.index(player) for player in players])

    def attribute(self, row: Array, output: int) -> tuple[float, Array]:
        """The baseline, and each column's part. They add up to the output, after the model's link."""
        if self._model.link == "identity":
            expected, parts = self._raw(row, [output])
            return float(expected[0]), parts[0]
        # Each margin counts by the slope of the probability, averaged from the baseline to this row.
        expected, parts = self._raw(row, list(range(self._model.outputs)))
        along = softmax(expected + _ALONG * parts.sum(axis=1))
        slopes = (along[:, [output]] * ((np.arange(len(expected)) == output) - along)).mean(axis=0)
        return float(softmax(expected)[output]), slopes @ parts

    def _raw(self, row: Array, outputs: list[int]) -> tuple[Array, Array]:
        if self.method == "sampled_shap":
            expected, parts = self._sampled(row)
            return expected[outputs], parts[outputs]
        if linear := self._linear:
            inputs, weights = linear.inputs, linear.weights[0].T[outputs]
            terms = weights * (inputs.of(row)[0] - inputs.means)
            parts = np.array([np.bincount(inputs.column, term, inputs.columns) for term in terms], float)
            return weights @ inputs.means + linear.biases[0][outputs], parts
        plans = [self._plans[output] for output in outputs]
        return np.array([plan.expected for plan in plans]), np.array([plan.values(row)[0] for plan in plans])

    @cached_property
    def _plans(self) -> list["TreeShap"]:
        # Imported late: the kernel leans on Numba's extension API, and a failure there must not stop predictions.
        from pricetree_models.explain.shap import TreeShap

        model = self._model
        return [TreeShap(model, output) for output in range(model.outputs)] if isinstance(model, Trees) else []

    def _sampled(self, row: Array) -> tuple[Array, Array]:
        """Turns each background row into this one, a field at a time, in a seeded order."""
        missing = np.isnan(row[0])
        # What the request left out is shown as one line, so it moves as one.
        firsts, player = np.unique(np.where(missing, missing.argmax(), self._player), return_inverse=True)
        samples, players = len(self._background), len(firsts)
        turns = np.random.default_rng(0).permuted(np.tile(np.arange(players), (samples, 1)), axis=1)
        turns[1::2] = players - 1 - turns[: samples - samples % 2 : 2]  # Opposite orders cancel much of the noise.
        switched = turns[:, None, player] < np.arange(players + 1)[:, None]
        mixes = np.where(switched, row[0], self._background[:, None, :]).reshape(-1, len(player))
        raw = self._model.raw(mixes).reshape(samples, players + 1, -1)
        parts = np.zeros((raw.shape[2], len(player)))
        parts[:, firsts] = np.take_along_axis(np.diff(raw, axis=1), turns[:, :, None], axis=1).mean(axis=0).T
        return raw[:, 0].mean(axis=0), parts
