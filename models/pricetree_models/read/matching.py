"""Which of a file's columns gives which field."""

from collections import defaultdict
from dataclasses import dataclass, replace

from pricetree_models.errors import BadFile, BadOption, listed, nearest, shown
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.spelling import name_key
from pricetree_models.schema.validate import misspelt


@dataclass(frozen=True)
class Columns:
    fields: dict[str, Field]
    """By column name. Where several give one field, the first that has a value wins."""
    passed_over: list[str]


def with_names(schema: Schema, columns: dict[str, str], ignore: tuple[str, ...]) -> Schema:
    """The schema, remembering what `--column` and `--ignore` said."""
    for theirs, ours in columns.items():
        if not schema.find(ours):
            names = [*schema.by_name, schema.target.name]
            raise BadOption(
                f"--column {theirs}={ours}: {shown(ours)} is not a field. {suggest(ours, names)} "
                "The file's name goes first, as in --column nightly_rate=price."
            )
    return replace(schema, columns=schema.columns | columns, ignored=(*schema.ignored, *ignore))


def suggest(name: str, known: list[str]) -> str:
    guess = nearest(name, known)
    return f"Did you mean {shown(guess)}?" if guess else f"Choose from {listed(filter(None, known), 120)}."


def require_column(option: str, name: str, known: list[str]) -> None:
    if name_key(name) not in map(name_key, known):
        raise BadOption(f"{option} {shown(name)} is not a column. {suggest(name, known)}")


def match_columns(schema: Schema, header: list[str], sparse: bool = False) -> Columns:
    """In a `sparse` file each row has its own keys, so every spelling of a field counts."""
    # A name that is in the header as typed means that column, and not its twin in another case.
    ignored = {name_key(name) for name in schema.ignored if name not in header}
    ignored |= {name_key(name) for name in schema.ignored if schema.policy.curated and name in schema.by_name}
    ranked: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    fields, unknown = {}, []
    for name in filter(None, header):
        found = schema.find(name)
        if name in schema.ignored or name_key(name) in ignored or (found and name_key(found[0].name) in ignored):
            continue
        if found:
            ranked[found[0].name][found[1]].append(name)
            fields[name] = found[0]
        else:
            unknown.append(name)
    chosen = []
    for field, ranks in ranked.items():
        # A column that `--column` names replaces the others, whose values may mean something else.
        for rank in [-1] if -1 in ranks else sorted(ranks):
            chosen += ranks[rank] if sparse else [_only_one(field, ranks[rank])]
    absent = [field for field in schema.by_name if (sparse or field not in ranked) and name_key(field) not in ignored]
    _refuse_near_misses(unknown, absent)
    return Columns({name: fields[name] for name in chosen}, [name for name in header if name and name not in chosen])


def _only_one(field: str, names: list[str]) -> str:
    exact = [name for name in names if name_key(name) == name_key(field)]
    if len(exact or names) > 1:
        raise BadFile(
            f"The columns {' and '.join(map(shown, exact or names))} both give {field}. "
            "Remove or rename one, or pass it to --ignore."
        )
    return (exact or names)[0]


def _refuse_near_misses(unknown: list[str], absent: list[str]) -> None:
    for name in unknown:
        if field := misspelt(name, absent):
            raise BadFile(
                f"The column {shown(name)} looks like {field}, which is missing beside it. "
                f"Settle it with --column {shown(f'{name}={field}')} or --ignore {shown(name)}."
            )
