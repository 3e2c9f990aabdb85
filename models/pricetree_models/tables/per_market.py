"""A table of several markets: a question that sends each row on to its own market's question."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadArchive, BadFile, BadListing, BadOption, Message, NoCalendar, PricetreeError
from pricetree_models.read.blocks import Block
from pricetree_models.read.formats.raw_table import BLOCK_ROWS
from pricetree_models.read.matching import require_column, with_names
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import Reader
from pricetree_models.read.sources.locations import Location
from pricetree_models.read.table_file import TableFile, naming, open_file
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.schema.columns import Cells, Coded, as_coded, concatenate, take
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import name_key
from pricetree_models.served import ServedModel
from pricetree_models.tables.job import Answer, Question, TableJob
from pricetree_models.tables.markets import Router
from pricetree_models.wording import columns_passed_over

Load = Callable[[str], tuple[str, ServedModel]]
"""From a market's name to its version's ref and that version."""

MODEL = "model"
"""The column that says which version answered."""

# A market's part of a block has a fixed cost, as of a few hundred rows. So many markets get larger blocks.
_ROWS_PER_MARKET = 500
_MAX_BLOCK_ROWS = 20_000  # Bounds the memory.
_MAX_MARKETS_IN_WORKERS = 16  # Each process would hold them all, at some 10 MB each. Threads share them.


class _Market(NamedTuple):
    ref: str
    question: Question
    conventions: Conventions


class _Part(NamedTuple):
    """The answer for some of a block's rows."""

    places: Array
    ref: str | None
    """None for the rows that no market answers."""
    answer: Answer


@contextmanager
def open_markets_job(
    question_for: Callable[[ServedModel], Question],
    router: Router,
    load: Load,
    location: Location,
    options: ReadOptions,
) -> Iterator[TableJob]:
    """Only the markets that the table names are loaded. One that cannot answer fails its own rows, and no others."""
    named_columns = set(map(name_key, [router.per, *options.columns]))
    options = replace(options, mixes_currencies=True)
    with open_file(location, options, lambda name: name_key(name) in named_columns or bool(LISTING.find(name))) as file:
        for theirs in options.columns:
            require_column("column", theirs, file.table.header)
        labels = _label_conventions(router, file)
        questions: dict[str, tuple[str, Question]] = {}
        failures: dict[str, PricetreeError] = {}
        for name in _markets_in(file, router, labels):
            try:
                ref, model = load(name)
                questions[name] = ref, question_for(model)
            except (BadArchive, BadListing, BadOption, NoCalendar) as error:
                failures[name] = error
        if not questions:
            raise next(iter(failures.values()))

        readers = _readers(file, [question for _, question in questions.values()])
        markets = {
            name: _Market(ref, question, reader.conventions)
            for (name, (ref, question)), reader in zip(questions.items(), readers, strict=True)
        }
        reasons = {name: f"{name} cannot answer. {error}" for name, error in failures.items()}
        yield TableJob(PerMarket(router, labels, markets, reasons, readers), readers[0])


def _label_conventions(router: Router, file: TableFile) -> Conventions:
    with naming(file.name):
        parsers = router.parsers(file.table.header, file.options.columns, file.table.sparse)
    if not parsers:
        require_column("per", router.per, file.table.header)
    return Conventions(parsers, set(), [])


def _labels(block: Block, labels: Conventions) -> Coded:
    """Its values have a last one for the rows without a label, so that MISSING_CODE picks that."""
    [cells] = block.parse(labels).columns.values()
    coded = as_coded(cells)
    return Coded(coded.codes, [*coded.values, None])


def _markets_in(file: TableFile, router: Router, labels: Conventions) -> list[str]:
    """A first pass, since the answer's columns must be known before its first row. A table of no rows has them all."""
    found = set()
    first_label: list[Any] = []
    with naming(file.name):
        for block in file.blocks(list(labels.parsers)):
            coded = _labels(block, labels)
            first_label = first_label or coded.tolist()[:1]
            for label in take(coded.values, np.unique(coded.codes)):
                with suppress(BadListing):
                    found.add(router.market_of(label))
    if first_label and not found:
        try:
            router.market_of(first_label[0])
        except BadListing as error:
            raise BadFile(f"No listing is in a market that has a model. The first: {error}") from None
    return sorted(found) or router.markets


def _readers(file: TableFile, questions: list[Question]) -> list[Reader]:
    """One for each question. Those of one schema share theirs, since each surveys the file."""
    schemas = [question.schema for question in questions]
    readers: list[Reader] = []
    for question in questions:
        first = schemas.index(question.schema)
        if first < len(readers):
            readers.append(readers[first])
        else:
            schema = with_names(question.schema, file.options.columns, file.options.ignore)
            readers.append(Reader(file, schema, question.reads_target, needs_features=question.needs_features))
    return readers


