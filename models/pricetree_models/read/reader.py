"""A file seen through a schema."""

from collections.abc import Iterator
from contextlib import contextmanager

from pricetree_models.errors import BadFile, listed
from pricetree_models.read.cells import learn_conventions
from pricetree_models.read.files import Block, Chunk, TableFile, naming, open_file
from pricetree_models.read.matching import match_columns, require_column, with_names
from pricetree_models.read.options import ReadOptions
from pricetree_models.schema.fields import Schema


class Reader:
    """A file seen through a schema."""

    def __init__(self, file: TableFile, schema: Schema, with_target: bool) -> None:
        self.file = file
        with naming(file.name):
            columns = match_columns(schema, file.table.header, file.table.sparse)
            self.passed_over = columns.passed_over
            self.fields = {name: f for name, f in columns.fields.items() if with_target or f != schema.target}
            self._require(schema, with_target)
            sample = file.survey([name for name, field in self.fields.items() if field.kind == "number"])
            self.conventions = learn_conventions(
                schema, self.fields, sample, file.options.decimal, file.table.delimiter == ","
            )

    def blocks(self) -> Iterator[Block]:
        with naming(self.file.name):
            yield from self.file.columns(list(self.fields))

    def chunks(self) -> Iterator[Chunk]:
        return (block.parse(self.conventions) for block in self.blocks())

    def _require(self, schema: Schema, with_target: bool) -> None:
        header, target = self.file.table.header, schema.target.name
        found = f"Its columns are {listed(filter(None, header), 120)}."
        if "\0" in "".join(header):
            raise BadFile("The file is not UTF-8 text. Name its encoding, such as --encoding utf-16-le.")
        if with_target and schema.target not in self.fields.values():
            raise BadFile(f"The file has no {target} column. {found} Name the right one with --column THEIRS={target}.")
        if all(field == schema.target or field.kind == "key" for field in self.fields.values()):
            raise BadFile(
                f"No column is a field to predict from. {found} The fields are {listed(schema.by_name)}. "
                "Map one with --column THEIRS=OURS, or train on any table with --target COLUMN."
            )


@contextmanager
def open_reader(location: str, schema: Schema, options: ReadOptions, with_target: bool) -> Iterator[Reader]:
    """A file through a version's stored schema."""
    schema = with_names(schema, options.columns, options.ignore)
    with open_file(location, options, lambda name: schema.find(name) is not None) as file:
        for theirs in options.columns:
            require_column("--column", theirs, file.table.header)
        yield Reader(file, schema, with_target)
