"""Load for some minutes, with a promotion every five seconds: failures, memory, and how fast the server follows.

python benchmarks/soak.py LISTINGS [MINUTES]
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from harness import open_registry, pricetree, print_table, scratch_registry
from listing_files import requests_from
from pricetree_models.store.archive import unpack
from pricetree_service.refs import Ref
from wrk_load import free_port, serve_command, serving

PATH = "/v1/models/city/predict"
DEFAULT_MINUTES = 10
SECONDS_BETWEEN_PROMOTIONS = 5
GIVE_UP_SECONDS = 30


def seconds_until_served(client, server, listing, version):
    started = time.perf_counter()
    while time.perf_counter() - started < GIVE_UP_SECONDS:
        answer = client.post(server.url + PATH, json=listing).json()
        if answer["version"] == version:
            break
        time.sleep(0.01)
    return time.perf_counter() - started


def soak_one_minute(server, listings, promote):
    """`promote` stores a new live version, and returns its number."""
    lags = []
    with ThreadPoolExecutor(1) as pool, httpx.Client(trust_env=False) as client:
        load = pool.submit(server.load, PATH, listings, seconds=60)
        while not load.done():
            lag = seconds_until_served(client, server, listings[0], promote())
            lags.append(lag)
            time.sleep(max(0, SECONDS_BETWEEN_PROMOTIONS - lag))
    result = load.result()
    return {
        "Requests a second": f"{result.requests_per_second:,.0f}",
        "p99, ms": f"{result.p99_milliseconds:.1f}",
        "Failed": result.failed,
        "Promotions": len(lags),
        "Slowest to follow, s": f"{max(lags):.2f}",
        "Memory, MB": f"{server.megabytes():.0f}",
    }


def main(file, minutes):
    with scratch_registry() as scratch:
        pricetree("train", file, "--name", "city")
        listings = requests_from(file).full
        versions = open_registry().versions
        archive = versions.fetch(Ref("city", 1)).archive
        card = unpack(archive).card

        def promote():
            return versions.add("city", card, archive, "soak", gate=lambda live, new: []).version

        port = free_port()
        no_access_log = {"PRICETREE_ACCESS_LOG": "false"}
        rows = []
        with serving(serve_command(port), port, scratch, PATH, listings[0], environment=no_access_log) as server:
            for minute in range(1, minutes + 1):
                rows.append({"Minute": minute} | soak_one_minute(server, listings, promote))
        print_table(rows)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    minutes = int(sys.argv[2]) if len(sys.argv) > 2 else DEFAULT_MINUTES
    main(Path(sys.argv[1]).resolve(), minutes)
