"""Stores a trained version, and lets it go live if the gate has no objection."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from pricetree_models.errors import BadArchive
from pricetree_models.evaluate.gate.card_rules import card_objections
from pricetree_models.evaluate.gate.objections import objections
from pricetree_models.fit.job import Trained
from pricetree_models.store.archive import unpack
from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import PairedErrors
from pricetree_service.errors import NotFound
from pricetree_service.refs import Ref
from pricetree_service.registry import Registry
from pricetree_service.registry.versions import AddResult

Promotion = Literal["if first", "gated", "forced"]
"""When a new version goes live: only as its name's first, if the gate has no objection, or regardless."""


class _LiveChanged(Exception):
    """The verdict is about a version that is no longer live. Raising this rolls the transaction back."""


@dataclass(frozen=True)
class _Verdict:
    live: Card | None
    objections: list[str]
    same_rows: PairedErrors | None = None

    def confirm(self, live: Card | None, _new: Card) -> list[str]:
        """For the registry to call while it holds the name's lock."""
        judged = self.live.provenance if self.live else None
        current = live.provenance if live else None
        if judged != current:
            raise _LiveChanged
        return self.objections


def add_version(registry: Registry, trained: Trained, actor: str, promotion: Promotion) -> AddResult:
    if promotion == "gated":
        return _add_through_gate(registry, trained, actor)
    open_gate = _no_objections if promotion == "forced" else None
    return registry.versions.add(trained.name, trained.card, trained.archive, actor, open_gate)


def _no_objections(_live: Card | None, _new: Card) -> list[str]:
    return []


def _add_through_gate(registry: Registry, trained: Trained, actor: str) -> AddResult:
    """Scoring takes too long for a transaction. So it comes first, and is repeated if another version went live."""
    while True:
        verdict = _judge(registry, trained)
        with suppress(_LiveChanged):
            added = registry.versions.add(trained.name, trained.card, trained.archive, actor, verdict.confirm)
            return replace(added, same_rows=verdict.same_rows)


def _judge(registry: Registry, trained: Trained) -> _Verdict:
    try:
        details = registry.versions.details(Ref.parse(trained.name))
        live = unpack(registry.versions.fetch(Ref(trained.name, details.version)).archive)
    except NotFound:
        return _Verdict(None, card_objections(None, trained.card))
    except BadArchive:  # A damaged version must be replaceable, and its card is stored apart.
        return _Verdict(details, card_objections(details, trained.card))
    same_rows = trained.held_out.against(live, trained.card) if trained.held_out else None
    return _Verdict(details, objections(live, unpack(trained.archive), same_rows), same_rows)
