"""The training listings that a version keeps to show as comparables, with their positions blurred."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.meridian import on_earth
from pricetree_models.fit.reports.known_labels import has_tags
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Task
from pricetree_models.schema.listing import LISTING
from pricetree_models.store.comparables import GRID_DEGREES, Comparables, Owners, Trait
from pricetree_models.store.insights import Insights

_MAX_OWN_TRAITS = 6  # Rows are compared on so many of a table's or a platform's own fields, the most important.
_CENTRE_DECIMALS = 3  # Enough for the centre of a square of the grid.


def build_comparables(plan: CrossValidationPlan, encoder: Encoder, insights: Insights) -> Comparables:
    rows = plan.recent_ordinary_rows
    if plan.dataset.dated:  # A few homes are cut into several rows each.
        rows = np.sort(list({plan.dataset.ids[row] or (row,): row for row in rows.tolist()}.values()))
    positions = _square_centres(plan.dataset.positions()[rows])
    latitudes, _ = positions.T
    # From south to north. Ties are broken at random, since the file's order could tell the exact positions.
    tie_breaks = np.random.default_rng(plan.seed).random(len(rows))
    order = np.lexsort((tie_breaks, latitudes))
    rows = rows[order]
    dataset = plan.dataset.take(rows)
    schema = dataset.schema

    main_task: Task = "price" if plan.target.numeric else "category"
    fields_by_importance = [importance.field for importance in insights.importances[main_task]["shap"]]
    traits = _traits(dataset, fields_by_importance) + _minimum_stay(dataset)
    trait_slots = [schema.slots[trait.field] for trait in traits]

    amenities = [column.subject for column in encoder.columns if column.kind == "tag" and column.field == "amenities"]
    has_amenity = np.zeros((len(rows), 0), bool)
    if amenities:
        has_amenity = has_tags(dataset, schema.by_name["amenities"], amenities)

    _, hosts = np.unique(plan.hosts[rows], return_inverse=True)
    return Comparables(
        traits=tuple(traits),
        values=np.ascontiguousarray(dataset.batch.values[:, trait_slots]),
        positions=positions[order],
        prices=plan.values[rows],
        hosts=hosts.astype(np.int32),
        ids=tuple(None if listing_id is None else str(listing_id) for listing_id in dataset.ids),
        amenities=tuple(amenities),
        has_amenity=has_amenity,
        owners=_owners(plan.dataset, rows),
    )


def _owners(dataset: Dataset, rows: Array) -> Owners:
    """By the file's ids alone. The plan also groups rows by position, which leaving a listing out would reveal."""
    hosts = dataset.values_of_role("host")
    listing_ids = dataset.values_of_role("id")
    has_both = np.isfinite(hosts) & np.isfinite(listing_ids) & dataset.schema.policy.stable_ids
    ascending, first = np.unique(listing_ids[has_both], return_index=True)
    return Owners(of_comparables=hosts[rows], listing_ids=ascending, of_listings=hosts[has_both][first])


def _minimum_stay(dataset: Dataset) -> list[Trait]:
    """The minimum stay, which sets long stays apart but adds no distance. None where the file does not give it."""
    long_stay = dataset.schema.policy.long_stay
    if not long_stay or np.isnan(dataset.values(long_stay.field)).all():
        return []
    return [Trait(long_stay.field, cost=0, labels={})]


def _square_centres(positions: Array) -> Array:
    squares = np.floor(on_earth(positions) / GRID_DEGREES)
    return on_earth((squares + 0.5) * GRID_DEGREES).round(_CENTRE_DECIMALS)


def _traits(dataset: Dataset, fields_by_importance: list[str]) -> list[Trait]:
    """The fields that rows are compared on, each with what a difference in it costs."""
    schema = dataset.schema
    fixed_costs = schema.policy.comparable_costs
    # A position is no field of its own, and counts by its distance.
    used = [name for name in fields_by_importance if name in schema.by_name and schema.by_name[name].repeats]
    own = [name for name in used if not (schema.policy.curated and name in LISTING.by_name)]
    traits = []
    for name in [*(name for name in fixed_costs if name in used), *own[:_MAX_OWN_TRAITS]]:
        field = schema.by_name[name]
        if name in fixed_costs:
            cost = fixed_costs[name]
        elif field.kind == "number":  # One standard deviation costs as much as another label.
            cost = 1 / (np.nanstd(dataset.values(name)) or 1)
        else:
            cost = 1
        labels = {int(code): label for code, label in dataset.labels(field).items()}
        traits.append(Trait(name, cost, labels))
    return traits
