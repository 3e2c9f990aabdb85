"""A version that cannot explain still predicts."""

import json
import subprocess
import sys

import pytest

from pricetree_models.served import ServedModel
from support import FULL, served_model, trained

WITHOUT_LANES = """
import json, sys
sys.modules["pricetree_models.explain.shap.lanes"] = None  # Importing it now fails.
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack

model = ServedModel(unpack(sys.stdin.buffer.read()))
failures = [type(error).__name__ for error in model.warm()]
print(json.dumps({"failures": failures, "prediction": model.predict(json.loads(sys.argv[1]))}))
"""


def fail(*arguments):
    raise RuntimeError("broken on purpose")


def test_a_sound_version_warms_without_failures():
    assert served_model().warm() == []
    assert served_model("linear", comparables=False).warm() == []


def test_predictions_outlive_a_shap_kernel_that_cannot_be_imported():
    command = [sys.executable, "-c", WITHOUT_LANES, json.dumps(FULL)]
    done = subprocess.run(command, input=trained().archive, stdout=subprocess.PIPE, check=True)
    result = json.loads(done.stdout)
    assert set(result["failures"]) == {"ModuleNotFoundError"}
    assert result["prediction"] == served_model().predict(FULL)


def test_warming_returns_the_failure_of_every_other_question(monkeypatch):
    monkeypatch.setattr("pricetree_models.explain.rules.paths.PathFinder.paths", fail)
    monkeypatch.setattr("pricetree_models.explain.comparables.ComparableFinder.find", fail)
    failures = ServedModel(served_model().version).warm()
    assert list(map(str, failures)) == ["broken on purpose", "broken on purpose"]


def test_warming_raises_if_predicting_fails(monkeypatch):
    model = ServedModel(served_model().version)
    monkeypatch.setattr("pricetree_models.estimators.predictor.Predictor.score", fail)
    with pytest.raises(RuntimeError, match="broken on purpose"):
        model.warm()
