"""The domain check's limits, and the cells of a priced file."""

import csv

import pytest

from pricetree_models.score.prediction_columns import prediction_table, prediction_types
from pricetree_models.tables.writer import TableWriter
from support import SHORT, served_model


@pytest.mark.parametrize(("beyond", "codes"), [(0.05, []), (0.15, ["outside_training"])])
def test_a_number_warns_a_tenth_of_its_span_beyond_training(beyond, codes):
    profile = served_model().version.insights.profiles["bathrooms"]
    margin = beyond * (profile.high - profile.low)
    for bathrooms in (profile.low - margin, profile.high + margin):
        warnings = served_model().checker.domain_check.warnings(SHORT | {"bathrooms": bathrooms})
        assert [warning["code"] for warning in warnings] == codes


def test_each_csv_cell_stands_under_its_own_heading():
    bands = served_model().version.card.bands
    predictions = served_model().price({"id": [7, "=1+1"], "beds": [2, None], "bedrooms": [2, "many"]})
    prediction, refusal = predictions.answers()
    writer = TableWriter(prediction_types(bands), "csv")
    rendered = writer.render_columns(prediction_table(predictions.columns()))
    priced, refused = csv.DictReader(rendered.decode().splitlines(), list(writer.columns))

    category = prediction["category"]
    assert priced == {
        "id": "7",
        **{name: str(prediction["price"][name]) for name in ("estimate", "low", "high")},
        "category": category["label"],
        **{f"probability_{band}": str(category["probabilities"][band]) for band in bands},
        "currency": "EUR",
        "warnings": "from_prior:beds",
        "error": "",
    }
    assert refused == dict.fromkeys(priced, "") | {"id": "'=1+1", "error": str(refusal)}
