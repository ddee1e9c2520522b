"""Checks a GPU's scores against the CPU's, and times a scoring worker through gRPC beside PyTorch on the same card.

python3 benchmarks/gpu.py target/release/tiara PHOTOS

It needs torch, torchvision, timm, transformers, grpcio-tools and blake3. ORT_DYLIB_PATH must name the library of
onnxruntime-gpu.
"""

import argparse
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import grpc
from scoring_worker import SERVICE, bearer, load_messages, worker

CORES = len(os.sched_getaffinity(0))
# Half precision may move a logit or a cosine this far.
TOLERANCES = {"resnet18": 0.15, "dinov2": 0.01, "siglip": 0.003}
WARM_UP_SECONDS = 3
# The load is that of many searches, each with a coordinator's 16 pictures in flight.
CLIENTS, CALLS_IN_FLIGHT, PICTURES_IN_CALL = 4, 10, 16
TORCH_BATCH = 64


def largest_difference(tiara: str, model: str, photos: list[Path]) -> float:
    objectives = {
        "resnet18": ["--class", "airliner"],
        "dinov2": ["--like", str(photos[0])],
        "siglip": ["--prompt", "a dog on a surfboard", "--model", "siglip"],
    }
    measure = "cosine" if model == "siglip" else "score"

    def scores(device: str) -> list[float]:
        command = [tiara, "score", *photos, "--json", "--device", device, *objectives[model]]
        # With a home of its own, one device cannot find the other's features in the cache.
        with tempfile.TemporaryDirectory() as home:
            output = subprocess.check_output(command, env=os.environ | {"TIARA_HOME": home})  # type: ignore[arg-type]
        return [json.loads(line)[measure] for line in output.splitlines()]

    return max(abs(gpu - cpu) for gpu, cpu in zip(scores("cuda"), scores("cpu"), strict=True))


def rate(finished: Iterator[int], seconds: float) -> float:
    """Pictures a second after the warm-up, from the sizes of batches as they finish."""
    # A worker may load a model only at its first use.
    next(finished)
    warm = time.perf_counter() + WARM_UP_SECONDS
    while (start := time.perf_counter()) < warm:
        next(finished)
    pictures = 0
    while (elapsed := time.perf_counter() - start) < seconds:
        pictures += next(finished)
    return pictures / elapsed


def client(address: str, token: str, model: str, photos: list[Path], seconds: float) -> float:
    messages = load_messages()
    files = cycle([photo.read_bytes() for photo in photos])
    batches = ([next(files) for _ in range(PICTURES_IN_CALL)] for _ in range(0, len(photos), PICTURES_IN_CALL))
    requests = [messages.AnalyseImagesRequest(model=model, images=batch).SerializeToString() for batch in batches]

    def finished(channel: grpc.Channel) -> Iterator[int]:
        analyse = channel.unary_stream(f"{SERVICE}/AnalyseImages")
        calls: deque = deque()
        for request in cycle(requests):
            calls.append(analyse(request, metadata=[("authorization", bearer(token))]))
            if len(calls) == CALLS_IN_FLIGHT:
                answers = map(messages.AnalyseImagesResponse.FromString, calls.popleft())
                yield sum(1 for answer in answers if answer.features)

    with grpc.insecure_channel(address) as channel:
        return rate(finished(channel), seconds)


def tiara_rate(address: str, token: str, model: str, photos: list[Path], seconds: float) -> float:
    with ProcessPoolExecutor(CLIENTS, mp_context=get_context("spawn")) as pool:
        clients = [pool.submit(client, address, token, model, photos, seconds) for _ in range(CLIENTS)]
        return sum(each.result() for each in clients)


def torch_rate(model: str, photos: list[Path], seconds: float) -> float:
    # Imported here, so that the gRPC clients start quickly and together.
    import torch
    from scoring_peers import network, preprocessing
    from torch.utils.data import DataLoader, Dataset

    load = preprocessing(model)

    class Photos(Dataset):
        def __len__(self) -> int:
            return 10**9

        def __getitem__(self, index: int) -> torch.Tensor:
            return load(str(photos[index % len(photos)])).half()

    def finished() -> Iterator[int]:
        batches = iter(DataLoader(Photos(), TORCH_BATCH, num_workers=CORES, pin_memory=True))
        for batch in batches:
            yield len(module(batch.cuda(non_blocking=True).contiguous(memory_format=torch.channels_last)).cpu())

    torch.backends.cudnn.benchmark = True
    module = network(model).to("cuda", torch.half, memory_format=torch.channels_last)  # type: ignore[call-overload]
    with torch.inference_mode():
        return rate(finished(), seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiara", help="the binary")
    parser.add_argument("photos", type=Path, help="a folder of JPEG files")
    parser.add_argument("--seconds", type=float, default=10, help="for each measurement")
    arguments = parser.parse_args()
    photos, token = sorted(arguments.photos.glob("*.jpg")), secrets.token_hex(16)

    # A download must not fall into a measurement.
    subprocess.run([arguments.tiara, "models", "--all"], check=True, stdout=subprocess.DEVNULL)
    with worker(arguments.tiara, token, "cuda") as address:
        ours = {model: tiara_rate(address, token, model, photos, arguments.seconds) for model in TOLERANCES}
    print(f"| Model, on {CORES} cores | Tiara | PyTorch | Speed-up | Largest difference from the CPU |")
    print("|---|---|---|---|---|")
    agrees = True
    for model, tolerance in TOLERANCES.items():
        difference = largest_difference(arguments.tiara, model, photos)
        theirs = torch_rate(model, photos, arguments.seconds)
        print(f"| {model} | {ours[model]:.0f} | {theirs:.0f} | {ours[model] / theirs:.2f} | {difference:.4f} |")
        agrees &= difference <= tolerance
    if not agrees:
        sys.exit(f"the GPU's scores differ from the CPU's by more than {TOLERANCES}")


if __name__ == "__main__":
    main()
