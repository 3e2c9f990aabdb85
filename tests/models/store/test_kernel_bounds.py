"""No archive can send a kernel out of bounds.

Kernels check no index, so a stray read usually goes unnoticed. Here they are compiled with Numba's checks, in a
process and a cache of their own. The vector loads of `lanes` stay unchecked, but their rows come from checked arrays.
"""

import json
import os
import subprocess
import sys

import pytest

from pricetree_models.sample import sample_market
from pricetree_models.store.archive import pack
from support import FULL, ROOT, dataset_of, dataset_with_calendar, fit

pytestmark = pytest.mark.long


def test_a_damaged_array_is_refused_or_read_within_its_bounds(tmp_path):
    listings = sample_market(100)
    models = {
        "trees": fit(dataset_of(listings), params={"n_estimators": "12"}),
        "points_and_dense": fit(dataset_with_calendar(listings), price_algorithm="knn", category_algorithm="ridge"),
    }
    for name, model in models.items():
        (tmp_path / name).write_bytes(pack(model.version))

    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, ROOT / "tests/models/store/damage_arrays.py", json.dumps(FULL), *models]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    outcomes = json.loads(done.stdout)
    assert outcomes["refused"] > 300
    assert outcomes["answered"] > 10
