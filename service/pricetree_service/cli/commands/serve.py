"""The commands for getting started and for serving: demo, sample and serve."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pricetree_models.errors import BadOption
from pricetree_service.cli.output.files import atomic_write
from pricetree_service.cli.output.terminal import show
from pricetree_service.cli.output.training import VersionDisplay
from pricetree_service.registry_access import current_user, open_registry
from pricetree_service.training import Trainer, fit_one

if TYPE_CHECKING:
    from pricetree_service.registry import Registry

app = typer.Typer()

DEMO = "demo"
Host = Annotated[str, typer.Option(help="Any but a loopback address needs a key, or --allow-anonymous.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]


@app.command()
def demo(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    then_serve: Annotated[bool, typer.Option("--serve/--no-serve", help="Serve it afterwards.")] = True,
) -> None:
    """Train on a made-up sample market, then serve it."""
    registry = open_registry()
    if not any(model.name == DEMO for model in registry.versions.models()):
        _train_demo(registry)
    if then_serve:
        from pricetree_service.api.server import run

        run(registry, host, port, announce=show, featured_model=DEMO)


def _train_demo(registry: "Registry") -> None:
    from pricetree_models.fit.precompile import precompiling
    from pricetree_models.fit.train_options import Options
    from pricetree_models.read.options import ReadOptions
    from pricetree_models.read.training_set import DatasetSpec, read_dataset
    from pricetree_models.sample import NOTE, sample_market, write_sample
    from pricetree_models.sample_calendar import write_calendar

    trainer = Trainer(registry, current_user(), VersionDisplay(as_json=False))
    with precompiling(), tempfile.TemporaryDirectory() as folder:
        listings = sample_market()
        file = write_sample(Path(folder, "made-up-market.csv"), listings)
        calendar = write_calendar(Path(folder, "made-up-calendar.csv"), listings)
        dataset = read_dataset([str(file)], DatasetSpec(calendars=[str(calendar)]), ReadOptions())
        trained = fit_one(dataset.noting(NOTE), DEMO, Options(currency="EUR"), trainer.watcher)
        trainer.store(trained, promotion="if first")


@app.command()
def sample(
    file: Path,
    rows: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many listings.")] = 2_000,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other hosts in the same town.")] = 0,
    calendar: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a year of nightly prices too.")] = None,
) -> None:
    """Write the made-up sample market as CSV."""
    from pricetree_models.sample import NOTE, sample_market, write_csv
    from pricetree_models.sample_calendar import write_calendar_csv

    for path in filter(None, [file, calendar]):
        if path.exists():
            raise BadOption(f"{path} exists already. Choose another name.")
    if calendar and calendar.resolve() == file.resolve():
        raise BadOption(f"--calendar {calendar} is the listings' file too. Choose another name.")
    listings = sample_market(rows, seed)
    with atomic_write(file) as out:
        write_csv(out, listings)
    written = f"{rows:,} listings to {file}"
    if calendar:
        with atomic_write(calendar) as out:
            write_calendar_csv(out, listings, seed)
        written += f", and their nightly prices to {calendar}"
    show(f"Wrote {written}. {NOTE}")


@app.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes; one for each core.")] = 1,
    allow_anonymous: Annotated[
        bool, typer.Option("--allow-anonymous", help="Let anyone read, until a key is created.")
    ] = False,
) -> None:
    """Serve every model in the registry."""
    from pricetree_service.api.server import run

    run(open_registry(), host, port, announce=show, workers=workers, allow_anonymous=allow_anonymous)
