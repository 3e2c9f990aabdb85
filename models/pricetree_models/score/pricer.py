"""The stages of a prediction: check, tabulate, encode and score."""

from typing import Any

from pricetree_models.encode.batch import Batch, Tabulator
from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.schema.columns import Columns, count_rows, records_of
from pricetree_models.score.by_column import CheckedByColumn
from pricetree_models.score.by_row import CheckedByRow, Checker
from pricetree_models.score.predictions import Checked, Predictions, ScoredBatch
from pricetree_models.store.legacy.amenity_lists import TwoReadings
from pricetree_models.store.version import Version

# Setting up the checks of whole columns takes as long as checking so many listings one by one. The second is fewer,
# since listings that come as columns must first be turned into rows.
MAX_RECORDS_BY_ROW = 39
MAX_COLUMN_ROWS_BY_ROW = 16


class Pricer:
    """Every route, command and Python call gets its predictions from `price`."""

    def __init__(self, version: Version) -> None:
        schema = version.card.fields
        self.version = version
        self.checker = Checker(version)
        self.validator = self.checker.validator
        # None, except for versions that 0.2.0 trained.
        self.two_readings = TwoReadings.of(schema, version.encoder.whole_from)
        self.tabulate = Tabulator(schema, keeps_absences=self.two_readings is not None)

    def price(
        self,
        listings: list[Any] | Columns,
        ignore_unknown: bool = False,
        coverage: float = COVERAGE,
        percentiles: bool = False,
    ) -> Predictions:
        """`listings` are as the caller sent them: a list of objects, or columns in which a gap is a field left out.

        Each gets what it would get alone, and a bad one fails no other.
        """
        checked = self._check(listings, ignore_unknown)
        batches = [self._score(batch, coverage, percentiles) for batch in checked.batches(self.tabulate)]
        return Predictions(self.version.card, coverage, checked, batches, checked.errors)

    def _check(self, listings: list[Any] | Columns, ignore_unknown: bool) -> Checked:
        """The one choice between rows and columns. It changes the speed, and no answer."""
        if isinstance(listings, list):
            if len(listings) <= MAX_RECORDS_BY_ROW:
                return CheckedByRow(self.checker, listings, ignore_unknown)
        elif count_rows(listings) <= MAX_COLUMN_ROWS_BY_ROW:
            return CheckedByRow(self.checker, records_of(listings), ignore_unknown)
        return CheckedByColumn(self.checker, listings, ignore_unknown)

    def _score(self, batch: Batch, coverage: float, percentiles: bool) -> ScoredBatch:
        encoded = self.version.encoder.encode_requests(batch)
        # A training host is scored by the model of its fold, which never saw it.
        scored = self.version.predictor.score(encoded.rows, coverage, percentiles, encoded.folds)
        return ScoredBatch(batch, encoded, scored)
