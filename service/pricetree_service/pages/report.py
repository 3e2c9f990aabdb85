"""The report: one self-contained HTML file, drawn from what the version stores."""

import math
from functools import partial
from typing import Any

from pricetree_models.evaluate.gate.card_rules import no_better_than_baseline
from pricetree_models.explain.what_if import amenity_worths
from pricetree_models.schema.fields import Task
from pricetree_models.served import ServedModel
from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import Scores
from pricetree_models.wording import amount
from pricetree_service import calendar_wording
from pricetree_service.pages import charts, maps
from pricetree_service.pages.cautions import cautions, short_fields
from pricetree_service.pages.classes import class_results
from pricetree_service.pages.templating import render
from pricetree_service.pages.tree import tree_as_lists
from pricetree_service.pages.year_chart import year_chart

_MAX_DRAWN_NODES = 600  # A larger tree is given as rules only.


def render_report(served: ServedModel, name: str, number: int | None) -> str:
    """A version that is in no registry has no `number`."""
    version = served.version
    card = version.card
    is_log_scale = version.predictor.target.log
    trees = {task: served.outline(task) for task in version.surrogates}
    pictures = {
        task: tree_as_lists(rules, card) for task, rules in trees.items() if len(rules.tree.column) <= _MAX_DRAWN_NODES
    }
    page = render(
        "report.html",
        name=name,
        number=number,
        card=card,
        evaluation=card.evaluation,
        insights=version.insights,
        log=is_log_scale,
        no_better=no_better_than_baseline(card.evaluation.overall),
        cautions=cautions(card),
        short_fields=short_fields(card),
        segments=_segments(card),
        classes=class_results(card),
        amenities=[worth for worth in amenity_worths(served) if worth.difference > 0],
        settings={task: _settings(card, task) for task in card.algorithms},
        outlines=trees,
        pictures=pictures,
        year=year_chart(version.seasons, card.calendar) if version.seasons and card.calendar else None,
        by_date=calendar_wording,
        charts=charts,
        maps=maps,
        effect=partial(_effect_text, is_log_scale=is_log_scale, currency=card.currency),
    )
    return str(page)


def _effect_text(effect: float, is_log_scale: bool, currency: str | None) -> str:
    if is_log_scale:
        return f"{math.expm1(effect):+z.0%}"
    return amount(effect, currency) if effect < 0 else f"+{amount(effect, currency)}"


def _segments(card: Card) -> dict[str, dict[str, Scores]]:
    """With bands from the lowest up. A label target's classes have a table of their own."""
    segments = dict(card.evaluation.segments)
    by_band = segments.pop("band", None)
    if by_band and card.median is not None:
        segments["band"] = {band: by_band[band] for band in card.bands if band in by_band}
    return segments


def _settings(card: Card, task: Task) -> dict[str, Any]:
    """As they took effect. The stored criterion is the category's: a number is always split by its variance."""
    settings = dict(card.provenance.options["params"].get(task, {}))
    if task == "price" and "criterion" in settings:
        settings["criterion"] = "variance"
    return settings
