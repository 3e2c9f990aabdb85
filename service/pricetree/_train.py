"""Training a version."""

import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any, TypedDict, Unpack, get_args, overload

from pricetree._arguments import DecimalMark, as_names, as_texts, read_options, require_between, require_choice
from pricetree._messages import note, python_errors
from pricetree._model import Model
from pricetree._tables import FilePath, as_locations
from pricetree_models.errors import BadOption, CannotTrain, Message, PricetreeError, listed
from pricetree_models.read.calendars.stays import PricePer
from pricetree_models.read.training_set import DatasetSpec
from pricetree_models.read.values.dates import DateOrder
from pricetree_service.errors import Conflict
from pricetree_service.option_values import MAX_SEED, parse_currency
from pricetree_service.registry_access import current_user, open_registry
from pricetree_service.training import Stored, Trainer, TrainingRequest, Watcher

_CALLERS_FRAME = 4  # A warning points past `_as_models`, `train` and its decorator.


class TrainOptions(TypedDict, total=False):
    currency: str | None
    promote: bool
    force: bool
    seed: int
    bands: int | str | None
    algorithm: str
    price_algorithm: str | None
    category_algorithm: str | None
    params: Mapping[str, object] | None
    comparables: bool
    prior: FilePath | None
    calendar: Any
    calendar_query: str | None
    date_order: DateOrder | None
    price_per: PricePer | None
    scheduler: str | None
    target: str | None
    features: Iterable[str]
    with_activity: bool
    increasing: Iterable[str]
    decreasing: Iterable[str]
    types: Mapping[str, str] | None
    query: str | None
    ignore: Iterable[str]
    columns: Mapping[str, str] | None
    encoding: str
    decimal: DecimalMark | None


@overload
def train(data: Any = None, *, name: str, per: None = None, **options: Unpack[TrainOptions]) -> Model: ...
@overload
def train(data: Any = None, *, name: str, per: str, **options: Unpack[TrainOptions]) -> dict[str, Model]: ...
@python_errors()
def train(
    data: Any = None,
    *,
    name: str,
    currency: str | None = None,
    promote: bool = False,
    force: bool = False,
    seed: int = 0,
    bands: int | str | None = None,
    algorithm: str = "auto",
    price_algorithm: str | None = None,
    category_algorithm: str | None = None,
    params: Mapping[str, object] | None = None,
    comparables: bool = True,
    prior: FilePath | None = None,
    calendar: Any = None,
    calendar_query: str | None = None,
    date_order: DateOrder | None = None,
    price_per: PricePer | None = None,
    per: str | None = None,
    scheduler: str | None = None,
    target: str | None = None,
    features: Iterable[str] = (),
    with_activity: bool = False,
    increasing: Iterable[str] = (),
    decreasing: Iterable[str] = (),
    types: Mapping[str, str] | None = None,
    query: str | None = None,
    ignore: Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    decimal: DecimalMark | None = None,
) -> Model | dict[str, Model]:
    """Fits a price and a category model, stores them as a new version of `name`, and returns that version.

    `data` is a frame, an Arrow table, a dict of columns, a list of dicts, a path, a URL, or a list of frames or paths.
    So is `calendar`, which has stays or prices by listing and date, and lets the model answer `calendar`.
    Either will do alone.
    The other arguments are the options of `pricetree train`. Those that it repeats are lists or dicts here, as in
    `columns={"nightly_rate": "price"}`, `ignore=["name"]` or `params={"max_depth": 3}`.

    A name's first version goes live. A later one does with `promote=True`, unless the gate objects: it then stays
    stored, and `Conflict` is raised. With `per`, there is a model for each value of that column, by name. If one
    market fails, the others are stored before `CannotTrain` is raised.
    """
    require_between("seed", seed, 0, MAX_SEED)
    require_choice("date_order", date_order, get_args(DateOrder))
    require_choice("price_per", price_per, get_args(PricePer))
    currency = parse_currency(currency)
    calendars = [] if calendar is None else as_locations(calendar, calendar_query, "calendar_query")
    if calendar_query is not None and not calendars:
        raise BadOption("calendar_query needs a database's URL in `calendar`.")
    request = TrainingRequest(
        name=name,
        files=[] if data is None else as_locations(data, query),
        reading=read_options(columns, ignore, encoding, decimal),
        spec=DatasetSpec(
            target=target,
            features=as_names(features),
            per=per,
            currency=currency,
            types=as_texts("types", types),
            calendars=calendars,
            date_order=date_order,
            price_per=price_per,
            with_activity=with_activity,
            increasing=as_names(increasing),
            decreasing=as_names(decreasing),
        ),
        currency=currency,
        bands=None if bands is None else str(bands),
        seed=int(seed),
        algorithm=algorithm,
        price_algorithm=price_algorithm,
        category_algorithm=category_algorithm,
        params=as_texts("params", params),
        comparables=comparables,
        prior=None if prior is None else os.fspath(prior),
        promote=promote,
        force=force,
        scheduler=scheduler,
    )
    watcher = _Notes()
    registry = open_registry()
    with closing(registry.database):
        versions = Trainer(registry, current_user(), watcher).run(request)
    models = _as_models(versions, watcher.failures)
    return models if per else models[name]


class _Notes(Watcher):
    def __init__(self) -> None:
        self.failures: list[str] = []

    def announce(self, message: str) -> None:
        note(message)

    def stored(self, stored: Stored) -> None:
        report = stored.trained.card.data
        note(f"Stored {stored.ref}, from {report.rows_used:,} of {report.rows_read:,} rows.")
        for column in report.helpful_columns:
            note(column.advice())

    def failed(self, name: str, error: PricetreeError) -> None:
        self.failures.append(Message(f"{name} failed. ", error.message))


def _as_models(versions: list[Stored], failures: list[str]) -> dict[str, Model]:
    """Raises wherever the command would exit with an error."""
    versions = sorted(versions, key=lambda stored: stored.ref)
    refusals = [stored.refusal for stored in versions if stored.refusal]
    if failures:
        stored_refs = listed(stored.ref for stored in versions) or "none"
        raise CannotTrain(Message.joining(" ", [*sorted(failures), *refusals, f"Stored: {stored_refs}."]))
    if refusals:
        raise Conflict(Message.joining(" ", refusals))
    models = {}
    for stored in versions:
        for warning in stored.warnings:
            warnings.warn(f"{stored.ref}: {warning}", stacklevel=_CALLERS_FRAME)
        models[stored.trained.name] = Model(stored.trained.archive, stored.trained.name, stored.added.version)
    return models
