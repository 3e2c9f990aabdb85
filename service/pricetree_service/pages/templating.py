"""Jinja, with escaping always on: a neighbourhood's name stays text wherever it lands."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pricetree_models import wording

# An SVG that holds one of these characters does not parse, escaped or not.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pricetree_service.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "amount": wording.amount,
        "in_full": wording.in_full,
        "percent": wording.percent,
        "figure": wording.figure,
        "count": "{:,}".format,
    }
    return environment


def render(template: str, **values: Any) -> Markup:
    text = _environment().get_template(template).render(values)
    return Markup(_NOT_XML.sub("\ufffd", text))