class PerMarket(Question):
    """Its columns are those of all the markets, and `model`. Its counts are by a market's ref and that one's key."""

    def __init__(
        self,
        router: Router,
        labels: Conventions,
        markets: dict[str, _Market],
        failures: dict[str, str],
        readers: list[Reader],
    ) -> None:
        """`markets` and `failures` are by name."""
        self._first = next(iter(markets.values()))
        first = self._first.question
        super().__init__(first.model, first.coverage)
        self.doing = first.doing
        self.done = first.done
        self.rows_each = first.rows_each
        is_few = len(markets) <= _MAX_MARKETS_IN_WORKERS
        self.min_bytes_for_workers = first.min_bytes_for_workers if is_few else sys.maxsize
        self._router = router
        self._labels = labels
        self._markets = markets
        self._failures = failures
        self._types = _all_columns([market.question.column_types() for market in markets.values()]) | {MODEL: str}
        read = (column for reader in readers for column in (*reader.fields, reader.currency_column) if column)
        self._columns = list(dict.fromkeys([*labels.parsers, *read]))
        self._notes = list(dict.fromkeys(note for reader in readers for note in reader.notes))

    def column_types(self) -> dict[str, type]:
        return self._types

    def opening_notes(self, reader: Reader) -> list[str]:
        passed_over = [column for column in reader.passed_over if column not in self._columns]
        return [columns_passed_over(passed_over), *self._notes] if passed_over else self._notes

    def blocks(self, reader: Reader) -> Iterator[Block]:
        # It is the answer's rows that take the memory.
        wanted = min(_ROWS_PER_MARKET * len(self._markets), _MAX_BLOCK_ROWS // self.rows_each)
        max_rows = max(wanted, self._first.question.max_block_rows or BLOCK_ROWS)
        group: list[Block] = []
        for block in reader.blocks(self._columns):
            for part in block.parts(max_rows) if len(block.numbers) > max_rows else [block]:
                if sum(len(one.numbers) for one in (*group, part)) > max_rows:
                    yield _joined(group)
                    group = []
                group.append(part)
        if group:
            yield _joined(group)

    def answer(self, block: Block, conventions: Conventions) -> Answer:
        """Each market has `conventions` of its own."""
        places_of, reasons = self._route(block)
        parts = []
        for name, places in places_of.items():
            ref, question, own_conventions = self._markets[name]
            parts.append(_Part(places, ref, question.answer(block.take(places), own_conventions)))
        if reasons:
            parts.append(self._refuse(block, reasons))
        return self._in_order(parts)

    def findings(self, counts: Counter[str]) -> list[str]:
        counts_of: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for key, count in counts.items():
            ref, _, own_key = key.partition(" ")
            counts_of[ref][own_key] = count
        markets = self._markets.values()
        return [Message(f"{ref}: ", text) for ref, question, _ in markets for text in question.findings(counts_of[ref])]

    def _route(self, block: Block) -> tuple[dict[str, Array], dict[int, str]]:
        """Each market's places in the block, and by place why the other rows have no market."""
        labels = _labels(block, self._labels)
        codes_of = defaultdict(list)
        reason_of = {}
        for code in np.unique(labels.codes).tolist():
            try:
                name = self._router.market_of(labels.values[code])
            except BadListing as error:
                reason_of[code] = str(error)
                continue
            if name in self._markets:
                codes_of[name].append(code)
            else:
                reason_of[code] = self._failures[name]
        places_of = {name: np.flatnonzero(np.isin(labels.codes, codes)) for name, codes in codes_of.items()}
        others = np.flatnonzero(np.isin(labels.codes, list(reason_of))).tolist()
        return places_of, {place: block.broken.get(place) or reason_of[labels.codes[place]] for place in others}

    def _refuse(self, block: Block, reasons: dict[int, str]) -> _Part:
        """Any question knows how to answer a broken row. It needs only the row's id."""
        _, question, conventions = self._first
        places = np.array(list(reasons))
        rows = block.take(places)
        ids = {name: rows.columns[name] for name, parser in conventions.parsers.items() if parser.field.role == "id"}
        columns = dict.fromkeys(rows.columns, Coded.all_missing(len(places))) | ids
        broken = Block(rows.numbers, columns, dict(enumerate(reasons.values())))
        return _Part(places, None, question.answer(broken, conventions))

    def _in_order(self, parts: list[_Part]) -> Answer:
        listing_order = np.argsort(np.concatenate([part.places for part in parts]))
        order = (self.rows_each * listing_order[:, None] + np.arange(self.rows_each)).ravel()
        table = {}
        for name, column_type in self._types.items():
            table[name] = take(concatenate([self._cells(part, name, column_type) for part in parts]), order)
        errors = {int(places[place]): error for places, _, answer in parts for place, error in answer.errors.items()}
        counts = {f"{ref} {key}": count for _, ref, answer in parts for key, count in answer.counts.items()}
        records = None if parts[0].answer.records is None else _records(parts, listing_order)
        return Answer(table, dict(sorted(errors.items())), Counter(counts), records)

    def _cells(self, part: _Part, name: str, column_type: type) -> Cells:
        """A market may lack another's column, such as that of a band."""
        rows = len(part.places) * self.rows_each
        if name == MODEL and part.ref:
            return Coded(np.zeros(rows, np.intp), [part.ref])
        if name in part.answer.table:
            return part.answer.table[name]
        return np.full(rows, np.nan) if column_type is float else Coded.all_missing(rows)


def _records(parts: list[_Part], order: Array) -> Iterator[object]:
    records: list[Any] = [(record, ref) for _, ref, answer in parts for record in answer.records or ()]
    for record, ref in take(records, order):
        yield record | {MODEL: ref}


def _all_columns(types: Sequence[dict[str, type]]) -> dict[str, type]:
    """One that only a later market has follows the same column as there, so that the bands stay together."""
    names: list[str] = []
    for own in types:
        place = 0
        for name in own:
            if name not in names:
                names.insert(place, name)
            place = names.index(name) + 1
    type_of = dict(chain.from_iterable(own.items() for own in types))
    return {name: type_of[name] for name in names}


def _joined(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    columns = {name: concatenate([block.columns[name] for block in blocks]) for name in blocks[0].columns}
    broken: dict[int, str] = {}
    start = 0
    for block in blocks:
        broken |= {start + place: reason for place, reason in block.broken.items()}
        start += len(block.numbers)
    return Block(np.concatenate([block.numbers for block in blocks]), columns, broken)
