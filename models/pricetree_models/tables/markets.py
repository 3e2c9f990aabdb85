"""The models that `train --per` makes: what each is called, and which of them a row belongs to."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from pricetree_models.errors import BadListing, Fault, listed, shown
from pricetree_models.read.matching import match_columns
from pricetree_models.read.values.cells import CellParser
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import name_key

_MAX_SLUG_LENGTH = 60  # Leaves room for the rest of a model's name.
_MAX_MARKETS_NAMED = 8
_MINUS = re.compile(r"^-(?=\d)")  # A clustering has both a 1 and a -1.


def market_name(name: str, label: str) -> str:
    """Such as `brazil-sao-paulo`: the label's words in lower case, without accents, joined by hyphens."""
    decomposed = unicodedata.normalize("NFKD", _MINUS.sub("minus ", label.casefold()))
    unaccented = "".join(char for char in decomposed if not unicodedata.combining(char))
    words = re.findall(r"\w+", unicodedata.normalize("NFC", unaccented))
    slug = "-".join(words)[:_MAX_SLUG_LENGTH] or "unnamed"
    return f"{name}-{slug}"


class Router:
    """Tells a listing's market from its label in the column `per`."""

    def __init__(self, name: str, per: str, model_names: Iterable[str]) -> None:
        self.name = name
        self.per = per
        prefix = f"{name}-"
        self.markets = sorted(model for model in model_names if model.startswith(prefix))
        """The names of their models."""
        match = LISTING.find(per)
        self._field = match.field if match and match.field.kind == "label" else Field(per, "label")
        # A market is named after one spelling of its label, but training took `Rental unit` for `Apartment` too.
        labels = {market: market.removeprefix(prefix).replace("-", " ") for market in self.markets}
        self._by_key = {self._field.key(label): market for market, label in labels.items()}

    def parsers(self, header: Iterable[str], renames: dict[str, str], sparse: bool) -> dict[str, CellParser]:
        """For each column that gives the label, as training reads them. The first that has a value wins."""
        of_label = {theirs: ours for theirs, ours in renames.items() if name_key(ours) == name_key(self.per)}
        schema = Schema((self._field,), LISTING.target, columns=of_label)
        candidates = [column for column in header if (match := schema.find(column)) and match.field is self._field]
        return dict.fromkeys(match_columns(schema, candidates, sparse).fields, CellParser(self._field))

    def market_of(self, label: Any) -> str:
        """Its model's name. `label` is a parsed cell. Raises BadListing."""
        if label is None:
            raise BadListing(Fault(self.per, "no_market", f"The listing has no {self.per}, so it is in no market."))
        if isinstance(label, str):
            name = market_name(self.name, label)
            if name in self.markets:
                return name
            if other_spelling := self._by_key.get(self._field.key(label)):
                return other_spelling
        known = listed(self.markets, _MAX_MARKETS_NAMED)
        message = f"There is no model for the {self.per} {shown(label)}. The markets are {known}."
        raise BadListing(Fault.about(self.per, "unknown_market", message, label))
