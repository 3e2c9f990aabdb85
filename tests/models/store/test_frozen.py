"""What a release stored opens, whole, and answers the same in every later release.

The files in `frozen/` were made from the made-up sample market. Never rewrite them.
"""

import json
import shutil

import pytest

import ask
from pricetree_models.schema.stay import read_stay
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from pricetree_service.refs import Ref
from pricetree_service.registry import Registry
from support import ROOT

FROZEN = ROOT / "tests" / "frozen"
# The release recognised this listing by its position alone, which gave the position away.
AT_A_TRAINING_POSITION = 40.01678


def check(model, folder, name):
    expected = json.loads((folder / "answers.json").read_text())
    for listing, answer in zip(expected["listings"], expected[name], strict=True):
        if listing.get("latitude") == AT_A_TRAINING_POSITION:
            continue
        got = ask.explain(model, listing)
        assert got["price"] == pytest.approx(answer["price"], abs=0.011)
        assert got["category"]["label"] == answer["category"]["label"]
        assert got["category"]["probabilities"] == pytest.approx(answer["category"]["probabilities"], abs=2e-4)
        assert {line["field"]: line["amount"] for line in got["contributions"]} == pytest.approx(
            answer["amounts"], abs=0.011
        )
        if "comparables" in answer:
            assert [one["id"] for one in model.comparables(listing)["comparables"]] == answer["comparables"]
        for stay, prices in zip(expected.get("stays", []), answer.get("nights", []), strict=False):
            nights = ask.calendar(model, listing, read_stay(**stay))["nights"]
            assert [night[key] for night in nights for key in ("estimate", "low", "high")] == pytest.approx(
                prices, rel=5e-4
            )


@pytest.mark.parametrize("archive", sorted(FROZEN.glob("*/*.zip")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_an_archive_of_each_stored_form(archive):
    check(ServedModel(unpack(archive.read_bytes())), archive.parent, archive.stem)


@pytest.mark.parametrize("folder", ["format-2", "format-3"])
def test_a_prior(cli, market_file, folder):
    prior = FROZEN / folder / "towns.prior"
    cli("train", market_file, "--name", "town", "--prior", prior, "--param", "n_estimators=5")
    markets = cli("show", "town", "--json").json()["provenance"]["prior"]["markets"]
    assert markets in (["town-1"], ["town-2"], ["town-1", "town-2"])  # It may leave out one that it takes for this.


@pytest.mark.parametrize(("folder", "tensor_rows"), [(FROZEN / "format-2", 0), (FROZEN / "format-3", 1)])
def test_a_prediction_log(cli, folder, tensor_rows):
    rows = [json.loads(line) for line in cli("log", folder / "log", "--json").out.splitlines()]
    routes = ["predict", "review", "calendar", *["predict/batch"] * 42, *["infer"] * tensor_rows]
    assert [row["route"] for row in rows] == routes
    estimates = [answer["price"]["estimate"] for answer in json.loads((folder / "answers.json").read_text())["auto"]]
    expected = [estimates[1], estimates[0], None, *estimates * 7, *estimates[:tensor_rows]]
    assert [row["estimate"] for row in rows] == expected


def test_a_registry(tmp_path, connect):
    folder = FROZEN / "format-1"
    registry = Registry(f"sqlite:///{shutil.copy(folder / 'registry.db', tmp_path)}")
    assert [(one.version, one.aliases) for one in registry.versions.summaries("town")] == [
        (1, ["live"]),
        (3, ["staging"]),
    ]
    assert [move.action for move in registry.aliases.history("town")] == ["promote", "promote", "rollback", "promote"]
    assert registry.versions.details(Ref("town", 3)).algorithms["price"] == "chaid"
    check(ServedModel(unpack(registry.versions.fetch(Ref.parse("town")).archive)), folder, "auto")
    client = connect(registry)
    assert client.get("/v1/models/town/report", headers={"Authorization": "Bearer not-a-secret"}).is_success
    assert client.get("/v1/models").status_code == 401
