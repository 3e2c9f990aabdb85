"""Parsing by column gives what going cell by cell gives."""

import math
from random import Random

import numpy as np
import pytest

from pricetree_models.read.values.cells import CellParser
from pricetree_models.schema.columns import Coded, as_list
from pricetree_models.schema.listing import LISTING


@pytest.mark.parametrize("name", ["review_scores_rating", "id", "name", "city", "instant_bookable", "amenities"])
def test_a_column_is_parsed_as_each_of_its_cells_is(name):
    random = Random(0)
    texts = ["", "0", "7", "95", "-3", "4.5", "1.250", "1,5", "٣", " 80 ", "-", "NaN", "t", "9" * 400, "#REF!"]
    numbers = [0.0, 7.0, 95.0, 4.5, math.nan, math.inf, 1e301]
    for _ in range(300):
        settings = (random.choice([None, ".", ","]), random.choice([5, 10, 100]), random.random() < 0.5)
        parser = CellParser(LISTING.by_name[name], *settings)
        some_texts = random.sample(texts, 2)
        columns = [
            some_texts * 2,
            Coded(np.array([1, -1, 0]), some_texts),
            np.array(random.sample(numbers, 2)),
            np.array(random.sample([0, 7, 95, 2**60], 2)),
            [1, 1.0, True, None, "1"],
        ]
        for cells in columns:
            assert repr(as_list(parser.parse(cells))) == repr(list(map(parser.parse_cell, as_list(cells))))
