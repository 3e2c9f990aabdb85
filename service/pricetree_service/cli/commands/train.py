"""The train command."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pricetree_service.cli.arguments import (
    Bands,
    Columns,
    Currency,
    Decimal,
    Encoding,
    Features,
    Ignore,
    Json,
    Query,
    Seed,
    Target,
    Types,
    WithActivity,
    dataset_spec,
    parse_pairs,
    read_options,
)
from pricetree_service.cli.output.training import MarketsDisplay, VersionDisplay
from pricetree_service.file_arguments import locate_all, require_one_standard_input
from pricetree_service.option_values import parse_currency
from pricetree_service.registry_access import current_user, open_registry
from pricetree_service.training import Trainer, TrainingRequest, promotion_for

if TYPE_CHECKING:
    from pricetree_service.promotion import Promotion

app = typer.Typer()


@app.command()
def train(
    name: Annotated[str, typer.Option(help="The model's name, such as paris.")],
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="Listings, stays or a calendar: paths, URLs, or - for standard input."),
    ] = None,
    currency: Currency = None,
    promote: Annotated[
        bool, typer.Option("--promote", help="Go live, unless it is clearly worse or the data jumped.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="With --promote: go live regardless.")] = False,
    seed: Seed = 0,
    bands: Bands = None,
    algorithm: Annotated[
        str, typer.Option(metavar="A", help="For both models, such as xgboost or tree. A wrong name lists them all.")
    ] = "auto",
    price_algorithm: Annotated[str | None, typer.Option(metavar="A", help="For the price alone.")] = None,
    category_algorithm: Annotated[str | None, typer.Option(metavar="A", help="For the category alone.")] = None,
    param: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="An algorithm's setting.")] = None,
    comparables: Annotated[bool, typer.Option(help="Without them, no single listing's price is ever shown.")] = True,
    prior: Annotated[
        str | None, typer.Option(metavar="PRIOR|none", help="Start from this file of `pretrain`, or from nothing.")
    ] = None,
    calendar: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Prices by listing and date, or stays. Repeat it for each file."),
    ] = None,
    calendar_query: Annotated[
        str | None, typer.Option(metavar="SQL", help="The SELECT to run, where --calendar is a database's URL.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="For a calendar whose dates leave it open.")
    ] = None,
    price_per: Annotated[
        Literal["night", "stay"] | None, typer.Option(help="What a stay's price is for, where the file leaves it open.")
    ] = None,
    per: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="One model for each value: NAME-boston, ...")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="URL", help="Fit on this Dask cluster.")] = None,
    target: Target = None,
    feature: Features = None,
    with_activity: WithActivity = False,
    increasing: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="More of it never lowers the estimate.")
    ] = None,
    decreasing: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="More of it never raises the estimate.")
    ] = None,
    types: Types = None,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Fit a price and a category model, and store them as a new version."""
    currency = parse_currency(currency)
    files = files or []
    require_one_standard_input([*files, *(calendar or [])])
    calendars = locate_all(calendar or [], calendar_query, "calendar_query")
    spec = replace(
        dataset_spec(target, feature, currency, types, with_activity),
        per=per,
        calendars=calendars,
        date_order=date_order,
        price_per=price_per,
        increasing=tuple(increasing or ()),
        decreasing=tuple(decreasing or ()),
    )
    request = TrainingRequest(
        name=name,
        files=locate_all(files, query),
        reading=read_options(encoding, decimal, column, ignore),
        spec=spec,
        currency=currency,
        bands=bands,
        seed=seed,
        algorithm=algorithm,
        price_algorithm=price_algorithm,
        category_algorithm=category_algorithm,
        params=parse_pairs("--param", param, "max_depth=3"),
        comparables=comparables,
        prior=prior,
        scheduler=scheduler,
    )
    promotion = promotion_for(promote, force)
    succeeded = _train_markets(request, promotion, as_json) if per else _train_one(request, promotion, as_json)
    if not succeeded:
        raise typer.Exit(1)


def _train_one(request: TrainingRequest, promotion: "Promotion", as_json: bool) -> bool:
    display = VersionDisplay(as_json)
    Trainer(open_registry(), current_user(), display).run(request, promotion)
    return display.succeeded


def _train_markets(request: TrainingRequest, promotion: "Promotion", as_json: bool) -> bool:
    display = MarketsDisplay(as_json)
    try:
        Trainer(open_registry(), current_user(), display).run(request, promotion)
    except (KeyboardInterrupt, SystemExit):
        display.say_stored()
        raise
    display.show()
    return display.succeeded
