"""`import pricetree` gives what the commands and the routes give."""

import ast
import html
import pickle
import re
import subprocess
import sys
from datetime import date
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from joblib import parallel_config

import pricetree
from pricetree._messages import for_python
from pricetree_models.errors import Message, Option
from pricetree_models.estimators.predictor import Predictor
from pricetree_models.evaluate.gate.held_out import HeldOut
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.sample_calendar import write_calendar
from support import FULL, ROOT, SHORT, trained

LARGE_ID = 2**53 + 1
QUICK = {"algorithm": "ridge", "currency": "eur"}


@pytest.fixture
def model(local):
    return pricetree.load("demo")


@pytest.fixture
def rows():
    """With prices such as $1,200.00, old ratings out of 100, large ids, gaps and one bad row."""
    rows = sample_market(30)
    for place, row in enumerate(rows):
        row["id"] = LARGE_ID + 2 * place
        row["review_scores_rating"] = None if place % 4 == 0 else 70 + place
    rows[1] |= {"price": "$1,200.00", "room_type": None, "bedrooms": None, "amenities": None}
    rows[2]["accommodates"] = -3
    return rows


def command_output(cli, command, file):
    output = file.with_suffix(".parquet")
    cli(command, "demo", file, "--output", output)
    return pl.read_parquet(output)


def as_polars(answer):
    return answer.collect() if isinstance(answer, pl.LazyFrame) else pl.DataFrame(answer)


TABLES = {
    "path": lambda rows, file: file,
    "pandas": lambda rows, file: pd.read_csv(file),
    "pandas with lists": lambda rows, file: pd.DataFrame(rows),
    "pandas objects": lambda rows, file: pd.DataFrame(rows, dtype=object),
    "pandas nullable": lambda rows, file: pd.read_csv(file, dtype_backend="numpy_nullable"),
    "pandas on Arrow": lambda rows, file: pa.Table.from_pylist(rows).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas with arrays": lambda rows, file: pa.Table.from_pylist(rows).to_pandas(),
    "pandas categories": lambda rows, file: pd.read_csv(file).astype("category"),
    "pandas float32": lambda rows, file: pd.read_csv(file, dtype={"bathrooms": "float32", "latitude": "float32"}),
    "polars": lambda rows, file: pl.DataFrame(rows).cast({"room_type": pl.Categorical}),
    "polars lazy": lambda rows, file: pl.scan_csv(file),
    "arrow": lambda rows, file: pa.Table.from_pylist(rows),
    "arrow batch": lambda rows, file: pa.RecordBatch.from_pylist(rows),
    "dicts": lambda rows, file: rows,
    "columns": lambda rows, file: pl.DataFrame(rows).to_dict(as_series=False),
    "arrays": lambda rows, file: {name: column.to_numpy() for name, column in pd.read_csv(file).items()},
}


def test_every_kind_of_table_gets_the_commands_answer(cli, model, rows, tmp_path):
    file = write_sample(tmp_path / "listings.csv", rows)
    predictions = command_output(cli, "predict", file)
    reviews = command_output(cli, "review", file)
    assert predictions["id"][0] == str(LARGE_ID)
    assert reviews["price"][1] == 1200
    assert predictions["error"].is_not_null().arg_true().to_list() == [2]
    for kind, make in TABLES.items():
        table = make(rows, file)
        for answer, expected in [(model.predict(table), predictions), (model.review(table), reviews)]:
            assert type(answer) is (pl.DataFrame if kind == "path" else type(table)), kind
            assert as_polars(answer).to_dicts() == expected.to_dicts(), kind


def test_a_pandas_index_comes_back_and_a_named_one_is_read(model):
    frame = pd.DataFrame(sample_market(8))
    expected = model.predict(frame)
    assert expected["error"].isna().all()
    assert expected["error"].dtype == expected["category"].dtype
    shuffled = frame.iloc[[5, 2, 2, 7]]
    pd.testing.assert_frame_equal(model.predict(shuffled), expected.iloc[[5, 2, 2, 7]])
    indexed = frame.set_index(["host_id", "id"])
    pd.testing.assert_frame_equal(model.predict(indexed), expected.set_index(indexed.index))


