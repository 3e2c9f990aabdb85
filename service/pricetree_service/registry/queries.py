"""Look-ups inside a caller's transaction, with errors that list what there is.

A name that is not valid is never sent to the database: PostgreSQL refuses a NUL in a text.
"""

from typing import Any

import sqlalchemy as sa

from pricetree_models.errors import Command, Message, listed, shown
from pricetree_service.errors import NotFound
from pricetree_service.refs import NAME, Ref
from pricetree_service.registry.tables import aliases, models, versions

IDENTITY_COLUMNS = (versions.c.name, versions.c.version, versions.c.created_at, versions.c.checksum)
_MAX_LISTED_MODELS = 200


def version_numbers(connection: sa.Connection, name: str) -> list[int]:
    """Oldest first. Raises if there is no such model."""
    if NAME.fullmatch(name):
        query = sa.select(versions.c.version).where(versions.c.name == name).order_by(versions.c.version)
        numbers = list(connection.scalars(query))
        if numbers:
            return numbers
    raise _no_such_model(connection, name)


def require_model(connection: sa.Connection, name: str) -> None:
    version_numbers(connection, name)


def model_names(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(versions.c.name).distinct().order_by(versions.c.name)))


def _no_such_model(connection: sa.Connection, name: str) -> NotFound:
    names = model_names(connection)
    if names:
        way_out = f"The models are {listed(names, _MAX_LISTED_MODELS)}."
    else:
        way_out = Message("The registry is empty: run ", Command("train"), " or `pricetree demo`.")
    return NotFound(f"There is no model {shown(name)}. ", way_out)


def alias_targets(connection: sa.Connection, name: str) -> dict[str, int]:
    """The version that each of the model's aliases points to."""
    if not NAME.fullmatch(name):
        return {}
    query = sa.select(aliases.c.alias, aliases.c.version).where(aliases.c.name == name).order_by(aliases.c.alias)
    return {row.alias: row.version for row in connection.execute(query)}


def resolve(connection: sa.Connection, ref: Ref) -> int:
    """The number of the version that the ref stands for."""
    # Aliases are read first. In the other order, one could point to a version that was stored between the queries.
    targets = alias_targets(connection, ref.name)
    numbers = version_numbers(connection, ref.name)
    number = targets.get(ref.which) if isinstance(ref.which, str) else ref.which
    if number is None or number not in numbers:
        kind = "version" if ref.is_numbered else "alias"
        raise NotFound(
            f"{ref.name} has no {kind} {shown(ref.which)}. "
            f"Its versions are {listed(reversed(numbers))}; its aliases are {listed(targets) or 'none'}."
        )
    return number


def lock_model(connection: sa.Connection, name: str) -> None:
    """Makes other writers to this name wait until the transaction ends. In SQLite they already do."""
    if NAME.fullmatch(name):
        connection.execute(sa.select(models.c.name).where(models.c.name == name).with_for_update())


def is_version(name: str, number: int) -> sa.ColumnElement[bool]:
    return (versions.c.name == name) & (versions.c.version == number)


def version_row(connection: sa.Connection, name: str, number: int, *columns: sa.ColumnElement[Any]) -> Any:
    """The version's identity, and those of its large columns that are asked for."""
    query = sa.select(*IDENTITY_COLUMNS, *columns).where(is_version(name, number))
    row = connection.execute(query).first()
    if row is None:
        raise NotFound(f"{name}:{number} has just been deleted.")
    return row
