"""Load for some minutes, with a promotion every five seconds: failures, memory, and how fast the server follows.

python benchmarks/soak.py LISTINGS [MINUTES]
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from common import PRICETREE, pricetree, print_table, scratch_registry
from load import free_port, serving
from pricetree_models.store.archive import unpack
from pricetree_service.refs import Ref
from pricetree_service.registry import Registry
from serving import listings_of

PATH = "/v1/models/city/predict"


def main(file, minutes):
    with scratch_registry() as scratch:
        pricetree("train", file, "--name", "city")
        registry, listings, port = Registry(os.environ["PRICETREE_DATABASE_URL"]), listings_of(file)[0], free_port()
        archive = registry.versions.fetch(Ref("city", 1)).archive
        card, lines = unpack(archive).card, []
        command, quiet = [*PRICETREE, "serve", "--port", str(port)], {"PRICETREE_ACCESS_LOG": "false"}
        with (
            serving(command, port, scratch, PATH, listings[0], environment=quiet) as server,
            ThreadPoolExecutor() as pool,
            httpx.Client(trust_env=False) as client,
        ):
            for minute in range(1, minutes + 1):
                load, lags = pool.submit(server.load, PATH, listings, 60), []
                while not load.done():
                    number = registry.versions.add("city", card, archive, "soak", gate=lambda *_: []).version
                    started = time.perf_counter()
                    while (
                        client.post(server.url + PATH, json=listings[0]).json()["version"] != number
                        and time.perf_counter() < started + 30
                    ):
                        time.sleep(0.01)
                    lags.append(time.perf_counter() - started)
                    time.sleep(max(0, 5 - lags[-1]))
                rate, p99, failed = load.result()
                lines.append(
                    [
                        minute,
                        f"{rate:,.0f}",
                        f"{p99:.1f}",
                        int(failed),
                        len(lags),
                        f"{max(lags):.2f}",
                        f"{server.megabytes():.0f}",
                    ]
                )
        print_table(
            ["Minute", "Requests a second", "p99, ms", "Failed", "Promotions", "Slowest to follow, s", "Memory, MB"],
            lines,
        )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 10)