def test_no_row_of_a_frame_is_left_out_as_empty_or_as_totals(model):
    frame = pd.DataFrame({"id": [1, 2, None, "Total", *range(3, 20)], "bedrooms": [1, 2, None, 3, *[1] * 17]})
    answer = model.predict(frame)
    assert list(answer["id"][3:]) == ["Total", *map(str, range(3, 20))]
    assert list(answer["error"].notna()) == [place == 2 for place in range(len(frame))]
    sums = [*[{"accommodates": 2, "bedrooms": 1, "beds": 1}] * 8, {"accommodates": 16, "bedrooms": 8}]
    assert [row["error"] for row in model.predict(sums)] == [None] * 9
    assert model.predict([]) == []
    assert model.predict(frame[:0]).shape == (0, answer.shape[1])


@pytest.mark.parametrize("gap", [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT")])
def test_every_kind_of_gap_is_missing(model, gap):
    gaps = dict.fromkeys(["beds", "name", "amenities", "host_is_superhost", "id"], gap)
    expected = model.predict(SHORT)
    assert model.predict(SHORT | gaps) == expected
    records = [SHORT | gaps, FULL | {"beds": 2, "host_is_superhost": True, "id": LARGE_ID}]
    for table in (records, pd.DataFrame(records, dtype=object)):
        first, second = pd.DataFrame(model.predict(table)).itertuples()
        assert first.estimate == expected["price"]["estimate"]
        assert second.id == str(LARGE_ID)


def test_a_gap_in_a_list_is_no_amenity(model):
    expected = model.predict([SHORT | {"amenities": ["Pool"]}, SHORT])
    rows = [SHORT | {"amenities": ["Pool", None]}, SHORT | {"amenities": [None]}]
    assert model.predict(rows) == model.predict(pl.DataFrame(rows)).to_dicts() == expected


def test_a_nullable_id_stays_exact_and_a_float_one_is_refused(model):
    frame = pd.DataFrame([SHORT, SHORT]).assign(id=pd.array([LARGE_ID, None], "Int64"))
    assert model.predict(frame)["id"][0] == str(LARGE_ID)
    assert "id must be" in model.predict(frame.astype({"id": float}))["error"][0]


def test_unused_columns_may_hold_anything(model, capfd):
    expected = model.predict(SHORT)["price"]["estimate"]
    odd = {"cut": "\ud83d", "thing": object(), "span": pd.Period("2025"), "time": pd.Timestamp(0, tz="+05:30")}
    assert (
        model.predict(
            pd.DataFrame([SHORT]).assign(**{name: pd.Series([one], dtype=object) for name, one in odd.items()})
        )["estimate"][0]
        == expected
    )
    odd_arrays = {
        "big": pa.array([1], pa.decimal256(50, 2)),
        "notice": pa.array([(1, 2, 3)], pa.month_day_nano_interval()),
        "view": pa.array([["a"]], pa.list_view(pa.string())),
        "nothing": pa.array([{}], pa.struct([])),
        "nothings": pa.array([[{}]], pa.list_(pa.struct([]))),
        "runs": pa.RunEndEncodedArray.from_arrays([1], ["a"]),
        "either": pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])]),
        "time": pa.array([0], pa.timestamp("s", "+05:30")),
        "token": pa.array([bytes(16)], pa.uuid()),
    }
    odd_numpy = {"long": np.ones(1, np.longdouble), "swapped": np.ones(1, ">i4"), "complex": np.ones(1, complex)}
    columns = {name: [value] for name, value in SHORT.items()}
    in_pandas = {name: pd.arrays.ArrowExtensionArray(array) for name, array in odd_arrays.items()}
    twin_levels = pd.MultiIndex.from_tuples([(1, 2)], names=["level", "level"])
    for table in (
        pa.table(columns | odd_arrays),
        columns | odd_arrays | odd_numpy,
        pd.DataFrame(columns | in_pandas | odd_numpy).set_axis(twin_levels),
        pl.DataFrame(columns).with_columns(nothing=pl.Series([{}], dtype=pl.Struct([]))),
    ):
        assert np.asarray(model.predict(table)["estimate"]).tolist() == [expected]
    assert capfd.readouterr().err == ""


