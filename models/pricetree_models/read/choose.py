"""Which schema a training job reads its files through."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pricetree_models.errors import BadFile, BadOption, listed, shown
from pricetree_models.read.files import TableFile, naming
from pricetree_models.read.infer import infer_field, infer_target
from pricetree_models.read.matching import require_column, with_names
from pricetree_models.read.options import ReadOptions
from pricetree_models.schema.fields import LOCATION, Field, Schema
from pricetree_models.schema.listing import LISTING, NEVER_READ
from pricetree_models.schema.spelling import name_key


@dataclass(frozen=True)
class Choice:
    schema: Schema
    added: set[str]
    """Fields that are there only because `--feature` named them."""
    notes: list[str]


def choose_schema(
    files: Sequence[TableFile], target: str | None, features: Sequence[str], options: ReadOptions
) -> Choice:
    header = list(dict.fromkeys(name for file in files for name in file.table.header if name))
    renames = {name_key(theirs): ours for theirs, ours in options.columns.items()}
    names = {name_key(renames.get(name_key(name), name)): name for name in header}
    listings = target is None or (name_key(target) == "price" and "roomtype" in names)
    known = [*header, *options.columns.values(), *(LISTING.by_name if listings else ())]
    ignore = spell_out(options.ignore) if listings else options.ignore
    features = spell_out(features) if listings else features
    for option, given in (("--feature", features), ("--ignore", ignore), ("--column", options.columns)):
        for name in given:
            require_column(option, name, header if option == "--column" else known)
    if listings or target is None:
        return _for_listings(files, with_names(LISTING, options.columns, ignore), features)
    require_column("--target", target, known)
    choice = _for_table(files[0], target, features, renames, ignore)
    kept = {theirs: ours for theirs, ours in options.columns.items() if choice.schema.find(ours)}
    return replace(choice, schema=with_names(choice.schema, kept, ignore))


def spell_out(names: Sequence[str]) -> tuple[str, ...]:
    """The names, with `location` or either coordinate as both."""
    position = ("latitude", "longitude")
    found = [(name, field[0].group if (field := LISTING.find(name)) else name) for name in names]
    return tuple(part for name, group in found for part in (position if group == LOCATION else (name,)))


def _for_listings(files: Sequence[TableFile], schema: Schema, features: Sequence[str]) -> Choice:
    added = []
    for name in features:
        found = schema.find(name)
        if name_key(name).startswith(tuple(map(name_key, NEVER_READ))) or (
            found and (found[0] is schema.target or found[0].kind == "key")
        ):
            raise BadOption(f"--feature {shown(name)} is never a feature: it gives the price or the host away.")
        if not found:
            file, column = next((f, c) for f in files for c in f.table.header if name_key(c) == name_key(name))
            field = infer_field(column, file.survey([column])[column], asked_for=True)
            if isinstance(field, str):
                raise BadOption(f"--feature {shown(name)} is {field}.")
            added.append(field)
    return Choice(replace(schema, fields=(*schema.fields, *added)), {f.name for f in added}, _inferred(added))


def _for_table(
    file: TableFile, target: str, features: Sequence[str], renames: dict[str, str], ignore: Sequence[str]
) -> Choice:
    asked = set(map(name_key, features))
    fields: list[Field] = []
    left_out, added, predicted = [], set(), None
    with naming(file.name):
        for column, cells in file.survey([name for name in file.table.header if name and name not in ignore]).items():
            name = renames.get(name_key(column), column)
            if name_key(target) in (name_key(name), name_key(column)):
                predicted = infer_target(name, cells)
                continue
            field = infer_field(name, cells, asked_for=False)
            if name_key(name) in asked and (isinstance(field, str) or field.kind == "key"):
                field = infer_field(name, cells, asked_for=True)
                added.add(name)
            if isinstance(field, Field) and field.role and field.role in (other.role for other in fields):
                field = "an id"
            if isinstance(field, str):
                left_out.append(f"{name} ({field})")
            else:
                fields.append(field)
        if predicted is None:
            raise BadFile(f"The file has no column {shown(target)}.")
    notes = [f"The target {predicted.name} is a {predicted.kind}.", *_inferred(fields)]
    if left_out:
        notes.append(f"Left out, unless --feature asks for them: {listed(left_out)}.")
    return Choice(Schema(tuple(fields), predicted, listings=False), added, notes)


def _inferred(fields: list[Field]) -> list[str]:
    kinds = (f"{field.name} ({'an id, no feature' if field.kind == 'key' else field.kind})" for field in fields)
    return [f"Inferred: {listed(kinds, 200)}."] if fields else []
