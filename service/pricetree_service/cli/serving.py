"""The commands for getting started and for serving: demo, sample and serve."""

import json
import os
import shlex
import socket
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from pricetree_models.errors import BadOption
from pricetree_service.cli.common import open_registry
from pricetree_service.cli.terminal import show
from pricetree_service.cli.training import train_one
from pricetree_service.refs import LIVE, Ref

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
        from pricetree_models.fit.job import Options
        from pricetree_models.read.options import ReadOptions
        from pricetree_models.read.sample import NOTE, sample_market, write_sample
        from pricetree_models.read.training import Wanted, read_dataset

        with tempfile.TemporaryDirectory() as folder:
            file = write_sample(Path(folder, "made-up-market.csv"), sample_market())
            dataset = read_dataset([str(file)], Wanted(), ReadOptions()).noting(NOTE)
        train_one(registry, dataset, DEMO, Options(currency="EUR"), None, as_json=False)
    if then_serve:
        _serve(registry, host, port, 1, False, DEMO)


@app.command()
def sample(
    file: Path,
    rows: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many listings.")] = 2_000,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other hosts in the same town.")] = 0,
) -> None:
    """Write the made-up sample market as CSV."""
    from pricetree_models.read.sample import NOTE, sample_market, write_sample

    if file.exists():
        raise BadOption(f"{file} exists already. Choose another name.")
    write_sample(file, sample_market(rows, seed))
    show(f"Wrote {rows:,} listings to {file}. {NOTE}")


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
    _serve(open_registry(), host, port, workers, allow_anonymous, None)


def _serve(
    registry: "Registry", host: str, port: int, workers: int, allow_anonymous: bool, featured: str | None
) -> None:
    import uvicorn

    from pricetree_service.api.corking import CorkedProtocol
    from pricetree_service.api.guard import is_loopback
    from pricetree_service.settings import load_settings

    if allow_anonymous:
        os.environ["PRICETREE_ALLOW_ANONYMOUS"] = "true"  # Workers are new processes.
    keyed = bool(registry.keys.all())
    if not (is_loopback(host) or keyed or load_settings().allow_anonymous):
        raise BadOption(
            f"Serving on {host} would open the models to the network. Create a key first with "
            "`pricetree keys create NAME`, or add --allow-anonymous."
        )
    _require_free(host, port)
    local = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "127.0.0.1"}.get(host, host)
    welcome = _welcome(registry, f"http://{f'[{local}]' if ':' in local else local}:{port}", keyed, featured)
    registry.database.close()
    threading.Thread(target=_when_listening, args=(local, port, welcome), daemon=True).start()
    with tempfile.TemporaryDirectory(prefix="pricetree-metrics-") as shared:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        uvicorn.run(
            "pricetree_service.api.app:from_environment",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=None,
            access_log=False,
            proxy_headers=False,  # A forwarded address must not pass for loopback.
            server_header=False,
            http=CorkedProtocol,
            ws="none",
            timeout_keep_alive=75,  # Longer than a load balancer's, which then never writes to a closed connection.
            timeout_graceful_shutdown=30,
        )


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise BadOption(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host."
        ) from error


def _welcome(registry: "Registry", url: str, keyed: bool, featured: str | None) -> str:
    live = [one for one in registry.versions.summaries() if LIVE in one.aliases]
    where = f"Serving at {url}/ with the API's docs at {url}/docs"
    if not live:
        return f"{where}\nNo model is live yet. One that you train is served at once."
    name = max(live, key=lambda one: (one.model == featured, one.created_at)).model
    card = registry.versions.details(Ref(name, LIVE))
    short = {
        field.name: card.example[field.name]
        for field in card.fields.fields
        if field.short and field.name in card.example
    }
    key = ' -H "Authorization: Bearer $PRICETREE_KEY"' * keyed
    body = shlex.quote(json.dumps(short or card.example))
    curl = f"curl -s {url}/v1/models/{quote(name)}/predict{key} -H 'Content-Type: application/json' -d {body}"
    return f"{where}\nTry:\n  {curl}"


def _when_listening(host: str, port: int, text: str) -> None:
    while True:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return show(text)
        time.sleep(0.05)
