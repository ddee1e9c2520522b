#!/usr/bin/env python3
"""Times each feature through each interface, at its usual size and at ten times that. It needs Linux.

Pictures are scored by their mean colour, so that Tiara is what is timed. CPU time and memory add up the client and the
server, and each job starts from an empty home.

cargo build --release
benchmarks/breadth.py
"""

import argparse
import http.client
import json
import os
import random
import socket
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from itertools import accumulate, product
from pathlib import Path
from typing import Any

from common import COLOUR_MODEL, environment

PICTURES = 30_000
INTERFACES = ["cli", "grpc", "web"]


def write_inputs(folder: Path) -> None:
    """Runs in a process of its own, because a child's peak memory starts from its parent's."""
    import onnx
    from PIL import Image

    rng = random.Random(0)

    def picture(name: str, width: int, height: int, detail: int) -> None:
        (folder / name).parent.mkdir(exist_ok=True)
        blocks = Image.frombytes("RGB", (detail, detail), rng.randbytes(3 * detail**2))
        blocks.resize((width, height)).save(folder / name)

    onnx.save(onnx.parser.parse_model(COLOUR_MODEL), folder / "colour.onnx")
    for n in range(PICTURES):
        picture(f"images/{n}.jpg", 32, 24, 4)
    for n in range(1000):
        picture(f"examples/{n}.jpg", 500, 375, 20)
    picture("5.jpg", 2740, 1826, 200)
    picture("50.jpg", 8660, 5774, 600)
    tags = ["".join(letters) for letters in product("bdgkmprst", "aeiou", "lmnrt", "ao")]
    zipf = list(accumulate(1 / rank for rank in range(1, len(tags) + 1)))
    lines = [
        json.dumps({"id": n, "file": f"images/{n % PICTURES}.jpg", "tags": rng.choices(tags, cum_weights=zipf, k=8)})
        for n in range(1_000_000)
    ]
    for count in [100, PICTURES, 100_000, 1_000_000]:
        (folder / f"{count}.jsonl").write_text("\n".join(lines[:count]))


