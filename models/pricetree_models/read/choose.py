"""Which schema a training job reads its files through: the built-in one for listings, or one inferred from a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pricetree_models.errors import BadFile, BadOption, listed, shown
from pricetree_models.read.files import TableFile, naming
from pricetree_models.read.infer import LeftOut, infer_field, infer_target
from pricetree_models.read.matching import require_column, with_names
from pricetree_models.read.options import ReadOptions
from pricetree_models.schema.fields import LOCATION, Field, Schema
from pricetree_models.schema.listing import LISTING, NEVER_READ
from pricetree_models.schema.spelling import name_key

_MOST_FIELDS_LISTED = 200  # The user should be able to check every guess, even in a wide table.


@dataclass(frozen=True)
class Choice:
    schema: Schema
    added: set[str]
    """Fields that are there only because `--feature` named them."""
    notes: list[str]


def choose_schema(
    files: Sequence[TableFile], target: str | None, features: Sequence[str], options: ReadOptions
) -> Choice:
    header = list(dict.fromkeys(column for file in files for column in file.table.header if column))
    if target is None or _is_listing_price(target, header, options):
        return _for_listings(files, header, features, options)
    return _for_table(files[0], header, target, features, options)


def expand_location(names: Sequence[str]) -> tuple[str, ...]:
    """The names, with `location` or either coordinate replaced by both coordinates."""
    expanded = []
    for name in names:
        match = LISTING.find(name)
        group = match.field.group if match else name
        if group == LOCATION:
            expanded += ["latitude", "longitude"]
        else:
            expanded.append(name)
    return tuple(expanded)


def with_market_field(schema: Schema, per: str, header: list[str]) -> Schema:
    """The schema, with the column that `--per` names as a label that is not ignored."""
    match = schema.find(per)
    if match is None:
        require_column("--per", per, header)
        field = Field(per, "label")
        fields = (*schema.fields, field)
    else:
        field = match.field
        if field is schema.target or (field.kind != "label" and schema.policy.declared_kinds):
            raise BadOption(f"--per {shown(per)} must be a column of labels, such as city.")
        fields = schema.fields
        if field.kind != "label":
            others = [other for other in fields if other is not field]
            fields = (*others, replace(field, kind="label", role=None))
    ignored = tuple(name for name in schema.ignored if name_key(name) != name_key(field.name))
    return replace(schema, fields=fields, ignored=ignored)


def _is_listing_price(target: str, header: list[str], options: ReadOptions) -> bool:
    """Many tables have a price, but only listings have a room type beside it."""
    keys = map(name_key, _field_names(header, options).values())
    return name_key(target) == name_key("price") and name_key("room_type") in keys


def _field_names(columns: list[str], options: ReadOptions) -> dict[str, str]:
    """What each column is called after `--column`."""
    renames = {name_key(theirs): ours for theirs, ours in options.columns.items()}
    return {column: renames.get(name_key(column), column) for column in columns}


def _require_named_columns(header: list[str], known: list[str], features: Sequence[str], options: ReadOptions) -> None:
    """`known` holds the header, and the names that fields have besides."""
    for name in features:
        require_column("--feature", name, known)
    for name in options.ignore:
        require_column("--ignore", name, known)
    for name in options.columns:
        require_column("--column", name, header)


def _for_listings(
    files: Sequence[TableFile], header: list[str], features: Sequence[str], options: ReadOptions
) -> Choice:
    features = expand_location(features)
    options = replace(options, ignore=expand_location(options.ignore))
    known = [*header, *options.columns.values(), *LISTING.by_name]
    _require_named_columns(header, known, features, options)
    schema = with_names(LISTING, options.columns, options.ignore)
    added = []
    for name in features:
        if _is_never_a_feature(name, schema):
            raise BadOption(f"--feature {shown(name)} is never a feature: it gives the price or the host away.")
        if not schema.find(name):
            added.append(_infer_extra_field(name, files))
    schema = replace(schema, fields=(*schema.fields, *added))
    return Choice(schema, {field.name for field in added}, _inference_notes(added))


def _is_never_a_feature(name: str, schema: Schema) -> bool:
    if any(name_key(name).startswith(name_key(prefix)) for prefix in NEVER_READ):
        return True
    match = schema.find(name)
    return match is not None and (match.field is schema.target or match.field.kind == "key")


def _infer_extra_field(name: str, files: Sequence[TableFile]) -> Field:
    """From the first file that has the column."""
    columns = ((file, column) for file in files for column in file.table.header if name_key(column) == name_key(name))
    file, column = next(columns)
    cells = file.survey([column])[column]
    field = infer_field(column, cells, asked_for=True)
    if isinstance(field, LeftOut):
        raise BadOption(f"--feature {shown(name)} is {field.reason}.")
    return field


def _for_table(
    file: TableFile, header: list[str], target: str, features: Sequence[str], options: ReadOptions
) -> Choice:
    """`header` holds the columns of all files, but the schema is inferred from `file` alone."""
    known = [*header, *options.columns.values()]
    _require_named_columns(header, known, features, options)
    require_column("--target", target, known)
    with naming(file.name):
        choice = _infer_schema(file, target, features, options)
    # A renamed column that was left out has no field to be mapped to.
    mapped = {theirs: ours for theirs, ours in options.columns.items() if choice.schema.find(ours)}
    return replace(choice, schema=with_names(choice.schema, mapped, options.ignore))


def _infer_schema(file: TableFile, target: str, features: Sequence[str], options: ReadOptions) -> Choice:
    columns = [column for column in file.table.header if column and column not in options.ignore]
    sample = file.survey(columns)
    asked_for = set(map(name_key, features))
    target_field = None
    fields: list[Field] = []
    added = set()
    left_out = []
    for column, name in _field_names(columns, options).items():
        cells = sample[column]
        if name_key(target) in (name_key(name), name_key(column)):
            target_field = infer_target(name, cells)
            continue
        field = infer_field(name, cells, asked_for=False)
        is_feature = isinstance(field, Field) and field.kind != "key"
        if name_key(name) in asked_for and not is_feature:
            field = infer_field(name, cells, asked_for=True)
            added.add(name)
        if isinstance(field, LeftOut):
            left_out.append(f"{name} ({field.reason})")
        elif field.role and any(other.role == field.role for other in fields):  # A role has only one field.
            left_out.append(f"{name} (an id)")
        else:
            fields.append(field)
    if target_field is None:
        raise BadFile(f"The file has no column {shown(target)}.")

    notes = [f"The target {target_field.name} is a {target_field.kind}.", *_inference_notes(fields)]
    if left_out:
        notes.append(f"Left out, unless --feature asks for them: {listed(left_out)}.")
    return Choice(Schema(tuple(fields), target_field, listings=False), added, notes)


def _inference_notes(fields: list[Field]) -> list[str]:
    if not fields:
        return []
    guesses = []
    for field in fields:
        kind = "an id, no feature" if field.kind == "key" else field.kind
        guesses.append(f"{field.name} ({kind})")
    return [f"Inferred: {listed(guesses, _MOST_FIELDS_LISTED)}."]
