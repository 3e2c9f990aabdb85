"""Finding a version inside a transaction, with errors that say what there is."""

import sqlalchemy as sa

from pricetree_models.errors import listed, shown
from pricetree_service.errors import NotFound
from pricetree_service.refs import NAME, Ref
from pricetree_service.registry.tables import aliases, models, versions


def numbers_of(connection: sa.Connection, name: str) -> list[int]:
    query = sa.select(versions.c.version).where(versions.c.name == name).order_by(versions.c.version)
    if NAME.fullmatch(name) and (numbers := list(connection.scalars(query))):
        return numbers
    names = listed(connection.scalars(sa.select(versions.c.name).distinct().order_by(versions.c.name)), 200)
    way_out = (
        f"The models are {names}." if names else "The registry is empty: run `pricetree train` or `pricetree demo`."
    )
    raise NotFound(f"There is no model {shown(name)}. {way_out}")


def aliases_of(connection: sa.Connection, name: str) -> dict[str, int]:
    query = sa.select(aliases.c.alias, aliases.c.version).where(aliases.c.name == name).order_by(aliases.c.alias)
    return {row.alias: row.version for row in connection.execute(query)}


def resolve(connection: sa.Connection, ref: Ref) -> int:
    # Aliases first: whatever one points to then is among the numbers.
    named = aliases_of(connection, ref.name) if NAME.fullmatch(ref.name) else {}
    numbers = numbers_of(connection, ref.name)
    number = named.get(ref.which) if isinstance(ref.which, str) else ref.which
    if number is None or number not in numbers:
        raise NotFound(
            f"{ref.name} has no {'alias' if isinstance(ref.which, str) else 'version'} {shown(ref.which)}. "
            f"Its versions are {listed(reversed(numbers))}; its aliases are {listed(named) or 'none'}."
        )
    return number


def lock(connection: sa.Connection, name: str) -> None:
    """Makes other writers to this name wait until the transaction ends. In SQLite they already do."""
    if NAME.fullmatch(name):
        connection.execute(sa.select(models.c.name).where(models.c.name == name).with_for_update())


def is_version(name: str, number: int) -> sa.ColumnElement[bool]:
    return (versions.c.name == name) & (versions.c.version == number)
