"""A tree as SVG, and as HTML for the report. It grows from left to right, and no rule is ever cut short."""

import re
from dataclasses import dataclass
from textwrap import wrap

from markupsafe import Markup

from pricetree_models.explain.rules.tree_rules import Node, TreeRules
from pricetree_models.store.card import Card
from pricetree_models.wording import amount
from pricetree_service.pages.colours import CATEGORICAL, SEQUENTIAL, colour_at
from pricetree_service.pages.templating import render

# In pixels.
_BOX_WIDTH = 232
_ROOT_WIDTH = 176
_LINE_HEIGHT = 15
_BOX_PADDING = 14
_COLUMN_GAP = 26
_ROW_GAP = 8
_CAPTION_HEIGHT = 52
_CAPTION_WIDTH = 1_060  # The longest caption, in a wide font.
_MARGIN = 10
_TEXT_INSET = 18
_CHARACTER_WIDTH = 6.8  # The mean, in a wide font.
_BOLD_CHARACTER_WIDTH = 7.6
_CAPITAL_WIDTH = 8.6

_IN_CAPITALS = re.compile("[A-Z]{3}")
_PALEST_SHADE = 0.15  # So that the cheapest box's colour still shows.


@dataclass
class _Box:
    node: Node
    rule: str
    prediction: str
    depth: int
    children: list["_Box"]
    colour: str = ""
    y: float = 0

    @property
    def width(self) -> int:
        return _BOX_WIDTH if self.depth else _ROOT_WIDTH

    @property
    def x(self) -> int:
        if not self.depth:
            return _MARGIN
        return _MARGIN + _ROOT_WIDTH + _COLUMN_GAP + (self.depth - 1) * (_BOX_WIDTH + _COLUMN_GAP)

    @property
    def rule_lines(self) -> list[str]:
        character_width = _CAPITAL_WIDTH if _IN_CAPITALS.search(self.rule) else _CHARACTER_WIDTH
        return wrap(self.rule, int((self.width - _TEXT_INSET) / character_width))

    @property
    def prediction_lines(self) -> list[str]:
        return wrap(self.prediction, int((self.width - _TEXT_INSET) / _BOLD_CHARACTER_WIDTH))

    @property
    def height(self) -> int:
        """A last line gives the share of rows."""
        return _BOX_PADDING + _LINE_HEIGHT * (len(self.rule_lines) + len(self.prediction_lines) + 1)

    def subtree(self) -> list["_Box"]:
        return [self, *(box for child in self.children for box in child.subtree())]


def draw_tree(tree: TreeRules, card: Card) -> Markup:
    root = _coloured_boxes(tree, card)
    height = _place(root, _CAPTION_HEIGHT)
    boxes = root.subtree()
    right_edge = max(box.x + box.width for box in boxes)
    width = max(_CAPTION_WIDTH, right_edge + _MARGIN)
    sizes = {"width": width, "height": height, "line_height": _LINE_HEIGHT}
    return render("tree.svg", boxes=boxes, caption=tree.caption, noun=card.fields.policy.row_noun, **sizes)


def tree_as_lists(tree: TreeRules, card: Card) -> Markup:
    """Nested lists, which unlike a picture wrap on a phone and break between printed pages."""
    root = _coloured_boxes(tree, card)
    depth = max(box.depth for box in root.subtree())
    return render("tree_lists.html", root=root, depth=depth, noun=card.fields.policy.row_noun)


def _coloured_boxes(tree: TreeRules, card: Card) -> _Box:
    root = _box(tree.root, card, depth=0)
    if "estimate" in tree.root:
        _colour_by_estimate(root.subtree())
    else:
        _colour_by_label(root.subtree(), card.bands)
    return root


def _box(node: Node, card: Card, depth: int) -> _Box:
    children = [_box(child, card, depth + 1) for child in node["children"]]
    rule = node["rule"] or f"all {node['rows']:,} {card.fields.policy.row_noun}s"
    return _Box(node, rule, _prediction_text(node, card), depth, children)


def _place(box: _Box, top: float) -> float:
    """Gives a subtree a strip of its own from `top` down, and returns where that ends."""
    bottom = top
    for child in box.children:
        bottom = _place(child, bottom)
    bottom = max(bottom, top + box.height + _ROW_GAP)
    box.y = (top + bottom - _ROW_GAP - box.height) / 2
    return bottom


def _prediction_text(node: Node, card: Card) -> str:
    if "estimate" in node:
        return amount(node["estimate"], card.currency)
    label = node["label"]
    return f"{card.fields.target.name} is {label} ({node['probabilities'][label]:.0%})"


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
