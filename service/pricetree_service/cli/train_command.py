"""The train command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pricetree_models.errors import BadOption, CannotTrain, PricetreeError
from pricetree_models.wording import figure
from pricetree_service.cli import render
from pricetree_service.cli.arguments import (
    Bands,
    Columns,
    Currency,
    Decimal,
    Encoding,
    Features,
    Files,
    Ignore,
    Json,
    Query,
    Seed,
    Target,
    Types,
    parse_currency,
    parse_pairs,
)
from pricetree_service.cli.input_files import read_files, read_options
from pricetree_service.cli.interrupts import finishing_commit
from pricetree_service.cli.progress_display import progress
from pricetree_service.cli.registry_access import current_user, open_registry
from pricetree_service.cli.terminal import say, show_result
from pricetree_service.file_arguments import locate_all
from pricetree_service.refs import require_name

if TYPE_CHECKING:
    from pricetree_models.fit.job import Options
    from pricetree_models.fit.packing import Trained
    from pricetree_models.read.dataset import Dataset
    from pricetree_models.store.prior import Prior
    from pricetree_service.promotion import Promotion
    from pricetree_service.registry import Registry
    from pricetree_service.registry.versions import AddResult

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
    prior: Annotated[
        str | None, typer.Option(metavar="PRIOR|none", help="Start from this file of `pretrain`, or from nothing.")
    ] = None,
    per: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="One model for each value: NAME-boston, ...")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="URL", help="Fit on this Dask cluster.")] = None,
    target: Target = None,
    feature: Features = None,
    types: Types = None,
    query: Query = None,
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
    currency = parse_currency(currency)
    params = parse_pairs("--param", param, "max_depth=3")
    registry = open_registry()
    if not per:
        registry.versions.check_name(name)
    reading = read_options(encoding, decimal, column, ignore)
    dataset = read_files(locate_all(files, query), target, feature, currency, reading, per, types)

    # Imported only now, so that a bad file fails without the wait.
    from pricetree_models.fit.cluster import on_cluster
    from pricetree_models.fit.job import Options

    options = Options(
        currency, bands, seed, algorithm, price_algorithm, category_algorithm, params, comparables, _read_prior(prior)
    )
    options.specs(dataset.schema.target.kind == "number")  # A wrong setting is one error, not one for each market.
    options.prior_for(dataset.schema)
    promotion = _promotion(promote, force)
    with on_cluster(scheduler, announce=say):
        if per:
            succeeded = _train_markets(registry, dataset, name, per, options, promotion, as_json)
        else:
            succeeded = train_one(registry, dataset, name, options, promotion, as_json)
    if not succeeded:
        raise typer.Exit(1)


def _read_prior(prior: str | None) -> "Prior | Literal['shipped', 'none']":
    from pricetree_models.store.prior_file import unpack_prior

    if prior is None:
        return "shipped"
    if prior.lower() == "none":
        return "none"
    return unpack_prior(Path(prior).expanduser().read_bytes())


def _promotion(promote: bool, force: bool) -> "Promotion":
    if not promote:
        return "if first"
    return "forced" if force else "gated"


def train_one(
    registry: "Registry", dataset: "Dataset", name: str, options: "Options", promotion: "Promotion", as_json: bool
) -> bool:
    """Trains, stores and prints one version. Returns False if the gate objected to it."""
    from pricetree_models.fit.packing import train_and_pack

    with progress() as advance:
        trained = train_and_pack(dataset, name, options, advance)

    card = trained.card
    with finishing_commit(registry):
        added = _store(registry, trained, promotion)
        outcome = _outcome(trained, added) | {"data": card.data, "evaluation": card.evaluation}
        sections = [render.read_report(card.data), render.evaluation(card), render.stored(name, added)]
        show_result(outcome, as_json, "\n\n".join(sections))
    return not added.objections


def _train_markets(
    registry: "Registry",
    dataset: "Dataset",
    name: str,
    per: str,
    options: "Options",
    promotion: "Promotion",
    as_json: bool,
) -> bool:
    """One version for each value of the column `per`. Returns False if any failed, or the gate objected to it."""
    from pricetree_models.fit.per_market import Failed, split_markets, train_markets

    markets, rows_without_market = split_markets(dataset, name, per)
    for market_name in markets:
        registry.versions.check_name(market_name)
    say(render.read_report(dataset.report))
    if rows_without_market:
        say(f"{rows_without_market:,} rows have no {per}, and are in no market.")

    outcomes = []
    lines: list[str] = []
    with _reporting_if_stopped(lines), progress() as advance:
        for result in train_markets(markets, options, advance):
            try:
                if isinstance(result, Failed):
                    raise CannotTrain(result.error)
                with finishing_commit(registry):
                    added = _store(registry, result, promotion)
                    outcomes.append(_outcome(result, added))
                    lines.append(_market_line(result, added))
            except PricetreeError as error:  # One market's failure does not stop the others.
                outcomes.append({"model": result.name, "error": str(error)})
                say(f"Error: {result.name} failed. {error}")

    # Markets finish in any order.
    outcomes.sort(key=lambda outcome: outcome["model"])
    lines.sort()
    summary = {"markets": outcomes, "data": dataset.report, "rows_without_market": rows_without_market}
    show_result(summary, as_json, "\n".join(lines))
    return not any(outcome.get("error") or outcome["objections"] for outcome in outcomes)


@contextmanager
def _reporting_if_stopped(lines: list[str]) -> Iterator[None]:
    """The markets that were stored before an interruption stay stored."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        for line in sorted(lines):
            say(line)
        raise


def _store(registry: "Registry", trained: "Trained", promotion: "Promotion") -> "AddResult":
    from pricetree_service.promotion import add_version

    added = add_version(registry, trained, current_user(), promotion)
    if added.objections:
        say(f"Error: {trained.name}:{added.version} was stored, but not promoted. {' '.join(added.objections)}")
    return added


def _outcome(trained: "Trained", added: "AddResult") -> dict[str, Any]:
    return {
        "model": trained.name,
        "version": added.version,
        "live": added.live,
        "objections": added.objections,
        "same_rows": added.same_rows,
        "warnings": _warnings(trained),
    }


def _warnings(trained: "Trained") -> list[str]:
    from pricetree_models.evaluate.gate import no_better_than_baseline

    finding = no_better_than_baseline(trained.card.evaluation.overall)
    return [finding] if finding else []


def _market_line(trained: "Trained", added: "AddResult") -> str:
    scores = trained.card.evaluation.overall
    size_and_error = f"It has {scores.rows:,} rows and an error of {figure(scores.error)}."
    return " ".join([render.stored(trained.name, added), size_and_error, *_warnings(trained)])
