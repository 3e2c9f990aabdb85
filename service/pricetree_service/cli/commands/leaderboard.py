"""The commands that compare algorithms or fields on a file, and store nothing: leaderboard and splits."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pricetree_models.wording import amount, figure, in_full, percent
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
    WithActivity,
    dataset_spec,
    read_files,
    read_options,
)
from pricetree_service.cli.output import render
from pricetree_service.cli.output.progress import progress
from pricetree_service.cli.output.terminal import say, show_result, table
from pricetree_service.file_arguments import locate_all
from pricetree_service.option_values import parse_currency

if TYPE_CHECKING:
    from pricetree_models.rankings.leaderboard import Leaderboard, Timed

app = typer.Typer()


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
    with_activity: WithActivity = False,
    types: Types = None,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Run every algorithm on the same folds."""
    currency = parse_currency(currency)
    options = read_options(encoding, decimal, column, ignore)
    spec = dataset_spec(target, feature, currency, types, with_activity)
    dataset = read_files(locate_all(files, query), spec, options)
    say(render.read_report(dataset.report))

    from pricetree_models.fit.train_options import Options
    from pricetree_models.fit.validation.plan import prepare
    from pricetree_models.rankings.leaderboard import leaderboard

    plan = prepare(dataset, bands, seed)  # Other algorithms need more rows than a model with a prior does.
    plan = replace(plan, prior=Options().prior_for(dataset))
    if split == "stratified":
        plan = plan.as_textbook_split()
    with progress() as advance:
        board = leaderboard(plan, advance)
    show_result(board, as_json, _leaderboard_text(board))


def _leaderboard_text(board: "Leaderboard") -> str:
    timing_columns = ["fit, s", "score, µs a row"]

    price_rows = []
    for price in board.price:
        scores = [figure(price.log_error), amount(price.mae), amount(price.rmse), figure(price.r2)]
        price_rows.append([price.algorithm, *scores, *_timings(price)])

    category_rows = []
    for category in board.category:
        scores = [percent(category.accuracy), figure(category.f1), figure(category.auc)]
        category_rows.append([category.algorithm, *scores, *_timings(category)])

    sections = [
        board.method,
        table(["price", "log error", "MAE", "RMSE", "R²", *timing_columns], price_rows),
        table(["category", "accuracy", "F1", "AUC", *timing_columns], category_rows),
    ]
    return "\n\n".join(section for section in sections if section)  # A label has no price table.


def _timings(entry: "Timed") -> list[str]:
    return [f"{entry.fit_seconds:.2f}", f"{entry.score_microseconds:.1f}"]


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
    with_activity: WithActivity = False,
    types: Types = None,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Rank the fields by each split criterion."""
    currency = parse_currency(currency)
    options = read_options(encoding, decimal, column, ignore)
    spec = dataset_spec(target, feature, currency, types, with_activity)
    dataset = read_files(locate_all(files, query), spec, options)
    say(render.read_report(dataset.report))

    from pricetree_models.rankings.splits import rank_splits

    ranked = rank_splits(dataset, bands, by)
    rows = (
        [
            split.field,
            figure(split.information_gain),
            figure(split.gini),
            f"{split.chi_square:,.3f}",
            figure(split.variance_reduction),
            None if split.threshold is None else in_full(split.threshold),
            render.plain_name(dataset.schema, split.field),
        ]
        for split in ranked
    )
    header = ["field", "information gain", "Gini after", "chi-square", "variance reduction", "threshold", "meaning"]
    text = table(header, rows) or "No number, label or flag varies, so none can split."
    show_result({"splits": ranked}, as_json, text)
