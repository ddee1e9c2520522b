#!/usr/bin/env python3
"""Times default searches of a stand-in site with and without latency, on cold caches and with the limits lifted.

cargo build --release -p tiara -p tiara-testkit
benchmarks/latency.py ../shared/photos --site flickr openverse
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from common import environment


@contextmanager
def stand_in(binaries: Path, site: str, collection: str, latency_ms: int, *flags: str) -> Iterator[dict[str, str]]:
    """Yields the settings that point Tiara at it."""
    command = [str(binaries / "stand-in"), site, collection, "--latency-ms", str(latency_ms), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            settings = dict(line.strip().split("=", 1) for line in takewhile(str.strip, server.stdout))
            if not settings:
                raise SystemExit("the stand-in did not start")
            yield settings
        finally:
            server.kill()


def seconds_to_search(binaries: Path, site: str, settings: dict[str, str], target: str, seed: int) -> float:
    command = [str(binaries / "tiara"), "search", "--source", site, "--class", target, "--seed", str(seed), "--json"]
    with tempfile.TemporaryDirectory() as home:
        started = time.monotonic()
        ran = subprocess.run(command, check=False, env=environment(home) | settings, capture_output=True, text=True)
        seconds = time.monotonic() - started
    if ran.returncode or json.loads(ran.stdout)["stop_reason"] != "images":
        raise SystemExit(f"the search did not spend its images, so its time says nothing:\n{ran.stderr}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection")
    parser.add_argument("--site", nargs="+", default=["flickr"])
    parser.add_argument("--class", dest="target", default="sports car")
    parser.add_argument("--latency-ms", type=int, default=200)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--binaries", type=Path, default=Path("target/release"), help="holds tiara and stand-in")
    args = parser.parse_args()

    print(f"| Site | No latency | {args.latency_ms} ms | Ratio |\n|---|---|---|---|")
    for site in args.site:
        times: dict[int, list[float]] = {0: [], args.latency_ms: []}
        for seed in range(args.runs):
            for latency_ms, seconds in times.items():
                with stand_in(args.binaries, site, args.collection, latency_ms) as settings:
                    seconds.append(seconds_to_search(args.binaries, site, settings, args.target, seed))
        quick, slow = map(statistics.median, times.values())
        print(f"| `{site}` | {quick:.1f} s | {slow:.1f} s | {slow / quick:.2f} |", flush=True)


if __name__ == "__main__":
    main()
