"""The compare command."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from pricetree_models.errors import BadArchive, BadOption
from pricetree_models.wording import amount, figure, percent
from pricetree_service.cli.arguments import Columns, Decimal, Encoding, Ignore, Json, Query, RefArgument, read_options
from pricetree_service.cli.output import render
from pricetree_service.cli.output.progress import progress
from pricetree_service.cli.output.terminal import say, show_result, table
from pricetree_service.file_arguments import locate
from pricetree_service.refs import Ref
from pricetree_service.registry_access import open_registry

if TYPE_CHECKING:
    from pricetree_models.evaluate.comparison import Comparison, FileErrors, Moves
    from pricetree_models.store.version import Version
    from pricetree_service.registry.records import VersionDetails
    from pricetree_service.registry.versions import Versions

app = typer.Typer()


@app.command()
def compare(
    first: RefArgument,
    second: RefArgument,
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="Listings for both to price. They need no prices.")
    ] = None,
    query: Query = None,
    ignore: Ignore = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Set two versions side by side, and say whether the second could replace the first."""
    if file is None and (query or ignore or column or decimal):
        raise BadOption("--query, --ignore, --column and --decimal say how to read a FILE. Give one after the refs.")
    versions = open_registry().versions
    old = versions.details(Ref.parse(first))
    new = versions.details(Ref.parse(second))
    names = [f"{details.model}:{details.version}" for details in (old, new)]
    sections = _side_by_side(old, new, names)
    answer: dict[str, Any] = {"versions": [old, new]}

    if file is None:
        reasons = _stored_objections(versions, old, new)
    else:
        from pricetree_models.evaluate.comparison import compare_on_file
        from pricetree_models.evaluate.gate.objections import objections

        live = _load(versions, old)
        candidate = _load(versions, new)
        options = read_options(encoding, decimal, column, ignore)
        location = locate(file, query, model=old.model if old.model == new.model else None)
        with progress() as advance:
            found = compare_on_file(live, candidate, location, options, advance)
        same_rows = found.errors.as_if_unseen if found.errors else None
        reasons = objections(live, candidate, same_rows)
        answer["file"] = found
        sections += _on_file(found, names)

    sections.append(" ".join(reasons) or f"Nothing speaks against {names[1]} replacing {names[0]}.")
    show_result(answer | {"objections": reasons}, as_json, "\n\n".join(filter(None, sections)))


def _load(versions: "Versions", details: "VersionDetails") -> "Version":
    from pricetree_models.store.archive import unpack

    return unpack(versions.fetch(Ref(details.model, details.version)).archive)


def _stored_objections(versions: "Versions", old: "VersionDetails", new: "VersionDetails") -> list[str]:
    from pricetree_models.evaluate.gate.card_rules import card_objections
    from pricetree_models.evaluate.gate.objections import objections

    try:
        return objections(_load(versions, old), _load(versions, new))
    except BadArchive as error:
        say(f"Only the versions' cards are compared. {error}")
        return card_objections(old, new)


def _side_by_side(old: "VersionDetails", new: "VersionDetails", names: list[str]) -> list[str]:
    new_facts = render.facts(new)
    fact_rows = [[title, old_fact, new_facts[title]] for title, old_fact in render.facts(old).items()]
    new_scores = render.stored_scores(new)
    scores = {}
    for title, old_scores in render.stored_scores(old).items():
        scores[f"{names[0]} {title}"] = old_scores
        scores[f"{names[1]} {title}"] = new_scores[title]
    return [table(["", *names], fact_rows), render.scores(scores, with_baselines=False)]


def _on_file(found: "Comparison", names: list[str]) -> list[str]:
    lines = [f"Read {found.rows_read:,} rows, and both versions answered {found.rows_compared:,}."]
    lines += [
        f"{name} refused {count:,}; `pricetree predict` says why."
        for name, count in zip(names, found.refused, strict=True)
        if count
    ]
    errors = _errors(found.errors, names) if found.errors else ""
    return ["\n".join(lines + found.notes), errors, _moves(found.moves, names)]


def _errors(errors: "FileErrors", names: list[str]) -> str:
    by_title = {
        "all rows": errors.overall,
        "without placeholders": errors.without_placeholders,
        "each host as if unseen": errors.as_if_unseen,
    }
    rows = (
        [title, one.rows, figure(one.first), figure(one.second), figure(one.host_difference), figure(one.margin)]
        for title, one in by_title.items()
        if one
    )
    return table([errors.measure, "rows", *names, "difference by host", "95% margin"], rows)


def _moves(moves: "Moves", names: list[str]) -> str:
    lines = []
    if moves.median is not None:
        lines.append(
            f"The median change is {moves.median:+z.1%}. Half of the estimates move by more than "
            f"{percent(moves.median_size)}, and {percent(moves.over_10)} by more than 10%."
        )
    lines.append(f"The category changes for {percent(moves.other_category)} of the rows.")
    if moves.largest:
        rows = (
            [
                mover.row,
                mover.id,
                amount(mover.first),
                amount(mover.second),
                None if mover.change is None else f"{mover.change:+z.0%}",
                None if mover.actual is None else amount(mover.actual),
            ]
            for mover in moves.largest
        )
        lines += ["The largest moves:", table(["row", "id", *names, "change", "actual"], rows)]
    return "\n".join(lines)
