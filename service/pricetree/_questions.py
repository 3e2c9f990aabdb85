"""The questions that take one listing or a table."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any, Required, TypedDict, TypeVar, Unpack, get_args, overload

import polars as pl

from pricetree._arguments import DecimalMark, checked_coverage, read_options, require_choice
from pricetree._listings import Request, as_listing, take_price, take_terms
from pricetree._messages import note, python_errors
from pricetree._tables import FilePath, as_table
from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.locations import Location
from pricetree_models.schema.fields import Task
from pricetree_models.schema.stay import read_stay, with_own_terms
from pricetree_models.served import ServedModel
from pricetree_models.tables.calendar import Calendar
from pricetree_models.tables.explain import Explain
from pricetree_models.tables.job import Question, TableJob
from pricetree_models.tables.predict import Predict
from pricetree_models.tables.review import ReviewPrices
from pricetree_models.tables.writer import as_frame

if TYPE_CHECKING:
    from pricetree._model import Model

Frame = TypeVar("Frame")
Answer = dict[str, Any]
QuestionFor = Callable[[ServedModel], Question]


class Options(TypedDict, total=False):
    coverage: float
    ignore_unknown: bool
    query: str | None
    columns: Mapping[str, str] | None
    ignore: Iterable[str]
    encoding: str
    decimal: DecimalMark | None


class PredictOptions(Options, total=False):
    percentiles: bool


class ExplainOptions(PredictOptions, total=False):
    target: Task | None


class StayOptions(Options, total=False):
    start: Required[str | date]
    nights: Required[int]
    base_price: float | None
    rules: dict[str, Any] | None


class Questions(ABC):
    """What a `Model` and `Markets` both answer.

    One listing is a dict of fields or a pandas row, and gets the keys of the HTTP route. A table is a frame, an Arrow
    table, a dict of columns, a list of dicts, a path or a URL, and gets the columns of the command, in order and as the
    same kind of table. A path or a URL gets a Polars frame. A bad listing raises `BadListing`, while a table's bad row
    has its reason in `error`.

    `query`, `columns`, `ignore`, `encoding` and `decimal` say how a table is read, as the commands' options do.
    `ignore_unknown` lets a dict have names that are not fields. A table or its row always may.
    """

    @abstractmethod
    def _is_listing(self, data: Any) -> bool: ...

    @abstractmethod
    def _model_for(self, listing: Request) -> "Model": ...

    @abstractmethod
    def _open_job(
        self, question_for: QuestionFor, location: Location, options: ReadOptions
    ) -> AbstractContextManager[TableJob]: ...

    @property
    def _logged_name(self) -> str | None:
        """Whose traffic a prediction log gives."""
        return None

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
        percentiles: bool = False,
        ignore_unknown: bool = False,
        query: str | None = None,
        columns: Mapping[str, str] | None = None,
        ignore: Iterable[str] = (),
        encoding: str = "utf-8",
        decimal: DecimalMark | None = None,
    ) -> Any:
        """The nightly price, the range that holds the share `coverage` of such listings, and the category.

        `percentiles` adds the 25th, 50th, 75th and 90th, which a table has in columns such as `percentile_25`.
        """
        coverage = checked_coverage(coverage)
        if self._is_listing(data):
            listing = as_listing(data, ignore_unknown, columns, ignore)
            model = self._model_for(listing)
            return model._named(model._served.predict(listing.values, listing.ignore_unknown, coverage, percentiles))
        options = read_options(columns, ignore, encoding, decimal)
        return self._ask(partial(Predict, coverage=coverage, percentiles=percentiles), data, query, options)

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
        coverage = checked_coverage(coverage)
        if self._is_listing(data):
            listing = as_listing(data, ignore_unknown, columns, ignore)
            model = self._model_for(listing)
            priced = model._served.price_one(listing.values, listing.ignore_unknown, coverage, percentiles)
            return model._named(model._served.explain(priced, target))
        options = read_options(columns, ignore, encoding, decimal)
        return self._ask(
            partial(Explain, coverage=coverage, target=target, percentiles=percentiles), data, query, options
        )

    @overload
    def review(self, data: FilePath, **options: Unpack[Options]) -> pl.DataFrame: ...
    @overload
    def review(self, data: Mapping[str, Any], **options: Unpack[Options]) -> Answer: ...
    @overload
    def review(self, data: Sequence[Mapping[str, Any]], **options: Unpack[Options]) -> list[Answer]: ...
    @overload
    def review(self, data: Frame, **options: Unpack[Options]) -> Frame: ...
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
        coverage = checked_coverage(coverage)
        if self._is_listing(data):
            listing = as_listing(data, ignore_unknown, columns, ignore)
            model = self._model_for(listing)
            asking_price = model._served.reviewer.read_price(take_price(listing.values, model._card))
            priced = model._served.price_one(listing.values, listing.ignore_unknown, coverage)
            return model._named(model._served.review(priced, asking_price))
        options = read_options(columns, ignore, encoding, decimal)
        return self._ask(partial(ReviewPrices, coverage=coverage), data, query, options)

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
        coverage = checked_coverage(coverage)
        if self._is_listing(data):
            listing = as_listing(data, ignore_unknown, columns, ignore)
            model = self._model_for(listing)
            plan = model._served.stay_pricer.plan(with_own_terms(stay, take_terms(listing.values, model._card)))
            priced = model._served.price_one(listing.values, listing.ignore_unknown, coverage)
            return model._named(model._served.calendar(priced, plan))
        options = read_options(columns, ignore, encoding, decimal)
        return self._ask(partial(Calendar, coverage=coverage, stay=stay), data, query, options)

    def _ask(self, question_for: QuestionFor, data: Any, query: str | None, options: ReadOptions) -> Any:
        """The command's rows, as the kind of table that `data` is."""
        table = as_table(data, query, self._logged_name)
        if table.is_empty_list:
            return []
        with self._open_job(question_for, table.location, options) as job:
            for message in job.opening_notes():
                note(message)
            types = job.question.column_types()
            frames = list(job.run(lambda answer: as_frame(answer.table, types)))
        job.require_an_answer()
        for message in job.closing_notes():
            note(message)
        whole = pl.concat([pl.DataFrame(schema=types), *frames], rechunk=True)
        return table.give_back(whole, job.question.rows_each)