def test_a_used_column_may_have_a_type_that_polars_lacks(model):
    expected = model.predict(SHORT | {"amenities": ["Pool"]})["price"]["estimate"]
    columns = {name: [value] for name, value in SHORT.items()}
    columns["bedrooms"] = pa.array([2], pa.decimal256(50, 2))
    columns["amenities"] = pa.array([["Pool"]], pa.list_view(pa.string()))
    columns["room_type"] = [SHORT["room_type"].encode()]
    for table in (pa.table(columns), columns):
        assert np.asarray(model.predict(table)["estimate"]).tolist() == [expected]


def test_one_listing_gets_the_routes_answer(model, client):
    def route(name, body):
        return client.post(f"/v1/models/demo/{name}?coverage=0.5", json=body).json()

    listing = FULL | {"bedrooms": np.int64(2), "amenities": np.array(FULL["amenities"])}
    assert model.predict(listing, coverage=0.5) == route("predict", FULL)
    assert model.explain(pd.Series(listing), coverage=0.5) == route("explain", FULL)
    assert model.review(listing | {"price": 90}, coverage=0.5) == route("review", {"listing": FULL, "price": 90})
    assert model.review(pd.Series(FULL | {"Price": "€1,200.00", "url": "x"}))["asking_price"] == 1200
    assert "price" in model.predict({"amenities": ["Wifi", "Pool"]})
    assert len(model.predict({"bedrooms": [1, 2]})["estimate"]) == 2


def test_the_further_questions_get_the_routes_answers(model, client):
    def route(path, body):
        return client.post(f"/v1/models/demo/{path}", json=body).json()

    assert model.importances() == client.get("/v1/models/demo/importances").json()
    gain = client.get("/v1/models/demo/importances?method=gain&target=category").json()
    assert model.importances(method="gain", target="category") == gain
    assert model.predict(SHORT, percentiles=True) == route("predict?percentiles=true", SHORT)
    assert model.decision_path(pd.Series(SHORT | {"url": "x"})) == route("decision-path", SHORT)
    trees = route("decision-path?source=model&offset=3&limit=2", FULL)
    assert model.decision_path(FULL, source="model", offset=3, limit=2) == trees
    assert model.comparables(FULL, count=np.int64(3)) == route("comparables?count=3", FULL)
    changes = [{"bedrooms": 3}, {"add_amenities": ["Gym"]}, {"name": None}]
    scenarios = route("what-if?coverage=0.5", {"listing": FULL, "changes": changes})
    assert model.what_if(FULL, [{"bedrooms": np.int64(3)}, *changes[1:]], coverage=0.5) == scenarios


def test_a_table_gets_each_listings_percentiles(cli, model, tmp_path):
    listings = [SHORT, {"bedrooms": -1}, FULL]
    answer = model.predict(listings, percentiles=True)
    for listing, row in zip(listings[::2], answer[::2], strict=True):
        alone = model.predict(listing, percentiles=True)["price"]["percentiles"]
        assert {key: row[f"percentile_{key}"] for key in ("25", "50", "75", "90")} == alone
    assert answer[1]["percentile_90"] is None
    assert model.explain(listings, percentiles=True)[2].items() >= answer[2].items()
    pl.DataFrame([SHORT]).write_csv(tmp_path / "one.csv")
    assert (
        pl.read_csv(cli("predict", "demo", tmp_path / "one.csv", "--percentiles").out.encode()).to_dicts() == answer[:1]
    )


