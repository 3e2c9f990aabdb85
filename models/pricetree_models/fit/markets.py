"""One version for each market in a dataset, side by side here or on a Dask cluster."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed, parallel_config

from pricetree_models.errors import BadOption, CannotTrain, PricetreeError
from pricetree_models.explain.advisor import Advisor
from pricetree_models.fit.job import Options, train
from pricetree_models.read.account import Tally
from pricetree_models.read.dataset import Dataset, Progress, no_progress
from pricetree_models.store.archive import pack, unpack
from pricetree_models.store.card import Card


@dataclass(frozen=True)
class Trained:
    name: str
    card: Card
    archive: bytes


@dataclass(frozen=True)
class Failed:
    name: str
    error: str


def split_markets(dataset: Dataset, name: str, per: str) -> tuple[dict[str, Dataset], int]:
    """Each market's rows under its model's name, and how many rows name no market."""
    found = dataset.schema.find(per)
    assert found is not None
    field, members = found[0], dict[str, list[float]]()
    for code, label in dataset.labels(field).items():
        members.setdefault(f"{name}-{slug(label)}", []).append(code)  # São Paulo and Sao Paulo are one market.
    if not members:
        raise CannotTrain(f"No row has a value for {field.name}, so there are no markets. Choose another --per.")
    markets = {}
    for market, codes in sorted(members.items()):
        part = dataset.take(np.flatnonzero(np.isin(dataset.values(field.name), codes)))
        others = [Tally(reason=f"of another {field.name}, or of none", count=len(dataset) - len(part))]
        changes = {"rows_used": len(part), "rows_left_out": [*others, *part.account.rows_left_out]}
        markets[market] = replace(part, account=part.account.model_copy(update=changes))
    return markets, int(np.isnan(dataset.values(field.name)).sum())


def slug(label: str) -> str:
    bare = "".join(char for char in unicodedata.normalize("NFKD", label.casefold()) if not unicodedata.combining(char))
    return "-".join(re.findall(r"\w+", unicodedata.normalize("NFC", bare)))[:60] or "unnamed"


def train_markets(
    markets: dict[str, Dataset], options: Options, progress: Progress, jobs: int = -1
) -> Iterator[Trained | Failed]:
    """As they finish, so that each can be stored at once. One that fails does not stop the others."""
    largest_first = sorted(markets.items(), key=lambda item: -len(item[1]))
    tasks = (delayed(_train_one)(dataset, name, options) for name, dataset in largest_first)
    progress("Training markets", 0, len(markets))
    for done, result in enumerate(Parallel(jobs, return_as="generator_unordered", batch_size=1)(tasks), 1):
        progress("Training markets", done, len(markets))
        yield result


def train_and_pack(
    dataset: Dataset, name: str, options: Options, progress: Progress = no_progress, jobs: int = -1
) -> Trained:
    version = train(dataset, name, options, progress, jobs)
    archive = pack(version)
    Advisor(unpack(archive)).warm()  # Only what loads and answers is stored; and a server finds its kernels compiled.
    return Trained(name, version.card, archive)


def _train_one(dataset: Dataset, name: str, options: Options) -> Trained | Failed:
    try:
        return train_and_pack(dataset, name, options, jobs=1)
    except Exception as error:
        return Failed(name, str(error) if isinstance(error, PricetreeError) else repr(error))


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Sends joblib's work to a Dask scheduler, if there is one."""
    if not scheduler:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise BadOption('--scheduler needs Dask. In a clone of Pricetree, run: pip install ".[dask]"') from None
    try:
        client = Client(scheduler, timeout=10)
        client.wait_for_workers(1, timeout=30)
    except (OSError, ValueError) as error:
        raise BadOption(f"No Dask scheduler with a worker answers at {scheduler}: {error}") from error
    with client, parallel_config(backend="dask"):
        yield
