"""The `pricetree` command. Commands import what they need when they run, so that `--help` and `list` start fast."""

import io
import os
import signal
import sys

import typer

from pricetree_models.errors import PricetreeError
from pricetree_models.garbage import collect_rarely
from pricetree_service.cli import keys, lifecycle, serving, surveying, train, using
from pricetree_service.cli.terminal import say

app = typer.Typer(
    help="What a short-term rental should cost per night, how sure that is, and why.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (serving, train, using, surveying, lifecycle):
    app.add_typer(commands.app)
app.add_typer(keys.app, name="keys")


def main() -> None:
    # Folds, markets and server workers each take a core; BLAS's own threads would only fight them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A redirected CSV is the same file in any locale.
    # As an exception, a stop rolls the transaction back and removes temporary files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except PricetreeError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}")
        sys.exit(1)
    except MemoryError:
        say("Error: out of memory. Use a smaller file, or split it into markets with --per.")
        sys.exit(1)
