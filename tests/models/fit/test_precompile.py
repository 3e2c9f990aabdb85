"""The process that compiles kernels beside a first training."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from pricetree_models.encode import ops
from pricetree_models.fit import precompile
from pricetree_models.kernels import awaits_caching
from support import served_model, trained

SIGNATURES = """
import json, sys
from pricetree_models.fit.precompile import call_kernels
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("pricetree_models")]
    values = [value for module in modules for value in vars(module).values()]
    kernels = [value for value in values if type(value).__name__ == "CPUDispatcher"]
    return {one.__name__: len(one.signatures) for one in kernels if one.stats.cache_path and one.signatures}

call_kernels()
early = compiled()
assert ServedModel(unpack(sys.stdin.buffer.read())).warm() == []
print(json.dumps([early, compiled()]))
"""


def test_it_compiles_kernels_for_the_types_that_a_real_version_has():
    command = [sys.executable, "-c", SIGNATURES]
    done = subprocess.run(command, input=trained().archive, stdout=subprocess.PIPE, check=True)
    early, after = json.loads(done.stdout)
    assert {"_hash_bags", "run", "_walk_blocks", "_sweep", "_read_distributions", "_write_values"} <= set(early)
    assert {name: after[name] for name in early} == early


def test_it_runs_only_while_kernels_are_missing_and_ends_with_the_training(monkeypatch):
    def children():
        return [child for child in psutil.Process().children() if precompile.__name__ in child.cmdline()]

    served_model().warm()
    assert not awaits_caching(ops.run)
    monkeypatch.setattr(precompile, "usable_cores", lambda: 2)
    with precompile.precompiling():
        assert not children()

    monkeypatch.setattr(ops.run, "__qualname__", "run_of_other_sources")
    with precompile.precompiling():
        [child] = children()
    assert not child.is_running()


def test_it_ends_when_a_killed_jobs_pipe_closes(tmp_path):
    command = [sys.executable, "-m", precompile.__name__]
    done = subprocess.run(command, input=b"", env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert done.returncode == -signal.SIGTERM


@pytest.mark.parametrize(("name", "value"), [("frozen", True), ("executable", "/usr/bin/uwsgi"), ("executable", None)])
def test_it_starts_no_executable_but_python(monkeypatch, name, value):
    monkeypatch.setattr(precompile, "usable_cores", lambda: 2)
    monkeypatch.setattr(precompile, "awaits_caching", lambda _: True)
    monkeypatch.setattr(sys, name, value, raising=False)
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: started.append(command))
    with precompile.precompiling():
        assert not started