class CommandLine:
    def __init__(self, binary: Path, inputs: Path, home: Path, items: int) -> None:
        self.binary, self.inputs, self.home = binary, inputs, home
        self.settings = environment(home) | {
            "TIARA_MODELS__ONNX__COLOUR__PATH": str(inputs / "colour.onnx"),
            "TIARA_SOURCES__PICTURES__PATH": str(inputs / f"{items}.jsonl"),
        }
        self.server: subprocess.Popen[bytes] | None = None
        self.client_seconds = self.client_peak = 0.0

    def run(self, *args: object) -> str:
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as notes:
            client = subprocess.Popen([self.binary, *map(str, args)], env=self.settings, stdout=out, stderr=notes)
            _, client.returncode, usage = os.wait4(client.pid, 0)
            self.client_seconds += usage.ru_utime + usage.ru_stime
            self.client_peak = max(self.client_peak, usage.ru_maxrss / 1024)
            out.seek(0)
            notes.seek(0)
            assert client.returncode == 0, notes.read()
            return out.read()

    def server_seconds(self) -> float:
        fields = Path(f"/proc/{self.server.pid}/stat").read_text().split()[13:15] if self.server else []
        return sum(map(int, fields)) / os.sysconf("SC_CLK_TCK")

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        if self.server:
            Path(f"/proc/{self.server.pid}/clear_refs").write_text("5")
        self.client_seconds, self.client_peak, started = -self.server_seconds(), 0.0, time.monotonic()
        yield
        wall, cpu, peak = time.monotonic() - started, self.client_seconds + self.server_seconds(), self.client_peak
        if self.server:
            peak += int(Path(f"/proc/{self.server.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        print(f"{step:38}{type(self).__name__:12}{wall:8.2f} s{cpu:8.2f} s of CPU{peak:7.0f} MiB", flush=True)

    def search(self, images: int, like: list[Path], channel: int = 0) -> str:
        goal = ["--like", *like] if like else ["--index", channel]
        budget = ["--images", images, "--calls", max(50, images // 10)]
        report = self.run("search", "--source", "pictures", "--model", "colour", *budget, "--json", *goal)
        assert json.loads(report)["images"] == images
        return str(json.loads(report)["id"])

    def resume(self, search: str, images: int) -> None:
        assert json.loads(self.run("resume", search, "--images", images, "--json"))["images"] == images

    def show(self, search: str, top: int) -> None:
        self.run("show", search, "--top", top, "--json")

    def export(self, search: str, top: int) -> None:
        self.run("export", search, "--top", top, "--out", self.home / "out")

    def list_all(self) -> int:
        return len(self.run("list", "--json").splitlines())


class Grpc(CommandLine):
    def serve(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.settings["TIARA_ADMIN_TOKEN"] = os.urandom(16).hex()
        command = [str(self.binary), "serve", "--listen", f"127.0.0.1:{self.port}"]
        self.server = subprocess.Popen(command, env=self.settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while self.server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    break
            time.sleep(0.05)
        self.settings["TIARA_SERVER"] = f"http://127.0.0.1:{self.port}"
        self.settings["TIARA_TOKEN"] = self.run("tenant", "add", "me", "--rate", 1_000_000).strip()


class Web(Grpc):
    @contextmanager
    def ask(self, path: str, body: bytes | None = None, kind: str = "application/json") -> Iterator[Any]:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            headers = {"cookie": f"tiara={self.settings['TIARA_TOKEN']}", "content-type": kind}
            connection.request("POST" if body else "GET", f"/api/searches{path}", body, headers)
            reply = connection.getresponse()
            assert reply.status == 200, reply.read()
            yield reply

    def drain(self, path: str, body: bytes | None = None) -> None:
        with self.ask(path, body) as reply:
            while reply.read(1 << 16):
                pass

    def finish(self, search: str, images: int) -> None:
        self.drain(f"/{search}/events")
        with self.ask(f"/{search}") as reply:
            assert json.load(reply)["images"] == images

    def search(self, images: int, like: list[Path], channel: int = 0) -> str:
        goal = {"like": {"sigma": None}} if like else {"output": {"index": channel}}
        budget = {"images": images, "calls": max(50, images // 10)}
        form = json.dumps({"source": "pictures", "model": "colour", "goal": goal, "budget": budget}).encode()
        parts = [(b"search", form), *((b"like", file.read_bytes()) for file in like)]
        body = b"".join(b'--boundary\r\ncontent-disposition: form-data; name="%s"\r\n\r\n%s\r\n' % p for p in parts)
        with self.ask("", body + b"--boundary--\r\n", "multipart/form-data; boundary=boundary") as reply:
            search = str(json.load(reply)["id"])
        self.finish(search, images)
        return search

    def resume(self, search: str, images: int) -> None:
        self.drain(f"/{search}/commands", json.dumps({"extend": {"images": images}}).encode())
        self.finish(search, images)

    def show(self, search: str, top: int) -> None:
        """The page shows a few at a time, so this asks for the last of them."""
        self.drain(f"/{search}?skip={max(0, top - 100)}")

    def export(self, search: str, top: int) -> None:
        self.drain(f"/{search}/results.zip?top={top}")

    def list_all(self) -> int:
        count, query = 0, ""
        while True:
            with self.ask(query) as reply:
                page = json.load(reply)
            count, query = count + len(page["searches"]), f"?from={page['next']}"
            if page["next"] is None:
                return count


def collection(tiara: CommandLine, items: int) -> None:
    with tiara.timing(f"search a collection of {items:,}"):
        tiara.search(500, [])


def long_search(tiara: CommandLine, images: int) -> None:
    with tiara.timing(f"search {images:,} images"):
        search = tiara.search(images, [])
    with tiara.timing(f"resume {images:,} for 20 more"):
        tiara.resume(search, images + 20)
    with tiara.timing(f"show 20 of {images:,}"):
        tiara.show(search, 20)
    with tiara.timing(f"show all {images:,}"):
        tiara.show(search, images)
    with tiara.timing(f"export all {images:,}"):
        tiara.export(search, images)


def examples(tiara: CommandLine, count: int) -> None:
    with tiara.timing(f"search like {count:,} examples"):
        tiara.search(20, [tiara.inputs / f"examples/{n}.jpg" for n in range(count)])


def photo(tiara: CommandLine, megapixels: int) -> None:
    with tiara.timing(f"search like a photo of {megapixels} MP"):
        tiara.search(20, [tiara.inputs / f"{megapixels}.jpg"])


def stored(tiara: CommandLine, count: int) -> None:
    search = tiara.search(20, [])
    with closing(sqlite3.connect(tiara.home / "store.sqlite")) as store, store:
        # Copies of one search's rows stand for the rest.
        copies = [(f"{n:012x}", search) for n in range(count - 1)]
        for table, key in [("searches", "id"), ("journal", "search")]:
            columns = [row[1] for row in store.execute(f"PRAGMA table_info({table})") if row[1] not in (key, "number")]
            rest = ", ".join(columns)
            store.executemany(
                f"INSERT INTO {table} ({key}, {rest}) SELECT ?, {rest} FROM {table} WHERE {key} = ?", copies
            )
    with tiara.timing(f"list {count:,} searches"):
        assert tiara.list_all() == count
    with tiara.timing(f"show one of {count:,} searches"):
        tiara.show(search, 20)
    with tiara.timing(f"search after {count:,} searches"):
        tiara.search(20, [], channel=1)


# Each with its usual size, and the items in its collection if that is not its size.
JOBS: dict[str, tuple[Callable[[CommandLine, int], None], int, int | None]] = {
    "collection": (collection, 100_000, None),
    "long": (long_search, 2000, PICTURES),
    "examples": (examples, 100, 100),
    "photo": (photo, 5, 100),
    "stored": (stored, 1000, 100),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path("target/release/tiara"))
    parser.add_argument("--inputs", type=Path, default=Path("target/breadth"), help="made at the first run")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--scales", nargs="+", type=int, choices=[1, 10], default=[1, 10])
    args = parser.parse_args()
    if not (args.inputs / "1000000.jsonl").exists():
        args.inputs.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor(1) as apart:
            apart.submit(write_inputs, args.inputs).result()
    for name, scale, interface in product(args.jobs, args.scales, args.interfaces):
        job, usual, items = JOBS[name]
        with tempfile.TemporaryDirectory() as home:
            kind = {"cli": CommandLine, "grpc": Grpc, "web": Web}[interface]
            tiara = kind(args.binary.resolve(), args.inputs.resolve(), Path(home), items or usual * scale)
            try:
                if isinstance(tiara, Grpc):
                    tiara.serve()
                job(tiara, usual * scale)
            finally:
                if tiara.server:
                    tiara.server.terminate()
                    tiara.server.wait()


if __name__ == "__main__":
    main()
