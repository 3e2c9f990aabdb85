"""The commands that study a file and store nothing: leaderboard and splits."""

from typing import Annotated, Any, Literal

import typer

from pricetree_models.wording import amount, figure, percent
from pricetree_service.cli import render
from pricetree_service.cli.common import Columns, Decimal, Encoding, Ignore, Json, read_options
from pricetree_service.cli.datasets import Bands, Currency, Features, Files, Seed, Target, currency_code, read_files
from pricetree_service.cli.terminal import progress, report, say, show, show_json, table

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
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Run every algorithm on the same folds."""
    dataset = read_files(
        files, target, feature, currency_code(currency), read_options(encoding, decimal, column, ignore)
    )
    say(render.account(dataset.account))
    from pricetree_models.compare.leaderboard import leaderboard
    from pricetree_models.fit.validation.plan import prepare

    plan = prepare(dataset, bands, seed)
    with progress() as advance:
        board = leaderboard(plan.as_textbook_split() if split == "stratified" else plan, advance)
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
    dataset = read_files(
        files, target, feature, currency_code(currency), read_options(encoding, decimal, column, ignore)
    )
    say(render.account(dataset.account))
    from pricetree_models.compare.splits import rank_splits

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
