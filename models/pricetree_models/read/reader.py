"""A file seen through a schema."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pricetree_models.errors import BadFile, Message, Option, listed, shown
from pricetree_models.read.blocks import Block, ParsedBlock
from pricetree_models.read.checks.calendar_as_listings import refuse_calendar
from pricetree_models.read.checks.log_prices import is_named_as_logarithm, logarithm_advice
from pricetree_models.read.checks.other_prices import refuse_other_prices
from pricetree_models.read.matching import (
    MatchedColumns,
    list_columns,
    match_columns,
    origin_notes,
    require_column,
    with_names,
)
from pricetree_models.read.names.guess_fields import guess_fields
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.row_dates import date_column
from pricetree_models.read.sources.locations import Location, Origin
from pricetree_models.read.table_file import TableFile, naming, open_file
from pricetree_models.read.values.cells import RequestParser, is_missing
from pricetree_models.read.values.conventions import Conventions, learn_conventions
from pricetree_models.read.values.currencies import currency_column
from pricetree_models.schema.fields import ROW_DATE, Schema

_MAX_FIELDS_NAMED = 6
_IDENTIFYING_ROLES = ("id", "host", "latitude", "longitude")


class Reader:
    """Matches a file's columns to fields, learns how it writes its values, and then streams its rows."""

    def __init__(
        self, file: TableFile, schema: Schema, with_target: bool, may_repeat: bool = False, needs_features: bool = True
    ) -> None:
        """With `may_repeat`, the file may be a calendar that is joined to its listings."""
        self.file = file
        table = file.table
        with naming(file.name):
            matched = _match(schema, file)
            self.passed_over = [column for column in matched.passed_over if column not in table.shown_parts]
            self.fields = {
                column: field for column, field in matched.fields.items() if with_target or field != schema.target
            }
            """By column name."""
            if file.origin is not Origin.HOMES:
                refuse_calendar(file, schema, self.fields, with_target and not may_repeat)
                self._require_usable_columns(schema, with_target, needs_features)
            if with_target:
                refuse_other_prices(schema, table, self.passed_over)
            self.conventions = self._conventions(schema)
        self.notes = [*table.notes, *origin_notes(self.fields), *self.conventions.notes]
        """How the file was understood."""
        self.currency_column = currency_column(schema, table.header) if with_target else None
        self.date_column = date_column(schema, self.passed_over, may_repeat) if with_target else None
        if self.date_column not in (None, ROW_DATE):
            self.notes.append(f"Read the day on which each price was seen from {shown(self.date_column)}.")
        self._other_columns = list(filter(None, [self.currency_column, self.date_column]))
        self.passed_over = [column for column in self.passed_over if column not in self._other_columns]

    def blocks(self, further: Sequence[str] = ()) -> Iterator[Block]:
        columns = dict.fromkeys([*self.fields, *self._other_columns, *further])
        identifying = [column for column, field in self.fields.items() if field.role in _IDENTIFYING_ROLES]
        with naming(self.file.name):
            yield from self.file.blocks(list(columns), identifying)

    def parsed_blocks(self) -> Iterator[ParsedBlock]:
        return (block.parse(self.conventions) for block in self.blocks())

    def _conventions(self, schema: Schema) -> Conventions:
        file = self.file
        if file.origin is Origin.REQUESTS:
            return Conventions({column: RequestParser(field) for column, field in self.fields.items()}, set(), [])
        sample = file.survey([column for column, field in self.fields.items() if field.kind == "number"])
        return learn_conventions(
            schema, self.fields, sample, file.options.decimal, file.table.delimiter, file.options.mixes_currencies
        )

    def _require_usable_columns(self, schema: Schema, with_target: bool, needs_features: bool) -> None:
        header = self.file.table.header
        if any("\0" in name for name in header):  # UTF-16 without a byte-order mark passes for UTF-8.
            raise BadFile("The file is not UTF-8. Name its encoding, such as ", Option("encoding", "utf-16-le"), ".")
        if with_target and schema.target not in self.fields.values():
            target = schema.target.name
            logarithms = list(filter(is_named_as_logarithm, header)) if schema.policy.target_is_price else []
            if logarithms:
                raise BadFile(f"The file has no {target} column. ", logarithm_advice(logarithms[0]))
            raise BadFile(f"The file has no {target} column. ", self._way_out(schema, [target]))
        has_features = any(field != schema.target and field.kind != "key" for field in self.fields.values())
        if needs_features and not has_features:
            features = [field.name for field in schema.fields if field.kind != "key"]
            raise BadFile("No column is a field to predict from. ", self._way_out(schema, features))

    def _way_out(self, schema: Schema, wanted: list[str]) -> Message:
        """Every unsure guess, if one of them is a wanted field."""
        unsure = guess_fields(schema, self.file.table).unsure
        if set(unsure.values()) & set(wanted):
            return Message("If this says what they mean, add ", Option("column", unsure, advised=True))
        return Message(
            f"None looks like {listed(wanted, _MAX_FIELDS_NAMED) or 'a feature'}. Name one with ",
            Option("column", {"THEIRS": wanted[0] if len(wanted) == 1 else "OURS"}),
            ", or train on any table with ",
            Option("target", "COLUMN"),
            f". Its columns are {list_columns(self.file.table.header)}.",
        )


@contextmanager
def open_reader(
    location: Location, schema: Schema, options: ReadOptions, with_target: bool, needs_features: bool = True
) -> Iterator[Reader]:
    """A file through a version's stored schema."""
    schema = with_names(schema, options.columns, options.ignore)
    with open_file(location, options, is_known=lambda name: schema.find(name) is not None) as file:
        for theirs in options.columns:
            require_column("column", theirs, file.table.header)
        yield Reader(file, schema, with_target, needs_features=needs_features)


def reader_with_any_target(file: TableFile, schema: Schema) -> Reader:
    """It reads the target too, if any row has one. `schema` is a version's, as stored."""
    schema = with_names(schema, file.options.columns, file.options.ignore)
    with naming(file.name):
        fields = _match(schema, file).fields
        columns = [column for column, field in fields.items() if field == schema.target]
        has_target = any(_has_a_value(file, column) for column in columns)
    return Reader(file, schema, with_target=has_target)


def _match(schema: Schema, file: TableFile) -> MatchedColumns:
    """A file that is priced may have other names than the one that was trained on. A request's are never guessed."""
    table = file.table
    guessed = {} if file.origin is Origin.REQUESTS else guess_fields(schema, table).sure
    # A record is no near miss, as `host` would be of `host_id`.
    header = [column for column in table.header if column not in table.records or schema.find(column)]
    return match_columns(replace(schema, columns=schema.columns | guessed), header, table.sparse)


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
