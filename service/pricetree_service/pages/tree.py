"""A tree as SVG. It grows from left to right, so that a deep one gets taller and stays readable."""

from dataclasses import dataclass
from textwrap import wrap

from markupsafe import Markup

from pricetree_models.explain.rules import Node, TreeRules
from pricetree_models.store.card import Card
from pricetree_models.wording import amount
from pricetree_service.pages.colours import SERIES, SHADES, blend
from pricetree_service.pages.templating import render

WIDTH, HEIGHT, ROOT_WIDTH = 204, 60, 132
_GAP, _PITCH, _TOP, _MARGIN = 26, 68, 52, 10


@dataclass
class _Box:
    node: Node
    x: float
    y: float
    width: int
    lines: list[str]
    says: str
    colour: str
    children: list["_Box"]


def draw_tree(outline: TreeRules, card: Card) -> Markup:
    boxes: list[_Box] = []
    leaves = 0

    def place(node: Node, depth: int) -> _Box:
        nonlocal leaves
        children = [place(child, depth + 1) for child in node["children"]]
        y = (children[0].y + children[-1].y) / 2 if children else _TOP + _PITCH * leaves
        leaves += not children
        x = _MARGIN + (ROOT_WIDTH - WIDTH + depth * (WIDTH + _GAP) if depth else 0)
        lines = wrap(node["rule"] or f"all {node['rows']:,} rows", 33, max_lines=2, placeholder=" …")
        if "estimate" in node:
            says, colour = amount(node["estimate"], card.currency), ""
        else:
            label = node["label"]
            says = f"{label if len(label) < 10 else label[:8] + '…'} {node['probabilities'][label]:.0%}"
            colour = SERIES[(len(card.bands) - 1 - card.bands.index(label)) % len(SERIES)]
        boxes.append(_Box(node, x, y, WIDTH if depth else ROOT_WIDTH, lines, says, colour, children))
        return boxes[-1]

    place(outline.root, 0)
    priced = sorted((box for box in boxes if not box.colour), key=lambda box: box.node["estimate"])
    for rank, box in enumerate(priced):
        box.colour = blend(SHADES, 0.15 + 0.85 * rank / len(priced))
    width = max(620, max(box.x + box.width for box in boxes) + _MARGIN)
    return render(
        "tree.svg", boxes=boxes, width=width, height=_TOP + _PITCH * leaves, box_height=HEIGHT, caption=outline.caption
    )
