"""Storing versions, at their training or later, and what a Python caller is told of it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from pricetree._messages import note
from pricetree_models.errors import CannotTrain, Message, PricetreeError, listed
from pricetree_service.errors import Conflict
from pricetree_service.registry_access import current_user, open_registry
from pricetree_service.training import Stored, Trainer, Watcher, promotion_for

if TYPE_CHECKING:
    from pricetree_models.fit.job import Trained


class Notes(Watcher):
    def __init__(self) -> None:
        self.failures: list[str] = []
        self._versions: list[Stored] = []

    def announce(self, message: str) -> None:
        note(message)

    def stored(self, stored: Stored) -> None:
        self._versions.append(stored)
        report = stored.trained.card.data
        note(f"Stored {stored.ref}, from {report.rows_used:,} of {report.rows_read:,} rows.")

    def failed(self, name: str, error: PricetreeError) -> None:
        self.failures.append(Message(f"{name} failed. ", error.message))

    def raise_if_unsuccessful(self) -> None:
        """Wherever the command would exit with an error."""
        versions = sorted(self._versions, key=lambda stored: stored.ref)
        refusals = [stored.refusal for stored in versions if stored.refusal]
        if self.failures:
            stored_refs = listed(stored.ref for stored in versions) or "none"
            raise CannotTrain(Message.joining(" ", [*sorted(self.failures), *refusals, f"Stored: {stored_refs}."]))
        if refusals:
            raise Conflict(Message.joining(" ", refusals))


@contextmanager
def open_trainer() -> Iterator[Trainer]:
    """Raises at its end, so that one version's refusal keeps no other from being stored."""
    notes = Notes()
    registry = open_registry()
    with closing(registry.database):
        yield Trainer(registry, current_user(), notes)
    notes.raise_if_unsuccessful()


def store_all(versions: "list[Trained]", promote: bool, force: bool) -> list[Stored]:
    promotion = promotion_for(promote, force)
    with open_trainer() as trainer:
        for trained in versions:
            trainer.registry.versions.check_name(trained.name)
        return [trainer.store(trained, promotion) for trained in versions]
