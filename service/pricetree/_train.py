"""Training a version."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, Unpack, get_args, overload

from pricetree._arguments import DecimalMark, as_names, as_texts, read_options, require_between, require_choice
from pricetree._markets import Markets
from pricetree._messages import for_python, note, python_errors
from pricetree._model import Model
from pricetree._storing import Notes, open_trainer
from pricetree._tables import FilePath, as_locations
from pricetree_models.errors import BadOption
from pricetree_models.evaluate.gate.card_rules import baseline_finding
from pricetree_models.read.calendars.stays import PricePer
from pricetree_models.read.training_set import DatasetSpec
from pricetree_models.read.values.dates import DateOrder
from pricetree_service.option_values import MAX_SEED, parse_currency
from pricetree_service.training import TrainingRequest, fit_versions, promotion_for

_CALLERS_FRAME = 4  # A warning points past a helper, `train` and its decorator.
_UNNAMED = "unnamed"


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
def train(data: Any = None, *, name: str | None = None, per: None = None, **options: Unpack[TrainOptions]) -> Model: ...
@overload
def train(data: Any = None, *, name: str | None = None, per: str, **options: Unpack[TrainOptions]) -> Markets: ...
@python_errors()
def train(
    data: Any = None,
    *,
    name: str | None = None,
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
) -> Model | Markets:
    """Fits a price and a category model, and stores them as a new version of `name`.

    Without a name nothing is stored, and no registry is opened. The model's `store` can do that later.

    `data` is a frame, an Arrow table, a dict of columns, a list of dicts, a path, a URL, or a list of frames or paths.
    So is `calendar`, which has stays or prices by listing and date, and lets the model answer `calendar`.
    Either will do alone.
    The other arguments are the options of `pricetree train`. Those that it repeats are lists or dicts here, as in
    `columns={"nightly_rate": "price"}`, `ignore=["name"]` or `params={"max_depth": 3}`.

    A name's first version goes live. A later one does with `promote=True`, unless the gate objects: it then stays
    stored, and `Conflict` is raised. With `per`, there is a model for each value of that column, by name. If one
    market fails, the others are stored before `CannotTrain` is raised; without a name, it is only warned of.
    """
    require_between("seed", seed, 0, MAX_SEED)
    require_choice("date_order", date_order, get_args(DateOrder))
    require_choice("price_per", price_per, get_args(PricePer))
    promotion = promotion_for(promote, force)
    if promote and name is None:
        raise BadOption("promote=True needs a name to store the version under.")
    currency = parse_currency(currency)
    calendars = [] if calendar is None else as_locations(calendar, calendar_query, "calendar_query")
    if calendar_query is not None and not calendars:
        raise BadOption("calendar_query needs a database's URL in `calendar`.")
    request = TrainingRequest(
        name=_UNNAMED if name is None else name,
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
        scheduler=scheduler,
    )
    if name is None:
        models = _fit_only(request)
    else:
        with open_trainer() as trainer:
            models = list(map(Model._of, trainer.run(request, promotion)))
    for model in models:
        _tell_of(model)
    return Markets(models, request.name, per) if per else models[0]


def _fit_only(request: TrainingRequest) -> list[Model]:
    """To raise for one market's failure would lose the others, which are stored nowhere."""
    notes = Notes()
    models = fit_versions(request, notes, keep=lambda trained: Model(trained.archive, unstored=trained))
    if not models:
        notes.raise_if_unsuccessful()
    for failure in notes.failures:
        warnings.warn(for_python(failure), stacklevel=_CALLERS_FRAME)
    return models


def _tell_of(model: Model) -> None:
    for column in model._card.data.helpful_columns:
        note(column.advice())
    if finding := baseline_finding(model._card):
        warnings.warn(f"{model._ref}: {finding}", stacklevel=_CALLERS_FRAME)
