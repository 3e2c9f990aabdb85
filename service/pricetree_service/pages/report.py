"""The report: one self-contained HTML file, drawn from what the version stores."""

import math
from functools import partial

from pricetree_models.errors import listed
from pricetree_models.evaluate.gate import no_better_than_baseline
from pricetree_models.served import ServedModel
from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import Evaluation
from pricetree_models.wording import percent
from pricetree_service.pages import charts
from pricetree_service.pages.templating import render
from pricetree_service.pages.tree import draw_tree

_MAX_DRAWN_NODES = 600  # A larger tree is given as rules only.
_WEAK_SEGMENT_RATIO = 1.3  # A segment gets a caution if its error is this many times the overall one.
_WEAK_SHORT_REQUEST_RATIO = 1.05  # The same, for the short request.
_MAX_LISTED_SEGMENTS = 6
_FEW_ROWS = 500


def render_report(served: ServedModel, name: str, number: int | None) -> str:
    """A version that is in no registry has no `number`."""
    version = served.version
    card = version.card
    is_log_scale = version.predictor.target.log
    trees = {task: served.outline(task) for task in version.surrogates}
    pictures = {
        task: draw_tree(rules, card) for task, rules in trees.items() if len(rules.tree.column) <= _MAX_DRAWN_NODES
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
        outlines=trees,
        pictures=pictures,
        charts=charts,
        effect=partial(_effect_text, is_log_scale=is_log_scale),
    )
    return str(page)


def _effect_text(effect: float, is_log_scale: bool) -> str:
    if is_log_scale:
        return f"{math.expm1(effect):+z.0%}"
    return f"{effect:+.3g}"


def cautions(card: Card) -> list[str]:
    """Where not to trust the model."""
    evaluation = card.evaluation
    overall = evaluation.overall
    short = evaluation.short_request

    texts = list(card.fields.policy.caveats)
    if evaluation.optimistic:
        texts.append("The file names no hosts, so the errors here are lower than they will be for new hosts.")
    if overall.price and short and short.price and short.error > _WEAK_SHORT_REQUEST_RATIO * overall.error:
        miss = percent(short.price.median_percentage_error, 0)
        texts.append(f"With only the six basic fields, the typical miss is {miss}.")
    texts += _weak_segment_cautions(evaluation)
    if room_types := _unevaluated_room_types(card):
        texts.append(f"There were too few listings to judge it on: {listed(room_types)}.")
    if overall.rows < _FEW_ROWS:
        texts.append(f"It rests on only {overall.rows:,} rows, so the figures here are themselves uncertain.")
    prior = card.provenance.prior
    if prior and prior.fields:
        texts.append(f"The file had no {listed(prior.fields)}. These count as they do in other markets, untested here.")
    if unused := [name for name in card.data.empty_fields if name not in card.features]:
        texts.append(f"The file had no values for {listed(unused)}, so they make no difference.")
    texts.append("It has not seen anything far outside its training data, and warns when asked about it.")
    return texts


def _weak_segment_cautions(evaluation: Evaluation) -> list[str]:
    threshold = _WEAK_SEGMENT_RATIO * evaluation.overall.error
    texts = []
    for field, scores_by_label in evaluation.segments.items():
        if field == "band":  # A caller cannot know a listing's true band.
            continue
        errors = {label: scores.error for label, scores in scores_by_label.items() if scores.error > threshold}
        if errors:
            worst_first = sorted(errors, key=errors.__getitem__, reverse=True)
            labels = listed(worst_first, _MAX_LISTED_SEGMENTS)
            field_name = field.replace("_", " ")
            texts.append(f"The error is at least {_WEAK_SEGMENT_RATIO - 1:.0%} higher where {field_name} is: {labels}.")
    return texts


def _unevaluated_room_types(card: Card) -> list[str]:
    evaluated = card.evaluation.segments.get("room_type")
    if evaluated is None:
        return []
    return [room_type for room_type in card.labels.get("room_type", []) if room_type not in evaluated]
