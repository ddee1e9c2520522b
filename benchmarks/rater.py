#!/usr/bin/env python3
"""A simulated person rates 30 pictures at a real server. How many of the top 20 are then wanted?

The person wants the pictures that carry one label. They rate either what the page asks about, a round at a time, or
as many pictures drawn at random from those that the search has scored. All else is the same in the two runs.

cargo build --release
benchmarks/rater.py ../shared/photos
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc
from common import environment

sys.path.append(str(Path(__file__).resolve().parent.parent / "proto"))
messages, services = grpc.protos_and_services("tiara/v1/search.proto")

TARGETS = ["airplane", "bed", "boat", "bus", "cat", "dog", "elephant", "horse", "pizza", "train"]
RATINGS = 30
TOP = 20


class Server:
    def __init__(self, address: str, token: str) -> None:
        self.stub = services.SearchServiceStub(grpc.insecure_channel(address))
        self.metadata = [("authorization", f"Bearer {token}")]

    def call(self, method: str, **fields: Any) -> Any:
        return getattr(self.stub, method)(getattr(messages, f"{method}Request")(**fields), metadata=self.metadata)

    def at_rest(self, search: str) -> Any:
        """The search with all its pictures, once it has done what the ratings so far allow."""
        updates = self.call("WatchSearch", id=search)
        for update in updates:
            if update.search.state == messages.STATE_FAILED:
                raise SystemExit(update.search.message)
            if update.search.state != messages.STATE_RUNNING:
                break
        updates.cancel()
        return self.call("GetSearch", id=search, top=20_000)


@contextmanager
def serve(binary: Path, collection: Path, home: str) -> Iterator[Server]:
    settings = environment(home) | {"TIARA_ADMIN_TOKEN": os.urandom(16).hex(), "TIARA_LOG": "error"}
    settings["TIARA_SOURCES__PHOTOS__PATH"] = str(collection)
    command = [str(binary), "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            [address] = re.findall(r"127\.0\.0\.1:\d+", process.stdout.readline())
            add = [str(binary), "tenant", "add", os.urandom(4).hex(), "--server", f"http://{address}"]
            yield Server(address, subprocess.check_output(add, env=settings, text=True).strip())
        finally:
            process.terminate()


def wanted_after_rating(server: Server, target: str, seed: int, at_random: bool) -> tuple[int, int]:
    """Wanted pictures in the top 20, and in the top 20 of those that were not rated."""
    objective = messages.Objective(ratings=messages.Objective.Ratings())
    spec = messages.SearchSpec(source="photos", objective=objective, cold=True, seed=seed)
    search, chance = server.call("CreateSearch", spec=spec).search.id, random.Random(seed)
    while (report := server.at_rest(search)).ratings < RATINGS:
        unrated = [hit for hit in report.results if not hit.HasField("liked")]
        questions = chance.sample(unrated, len(report.questions)) if at_random else report.questions
        for hit in questions[: RATINGS - report.ratings]:
            server.call("SteerSearch", id=search, **{"more_like" if target in hit.tags else "less_like": hit.id})
    unrated = [hit for hit in report.results if not hit.HasField("liked")]
    return sum(target in hit.tags for hit in report.results[:TOP]), sum(target in hit.tags for hit in unrated[:TOP])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("target/release/tiara"))
    parser.add_argument("--targets", nargs="+", default=TARGETS)
    parser.add_argument("--seed", type=int, default=0, help="of the first target; each later one takes the next")
    parser.add_argument("--home", help="keep features here, to spare later runs the model")
    args = parser.parse_args()

    rows = []
    print("target", "asked", "asked, unrated", "random", "random, unrated", sep="\t")
    with tempfile.TemporaryDirectory() as scratch, serve(args.binary, args.collection, args.home or scratch) as server:
        for seed, target in enumerate(args.targets, args.seed):
            asked, drawn = (wanted_after_rating(server, target, seed, at_random) for at_random in (False, True))
            rows.append(asked + drawn)
            print(target, *rows[-1], sep="\t", flush=True)
    print("mean", *(f"{statistics.mean(column):.1f}" for column in zip(*rows, strict=True)), sep="\t")


if __name__ == "__main__":
    main()
