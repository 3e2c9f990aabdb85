"""Tunes Python's garbage collector for a process that handles listings."""

import atexit
import gc

# Listings are many short-lived dictionaries. At Python's default threshold, collecting takes a third of the time.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def collect_rarely() -> None:
    gc.freeze()  # What is loaded by now stays for good, so no collection needs to look at it.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    # Python's last collections would take Numba's and SQLAlchemy's objects apart, for a quarter of a short command.
    atexit.register(gc.freeze)
