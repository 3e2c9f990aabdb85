"""The tree scorer and exact SHAP beside ONNX Runtime and XGBoost: the same trees, on one thread.

python benchmarks/kernels.py LISTINGS
"""

import os
import subprocess
import sys
from functools import partial

import peers
from common import print_table, scratch_registry, take_turns

# Each contender runs in its own environment, defines `work` and `count`, and is timed in the same way.
_FRAME = """
import timeit, numpy as np, xgboost as xgb
rows, model = np.load("rows.npy"), xgb.Booster({{"nthread": 1}}, model_file="model.json")
singles = [row[None] for row in rows[:1000]]
{}
work()
print(1e6 * min(timeit.repeat(work, number=1, repeat=3)) / count)
"""
_OURS = "from pricetree_models.fit.algorithms.tree_conversion import from_xgboost; trees = from_xgboost(model)\n"
_ONNX = """
import onnxmltools, onnxruntime
from onnxmltools.convert.common.data_types import FloatTensorType
options = onnxruntime.SessionOptions(); options.intra_op_num_threads = 1
graph = onnxmltools.convert_xgboost(model, initial_types=[("x", FloatTensorType([None, rows.shape[1]]))])
session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
"""
_ONE, _ALL = "work, count = lambda: [{} for x in singles], len(singles)", "x = rows; work, count = lambda: {}, len(x)"
_FEW = "x = rows[:200]; work, count = lambda: {}, len(x)"
CONTESTS = {
    "One row": (
        _OURS + _ONE.format("trees.raw(x)"),
        "ONNX Runtime",
        "onnx",
        _ONNX + _ONE.format('session.run(None, {"x": x})'),
    ),
    "A batch": (_OURS + _ALL.format("trees.raw(x)"), "XGBoost", "xgboost", _ALL.format("model.inplace_predict(x)")),
    "Exact SHAP": (
        _OURS
        + "from pricetree_models.explain.shap import TreeShap; plan = TreeShap(trees, 0)\n"
        + _FEW.format("plan.values(x)"),
        "XGBoost",
        "xgboost",
        _FEW.format("model.predict(xgb.DMatrix(x), pred_contribs=True)"),
    ),
}


def run(python, code, folder):
    done = subprocess.run(
        [python, "-c", code], cwd=folder, env=os.environ | peers.QUIET, check=True, stdout=subprocess.PIPE, text=True
    )
    return done.stdout.strip()


def microseconds(python, code, folder):
    return float(run(python, _FRAME.format(code), folder))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with scratch_registry() as scratch:
        peers.reference_model(sys.argv[1], scratch)
        lines = []
        for task, (ours, peer, environment, theirs) in CONTESTS.items():
            python, module = peers.programs(environment) / "python", peer.lower().replace(" ", "")
            release = run(python, f"import {module}; print({module}.__version__)", scratch)
            turns = {
                "ours": partial(microseconds, sys.executable, ours, scratch),
                "theirs": partial(microseconds, python, theirs, scratch),
            }
            us, them = take_turns(turns, 3).values()
            lines.append([task, f"{us:.2f}", f"{peer} {release}", f"{them:.2f}", f"{them / us:.1f}"])
        print_table(["Task", "Pricetree, µs a row", "Peer", "Peer, µs a row", "Times as fast"], lines)
