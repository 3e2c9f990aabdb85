"""The train command."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from pricetree_models.errors import BadOption, CannotTrain, PricetreeError
from pricetree_models.wording import figure
from pricetree_service.cli import render
from pricetree_service.cli.common import (
    Columns,
    Decimal,
    Encoding,
    Ignore,
    Json,
    actor,
    open_registry,
    pairs,
    read_options,
)
from pricetree_service.cli.datasets import Bands, Currency, Features, Files, Seed, Target, currency_code, read_files
from pricetree_service.cli.terminal import progress, report, say
from pricetree_service.refs import require_name

if TYPE_CHECKING:
    from pricetree_models.fit.job import Options
    from pricetree_models.fit.packing import Trained
    from pricetree_models.read.dataset import Dataset
    from pricetree_service.registry import Registry
    from pricetree_service.registry.versions import Gate

app = typer.Typer()


@app.command()
def train(
    files: Files,
    name: Annotated[str, typer.Option(help="The model's name, such as paris.")],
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
    per: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="One model for each value: NAME-boston, ...")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="URL", help="Fit on this Dask cluster.")] = None,
    target: Target = None,
    feature: Features = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Fit a price and a category model, and store them as a new version."""
    require_name(name)
    if force and not promote:
        raise BadOption("--force only overrides the checks of --promote. Give both, or neither.")
    currency, params, registry = currency_code(currency), pairs("--param", param, "max_depth=3"), open_registry()
    dataset = read_files(files, target, feature, currency, read_options(encoding, decimal, column, ignore), per)
    from pricetree_models.evaluate.gate import objections
    from pricetree_models.fit.cluster import on_cluster
    from pricetree_models.fit.job import Options

    options = Options(currency, bands, seed, algorithm, price_algorithm, category_algorithm, params, comparables)
    options.specs(dataset.schema.target.kind == "number")  # A wrong setting is one error, not one for each market.
    gate: Gate | None = (lambda live, new: []) if force else objections if promote else None
    with on_cluster(scheduler):
        if per:
            succeeded = _train_markets(registry, dataset, name, per, options, gate, as_json)
        else:
            succeeded = train_one(registry, dataset, name, options, gate, as_json)
    raise typer.Exit(not succeeded)


def train_one(
    registry: "Registry", dataset: "Dataset", name: str, options: "Options", gate: "Gate | None", as_json: bool
) -> bool:
    from pricetree_models.fit.packing import train_and_pack

    with progress() as advance:
        trained = train_and_pack(dataset, name, options, advance)
    outcome, line = _store(registry, trained, gate)
    card = trained.card
    text = f"{render.account(card.data)}\n\n{render.evaluation(card)}\n\n{line}"
    report(outcome | {"data": card.data, "evaluation": card.evaluation}, as_json, text)
    return not outcome["objections"]


def _train_markets(
    registry: "Registry",
    dataset: "Dataset",
    name: str,
    per: str,
    options: "Options",
    gate: "Gate | None",
    as_json: bool,
) -> bool:
    from pricetree_models.fit.per_market import Failed, split_markets, train_markets

    markets, homeless = split_markets(dataset, name, per)
    for market in markets:
        require_name(market)
    say(render.account(dataset.account) + f"\n{homeless:,} rows have no {per}, and are in no market." * bool(homeless))
    outcomes, lines = [], []
    with progress() as advance:
        for result in train_markets(markets, options, advance):
            try:
                if isinstance(result, Failed):
                    raise CannotTrain(result.error)
                outcome, line = _store(registry, result, gate)
            except PricetreeError as error:
                outcomes.append({"model": result.name, "error": str(error)})
                say(f"Error: {result.name} failed. {error}")
                continue
            outcomes.append(outcome)
            scores = result.card.evaluation.overall
            lines.append(f"{line} It has {scores.rows:,} rows and an error of {figure(scores.error)}.")
    outcomes.sort(key=lambda outcome: outcome["model"])
    report(
        {"markets": outcomes, "data": dataset.account, "rows_without_market": homeless},
        as_json,
        "\n".join(sorted(lines)),
    )
    return not any(outcome.get("error") or outcome["objections"] for outcome in outcomes)


def _store(registry: "Registry", trained: "Trained", gate: "Gate | None") -> tuple[dict[str, Any], str]:
    added = registry.versions.add(trained.name, trained.card, trained.archive, actor(), gate)
    ref = f"{trained.name}:{added.version}"
    if added.objections:
        say(f"Error: {ref} was stored, but not promoted. {' '.join(added.objections)}")
    line = render.stored(trained.name, added)
    return {"model": trained.name, "version": added.version, "live": added.live, "objections": added.objections}, line
