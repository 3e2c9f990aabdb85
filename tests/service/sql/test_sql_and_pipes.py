"""A query's rows, or standard input, give what the same rows give as a file."""

import csv
import gzip
import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import tracemalloc
from contextlib import closing
from datetime import date
from pathlib import Path
from urllib.parse import quote

import polars as pl
import psutil
import psycopg
import pytest
import sqlalchemy as sa

from pricetree_models.errors import BadFile
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.table_file import open_file
from pricetree_models.read.training_set import DatasetSpec, read_dataset
from pricetree_models.sample import sample_market
from pricetree_service.file_arguments import locate
from pricetree_service.registry import Registry
from pricetree_service.sql import parts
from support import PRICETREE, eventually, running, store

ALL = "SELECT * FROM listings"
LARGE_ID = 2**53 + 1
LISTINGS = f"""\
id,room_type,bedrooms,latitude,longitude,amenities,host_is_superhost,price
{LARGE_ID},Entire home/apt,2,40.001,-29.998,"[""Wifi"", ""Pool""]",t,1200.5
{LARGE_ID + 2},Private room,,40.012,-29.991,"[""Cable TV""]",f,45
7,Entire home/apt,1,,,,,80.125
"""


@pytest.fixture(autouse=True)
def demo(sqlite_url):
    store(Registry(sqlite_url), algorithm="ridge")


@pytest.fixture
def listings_file(tmp_path):
    path = tmp_path / "listings.csv"
    path.write_text(LISTINGS)
    return path


def sqlite_copy(file):
    """As the sqlite3 program's .import leaves it: numbers where a cell holds one, and '' for a gap."""
    header, *rows = csv.reader(io.StringIO(file.read_text()))
    path = file.with_suffix(".db")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"CREATE TABLE listings ({', '.join(f'{name} NUMERIC' for name in header)})")
        connection.executemany(f"INSERT INTO listings VALUES ({', '.join('?' for _ in header)})", rows)
    return f"sqlite:///{path}"


@pytest.fixture
def postgres_url(postgres):
    url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute(
            "CREATE TABLE listings (id bigint, room_type text, bedrooms smallint, latitude real, "
            "longitude numeric(9, 6), amenities jsonb, host_is_superhost boolean, price numeric)"
        )
        with connection.cursor().copy("COPY listings FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(LISTINGS)
    return url


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, listings_file):
    return sqlite_copy(listings_file) if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def pipe(monkeypatch):
    return lambda content: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


def cells(location, **options):
    with open_file(location, ReadOptions(**options), is_known=bool) as file:
        return [list(row) for block in file.table.blocks() for _, row in block.numbered_rows()]


@pytest.mark.parametrize("command", ["predict", "review"])
def test_a_query_gives_what_the_file_does(cli, url, listings_file, command, monkeypatch):
    monkeypatch.setattr(parts, "MAX_PART_ROWS", 1)  # So each column's type differs from part to part.
    expected = cli(command, "demo", listings_file, "--decimal", ".").out
    assert f"\n{LARGE_ID}," in expected
    assert cli(command, "demo", url, "--query", f"{ALL};").out == expected


def test_training_from_a_query_or_a_pipe_equals_training_from_the_file(cli, market_file, pipe):
    def train(*source):
        return cli("train", *source, "--name", "town", "--algorithm", "ridge", "--json").json()

    from_file = train(market_file)
    from_query = train(sqlite_copy(market_file), "--query", ALL)
    pipe(market_file.read_bytes())
    from_pipe = train("-")
    assert from_query["evaluation"] == from_pipe["evaluation"] == from_file["evaluation"]
    assert from_query["data"]["files"][0]["name"] == "query"
    assert from_pipe["data"]["files"] == [from_file["data"]["files"][0] | {"name": "stdin"}]


@pytest.mark.parametrize("command", [["evaluate", "demo"], ["splits"]])
def test_other_commands_take_a_query(cli, market_file, command):
    expected = cli(*command, market_file, "--json").json()
    found = cli(*command, sqlite_copy(market_file), "--query", ALL, "--json").json()
    assert found | {"data": None} == expected | {"data": None}


def test_postgresqls_types_read_properly(postgres_url):
    expected = {
        "ARRAY['Wifi', NULL, 'TV, 55\"']": json.dumps(["Wifi", 'TV, 55"']),
        """'{"Pool": true}'::jsonb""": '{"Pool": true}',
        """'{"name": "Loft"}'::jsonb -> 'name'""": "Loft",
        "1.250::numeric": 1.25,
        "'NaN'::numeric": None,
        f"{LARGE_ID}::numeric(20)": LARGE_ID,
        f"{2**64 + 1}::numeric": str(2**64 + 1),
        "1200.5::money": 1200.5,
        "(-3)::money": -3.0,
        "42.35::real": 42.35,
        "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "'2025-01-31'::date": "2025-01-31",
        "'infinity'::timestamptz": "infinity",
        "NULL": None,
    }
    url = f"{postgres_url}?options=-c%20DateStyle%3DGerman"
    assert cells(locate(url, f"SELECT {', '.join(expected)}")) == [list(expected.values())]


