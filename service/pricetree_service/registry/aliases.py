"""Moving aliases, and the history of who moved them."""

import sqlalchemy as sa

from pricetree_service.errors import Conflict
from pricetree_service.refs import LIVE, Ref, require_alias
from pricetree_service.registry.database import Database
from pricetree_service.registry.lookup import aliases_of, lock, numbers_of, resolve
from pricetree_service.registry.records import Action, Move
from pricetree_service.registry.tables import alias_moves, aliases, now


class Aliases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def promote(self, ref: Ref, alias: str, actor: str) -> Move:
        require_alias(alias)
        with self._database.writing() as connection:
            lock(connection, ref.name)
            return move(connection, ref.name, alias, resolve(connection, ref), "promote", actor)

    def rollback(self, name: str, alias: str, actor: str) -> Move:
        with self._database.writing() as connection:
            lock(connection, name)
            resolve(connection, Ref(name, alias))
            if not (earlier := before(connection, name, alias)):
                raise Conflict(f"No stored version of {name} was {alias} before this one. Use `pricetree promote`.")
            return move(connection, name, alias, earlier[0], "rollback", actor)

    def remove(self, name: str, alias: str, actor: str) -> Move:
        with self._database.writing() as connection:
            lock(connection, name)
            resolve(connection, Ref(name, alias))
            return move(connection, name, alias, None, "remove", actor)

    def before(self, name: str, alias: str = LIVE) -> list[int]:
        with self._database.reading() as connection:
            return before(connection, name, alias)

    def history(self, name: str) -> list[Move]:
        """Oldest first."""
        with self._database.reading() as connection:
            numbers_of(connection, name)
            return _history(connection, name)


def move(connection: sa.Connection, name: str, alias: str, number: int | None, action: Action, actor: str) -> Move:
    """The caller holds the name's lock."""
    previous = aliases_of(connection, name).get(alias)
    moved = Move(model=name, alias=alias, action=action, previous=previous, version=number, actor=actor, moved_at=now())
    if previous != number:
        connection.execute(aliases.delete().where(aliases.c.name == name, aliases.c.alias == alias))
        if number is not None:
            connection.execute(aliases.insert().values(name=name, alias=alias, version=number))
        connection.execute(alias_moves.insert().values(name=name, **moved.model_dump(exclude={"model"})))
    return moved


def before(connection: sa.Connection, name: str, alias: str) -> list[int]:
    """Where rollbacks would lead, in turn. A promotion stacks a version, and a rollback unstacks down to one."""
    stack: list[int] = []
    for moved in _history(connection, name):
        if moved.alias == alias and moved.version is not None:
            while moved.action == "rollback" and stack and stack.pop() != moved.version:
                pass
            stack.append(moved.version)
    stored = set(numbers_of(connection, name))
    return [number for number in reversed(stack) if number in stored and number != stack[-1]]


def _history(connection: sa.Connection, name: str) -> list[Move]:
    rows = connection.execute(alias_moves.select().where(alias_moves.c.name == name).order_by(alias_moves.c.id))
    return [Move(model=name, **{key: row[key] for key in Move.model_fields if key in row}) for row in rows.mappings()]
