"""API-key auth. Keys are held in memory, so the last known ones still apply while the database is down."""

import ipaddress
import threading
import time
from functools import lru_cache
from urllib.parse import urlsplit

from pricetree_service.api.request_state import RequestState
from pricetree_service.errors import Forbidden, Unauthorized
from pricetree_service.registry.keys import Keys, digest
from pricetree_service.registry.records import Key

# These hold no data. Every other request is checked, also one for a route that is added later or does not exist.
_OPEN_PATHS = frozenset(
    {"/", "/docs", "/openapi.json", "/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"}
)
_OPEN_FOLDERS = ("/static/", "/static-offline-docs/")
_OPEN_METHODS = frozenset({"GET", "HEAD"})
_READ_METHODS = frozenset({"GET", "HEAD", "POST", "OPTIONS"})  # No POST route changes anything.
_PROXY_HEADERS = (  # As prefixes.
    b"forwarded",
    b"x-forwarded-",
    b"via",
    b"x-real-ip",
    b"cf-connecting-ip",
    b"true-client-ip",
    b"x-client-ip",
)
_MIN_REFRESH_SECONDS = 0.05  # Keeps a stream of wrong keys from flooding the database.
_CACHED_HOSTS = 64
_HOW_TO_SEND_A_KEY = "Send it as `Authorization: Bearer KEY`; `pricetree keys create NAME` makes one."


def is_open(method: str, path: str) -> bool:
    """Whether anyone may send this request. `path` is without the root path."""
    return method in _OPEN_METHODS and (path in _OPEN_PATHS or path.startswith(_OPEN_FOLDERS))


class ApiKeyAuth:
    """Until the first key is created, reading is open to localhost, or to anyone with `allow_anonymous`."""

    def __init__(self, store: Keys, allow_anonymous: bool) -> None:
        self._store = store
        self._allow_anonymous = allow_anonymous
        self._active_keys: dict[str, Key] = {}  # By digest.
        self._key_required = False  # Stays true even when every key is revoked.
        self._last_refresh = 0.0
        self._refresh_lock = threading.Lock()

    def refresh(self) -> None:
        with self._refresh_lock:
            self._last_refresh = time.monotonic()
            keys = self._store.all()
            self._active_keys = {key_digest: key for key_digest, key in keys.items() if not key.revoked_at}
            if keys:
                self._key_required = True

    @property
    def may_be_stale(self) -> bool:
        """Whether an unknown key is worth a look at the database."""
        age = time.monotonic() - self._last_refresh
        return age > _MIN_REFRESH_SECONDS and not self._refresh_lock.locked()

    def authorize(self, request: RequestState) -> str | None:
        """The name of the request's key, or None if it needs none. Raises if the request may not pass."""
        is_write = request.method not in _READ_METHODS
        scheme, _, secret = request.headers.get(b"authorization", b"").partition(b" ")
        key = None
        if secret and scheme.lower() == b"bearer":
            key = self._active_keys.get(digest(secret.strip()))

        if key:
            if is_write and key.scope != "admin":
                raise Forbidden(
                    "This key may only read. `pricetree keys create NAME --scope admin` makes one that writes."
                )
            return key.name

        if self._key_required:
            reason = "This key is unknown or revoked." if secret else "This service needs a key."
            raise Unauthorized(f"{reason} {_HOW_TO_SEND_A_KEY}")
        if is_write:
            raise Unauthorized("Writing needs an admin key. `pricetree keys create NAME --scope admin` makes one.")
        if not (self._allow_anonymous or _is_direct_local_request(request)):
            reason = "Only direct requests to localhost are open; this one needs a key."
            raise Unauthorized(f"{reason} {_HOW_TO_SEND_A_KEY}")
        return None


@lru_cache(_CACHED_HOSTS)
def is_loopback(host: str) -> bool:
    if host.lower() == "localhost":
        return True
    try:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))  # The prefix of an IPv4 address within IPv6.
    except ValueError:
        return False
    return address.is_loopback


def _is_direct_local_request(request: RequestState) -> bool:
    if not (request.client_host and is_loopback(request.client_host)):
        return False
    # A web page whose name was pointed at 127.0.0.1 (DNS rebinding) also connects from loopback.
    if not _is_loopback_host_header(request.headers.get(b"host", b"")):
        return False
    # So does a proxy on this machine.
    return not any(name.startswith(_PROXY_HEADERS) for name in request.headers)


@lru_cache(_CACHED_HOSTS)
def _is_loopback_host_header(header: bytes) -> bool:
    if b"@" in header:
        return False
    try:
        host = urlsplit("//" + header.decode()).hostname
    except ValueError:
        return False
    return is_loopback(host or "")
