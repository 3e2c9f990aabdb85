"""On a machine's first training, a second process compiles kernels while this one reads the file and starts to fit.

Numba's cache on disk is all that passes between them. A kernel that is not there yet is compiled where it is needed.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from pricetree_models.encode import ops
from pricetree_models.encode.batch import Batch
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.hosts import Hosts
from pricetree_models.encode.surface import NO_GRIDS
from pricetree_models.encode.tokens import hash_tags
from pricetree_models.estimators.ranges import Ranges
from pricetree_models.estimators.tree_sweeping import MIN_SWEPT_ROWS
from pricetree_models.estimators.trees import LEAF, Trees
from pricetree_models.explain.shap.tree_shap import TreeShap
from pricetree_models.kernels import awaits_caching
from pricetree_models.schema.target import Target
from pricetree_models.worker_start import end_after, usable_cores


@contextmanager
def precompiling() -> Iterator[None]:
    with ExitStack() as stack:
        if awaits_caching(ops.run) and _can_start_python() and usable_cores() > 1:
            command = [sys.executable, "-P", "-m", __name__]  # -P keeps the current folder's modules out.
            with suppress(OSError):
                silent = subprocess.DEVNULL
                process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=silent, stderr=silent)
                stack.enter_context(process)
                stack.callback(process.kill)
        yield


def _can_start_python() -> bool:
    """Not in a frozen program or a host that embeds Python, whose executable would run something else."""
    return not getattr(sys, "frozen", False) and Path(sys.executable or "").name.lower().startswith("python")


def call_kernels() -> None:
    """The slowest to compile, in the order in which training needs them, with the types that it gives them."""
    hash_tags([])
    NO_GRIDS.corners(np.empty((0, 2)))
    _encoder_of_nothing().encode(Batch(np.empty((0, 0)), np.empty(0, np.uint32), np.empty(0, np.int64), bags=0))
    stump = _stump()
    rows = np.zeros((MIN_SWEPT_ROWS, stump.columns), np.float32)
    centres = stump.raw(rows[:1])
    stump.raw(rows)
    stump.leaves(rows)
    ranges = Ranges(stump, errors=np.array([-1.0, 0.0, 1.0]), hosts=1)
    ranges.score(centres, centres, Target(labels=("low", "high"), cuts=np.ones(1)))
    TreeShap(stump, 0).values(rows)


def _encoder_of_nothing() -> Encoder:
    no_ints = np.empty(0, np.int32)
    no_keys = np.empty(0, np.int64)
    return Encoder(
        columns=(),
        program=np.empty((0, 4), np.int32),
        centres=np.empty((0, 1), np.float32),
        keys=no_keys,
        weights=np.empty((0, 2), np.float32),
        knots=np.empty(0),
        curves=np.empty((0, 1), np.float32),
        whole_from=no_ints,
        grids=NO_GRIDS,
        hosts=Hosts(np.full(4, -1, np.int32), no_keys, owners=no_ints, folds=no_ints, fold_count=0),
    )


def _stump() -> Trees:
    ones = np.ones(3, np.float32)
    return Trees(
        kind="single",
        link="identity",
        roots=np.zeros(1, np.int32),
        column=np.array([0, LEAF, LEAF], np.int32),
        threshold=ones,
        missing_left=np.zeros(3, bool),
        left=np.ones(3, np.int32),
        value=np.ones((3, 1), np.float32),
        cover=ones,
        impurity=ones,
        chained=np.zeros(3, bool),
        intercept=np.zeros(1),
        weights=np.zeros((1, 1)),
    )


if __name__ == "__main__":
    end_after(lambda: os.read(sys.stdin.fileno(), 1))  # Nothing is written to this pipe. It closes with the job.
    call_kernels()
