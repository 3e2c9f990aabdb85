"""The manual's examples run, and its tables keep up with the code."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from pricetree_models.fit.algorithms.specs import ALGORITHMS
from pricetree_service.cli import app
from pricetree_service.settings import Settings
from support import PRICETREE, ROOT, answers, eventually, free_port, running

pytestmark = pytest.mark.long


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def shell(page, port, folder):
    """What the page's `bash` blocks print. Any command that fails, or an answer that is an error, fails the test."""
    script = "\n".join(blocks(page, "bash"))
    script = script.replace("8000", str(port))
    script = script.replace("curl -s", "curl -s --fail --noproxy '*'")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with running(["bash", "-euc", script], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        assert process.wait(300) == 0
        return process.stdout.read()


def test_the_readme_shows_the_demos_real_answer(tmp_path):
    port = free_port()
    with running([*PRICETREE, "demo", "--port", str(port)], stdout=subprocess.PIPE, text=True) as demo:
        eventually(lambda: demo.poll() is not None or answers(f"http://127.0.0.1:{port}/health/ready"))
        printed = next(line for line in demo.stdout if "curl" in line)
        assert "estimate" in subprocess.run(printed, shell=True, capture_output=True, text=True).stdout
        answer = json.loads(shell("README.md", port, tmp_path))
    shown = json.loads(blocks("README.md", "json")[0])
    # Another processor or another XGBoost fits slightly different trees.
    assert answer["price"].pop("currency") == shown["price"].pop("currency")
    assert answer.pop("price") == pytest.approx(shown.pop("price"), rel=0.05)
    assert answer.pop("category")["label"] == shown.pop("category")["label"]
    assert answer == shown


def test_the_tutorial_runs(tmp_path):
    assert "town:live is version 1. It was version 2." in shell("docs/tutorial.md", free_port(), tmp_path)


def test_every_command_setting_and_algorithm_is_in_the_manual():
    commands = (ROOT / "docs" / "commands.md").read_text()
    models = (ROOT / "docs" / "models.md").read_text()
    assert [name for name in typer.main.get_command(app).commands if f"`{name}" not in commands] == []
    assert [name for name in Settings.model_fields if f"PRICETREE_{name.upper()}" not in commands] == []
    assert [key for name, one in ALGORITHMS.items() for key in (name, *one.settings) if f"`{key}" not in models] == []
