"""From files to stored versions: all that `pricetree train` and `pricetree.train` do, but for parsing and printing."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pricetree_models.errors import BadOption, CannotTrain, Message, Option, PricetreeError
from pricetree_models.progress import Progress, no_progress
from pricetree_service.refs import require_name

if TYPE_CHECKING:
    from pricetree_models.fit.job import Trained
    from pricetree_models.fit.train_options import Options
    from pricetree_models.read.dataset import Dataset
    from pricetree_models.read.options import ReadOptions
    from pricetree_models.read.read_report import ReadReport
    from pricetree_models.read.sources.locations import Location
    from pricetree_models.read.training_set import DatasetSpec
    from pricetree_models.store.prior import Prior
    from pricetree_service.promotion import Promotion
    from pricetree_service.registry import Registry
    from pricetree_service.registry.versions import AddResult

Kept = TypeVar("Kept")


@dataclass(frozen=True, kw_only=True)
class TrainingRequest:
    """The options of `train`, but for those of promotion."""

    name: str
    files: "Sequence[Location]"
    reading: "ReadOptions"
    spec: "DatasetSpec"
    currency: str | None
    bands: str | None
    seed: int
    algorithm: str
    price_algorithm: str | None
    category_algorithm: str | None
    params: dict[str, str]
    comparables: bool
    prior: str | None
    """A path, `none`, or None for the shipped one."""
    scheduler: str | None


@dataclass(frozen=True)
class Stored:
    trained: "Trained"
    added: "AddResult"

    @property
    def ref(self) -> str:
        return f"{self.trained.name}:{self.added.version}"

    @property
    def refusal(self) -> str | None:
        """What the gate said, if it objected."""
        objections = Message.joining(" ", self.added.objections)
        return Message(f"{self.ref} was stored, but not promoted. ", objections) if objections else None

    @property
    def warnings(self) -> list[str]:
        from pricetree_models.evaluate.gate.card_rules import baseline_finding

        finding = baseline_finding(self.trained.card)
        return [finding] if finding else []

    def outcome(self) -> dict[str, Any]:
        return {
            "model": self.trained.name,
            "version": self.added.version,
            "live": self.added.live,
            "objections": self.added.objections,
            "same_rows": self.added.same_rows,
            "warnings": self.warnings,
        }


class Watcher:
    """Is told how training goes. This one shows nothing."""

    def progress(self) -> AbstractContextManager[Progress]:
        return nullcontext(no_progress)

    def committing(self, registry: "Registry") -> AbstractContextManager[None]:
        """Surrounds the storing of a version and the call of `stored`."""
        return nullcontext()

    def announce(self, message: str) -> None:
        """Something that the user should know, though training goes on."""

    def split(self, report: "ReadReport", rows_without_market: int) -> None:
        """The rows have been parted into markets."""

    def stored(self, stored: Stored) -> None:
        """Once for each version."""

    def failed(self, name: str, error: PricetreeError) -> None:
        """One market's failure, which does not stop the others."""


@dataclass(frozen=True)
class Trainer:
    registry: "Registry"
    actor: str
    """Who the history says promoted a version."""
    watcher: Watcher

    def run(self, request: TrainingRequest, promotion: "Promotion") -> list[Stored]:
        """Stores one version, or one for each market that can be trained."""
        store = partial(self.store, promotion=promotion)
        return fit_versions(request, self.watcher, store, self.registry.versions.check_name)

    def store(self, trained: "Trained", promotion: "Promotion") -> Stored:
        from pricetree_service.promotion import add_version

        with self.watcher.committing(self.registry):
            stored = Stored(trained, add_version(self.registry, trained, self.actor, promotion))
            self.watcher.stored(stored)
        return stored


