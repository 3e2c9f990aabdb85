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


GUIDES = ["docs/your-own-data.md", "docs/showing-prices.md"]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def shell(commands, port, folder):
    """What they print. Any command that fails, or an answer that is an error, fails the test."""
    script = "\n".join(["exec 2>&1", *commands])
    script = script.replace("8000", str(port))
    script = script.replace("curl -s", "curl -s --fail --noproxy '*'")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with running(["bash", "-euc", script], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        printed, _ = process.communicate(timeout=300)
        assert process.returncode == 0, printed
        return printed


def wording(text):
    """Without its figures and its layout. Another processor or another XGBoost fits slightly different trees."""
    return " ".join(re.sub(r"-?\d[\d.]*", "0", text).split())


def test_the_readme_shows_the_demos_real_answer(tmp_path):
    port = free_port()
    with running([*PRICETREE, "demo", "--port", str(port)], stdout=subprocess.PIPE, text=True) as demo:
        eventually(lambda: demo.poll() is not None or answers(f"http://127.0.0.1:{port}/health/ready"))
        printed = next(line for line in demo.stdout if "curl" in line)
        assert "estimate" in subprocess.run(printed, shell=True, capture_output=True, text=True).stdout
        answer = json.loads(shell(blocks("README.md", "bash"), port, tmp_path))
    shown = json.loads(blocks("README.md", "json")[0])
    assert answer["price"].pop("currency") == shown["price"].pop("currency")
    assert answer.pop("price") == pytest.approx(shown.pop("price"), rel=0.05)
    assert answer.pop("category")["label"] == shown.pop("category")["label"]
    assert answer == shown


def test_the_tutorial_and_the_guides_run_and_print_what_they_show(tmp_path):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    *tutorial, closing = blocks("docs/tutorial.md", "bash")
    guides = [block for page in GUIDES for block in blocks(page, "bash")]
    printed = shell([*tutorial, *guides, closing], free_port(), tmp_path)
    assert "town:live is version 1. It was version 2." in printed
    shown = [line for page in GUIDES for block in blocks(page, "text") for line in block.splitlines()]
    assert [line for line in shown if wording(line) not in wording(printed)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_resolves():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


def test_every_command_setting_and_algorithm_is_in_the_manual():
    commands = (ROOT / "docs" / "commands.md").read_text()
    models = (ROOT / "docs" / "models.md").read_text()
    assert [name for name in typer.main.get_command(app).commands if f"`{name}" not in commands] == []
    assert [name for name in Settings.model_fields if f"PRICETREE_{name.upper()}" not in commands] == []
    assert [key for name, one in ALGORITHMS.items() for key in (name, *one.settings) if f"`{key}" not in models] == []
