"""Work is spread over processes only where there is enough of it."""

import operator
import os

import pytest

from pricetree_models.tables import worker_pool


@pytest.mark.parametrize(("count", "stays_here"), [(3, True), (4, False)])
def test_few_items_start_no_process(monkeypatch, count, stays_here):
    monkeypatch.setattr(worker_pool, "usable_cores", lambda: 2)
    processes = worker_pool.map_in_workers(operator.call, iter([os.getpid] * count))
    assert [process == os.getpid() for process in processes] == [stays_here] * count
