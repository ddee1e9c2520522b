"""Times `tiara score` beside PyTorch and ONNX Runtime, from JPEG files to scores, on the same cores (Linux only).

python3 benchmarks/scoring.py target/release/tiara PHOTOS
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from common import environment

HERE = Path(__file__).parent
CORES = len(os.sched_getaffinity(0))
# Every contestant has loaded its model on each core by then. It is a whole number of the peers' batches.
WARM_UP = 8 * CORES
# These are scored after the timed ones, so that every core is busy to the end.
RUN_OUT = 4 * CORES
TIARA_FLAGS = {
    "resnet18": ["--class", "0"],
    "dinov2": ["--model", "dinov2", "--index", "0"],
    "siglip": ["--prompt", "a dog on a surfboard"],
}


@dataclass
class Contestant:
    name: str
    command: list[str | Path]
    runtime: str = "builtin"
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)

    def run(self, pictures: list[Path]) -> None:
        """Times the pictures between the warm-up and the run-out."""
        marks = []
        with (
            # With a home of its own, no run finds an earlier one's features in the cache.
            tempfile.TemporaryDirectory() as home,
            tempfile.TemporaryFile() as log,
            subprocess.Popen(
                self.command + pictures,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment(home) | {"TIARA_MODELS__RUNTIME": self.runtime},
            ) as process,
        ):
            for number, _ in enumerate(process.stdout or [], 1):
                if number in (WARM_UP, len(pictures) - RUN_OUT):
                    marks.append((time.perf_counter(), cpu_time(process.pid)))
            if process.wait() != 0 or len(marks) != 2:
                log.seek(0)
                sys.exit(f"{self.name} failed:\n{log.read().decode()}")
        count = len(pictures) - WARM_UP - RUN_OUT
        self.seconds.append((marks[1][0] - marks[0][0]) / count)
        self.cpu_seconds.append((marks[1][1] - marks[0][1]) / count)


def cpu_time(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def contestants(model: str, tiara: Path, photos: Path, scratch: Path) -> list[Contestant]:
    def peer(name: str, kind: str) -> Contestant:
        return Contestant(name, [sys.executable, HERE / "scoring_peers.py", kind, model, scratch])

    score: list[str | Path] = [tiara, "score"]
    entered = [
        peer("PyTorch with Pillow", "torch"),
        peer("ONNX Runtime with Pillow", "onnxruntime"),
        Contestant("Tiara, default runtime", [*score, *TIARA_FLAGS[model]]),
        Contestant("Tiara, ONNX Runtime", [*score, *TIARA_FLAGS[model]], "onnxruntime"),
    ]
    if model == "resnet18":
        export = [
            sys.executable,
            HERE.parent / "examples/export_onnx.py",
            "resnet18.tv_in1k",
            scratch,
            "--int8",
            photos,
        ]
        subprocess.run([str(part) for part in export], check=True, capture_output=True)
        int8 = [*score, "--onnx", scratch / "model.int8.onnx", "--preprocess", scratch / "config.json", "--index", "0"]
        entered.insert(1, peer("PyTorch with Pillow, channels last", "torch-channels-last"))
        entered.append(Contestant("Tiara, ONNX Runtime, an int8 file", int8, "onnxruntime"))
    elif model == "siglip":
        entered.insert(1, peer("PyTorch with Pillow, bfloat16", "torch-bfloat16"))
        entered.insert(3, peer("ONNX Runtime with Pillow, dynamic int8", "onnxruntime-int8"))
        exact = [*score, *TIARA_FLAGS[model], "--model", "siglip"]
        entered.append(Contestant("Tiara, default runtime, exact", exact))
        entered.append(Contestant("Tiara, ONNX Runtime, exact", exact, "onnxruntime"))
    else:
        int8 = [*score, "--model", "dinov2-int8", "--index", "0"]
        entered.append(Contestant("Tiara, default runtime, dinov2-int8", int8))
        entered.append(Contestant("Tiara, ONNX Runtime, dinov2-int8", int8, "onnxruntime"))
    return entered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiara", type=Path, help="the binary; ORT_DYLIB_PATH must be set too")
    parser.add_argument("photos", type=Path, help="a folder of JPEG files")
    parser.add_argument("--model", choices=list(TIARA_FLAGS), action="append")
    parser.add_argument("--pictures", type=int, default=20 * CORES, help="timed in each round; a multiple of 4")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    photos = sorted(arguments.photos.glob("*.jpg"))
    count = WARM_UP + arguments.pictures + RUN_OUT
    if len(photos) < count:
        sys.exit(f"it needs {count} different photos, since Tiara would remember a repeated one: lower --pictures")
    pictures = photos[:count]

    print(
        f"| Model | On {CORES} cores | Images a second | CPU ms an image | Speed-up by CPU time |\n|---|---|---|---|---|"
    )
    for model in arguments.model or TIARA_FLAGS:
        with tempfile.TemporaryDirectory() as scratch:
            entered = contestants(model, arguments.tiara.resolve(), arguments.photos, Path(scratch))
            for contestant in entered * arguments.rounds:
                contestant.run(pictures)
        for contestant in entered:
            rate, cpu = 1 / statistics.median(contestant.seconds), statistics.median(contestant.cpu_seconds)
            speed_up = statistics.median(entered[0].cpu_seconds) / cpu
            print(f"| {model} | {contestant.name} | {rate:.1f} | {cpu * 1000:.1f} | {speed_up:.2f} |", flush=True)


if __name__ == "__main__":
    main()
