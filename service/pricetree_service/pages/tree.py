"""A tree as SVG. It grows from left to right, so that a deep one gets taller and stays readable."""

from dataclasses import dataclass
from textwrap import wrap

from markupsafe import Markup

from pricetree_models.explain.rules import Node, TreeRules
from pricetree_models.store.card import Card
from pricetree_models.wording import amount
from pricetree_service.pages.colours import CATEGORICAL, SEQUENTIAL, colour_at
from pricetree_service.pages.templating import render

# In pixels.
_BOX_WIDTH = 204
_BOX_HEIGHT = 60
_ROOT_WIDTH = 132
_COLUMN_GAP = 26
_ROW_HEIGHT = 68
_CAPTION_HEIGHT = 52
_CAPTION_WIDTH = 820  # The longest caption, in a wide font.
_MARGIN = 10

# In characters, as fits a box.
_LINE_LENGTH = 33
_MAX_LABEL_LENGTH = 9

_PALEST_SHADE = 0.15  # So that the cheapest box's colour still shows.


@dataclass
class _Box:
    node: Node
    x: float
    y: float
    width: int
    lines: list[str]
    """The node's rule, wrapped."""
    prediction: str
    children: list["_Box"]
    colour: str = ""


def draw_tree(tree: TreeRules, card: Card) -> Markup:
    layout = _Layout(card)
    layout.place(tree.root, depth=0)
    boxes = layout.boxes

    if "estimate" in tree.root:
        _colour_by_estimate(boxes)
    else:
        _colour_by_label(boxes, card.bands)

    right_edge = max(box.x + box.width for box in boxes)
    width = max(_CAPTION_WIDTH, right_edge + _MARGIN)
    height = layout.next_leaf_y
    return render("tree.svg", boxes=boxes, width=width, height=height, box_height=_BOX_HEIGHT, caption=tree.caption)


class _Layout:
    """Gives each leaf a row of its own, and centres each parent beside its children."""

    def __init__(self, card: Card) -> None:
        self._card = card
        self.boxes: list[_Box] = []
        self.next_leaf_y = _CAPTION_HEIGHT

    def place(self, node: Node, depth: int) -> _Box:
        children = [self.place(child, depth + 1) for child in node["children"]]
        if children:
            y = (children[0].y + children[-1].y) / 2
        else:
            y = self.next_leaf_y
            self.next_leaf_y += _ROW_HEIGHT

        if depth == 0:
            x = _MARGIN
            width = _ROOT_WIDTH
        else:
            x = _MARGIN + _ROOT_WIDTH + _COLUMN_GAP + (depth - 1) * (_BOX_WIDTH + _COLUMN_GAP)
            width = _BOX_WIDTH

        rule = node["rule"] or f"all {node['rows']:,} rows"
        lines = wrap(rule, _LINE_LENGTH, max_lines=2, placeholder=" …")
        box = _Box(node, x, y, width, lines, _prediction_text(node, self._card), children)
        self.boxes.append(box)
        return box


def _prediction_text(node: Node, card: Card) -> str:
    if "estimate" in node:
        return amount(node["estimate"], card.currency)
    label = node["label"]
    probability = node["probabilities"][label]
    if len(label) > _MAX_LABEL_LENGTH:
        label = label[: _MAX_LABEL_LENGTH - 1] + "…"
    return f"{label} {probability:.0%}"


def _colour_by_estimate(boxes: list[_Box]) -> None:
    """By rank, so that one very dear leaf does not leave all the others pale."""
    cheapest_first = sorted(boxes, key=lambda box: box.node["estimate"])
    for rank, box in enumerate(cheapest_first):
        shade = _PALEST_SHADE + (1 - _PALEST_SHADE) * rank / len(boxes)
        box.colour = colour_at(SEQUENTIAL, shade)


def _colour_by_label(boxes: list[_Box], bands: list[str]) -> None:
    dearest_first = bands[::-1]
    for box in boxes:
        rank = dearest_first.index(box.node["label"])
        box.colour = CATEGORICAL[rank % len(CATEGORICAL)]
