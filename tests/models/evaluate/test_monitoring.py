"""`compare` and `evaluate` on a file, with prices and without."""

import io
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pricetree_models.errors import BadOption
from pricetree_models.evaluate.comparison import compare_on_file
from pricetree_models.evaluate.drift import drift, profiles
from pricetree_models.evaluate.monitor import evaluate_on_file
from pricetree_models.read.options import ReadOptions
from pricetree_models.sample import sample_market, write_sample
from support import dataset_of, estimate, fit, price_of, requests, served_model, store

LATER = sample_market(300, seed=5)


@pytest.fixture
def write(tmp_path):
    return lambda rows: str(write_sample(tmp_path / "later.csv", rows))


def estimates(model, rows):
    return np.array(
        [
            estimate(model, request | {"host_is_superhost": request["host_is_superhost"] == "t"})
            for request in requests(rows)
        ]
    )


def test_compare_gives_both_errors_and_the_moves_of_single_predictions(cli, local, write):
    store(local, algorithm="tree")
    rows = [LATER[0] | {"price": 50_000}, LATER[1] | {"price": ""}, *LATER[2:]]
    file = write([*rows, LATER[0] | {"bedrooms": "many"}])
    answer = cli("compare", "demo:1", "demo:2", file, "--json").json()
    found = answer["file"]
    assert (found["rows_read"], found["rows_compared"], found["refused"]) == (301, 300, [1, 1])

    first = estimates(served_model(), rows)
    second = estimates(served_model("tree"), rows)
    changes = second / first - 1
    moves = found["moves"]
    assert moves["median"] == pytest.approx(np.median(changes))
    assert moves["over_10"] == pytest.approx(np.mean(np.abs(changes) > 0.1))
    top = np.abs(np.log(second / first)).argmax()
    assert (moves["largest"][0]["row"], moves["largest"][0]["id"]) == (top + 2, str(rows[top]["id"]))

    prices = np.array([price_of(row) for row in rows[2:]])
    errors = found["errors"]["without_placeholders"]
    assert (found["errors"]["overall"]["rows"], errors["rows"]) == (299, 298)
    assert errors["hosts"] == len({row["host_id"] for row in rows[2:]})
    assert errors["first"] == pytest.approx(np.abs(np.log(first[2:] / prices)).mean())
    assert errors["second"] == pytest.approx(np.abs(np.log(second[2:] / prices)).mean())
    assert "On the same 298 rows" in " ".join(answer["objections"])
    assert "each host as if unseen   298" in cli("compare", "demo:1", "demo:2", file).out


def test_compare_does_not_judge_by_rows_that_a_version_has_learnt(write):
    found = compare_on_file(
        served_model("knn").version, served_model().version, write(sample_market(600)), ReadOptions()
    )
    assert found.errors.as_if_unseen is None
    assert "flattered" in found.notes[-1]


def test_compare_reads_a_pipe_without_prices_once(cli, local, write, monkeypatch):
    with Path(write(requests(LATER))).open("rb") as file:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(file))
        found = cli("compare", "demo", "demo", "-", "--json").json()["file"]
    assert (found["rows_compared"], found["errors"]) == (300, None)
    assert found["moves"] == {"median": 0, "median_size": 0, "over_10": 0, "other_category": 0, "largest": []}


def test_compare_refuses_what_it_cannot_compare(cli, local, write):
    assert "Give one after the refs" in cli("compare", "demo", "demo", "--ignore", "name", code=1).err
    assert "price is in USD" in cli("compare", "demo", "demo", write([LATER[0] | {"currency": "USD"}]), code=1).err
    assert "km from" in cli("compare", "demo", "demo", write([LATER[0] | {"latitude": 10}]), code=1).err


def test_compare_needs_versions_of_one_currency(write):
    euros = served_model().version
    dollars = replace(euros, card=euros.card.model_copy(update={"currency": "USD"}))
    with pytest.raises(BadOption, match="in EUR and in USD"):
        compare_on_file(euros, dollars, write(LATER), ReadOptions())


def test_compare_does_not_judge_by_folds_that_kept_only_listings_apart(write):
    by_host = served_model().version
    evaluation = by_host.card.evaluation.model_copy(update={"optimistic": True})
    by_listing = replace(by_host, card=by_host.card.model_copy(update={"evaluation": evaluation}))
    file = write(sample_market(600))
    assert compare_on_file(by_host, by_host, file, ReadOptions()).errors.as_if_unseen.rows == 600
    assert compare_on_file(by_host, by_listing, file, ReadOptions()).errors.as_if_unseen is None


def test_label_targets_are_compared_and_evaluated(write):
    rows = [{"size": index % 10, "kind": "big" if index % 10 > 4 else "small"} for index in range(60)]
    dataset = dataset_of(rows, target="kind", features=["size"])
    tree = fit(dataset, algorithm="tree").version
    constant = fit(dataset, algorithm="mean").version
    found = compare_on_file(tree, constant, write(rows), ReadOptions())
    assert (found.errors.overall.first, found.errors.overall.second, found.moves.other_category) == (0, 0.5, 0.5)
    [drift] = evaluate_on_file(tree, write([{"size": 9}] * 60), ReadOptions()).drift
    assert (drift.field, drift.level) == ("size", "large")


