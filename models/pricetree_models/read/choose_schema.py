"""Which schema a training job reads its files through: the built-in one for listings, or one inferred from a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pricetree_models.errors import BadFile, BadOption, Message, Option, listed, shown
from pricetree_models.read.infer_fields import LeftOut, infer_field, infer_target, with_position, with_seasons
from pricetree_models.read.matching import require_column, with_names
from pricetree_models.read.names.guess_fields import with_guessed_names
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.report_builder import MAX_UNREADABLE
from pricetree_models.read.table_file import TableFile, naming
from pricetree_models.read.values.cells import is_missing
from pricetree_models.schema.fields import LOCATION, Field, Kind, Schema
from pricetree_models.schema.listing import LISTING, NEVER_READ
from pricetree_models.schema.spelling import name_key, name_words

TYPES: dict[str, Kind] = {
    "number": "number",
    "label": "label",
    "flag": "flag",
    "tags": "tags",
    "list": "tags",
    "text": "text",
    "id": "key",
}
"""What `--type` takes."""

_MAX_FIELDS_LISTED = 200  # The user should be able to check every guess, even in a wide table.


@dataclass(frozen=True)
class Choice:
    schema: Schema
    added: set[str]
    """Fields that are there only because `--feature` named them."""
    notes: list[str]


def choose_schema(
    files: Sequence[TableFile], target: str | None, features: Sequence[str], types: dict[str, str], options: ReadOptions
) -> Choice:
    """`types` is what `--type` said, by column name."""
    header = list(dict.fromkeys(column for file in files for column in file.table.header if column))
    kinds = _given_kinds(types, [*header, *options.columns.values()])
    if target is None or _is_listing_price(target, files, options):
        return _for_listings(files, header, features, kinds, options)
    return _for_table(files[0], header, target, features, kinds, options)


def expand_location(schema: Schema, names: Sequence[str]) -> tuple[str, ...]:
    """The names, with `location` or either coordinate replaced by both coordinates."""
    expanded = []
    for name in names:
        match = schema.find(name)
        group = match.field.group if match else name
        if group == LOCATION and "latitude" in schema.roles:
            expanded += ["latitude", "longitude"]
        else:
            expanded.append(name)
    return tuple(expanded)


def with_market_field(schema: Schema, per: str, header: list[str]) -> Schema:
    """The schema, with the column that `--per` names as a label that is not ignored."""
    match = schema.find(per)
    if match is None:
        require_column("per", per, header)
        field = Field(per, "label")
        fields = (*schema.fields, field)
    else:
        field = match.field
        if field is schema.target or (field.kind != "label" and schema.policy.declared_kinds):
            raise BadOption(Option("per", per, quoted=True), " must be a column of labels, such as city.")
        fields = schema.fields
        if field.group != field.name:
            raise BadOption(
                Option("per", per, quoted=True), " is a coordinate. Choose a column of labels, such as city."
            )
        if field.kind != "label":
            others = [other for other in fields if other is not field]
            fields = (*others, replace(field, kind="label", role=None, spelling="plain"))
    ignored = tuple(name for name in schema.ignored if name_key(name) != name_key(field.name))
    return replace(schema, fields=fields, ignored=ignored)


def _given_kinds(types: dict[str, str], known: list[str]) -> dict[str, Kind]:
    """By the key of the column's name."""
    kinds = {}
    for column, name in types.items():
        require_column("type", column, known)
        if name.lower() not in TYPES:
            raise BadOption(
                Option("type", {column: name}), f": {shown(name)} is not a type. Choose from {listed(TYPES)}."
            )
        kinds[name_key(column)] = TYPES[name.lower()]
    return kinds


def _is_listing_price(target: str, files: Sequence[TableFile], options: ReadOptions) -> bool:
    """Many tables have a price, but only listings have Airbnb's room types beside it."""
    if name_key(target) != name_key("price"):
        return False
    field = LISTING.by_name["room_type"]
    choices = set(map(field.key, field.choices))
    for file in files:
        for column, name in _field_names(file.table.header, options).items():
            if name_key(name) == name_key(field.name):
                keys = [field.key(str(cell)) for cell in file.survey([column])[column] if not is_missing(cell)]
                others = [key for key in keys if key not in choices]
                return len(others) <= MAX_UNREADABLE * len(keys)
    return False


def _field_names(columns: list[str], options: ReadOptions) -> dict[str, str]:
    """What each column is called after `--column`. A renamed column replaces one that had that name."""
    renames = {name_key(theirs): ours for theirs, ours in options.columns.items()}
    taken = {name_key(renames[name_key(column)]) for column in columns if name_key(column) in renames}
    kept = [column for column in columns if name_key(column) in renames or name_key(column) not in taken]
    return {column: renames.get(name_key(column), column) for column in kept}


def _require_named_columns(header: list[str], known: list[str], features: Sequence[str], options: ReadOptions) -> None:
    """`known` holds the header, and the names that fields have besides."""
    for name in features:
        require_column("feature", name, known)
    for name in options.ignore:
        require_column("ignore", name, known)
    for name in options.columns:
        require_column("column", name, header)


