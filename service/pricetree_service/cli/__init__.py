"""The `pricetree` command. Commands import what they need when they run, so that `--help` and `list` start fast."""

import io
import os
import signal
import sys
from typing import NoReturn

import typer

from pricetree_models.errors import PricetreeError
from pricetree_models.garbage import collect_rarely
from pricetree_service.cli.commands import (
    aliases,
    analysis,
    compare,
    evaluate,
    keys,
    leaderboard,
    log,
    pretrain,
    serve,
    tables,
    train,
    versions,
)
from pricetree_service.cli.interrupts import exit_on_signal
from pricetree_service.cli.misplaced_urls import UrlHidingGroup, without_urls
from pricetree_service.cli.output.terminal import say

_COMMAND_MODULES = (  # In the order of `--help`.
    serve,
    train,
    pretrain,
    tables,
    evaluate,
    analysis,
    log,
    leaderboard,
    versions,
    compare,
    aliases,
)

app = typer.Typer(
    cls=UrlHidingGroup,
    help="What a short-term rental should cost per night, how sure that is, and why.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in _COMMAND_MODULES:
    app.add_typer(module.app)
app.add_typer(keys.app, name="keys")


def main() -> None:
    # Folds, markets and server workers each take a core; BLAS's own threads would only fight them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A redirected CSV is the same file in any locale.
    signal.signal(signal.SIGTERM, exit_on_signal)
    try:
        app()
    except PricetreeError as error:
        _fail(str(error))
    except OSError as error:
        reason = error.strerror or str(error)
        _fail(f"{reason}: {error.filename}" if error.filename else reason)
    except MemoryError:
        _fail("out of memory. Use a smaller file, or split it into markets with --per.")


def _fail(message: str) -> NoReturn:
    say(f"Error: {without_urls(message)}")
    sys.exit(1)
