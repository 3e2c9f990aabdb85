"""Bounds the memory that request bodies take. One without a slot waits, with its rest still in the network."""

import asyncio

from pricetree_service.errors import Busy

MAX_WAITING = 256  # Each holds what was read before it had to wait.


class BodySlots:
    """A body needs one slot of each tier whose size it exceeds. Only the bytes that have arrived count."""

    def __init__(self, slots_by_size: dict[int, int]) -> None:
        self.tiers = [(size, asyncio.Semaphore(slots)) for size, slots in sorted(slots_by_size.items())]
        self._waiting = 0

    async def take(self, slots: asyncio.Semaphore) -> None:
        if slots.locked() and self._waiting >= MAX_WAITING:
            raise Busy(f"{MAX_WAITING} large requests are waiting for this worker. Try again shortly, fewer at a time.")
        self._waiting += 1
        try:
            await slots.acquire()
        finally:
            self._waiting -= 1


class Room:
    """The slots that one request holds."""

    def __init__(self, slots: BodySlots) -> None:
        self._slots = slots
        self._held: list[asyncio.Semaphore] = []

    def fits(self, size: int) -> bool:
        return not self._lacking(size)

    async def grow_to(self, size: int) -> None:
        for tier in self._lacking(size):
            await self._slots.take(tier)
            self._held.append(tier)

    def release(self) -> None:
        while self._held:
            self._held.pop().release()

    def _lacking(self, size: int) -> list[asyncio.Semaphore]:
        return [tier for above, tier in self._slots.tiers if size > above and tier not in self._held]
