"""Which of a file's columns gives which field."""

from collections import defaultdict
from dataclasses import dataclass, replace

from pricetree_models.errors import BadFile, BadOption, Option, listed, nearest, shown
from pricetree_models.schema.fields import MAPPED_RANK, ROW_DATE, Field, Schema
from pricetree_models.schema.spelling import name_key
from pricetree_models.schema.typos import misspelt

_MAX_COLUMNS_LISTED = 120  # Enough for all the columns of an Inside Airbnb file.


@dataclass(frozen=True)
class MatchedColumns:
    fields: dict[str, Field]
    """By column name. Where several give one field, the first that has a value wins."""
    passed_over: list[str]


def with_names(schema: Schema, columns: dict[str, str], ignore: tuple[str, ...]) -> Schema:
    """The schema, remembering what `--column` and `--ignore` said."""
    for theirs, ours in columns.items():
        if not schema.find(ours) and ours != ROW_DATE:
            names = [*schema.by_name, schema.target.name]
            raise BadOption(
                Option("column", {theirs: ours}),
                f": {shown(ours)} is not a field. {_suggest(ours, names)} The file's name goes first, as in ",
                Option("column", {"nightly_rate": "price"}),
                ".",
            )
    return replace(schema, columns=schema.columns | columns, ignored=(*schema.ignored, *ignore))


def require_column(option: str, name: str, known: list[str]) -> None:
    if name_key(name) not in map(name_key, known):
        raise BadOption(Option(option, name, quoted=True), f" is not a column. {_suggest(name, known)}")


def list_columns(names: list[str]) -> str:
    return listed(filter(None, names), _MAX_COLUMNS_LISTED)


def _suggest(name: str, known: list[str]) -> str:
    guess = nearest(name, known)
    return f"Did you mean {shown(guess)}?" if guess else f"Choose from {list_columns(known)}."


def match_columns(schema: Schema, header: list[str], sparse: bool = False) -> MatchedColumns:
    """In a `sparse` file each row has its own keys, so every spelling of a field counts."""
    named_columns = [column for column in header if column]
    ignored_keys = _ignored_keys(schema, header)
    candidates: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))  # By field, then by rank.
    unknown = []
    for column in named_columns:
        if column in schema.ignored or name_key(column) in ignored_keys:
            continue
        match = schema.find(column)
        if match is None:
            unknown.append(column)
        elif name_key(match.field.name) not in ignored_keys:
            candidates[match.field.name][match.rank].append(column)

    chosen = {}
    for name, columns_by_rank in candidates.items():
        field = schema.target if name == schema.target.name else schema.by_name[name]
        for column in _columns_to_read(name, columns_by_rank, sparse):
            chosen[column] = field

    wanted = [name for name in schema.by_name if name_key(name) not in ignored_keys]
    # Any row of a sparse file may lack a field that other rows have.
    # A column that only has an alias may mean something else: `Guests` beside `Accomodates` is those included.
    settled = {field.name for column, field in chosen.items() if not _is_alias(schema, column, field)}
    _refuse_near_misses(unknown, wanted if sparse else [name for name in wanted if name not in settled])
    passed_over = [column for column in named_columns if column not in chosen]
    return MatchedColumns(chosen, passed_over)


def _ignored_keys(schema: Schema, header: list[str]) -> set[str]:
    """The names that are ignored in any spelling."""
    keys = set()
    for name in schema.ignored:
        means_field = schema.policy.ignores_by_field and name in schema.by_name
        # Any other name that is in the header as it was typed means that column alone: `City` and not `city`.
        if means_field or name not in header:
            keys.add(name_key(name))
    return keys


def _columns_to_read(field: str, columns_by_rank: dict[int, list[str]], sparse: bool) -> list[str]:
    """The best comes first."""
    # A column that `--column` names replaces the others, whose values may mean something else.
    ranks = [MAPPED_RANK] if MAPPED_RANK in columns_by_rank else sorted(columns_by_rank)
    if sparse:
        return [column for rank in ranks for column in columns_by_rank[rank]]
    return [_only_column(field, columns_by_rank[rank]) for rank in ranks]


def _only_column(field: str, columns: list[str]) -> str:
    """The field's own name wins over an alias. Any other tie is refused."""
    exact = [column for column in columns if name_key(column) == name_key(field)]
    rivals = exact or columns
    if len(rivals) > 1:
        raise BadFile(
            f"The columns {' and '.join(map(shown, rivals))} both give {field}. Remove or rename one, or add ",
            Option("ignore", rivals[1:], quoted=True, advised=rivals[0] not in rivals[1:]),
            ".",
        )
    return rivals[0]


def _is_alias(schema: Schema, column: str, field: Field) -> bool:
    key = name_key(column)
    return key in map(name_key, field.aliases) and key not in map(name_key, schema.columns)


def _refuse_near_misses(unknown: list[str], absent: list[str]) -> None:
    misses = {column: field for column in unknown if (field := misspelt(column, absent))}
    if not misses:
        return
    likenesses = "; ".join(f"{shown(column)} looks like {field}" for column, field in misses.items())
    mappings = Option("column", misses, quoted=True, advised=True)
    ignores = Option("ignore", list(misses), quoted=True)
    raise BadFile(f"The column {likenesses}. Settle it with ", mappings, ", or with ", ignores, ".")


def origin_notes(fields: dict[str, Field]) -> list[str]:
    """Which column each field came from, where their names differ. `fields` is by column name."""
    columns_of: dict[str, list[str]] = defaultdict(list)
    for column, field in fields.items():
        columns_of[field.name].append(column)
    origins = []
    for name, columns in columns_of.items():
        if any(name_key(column) != name_key(name) for column in columns):
            origins.append(f"{name} from {' or else '.join(map(shown, columns))}")
    return [f"Read {'; '.join(origins)}."] if origins else []