def test_a_reader_of_record_batches_comes_back_as_one(model, rows):
    table = pa.Table.from_pylist(rows)
    answer = model.predict(table.to_reader(max_chunksize=7))
    assert isinstance(answer, pa.RecordBatchReader)
    assert answer.read_all().to_pylist() == model.predict(rows)
    assert model.predict(table.to_batches()[0][:0]).num_rows == 0


@pytest.mark.parametrize("target", ["price", "category"])
def test_a_table_is_explained_as_its_rows_are(model, target):
    listings = [FULL, {"bedrooms": -1}, SHORT, {"bathrooms_text": "2 baths"}]
    frame = pd.DataFrame(listings, index=list("dcba"))
    answer = model.explain(frame, target=target, coverage=0.5)
    predictions = model.predict(frame, coverage=0.5)
    pd.testing.assert_frame_equal(answer[predictions.columns], predictions)
    assert answer.drop(columns="error").loc["c"].isna().all()
    for place in (0, 2, 3):
        alone = model.explain(listings[place], target=target, coverage=0.5)
        row = answer.iloc[place]
        assert (row["baseline"], row["sentence"]) == (alone["baseline"], alone["sentence"])
        amounts = row.filter(like="amount_")
        lines = {f"amount_{line['field']}": line["amount"] for line in alone["contributions"]}
        assert amounts.to_dict() == dict.fromkeys(amounts.index, 0) | lines
        by_group = row.filter(like="group_")
        groups = {f"group_{group['group']}": group["amount"] for group in alone["groups"]}
        assert by_group.to_dict() == pytest.approx(dict.fromkeys(by_group.index, 0) | groups)


def test_an_id_that_was_written_as_a_float_comes_back_whole(model, tmp_path):
    ids = ["1000001.0", "A1.0", "1.05", None]
    frame = pl.DataFrame([SHORT | {"id": one} for one in ids])
    frame.write_csv(tmp_path / "ids.csv")
    for table in (tmp_path / "ids.csv", frame):
        assert model.predict(table)["id"].to_list() == ["1000001", *ids[1:]]
    decimals = frame[:1].cast({"id": pl.Decimal(20, 2)})
    assert model.predict(decimals)["id"].to_list() == ["1000001"]


def test_evaluate_gives_the_commands_json(cli, model, market_file):
    expected = cli("evaluate", "demo", market_file, "--json").json()
    assert model.evaluate(market_file) == expected
    assert model.evaluate(pd.read_csv(market_file))["overall"] == expected["overall"]
    assert model.evaluate(market_file, max_error=0)["exceeded"]


def test_train_stores_what_the_command_does(cli, market_file):
    options = ["--algorithm", "ridge", "--currency", "EUR", "--ignore", "name", "--bands", 3, "--seed", 4]
    expected = cli("train", market_file, "--name", "town", *options, "--json").json()
    frame = pd.read_csv(market_file).rename(columns={"price": "rate"})
    halves = [frame[:100], pl.from_pandas(frame[100:])]
    model = pricetree.train(halves, name="town", columns={"rate": "price"}, ignore="name", bands=3, seed=4, **QUICK)
    assert model.card["evaluation"] == expected["evaluation"]
    assert (model.version, model.card["currency"]) == (2, "EUR")
    assert pricetree.load("town").version == 1
    assert pricetree.load("town:2").predict(SHORT) == model.predict(SHORT)


