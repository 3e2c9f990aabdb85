"""The report: one self-contained HTML file, drawn from what the version stores."""

import math

from pricetree_models.errors import listed
from pricetree_models.served import ServedModel
from pricetree_models.store.card import Card
from pricetree_models.wording import percent
from pricetree_service.pages import charts
from pricetree_service.pages.templating import render
from pricetree_service.pages.tree import draw_tree

WEAK = 1.3
MOST_DRAWN_NODES = 600


def render_report(served: ServedModel, name: str, number: int) -> str:
    version = served.version
    card, log = version.card, version.predictor.target.log
    outlines = {side: served.outline(side) for side in version.readable}
    return str(
        render(
            "report.html",
            name=name,
            number=number,
            card=card,
            evaluation=card.evaluation,
            insights=version.insights,
            log=log,
            cautions=cautions(card),
            outlines=outlines,
            pictures={
                side: draw_tree(one, card) for side, one in outlines.items() if len(one.tree.column) <= MOST_DRAWN_NODES
            },
            charts=charts,
            effect=lambda value: f"{math.expm1(value):+z.0%}" if log else f"{value:+.3g}",
        )
    )


def cautions(card: Card) -> list[str]:
    """Where not to trust the model."""
    evaluation, overall, found = card.evaluation, card.evaluation.overall, list(card.fields.policy.caveats)
    if evaluation.optimistic:
        found.append("The file names no hosts, so the errors here are lower than they will be for new hosts.")
    if overall.price and (short := evaluation.short_request) and short.price and short.error > 1.05 * overall.error:
        miss = percent(short.price.median_percentage_error, 0)
        found.append(f"With only the six basic fields, the typical miss is {miss}.")
    for field, groups in evaluation.segments.items():
        weak = sorted(
            (label for label in groups if groups[label].error > WEAK * overall.error),
            key=lambda label: -groups[label].error,
        )
        if weak and field != "band":
            found.append(
                f"The error is at least {WEAK - 1:.0%} higher where {field.replace('_', ' ')} is: {listed(weak, 6)}."
            )
    if rare := [
        room for room in card.labels.get("room_type", []) if room not in evaluation.segments.get("room_type", [room])
    ]:
        found.append(f"There were too few listings to judge it on: {listed(rare)}.")
    if overall.rows < 500:
        found.append(f"It rests on only {overall.rows:,} rows, so the figures here are themselves uncertain.")
    if card.data.empty_fields:
        found.append(f"The file had no values for {listed(card.data.empty_fields)}, so they make no difference.")
    return [*found, "It has not seen anything far outside its training data, and warns when asked about it."]
