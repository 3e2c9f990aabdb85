"""Price zones: the place as one number that a rule can name."""

from dataclasses import dataclass
from math import isnan

from pricetree_models.arrays import Array, IntTable, require
from pricetree_models.estimators.trees import Trees


@dataclass(frozen=True, eq=False)
class Zones:
    """They count from 0, the lowest first."""

    sources: tuple[int, ...]
    """The first column of each field that tells the place, the finest first: the position, then the names of areas."""
    trees: tuple[Trees, ...]
    """For each source, one tree whose leaves are zones."""
    names: tuple[str, ...]
    """Of the finest areas."""
    listings: IntTable
    """(names, zones): how many training listings are in both. It is 0 where they are too few to be named."""

    def __post_init__(self) -> None:
        require(len(self.sources) == len(self.trees) > 0 and len(self.listings) == len(self.names), "the zones differ")
        for source, tree in zip(self.sources, self.trees, strict=True):
            require(0 <= source < tree.columns and len(tree.roots) == 1, "a zone has no source")

    @property
    def count(self) -> int:
        return int(self.listings.shape[1])

    @property
    def column(self) -> int:
        """Where a summary tree reads the zone, in place of what the encoder wrote there."""
        return self.sources[0]

    def zoned(self, rows: Array) -> Array:
        """A copy of encoded rows, each with its zone in `column`, by the finest source that it has."""
        zoned = rows.copy()
        unzoned = list(range(len(rows)))  # Not an array, which would take several times as long over a lone row.
        for source, tree in zip(self.sources, self.trees, strict=True):
            if not unzoned:
                break
            leaves = tree.leaves(rows)
            for row in unzoned:
                if not isnan(rows.item(row, source)):
                    zoned[row, self.column] = tree.value.item(leaves.item(row), 0)
            unzoned = [row for row in unzoned if isnan(rows.item(row, source))]
        return zoned
