"""The versions that one worker holds in memory, kept in step with the registry."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from pricetree_models.errors import BadArchive
from pricetree_models.forms.points import Points
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack, unpacked_size
from pricetree_service.api.logs import Log
from pricetree_service.api.prometheus import Metrics
from pricetree_service.errors import NotFound, Unavailable
from pricetree_service.refs import LIVE, Ref
from pricetree_service.registry import Registry

RETRY_SECONDS = 30
IDLE_SECONDS = 60  # After this, a version without an alias goes when another arrives.
_IN_MEMORY = 4  # Times the unpacked archive, once its scoring and SHAP tables are built.


@dataclass(eq=False)
class Loaded:
    name: str
    version: int
    checksum: str
    served: ServedModel
    size: int
    slow: bool
    """Whether one listing takes long enough to keep other requests waiting."""
    used: float


class ModelCache:
    """A request takes one `Loaded` and uses only that, so no answer mixes two versions."""

    def __init__(self, registry: Registry, capacity: int, metrics: Metrics, log: Log) -> None:
        self._registry, self._capacity, self._metrics, self._log = registry, capacity, metrics, log
        self._held: dict[Ref, Loaded] = {}  # By number, and by each alias that is served.
        self._spelt: dict[str, Loaded] = {}  # The same, as requests write them.
        self._seen: set[tuple[Ref, str]] = set()
        self._failed: dict[Ref, tuple[float, str]] = {}
        self._warmed: set[tuple[object, ...]] = set()
        self._changing = threading.RLock()

    def __len__(self) -> int:
        return len(self._numbered())

    def at_hand(self, text: str) -> Loaded | None:
        """Never waits."""
        if loaded := self._spelt.get(text):
            loaded.used = time.monotonic()
        return loaded

    def get(self, text: str) -> Loaded:
        if loaded := self.at_hand(text):
            return loaded
        ref = Ref.parse(text)
        self._registry.versions.resolve(ref)  # A wrong name need not wait for the lock.
        with self._changing:
            return self._serve(ref, self._registry.versions.resolve(ref))

    def follow(self) -> None:
        """Lets go of what was deleted, and moves each alias once its new version is loaded and warm."""
        with self._changing:
            stored = self._registry.versions.checksums(self._numbered())
            for ref, loaded in list(self._held.items()):
                if ref not in stored or (isinstance(ref.which, int) and stored[ref][1] != loaded.checksum):
                    self._put(ref, None)
            for ref, (number, checksum) in stored.items():
                held = self._held.get(ref)
                if held and (held.version, held.checksum) == (number, checksum):
                    continue
                # A live version is loaded ahead of its first request, once, and only into free room.
                ahead = ref.which == LIVE and (ref, checksum) not in self._seen and self._size() < 0.9 * self._capacity
                if held or ahead:
                    try:
                        self._serve(ref, number)
                    except (BadArchive, NotFound):
                        continue
                elif ref.which == LIVE:
                    self._metrics.live_version(ref.name).set(number)
            for ref, _ in self._seen:
                if ref.which == LIVE and ref not in stored:
                    self._metrics.live_version(ref.name).set(0)
            self._seen = {(ref, checksum) for ref, (_, checksum) in stored.items()}

    def _serve(self, ref: Ref, number: int) -> Loaded:
        try:
            loaded = self._load(Ref(ref.name, number))
        except BadArchive:
            if isinstance(ref.which, int):
                raise
            # The old version stays; a worker that has just started finds it in the history.
            if not (old := self._held.get(ref) or self._last_sound(ref.name, ref.which)):
                raise
            loaded = old
        if self._held.get(ref) is not loaded:
            self._put(ref, loaded)
            self._log.write("info", "serving", model=ref.name, alias=ref.which, version=loaded.version)
        self._make_room(loaded)
        return loaded

    def _last_sound(self, name: str, alias: str) -> Loaded | None:
        for number in self._registry.aliases.before(name, alias):
            with suppress(BadArchive):
                return self._load(Ref(name, number))
        return None

    def _load(self, ref: Ref) -> Loaded:
        if ref in self._held:
            return self._held[ref]
        until, why = self._failed.get(ref, (0, ""))
        if time.monotonic() < until:
            raise BadArchive(why)
        try:
            stored = self._registry.versions.fetch(ref)
            served = ServedModel(unpack(stored.archive))
            self._warm(served)
        except (NotFound, Unavailable):
            raise
        except Exception as error:  # Whatever is wrong with one version, the others keep serving.
            why = f"{ref} will not load. {error if isinstance(error, BadArchive) else type(error).__name__}"
            self._failed[ref] = (time.monotonic() + RETRY_SECONDS, why)
            self._metrics.load_failures(ref.name).inc()
            self._log.crash("load_failed", error, model=ref.name, version=ref.which, message=why)
            raise BadArchive(why) from error
        predictor, size = served.version.predictor, _IN_MEMORY * unpacked_size(stored.archive)
        slow = isinstance(predictor.price, Points) or isinstance(predictor.category, Points)
        loaded = Loaded(ref.name, stored.version, stored.checksum, served, size, slow, time.monotonic())
        self._put(ref, loaded)
        return loaded

    def _warm(self, served: ServedModel) -> None:
        """Versions of one shape share their kernels, so only the first pays for more than a prediction."""
        card = served.version.card
        shape = (*card.algorithms.values(), card.comparables, bool(card.fields.bags))
        if shape not in self._warmed:
            served.warm()
            self._warmed.add(shape)
        served.predict(card.example)

    def _put(self, ref: Ref, loaded: Loaded | None) -> None:
        for text in (str(ref), ref.name)[: 1 + (ref.which == LIVE)]:
            if loaded:
                self._spelt[text] = self._held[ref] = loaded
            else:
                self._spelt.pop(text, None)
                self._held.pop(ref, None)
        if loaded and ref.which == LIVE:
            self._metrics.live_version(ref.name).set(loaded.version)

    def _make_room(self, wanted: Loaded) -> None:
        """Versions without an alias go first, and then those least recently used."""
        named = {loaded for ref, loaded in self._held.items() if isinstance(ref.which, str)}
        for loaded in sorted({*self._held.values()} - {wanted}, key=lambda one: (one in named, one.used)):
            spare = loaded not in named and time.monotonic() - loaded.used > IDLE_SECONDS
            if spare or self._size() > self._capacity:
                for ref in [ref for ref, held in self._held.items() if held is loaded]:
                    self._put(ref, None)

    def _numbered(self) -> list[Ref]:
        return [ref for ref in list(self._held) if isinstance(ref.which, int)]

    def _size(self) -> int:
        return sum(loaded.size for loaded in set(self._held.values()))
