"""Pricing by column gives what the single route gives."""

import numpy as np

from pricetree_models.schema.columns import Coded, as_list
from pricetree_models.score.file_output import prediction_table
from support import advisor


def test_each_form_of_column_is_priced_and_a_bad_row_fails_no_other():
    model = advisor("ridge")
    columns = {
        "guests": np.array([2, 0, 4], np.uint8),
        "bedrooms": np.array([1, 1, np.nan], np.float32),
        "room_type": Coded(np.array([1, 0, -1]), ["Entire home/apt", "private"]),
        "id": [2**60 + 1, "b", None],
    }
    table = {name: as_list(cells) for name, cells in prediction_table(model.predict_columns(columns)).items()}

    first = model.predict({"guests": 2, "bedrooms": 1, "room_type": "Private room"})
    last = model.predict({"guests": 4})
    assert table["estimate"] == [first["price"]["estimate"], None, last["price"]["estimate"]]
    assert table["category"] == [first["category"]["label"], None, last["category"]["label"]]
    assert table["id"] == [str(2**60 + 1), "b", None]
    assert table["currency"] == ["EUR", None, "EUR"]
    assert table["error"] == [None, "accommodates must be a whole number from 1 to 200, not 0.", None]
