"""The peers, each in an environment of its own, and the reference model that they serve."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import xgboost as xgb

from pricetree_models.read.options import ReadOptions
from pricetree_models.read.training_set import DatasetSpec, read_dataset

HOME = Path(os.environ.get("PRICETREE_PEERS", Path(__file__).parent.parent / ".peers"))
PACKAGES = {
    "mlserver": ["mlserver", "mlserver-xgboost"],
    "mlflow": ["mlflow", "xgboost-cpu", "uvloop", "httptools"],
    "bentoml": ["bentoml", "xgboost-cpu", "uvloop", "httptools"],
    "onnx": ["onnxruntime", "onnxmltools", "xgboost-cpu"],
    "xgboost": ["xgboost-cpu"],
}
QUIET = dict.fromkeys(["DO_NOT_TRACK", "MLFLOW_DISABLE_TELEMETRY", "BENTOML_DO_NOT_TRACK"], "true") | {
    "OMP_NUM_THREADS": "1"
}
_BENTO = """
import bentoml, numpy as np, xgboost

@bentoml.service(workers=1, metrics={{"enabled": False}}, logging={{"access": {{"enabled": False}}}})
class Prices:
    def __init__(self):
        self.model = xgboost.Booster(model_file="../model.json")

    @bentoml.api({batching})
    async def predict(self, rows: list[list[float]]) -> list[float]:
        return self.model.inplace_predict(np.array(rows, np.float32)).tolist()
"""


def programs(name):
    """A peer's `bin` folder. The newest XGBoost needs a newer Python: name one in PRICETREE_NEWEST_PYTHON."""
    if not (HOME / name).exists():
        python = os.environ.get("PRICETREE_NEWEST_PYTHON", sys.executable) if name == "xgboost" else sys.executable
        subprocess.run([python, "-m", "venv", HOME / name], check=True)
        subprocess.run([HOME / name / "bin" / "pip", "install", "--quiet", *PACKAGES[name]], check=True)
    return HOME / name / "bin"


def reference_model(file, folder):
    """600 trees of depth 6 on 26 numbers. Writes model.json and rows.npy, and returns the rows."""
    dataset = read_dataset([str(file)], DatasetSpec(), ReadOptions())
    numbers = [dataset.values(field.name) for field in dataset.schema.fields if field.kind in ("number", "flag")]
    rows = np.nan_to_num(np.column_stack(numbers[:26])).astype(np.float32)
    xgb.XGBRegressor(n_estimators=600, max_depth=6, learning_rate=0.05).fit(rows, np.log(dataset.target)).save_model(
        folder / "model.json"
    )
    np.save(folder / "rows.npy", rows)
    return rows


def mlserver(folder, ports, batching):
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, "metrics_endpoint": None}
    settings |= dict(zip(("http_port", "grpc_port", "metrics_port"), ports, strict=True))
    model = {
        "name": "prices",
        "implementation": "mlserver_xgboost.XGBoostModel",
        "parameters": {"uri": "../model.json"},
    }
    model |= {"max_batch_size": 16, "max_batch_time": 0.002} if batching else {}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))

    def body(row):
        return {"inputs": [{"name": "rows", "shape": [1, len(row)], "datatype": "FP32", "data": row}]}

    return [programs("mlserver") / "mlserver", "start", "."], "/v2/models/prices/infer", body


def mlflow(folder, ports, _):
    save = "import mlflow.xgboost, xgboost; m = xgboost.XGBRegressor(); m.load_model('../model.json'); "
    save += "mlflow.xgboost.save_model(m, 'model', pip_requirements=[])"
    subprocess.run(
        [programs("mlflow") / "python", "-c", save], cwd=folder, env=os.environ | QUIET, check=True, capture_output=True
    )
    command = [programs("mlflow") / "mlflow", "models", "serve", "-m", "model", "--env-manager", "local"]
    return [*command, "--host", "127.0.0.1", "--port", str(ports[0])], "/invocations", lambda row: {"inputs": [row]}


def bentoml(folder, ports, batching):
    (folder / "service.py").write_text(_BENTO.format(batching="batchable=True, max_batch_size=16" if batching else ""))
    command = [
        programs("bentoml") / "bentoml",
        "serve",
        "service:Prices",
        "--host",
        "127.0.0.1",
        "--port",
        str(ports[0]),
    ]
    return command, "/predict", lambda row: {"rows": [row]}


SERVERS = {
    "MLServer": (mlserver, False),
    "MLServer, batching": (mlserver, True),
    "MLflow": (mlflow, False),
    "BentoML": (bentoml, False),
    "BentoML, batching": (bentoml, True),
}
