"""Showing progress on standard error: bars on a terminal, and lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pricetree_models.progress import Progress
from pricetree_service.cli.output.terminal import say, without_control_characters

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def progress() -> Iterator[Progress]:
    if sys.stderr.isatty():
        with _progress_bars() as advance:
            yield advance
    else:
        yield _progress_lines()


def _progress_lines() -> Progress:
    """A line when a step starts, and then one every few seconds."""
    last_line_at: dict[str, float] = {}

    def advance(step: str, done: int, total: int | None) -> None:
        if step not in last_line_at:
            say(f"{step}...")
        elif done == total or time.monotonic() - last_line_at[step] <= _SECONDS_BETWEEN_LINES:
            return
        elif total:
            say(f"{step}: {done:,} of {total:,}")
        else:
            say(f"{step}: {done:,} rows")
        last_line_at[step] = time.monotonic()

    return advance


@contextmanager
def _progress_bars() -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console

    description = bars.TextColumn("{task.description}", markup=False)
    columns = (bars.SpinnerColumn(), description, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        tasks: dict[str, bars.TaskID] = {}

        def advance(step: str, done: int, total: int | None) -> None:
            if step not in tasks:
                tasks[step] = display.add_task(without_control_characters(step), total=total)
            display.update(tasks[step], completed=done, total=total)

        yield advance
