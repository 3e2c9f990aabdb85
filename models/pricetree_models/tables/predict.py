"""Each listing's price, range and category."""

from collections.abc import Iterator

from pricetree_models.errors import BadListing
from pricetree_models.read.blocks import Block
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.score.blocks import price_block
from pricetree_models.score.prediction_columns import id_text, prediction_table, prediction_types
from pricetree_models.score.predictions import Predictions
from pricetree_models.tables.job import Answer, Question


class Predict(Question):
    def column_types(self) -> dict[str, type]:
        return prediction_types(self.model.version.card.bands, self.percentiles)

    def answer(self, block: Block, conventions: Conventions) -> Answer:
        predictions = price_block(self.model, block.parse(conventions), self.coverage, self.percentiles)
        return Answer(prediction_table(predictions.columns()), predictions.errors, records=_records(predictions))


def _records(predictions: Predictions) -> Iterator[object]:
    """The API's answers. A prediction has its id already."""
    for id_, result in zip(predictions.checked.ids().tolist(), predictions.answers(), strict=True):
        yield {"id": id_text(id_), "error": str(result)} if isinstance(result, BadListing) else result
