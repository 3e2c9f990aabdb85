"""Divides a market into price zones. A place's level is the model's mean estimate for the same few homes there.

So a zone tells nothing that `predict` does not. Trees of the levels give a place its zone without scoring those homes.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.estimators.predictor import Predictor
from pricetree_models.estimators.trees import Trees
from pricetree_models.estimators.zones import Zones
from pricetree_models.fit.algorithms.decision_tree import MIN_PRIVATE_ROWS
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.algorithms.tree_conversion import from_sklearn, join, widen
from pricetree_models.schema.fields import LOCATION, Schema

_HOMES = 12  # With one, the zones would suit only its kind.
_MAX_PLACES = 10_000
_MAX_ZONES = 8
_ZONE_DIVISOR = 50  # A zone holds at least one in so many listings.
_MAX_PATCHES = 500  # The leaves of a source's tree.


def place_groups(schema: Schema) -> list[str]:
    """The finest first. A table without positions may have any column under the name `location`."""
    return [LOCATION] * ("latitude" in schema.roles) + list(schema.policy.places)


def price_zones(predictor: Predictor, training: TrainingData, schema: Schema, shown: Array) -> Zones | None:
    """The homes have the groups that are `shown`. None without a price, or where most rows have no place."""
    masker = training.masker
    groups = [masker.groups.index(name) for name in place_groups(schema) if name in masker.groups]
    groups = [group for group in groups if _tells_places_apart(training.rows[:, masker.firsts[group]])]
    if not groups or not predictor.price:
        return None
    located = training.take(~np.isnan(training.rows[:, masker.firsts[groups[0]]]))
    rows = located.sample(_MAX_PLACES).rows
    homes = masker.hide(located.sample(_HOMES).rows, shown & ~np.isin(masker.groups, place_groups(schema)))
    levels = [_levels(predictor, homes, rows, masker.owner == group) for group in groups]
    cuts = _cuts(levels[0])
    trees = [_zone_tree(training, group, rows, own, cuts) for group, own in zip(groups, levels, strict=True)]

    sources = masker.firsts[groups].tolist()
    areas = [source for source in sources if training.columns[source].ranks]
    members = _members(training.columns[areas[0]], rows[:, areas[0]]) if areas else {}
    zones = trees[0].raw(rows)[:, 0].astype(int)
    listings = np.zeros((len(members), len(cuts) + 1), np.int32)
    for counts, is_member in zip(listings, members.values(), strict=True):
        counts[:] = np.bincount(zones[is_member], minlength=len(counts))
    listings[listings < MIN_PRIVATE_ROWS] = 0
    return Zones(tuple(sources), tuple(trees), tuple(members), listings)


def is_usual(values: Array) -> bool:
    """Whether most rows have one."""
    return bool(np.isnan(values).mean() < 0.5)


def _tells_places_apart(values: Array) -> bool:
    return is_usual(values) and bool(np.nanmin(values) < np.nanmax(values))


def _levels(predictor: Predictor, homes: Array, rows: Array, is_place: Array) -> Array:
    """(rows,): the mean estimate of the homes, moved to each row's place. `is_place` is (columns,)."""
    return np.asarray(np.mean([predictor.centres(np.where(is_place, rows, home))[:, 0] for home in homes], axis=0))


def _cuts(levels: Array) -> Array:
    """The top of each zone but the last, such that the levels within each are most alike."""
    min_listings = max(len(levels) // _ZONE_DIVISOR, MIN_PRIVATE_ROWS)
    splitter = DecisionTreeRegressor(max_leaf_nodes=_MAX_ZONES, min_samples_leaf=min_listings)
    splits = splitter.fit(levels[:, None], levels).tree_
    return np.sort(splits.threshold[splits.children_left >= 0])


def _zone_tree(training: TrainingData, group: int, rows: Array, levels: Array, cuts: Array) -> Trees:
    """From one field's columns to the zone. A name is read by its rank alone, which is the same for every host."""
    masker = training.masker
    first = masker.firsts[group]
    used = np.array([first]) if training.columns[first].ranks else np.flatnonzero(masker.owner == group)
    estimator = DecisionTreeRegressor(
        max_leaf_nodes=_MAX_PATCHES, min_samples_leaf=MIN_PRIVATE_ROWS, random_state=training.seed
    )
    nodes = from_sklearn(estimator.fit(rows[:, used], levels))
    nodes = replace(nodes, value=np.searchsorted(cuts, nodes.value), impurity=np.zeros_like(nodes.impurity))
    return widen(join([nodes], "single", len(used)), used, len(training.columns))


def _members(area: Column, ranks: Array) -> dict[str, Array]:
    """By name, (rows,). Areas of too few hosts share a rank, and are left out."""
    names_of_rank = Counter(area.ranks.values())
    return {name: ranks == rank for name, rank in area.ranks.items() if names_of_rank[rank] == 1}
