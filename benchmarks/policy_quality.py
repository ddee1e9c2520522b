#!/usr/bin/env python3
"""Measures the policies on beds with `tiara compare`, and prints the tables of docs/policy.md.

cargo build --release
benchmarks/policy_quality.py ../shared/beds ../shared/beds/glove.6B.100d.subset.txt --tables targets baselines hints
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]
REPORTED = "--objective class-* --objective like-*"
CLASSES = "--objective class-*"
TUNING = "--objective extra-*"
TRANSFORMS: dict[str, Callable[[Scores], Scores]] = {
    "scores times 1e-6": lambda scores: scores * 1e-6,
    "scores plus 1,000": lambda scores: scores + 1000,
    "scores exponentiated": np.exp,
}


@dataclass
class Result:
    calls: float
    qualities: list[float]

    def __str__(self) -> str:
        return f"{statistics.mean(self.qualities):.3f} ({self.calls:.0f})"

    def against(self, other: "Result") -> str:
        differences = [mine - theirs for mine, theirs in zip(self.qualities, other.qualities, strict=True)]
        error = statistics.stdev(differences) / math.sqrt(len(differences))
        return f"{statistics.mean(differences):+.3f} ± {error:.3f}"


class Bed:
    def __init__(self, folder: Path, args: argparse.Namespace) -> None:
        self.folder, self.args = folder, args
        self.items = [json.loads(line) for line in (folder / "items.jsonl").read_bytes().splitlines()]
        self.objectives = (folder / "objectives.txt").read_text().splitlines()
        self.scores: Scores = np.load(folder / "scores.npy").astype(np.float64)

    def run(self, flags: str, seeds: int, folder: Path | None = None) -> Result:
        """Quality is worked out here from the ids, on this bed's own scores, also when `folder` holds altered ones."""
        words = [self.args.glove if word == "GLOVE" else word for word in flags.split()]
        command = [self.args.tiara, "compare", "--bed", folder or self.folder, "--seeds", str(seeds), "--json", *words]
        runs = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
        rows = {item["id"]: row for row, item in enumerate(self.items)}

        def quality(objective: str, ids: list[str]) -> float:
            leads = self.scores[:, self.objectives.index(objective)]
            leads = leads - np.median(leads)
            return float(np.sort(leads[[rows[id] for id in ids]])[-10:].sum() / np.sort(leads)[-10:].sum())

        calls = statistics.mean(run["calls"] for run in runs)
        return Result(calls, [quality(run["objective"], run["ids"]) for run in runs])

    def run_altered(self, flags: str, seeds: int, scores: Scores | None = None, glue: bool = False) -> Result:
        items = ({"id": item["id"], "tags": glued(item["tags"]) if glue else item["tags"]} for item in self.items)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "items.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
            (folder / "objectives.txt").write_text("\n".join(self.objectives))
            np.save(folder / "scores.npy", self.scores if scores is None else scores)
            return self.run(flags, seeds, folder)


def glued(tags: list[str]) -> list[str]:
    """No tag keeps its spaces, and an item's first two tags become one, as `black` and `swan` become `blackswan`."""
    words = [tag.replace(" ", "") for tag in tags]
    return ["".join(words[:2]), *words[2:]] if len(words) > 2 else words


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(title: str, beds: list[Bed]) -> None:
    print()
    row(title, *(bed.folder.name for bed in beds))
    print("|---" * (len(beds) + 1) + "|")


def qualities(beds: list[Bed], seeds: int, objectives: str, rows: dict[str, str]) -> None:
    header("Quality (calls)", beds)
    for label, flags in rows.items():
        row(label, *(bed.run(f"{objectives} --policy {flags}", seeds) for bed in beds))


def robustness(beds: list[Bed], seeds: int) -> None:
    pool, paper = f"{TUNING} --policy pool", f"{TUNING} --policy tiara --embedding GLOVE"
    usual = [bed.run(pool, seeds) for bed in beds]

    def paired(label: str, run: Callable[[Bed], Result], others: list[Result]) -> None:
        row(label, *(run(bed).against(other) for bed, other in zip(beds, others, strict=True)))

    header("Difference in quality", beds)
    paired("one step at a time", lambda bed: bed.run(f"{pool} --window 1", seeds), usual)
    paired("16 in flight from the start", lambda bed: bed.run(f"{pool} --window 16", seeds), usual)
    for label, transform in TRANSFORMS.items():
        altered = [bed.run_altered(pool, seeds, transform(bed.scores)) for bed in beds]
        row(label, *(result.against(other) for result, other in zip(altered, usual, strict=True)))

    header("Lead over the paper", beds)
    row("pages of 50", *(result.against(bed.run(paper, seeds)) for bed, result in zip(beds, usual, strict=True)))
    papers = [bed.run(f"{paper} --page-size 20", seeds) for bed in beds]
    paired("pages of 20", lambda bed: bed.run(f"{pool} --page-size 20", seeds), papers)
    papers = [bed.run_altered(paper, seeds, glue=True) for bed in beds]
    paired("glued tags", lambda bed: bed.run_altered(pool, seeds, glue=True), papers)
    qualities(beds, seeds, TUNING, {"`pool`, 10 pages of 500": "pool --calls 10 --page-size 500"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("beds", type=Path, help="a folder of beds")
    parser.add_argument("glove", help="a GloVe text file")
    tables = ["targets", "baselines", "hints", "robustness"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--only", nargs="+", default=["coco", "corel", "clipart"], metavar="BED")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--tiara", default="target/release/tiara")
    args = parser.parse_args()
    beds = [Bed(args.beds / name, args) for name in args.only]

    if "targets" in args.tables:
        rows = {"`tiara`, GloVe (the paper)": "tiara --embedding GLOVE", "`tiara`, MiniLM": "tiara", "`pool`": "pool"}
        rows["`pool`, GloVe"] = "pool --embedding GLOVE"
        rows |= {f"`pool`, {calls} calls": f"pool --calls {calls}" for calls in (12, 20, 40)}
        rows |= {f"`pool`, {images} images": f"pool --images {images}" for images in (170, 300)}
        qualities(beds, args.seeds, REPORTED, rows)
    if "baselines" in args.tables:
        names = ["tiara-s", "random", "epsilon-greedy", "ucb", "ada-epsilon-greedy", "ada-ucb"]
        qualities(beds, args.seeds, REPORTED, {f"`{name}`": f"{name} --embedding GLOVE" for name in names})
    if "hints" in args.tables:
        rows = {"`keyword`": "keyword", "`pool`": "pool", "`pool`, hinted": "pool --hint"}
        rows |= {"`pool`, 100 images": "pool --images 100", "`pool`, hinted, 100 images": "pool --images 100 --hint"}
        qualities(beds, args.seeds, CLASSES, rows)
    if "robustness" in args.tables:
        robustness(beds, args.seeds)


if __name__ == "__main__":
    main()
