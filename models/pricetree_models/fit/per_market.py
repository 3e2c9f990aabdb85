"""One version for each market in a dataset, side by side here or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from joblib import delayed, parallel_config

from pricetree_models.errors import CannotTrain, Option, PricetreeError, listed, shown
from pricetree_models.fit.job import Trained, train_and_pack
from pricetree_models.fit.parallel import results_of
from pricetree_models.fit.train_options import Options
from pricetree_models.progress import Progress
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.read_report import Tally
from pricetree_models.schema.spelling import market_key
from pricetree_models.tables.markets import market_name

_LOST = "Its worker was lost, perhaps for want of memory, or its Dask scheduler was"


@dataclass(frozen=True)
class Failed:
    name: str
    error: str


def split_markets(dataset: Dataset, name: str, per: str) -> tuple[dict[str, Dataset], int]:
    """Each market's rows under its model's name, and how many rows name no market."""
    found = dataset.schema.find(per)
    assert found is not None
    field = found[0]
    labels_of_market: dict[str, dict[float, str]] = {}
    for code, label in dataset.labels(field).items():
        market = market_name(name, label)  # São Paulo and Sao Paulo are one market.
        labels_of_market.setdefault(market, {})[code] = label
    if not labels_of_market:
        raise CannotTrain(
            f"No row has a value for {field.name}, so there are no markets. Choose another ", Option("per"), "."
        )
    markets = {}
    for market, labels in sorted(labels_of_market.items()):
        if len(set(map(market_key, labels.values()))) > 1:
            raise CannotTrain(f"{listed(map(shown, labels.values()))} would share the model {market}. Rename one.")
        markets[market] = _market_of(dataset, field.name, labels)
    rows_without_market = int(np.count_nonzero(np.isnan(dataset.values(field.name))))
    return markets, rows_without_market


def _market_of(dataset: Dataset, field_name: str, labels: dict[float, str]) -> Dataset:
    """The rows that have one of these labels. Within their market, it tells nothing of the price."""
    rows = np.flatnonzero(np.isin(dataset.values(field_name), list(labels)))
    others = Tally(reason=f"of another {field_name}, or of none", count=len(dataset) - len(rows))
    market = dataset.keeping(rows, others).excluding([field_name])
    return replace(market, market_labels={field_name: list(labels.values())})


def train_markets(
    markets: dict[str, Dataset], options: Options, progress: Progress, jobs: int = -1
) -> Iterator[Trained | Failed]:
    """As they finish, so that each can be stored at once. One that fails does not stop the others."""
    # The largest first, so that no worker starts a long fit last.
    waiting = sorted(markets, key=lambda name: -len(markets[name]))

    def run(names: list[str]) -> Iterator[Trained | Failed]:
        tasks = (delayed(_train_one)(markets[name], name, options) for name in names)
        for result in results_of(tasks, jobs, in_order=False):
            waiting.remove(result.name)
            progress("Training markets", len(markets) - len(waiting), len(markets))
            yield result

    progress("Training markets", 0, len(markets))
    with suppress(Exception):  # A worker died, and took the pool with it. One at a time shows whose fault that was.
        yield from run(list(waiting))
    for name in list(waiting):
        try:
            yield from run([name])
        except Exception as error:
            yield Failed(name, f"{_LOST} ({type(error).__name__}).")


def _train_one(dataset: Dataset, name: str, options: Options) -> Trained | Failed:
    try:
        with parallel_config(backend="sequential"):  # The markets already fill the workers.
            return train_and_pack(dataset, name, options, jobs=1)
    except Exception as error:
        return Failed(name, error.message if isinstance(error, PricetreeError) else repr(error))
