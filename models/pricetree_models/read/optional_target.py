"""A file that may or may not have prices, such as this month's listings or a log of requests."""

from pricetree_models.errors import Message, Option
from pricetree_models.read.matching import match_columns, with_names
from pricetree_models.read.reader import Reader
from pricetree_models.read.table_file import TableFile, naming
from pricetree_models.read.values.cells import is_missing
from pricetree_models.schema.fields import Schema


def reader_with_any_target(file: TableFile, schema: Schema) -> Reader:
    """It reads the target too, if any row has one. `schema` is a version's, as stored."""
    schema = with_names(schema, file.options.columns, file.options.ignore)
    with naming(file.name):
        fields = match_columns(schema, file.table.header, file.table.sparse).fields
        columns = [column for column, field in fields.items() if field == schema.target]
        has_target = any(_has_a_value(file, column) for column in columns)
    return Reader(file, schema, with_target=has_target)


def reads_target(reader: Reader, schema: Schema) -> bool:
    return schema.target in reader.fields.values()


def no_target_note(schema: Schema) -> str:
    name = schema.target.name
    return Message(
        f"No row has a {name}, so no error is measured. If it has another name, add ",
        Option("column", {"THEIRS": name}),
        ".",
    )


def _has_a_value(file: TableFile, column: str) -> bool:
    cells = (cell for block in file.blocks([column]) for cell in block.sound_cells(column))
    return not all(map(is_missing, cells))
