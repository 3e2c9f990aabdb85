"""A prior: what many markets agree on about a home's price, apart from each market's own level and places.

It comes in variants. Each but the last was fitted without one group of the markets, so that a market which the prior
has seen can start from a variant that has not. It holds no listing, id or position.
"""

from dataclasses import dataclass

from pricetree_models.arrays import Doubles, DoubleTable, FloatTable, finite, require
from pricetree_models.estimators.trees import Trees


@dataclass(frozen=True, eq=False)
class PriorTerm:
    """One term of the ridge. It has `knots` for a number, and `names` for labels, tags or words."""

    knots: Doubles
    names: tuple[str, ...]
    weights: FloatTable
    """(inputs, variants), on the scale of log price. A number's inputs are the ramps between its knots."""
    means: Doubles
    """(inputs,): in the markets that have the field."""

    def __post_init__(self) -> None:
        inputs = len(self.knots) - 1 if len(self.knots) else len(self.names)
        require(len(self.weights) == len(self.means) == inputs, "a term's weights differ")
        require(finite(self.knots, self.weights, self.means), "a weight is not finite")


@dataclass(frozen=True, eq=False)
class Prior:
    name: str
    groups: tuple[tuple[str, ...], ...]
    """The markets, by the variant that leaves them out."""
    listings: int
    terms: dict[str, PriorTerm]
    tree_inputs: tuple[str, ...]
    """For each column that the trees read, its `Column.input_name`."""
    directions: tuple[int, ...]
    """Of their monotone constraints, as in `Column`."""
    trees: tuple[Trees, ...]
    """For each variant: what the sum of the terms misses."""
    small_market_errors: DoubleTable
    """(kinds of request, quantiles): the errors of models of a few listings, in markets that their variant lacks."""
    with_activity: "Prior | None" = None
    """The same again, for versions that use the activity fields. Beside those, the others have other effects."""

    def __post_init__(self) -> None:
        require(len(self.directions) == len(self.tree_inputs), "the trees' directions differ")
        variants = len(self.groups) + 1
        require(len(self.trees) == variants, "a variant has no trees")
        require(all(term.weights.shape[1] == variants for term in self.terms.values()), "a variant has no weights")
        require(all(trees.columns == len(self.tree_inputs) for trees in self.trees), "the trees' inputs differ")
        require(finite(self.small_market_errors), "an error is not finite")

    @property
    def whole(self) -> int:
        """The variant that saw every market."""
        return len(self.groups)

    @property
    def markets(self) -> list[str]:
        return sorted(market for group in self.groups for market in group)
