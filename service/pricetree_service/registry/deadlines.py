"""How long the registry waits for its database. docs/operations.md gives the main figures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Deadlines:
    """All in seconds, but for the rate."""

    connect: int = 5
    """For each of PostgreSQL's hosts. The URL's `connect_timeout` overrides it."""
    silence: float = 3
    """For the next byte of PostgreSQL's answer. With `connect`, it keeps a stall under ten seconds."""
    lock: float = 8
    """For another writer to finish. Someone is waiting, perhaps to roll a bad model back."""
    long_lock: float = 60
    """The same for storing a version or migrating, where giving up would lose more."""
    paused_writer: float = 5
    """PostgreSQL ends a transaction whose client sends nothing for this long. Under `lock`, so the next gets in."""
    archive_bytes_per_second: float = 5e6
    """A server is silent while it compresses or unpacks an archive. Even a slow one does so at this rate."""
