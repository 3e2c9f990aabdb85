"""The Python API on one core: a million short listings beside XGBoost, and each question on frames of full ones.

python benchmarks/frames.py LISTINGS
"""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import xgboost as xgb

import peers
import pricetree
from harness import best_time, print_table, scratch_registry, take_turns
from listing_files import requests_from, write_larger_file

ROWS = 1_000_000
FULL_ROWS = (100, 5_000, 50_000)
ROUNDS = 3
PEER = "XGBoost's `inplace_predict`, 600 trees on 26 numbers"
_POSITION_NOISE_DEGREES = 0.002


def short_listings(file):
    """The file's own again and again, each time a little moved, so that no two are the same."""
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(requests_from(file).short, infer_schema_length=None)
    frame = frame.sample(ROWS, with_replacement=True, seed=0)
    moves = [pl.col(name) + rng.normal(0, _POSITION_NOISE_DEGREES, ROWS) for name in ("latitude", "longitude")]
    return frame.with_columns(moves)


def keep_to_one_core():
    """With the threads that the libraries have started already."""
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {0})


def time_questions(model, file):
    frame = pl.read_csv(file, infer_schema_length=None)
    work = {question: partial(getattr(model, question), frame) for question in ("predict", "explain", "review")}
    seconds = take_turns({name: partial(best_time, call, repeats=1) for name, call in work.items()}, ROUNDS)
    predicting = seconds.pop("predict")
    row = {"Full listings": f"{len(frame):,}", "`predict`, s": f"{predicting:.2f}"}
    return row | {f"`{name}`, times as long": f"{time / predicting:.1f}" for name, time in seconds.items()}


def main(file, scratch):
    model = pricetree.train(file, name="city", currency="USD")
    frame = short_listings(file)
    array = np.resize(peers.reference_model(file, scratch), (ROWS, peers.REFERENCE_COLUMNS))
    booster = xgb.Booster({"nthread": 1}, model_file=scratch / "model.json")
    work = {
        "Pricetree, a Polars frame": partial(model.predict, frame),
        "Pricetree, a pandas frame": partial(model.predict, pd.DataFrame(frame.to_dict(as_series=False))),
        PEER: partial(booster.inplace_predict, array),
    }
    keep_to_one_core()
    seconds = take_turns({name: partial(best_time, call, repeats=1) for name, call in work.items()}, ROUNDS)
    rows = [
        {f"{ROWS:,} rows": name, "Seconds": f"{time:.2f}", "Times as fast as XGBoost": f"{seconds[PEER] / time:.1f}"}
        for name, time in seconds.items()
    ]
    print_table(rows)
    print_table([time_questions(model, write_larger_file(file, scratch / "in.csv", count)) for count in FULL_ROWS])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with scratch_registry() as folder:
        main(Path(sys.argv[1]), folder)