def test_calendars_go_in_and_come_out_as_the_commands_do(cli, client, tmp_path):
    rows = sample_market(60)
    file = write_sample(tmp_path / "listings.csv", rows)
    calendar = write_calendar(tmp_path / "calendar.csv", rows)
    cli("train", file, "--name", "town", "--algorithm", "ridge", "--currency", "EUR", "--calendar", calendar)
    cli("calendar", "town", file, "--start", "2027-07-09", "--nights", 3, "--output", tmp_path / "nights.parquet")

    nights = pd.read_csv(calendar, parse_dates=["date"])
    nights["date"] = nights["date"].dt.tz_localize("Asia/Tokyo")  # Each midnight there is the day before in UTC.
    model = pricetree.train(rows, name="other", calendar=nights, **QUICK)
    stay = {"start": date(2027, 7, 9), "nights": np.int64(3)}
    assert model.calendar(rows, **stay) == pl.read_parquet(tmp_path / "nights.parquet").to_dicts()
    assert list(model.calendar(pd.DataFrame(rows[:2], index=["a", "b"]), **stay).index) == list("aaabbb")
    body = {"start": "2027-07-09", "nights": 3, "rules": {"stay_fee": 40}}
    assert (
        model.calendar(FULL, **body) == client.post("/v1/models/other/calendar", json=body | {"listing": FULL}).json()
    )


def test_without_a_name_nothing_is_stored_until_the_model_goes_through_the_gate(cli, market_file, tmp_path):
    unstored = pricetree.train(market_file, **QUICK)
    assert unstored.version is None
    assert list(tmp_path.iterdir()) == [market_file]

    stored = pickle.loads(pickle.dumps(unstored)).store("town")
    assert (stored.name, stored.version, stored.card["name"]) == ("town", 1, "town")
    assert pricetree.load("town").predict(SHORT)["price"] == unstored.predict(SHORT)["price"]
    with pytest.raises(pricetree.BadOption, match="only in case"):
        unstored.store("Town")
    with mock.patch.object(HeldOut, "against", return_value=None) as on_the_same_rows:
        assert unstored.store("other", promote=True).version == 1
        unstored.store("other", promote=True)
    on_the_same_rows.assert_called_once()
    with pytest.raises(pricetree.Conflict, match="town:2 was stored, but not promoted"):
        pricetree.train(market_file, name="town", algorithm="ridge", currency="USD", promote=True)
    assert pricetree.load("town:2").card["currency"] == "USD"
    cli("promote", "town:2")
    with pytest.raises(pricetree.Conflict, match="town:3 was stored, but not promoted"):
        unstored.store("town", promote=True)
    assert unstored.store("town", promote=True, force=True).version == pricetree.load("town").version == 4


def test_one_markets_failure_leaves_the_others_stored(market_file):
    frame = pd.read_csv(market_file).assign(city="Port")
    with parallel_config(backend="sequential"):
        frame.loc[0, "city"] = "Hamlet"
        with pytest.warns(UserWarning, match="unnamed-hamlet failed. Only 1 row"):
            markets = pricetree.train(frame, per="city", **QUICK).store("town")
        assert list(markets) == ["town-port"]
        assert markets.predict(frame[:2])["model"].dropna().to_dict() == {1: "town-port:1"}
        with pytest.raises(pricetree.CannotTrain, match=r"town-hamlet failed.*Stored: town-port:2"):
            pricetree.train(frame, name="town", per="city", **QUICK)


def test_a_markets_own_label_moves_no_price_in_any_spelling(market_file):
    frame = pd.read_csv(market_file)
    with parallel_config(backend="sequential"):
        markets = pricetree.train(frame.assign(city="São Paulo"), per="city", **QUICK)
    [model] = markets.values()
    spellings = [SHORT | {"city": city} for city in ("São Paulo", "SAO-PAULO")]
    assert [markets.predict(listing) for listing in spellings] == 2 * [model.predict(SHORT)]
    rows = model.predict([*spellings, SHORT | {"city": "Lima"}])
    assert [row["warnings"] for row in rows] == [None, None, "unseen_value:city"]
    assert {row["estimate"] for row in rows} == {model.predict(SHORT)["price"]["estimate"]}


@pytest.mark.parametrize("labels", [("A+", "A"), ("कोटा", "काटी"), ("x" * 60 + "a", "x" * 60 + "b")])
def test_two_markets_that_would_share_a_name_are_not_pooled(market_file, labels):
    frame = pd.read_csv(market_file)
    frame["region"] = [labels[row % 2] for row in range(len(frame))]
    with pytest.raises(pricetree.CannotTrain, match="would share the model"):
        pricetree.train(frame, per="region", **QUICK)


