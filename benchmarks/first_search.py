#!/usr/bin/env python3
"""Times a first search, with its export, of a stand-in that enforces the site's published quotas.

cargo build --release -p tiara -p tiara-testkit
benchmarks/first_search.py ../shared/photos
"""

import argparse
import json
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from pathlib import Path

from common import environment
from latency import stand_in

OBJECTIVES = [["a dog on a surfboard"], ["--class", "zebra"]]


def row(binaries: Path, site: str, settings: dict[str, str], objective: list[str]) -> str:
    with tempfile.TemporaryDirectory() as home:
        command = [str(binaries / "tiara"), "search", *objective, "--source", site, "--json", "--out", f"{home}/best"]
        started = time.monotonic()
        ran = subprocess.run(command, check=True, env=environment(home) | settings, capture_output=True, text=True)
        seconds = time.monotonic() - started
    report = json.loads(ran.stdout)
    endpoint = settings[f"TIARA_SOURCES__{site.upper()}__BASE_URL"]
    with urllib.request.urlopen(urllib.parse.urljoin(endpoint, "/log")) as reply:
        log = json.load(reply)
    downloads = sum(request["kind"] == "image" for request in log)
    refused = sum(request["faulted"] for request in log)
    cells = [
        f"`{site}`",
        " ".join(objective),
        report["calls"],
        report["images"],
        downloads,
        refused,
        f"{seconds:.1f} s",
    ]
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection")
    parser.add_argument("--site", nargs="+", default=["openverse"])
    parser.add_argument("--latency-ms", type=int, default=200)
    parser.add_argument("--binaries", type=Path, default=Path("target/release"), help="holds tiara and stand-in")
    args = parser.parse_args()

    print("| Site | Objective | Calls | Images | Downloads | 429s | Time |\n|---|---|---|---|---|---|---|")
    for site in args.site:
        for objective in OBJECTIVES:
            with stand_in(args.binaries, site, args.collection, args.latency_ms, "--limits") as settings:
                print(row(args.binaries, site, settings, objective), flush=True)


if __name__ == "__main__":
    main()
