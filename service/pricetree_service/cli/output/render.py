"""Results as text for the terminal."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING

from pricetree_models.errors import listed
from pricetree_models.wording import amount, columns_passed_over, figure, in_full, percent
from pricetree_service.calendar_wording import SCORE_COLUMNS, change, event_dates, overview, score_rows
from pricetree_service.cli.output.terminal import table

if TYPE_CHECKING:
    from pricetree_models.read.read_report import ReadReport, Tally
    from pricetree_models.schema.fields import Schema
    from pricetree_models.store.card import Card
    from pricetree_models.store.evaluation import Baseline, Diagnostics, Scores
    from pricetree_service.registry.records import VersionDetails
    from pricetree_service.registry.versions import AddResult

TIME_FORMAT = "%Y-%m-%d %H:%M UTC"
_MAX_LISTED_FILES = 4
_SHOWN_HASH_DIGITS = 16
_SCORE_COLUMNS = (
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
)


def listings_report(card: "Card") -> str:
    """A file of stays or nights has more rows than the listings that were found in it."""
    dated_rows = {file.sha256: file.rows for file in card.calendar.data.files} if card.calendar else {}
    rows = sum(dated_rows.get(file.sha256, file.rows) for file in card.data.files)
    homes = card.data.rows_read
    found = f"Found {homes:,} {'home' if homes == 1 else 'homes'} in {rows:,} rows"
    return read_report(card.data, found if rows > homes else None)


def read_report(report: "ReadReport", opening: str | None = None) -> str:
    left_out = report.rows_read - report.rows_used
    opening = opening or f"Read {report.rows_read:,} rows"
    lines = [f"{opening}, used {report.rows_used:,}, left out {left_out:,}."]
    lines += [_tally(tally, "row", "left out: ") for tally in report.rows_left_out]
    lines += [_tally(tally, "value", "left out: ") for tally in report.values_left_out]
    lines += [_tally(tally, "row") for tally in report.rows_discounted]
    if report.empty_fields:
        lines.append(f"Empty in every row: {listed(report.empty_fields)}.")
    if report.columns_passed_over:
        lines.append(columns_passed_over(report.columns_passed_over))
    lines += report.notes
    lines += [column.advice() for column in report.helpful_columns]
    return "\n".join(lines)


def _tally(tally: "Tally", noun: str, fate: str = "") -> str:
    counted = f"1 {noun}" if tally.count == 1 else f"{tally.count:,} {noun}s"
    line = f"  {counted} {fate}{tally.reason}"
    if tally.examples:
        line += f" (as in {'; '.join(tally.examples)})"
    return line


def plain_name(schema: "Schema", field: str) -> str | None:
    """For a table's last column. None where the field's own name, which options take, says as much."""
    title = schema.title(field)
    return None if title.lower() == field.lower().replace("_", " ") else title


def facts(details: "VersionDetails") -> dict[str, str]:
    provenance = details.provenance
    trained_at = provenance.trained_at.strftime(TIME_FORMAT)
    return {
        "Aliases": ", ".join(details.aliases),
        "Algorithms": ", ".join(f"{algorithm} ({task})" for task, algorithm in details.algorithms.items()),
        "Trained": f"{trained_at}, in {provenance.seconds:g} s, with seed {provenance.seed}",
        "Files": listed((file.name for file in details.data.files), _MAX_LISTED_FILES),
        "Data hash": provenance.data_hash[:_SHOWN_HASH_DIGITS],
        "Median": "" if details.median is None else amount(details.median, details.currency),
        "Prices as of": str(details.prices_as_of or ""),
    }


def stored(name: str, added: "AddResult") -> str:
    ref = f"{name}:{added.version}"
    if added.live:
        text = f"Stored {ref}, which is now live."
    else:
        text = f"Stored {ref}. It goes live with `pricetree promote {ref}`."
    if errors := added.same_rows:
        text += (
            f" On the same {errors.rows:,} rows, each host as if unseen, its error is {figure(errors.second)}, "
            f"and that of the version that was live {figure(errors.first)}."
        )
    return text


def scores(scores_by_title: "Mapping[str, Scores | None]", with_baselines: bool = True) -> str:
    """A row for each set of scores, and then for the baselines of the first."""
    present = {title: scores for title, scores in scores_by_title.items() if scores}
    rows = [_score_cells(title, scores) for title, scores in present.items()]
    if with_baselines:
        first = next(iter(present.values()))
        rows += [_baseline_cells(name, baseline) for name, baseline in first.baselines.items()]
    return table(_SCORE_COLUMNS, ([row.get(column) for column in _SCORE_COLUMNS] for row in rows))


def _score_cells(title: str, scores: "Scores") -> dict[str, object]:
    category = scores.category
    cells: dict[str, object] = {
        "": title,
        "rows": scores.rows,
        "accuracy": percent(category.accuracy),
        "top 3": percent(category.top_k_accuracy.get("3")),
        "top 5": percent(category.top_k_accuracy.get("5")),
        "AUC": figure(category.auc),
    }
    if price := scores.price:
        cells |= {
            "log error": figure(price.log_error),
            "MAE": amount(price.mae),
            "RMSE": amount(price.rmse),
            "median miss": percent(price.median_percentage_error),
            "bias": percent(price.bias),
            "in 80% range": percent(price.coverage),
        }
    return cells


def _baseline_cells(name: str, baseline: "Baseline") -> dict[str, object]:
    return {
        "": f"always the {name}",
        "log error": figure(baseline.log_error),
        "MAE": None if baseline.mae is None else amount(baseline.mae),
        "RMSE": None if baseline.rmse is None else amount(baseline.rmse),
        "accuracy": percent(baseline.accuracy),
    }


def stored_scores(card: "Card") -> "dict[str, Scores | None]":
    from pricetree_models.store.legacy.cards import with_true_commonest

    return {
        "full request": with_true_commonest(card.evaluation.overall),
        "without placeholders": card.evaluation.without_placeholders,
        "short request": card.evaluation.short_request,
    }


def evaluation(card: "Card") -> str:
    from pricetree_models.evaluate.gate.card_rules import no_better_than_baseline

    if card.dates_only:
        usual = amount(card.median or 0, card.currency)
        return (
            f"No column describes the homes, so this version prices dates around a base price. "
            f"Their usual night costs {usual}.\nEvaluation: {card.evaluation.method}"
        )
    result = card.evaluation
    lines = [f"Evaluation: {result.method}", scores(stored_scores(card)), "", f"Categories: {_bands(card)}."]
    if result.overall.price and result.error_margin is not None:
        error = figure(result.overall.price.error)
        lines.append(f"The error of {error} is known to within {figure(result.error_margin)}, with 95% confidence.")
    if prior := card.provenance.prior:
        markets = "1 market" if len(prior.markets) == 1 else f"{len(prior.markets)} markets"
        start = f"It starts from the prior {prior.name}, of {markets}"
        lines.append(f"{start}; {percent(prior.local_share, 0)} of the model is this market's own.")
        if prior.fields:
            lines.append(f"Known only from the prior: {listed(map(card.fields.title, prior.fields))}.")
    if result.contradictions:
        lines.append(f"The category contradicts the estimate for {percent(result.contradictions)} of rows.")
    for task, fidelity in card.fidelity.items():
        lines.append(f"The {task} summary tree follows its model with {fidelity}.")
    for model, diagnostics in result.diagnostics.items():
        lines += [f"The {model} model: {note}" for note in diagnostics.notes]
        if diagnostics.out_of_bag_error is not None:
            lines.append(f"The {model} forest's out-of-bag error is {figure(diagnostics.out_of_bag_error)}.")
    if finding := no_better_than_baseline(result.overall):
        lines += ["", finding]
    return "\n".join(lines)


def _bands(card: "Card") -> str:
    """The last band has no upper cut, and a label's categories have none at all."""
    pairs = zip_longest(card.bands, card.cuts)
    return ", ".join(band if cut is None else f"{band} (up to {in_full(cut)})" for band, cut in pairs)


def pruning(diagnostics: "Diagnostics") -> str:
    """The cost-complexity table, under the headings that R's rpart gives it."""
    rows = (
        [
            f"{step.complexity:.6f}",
            step.splits,
            figure(step.training_error),
            figure(step.cross_validated_error),
            figure(step.standard_error),
            "chosen" if step.chosen else "",
        ]
        for step in diagnostics.pruning
    )
    return table(["CP", "nsplit", "rel error", "xerror", "xstd", ""], rows)


def calendar_sections(card: "Card") -> list[str]:
    """None for a version without dated prices."""
    calendar = card.calendar
    if calendar is None:
        return []
    lines = [f"Calendar: {read_report(calendar.data)}", overview(calendar)]
    if calendar.weekdays:
        weekdays = (f"{name} {change(factor)}" for name, factor in calendar.weekdays.items())
        lines.append(f"Weekdays: {', '.join(weekdays)}.")
    if calendar.events:
        events = (f"{event_dates(event)} {change(event.factor)}" for event in calendar.events)
        lines.append(f"Events: {'; '.join(events)}.")
    return ["\n".join(lines), table(SCORE_COLUMNS, score_rows(calendar.evaluation))]
