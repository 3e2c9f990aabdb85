"""The report: one self-contained HTML file, drawn from what the version stores."""

import math
from functools import partial
from typing import Any

from pricetree_models.errors import listed
from pricetree_models.evaluate.gate.card_rules import baseline_finding
from pricetree_models.explain.amenity_worths import amenity_worths
from pricetree_models.schema.fields import Task
from pricetree_models.served import ServedModel
from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import Scores
from pricetree_models.wording import amount, joined, percent
from pricetree_service import calendar_wording
from pricetree_service.pages import charts, maps
from pricetree_service.pages.charts import year_chart
from pricetree_service.pages.classes import class_results
from pricetree_service.pages.templating import render
from pricetree_service.pages.tree import tree_as_lists

_MAX_DRAWN_NODES = 600  # A larger tree is given as rules only.

# For the section "Where not to trust it".
_WEAK_SEGMENT_RATIO = 1.3  # A segment is named if its error is this many times the overall one.
_WEAK_SHORT_REQUEST_RATIO = 1.05  # The same, for the short request.
_WEAK_RECALL = 0.5
_MAX_LISTED_SEGMENTS = 6
_MAX_LISTED_CLASSES = 30
_FEW_ROWS = 500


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
        weaknesses=_weaknesses(card),
        short_fields=_short_fields(card),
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


def _weaknesses(card: Card) -> list[str]:
    evaluation = card.evaluation
    overall = evaluation.overall
    short = evaluation.short_request

    texts = list(card.fields.policy.caveats)
    texts += _about_dates(card)
    if evaluation.optimistic:
        texts.append("The file names no hosts, so the errors here are lower than they will be for new hosts.")
    if overall.price and short and short.price and short.error > _WEAK_SHORT_REQUEST_RATIO * overall.error:
        miss = percent(short.price.median_percentage_error, 0)
        texts.append(f"With only {_short_fields(card)}, the typical miss is {miss}.")
    texts += _weak_classes(card)
    texts += _weak_segments(card)
    if room_types := _unevaluated_room_types(card):
        texts.append(f"There were too few listings to judge it on: {listed(room_types)}.")
    if overall.rows < _FEW_ROWS:
        texts.append(f"It rests on only {overall.rows:,} rows, so the figures here are themselves uncertain.")
    prior = card.provenance.prior
    if prior and prior.fields:
        fields = _titles(card, prior.fields)
        texts.append(f"The file lacked these, which count as they do in other markets, untested here: {fields}.")
    if unused := [name for name in card.data.empty_fields if name not in card.features]:
        texts.append(f"The file had no values for these, so they make no difference: {_titles(card, unused)}.")
    texts.append("It has not seen anything far outside its training data, and warns when asked about it.")
    return texts


def _about_dates(card: Card) -> list[str]:
    calendar = card.calendar
    if calendar is None:
        has_dates = card.fields.policy.target_is_price
        return ["It was trained without dated prices, so it knows nothing of seasons or events."] if has_dates else []
    texts = [f"It has prices from {calendar.first_date} to {calendar.last_date}. Other years repeat these."]
    if calendar.nightly:
        texts.append("Events such as Easter move from year to year, and peaks many months ahead tend to be too low.")
    else:
        texts.append("It had prices on few dates, so it knows the season, but no weekdays or events.")
    return texts


def _short_fields(card: Card) -> str:
    """Those of the short request that the version uses, as words in a sentence."""
    fields = [field for field in card.fields.fields if field.short and field.name in card.features]
    titles = dict.fromkeys(card.fields.title(field.group).lower() for field in fields)
    return joined(list(titles)) if titles else "no field"


def _titles(card: Card, names: list[str]) -> str:
    return listed(map(card.fields.title, names), len(names))


def _weak_classes(card: Card) -> list[str]:
    recalls = {one.label: one.recall for one in class_results(card) if one.recall is not None}
    missed = [label for label, recall in recalls.items() if recall == 0]
    weak = [label for label, recall in recalls.items() if 0 < recall < _WEAK_RECALL]
    target = card.fields.target.name
    subject = "It" if card.median is None else "Its category"
    texts = []
    if missed:
        texts.append(f"{subject} was never right where {target} is: {listed(missed, _MAX_LISTED_CLASSES)}.")
    if weak:
        texts.append(f"{subject} was mostly wrong where {target} is: {listed(weak, _MAX_LISTED_CLASSES)}.")
    return texts


def _weak_segments(card: Card) -> list[str]:
    threshold = _WEAK_SEGMENT_RATIO * card.evaluation.overall.error
    texts = []
    for field, scores_by_label in card.evaluation.segments.items():
        if field == "band":  # A caller cannot know a listing's true band.
            continue
        errors = {label: scores.error for label, scores in scores_by_label.items() if scores.error > threshold}
        if errors:
            worst_first = sorted(errors, key=errors.__getitem__, reverse=True)
            labels = listed(worst_first, _MAX_LISTED_SEGMENTS)
            subject = card.fields.policy.phrase(field)
            texts.append(f"The error is at least {_WEAK_SEGMENT_RATIO - 1:.0%} higher where {subject} is: {labels}.")
    return texts


def _unevaluated_room_types(card: Card) -> list[str]:
    evaluated = card.evaluation.segments.get("room_type")
    if evaluated is None:
        return []
    return [room_type for room_type in card.labels.get("room_type", []) if room_type not in evaluated]
