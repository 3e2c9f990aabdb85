"""Keeps a URL out of the error when it was given where none is expected, such as one FILE too many."""

import sys
from pathlib import PurePath
from typing import Any

from typer.core import TyperGroup

from pricetree_models.errors import shown


def without_urls(message: str) -> str:
    """Replaces each URL of the command line, in the forms in which errors quote a value."""
    urls = [argument for argument in sys.argv[1:] if "://" in argument]
    for url in sorted(urls, key=len, reverse=True):
        value = url.partition("=")[2] if url.startswith("--") else url
        for form in (shown(value), repr(value), value, str(PurePath(value))):
            message = message.replace(form, "<URL>")
    return message


class UrlHidingGroup(TyperGroup):
    """Typer prints usage errors itself, so they are mended on their way to it."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            message = getattr(error, "message", None)
            if isinstance(message, str):
                vars(error)["message"] = without_urls(message)
            raise
