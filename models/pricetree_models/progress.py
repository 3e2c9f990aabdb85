"""How a long job tells its caller where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Is told a step, how much of it is done, and of how much."""


def no_progress(step: str, done: int, total: int | None) -> None:
    """For callers that show none."""
