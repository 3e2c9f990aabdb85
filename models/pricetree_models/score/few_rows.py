"""Columns of a few rows, as most inference requests are. Row by row, they are priced sooner."""

from contextlib import suppress

import numpy as np

from pricetree_models.errors import BadListing
from pricetree_models.schema.columns import Coded, Column, Columns, as_list, count_rows
from pricetree_models.score.predictions import Predictions
from pricetree_models.score.priced import Accepted
from pricetree_models.score.pricer import Pricer

_MOST_ROWS = 16  # Beyond this, turning columns into listings and back takes longer than it saves.


def predict_any_columns(
    pricer: Pricer, columns: Columns, ignore_unknown: bool, coverage: float, percentiles: bool
) -> Predictions:
    """What `Pricer.predict_columns` gives, by the quicker way."""
    if 0 < count_rows(columns) <= _MOST_ROWS:
        with suppress(BadListing):  # Refusals are rare, and left to the general way.
            accepted = [pricer.accept(raw, ignore_unknown) for raw in _listings(columns)]
            return _predict(pricer, accepted, coverage, percentiles)
    return pricer.predict_columns(columns, ignore_unknown, coverage, percentiles)


def _listings(columns: Columns) -> list[dict[str, object]]:
    rows = zip(*map(as_list, columns.values()), strict=True)
    return [{name: cell for name, cell in zip(columns, row, strict=True) if cell is not None} for row in rows]


def _predict(pricer: Pricer, accepted: list[Accepted], coverage: float, percentiles: bool) -> Predictions:
    card = pricer.version.card
    encoded = pricer.encode(accepted)
    scored = pricer.version.predictor.score(encoded.rows, coverage, percentiles, encoded.folds)
    rows = np.arange(len(accepted))

    def column_of(name: str) -> Coded:
        return Coded(rows, [one.given.get(name) for one in accepted]).without_none()

    names = dict.fromkeys(name for one in accepted for name in one.given)
    given: dict[str, Column] = {name: column_of(name) for name in names}
    id_field = card.fields.roles.get("id")
    ids = column_of(id_field.name if id_field else "")
    warnings = Coded(rows, [one.warnings or None for one in accepted]).without_none()
    return Predictions(scored, warnings, {}, ids, given, card.bands, coverage, card.currency)