def test_hstore_is_an_object_in_whichever_schema(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        connection.execute("CREATE SCHEMA extensions; CREATE EXTENSION hstore SCHEMA extensions")
    [[amenities]] = cells(locate(postgres_url, """SELECT 'Pool=>t, "Cable TV"=>f'::extensions.hstore"""))
    assert json.loads(amenities) == {"Pool": "t", "Cable TV": "f"}


def test_a_url_may_name_a_sockets_folder(postgres, postgres_url):
    url = sa.make_url(postgres_url)
    in_host = f"postgresql://postgres@{quote(str(postgres.folder), safe='')}:{url.port}/{url.database}"
    in_option = f"postgresql://postgres@/{url.database}?host={postgres.folder}&port={url.port}"
    for socket_url in (in_host, in_option):
        assert cells(locate(socket_url, "SELECT inet_server_addr() IS NULL")) == [[True]]


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kolkata"])
def test_midnights_in_utc_keep_their_dates_in_a_database_of_any_zone(zone, postgres_url, market_file):
    first_id = sample_market(300)[0]["id"]
    query = (
        f"SELECT {first_id} AS id, night AS date, 100 AS price FROM "
        "generate_series('2027-01-01 00:00+00'::timestamptz, '2027-02-14 00:00+00', '24 hours') AS night"
    )
    calendar = locate(f"{postgres_url}?options=-c%20TimeZone%3D{zone}", query)
    dataset = read_dataset([str(market_file)], DatasetSpec(calendars=[calendar]), ReadOptions(ignore=("price",)))
    assert date.fromordinal(dataset.dated.days[0]) == date(2027, 1, 1)


def test_no_row_of_a_query_is_totals(cli, url):
    homes = " UNION ALL ".join([*["SELECT 2 AS accommodates, 1 AS bedrooms, 1 AS beds"] * 8, "SELECT 16, 8, NULL"])
    assert "Priced 9 of 9" in cli("predict", "demo", url, "--query", homes).err


def test_wide_rows_are_not_held_all_at_once(url):
    numbers = "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 1200)"
    location = locate(url, f"{numbers} SELECT id, CASE WHEN id > 200 THEN id || '{'x' * 50_000}' END AS page FROM n")
    tracemalloc.start()
    try:
        path = location.path(ReadOptions())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 25e6
    assert pl.read_parquet(path, columns=["id"])["id"].to_list() == list(range(1, 1201))


# Root may write anywhere, so it gives that up once all is imported.
QUERY_AS_A_GUEST = """
import os, sys, polars, pricetree_service.sql.sqlite_query
from pricetree_models.errors import BadFile
from pricetree_models.read.options import ReadOptions
from pricetree_service.sql import query_rows
query_rows(sys.argv[1], "SELECT 1").path(ReadOptions())
if os.getuid() == 0:
    os.setuid(65534)
for url in sys.argv[2:]:
    rows = query_rows(url, "SELECT * FROM listings")
    try:
        print(polars.read_parquet(rows.path(ReadOptions())).height)
    except BadFile as error:
        print(error)
"""


def test_wal_mode_in_a_read_only_folder(listings_file):
    writable_url = sqlite_copy(listings_file)
    database = listings_file.with_suffix(".db")
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(database, isolation_level=None)) as connection:
            connection.executescript("PRAGMA journal_mode = WAL; DELETE FROM listings WHERE id = 7")
            shutil.copy(database, f"{folder}/busy.db")
            shutil.copy(f"{database}-wal", f"{folder}/busy.db-wal")
        shutil.copy(database, f"{folder}/closed.db")
        Path(folder).chmod(0o555)
        urls = [writable_url, f"sqlite:///{folder}/closed.db", f"sqlite:///{folder}/busy.db"]
        closed, busy = subprocess.check_output([sys.executable, "-c", QUERY_AS_A_GUEST, *urls], text=True).splitlines()
    assert closed == "2"
    assert "Copy busy.db and any busy.db-wal" in busy


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg2"])
def test_other_spellings_of_the_scheme(postgres_url, scheme):
    assert cells(locate(postgres_url.replace("postgresql", scheme), "SELECT 1")) == [[1]]


def test_percent_signs_and_colons_are_plain_sql(url):
    assert cells(locate(url, "SELECT '%s :name 5%' FROM listings WHERE room_type LIKE 'Priv%'")) == [["%s :name 5%"]]


