"""One loaded version."""

import html
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any, Required, TypedDict, TypeVar, Unpack, get_args, overload

import orjson
import polars as pl

from pricetree._arguments import DecimalMark, read_options, require_between, require_choice
from pricetree._listings import as_listing, is_listing, take_price, take_terms
from pricetree._messages import note, python_errors
from pricetree._tables import FilePath, as_table
from pricetree_models.errors import BadOption
from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.evaluate.monitor import Thresholds, evaluate_on_file
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.schema.fields import Task
from pricetree_models.schema.stay import read_stay, with_own_terms
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from pricetree_models.tables.calendar import Calendar
from pricetree_models.tables.explain import Explain
from pricetree_models.tables.job import Question, TableJob
from pricetree_models.tables.predict import Predict
from pricetree_models.tables.review import ReviewPrices
from pricetree_models.tables.writer import as_frame
from pricetree_service.option_values import MAX_COVERAGE, MIN_COVERAGE

Frame = TypeVar("Frame")
Answer = dict[str, Any]

_REPORT_STYLE = "width: 100%; height: 720px; border: 0; resize: vertical"


class PredictOptions(TypedDict, total=False):
    coverage: float
    ignore_unknown: bool
    query: str | None
    columns: Mapping[str, str] | None
    ignore: Iterable[str]
    encoding: str
    decimal: DecimalMark | None


class ExplainOptions(PredictOptions, total=False):
    target: Task | None
    percentiles: bool


class StayOptions(PredictOptions, total=False):
    start: Required[str | date]
    nights: Required[int]
    base_price: float | None
    rules: dict[str, Any] | None


