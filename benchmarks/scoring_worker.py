"""Starts a scoring worker, and speaks to it as a coordinator does."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc
from blake3 import blake3

SERVICE = "/tiara.v1.ScoringWorkerService"


def load_messages() -> Any:
    sys.path.append(str(Path(__file__).resolve().parent.parent / "proto"))
    return grpc.protos("tiara/v1/worker.proto")


@contextmanager
def worker(tiara: str, token: str, device: str) -> Iterator[str]:
    """The address of a scoring worker, once it is warm."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [tiara, "serve", "--role", "scorer", "--device", device, "--listen", address]
    with subprocess.Popen(command, env=os.environ | {"TIARA_WORKER_TOKEN": token}) as process:
        try:
            while not is_listening(address):
                if process.poll() is not None:
                    sys.exit("the worker did not start")
                time.sleep(0.2)
            yield address
        finally:
            process.terminate()


def is_listening(address: str) -> bool:
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def bearer(token: str) -> str:
    """What a coordinator sends for this TIARA_WORKER_TOKEN."""
    parts = (len(part).to_bytes(8, "little") + part for part in (b"tiara worker", token.encode()))
    return f"Bearer {blake3(b''.join(parts)).hexdigest(16)}"
