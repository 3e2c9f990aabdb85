"""Writing to the terminal. Results go to standard output, and progress to standard error."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NUMERIC = re.compile(r"[-+]?[\d.,]+%?( \w+)?|")


def _inert(text: str) -> str:
    """A file's text must not move the cursor or retitle the window."""
    return _CONTROL.sub("\ufffd", text)


def say(text: str) -> None:
    print(_inert(text), file=sys.stderr, flush=True)


def show(text: str = "") -> None:
    print(_inert(text), flush=True)


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=lambda record: record.model_dump(mode="json")), flush=True)


def report(value: Any, as_json: bool, text: str) -> None:
    if as_json:
        show_json(value)
    else:
        show(text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Never cut to the terminal's width, so that it can be piped. Empty columns are left out."""
    from rich.cells import cell_len

    columns = []
    for name, *cells in zip(header, *rows, strict=True):
        texts = ["" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells]
        if any(texts):
            width, right = max(map(cell_len, [str(name), *texts])), all(map(_NUMERIC.fullmatch, texts))
            pads = [(text, " " * (width - cell_len(text))) for text in [str(name), *texts]]
            columns.append([pad + text if right else text + pad for text, pad in pads])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


@contextmanager
def progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """Bars on a terminal. In a log, a line for each step and then one every few seconds."""
    if not sys.stderr.isatty():
        last: dict[str, float] = {}

        def log(step: str, done: int, total: int | None) -> None:
            if step not in last or (time.monotonic() - last[step] > 5 and done != total):
                say(f"{step}..." if step not in last else f"{step}: {done:,}{f' of {total:,}' if total else ' rows'}")
                last[step] = time.monotonic()

        yield log
        return
    from rich import progress as bars
    from rich.console import Console

    text = bars.TextColumn("{task.description}", markup=False)
    columns = (bars.SpinnerColumn(), text, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        tasks: dict[str, bars.TaskID] = {}

        def advance(step: str, done: int, total: int | None) -> None:
            if step not in tasks:
                tasks[step] = display.add_task(_inert(step), total=total)
            display.update(tasks[step], completed=done, total=total)

        yield advance