def _for_listings(
    files: Sequence[TableFile], header: list[str], features: Sequence[str], kinds: dict[str, Kind], options: ReadOptions
) -> Choice:
    features = expand_location(LISTING, features)
    options = replace(options, ignore=expand_location(LISTING, options.ignore))
    known = [*header, *options.columns.values(), *LISTING.by_name]
    _require_named_columns(header, known, features, options)
    schema = with_names(LISTING, options.columns, options.ignore)
    refused = [shown(name) for name in features if _is_never_a_feature(name, schema)]
    if refused:
        raise BadOption(
            Option("feature"), f" {listed(refused)}: a column that gives the price or the host away is never a feature."
        )
    extra = {name_key(name): name for name in features if not schema.find(name)}
    for key, kind in kinds.items():
        if key not in extra or kind == "key":
            raise BadOption(
                "For listings, ",
                Option("type"),
                " only sets a column that ",
                Option("feature"),
                " adds, and not as an id.",
            )
    added = [_infer_extra_field(name, files, kinds.get(key)) for key, name in extra.items()]
    schema = replace(schema, fields=(*schema.fields, *added), matches_words=True)
    schema = with_guessed_names(schema, [file.table for file in files])
    return Choice(schema, {field.name for field in added}, _inference_notes(added))


def _is_never_a_feature(name: str, schema: Schema) -> bool:
    match = schema.find(name)
    if match is None:
        return NEVER_READ.search(" ".join(name_words(name))) is not None
    return match.field is schema.target or match.field.kind == "key"


def _infer_extra_field(name: str, files: Sequence[TableFile], kind: Kind | None) -> Field:
    """From the first file that has the column."""
    columns = ((file, column) for file in files for column in file.table.header if name_key(column) == name_key(name))
    file, column = next(columns)
    cells = file.survey([column])[column]
    field = infer_field(column, cells, asked_for=True, given_kind=kind, order=file.options.date_order)
    if isinstance(field, LeftOut):
        raise BadOption(Option("feature", name, quoted=True), " is ", field.reason, ".")
    return field


def _for_table(
    file: TableFile,
    header: list[str],
    target: str,
    features: Sequence[str],
    kinds: dict[str, Kind],
    options: ReadOptions,
) -> Choice:
    """`header` holds the columns of all files, but the schema is inferred from `file` alone."""
    known = [*header, *options.columns.values()]
    require_column("target", target, known)
    with naming(file.name):
        choice = _infer_schema(file, target, features, kinds, options)
    schema = choice.schema
    _require_named_columns(
        header, [*known, *(field.group for field in schema.fields), *schema.by_name], features, options
    )
    # A renamed column that was left out has no field to be mapped to.
    mapped = {theirs: ours for theirs, ours in options.columns.items() if schema.find(ours)}
    return replace(choice, schema=with_names(schema, mapped, expand_location(schema, options.ignore)))


def _infer_schema(
    file: TableFile, target: str, features: Sequence[str], kinds: dict[str, Kind], options: ReadOptions
) -> Choice:
    ignored = tuple(f"{name}." for name in options.ignore)  # With its parts.
    columns = [column for column in file.table.header if column and not f"{column}.".startswith(ignored)]
    of_listings = {part for part in file.table.shown_parts if not part.endswith(("[latitude]", "[longitude]"))}
    names = _field_names([column for column in columns if column not in of_listings], options)
    _refuse_shared_names(names)
    sample = file.survey(list(names))
    asked_for = set(map(name_key, features))
    target_field = None
    fields: list[Field] = []
    added = set()
    left_out = []
    for column, name in names.items():
        cells = sample[column]
        kind = kinds.get(name_key(name)) or kinds.get(name_key(column))
        if name_key(target) in (name_key(name), name_key(column)) and not _is_name_of_another(target, column, names):
            if kind not in (None, "number", "label"):
                raise BadOption(Option("type"), f": the target {shown(name)} can only be a number or a label.")
            target_field = infer_target(name, cells, kind)
            continue
        field = infer_field(name, cells, asked_for=False, given_kind=kind, order=options.date_order)
        is_feature = isinstance(field, Field) and field.kind != "key"
        if name_key(name) in asked_for and not is_feature:
            field = infer_field(name, cells, asked_for=True, order=options.date_order)
            added.add(name)
        if isinstance(field, LeftOut):
            left_out.append(f"{name} ({field.reason})")
        elif field.role and any(other.role == field.role for other in fields):  # A role has only one field.
            left_out.append(f"{name} (an id)")
        else:
            fields.append(field)
    if target_field is None:
        raise BadFile(f"The file has no column {shown(target)}.")

    untyped = {
        name: sample[column] for column, name in names.items() if not {name_key(name), name_key(column)} & set(kinds)
    }
    fields = with_position(fields, target_field, untyped)
    fields = with_seasons(fields, {name: sample[column] for column, name in names.items()})
    notes = [f"The target {target_field.name} is a {target_field.kind}.", *_inference_notes(fields)]
    if left_out:
        notes.append(Message("Left out, unless ", Option("feature"), f" asks for them: {listed(left_out)}."))
    return Choice(Schema(tuple(fields), target_field, listings=False), added, notes)


def _is_name_of_another(target: str, column: str, names: dict[str, str]) -> bool:
    """Two columns can swap their names, and `--target` then means the new one."""
    return any(name_key(name) == name_key(target) for other, name in names.items() if other != column and name != other)


def _refuse_shared_names(names: dict[str, str]) -> None:
    column_of: dict[str, str] = {}
    for column, name in names.items():
        other = column_of.setdefault(name_key(name), column)
        if other != column:
            raise BadFile(
                f"The columns {shown(other)} and {shown(column)} both give {name}. Pass one to ", Option("ignore"), "."
            )


def _inference_notes(fields: list[Field]) -> list[str]:
    if not fields:
        return []
    guesses = []
    for field in fields:
        kind: str = "an id, no feature" if field.kind == "key" else field.kind
        if field.spelling == "date" or field.unit:
            kind = f"number, in {field.unit}" if field.unit else "date"
        guesses.append(f"{field.name} ({LOCATION if field.group != field.name else kind})")
    return [
        Message(
            f"Inferred: {listed(guesses, _MAX_FIELDS_LISTED)}. To change one, add ",
            Option("type", {"COLUMN": "TYPE"}),
            ".",
        )
    ]