def test_an_archive_loads_without_a_registry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo.zip").write_bytes(trained().archive)
    model = pricetree.load("demo.zip")
    assert pickle.loads(pickle.dumps(model)).predict(SHORT) == model.predict(SHORT)
    assert (model.name, model.version) == ("demo", None)
    with pytest.raises(pricetree.BadArchive, match="No such file"):
        pricetree.load("other.zip")
    assert not (tmp_path / "data").exists()


def test_the_report_is_shut_in_a_sandbox(cli, model, tmp_path):
    cli("report", "demo", "--output", tmp_path / "report.html")
    match = re.fullmatch(r'<iframe sandbox [^<>]* srcdoc="([^"<>]*)"></iframe>', model._repr_html_())
    assert html.unescape(match[1]) == (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda model: pricetree.load("nowhere"), pricetree.NotFound, "nowhere"),
        (lambda model: model.predict({"bedroms": 2}), pricetree.BadListing, "add ignore_unknown=True."),
        (lambda model: model.predict([{"bedroms": 2}]), pricetree.BadFile, "columns={'bedroms': 'bedrooms'}"),
        (lambda model: model.predict([{"bedrooms": -1}]), pricetree.BadFile, "No listing could be priced"),
        (lambda model: model.review([SHORT]), pricetree.BadFile, "The frame has no price column"),
        (lambda model: model.predict(SHORT, coverage=80), pricetree.BadOption, "from 0.01 to 0.99, not 80"),
        (lambda model: model.predict(np.ones((2, 2))), pricetree.BadOption, "no table with named columns"),
        (lambda model: model.predict({"beds": [1], "bedrooms": [1, 2]}), pricetree.BadOption, "bedrooms has 2"),
        (lambda model: model.predict(pd.DataFrame([[1, 2]], columns=["beds"] * 2)), pricetree.BadFile, "both give"),
        (lambda model: model.review(SHORT | {"price": "£90"}), pricetree.BadListing, "not '£90'"),
        (lambda model: model.review(SHORT | {"price": "1,200"}), pricetree.BadListing, "not '1,200'"),
        (lambda model: model.calendar([SHORT], start="2027-07-09", nights=1), pricetree.NoCalendar, "calendar='FILE'"),
        (lambda model: model.evaluate([SHORT], max_error="0.3"), pricetree.BadOption, "must be a number"),
        (lambda model: pricetree.load(None), pricetree.BadOption, "must be a text"),
        (lambda model: model.comparables([SHORT]), pricetree.BadOption, "takes one listing"),
        (lambda model: model.comparables(SHORT, count=0), pricetree.BadOption, "count should be greater"),
        (lambda model: model.importances(method="gini"), pricetree.BadOption, "'permutation', not 'gini'"),
        (lambda model: model.what_if(SHORT, {"beds": 2}), pricetree.BadOption, "changes must be a list"),
        (lambda model: model.what_if(SHORT, [{}, {"beds": -1}]), pricetree.BadListing, "changes[1]: beds"),
        (lambda model: model.store("other"), pricetree.BadOption, "trained without a name"),
        (lambda model: pricetree.train([SHORT], promote=True), pricetree.BadOption, "needs a name"),
        (lambda model: pricetree.train([SHORT], name="a", force=True), pricetree.BadOption, "force=True only"),
    ],
)
def test_errors_are_named_and_speak_python(model, call, error, words):
    with pytest.raises(error, match=re.escape(words)) as raised:
        call(model)
    assert "--" not in str(raised.value)


