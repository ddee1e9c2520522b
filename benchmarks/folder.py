#!/usr/bin/env python3
"""Times opening a folder of 100,000 pictures, and two questions about all of a smaller one. It needs Linux.

Pictures are scored by their mean colour, so that Tiara is what is timed.

cargo build --release
benchmarks/folder.py target/release/tiara
"""

import argparse
import io
import os
import random
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

from common import COLOUR_MODEL, environment

WORDS = ["".join(letters) for letters in product("bdgkmprst", "aeiou", "lmnrt", "ao")]
XMP = "<x:xmpmeta><rdf:RDF><rdf:Description><dc:subject><rdf:Bag>{}</rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"


def write_inputs(folder: Path, count: int) -> None:
    """Runs in a process of its own, because a child's peak memory starts from its parent's."""
    import onnx
    from PIL import Image

    rng = random.Random(0)
    onnx.save(onnx.parser.parse_model(COLOUR_MODEL), folder / "colour.onnx")
    for n in range(count):
        path = folder / "pictures" / str(n // 10_000) / WORDS[n // 250 % len(WORDS)] / f"IMG_{n}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        keywords = "".join(f"<rdf:li>{word}</rdf:li>" for word in rng.sample(WORDS, 5 * (n % 2)))
        file = io.BytesIO()
        Image.frombytes("RGB", (8, 8), rng.randbytes(192)).save(file, "JPEG", xmp=XMP.format(keywords).encode())
        path.write_bytes(file.getvalue())


def measure(title: str, command: list[object], home: Path) -> None:
    began = time.perf_counter()
    with tempfile.TemporaryFile("w+") as notes:
        child = subprocess.Popen(list(map(str, command)), env=environment(home), stdout=notes, stderr=notes)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        notes.seek(0)
        assert child.returncode == 0, notes.read()
    seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(f"{title}: {seconds:.2f} s, {cpu:.2f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB", flush=True)


def main(binary: Path, folder: Path) -> None:
    if not (folder / "pictures").exists():
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_inputs, folder, 100_000).result()
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        model = ["--onnx", folder / "colour.onnx", "--index"]
        search = [binary, "search", "--source"]
        for turn, title in enumerate(["first", "second"]):
            measure(
                f"{title} search of 1 in 100,000", [*search, folder / "pictures", "--images", 1, *model, turn], home
            )
        for turn, title in enumerate(["first", "second"]):
            measure(f"{title} search of all 10,000", [*search, folder / "pictures/0", *model, turn], home)
        for turn, title in enumerate(["first", "second"]):
            measure(f"{title} score of 10,000", [binary, "score", folder / "pictures/1", *model, turn], home)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--inputs", type=Path, help="a folder in which to keep the pictures for another run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.binary, arguments.inputs or Path(scratch))
