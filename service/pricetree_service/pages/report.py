"""The report: one self-contained HTML file, drawn from what the version stores."""

import math
from functools import partial
from typing import Any

from pricetree_models.evaluate.gate.card_rules import baseline_finding
from pricetree_models.explain.amenity_worths import amenity_worths
from pricetree_models.schema.fields import Task
from pricetree_models.served import ServedModel
from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import Scores
from pricetree_models.store.insights import Importance, Insights
from pricetree_models.wording import amount
from pricetree_service import calendar_wording
from pricetree_service.pages import charts, maps
from pricetree_service.pages.charts import year_chart
from pricetree_service.pages.classes import class_results
from pricetree_service.pages.templating import render
from pricetree_service.pages.tree import tree_as_lists
from pricetree_service.pages.weaknesses import short_fields, weaknesses

_MAX_DRAWN_NODES = 600  # A larger tree is given as rules only.
_MIN_SHARE = 0.005  # Of the importances. Less would be shown as 0%.


def render_report(served: ServedModel, name: str, number: int | None) -> str:
    """A version that is in no registry has no `number`."""
    version = served.version
    card = version.card
    is_log_scale = version.predictor.target.log
    trees = {task: served.outline(task) for task in version.surrogates}
    pictures = {
        task: tree_as_lists(rules, card) for task, rules in trees.items() if len(rules.tree.column) <= _MAX_DRAWN_NODES
    }
    amenities = amenity_worths(served)
    page = render(
        "report.html",
        name=name,
        number=number,
        card=card,
        evaluation=card.evaluation,
        insights=version.insights,
        log=is_log_scale,
        no_better=baseline_finding(card),
        weaknesses=weaknesses(card),
        short_fields=short_fields(card),
        mattering=_fields_that_matter(version.insights),
        segments=_segments(card),
        classes=class_results(card),
        amenities=amenities,
        usual_amenities=sum(worth.share * worth.effect for worth in amenities),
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


def _effect_text(effect: float, decimals: int = 0, *, is_log_scale: bool, currency: str | None) -> str:
    if is_log_scale:
        return f"{math.expm1(effect):+z.{decimals}%}"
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


def _fields_that_matter(insights: Insights) -> dict[Task, list[Importance]]:
    """A single tree uses only a few, and the others have no share."""
    return {
        task: [one for one in methods["shap"] if one.share >= _MIN_SHARE]
        for task, methods in insights.importances.items()
    }
