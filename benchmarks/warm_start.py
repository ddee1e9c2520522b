#!/usr/bin/env python3
"""Measures the calls that a new objective saves by starting from ten unrelated searches.

benchmarks/warm_start.py target/release/tiara ../shared/photos ../shared/beds/coco

The collection's items must be the first of the bed, whose scores say how good the results are.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from common import environment

EARLIER = range(35, 1000, 100)
TARGETS = range(0, 1000, 100)
CALLS = (2, 10, 50)
TOP = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("tiara", "collection", "bed"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    ids = [json.loads(line)["id"] for line in (args.collection / "items.jsonl").read_text().splitlines()]
    names, truth = (args.bed / "objectives.txt").read_text().split(), np.load(args.bed / "scores.npy")[: len(ids)]

    with tempfile.TemporaryDirectory() as home:

        def tiara(*words: object) -> str:
            command, settings = [args.tiara, *map(str, words)], environment(home)
            return subprocess.run(command, env=settings, check=True, capture_output=True, text=True).stdout

        def search(target: int, *flags: object) -> Any:
            return json.loads(tiara("search", "--source", args.collection, "--class", target, "--json", *flags))

        def quality(target: int, *flags: object) -> float:
            report = search(target, "--top", TOP, *flags)
            # It must not teach the next one.
            tiara("delete", report["id"])
            scores = truth[:, names.index(f"class-{target}")]
            gains = scores - np.median(scores)
            return sum(gains[ids.index(hit["id"])] for hit in report["results"]) / np.sort(gains)[-TOP:].sum()

        for earlier in EARLIER:
            search(earlier, "--cold")
        print("| Calls | Cold | After ten other searches |\n|---|---|---|")
        for calls in CALLS:
            cold, warm = (
                np.mean([quality(t, "--calls", calls, *flags) for t in TARGETS]) for flags in (["--cold"], [])
            )
            print(f"| {calls} | {cold:.3f} | {warm:.3f} |", flush=True)


if __name__ == "__main__":
    main()
