"""How a long job tells its caller where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with a step's name, the units done so far, and their total if that is known."""


def no_progress(step: str, done: int, total: int | None) -> None:
    """For callers that show no progress."""
