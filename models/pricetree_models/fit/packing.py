"""A training job's result, ready for the registry."""

from dataclasses import dataclass, replace

from pricetree_models.evaluate.gate.held_out import HeldOut
from pricetree_models.fit.job import run_job
from pricetree_models.fit.train_options import Options
from pricetree_models.progress import Progress, no_progress
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.values.currencies import stated_currency
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import pack, unpack
from pricetree_models.store.card import Card


@dataclass(frozen=True)
class Trained:
    name: str
    card: Card
    archive: bytes
    held_out: HeldOut | None


def train_and_pack(
    dataset: Dataset, name: str, options: Options, progress: Progress = no_progress, jobs: int = -1
) -> Trained:
    options = replace(options, currency=stated_currency(dataset, options.currency))
    version, held_out = run_job(dataset, name, options, progress, jobs)
    archive = pack(version)
    # Only a version that loads and answers every question is stored. A server then also finds its kernels compiled.
    failures = ServedModel(unpack(archive)).warm()
    if failures:
        raise failures[0]
    return Trained(name, version.card, archive, held_out)
