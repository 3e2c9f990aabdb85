"""The registry, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pricetree_migrations import HEAD
from pricetree_models.errors import BadArchive, BadOption
from pricetree_models.sample import sample_market, write_sample
from pricetree_service.errors import Conflict, NotFound, Unavailable
from pricetree_service.refs import Ref
from pricetree_service.registry import Registry, tables
from support import price_of, store, trained


def live(registry):
    return registry.versions.resolve(Ref.parse("demo"))


def promote(registry, *numbers, alias="live"):
    for number in numbers:
        registry.aliases.promote(Ref("demo", number), alias, "ada")


def test_the_migrations_build_the_tables_that_the_code_expects(registry):
    with registry.database.reading() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == HEAD
        assert compare_metadata(context, tables.metadata) == []


def test_a_newer_database_is_refused(registry, database_url):
    with registry.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Conflict, match="newer Pricetree"):
        Registry(database_url)


def test_the_first_version_goes_live_and_numbers_are_never_reused(registry):
    assert [store(registry), store(registry), store(registry, "other")] == [1, 2, 1]
    registry.versions.delete(Ref("demo", 2))
    assert store(registry) == 3
    assert live(registry) == 1
    assert registry.versions.fetch(Ref("demo", 3)).archive == trained("linear").archive


def test_parallel_writers_get_distinct_numbers(registry):
    store(registry)
    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(lambda _: store(registry), range(12))) == list(range(2, 14))


def test_rollbacks_go_further_back_and_leave_a_history(registry):
    for _ in range(4):
        store(registry)
    promote(registry, 2, 3, 3, 4)
    registry.versions.delete(Ref("demo", 2))
    assert registry.aliases.rollback("demo", "live", "bob").version == 3
    promote(registry, 4)
    assert [registry.aliases.rollback("demo", "live", "bob").version for _ in range(2)] == [3, 1]
    with pytest.raises(Conflict, match="No stored version"):
        registry.aliases.rollback("demo", "live", "bob")
    moves = [(move.actor, move.previous, move.version) for move in registry.aliases.history("demo")]
    assert moves[:5] == [("tester", None, 1), ("ada", 1, 2), ("ada", 2, 3), ("ada", 3, 4), ("bob", 4, 3)]


def test_delete_and_prune_spare_what_is_needed(registry):
    for _ in range(7):
        store(registry)
    promote(registry, 2, 4)
    promote(registry, 3, alias="staging")
    with pytest.raises(Conflict, match="staging"):
        registry.versions.delete(Ref("demo", 3))
    assert registry.versions.prune("demo", keep=1) == [1, 5, 6]
    registry.aliases.remove("demo", "staging", "ada")
    assert registry.versions.prune("demo", keep=0) == [3, 7]


@pytest.mark.parametrize(
    ("ref", "message"),
    [
        ("nope", "The models are demo"),
        ("demo:9", "Its versions are 1"),
        ("demo:x\0", "aliases are live"),
        ("\0", "no model"),
    ],
)
def test_what_is_not_there_lists_what_is(registry, ref, message):
    store(registry)
    with pytest.raises(NotFound, match=message):
        registry.versions.details(Ref.parse(ref))


def test_a_changed_archive_is_noticed(registry):
    store(registry)
    with registry.database.writing() as connection:
        connection.execute(tables.versions.update().values(archive=b"other"))
    with pytest.raises(BadArchive, match="checksum"):
        registry.versions.fetch(Ref("demo", 1))


def test_only_a_keys_hash_is_stored(registry):
    secret = registry.keys.create("site", "read")
    with pytest.raises(Conflict):
        registry.keys.create("site", "admin")
    registry.keys.revoke("site")
    assert registry.keys.create("site", "read") != secret
    with registry.database.reading() as connection:
        assert secret[3:] not in str(connection.execute(tables.api_keys.select()).all())


def test_a_bad_url_is_explained_without_its_password():
    for url, kind in [
        ("nonsense", BadOption),
        ("postgresql://u:a@hunter2@h/d", BadOption),
        ("mysql://u:hunter2@h/d", BadOption),
        ("sqlite:////dev/null/a.db", Unavailable),
    ]:
        with pytest.raises(kind) as error:
            Registry(url)
        assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (sample_market(310)[5:], None),
        ([row | {"price": 100 * price_of(row)} for row in sample_market(300)], "median price jumped"),
        (sample_market(150), "number of rows jumped"),
        (
            [
                row | {"price": other["price"]}
                for row, other in zip(sample_market(300), sample_market(300, 1), strict=True)
            ],
            "error rose",
        ),
    ],
)
def test_promotion_at_training_is_gated(rows, reason, cli, market_file, tmp_path, sqlite_url):
    options = ["--name", "demo", "--algorithm", "ridge", "--promote"]
    cli("train", market_file, *options)
    new_file = write_sample(tmp_path / "new.csv", rows)
    registry = Registry(sqlite_url)
    if reason:
        assert reason in cli("train", new_file, *options, code=1).err
        assert live(registry) == 1
    else:
        cli("train", new_file, *options)
        assert live(registry) == 2
    assert len(registry.versions.summaries()) == 2

    cli("train", new_file, *options, "--force")
    assert live(registry) == 3