def fit_versions(
    request: TrainingRequest,
    watcher: Watcher,
    keep: "Callable[[Trained], Kept]",
    check_name: Callable[[str], object] = require_name,
) -> list[Kept]:
    """Hands each version to `keep` as soon as it is fitted. `check_name` can refuse its name before that."""
    from pricetree_models.fit.precompile import precompiling

    with precompiling():
        dataset = _read(request, watcher, check_name)

        # Imported only now, so that a bad file fails without the wait.
        from pricetree_models.fit.cluster import on_cluster

        options = _fit_options(request, dataset)
        with on_cluster(request.scheduler, watcher.announce):
            if not request.spec.per:
                return [keep(fit_one(dataset, request.name, options, watcher))]
            markets = _split(dataset, request.name, request.spec.per, watcher, check_name)
            return _fit_markets(markets, options, watcher, keep)


def fit_one(dataset: "Dataset", name: str, options: "Options", watcher: Watcher) -> "Trained":
    from pricetree_models.fit.job import train_and_pack

    with watcher.progress() as advance:
        return train_and_pack(dataset, name, options, advance)


def promotion_for(promote: bool, force: bool) -> "Promotion":
    if force and not promote:
        raise BadOption(
            Option("force", True), " only overrides the checks of ", Option("promote", True), ". Give both, or neither."
        )
    if not promote:
        return "if first"
    return "forced" if force else "gated"


def _read(request: TrainingRequest, watcher: Watcher, check_name: Callable[[str], object]) -> "Dataset":
    from pricetree_models.read.training_set import read_dataset

    if not (request.files or request.spec.calendars):
        raise BadOption("Give a file of listings or stays to train on, or ", Option("calendar"), ".")
    require_name(request.name)
    if not request.spec.per:
        check_name(request.name)
    with watcher.progress() as advance:
        return read_dataset(request.files, request.spec, request.reading, advance)


def _split(
    dataset: "Dataset", name: str, per: str, watcher: Watcher, check_name: Callable[[str], object]
) -> "dict[str, Dataset]":
    from pricetree_models.fit.per_market import split_markets

    markets, rows_without_market = split_markets(dataset, name, per)
    for market_name in markets:
        check_name(market_name)
    watcher.split(dataset.report, rows_without_market)
    if rows_without_market:
        watcher.announce(f"{rows_without_market:,} rows have no {per}, and are in no market.")
    return markets


def _fit_markets(
    markets: "dict[str, Dataset]", options: "Options", watcher: Watcher, keep: "Callable[[Trained], Kept]"
) -> list[Kept]:
    """In the order in which they finish."""
    from pricetree_models.fit.per_market import Failed, train_markets

    kept = []
    with watcher.progress() as advance:
        for result in train_markets(markets, options, advance):
            try:
                if isinstance(result, Failed):
                    raise CannotTrain(result.error)
                kept.append(keep(result))
            except PricetreeError as error:
                watcher.failed(result.name, error)
    return kept


def _fit_options(request: TrainingRequest, dataset: "Dataset") -> "Options":
    """They are checked here, so that a wrong setting is one error, and not one for each market."""
    from pricetree_models.fit.train_options import Options

    options = Options(
        currency=request.currency,
        bands=request.bands,
        seed=request.seed,
        algorithm=request.algorithm,
        price_algorithm=request.price_algorithm,
        category_algorithm=request.category_algorithm,
        params=request.params,
        comparables=request.comparables,
        prior=_read_prior(request.prior),
    )
    options.specs(dataset.schema.target.kind == "number")
    options.prior_for(dataset)
    if request.spec.increasing or request.spec.decreasing:
        options.require_directions()
    return options


def _read_prior(prior: str | None) -> "Prior | Literal['shipped', 'none']":
    from pricetree_models.store.prior_file import unpack_prior

    if prior is None:
        return "shipped"
    if prior.lower() == "none":
        return "none"
    try:
        packed = Path(prior).expanduser().read_bytes()
    except OSError as error:
        raise BadOption(f"{error.strerror}: {prior}") from error
    return unpack_prior(packed)
