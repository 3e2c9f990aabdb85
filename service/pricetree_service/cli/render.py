"""Results as text for the terminal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pricetree_models.errors import listed
from pricetree_models.wording import amount, figure, percent
from pricetree_service.cli.terminal import table

if TYPE_CHECKING:
    from pricetree_models.read.read_report import Account
    from pricetree_models.store.card import Card
    from pricetree_models.store.evaluation import Diagnostics, Scores
    from pricetree_service.registry.versions import Added


def account(data: "Account") -> str:
    lines = [f"Read {data.rows_read:,} rows, used {data.rows_used:,}, left out {data.rows_read - data.rows_used:,}."]
    for what, tallies in (
        ("rows left out", data.rows_left_out),
        ("values left out", data.values_left_out),
        ("rows", data.rows_discounted),
    ):
        for tally in tallies:
            examples = f" (as in {'; '.join(tally.examples)})" if tally.examples else ""
            lines.append(f"  {tally.count:,} {what}{':' * (what != 'rows')} {tally.reason}{examples}")
    if data.empty_fields:
        lines.append(f"Empty in every row: {listed(data.empty_fields)}.")
    if data.columns_passed_over:
        lines.append(f"Columns passed over: {listed(data.columns_passed_over, 200)}.")
    return "\n".join([*lines, *data.notes])


def stored(name: str, added: "Added") -> str:
    ref = f"{name}:{added.version}"
    return (
        f"Stored {ref}, which is now live."
        if added.live
        else f"Stored {ref}. It goes live with `pricetree promote {ref}`."
    )


def scores(named: "Mapping[str, Scores | None]", baselines: bool = True) -> str:
    """The baselines are those of the first."""
    found = {name: one for name, one in named.items() if one}
    rows: list[list[object]] = []
    for name, one in found.items():
        price, category = one.price, one.category
        errors = [figure(price.log_error), amount(price.mae), amount(price.rmse)] if price else [None] * 3
        shares = [price.median_percentage_error, price.bias, price.coverage] if price else [None] * 3
        top = [category.accuracy, category.top_k_accuracy.get("3"), category.top_k_accuracy.get("5")]
        rows.append([name, one.rows, *errors, *map(percent, [*shares, *top]), figure(category.auc)])
    for name, base in next(iter(found.values())).baselines.items() if baselines else ():
        misses = [
            figure(base.log_error),
            *(None if error is None else amount(error) for error in (base.mae, base.rmse)),
        ]
        rows.append([f"always the {name}", None, *misses, None, None, None, percent(base.accuracy), None, None, None])
    header = [
        "",
        "rows",
        "log error",
        "MAE",
        "RMSE",
        "median miss",
        "bias",
        "in 80% range",
        "accuracy",
        "top 3",
        "top 5",
        "AUC",
    ]
    return table(header, rows)


def bands(card: "Card") -> str:
    tops = [f" (up to {cut:g})" for cut in card.cuts]
    return ", ".join(band + top for band, top in zip(card.bands, [*tops, *[""] * len(card.bands)], strict=False))


def evaluation(card: "Card") -> str:
    result = card.evaluation
    lines = [
        f"Evaluation: {result.method}",
        scores({"full request": result.overall, "short request": result.short_request}),
        "",
    ]
    lines.append(f"Categories: {bands(card)}.")
    if result.contradictions:
        lines.append(f"The category contradicts the estimate for {percent(result.contradictions)} of rows.")
    for side, fidelity in card.fidelity.items():
        lines.append(f"The {side} summary tree follows its model with {fidelity}.")
    for model, found in result.diagnostics.items():
        lines += [f"The {model} model: {note}" for note in found.notes]
        if found.out_of_bag_error is not None:
            lines.append(f"The {model} forest's out-of-bag error is {figure(found.out_of_bag_error)}.")
    return "\n".join(lines)


def pruning(found: "Diagnostics") -> str:
    rows = (
        [
            f"{step.complexity:.6f}",
            step.splits,
            *map(figure, (step.training_error, step.cross_validated_error, step.standard_error)),
            "chosen" * step.chosen,
        ]
        for step in found.pruning
    )
    return table(["CP", "nsplit", "rel error", "xerror", "xstd", ""], rows)
