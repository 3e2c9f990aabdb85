"""Moving aliases, and the history of who moved them."""

from itertools import takewhile

import sqlalchemy as sa

from pricetree_service.errors import Conflict
from pricetree_service.refs import Ref, require_alias, require_own_spelling
from pricetree_service.registry.archives import first_that_loads, why_not_loading
from pricetree_service.registry.database import Database
from pricetree_service.registry.queries import alias_targets, lock_model, require_model, resolve, version_numbers
from pricetree_service.registry.records import Action, Move
from pricetree_service.registry.tables import alias_moves, aliases, now


class Aliases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def promote(self, ref: Ref, alias: str, actor: str) -> Move:
        """Refuses a version that does not load."""
        require_alias(alias)
        with self._database.reading() as connection:
            numbered_ref = Ref(ref.name, resolve(connection, ref))
        if reason := why_not_loading(self._database, numbered_ref):
            raise Conflict(f"{reason} It was not promoted.")

        with self._database.writing(ref.name) as connection:
            lock_model(connection, ref.name)
            number = resolve(connection, numbered_ref)  # Raises if it has just been deleted.
            require_own_spelling(alias, alias_targets(connection, ref.name), "alias")
            return move_alias(connection, ref.name, alias, number, "promote", actor)

    def rollback(self, name: str, alias: str, actor: str) -> Move:
        """Passes over versions that do not load, as a server's fallback does."""
        require_alias(alias)
        earlier = self.rollback_targets(name, alias)
        sound = first_that_loads(self._database, name, earlier)
        damaged = list(takewhile(lambda number: number != sound, earlier))

        with self._database.writing(name) as connection:
            lock_model(connection, name)
            resolve(connection, Ref(name, alias))  # Raises if there is no such alias.
            targets = [number for number in rollback_targets(connection, name, alias) if number not in damaged]
            if not targets:
                which = "stored version that loads" if damaged else "stored version"
                raise Conflict(f"No {which} was {name}:{alias} before this one. Use `pricetree promote`.")
            return move_alias(connection, name, alias, targets[0], "rollback", actor)

    def remove(self, name: str, alias: str, actor: str) -> Move:
        with self._database.writing(name) as connection:
            lock_model(connection, name)
            resolve(connection, Ref(name, alias))  # Raises if there is no such alias.
            return move_alias(connection, name, alias, None, "remove", actor)

    def rollback_targets(self, name: str, alias: str) -> list[int]:
        with self._database.reading() as connection:
            resolve(connection, Ref(name, alias))  # Raises if there is no such alias.
            return rollback_targets(connection, name, alias)

    def history(self, name: str) -> list[Move]:
        """Oldest first."""
        with self._database.reading() as connection:
            require_model(connection, name)
            return _history(connection, name)


def move_alias(
    connection: sa.Connection, name: str, alias: str, number: int | None, action: Action, actor: str
) -> Move:
    """Points the alias at `number`, or removes it for None. The caller holds the model's lock."""
    previous = alias_targets(connection, name).get(alias)
    move = Move(model=name, alias=alias, action=action, previous=previous, version=number, actor=actor, moved_at=now())
    if previous == number:
        return move
    connection.execute(aliases.delete().where(aliases.c.name == name, aliases.c.alias == alias))
    if number is not None:
        connection.execute(aliases.insert().values(name=name, alias=alias, version=number))
    connection.execute(alias_moves.insert().values(name=name, **move.model_dump(exclude={"model"})))
    return move


def rollback_targets(connection: sa.Connection, name: str, alias: str) -> list[int]:
    """The stored versions that one rollback after another would lead to."""
    # Replays the history as an undo stack: a promotion pushes its version, and a rollback pops back to its own.
    stack: list[int] = []
    for move in _history(connection, name):
        if move.alias != alias or move.version is None:
            continue
        if move.action == "rollback":
            _pop_through(stack, move.version)
        stack.append(move.version)

    stored = set(version_numbers(connection, name))
    return [number for number in reversed(stack) if number in stored and number != stack[-1]]


def _pop_through(stack: list[int], number: int) -> None:
    """Pops up to and including the topmost `number`."""
    while stack:
        if stack.pop() == number:
            return


def _history(connection: sa.Connection, name: str) -> list[Move]:
    query = alias_moves.select().where(alias_moves.c.name == name).order_by(alias_moves.c.id)
    return [
        Move(
            model=name,
            alias=row.alias,
            action=row.action,
            previous=row.previous,
            version=row.version,
            actor=row.actor,
            moved_at=row.moved_at,
        )
        for row in connection.execute(query)
    ]
