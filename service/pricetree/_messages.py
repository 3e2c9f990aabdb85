"""Messages name the command's options. Here they are reworded to name Python's arguments."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pricetree_models.errors import BadListing, PricetreeError

FRAME = "frame"
"""What messages and the provenance call a table that was given in memory."""

_LOG = logging.getLogger("pricetree")
_PHRASES = {
    "?ignore_unknown=true": "ignore_unknown=True",
    "--no-comparables": "comparables=False",
    "--promote": "promote=True",
    "--force": "force=True",
    "`pricetree train LISTINGS --name NAME --calendar FILE`": "pricetree.train(listings, name=..., calendar=...)",
    "where FILE has": "where the calendar has",
    "repeat --calendar": "give a list of calendars",
    "`pricetree train`": "pricetree.train",
    "`pricetree predict`": "predict",
    f"{FRAME}: The file": f"The {FRAME}",
}
_LISTS = {"ignore": "ignore", "feature": "features"}
_MAPPINGS = {"column": "columns", "type": "types", "param": "params"}
_OTHERS = (
    "(?:price-|category-)?algorithm|bands|calendar(?:-query)?|currency|date-order|decimal|encoding|per|prior|query"
    "|scheduler|target"
)
_OPTION = re.compile(
    rf"""
    (?P<lead> \b (?i: add | as | in | or | use | with ) [ ] )?    # After such a word, a bare word is the value.
    -- (?P<option> {"|".join([*_LISTS, *_MAPPINGS])} | {_OTHERS} ) (?![\w-])
    (?: [ ] (?P<value>
        '[^']*' | "[^"]*" | [.,] (?= [ ] | $ ) | \d+ \b | [^\s=]+ = [\w.-]* \w | (?(lead) [\w-]+ | (?!) )
    ) )?
    """,
    re.VERBOSE,
)
# An option that is repeated on a command line is one argument in Python.
_REPEATED = re.compile(r"\b(\w+)=([\[{])([^\]}]*)[\]}] \1=\2")


def for_python(message: str) -> str:
    for phrase, python in _PHRASES.items():
        message = message.replace(phrase, python)
    message = _OPTION.sub(lambda match: (match["lead"] or "") + _argument(match["option"], match["value"]), message)
    while _REPEATED.search(message):
        message = _REPEATED.sub(r"\1=\2\3, ", message)
    return message


def note(message: str) -> None:
    """What the command would say beside its result."""
    _LOG.info(for_python(message))


@contextmanager
def python_errors() -> Iterator[None]:
    """Decorates each public function."""
    try:
        yield
    except BadListing as error:
        error.faults = tuple(replace(fault, message=for_python(fault.message)) for fault in error.faults)
        error.args = error.faults
        raise
    except PricetreeError as error:
        error.args = (for_python(str(error)),)
        if isinstance(error.__cause__, PricetreeError):  # The same message, in the command's words.
            raise error from None
        raise


def _argument(option: str, value: str | None) -> str:
    name = _LISTS.get(option) or _MAPPINGS.get(option) or option.replace("-", "_")
    if value is None:
        return f"`{name}`"
    if value.isdigit() and option not in _LISTS:
        return f"{name}={value}"
    text = value[1:-1] if value.startswith(("'", '"')) else value
    if option in _LISTS:
        return f"{name}={[text]}"
    if option not in _MAPPINGS:
        return f"{name}={text!r}"
    key, equals, item = text.rpartition("=")
    return f"{name}={ {key: item} }" if equals else f"`{name}`: {text!r}"