@pytest.mark.parametrize(
    ("option", "command", "python"),
    [
        (Option("ignore", "beds"), "--ignore beds", "ignore=['beds']"),
        (Option("ignore", "floor area"), "--ignore 'floor area'", "ignore=['floor area']"),
        (Option("ignore", ["a", "b"], quoted=True), "--ignore 'a' --ignore 'b'", "ignore=['a', 'b']"),
        (Option("column", {"a": "b", "c": "d"}), "--column a=b --column c=d", "columns={'a': 'b', 'c': 'd'}"),
        (Option("param", "depth", quoted=True), "--param 'depth'", "`params`: 'depth'"),
        (Option("decimal", ","), "--decimal ,", "decimal=','"),
        (Option("category_algorithm"), "--category-algorithm", "`category_algorithm`"),
        (Option("force", True), "--force", "force=True"),
        (Option("comparables", False), "--no-comparables", "comparables=False"),
    ],
)
def test_each_front_end_spells_an_option_and_nothing_else(option, command, python):
    error = pickle.loads(pickle.dumps(pricetree.BadFile("a.csv: ", Message("'--force' is odd. Use ", option))))
    assert str(error) == f"a.csv: '--force' is odd. Use {command}"
    assert for_python(error.message) == f"a.csv: '--force' is odd. Use {python}"


def test_a_value_that_looks_like_an_option_is_quoted_as_it_came(model):
    with pytest.raises(pricetree.BadListing, match="not '--force'"):
        model.predict({"bedrooms": "--force"})


def test_no_text_of_the_models_spells_an_option():
    for path in (ROOT / "models").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        docstrings = [node.value for node in nodes if isinstance(node, ast.Expr)]
        texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
        assert not [text for text in texts if re.search(r"--[a-z]{3}", text)], path


def test_importing_loads_no_large_library():
    code = "import sys, pricetree; print({'numpy', 'polars', 'pandas', 'sqlalchemy', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_the_manuals_examples_run(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "python.md").read_text()
    [command] = re.findall(r"```sh\npricetree (.*)\n```", page)
    cli(*command.split())
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["listings"]["estimate"].notna().all()
    assert pricetree.load("town").version == pricetree.load("all-coast").version == 1


def test_the_command_reads_a_file_with_all_that_the_archive_knows(cli, tmp_path):
    """The registry's copy of the card lacks the lexicons, one of which says that N/A is a label here."""
    rows = sample_market(200)
    for row in rows:
        row["host_response_time"] = "N/A" if row["bedrooms"] > 1 else "within an hour"
    model = pricetree.train(rows, name="town", features=["host_response_time", "room_type"], **QUICK)
    listing = {"room_type": "Private room", "host_response_time": "N/A"}
    pl.DataFrame([listing]).write_csv(tmp_path / "one.csv")
    assert cli("predict", "town", tmp_path / "one.csv", "--json").json()["price"] == model.predict(listing)["price"]


def spoil(value):
    """Empties every list and dict in it."""
    if isinstance(value, list | dict):
        for item in list(value.values() if isinstance(value, dict) else value):
            spoil(item)
        value.clear()


def test_editing_an_answer_changes_no_later_one():
    model = pricetree.Model(trained(calendar=True).archive)
    listing = {**SHORT, "amenities": ("Pool",), "cancellation_policy": "strict", "city": "Paris"}
    questions = [
        lambda: model.predict(listing),
        lambda: model.explain(listing),
        lambda: model.review(listing | {"price": 90}),
        lambda: model.calendar(listing, start="2040-01-01", nights=2),
        lambda: model.evaluate([listing]),
        lambda: model.card,
        lambda: model.importances(),
        lambda: model.decision_path(listing),
        lambda: model.comparables(listing),
        lambda: model.what_if(listing, [{"beds": 2}]),
    ]
    expected = [repr(question()) for question in questions]
    for question in questions:
        spoil(question())
    assert [repr(question()) for question in questions] == expected


def test_explaining_a_table_scores_each_row_once(model, monkeypatch):
    sizes = []
    score = Predictor.score
    monkeypatch.setattr(Predictor, "score", lambda *given: sizes.append(len(given[1])) or score(*given))
    model.explain([SHORT] * 50)
    assert sum(sizes) == 50
