"""Tunes Python's garbage collector for a process that handles listings."""

import gc


def collect_rarely() -> None:
    """Listings are many short-lived dictionaries. By default, collecting would take a third of the time."""
    gc.freeze()
    gc.set_threshold(100_000)
