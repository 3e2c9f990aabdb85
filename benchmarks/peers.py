"""The peers, each in an environment of its own, and the reference model that they serve."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xgboost as xgb

from pricetree_models.read.options import ReadOptions
from pricetree_models.read.training_set import DatasetSpec, read_dataset
from wrk_load import free_port

HOME = Path(os.environ.get("PRICETREE_PEERS", Path(__file__).parent.parent / ".peers"))
PACKAGES = {
    "mlserver": ["mlserver", "mlserver-xgboost", "uvloop", "httptools"],
    "mlflow": ["mlflow", "xgboost-cpu", "uvloop", "httptools"],
    "bentoml": ["bentoml", "xgboost-cpu", "uvloop", "httptools"],
    "onnx": ["onnxruntime", "onnxmltools", "xgboost-cpu"],
    "xgboost": ["xgboost-cpu"],
}
# No telemetry, and one thread.
ENVIRONMENT = {
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "BENTOML_DO_NOT_TRACK": "true",
    "OMP_NUM_THREADS": "1",
}
REFERENCE_COLUMNS = 26
MAX_BATCH_SIZE = 16  # As many as there are connections.

_SAVE_FOR_MLFLOW = """
import mlflow.xgboost, xgboost
model = xgboost.XGBRegressor()
model.load_model("../model.json")
mlflow.xgboost.save_model(model, "model", pip_requirements=[])
"""
_BENTOML_SERVICE = """
import bentoml, numpy as np, xgboost

@bentoml.service(workers=1, metrics={{"enabled": False}}, logging={{"access": {{"enabled": False}}}})
class Prices:
    def __init__(self):
        self.model = xgboost.Booster(model_file="../model.json")

    @bentoml.api({batching})
    async def predict(self, rows: list[list[float]]) -> list[float]:
        return self.model.inplace_predict(np.array(rows, np.float32)).tolist()
"""


class PeerServer(NamedTuple):
    command: list
    path: str
    body_for: Callable[[list[float]], dict]
    """Makes a request's body from a row."""


@cache
def programs(name):
    """A peer's `bin` folder. The newest XGBoost needs a newer Python: name one in PRICETREE_NEWEST_PYTHON."""
    if not (HOME / name).exists():
        python = os.environ.get("PRICETREE_NEWEST_PYTHON", sys.executable) if name == "xgboost" else sys.executable
        subprocess.run([python, "-m", "venv", HOME / name], check=True)
    # Every time, since an environment that lacks one would still run, only slower.
    subprocess.run([HOME / name / "bin" / "pip", "install", "--quiet", *PACKAGES[name]], check=True)
    return HOME / name / "bin"


def reference_model(file, folder):
    """600 trees of depth 6 on 26 numbers. Writes model.json and rows.npy, and returns the rows."""
    dataset = read_dataset([str(file)], DatasetSpec(), ReadOptions())
    numbers = [dataset.values(field.name) for field in dataset.schema.fields if field.kind in ("number", "flag")]
    rows = np.column_stack(numbers[:REFERENCE_COLUMNS])  # (listings, 26)
    rows = np.nan_to_num(rows).astype(np.float32)
    model = xgb.XGBRegressor(n_estimators=600, max_depth=6, learning_rate=0.05)
    model.fit(rows, np.log(dataset.target))
    model.save_model(folder / "model.json")
    np.save(folder / "rows.npy", rows)
    return rows


def json_tensor(rows):
    """MLServer's body for these rows."""
    data = [value for row in rows for value in row]
    return {"inputs": [{"name": "rows", "shape": [len(rows), len(rows[0])], "datatype": "FP32", "data": data}]}


def mlserver(folder, port, batching=False):
    server_settings = {
        "host": "127.0.0.1",
        "http_port": port,
        "grpc_port": free_port(),
        "metrics_port": free_port(),
        "parallel_workers": 0,
        "debug": False,
        "gzip_enabled": False,
        "metrics_endpoint": None,
    }
    model_settings = {
        "name": "prices",
        "implementation": "mlserver_xgboost.XGBoostModel",
        "parameters": {"uri": "../model.json"},
    }
    if batching:
        model_settings |= {"max_batch_size": MAX_BATCH_SIZE, "max_batch_time": 0.002}
    (folder / "settings.json").write_text(json.dumps(server_settings))
    (folder / "model-settings.json").write_text(json.dumps(model_settings))

    command = [programs("mlserver") / "mlserver", "start", "."]
    return PeerServer(command, "/v2/models/prices/infer", lambda row: json_tensor([row]))


def mlflow(folder, port):
    save = [programs("mlflow") / "python", "-c", _SAVE_FOR_MLFLOW]
    subprocess.run(save, cwd=folder, env=os.environ | ENVIRONMENT, check=True, capture_output=True)
    command = [programs("mlflow") / "mlflow", "models", "serve", "-m", "model", "--env-manager", "local"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    return PeerServer(command, "/invocations", lambda row: {"inputs": [row]})


def bentoml(folder, port, batching=False):
    api_options = f"batchable=True, max_batch_size={MAX_BATCH_SIZE}" if batching else ""
    (folder / "service.py").write_text(_BENTOML_SERVICE.format(batching=api_options))
    command = [programs("bentoml") / "bentoml", "serve", "service:Prices", "--host", "127.0.0.1", "--port", str(port)]
    return PeerServer(command, "/predict", lambda row: {"rows": [row]})


# Each takes a port, and a folder for its files whose parent holds the reference model.
SERVERS = {
    "MLServer": mlserver,
    "MLServer, batching": partial(mlserver, batching=True),
    "MLflow": mlflow,
    "BentoML": bentoml,
    "BentoML, batching": partial(bentoml, batching=True),
}
