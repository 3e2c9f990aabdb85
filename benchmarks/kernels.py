"""The tree scorer and exact SHAP beside ONNX Runtime and XGBoost: the same trees, on one thread.

python benchmarks/kernels.py LISTINGS
"""

import os
import subprocess
import sys
from functools import partial
from typing import NamedTuple

import peers
from harness import print_table, scratch_registry, take_turns

ROUNDS = 3

# Each contender runs in its own environment. It defines `score(rows)`, which is called on each of the `inputs`.
_PROGRAM = """
import timeit
import numpy as np
import xgboost as xgb

all_rows = np.load("rows.npy")
model = xgb.Booster({{"nthread": 1}}, model_file="model.json")
inputs = {inputs}
row_count = sum(map(len, inputs))
{contender}

def work():
    for rows in inputs:
        score(rows)

work()
seconds = min(timeit.repeat(work, number=1, repeat=3))
print(1e6 * seconds / row_count)
"""
_OUR_SCORER = """
from pricetree_models.fit.algorithms.tree_conversion import from_xgboost
score = from_xgboost(model).raw
"""
_OUR_SHAP = """
from pricetree_models.explain.shap.tree_shap import TreeShap
from pricetree_models.fit.algorithms.tree_conversion import from_xgboost
score = TreeShap(from_xgboost(model), 0).values
"""
_ONNX_SCORER = """
from functools import partial
import onnxmltools
import onnxruntime
from onnxmltools.convert.common.data_types import FloatTensorType
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
graph = onnxmltools.convert_xgboost(model, initial_types=[("x", FloatTensorType([None, all_rows.shape[1]]))])
session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
inputs = [{"x": rows} for rows in inputs]
score = partial(session.run, None)
"""
_XGBOOST_SCORER = "score = model.inplace_predict"
_XGBOOST_SHAP = "score = lambda rows: model.predict(xgb.DMatrix(rows), pred_contribs=True)"


class Peer(NamedTuple):
    title: str
    environment: str
    module: str


class Contest(NamedTuple):
    task: str
    inputs: str
    our_code: str
    peer: Peer
    peer_code: str


ONNX = Peer("ONNX Runtime", "onnx", "onnxruntime")
XGBOOST = Peer("XGBoost", "xgboost", "xgboost")
CONTESTS = [
    Contest("One row", "[row[None] for row in all_rows[:1000]]", _OUR_SCORER, ONNX, _ONNX_SCORER),
    Contest("A batch", "[all_rows]", _OUR_SCORER, XGBOOST, _XGBOOST_SCORER),
    Contest("Exact SHAP", "[all_rows[:200]]", _OUR_SHAP, XGBOOST, _XGBOOST_SHAP),
]


def run(python, code, folder):
    variables = os.environ | peers.ENVIRONMENT
    done = subprocess.run(
        [python, "-c", code], cwd=folder, env=variables, check=True, stdout=subprocess.PIPE, text=True
    )
    return done.stdout.strip()


def microseconds_per_row(python, contender, inputs, folder):
    program = _PROGRAM.format(contender=contender, inputs=inputs)
    return float(run(python, program, folder))


def measure(contest, folder):
    peer = contest.peer
    peer_python = peers.programs(peer.environment) / "python"
    peer_version = run(peer_python, f"import {peer.module}; print({peer.module}.__version__)", folder)
    contenders = {
        "ours": partial(microseconds_per_row, sys.executable, contest.our_code, contest.inputs, folder),
        "peer": partial(microseconds_per_row, peer_python, contest.peer_code, contest.inputs, folder),
    }
    times = take_turns(contenders, ROUNDS)
    return {
        "Task": contest.task,
        "Pricetree, µs a row": f"{times['ours']:.2f}",
        "Peer": f"{peer.title} {peer_version}",
        "Peer, µs a row": f"{times['peer']:.2f}",
        "Times as fast": f"{times['peer'] / times['ours']:.1f}",
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with scratch_registry() as scratch:
        peers.reference_model(sys.argv[1], scratch)
        print_table([measure(contest, scratch) for contest in CONTESTS])
