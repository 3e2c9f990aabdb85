"""Who may ask. Keys are held in memory, so the last known ones still apply while the database is away."""

import ipaddress
import threading
import time
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import Scope

from pricetree_service.errors import Forbidden, Unauthorized
from pricetree_service.registry.keys import Keys, digest
from pricetree_service.registry.records import Key

_PROXIED = (b"forwarded", b"x-forwarded-", b"via", b"x-real-ip", b"cf-connecting-ip", b"true-client-ip", b"x-client-ip")
_HOW = "Send it as `Authorization: Bearer KEY`; `pricetree keys create NAME` makes one."


@lru_cache(64)
def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


class ApiKeyAuth:
    def __init__(self, keys: Keys, allow_anonymous: bool) -> None:
        self._store, self._anonymous = keys, allow_anonymous
        self._keys: dict[str, Key] = {}
        self._closed = False
        self._asked = 0.0
        self._refreshing = threading.Lock()

    def refresh(self) -> None:
        with self._refreshing:
            self._asked = time.monotonic()
            keys = self._store.all()
            self._keys = {code: key for code, key in keys.items() if not key.revoked_at}
            self._closed = self._closed or bool(keys)

    @property
    def may_be_stale(self) -> bool:
        """Whether an unknown key is worth a look at the database. Wrong keys cannot make that often."""
        return time.monotonic() - self._asked > 0.05 and not self._refreshing.locked()

    def admit(self, scope: Scope, headers: dict[bytes, bytes], writes: bool) -> str | None:
        """The name of the request's key, or None where it needs none."""
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        if key := secret and scheme.lower() == b"bearer" and self._keys.get(digest(secret.strip())):
            if writes and key.scope != "admin":
                raise Forbidden(
                    "This key may only read. `pricetree keys create NAME --scope admin` makes one that writes."
                )
            return key.name
        if self._closed:
            raise Unauthorized(f"{'This key is unknown or revoked.' if secret else 'This service needs a key.'} {_HOW}")
        if writes:
            raise Unauthorized("Writing needs an admin key. `pricetree keys create NAME --scope admin` makes one.")
        if not (self._anonymous or _is_local(scope, headers)):
            raise Unauthorized(f"Only direct requests to localhost are open; this one needs a key. {_HOW}")
        return None


def _is_local(scope: Scope, headers: dict[bytes, bytes]) -> bool:
    """A proxy on this machine, or a web page whose name was pointed at 127.0.0.1, connects from loopback too."""
    client = scope.get("client")
    if not (client and is_loopback(client[0]) and _names_loopback(headers.get(b"host", b""))):
        return False
    return not any(name.startswith(_PROXIED) for name in headers)


@lru_cache(64)
def _names_loopback(host: bytes) -> bool:
    try:
        return b"@" not in host and is_loopback(urlsplit("//" + host.decode()).hostname or "")
    except ValueError:
        return False
