"""The routes that describe one version's models."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from pricetree_models.explain.rules.tree_rules import Node, Rule, Source
from pricetree_models.score.answers import answer
from pricetree_models.served import RankedFields
from pricetree_models.store.insights import Cell, Place
from pricetree_service.api.bodies import dump_json
from pricetree_service.api.problems import documented
from pricetree_service.api.routes.dependencies import ModelDep
from pricetree_service.api.routes.schemas import ImportanceParams, TargetParams, TreeParams
from pricetree_service.api.routes.scoring import FromVersion, name_and_version

router = APIRouter(prefix="/v1/models/{ref}", tags=["describe"], responses=documented(404, 422))

SVG = "image/svg+xml"
# Nothing in a picture or a report may run, whatever a neighbourhood is called.
_NO_SCRIPTS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}


class Importances(FromVersion, RankedFields):
    pass


@answer
class Tree(FromVersion, Source):
    tree: Node
    """Its root, which holds the other nodes."""


@answer
class Rules(FromVersion, Source):
    rules: list[Rule]
    """One for each leaf, the widest first."""


@answer
class Market(FromVersion):
    cells: list[Cell]
    """Those with enough listings to tell no single price. Empty without positions."""
    cell_degrees: tuple[float, float]
    """A cell's height and width."""
    places: list[Place]
    """The middles of up to 60 neighbourhoods, the largest first. A version in archive format 1 has none."""


@router.get("/importances")
def importances(model: ModelDep, params: Annotated[ImportanceParams, Query()]) -> Importances:
    """How much each field of the request matters, worked out at training time."""
    return {**name_and_version(model), **model.served.importances(params.target, params.method)}


@router.get("/tree", response_model=Tree, responses={200: {"content": {SVG: {"schema": {"type": "string"}}}}})
def tree(model: ModelDep, params: Annotated[TreeParams, Query()], request: Request) -> Any:
    """The summary tree, or the model itself if it is one tree."""
    tree_rules = model.served.outline(params.target)
    if _wants_svg(params, request):
        from pricetree_service.pages.tree import draw_tree  # Jinja is loaded only if it is needed.

        picture = draw_tree(tree_rules, model.card)
        return Response(picture, headers=_NO_SCRIPTS, media_type=SVG)
    content = dump_json({**name_and_version(model), **tree_rules.source, "tree": tree_rules.root})
    return Response(content, media_type="application/json")


def _wants_svg(params: TreeParams, request: Request) -> bool:
    if params.format:
        return params.format == "svg"
    return request.headers.get("accept", "").startswith(SVG)


@router.get("/rules")
def rules(model: ModelDep, params: Annotated[TargetParams, Query()]) -> Rules:
    """The same tree as IF-THEN rules, the widest first."""
    tree_rules = model.served.outline(params.target)
    return {**name_and_version(model), **tree_rules.source, "rules": tree_rules.rules}


@router.get("/market")
def market(model: ModelDep) -> Market:
    """Where the training listings are, and their median price, on a grid; and where the neighbourhoods are."""
    insights = model.served.version.insights
    return {
        **name_and_version(model),
        "cells": insights.cells,
        "cell_degrees": insights.cell_degrees,
        "places": insights.places,
    }


@router.get("/report", response_class=HTMLResponse)
def report(model: ModelDep) -> HTMLResponse:
    """One self-contained page about the data, the error and the models."""
    from pricetree_service.pages.report import render_report  # Jinja is loaded only if it is needed.

    page = render_report(model.served, model.name, model.version)
    return HTMLResponse(page, headers=_NO_SCRIPTS)
