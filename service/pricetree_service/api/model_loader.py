"""Turns a stored version into a warm model in memory."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from pricetree_models.errors import BadArchive
from pricetree_models.estimators.points import Points
from pricetree_models.served import ServedModel
from pricetree_models.store.container import unpacked_size
from pricetree_service.api.logs import Log
from pricetree_service.api.prometheus import Metrics
from pricetree_service.errors import NotFound, Unavailable
from pricetree_service.refs import Ref
from pricetree_service.registry import Registry, archives

RETRY_SECONDS = 30  # A version that would not load is not fetched again sooner.
_MEMORY_PER_ARCHIVE_BYTE = 4  # Of the unpacked archive, once the scoring and SHAP tables are built.


@dataclass(eq=False)
class LoadedModel:
    name: str
    version: int
    checksum: str
    served: ServedModel
    size_bytes: int
    """An estimate of the memory that it takes."""
    is_slow: bool
    """Whether one listing takes long enough to keep other requests waiting."""
    last_used: float
    """By `time.monotonic`."""


class _Failure(NamedTuple):
    retry_at: float
    message: str


class ModelLoader:
    def __init__(self, registry: Registry, metrics: Metrics, log: Log) -> None:
        self._registry = registry
        self._metrics = metrics
        self._log = log
        self._failures: dict[tuple[Ref, str], _Failure] = {}  # With the checksum: a restore reuses numbers.
        self._warm_kinds: set[tuple[object, ...]] = set()

    def load(self, ref: Ref, checksum: str) -> LoadedModel:
        """Loads a numbered ref. Whatever is wrong with the version itself is raised as `BadArchive`."""
        failure = self._failures.get((ref, checksum))
        if failure and time.monotonic() < failure.retry_at:
            raise BadArchive(failure.message)
        try:
            stored = self._registry.versions.fetch(ref)
            served = archives.load(stored)
            self._warm_up(ref, served)
        except (NotFound, Unavailable):
            raise
        except Exception as error:
            message = self._record_failure(ref, checksum, error)
            raise BadArchive(message) from error

        predictor = served.version.predictor
        return LoadedModel(
            name=ref.name,
            version=stored.version,
            checksum=stored.checksum,
            served=served,
            size_bytes=_MEMORY_PER_ARCHIVE_BYTE * unpacked_size(stored.archive),
            is_slow=isinstance(predictor.price, Points) or isinstance(predictor.category, Points),
            last_used=time.monotonic(),
        )

    def _warm_up(self, ref: Ref, served: ServedModel) -> None:
        """Versions of one kind share their compiled kernels, so only the first needs more than a prediction."""
        card = served.version.card
        kind = (*card.algorithms.values(), card.comparables, bool(card.fields.bags))
        if kind not in self._warm_kinds:
            # Only a failure to predict is raised. A version that cannot explain still serves prices.
            errors = served.warm()
            for error in errors:
                self._log.exception("warm_up_failed", error, model=ref.name, version=ref.which)
            if not errors:
                self._warm_kinds.add(kind)

    def _record_failure(self, ref: Ref, checksum: str, error: Exception) -> str:
        message = archives.failure_message(ref, error)
        self._failures[ref, checksum] = _Failure(time.monotonic() + RETRY_SECONDS, message)
        self._metrics.load_failures(ref.name).inc()
        self._log.exception("load_failed", error, model=ref.name, version=ref.which, message=message)
        return message
