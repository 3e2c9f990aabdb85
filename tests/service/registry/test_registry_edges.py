"""The registry's files, URLs and names, and the oldest SQLite that it runs on."""

import re
import stat
import traceback

import pytest
import sqlalchemy as sa

from pricetree_models.errors import BadOption, PricetreeError
from pricetree_service.refs import Ref
from pricetree_service.registry import Registry
from pricetree_service.registry.aliases import move_alias
from support import free_port, store

SECRET = "s3cr3tw0rd"
# What SQLite has gained since 3.34.
NEWER_SQL = re.compile(r"RETURNING|DROP COLUMN|MATERIALIZED|\bSTRICT\b|->|(RIGHT|FULL)( OUTER)? JOIN|DISTINCT FROM")


def permissions(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("exists", [False, True])
def test_an_export_is_for_its_owner_only(exists, sqlite_url, cli, tmp_path):
    store(Registry(sqlite_url))
    file = tmp_path / "demo.zip"
    if exists:
        file.touch()
        file.chmod(0o644)
    cli("export", "demo", file)
    assert permissions(file) == 0o600


def test_an_empty_file_that_becomes_a_registry_is_closed_to_others(tmp_path):
    file = tmp_path / "registry.db"
    file.touch()
    file.chmod(0o664)
    Registry(f"sqlite:///{file}")
    assert permissions(file) == 0o660


@pytest.mark.parametrize(
    "template",
    [
        "postgresql://{secret}@{server}/postgres",
        "postgresql://postgres@{server}/{secret}",
        "postgresql://postgres@{server}/db;password={secret}",
        "postgresql://postgres@{server}/db?sslmode=prefer;password={secret}",
        "postgresql://postgres@{server}/db?{secret}=1",
        "postgresql://postgres@{server}/db?connect_timeout={secret}",
        "postgresql://postgres@{server}/db?port={secret}",
        "postgresql://postgres@127.0.0.1;password={secret}/db",
        "postgresql://postgres:a@{secret}?b@{server}/db",
        "postgresql://postgres:a@{secret}/b@{server}/db",
        "postgresql://postgres:{secret}",
        " postgresql://nobody:[{secret}@{server},{server}/db",
        "host=127.0.0.1 password={secret}",
        "sqlite://me:{secret}@host/a.db",
    ],
)
def test_no_error_repeats_a_secret_of_the_database_url(template, postgres):
    url = sa.make_url(postgres.new_database())
    with pytest.raises(PricetreeError) as raised:
        Registry(template.format(secret=SECRET, server=f"{url.host}:{url.port}"))
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("arguments", "code"),
    [(["import"], 1), (["history"], 1), (["evaluate", "demo", "a.csv"], 2), (["train", "a.csv", "--name"], 1)],
)
def test_a_misplaced_url_is_not_repeated(arguments, code, cli):
    error = cli(*arguments, f"https://me:{SECRET}@files.example/{'a' * 80}.csv", code=code).err
    assert "<URL>" in error
    assert SECRET not in error


def test_the_first_server_that_answers_is_used(postgres, cli, monkeypatch, tmp_path):
    url = postgres.new_database().replace("@", f"@127.0.0.1:{free_port()},") + "?target_session_attrs=read-write"
    assert store(Registry(url)) == 1
    monkeypatch.setenv("PRICETREE_DATABASE_URL", url)
    cli("export", "demo", tmp_path / "demo.zip")


def test_a_name_or_alias_that_differs_only_in_case_is_refused(registry, cli, market_file):
    store(registry)
    cli("promote", "demo:1", "--alias", "Staging")
    assert "Write live." in cli("promote", "demo:1", "--alias", "Live", code=1).err
    assert "Write Staging." in cli("promote", "demo:1", "--alias", "staging", code=1).err
    assert "Reading" not in cli("train", market_file, "--name", "Demo", code=1).err
    with pytest.raises(BadOption, match="Write demo"):
        store(registry, "Demo")


def test_a_stored_alias_called_live_in_another_case_can_be_mended(registry, cli):
    store(registry)
    store(registry)
    with registry.database.writing() as connection:
        move_alias(connection, "demo", "Live", 2, "promote", "ada")
    cli("promote", "demo:Live")
    cli("unalias", "demo:Live")
    assert registry.versions.models()[0].aliases == {"live": 2}


def test_no_statement_needs_more_than_sqlite_3_34(sqlite_url, monkeypatch):
    monkeypatch.setattr("sqlite3.dbapi2.sqlite_version_info", (3, 34, 1))  # SQLAlchemy chooses its own SQL by this.
    statements = []

    def record(_connection, _cursor, statement, *_):
        statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", record)
    try:
        registry = Registry(sqlite_url)
        for _ in range(4):
            registry.aliases.promote(Ref("demo", store(registry)), "live", "ada")
        registry.aliases.rollback("demo", "live", "ada")
        registry.versions.fingerprints([Ref("demo", 1)])
        registry.versions.summaries()
        registry.versions.delete(Ref("demo", 4))
        registry.versions.prune("demo", keep=0)
        registry.keys.create("site", "read")
        registry.keys.revoke("site")
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", record)
    assert any("ON CONFLICT" in statement for statement in statements)
    assert [statement for statement in statements if NEWER_SQL.search(statement)] == []
