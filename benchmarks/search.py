#!/usr/bin/env python3
"""Times a search of a collection with 16 steps in flight, and shows where its CPU goes (Linux only).

benchmarks/search.py target/release/tiara ../shared/photos
"""

import argparse
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO

from common import environment

SCORING_THREADS = ("decoder", "model", "rten-0")


def first_score(progress: IO[str], started: float) -> float:
    return min(time.monotonic() - started for line in progress if "best " in line and "best -" not in line)


def note_threads(process: int, seconds: dict[str, tuple[str, float]]) -> None:
    with suppress(OSError):
        for thread in Path(f"/proc/{process}/task").iterdir():
            nanoseconds = int((thread / "schedstat").read_text().split()[0])
            seconds[thread.name] = ((thread / "comm").read_text().strip(), nanoseconds / 1e9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiara")
    parser.add_argument("collection")
    args = parser.parse_args()
    search = [args.tiara, "search", "--source", args.collection, "--class", "airliner", "--window", "16"]

    with tempfile.TemporaryDirectory() as home, ThreadPoolExecutor() as reader:
        settings = environment(home)
        # This leaves the models and the tag vectors cached, and no features.
        for command in (search, [args.tiara, "cache", "clear", "features"]):
            subprocess.run(command, env=settings, check=True, capture_output=True)
        threads: dict[str, tuple[str, float]] = {}
        before, started = os.times(), time.monotonic()
        with subprocess.Popen(
            search, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as run:
            assert run.stderr
            first = reader.submit(first_score, run.stderr, started)
            while run.poll() is None:
                note_threads(run.pid, threads)
                time.sleep(0.05)
            elapsed, after, first_seconds = time.monotonic() - started, os.times(), first.result()

    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    scoring = sum(seconds for name, seconds in threads.values() if name in SCORING_THREADS)
    print(f"first score after {first_seconds:.2f} s, and the last after {elapsed:.1f} s")
    print(f"{cpu / elapsed:.2f} cores busy, with {scoring / cpu:.1%} of the CPU in decoding and the model")


if __name__ == "__main__":
    main()
