"""The routes that describe one version's models."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from pricetree_models.explain.rules import Node, Rule, Source
from pricetree_models.schema.task import Task
from pricetree_models.score.answers import answer
from pricetree_models.store.insights import Cell, Importance, Method
from pricetree_service.api.direct import dump
from pricetree_service.api.problems import documented
from pricetree_service.api.requests import ImportanceOptions, TargetParams, TreeOptions
from pricetree_service.api.scoring import FromVersion, stamp
from pricetree_service.api.service import Chosen

router = APIRouter(prefix="/v1/models/{ref}", tags=["describe"], responses=documented(404, 422))

SVG = "image/svg+xml"
# Nothing in a picture or a report may run, whatever a neighbourhood is called.
_INERT = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}


@answer
class Importances(FromVersion):
    target: Task
    method: Method
    summary: bool
    """True for the gain of a model that has no trees: it is that of the summary tree."""
    importances: list[Importance]
    """Largest first."""


class Tree(FromVersion, Source):
    tree: Node


class Rules(FromVersion, Source):
    rules: list[Rule]


@answer
class Market(FromVersion):
    cells: list[Cell]
    cell_degrees: tuple[float, float]
    """A cell's height and width."""


@router.get("/importances")
def importances(loaded: Chosen, options: Annotated[ImportanceOptions, Query()]) -> Importances:
    """How much each field of the request matters, worked out at training time."""
    version, task = loaded.served.version, loaded.served.task(options.target)
    return {
        **stamp(loaded),
        "target": task,
        "method": options.method,
        "summary": options.method == "gain" and version.predictor.behind(task).form != "trees",
        "importances": version.insights.importances[task][options.method],
    }


@router.get("/tree", response_model=Tree, responses={200: {"content": {SVG: {"schema": {"type": "string"}}}}})
def tree(loaded: Chosen, options: Annotated[TreeOptions, Query()], request: Request) -> Any:
    """The summary tree, or the model itself if it is one tree."""
    outline = loaded.served.outline(options.target)
    if options.format == "svg" or (not options.format and request.headers.get("accept", "").startswith(SVG)):
        from pricetree_service.pages.tree import draw_tree

        return Response(draw_tree(outline, loaded.served.version.card), headers=_INERT, media_type=SVG)
    return Response(dump({**stamp(loaded), **outline.source, "tree": outline.root}), media_type="application/json")


@router.get("/rules")
def rules(loaded: Chosen, options: Annotated[TargetParams, Query()]) -> Rules:
    """The same tree as IF-THEN rules, the widest first."""
    outline = loaded.served.outline(options.target)
    return {**stamp(loaded), **outline.source, "rules": outline.rules}


@router.get("/market")
def market(loaded: Chosen) -> Market:
    """Where the training listings are, and their median price, on a grid."""
    insights = loaded.served.version.insights
    return {**stamp(loaded), "cells": insights.cells, "cell_degrees": insights.cell_degrees}


@router.get("/report", response_class=HTMLResponse)
def report(loaded: Chosen) -> HTMLResponse:
    """One self-contained page about the data, the error and the models."""
    from pricetree_service.pages.report import render_report

    return HTMLResponse(render_report(loaded.served, loaded.name, loaded.version), headers=_INERT)
