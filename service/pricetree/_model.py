"""One version."""

import html
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import orjson
from pydantic_core import to_jsonable_python

from pricetree._arguments import DecimalMark, checked, read_options
from pricetree._listings import Request, as_listing, is_listing
from pricetree._messages import python_errors
from pricetree._questions import Answer, QuestionFor, Questions
from pricetree._storing import store_all
from pricetree._tables import as_table
from pricetree_models.errors import BadOption, shown
from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.evaluate.monitor import Thresholds, evaluate_on_file
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.locations import Location
from pricetree_models.read.sources.python_values import plain_value
from pricetree_models.schema.fields import Task
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from pricetree_models.store.insights import Method
from pricetree_models.tables.job import TableJob, open_job
from pricetree_service.api.routes.schemas import ComparablesParams, ImportanceParams, PathParams, WhatIfParams
from pricetree_service.refs import require_name

if TYPE_CHECKING:
    from pricetree_models.fit.job import Trained
    from pricetree_service.training import Stored

_REPORT_STYLE = "width: 100%; height: 720px; border: 0; resize: vertical"


class Model(Questions):
    """A version, as `train` and `load` return it. `Questions` says what a listing and a table are."""

    def __init__(
        self, archive: bytes, name: str | None = None, version: int | None = None, unstored: "Trained | None" = None
    ) -> None:
        self._archive = archive
        self._unstored = unstored
        self._served = ServedModel(unpack(archive))
        self._card = self._served.version.card
        self.name: str = name or self._card.name
        self.version: int | None = version
        """Its number in the registry. One that was loaded from a file, or is not stored, has none."""

    @property
    def card(self) -> Answer:
        """What the version says of itself: its `schema`, the `data` that it read, its `evaluation`, and more."""
        card: Answer = orjson.loads(self._card.published_json())
        return card

    @python_errors()
    def importances(self, *, method: Method = "shap", target: Task | None = None) -> Answer:
        """How much each field matters: by `shap`, by the splits' `gain`, or by `permutation` of held-out rows."""
        params = checked(ImportanceParams, method=method, target=target)
        return self._as_json(self._served.importances(params.target, params.method))

    @python_errors()
    def decision_path(
        self,
        listing: Any,
        *,
        target: Task | None = None,
        source: Literal["summary", "model"] = "summary",
        offset: int = 0,
        limit: int = 10,
        ignore_unknown: bool = False,
    ) -> Answer:
        """One listing's way through the summary tree, or through `limit` of the model's own trees from `offset` on."""
        params = checked(PathParams, target=target, source=source, offset=offset, limit=limit)
        priced = self._served.price_one(*self._one(listing, ignore_unknown))
        paths = self._served.decision_path(priced, params.target, params.source, params.offset, params.limit)
        return self._as_json(paths)

    @python_errors()
    def comparables(self, listing: Any, *, count: int = 5, ignore_unknown: bool = False) -> Answer:
        """The most similar training listings nearby. With `id` or `host_id`, the host's own are left out."""
        params = checked(ComparablesParams, count=count)
        return self._as_json(self._served.comparables(*self._one(listing, ignore_unknown), params.count))

    @python_errors()
    def what_if(
        self,
        listing: Any,
        changes: Sequence[Mapping[str, Any]],
        *,
        target: Task | None = None,
        coverage: float = COVERAGE,
        ignore_unknown: bool = False,
    ) -> Answer:
        """The estimate after each change on its own, such as `{"bedrooms": 3}` or `{"add_amenities": ["Pool"]}`.

        These are associations in the market, not causes.
        """
        params = checked(WhatIfParams, target=target, coverage=coverage)
        if not isinstance(changes, list | tuple):
            raise BadOption(f"changes must be a list such as [{{'bedrooms': 3}}], not {shown(changes)}.")
        priced = self._served.price_one(*self._one(listing, ignore_unknown), params.coverage)
        return self._as_json(self._served.what_if(priced, list(map(plain_value, changes)), params.target))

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

    @python_errors()
    def store(self, name: str, *, promote: bool = False, force: bool = False) -> "Model":
        """Stores a model that was trained without a name, just as `train` would have, and returns that version."""
        [stored] = store_all([self._to_store(name)], promote, force)
        return Model._of(stored)

    def __repr__(self) -> str:
        return f"<pricetree.Model {self._ref}, from {self._card.data.rows_used:,} rows>"

    def _repr_html_(self) -> str:
        """The report. A sandboxed frame keeps its styles from the notebook, and can run no script."""
        from pricetree_service.pages.report import render_report

        report = html.escape(render_report(self._served, self.name, self.version))
        return f'<iframe sandbox title="Pricetree report" style="{_REPORT_STYLE}" srcdoc="{report}"></iframe>'

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can be sent to other processes, as Dask and Spark do."""
        unstored = self._unstored
        if unstored and not self._card.comparables:  # The gate's rows hold single listings' prices.
            unstored = replace(unstored, held_out=None)
        return Model, (self._archive, self.name, self.version, unstored)

    @property
    def _ref(self) -> str:
        return self.name if self.version is None else f"{self.name}:{self.version}"

    @staticmethod
    def _of(stored: "Stored") -> "Model":
        return Model(stored.trained.archive, stored.trained.name, stored.added.version)

    def _to_store(self, name: str) -> "Trained":
        if self._unstored is None:
            raise BadOption("Only a model that was trained without a name can be stored.")
        return self._unstored.named(require_name(name))

    def _is_listing(self, data: Any) -> bool:
        return is_listing(data, self._card.fields)

    def _model_for(self, listing: Request) -> "Model":
        return self

    def _open_job(
        self, question_for: QuestionFor, location: Location, options: ReadOptions
    ) -> AbstractContextManager[TableJob]:
        return open_job(question_for(self._served), location, options)

    @property
    def _logged_name(self) -> str:
        return self.name

    def _one(self, listing: Any, ignore_unknown: bool) -> Request:
        if not self._is_listing(listing):
            raise BadOption("This question takes one listing, as a dict of fields or a pandas row, and no table.")
        return as_listing(listing, ignore_unknown)

    def _named(self, answer: Mapping[str, Any]) -> Answer:
        return {"model": self.name, "version": self.version, **answer}

    def _as_json(self, answer: Mapping[str, Any]) -> Answer:
        """For an answer that holds the version's own records, which become plain copies."""
        return self._named(to_jsonable_python(answer))
