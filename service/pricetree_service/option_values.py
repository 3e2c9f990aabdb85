"""Checks of the values that both a command and a Python caller may give."""

import re

from pricetree_models.errors import BadOption, Option

MAX_SEED = 2**31 - 1  # The largest that every training library takes.
MIN_COVERAGE = 0.01
MAX_COVERAGE = 0.99


def parse_currency(code: str | None) -> str | None:
    if code is None:
        return None
    if not re.fullmatch("[A-Za-z]{3}", code):
        raise BadOption(Option("currency", code, quoted=True), " must be a three-letter code, such as USD or EUR.")
    return code.upper()