def test_evaluate_exits_with_3_past_a_threshold_and_with_1_on_a_failure(cli, local, write):
    file = write([LATER[0] | {"price": 1e9}, *LATER[1:]])
    found = cli("evaluate", "demo", file, "--json").json()
    error = found["without_placeholders"]["price"]["log_error"]
    assert found["overall"]["price"]["log_error"] > error + 0.01
    cli("evaluate", "demo", file, "--max-error", error + 0.001, "--max-drift", 0.25)
    exceeded = cli("evaluate", "demo", file, "--max-error", error - 0.001, "--json", code=3)
    assert exceeded.json()["exceeded"][0] in exceeded.err
    assert "from 0 up" in cli("evaluate", "demo", file, "--max-error", "nan", code=1).err
    assert "no price column" in cli("evaluate", "demo", write(requests(LATER)), "--max-error", 1, code=1).err


@pytest.mark.parametrize("price", [{}, {"price": ""}], ids=["no column", "an empty column"])
def test_drift_needs_no_prices(price, cli, local, write, monkeypatch):
    monkeypatch.setattr("pricetree_models.read.formats.raw_table.BLOCK_ROWS", 100)
    rows = [{"room_type": row["room_type"], "minimum_nights": row["minimum_nights"]} | price for row in LATER]
    found = cli("evaluate", "demo", write(rows), "--max-drift", 0.1, "--json").json()
    assert (found["overall"], found["data"]["rows_used"]) == (None, 300)
    assert {one["field"] for one in found["drift"]} == {"room_type", "minimum_nights"}

    rows = [row | {"minimum_nights": 30} for row in rows[:200]] + rows[200:]
    result = cli("evaluate", "demo", write(rows), "--max-drift", 0.25, code=3)
    assert "over the limit of 0.25 for minimum_nights (" in result.err
    assert "No row has a price" in result.out


def test_chance_in_a_few_rows_exceeds_no_threshold(cli, local, write):
    found = cli("evaluate", "demo", write(LATER[:12]), "--max-drift", 0.25, "--json").json()
    assert found["drift"][0]["psi"] > 0.25


def test_the_training_rows_themselves_have_not_drifted():
    """Their shares, stored and multiplied out again, differ from the counts only by rounding."""
    for size in range(150, 170):
        dataset = dataset_of(LATER[:size])
        stored = profiles(dataset, ["accommodates", "room_type", "neighbourhood", "latitude", "minimum_nights"])
        assert {one.p_value for one in drift(dataset, stored, size)} == {1}


def test_the_terminals_tables_say_what_a_field_means(cli, local, write):
    file = write(LATER)
    for command in (["evaluate", "demo", file], ["splits", file]):
        assert re.search(r"minimum_nights .* Minimum stay\n", cli(*command).out)


def test_one_row_in_a_rare_bin_is_no_drift(write):
    found = evaluate_on_file(
        served_model().version, write([LATER[0] | {"room_type": "Hotel room"}]), ReadOptions()
    ).drift
    drift = next(one for one in found if one.field == "room_type")
    assert (drift.psi > 1, drift.level) == (True, "unclear")


def test_the_test_of_drift_allows_for_the_number_of_fields(write):
    def p_value(*fields):
        rows = [{"minimum_nights": 30} | {field: row[field] for field in fields} for row in LATER[:10]]
        found = evaluate_on_file(served_model().version, write(rows), ReadOptions()).drift
        return next(one.p_value for one in found if one.field == "minimum_nights")

    assert p_value("accommodates", "room_type") / p_value() == pytest.approx(3)


@pytest.mark.parametrize(
    ("change", "code"),
    [({"price": "£90"}, "GBP"), ({"price": "90 USD"}, "USD"), ({"price": "$90", "currency": "cad"}, "CAD")],
)
def test_no_command_takes_prices_in_another_currency(change, code, cli, local, write, monkeypatch):
    monkeypatch.setattr("pricetree_models.read.table_file.SURVEY_ROWS", 5)  # The odd row comes after those.
    euros = [row | {"price": "90", "currency": ""} for row in LATER[:20]]
    file = write([*euros, euros[0] | change])
    finding = f"The price is in {code}, but the model's currency is EUR."
    assert f"Row 22: {finding}" in cli("evaluate", "demo", file, code=1).err
    assert f"Row 22: {finding}" in cli("compare", "demo", "demo", file, code=1).err
    reviewed = cli("review", "demo", file)
    assert "Reviewed 20 of 21" in reviewed.err
    assert finding in reviewed.out


def test_evaluate_and_compare_score_the_rows_that_predict_prices(cli, local, write):
    file = write([row | {"bedrooms": "many"} for row in LATER[:25]] + LATER[25:200])
    expected = np.abs(np.log(estimates(served_model(), LATER[25:200]) / [price_of(row) for row in LATER[25:200]]))
    evaluated = cli("evaluate", "demo", file, "--json").json()
    compared = cli("compare", "demo", "demo", file, "--json").json()["file"]["errors"]["overall"]
    assert evaluated["overall"]["rows"] == compared["rows"] == 175
    assert evaluated["overall"]["price"]["log_error"] == pytest.approx(expected.mean())
    assert compared["first"] == pytest.approx(expected.mean())
    [left_out] = evaluated["data"]["rows_left_out"]
    assert (left_out["reason"], left_out["count"]) == ("bedrooms is unreadable or out of range", 25)


def test_evaluate_does_not_judge_by_the_rest_of_a_file_whose_column_is_unreadable(cli, local, write):
    file = write([row | {"bedrooms": "many"} for row in LATER[:100]] + LATER[100:200])
    assert "values of bedrooms are unreadable" in cli("evaluate", "demo", file, "--max-error", 9, code=1).err
