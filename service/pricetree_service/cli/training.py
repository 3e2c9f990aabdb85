"""The commands that read a file with a target: train, leaderboard and splits."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pricetree_models.errors import BadOption, CannotTrain, PricetreeError, shown
from pricetree_models.wording import amount, figure, percent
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
from pricetree_service.cli.terminal import progress, report, say, show, show_json, table
from pricetree_service.refs import require_name

if TYPE_CHECKING:
    from pricetree_models.fit.finish import Trained
    from pricetree_models.fit.job import Options
    from pricetree_models.read.dataset import Dataset
    from pricetree_models.read.options import ReadOptions
    from pricetree_service.registry import Registry
    from pricetree_service.registry.versions import Gate

app = typer.Typer()

Files = Annotated[list[str], typer.Argument(metavar="FILE...", help="Paths or http(s) URLs.")]
Currency = Annotated[str | None, typer.Option(metavar="CODE", help="The prices' currency, such as EUR.")]
Target = Annotated[str | None, typer.Option(metavar="COLUMN", help="Predict this column of any table.")]
Features = Annotated[
    list[str] | None,
    typer.Option("--feature", metavar="COLUMN", help="Use only the fields named; a column that is no field is added."),
]
Bands = Annotated[
    str | None, typer.Option(metavar="SPEC", help="A number of equal bands, or budget:80,mid:200,luxury.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed and data give the same model.")]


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
    currency, params, registry = _currency(currency), pairs("--param", param, "max_depth=3"), open_registry()
    dataset = _read(files, target, feature, currency, read_options(encoding, decimal, column, ignore), per)
    from pricetree_models.evaluate.gate import objections
    from pricetree_models.fit.cluster import on_cluster
    from pricetree_models.fit.job import Options

    options = Options(currency, bands, seed, algorithm, price_algorithm, category_algorithm, params, comparables)
    options.recipes(dataset.schema.target.kind == "number")  # A wrong setting is one error, not one for each market.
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
    from pricetree_models.fit.finish import train_and_pack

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
    from pricetree_models.fit.markets import Failed, split_markets, train_markets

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


@app.command()
def leaderboard(
    files: Files,
    split: Annotated[
        Literal["hosts", "stratified"], typer.Option(help="Folds by host, or a textbook's optimistic 70/30 split.")
    ] = "hosts",
    currency: Currency = None,
    seed: Seed = 0,
    bands: Bands = None,
    target: Target = None,
    feature: Features = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Run every algorithm on the same folds."""
    dataset = _read(files, target, feature, _currency(currency), read_options(encoding, decimal, column, ignore))
    say(render.account(dataset.account))
    from pricetree_models.fit.leaderboard import leaderboard
    from pricetree_models.fit.study import prepare

    study = prepare(dataset, bands, seed)
    with progress() as advance:
        board = leaderboard(study.as_textbook_split() if split == "stratified" else study, advance)
    if as_json:
        return show_json(board)

    def times(entry: Any) -> list[str]:
        return [f"{entry.fit_seconds:.2f}", f"{entry.score_microseconds:.1f}"]

    timed = ["fit, s", "score, µs a row"]
    prices = (
        [e.algorithm, figure(e.log_error), amount(e.mae), amount(e.rmse), figure(e.r2), *times(e)] for e in board.price
    )
    categories = ([e.algorithm, percent(e.accuracy), figure(e.f1), figure(e.auc), *times(e)] for e in board.category)
    tables = [
        table(["price", "log error", "MAE", "RMSE", "R²", *timed], prices),
        table(["category", "accuracy", "F1", "AUC", *timed], categories),
    ]
    return show("\n\n".join(filter(None, [board.method, *tables])))


@app.command()
def splits(
    files: Files,
    by: Annotated[
        Literal["information_gain", "gini", "chi_square", "variance_reduction"] | None, typer.Option(help="The order.")
    ] = None,
    currency: Currency = None,
    bands: Bands = None,
    target: Target = None,
    feature: Features = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Rank the fields by each split criterion."""
    dataset = _read(files, target, feature, _currency(currency), read_options(encoding, decimal, column, ignore))
    say(render.account(dataset.account))
    from pricetree_models.fit.splits import rank_splits

    ranked = rank_splits(dataset, bands, by)
    rows = (
        [
            s.field,
            figure(s.information_gain),
            figure(s.gini),
            f"{s.chi_square:,.3f}",
            figure(s.variance_reduction),
            None if s.threshold is None else f"{s.threshold:g}",
        ]
        for s in ranked
    )
    header = ["field", "information gain", "Gini after", "chi-square", "variance reduction", "threshold"]
    report({"splits": ranked}, as_json, table(header, rows) or "No number, label or flag varies, so none can split.")


def _currency(code: str | None) -> str | None:
    if code is not None and not re.fullmatch("[A-Za-z]{3}", code):
        raise BadOption(f"--currency {shown(code)} must be a three-letter code, such as USD or EUR.")
    return code and code.upper()


def _read(
    files: list[str],
    target: str | None,
    features: list[str] | None,
    currency: str | None,
    options: "ReadOptions",
    per: str | None = None,
) -> "Dataset":
    from pricetree_models.read.training import Wanted, read_dataset

    with progress() as advance:
        return read_dataset(files, Wanted(target, tuple(features or ()), per, bool(currency)), options, advance)
