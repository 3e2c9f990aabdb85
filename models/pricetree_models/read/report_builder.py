"""Counts what becomes of every row and value that is read, and refuses a file of which too much is unreadable."""

import hashlib
from collections import Counter, defaultdict

import numpy as np

from pricetree_models.encode.batch import Batch
from pricetree_models.errors import BadFile, BadListing, Command, Fault, Message, Option, shown
from pricetree_models.read.read_report import ReadReport, Source, Tallies
from pricetree_models.read.reader import Reader
from pricetree_models.read.table_file import TableFile
from pricetree_models.schema.fields import Field, Schema

# With a larger share of unreadable values, the column has probably been misunderstood.
MAX_UNREADABLE = 0.2
# Stray delimiters hit some prices and not others, so a smaller share of broken rows already biases a model.
MAX_BROKEN = 0.05

_WHOLE_ROW = ""  # Stands for a field's name where a fault belongs to none.
_VALUE_PROBLEMS = {"invalid_value": "is unreadable or out of range", "half_a_position": "is half a position"}


class _FileCounts:
    """How much of one file could be read."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.rows_read = 0
        self.rows_used = 0
        self.values_used: Counter[str] = Counter()  # By field.
        self.faults: dict[str, list[str]] = defaultdict(list)  # A message for each, by field.

    def refuse_if_unreadable(self, schema: Schema, fields: dict[str, Field]) -> None:
        """`fields` is by column."""
        complaints = []
        for field, messages in self.faults.items():
            costs_the_row = field in (_WHOLE_ROW, schema.target.name)
            readable = self.rows_used if costs_the_row else self.values_used[field]
            total = readable + len(messages)
            limit = MAX_BROKEN if field == _WHOLE_ROW else MAX_UNREADABLE
            if len(messages) > limit * total:
                what = "rows are broken" if field == _WHOLE_ROW else f"values of {field} are unreadable"
                way_out = _way_out(schema, field, fields)
                complaints.append(Message(f"{len(messages):,} of {total:,} {what}, as in {messages[0]} ", way_out))
        if complaints:
            raise BadFile(f"{self.name}: ", Message.joining("\n", complaints))


def _way_out(schema: Schema, name: str, fields: dict[str, Field]) -> str:
    """For a field of which too much is unreadable."""
    columns = {field.name: column for column, field in fields.items()}
    if name == schema.target.name and schema.policy.target_is_price:
        as_table = Option("target", columns[name])
        return Message("Write one home's price for one night. To learn another amount, add ", as_table, ".")
    if name in (_WHOLE_ROW, schema.target.name):
        return "Mend the file."
    # Room types of a hotel's own, such as `Deluxe double`, are what listings call property types.
    if schema.by_name[name].choices and name in columns and "property_type" not in columns:
        mapping = Option("column", {columns[name]: "property_type"}, advised=True)
        return Message("To learn labels of your own, add ", mapping, ".")
    return Message("Mend them, or add ", Option("ignore", [name], advised=True), ".")


class ReportBuilder:
    """For one file after another. Rows are named by their number in the file that was begun last."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.rows_used = 0
        self._file = _FileCounts("")
        self._readers: list[Reader] = []
        self._sources: list[Source] = []
        self._rows_left_out = Tallies()
        self._values_left_out = Tallies()
        self._fields_with_values: set[str] = set()

    def begin_file(self, reader: Reader) -> None:
        self._readers.append(reader)
        self._file = _FileCounts(reader.file.name)

    def count_rows(self, rows_read: int, used: Batch) -> None:
        """`used` holds those of them that were not left out."""
        self._file.rows_read += rows_read
        self._file.rows_used += len(used)
        self.rows_used += len(used)
        given = np.count_nonzero(~np.isnan(used.values), axis=0).tolist()
        # Adding leaves out a field without values.
        self._file.values_used += Counter(dict(zip(self._schema.slots, given, strict=True)))

    def leave_out_broken(self, number: int, why: str) -> None:
        message = f"{self._where(number)}: {why}"
        self._rows_left_out.add("cannot be split into cells", message)
        self._file.faults[_WHOLE_ROW].append(message)

    def leave_out_for_target(self, number: int, target: object) -> None:
        """For one that is not `is_usable_target`."""
        field = self._schema.target
        where = self._where(number)
        if target is None:
            self._rows_left_out.add(self._no_target_reason, where)
        elif field.kind == "number" and isinstance(target, float):
            self._rows_left_out.add(f"{field.name} is zero, negative or out of range", f"{where}: {target:g}")
        else:
            self._rows_left_out.add(f"{field.name} is unreadable", f"{where}: {shown(target)}")
            self._file.faults[field.name].append(f"{where}: {shown(target)} is not {field.expects()}.")

    def leave_out_refused(self, number: int, error: BadListing) -> None:
        where = self._where(number)
        self._rows_left_out.add(_reason(error.faults[0]), f"{where}: {error}")
        for fault in error.faults:
            if fault.code in _VALUE_PROBLEMS:
                self._file.faults[str(fault.field)].append(f"{where}: {fault.message}")

    def leave_out_value(self, number: int, fault: Fault, value: object) -> None:
        """Its row is used without it."""
        where = self._where(number)
        self._values_left_out.add(_reason(fault), f"{where}: {shown(value)}")
        self._file.faults[str(fault.field)].append(f"{where}: {fault.message}")

    def end_file(self) -> None:
        """Raises BadFile if too much of it is unreadable, or no row was used."""
        counts = self._file
        counts.refuse_if_unreadable(self._schema, self._readers[-1].fields)
        if not counts.rows_used:
            raise BadFile(f"{counts.name}: ", self._why_no_rows())
        self._sources.append(source_of(self._readers[-1].file, counts.rows_read))
        self._fields_with_values.update(counts.values_used)

    def report(self, notes: list[str]) -> ReadReport:
        readers = self._readers
        fields_with_columns = {field.name for reader in readers for field in reader.fields.values()}
        empty = fields_with_columns - self._fields_with_values
        passed_over = dict.fromkeys(column for reader in readers for column in reader.passed_over)
        file_notes = []
        for reader in readers:
            file_notes += [f"{reader.file.name}: {note}" for note in (*reader.notes, *reader.file.totals_notes())]
        return ReadReport(
            files=self._sources,
            rows_read=sum(source.rows for source in self._sources),
            rows_used=self.rows_used,
            rows_left_out=self._rows_left_out.all(),
            values_left_out=self._values_left_out.all(),
            empty_fields=[name for name in self._schema.by_name if name in empty],
            columns_passed_over=list(passed_over),
            notes=[*notes, *file_notes],
        )

    def _where(self, number: int) -> str:
        return f"{self._file.name} row {number}"

    @property
    def _no_target_reason(self) -> str:
        return f"no {self._schema.target.name}"

    def _why_no_rows(self) -> str:
        for tally in self._rows_left_out.all():
            if tally.reason != self._no_target_reason:
                return f"no row can be used ({tally.reason}), as in {tally.examples[0]}"
        return Message(
            f"no row has a {self._schema.target.name}. Use a file that has some; ", Command("predict"), " needs none."
        )


def source_of(file: TableFile, rows: int) -> Source:
    with file.path.open("rb") as content:
        return Source(name=file.name, sha256=hashlib.file_digest(content, "sha256").hexdigest(), rows=rows)


def is_usable_target(field: Field, target: object) -> bool:
    if field.kind == "number":
        return isinstance(target, float) and field.minimum < target < field.maximum
    return isinstance(target, str)


def _reason(fault: Fault) -> str:
    if fault.code in _VALUE_PROBLEMS:
        return f"{fault.field} {_VALUE_PROBLEMS[fault.code]}"
    return fault.code.replace("_", " ")
