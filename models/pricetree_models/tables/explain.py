"""Each listing's explanation, in a column for each field and for each group."""

import numpy as np

from pricetree_models.errors import BadListing
from pricetree_models.read.blocks import Block
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.schema.fields import NOT_GIVEN, Task
from pricetree_models.score.blocks import price_block
from pricetree_models.score.prediction_columns import prediction_table, prediction_types
from pricetree_models.served import ServedModel
from pricetree_models.store.version import Version
from pricetree_models.tables.job import Answer, Question


class Explain(Question):
    """A row's baseline and amounts add up to its estimate, or to its label's probability. A refused row has none."""

    doing = "Explaining"
    done = "explained"
    max_block_rows = 2_000  # Bounds the memory of the listings as objects.

    def __init__(self, model: ServedModel, coverage: float, target: Task | None, percentiles: bool = False) -> None:
        super().__init__(model, coverage, percentiles)
        self._task = model.task(target)
        self._fields = _explained_fields(model.version)
        schema = model.version.card.fields
        # Where each field is a group of its own, their columns would only repeat.
        self._groups = list(dict.fromkeys(map(schema.group_of, self._fields))) if schema.policy.groups else []

    def column_types(self) -> dict[str, type]:
        amounts = dict.fromkeys(self._amount_columns(), float)
        prediction = prediction_types(self.model.version.card.bands, self.percentiles)
        return {**prediction, "baseline": float, **amounts, "sentence": str}

    def _amount_columns(self) -> list[str]:
        return [*(f"amount_{field}" for field in self._fields), *(f"group_{group}" for group in self._groups)]

    def answer(self, block: Block, conventions: Conventions) -> Answer:
        predictions = price_block(self.model, block.parse(conventions), self.coverage, self.percentiles)
        baselines = np.full(len(predictions), np.nan)
        blank_amounts = np.zeros(len(predictions))
        blank_amounts[list(predictions.errors)] = np.nan
        amounts = {field: blank_amounts.copy() for field in self._fields}
        sentences: list[str | None] = [None] * len(predictions)

        for row, listing in enumerate(predictions.each()):
            if isinstance(listing, BadListing):
                continue
            explanation = self.model.explain(listing, self._task, all_items=False)
            baselines[row] = explanation["baseline"]
            sentences[row] = explanation["sentence"]
            for line in explanation["contributions"]:
                amounts[line["field"]][row] = line["amount"]

        group_of = self.model.version.card.fields.group_of
        members = [[amounts[field] for field in self._fields if group_of(field) == group] for group in self._groups]
        sums = [np.sum(columns, axis=0) for columns in members]
        by_column = dict(zip(self._amount_columns(), [*amounts.values(), *sums], strict=True))
        table = {**prediction_table(predictions.columns()), "baseline": baselines, **by_column, "sentence": sentences}
        return Answer(table, predictions.errors)


def _explained_fields(version: Version) -> list[str]:
    """All that can have a line: the model's own fields, those that imply one of them, and the rest together."""
    groups = [column.group for column in version.encoder.columns]
    implied = version.card.fields.implied
    sources = [implied[group].source for group in groups if group in implied]
    return list(dict.fromkeys([*groups, *sources, NOT_GIVEN]))