class Model:
    """A version, as `pricetree.train` and `pricetree.load` return it.

    One listing is a dict of fields or a pandas row, and gets the keys of the HTTP route. A table is a frame, an Arrow
    table, a dict of columns, a list of dicts, a path or a URL, and gets the columns of the command, in order and as the
    same kind of table. A path or a URL gets a Polars frame. A bad listing raises `BadListing`, while a table's bad row
    has its reason in `error`.

    `query`, `columns`, `ignore`, `encoding` and `decimal` say how a table is read, as the commands' options do.
    `ignore_unknown` lets a dict have names that are not fields. A table or its row always may.
    """

    def __init__(self, archive: bytes, name: str | None = None, version: int | None = None) -> None:
        self._archive = archive
        self._served = ServedModel(unpack(archive))
        self._card = self._served.version.card
        self.name: str = name or self._card.name
        self.version: int | None = version
        """Its number in the registry. One that was loaded from a file has none."""

    @property
    def card(self) -> Answer:
        """What the version says of itself: its `schema`, the `data` that it read, its `evaluation`, and more."""
        card: Answer = orjson.loads(self._card.published_json())
        return card

    @overload
    def predict(self, data: FilePath, **options: Unpack[PredictOptions]) -> pl.DataFrame: ...
    @overload
    def predict(self, data: Mapping[str, Any], **options: Unpack[PredictOptions]) -> Answer: ...
    @overload
    def predict(self, data: Sequence[Mapping[str, Any]], **options: Unpack[PredictOptions]) -> list[Answer]: ...
    @overload
    def predict(self, data: Frame, **options: Unpack[PredictOptions]) -> Frame: ...
    @python_errors()
    def predict(
        self,
        data: Any,
        *,
        coverage: float = COVERAGE,
        ignore_unknown: bool = False,
        query: str | None = None,
        columns: Mapping[str, str] | None = None,
        ignore: Iterable[str] = (),
        encoding: str = "utf-8",
        decimal: DecimalMark | None = None,
    ) -> Any:
        """The nightly price, the range that holds the share `coverage` of such listings, and the category."""
        coverage = _checked_coverage(coverage)
        if is_listing(data, self._card.fields):
            listing = as_listing(data, ignore_unknown, columns, ignore)
            return self._named(self._served.predict(listing.values, listing.ignore_unknown, coverage))
        options = read_options(columns, ignore, encoding, decimal)
        return self._ask(Predict(self._served, coverage), data, query, options)

    @overload
    def explain(self, data: FilePath, **options: Unpack[ExplainOptions]) -> pl.DataFrame: ...
    @overload
    def explain(self, data: Mapping[str, Any], **options: Unpack[ExplainOptions]) -> Answer: ...
    @overload
    def explain(self, data: Sequence[Mapping[str, Any]], **options: Unpack[ExplainOptions]) -> list[Answer]: ...
    @overload
    def explain(self, data: Frame, **options: Unpack[ExplainOptions]) -> Frame: ...
    @python_errors()
    def explain(
        self,
        data: Any,
        *,
        target: Task | None = None,
        coverage: float = COVERAGE,
        percentiles: bool = False,
        ignore_unknown: bool = False,
        query: str | None = None,
        columns: Mapping[str, str] | None = None,
        ignore: Iterable[str] = (),
        encoding: str = "utf-8",
        decimal: DecimalMark | None = None,
    ) -> Any:
        """The prediction, with each field's part in it and a `sentence` for the host.

        One listing has the parts in `contributions` and in `groups`. A table has them in columns such as
        `amount_bedrooms` and `group_size`. Either kind adds up from `baseline` to the estimate.
        """
        require_choice("target", target, get_args(Task))
        coverage = _checked_coverage(coverage)
        if is_listing(data, self._card.fields):
            listing = as_listing(data, ignore_unknown, columns, ignore)
            priced = self._served.price_one(listing.values, listing.ignore_unknown, coverage, percentiles)
            return self._named(self._served.explain(priced, target))
        if percentiles:
            raise BadOption("Only one listing gets percentiles. For a table, coverage=0.5 gives the 25th and the 75th.")
        options = read_options(columns, ignore, encoding, decimal)
        return self._ask(Explain(self._served, coverage, target), data, query, options)

    @overload
    def review(self, data: FilePath, **options: Unpack[PredictOptions]) -> pl.DataFrame: ...
    @overload
    def review(self, data: Mapping[str, Any], **options: Unpack[PredictOptions]) -> Answer: ...
    @overload
    def review(self, data: Sequence[Mapping[str, Any]], **options: Unpack[PredictOptions]) -> list[Answer]: ...
    @overload
    def review(self, data: Frame, **options: Unpack[PredictOptions]) -> Frame: ...
    @python_errors()
    def review(
        self,
        data: Any,
        *,
        coverage: float = COVERAGE,
        ignore_unknown: bool = False,
        query: str | None = None,
        columns: Mapping[str, str] | None = None,
        ignore: Iterable[str] = (),
        encoding: str = "utf-8",
        decimal: DecimalMark | None = None,
    ) -> Any:
        """Whether each listing's own `price` is `under`, `fair` or `over` its range, and why."""
        coverage = _checked_coverage(coverage)
        if is_listing(data, self._card.fields):
            listing = as_listing(data, ignore_unknown, columns, ignore)
            asking_price = self._served.reviewer.read_price(take_price(listing.values, self._card))
            priced = self._served.price_one(listing.values, listing.ignore_unknown, coverage)
            return self._named(self._served.review(priced, asking_price))
        options = read_options(columns, ignore, encoding, decimal)
        return self._ask(ReviewPrices(self._served, coverage), data, query, options)

    @overload
    def calendar(self, data: FilePath, **options: Unpack[StayOptions]) -> pl.DataFrame: ...
    @overload
    def calendar(self, data: Mapping[str, Any], **options: Unpack[StayOptions]) -> Answer: ...
    @overload
    def calendar(self, data: Sequence[Mapping[str, Any]], **options: Unpack[StayOptions]) -> list[Answer]: ...
    @overload
    def calendar(self, data: Frame, **options: Unpack[StayOptions]) -> Frame: ...
    @python_errors()
    def calendar(
        self,
        data: Any,
        *,
        start: str | date,
        nights: int,
        base_price: float | None = None,
        rules: dict[str, Any] | None = None,
        coverage: float = COVERAGE,
        ignore_unknown: bool = False,
        query: str | None = None,
        columns: Mapping[str, str] | None = None,
        ignore: Iterable[str] = (),
        encoding: str = "utf-8",
        decimal: DecimalMark | None = None,
    ) -> Any:
        """The price of each night of a stay, from a version that was trained with a `calendar`.

        A table gets a row for each night of each listing, and a pandas index repeats to match. `base_price` stands in
        for the estimate of a typical night, and `rules` are the host's own, such as `{"min_price": 80}`. A table's
        columns such as `base_price` and `min_price` give each listing its own.
        """
        stay = read_stay(start, nights, base_price, rules)
        coverage = _checked_coverage(coverage)
        if is_listing(data, self._card.fields):
            listing = as_listing(data, ignore_unknown, columns, ignore)
            plan = self._served.stay_pricer.plan(with_own_terms(stay, take_terms(listing.values, self._card)))
            priced = self._served.price_one(listing.values, listing.ignore_unknown, coverage)
            return self._named(self._served.calendar(priced, plan))
        options = read_options(columns, ignore, encoding, decimal)
        return self._ask(Calendar(self._served, coverage, stay), data, query, options)

    @python_errors()
    def evaluate(
        self,
        data: Any,
        *,
        max_error: float | None = None,
        max_drift: float | None = None,
        query: str | None = None,
        columns: Mapping[str, str] | None = None,
        ignore: Iterable[str] = (),
        encoding: str = "utf-8",
        decimal: DecimalMark | None = None,
    ) -> Answer:
        """A table's `drift` from training and, if it has prices, the errors: the keys of `pricetree evaluate --json`.

        `exceeded` has a sentence for each of the two limits that is passed.
        """
        options = read_options(columns, ignore, encoding, decimal)
        location = as_table(data, query, self.name).location
        report = evaluate_on_file(self._served.version, location, options, thresholds=Thresholds(max_error, max_drift))
        return self._named(report.model_dump(mode="json"))

    def __repr__(self) -> str:
        ref = self.name if self.version is None else f"{self.name}:{self.version}"
        return f"<pricetree.Model {ref}, from {self._card.data.rows_used:,} rows>"

    def _repr_html_(self) -> str:
        """The report. A sandboxed frame keeps its styles from the notebook, and can run no script."""
        from pricetree_service.pages.report import render_report

        report = html.escape(render_report(self._served, self.name, self.version))
        return f'<iframe sandbox title="Pricetree report" style="{_REPORT_STYLE}" srcdoc="{report}"></iframe>'

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can be sent to other processes, as Dask and Spark do."""
        return Model, (self._archive, self.name, self.version)

    def _ask(self, question: Question, data: Any, query: str | None, options: ReadOptions) -> Any:
        """The command's rows, as the kind of table that `data` is."""
        table = as_table(data, query, self.name)
        if table.is_empty_list:
            return []
        types = question.column_types()
        needs_fields = not self._card.dates_only
        with open_reader(table.location, question.schema, options, question.reads_target, needs_fields) as reader:
            job = TableJob(question, reader)
            for message in job.opening_notes():
                note(message)
            frames = list(job.run(lambda answer: as_frame(answer.table, types)))
        job.require_an_answer()
        for message in reader.file.totals_notes():
            note(message)
        for finding in question.findings(job.totals.counts):
            note(finding)
        whole = pl.concat([pl.DataFrame(schema=types), *frames], rechunk=True)
        return table.give_back(whole, question.rows_each)

    def _named(self, answer: Mapping[str, Any]) -> Answer:
        return {"model": self.name, "version": self.version, **answer}


def _checked_coverage(coverage: float) -> float:
    require_between("coverage", coverage, MIN_COVERAGE, MAX_COVERAGE)
    return float(coverage)
