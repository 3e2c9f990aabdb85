"""The command line."""

import csv
import stat
import subprocess
import sys

import pytest

from pricetree_models.sample import sample_market, write_sample
from support import SHORT, estimate, price_of, served_model, store, trained


def test_train_reports_and_remembers_a_platforms_names(cli, tmp_path):
    names = {"price": "asked", "bedrooms": "rooms"}
    rows = [{names.get(name, name): value for name, value in row.items()} for row in sample_market(100)]
    file = write_sample(tmp_path / "own.csv", rows)
    assert "asked" in cli("train", file, "--name", "own", code=1).err
    assert cli("list", "--json").json()["versions"] == []
    renames = ["--column", "asked=price", "--column", "rooms=bedrooms"]
    out = cli("train", file, "--name", "own", *renames, "--currency", "eur").out
    assert "Read 100 rows, used 100" in out
    assert "always the median" in out
    messages = cli("predict", "own", file).err
    assert "Read bedrooms from 'rooms'." in messages
    assert "passed over" not in messages
    assert cli("evaluate", "own", file, "--json").json()["seen_hosts"]["rows"] == 100
    assert cli("show", "own", "--json").json()["currency"] == "EUR"


def test_predict_writes_one_row_for_each_listing(cli, local, tmp_path):
    file = tmp_path / "in.csv"
    file.write_text("id,bedrooms\n1015984680697576747,2\n007,many\n=1+1,1\n\n-5,1,surplus\n")
    assert "Priced 2 of 4" in cli("predict", "demo", file, "--output", tmp_path / "out.csv").err
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["id"] for row in rows] == ["1015984680697576747", "007", "'=1+1", "-5"]
    assert float(rows[0]["estimate"]) == estimate(served_model(), {"bedrooms": 2})
    assert [bool(row["error"]) for row in rows] == [not row["estimate"] for row in rows] == [False, True, False, True]


def test_predict_never_overwrites_its_input_or_leaves_half_a_file(cli, local, tmp_path, sqlite_url):
    content = "id,name\n" + "1,Loft\n" * 60_000 + '2,"never closed'
    file = tmp_path / "in.csv"
    file.write_text(content)
    link = tmp_path / "link.csv"
    link.symlink_to(file)
    out = tmp_path / "out.csv"
    out.write_text("yesterday")
    assert "is the input" in cli("predict", "demo", file, "-o", link, code=1).err
    assert "the registry itself" in cli("export", "demo", sqlite_url.removeprefix("sqlite:///"), code=1).err
    assert "quotes" in cli("predict", "demo", file, "-o", out, code=1).err
    assert file.read_text() == content
    assert out.read_text() == "yesterday"
    assert list(tmp_path.glob(".*")) == []


def test_an_overwritten_file_keeps_its_permissions(cli, local, tmp_path):
    file = tmp_path / "private.zip"
    file.touch(0o600)
    cli("export", "demo", file)
    assert file.read_bytes() == trained("auto").archive
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_files_control_characters_do_not_reach_the_terminal(cli, tmp_path):
    rows = [row | {"neighbourhood": "\x1b[2J" + row["neighbourhood"]} for row in sample_market(300)]
    file = write_sample(tmp_path / "market.csv", rows)
    cli("train", file, "--name", "town", "--algorithm", "tree", "--feature", "neighbourhood")
    rules = cli("rules", "town").out
    assert "\ufffd[2J" in rules
    assert "\x1b" not in rules


def test_import_refuses_a_version_that_cannot_explain(cli, tmp_path, monkeypatch):
    file = tmp_path / "demo.zip"
    file.write_bytes(trained("auto").archive)
    monkeypatch.setattr("pricetree_models.served.ServedModel.explain", lambda *arguments: 1 / 0)
    assert "ZeroDivisionError" in cli("import", file, code=1).err
    assert cli("list", "--json").json()["versions"] == []


def test_evaluate_finds_bias_and_drift(cli, local, tmp_path):
    rows = [
        row | {"price": 1.25 * price_of(row), "minimum_nights": 3, "id": "", "host_id": ""}
        for row in sample_market(400, 5)
    ]
    found = cli("evaluate", "demo", write_sample(tmp_path / "later.csv", rows), "--json").json()
    assert found["unseen_hosts"]["price"]["bias"] == pytest.approx(-0.2, abs=0.06)
    assert [one["field"] for one in found["drift"] if one["level"] != "small"] == ["minimum_nights", "price"]


def test_a_versions_life(cli, local, tmp_path):
    store(local, algorithm="tree")
    assert "newest is demo:2" in cli("promote", "demo", code=1).err
    assert "demo:2 short request" in cli("compare", "demo", "demo:2").out
    assert "It was version 1" in cli("promote", "demo:2").out
    assert "xerror" in cli("show", "demo").out
    assert "THEN price is" in cli("rules", "demo", "--target", "category").out
    file = tmp_path / "demo.zip"
    cli("export", "demo", file)
    assert cli("import", file, "--name", "copy", "--json").json() == {"model": "copy", "version": 1, "live": True}
    file.write_bytes(file.read_bytes()[:-100])
    assert "damaged" in cli("import", file, code=1).err
    assert cli("rollback", "demo", "--json").json()["version"] == 1
    assert "rollback" in cli("history", "demo").out
    assert cli("prune", "demo", "--keep", "0").out == "Deleted demo:2.\n"
    assert [line.split()[0] for line in cli("list").out.splitlines()] == ["version", "copy:1", "demo:1"]


def imported_by(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
    process = subprocess.run([sys.executable, "-c", report + code], capture_output=True, text=True, check=True)
    return set(process.stdout.split())


@pytest.mark.parametrize("command", ["--help", "list", "show demo"])
def test_light_commands_load_no_numerical_library(local, command):
    modules = imported_by(f"sys.argv[1:] = {command.split()}; from pricetree_service.cli import main; main()")
    assert not modules & {"numpy", "numba", "sklearn", "xgboost", "polars", "fastapi", "alembic"}


def test_serving_loads_no_training_or_plotting_library(local):
    modules = imported_by(
        "from fastapi.testclient import TestClient; from pricetree_service.api.app import from_environment\n"
        "with TestClient(from_environment(), 'http://localhost', client=('127.0.0.1', 1)) as client:\n"
        f"    assert client.post('/v1/models/demo/explain', json={SHORT}).is_success\n"
        "    assert client.get('/v1/models/demo/report').is_success"
    )
    assert not modules & {"sklearn", "xgboost", "polars", "matplotlib", "joblib"}


@pytest.mark.parametrize("limit", ["Question.min_bytes_for_workers", "MIN_BYTES_FOR_THREADS"])
def test_a_large_file_is_priced_on_several_cores_in_order(cli, local, tmp_path, monkeypatch, limit):
    file = write_sample(tmp_path / "in.csv", sample_market(700))
    alone = cli("predict", "demo", file).out
    monkeypatch.setattr(f"pricetree_models.tables.job.{limit}", 0)
    monkeypatch.setattr("pricetree_models.read.formats.raw_table.BLOCK_ROWS", 50)
    assert cli("predict", "demo", file).out == alone
