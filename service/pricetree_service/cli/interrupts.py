"""Ctrl-C and SIGTERM: a command stops at once, except between a commit and saying what it changed."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from pricetree_service.cli.output.terminal import say

if TYPE_CHECKING:
    from pricetree_service.registry import Registry

_SIGNAL_EXIT_BASE = 128  # A shell's convention: a process that a signal ends exits with this plus its number.


def exit_on_signal(number: int, _frame: object = None) -> NoReturn:
    """Exits by an exception, which rolls an open transaction back and removes temporary files."""
    sys.exit(_SIGNAL_EXIT_BASE + number)


@contextmanager
def finishing_commit(registry: "Registry") -> Iterator[None]:
    """For a block that changes the registry and prints the result.

    A commit that was sent cannot be called back. From then on, a first signal takes effect only at the block's end.
    """
    from sqlalchemy import event

    received: list[int] = []
    usual_handlers: dict[int, Any] = {}

    def postpone(number: int, _frame: object) -> None:
        if received:
            say("Stopped during a commit, so the change may have been stored. Look before you repeat it.")
            exit_on_signal(number)
        received.append(number)
        say("The change is being committed. Stopping once its outcome is known...")

    def start_postponing(_connection: object) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:  # A shell's background job is not meant to heed Ctrl-C.
                usual_handlers.setdefault(number, signal.signal(number, postpone))

    event.listen(registry.database.engine, "commit", start_postponing)
    try:
        yield
    finally:
        event.remove(registry.database.engine, "commit", start_postponing)
        for number, handler in usual_handlers.items():
            signal.signal(number, handler)
    if received:
        exit_on_signal(received[0])
