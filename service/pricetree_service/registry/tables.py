"""The tables as the code sees them. A test holds them equal to what the migrations build."""

from datetime import UTC, datetime

import sqlalchemy as sa


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite forgets the zone, and PostgreSQL answers in the connection's."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        if value.tzinfo is None:
            return value.replace(tzinfo=UTC)
        return value.astimezone(UTC)


def now() -> datetime:
    return datetime.now(UTC)


metadata = sa.MetaData()

# A name's row is the lock for all writes to it, and remembers its numbers after versions are deleted.
models = sa.Table(
    "models",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("last_version", sa.Integer, nullable=False),
)
versions = sa.Table(
    "versions",
    metadata,
    sa.Column("name", sa.Text, sa.ForeignKey("models.name"), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("created_at", UtcDateTime, nullable=False, default=now),
    sa.Column("checksum", sa.Text, nullable=False),
    sa.Column("headline", sa.Text, nullable=False),
    sa.Column("card", sa.Text, nullable=False),
    sa.Column("archive", sa.LargeBinary, nullable=False),  # Last, so that SQLite reads the others without it.
)
aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("alias", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.ForeignKeyConstraint(["name", "version"], ["versions.name", "versions.version"]),
)
alias_moves = sa.Table(
    "alias_moves",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, sa.ForeignKey("models.name"), nullable=False, index=True),
    sa.Column("alias", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("previous", sa.Integer),
    sa.Column("version", sa.Integer),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("moved_at", UtcDateTime, nullable=False, default=now),
)
_IN_USE = sa.text("revoked_at IS NULL")
api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False, default=now),
    sa.Column("revoked_at", UtcDateTime),
    sa.Index("api_keys_in_use", "name", unique=True, sqlite_where=_IN_USE, postgresql_where=_IN_USE),
)