def test_a_query_runs_once_and_leaves_no_file(url, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    location = locate(url, "SELECT random() FROM listings")
    assert cells(location) == cells(location)
    del location
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM listings RETURNING *",
        "DROP TABLE listings",
        "SELECT 1; COMMIT; DELETE FROM listings",
        "WITH gone AS (DELETE FROM listings RETURNING *) SELECT * FROM gone",
        "VACUUM INTO '{folder}/copy.db'",
    ],
)
def test_a_query_that_writes_is_refused(cli, url, query, tmp_path):
    assert " says: " in cli("predict", "demo", url, "--query", query.format(folder=tmp_path), code=1).err
    assert cells(locate(url, "SELECT count(*) FROM listings")) == [[3]]
    assert not (tmp_path / "copy.db").exists()


def test_a_function_that_writes_is_refused(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        connection.execute("CREATE SEQUENCE counter")  # No rollback would undo its step.
    with pytest.raises(BadFile, match="may change nothing"):
        cells(locate(postgres_url, "SELECT nextval('counter')"))


def test_a_repeated_column_is_refused_only_if_it_is_used(cli, url):
    cli("predict", "demo", url, "--query", "SELECT bedrooms, latitude, longitude, 1 AS a, 2 AS a FROM listings")
    assert "both give id" in cli("predict", "demo", url, "--query", "SELECT *, 5 AS id FROM listings", code=1).err


def test_no_rows_give_only_the_header(cli, url):
    assert cli("predict", "demo", url, "--query", f"{ALL} WHERE id < 0").out.count("\n") == 1


def test_an_endless_query_stops_at_the_limit(url):
    endless = "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT id FROM n"
    with pytest.raises(BadFile, match="over the limit of 50,000 bytes"):
        cells(locate(url, endless), max_file_bytes=50_000)


def test_a_missing_sqlite_file_is_not_created(cli, tmp_path):
    path = tmp_path / "typo.db"
    assert f"no database at {path}" in cli("predict", "demo", f"sqlite:///{path}", "--query", ALL, code=1).err
    assert not path.exists()


def test_the_output_never_replaces_the_database(cli, listings_file):
    url = sqlite_copy(listings_file)
    output = listings_file.with_suffix(".db")
    assert "is the input" in cli("predict", "demo", url, "--query", ALL, "--output", output, code=1).err
    assert "one of the input" in cli("pretrain", url, "--query", ALL, "--output", output, code=1).err


@pytest.mark.parametrize(
    "template",
    [
        "postgresql://nobody:hunter2@{server}/test",
        "postgresql://{server}/test?user=nobody&password=hunter2",
        "postgresql://{server}/test?pasword=hunter2",
        "postgresql://{server}/test?sslmode=hunter2",
        "postgresql://{server}/test&password=hunter2?user=postgres",
        "postgresql://postgres:x@hunter2@{server}/test",
        "postgresql://postgres:hunter2/test",
        "mysql://root:hunter2@{server}/test",
    ],
)
def test_no_error_repeats_a_password(cli, postgres_url, template):
    server = postgres_url.split("@")[1].split("/")[0]
    assert "hunter2" not in cli("predict", "demo", template.format(server=server), "--query", ALL, code=1).err


def test_a_query_and_a_database_need_each_other(cli, listings_file):
    assert "such as --query 'SELECT" in cli("predict", "demo", sqlite_copy(listings_file), code=1).err
    assert "sqlite:///my.db" in cli("predict", "demo", listings_file, "--query", ALL, code=1).err


def test_ctrl_c_stops_a_slow_query_and_leaves_no_file(url, tmp_path):
    """The first part comes at once, and the second never."""
    numbers = "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT id FROM n"
    command = [*PRICETREE, "splits", url, "--query", f"{numbers} WHERE id < {1.5 * parts.MAX_PART_ROWS}"]
    with running(command, env=os.environ | {"TMPDIR": str(tmp_path)}, stderr=subprocess.PIPE) as process:
        eventually(lambda: list(tmp_path.glob("pricetree-*/part-0")))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert b"Traceback" not in process.stderr.read()
    assert list(tmp_path.glob("pricetree-*")) == []


def test_ctrl_c_ends_the_wait_for_a_silent_pipe(listings_file, tmp_path):
    """After a query, for which Polars has set a handler of its own."""
    command = [*PRICETREE, "splits", sqlite_copy(listings_file), "-", "--query", ALL]
    with running(command, env=os.environ | {"TMPDIR": str(tmp_path)}, stdin=subprocess.PIPE) as process:
        eventually(lambda: len(list(tmp_path.glob("pricetree-*/rows"))) == 2)
        eventually(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


def as_parquet(content):
    buffer = io.BytesIO()
    pl.read_csv(content).write_parquet(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, as_parquet])
def test_any_format_can_be_piped_in(cli, listings_file, pipe, pack):
    pipe(pack(listings_file.read_bytes()))
    assert cli("predict", "demo", "-").out == cli("predict", "demo", listings_file).out


def test_mistakes_with_standard_input_are_named(cli, pipe, monkeypatch):
    pipe(b"")
    assert "stdin: The file is empty" in cli("predict", "demo", "-", code=1).err
    assert "given twice" in cli("splits", "-", "-", code=1).err
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    assert "nothing is piped in" in cli("predict", "demo", "-", code=1).err
