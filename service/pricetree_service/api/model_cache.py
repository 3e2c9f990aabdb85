"""The versions that one worker holds in memory, kept in step with the registry."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from pricetree_models.errors import BadArchive
from pricetree_models.estimators.points import Points
from pricetree_models.served import ServedModel
from pricetree_models.store.card import Card
from pricetree_models.store.container import unpacked_size
from pricetree_service.api.observability.logs import Log
from pricetree_service.api.observability.metrics import Metrics
from pricetree_service.errors import NotFound, Unavailable
from pricetree_service.refs import LIVE, Ref
from pricetree_service.registry import Registry, archives
from pricetree_service.registry.versions import Fingerprint

IDLE_SECONDS = 60  # After this, a version without an alias is evicted when another is loaded.
_PRELOAD_SHARE = 0.9  # Preloading stops at this share of the capacity, so that it seldom evicts anything.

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

    @property
    def card(self) -> Card:
        return self.served.version.card


class ModelCache:
    """A request takes one `LoadedModel` and uses only that, so no answer mixes two versions."""

    def __init__(self, registry: Registry, capacity_bytes: int, metrics: Metrics, log: Log) -> None:
        self._registry = registry
        self._capacity_bytes = capacity_bytes
        self._metrics = metrics
        self._log = log
        self._loader = _Loader(registry, metrics, log)
        self._by_ref: dict[Ref, LoadedModel] = {}  # Each model by its number, and by each alias that is served.
        self._by_text: dict[str, LoadedModel] = {}  # The same, as requests write them, which saves parsing.
        self._last_checksums: dict[Ref, str] = {}  # What the registry held at the last refresh.
        self.unloadable: set[Ref] = set()  # The live refs for which no version loads.
        self._lock = threading.RLock()  # For changes. `get` does not take it.

    def __len__(self) -> int:
        return len(self._numbered_refs())

    def get(self, ref_text: str) -> LoadedModel | None:
        """The model, if it is in memory. Never waits."""
        model = self._by_text.get(ref_text)
        if model:
            model.last_used = time.monotonic()
        return model

    def get_or_load(self, ref_text: str) -> LoadedModel:
        if model := self.get(ref_text):
            return model
        ref = Ref.parse(ref_text)
        self._registry.versions.resolve(ref)  # A wrong name fails here, without waiting for the lock.
        with self._lock:
            return self._serve(ref, self._registry.versions.fingerprint(ref))  # It may have moved during the wait.

    def serving_version(self, ref: Ref) -> int:
        """The version that a prediction would use, which during a fallback is not the one that the alias names."""
        fingerprint = self._registry.versions.fingerprint(ref)
        if ref.is_numbered or _matches(self._by_ref.get(ref), fingerprint):
            return fingerprint.version
        with self._lock:
            fingerprint = self._registry.versions.fingerprint(ref)
            try:
                return self._serve(ref, fingerprint).version
            except BadArchive:
                return fingerprint.version

    def refresh(self) -> None:
        """Drops what was deleted, and moves each alias once its new version is loaded and warm."""
        with self._lock:
            stored = self._registry.versions.fingerprints(self._numbered_refs())
            self._drop_deleted(stored)
            self.unloadable.intersection_update(stored)
            for ref, fingerprint in stored.items():
                self._follow(ref, fingerprint)
            self._drop_discarded()
            for ref in self._last_checksums:
                if ref.which == LIVE and ref not in stored:
                    self._metrics.live_version(ref.name).set(0)
                    self._metrics.live_age(ref.name).set(0)
            for ref, model in self._by_ref.items():
                if ref.which == LIVE:
                    self._metrics.live_age(ref.name).set(model.card.age().total_seconds())
            self._last_checksums = {ref: fingerprint.checksum for ref, fingerprint in stored.items()}

    def _drop_deleted(self, stored: dict[Ref, Fingerprint]) -> None:
        for ref, model in list(self._by_ref.items()):
            # After a restore from a backup, a number can stand for another archive.
            if ref not in stored or (ref.is_numbered and stored[ref].checksum != model.checksum):
                self._remove(ref)

    def _drop_discarded(self) -> None:
        """An alias that could not move on must not keep a version that the registry no longer holds."""
        for ref, model in list(self._by_ref.items()):
            if not self._is_stored(model):
                self._remove(ref)

    def _is_stored(self, model: LoadedModel) -> bool:
        """A model is held by its number for as long as the registry has its archive under that number."""
        return self._by_ref.get(Ref(model.name, model.version)) is model

    def _follow(self, ref: Ref, fingerprint: Fingerprint) -> None:
        model = self._by_ref.get(ref)
        if _matches(model, fingerprint):
            return
        if model or ref in self.unloadable or self._should_preload(ref, fingerprint):
            with suppress(BadArchive, NotFound):
                self._serve(ref, fingerprint)
        elif ref.which == LIVE:
            self._metrics.live_version(ref.name).set(fingerprint.version)

    def _should_preload(self, ref: Ref, fingerprint: Fingerprint) -> bool:
        """A live version is loaded ahead of its first request, but only once, and only while the cache is not full."""
        is_new = self._last_checksums.get(ref) != fingerprint.checksum
        return ref.which == LIVE and is_new and self._size_bytes() < _PRELOAD_SHARE * self._capacity_bytes

    def _serve(self, ref: Ref, fingerprint: Fingerprint) -> LoadedModel:
        """Makes `ref` answer with this version. If that will not load, an alias falls back to an earlier one."""
        try:
            model = self._load(ref.name, fingerprint)
        except BadArchive:
            fallback = self._fallback(ref)
            if not fallback:
                if ref.which == LIVE:
                    self.unloadable.add(ref)
                raise
            model = fallback
        self.unloadable.discard(ref)
        if self._by_ref.get(ref) is not model:
            self._put(ref, model)
            self._log.write("info", "serving", model=ref.name, alias=ref.which, version=model.version)
        self._evict(keep=model)
        return model

    def _fallback(self, ref: Ref) -> LoadedModel | None:
        """By the alias's history first, so that every worker, old or new, chooses the same."""
        if isinstance(ref.which, int):
            return None
        for number in self._registry.aliases.rollback_targets(ref.name, ref.which):
            with suppress(BadArchive):
                return self._load(ref.name, self._registry.versions.fingerprint(Ref(ref.name, number)))
        held = self._by_ref.get(ref)
        return held if held and self._is_stored(held) else None

    def _load(self, name: str, fingerprint: Fingerprint) -> LoadedModel:
        numbered_ref = Ref(name, fingerprint.version)
        if not _matches(self._by_ref.get(numbered_ref), fingerprint):
            self._put(numbered_ref, self._loader.load(numbered_ref, fingerprint.checksum))
        return self._by_ref[numbered_ref]

    def _evict(self, keep: LoadedModel) -> None:
        """Versions without an alias go first, and within each group those least recently used."""
        aliased = {model for ref, model in self._by_ref.items() if not ref.is_numbered}
        candidates = set(self._by_ref.values()) - {keep}
        for model in sorted(candidates, key=lambda candidate: (candidate in aliased, candidate.last_used)):
            is_idle = model not in aliased and time.monotonic() - model.last_used > IDLE_SECONDS
            if is_idle or self._size_bytes() > self._capacity_bytes:
                refs = [ref for ref, held in self._by_ref.items() if held is model]
                for ref in refs:
                    self._remove(ref)

    def _put(self, ref: Ref, model: LoadedModel) -> None:
        self._by_ref[ref] = model
        for text in _spellings(ref):
            self._by_text[text] = model
        if ref.which == LIVE:
            self._metrics.live_version(ref.name).set(model.version)

    def _remove(self, ref: Ref) -> None:
        del self._by_ref[ref]
        for text in _spellings(ref):
            self._by_text.pop(text, None)

    def _numbered_refs(self) -> list[Ref]:
        refs = list(self._by_ref)  # A copy, because `__len__` does not hold the lock.
        return [ref for ref in refs if ref.is_numbered]

    def _size_bytes(self) -> int:
        return sum(model.size_bytes for model in set(self._by_ref.values()))


def _matches(model: LoadedModel | None, fingerprint: Fingerprint) -> bool:
    return model is not None and Fingerprint(model.version, model.checksum) == fingerprint


def _spellings(ref: Ref) -> list[str]:
    """A bare name stands for its live version."""
    if ref.which == LIVE:
        return [str(ref), ref.name]
    return [str(ref)]


class _Failure(NamedTuple):
    retry_at: float
    message: str


class _Loader:
    """Turns a stored version into a warm model in memory."""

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
