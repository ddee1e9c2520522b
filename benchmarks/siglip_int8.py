"""Measures how near `siglip-int8` stays to the exact model, on a bed of prompts and the collection that it was made of.

python3 benchmarks/siglip_int8.py target/release/tiara ../shared/beds/prompts ../shared/photos

It needs numpy, grpcio-tools and blake3.
"""

import argparse
import json
import secrets
from itertools import chain
from pathlib import Path

import grpc
import numpy as np
from numpy.typing import NDArray
from scoring_worker import SERVICE, bearer, load_messages, worker

Vectors = NDArray[np.float64]
TOP = 20
PICTURES_IN_CALL = 16


def unit(rows: list[list[float]]) -> Vectors:
    return np.array(rows) / np.linalg.norm(rows, axis=1, keepdims=True)


class Scorer:
    def __init__(self, channel: grpc.Channel, token: str) -> None:
        self.channel, self.messages = channel, load_messages()
        self.metadata = [("authorization", bearer(token))]

    def batch(self, model: str, files: list[Path]) -> list[list[float]]:
        request = self.messages.AnalyseImagesRequest(model=model, images=[file.read_bytes() for file in files])
        replies = self.channel.unary_stream(f"{SERVICE}/AnalyseImages")(
            request.SerializeToString(), metadata=self.metadata
        )
        answers = sorted(map(self.messages.AnalyseImagesResponse.FromString, replies), key=lambda answer: answer.index)
        return [list(answer.features) for answer in answers]

    def pictures(self, model: str, files: list[Path]) -> Vectors:
        starts = range(0, len(files), PICTURES_IN_CALL)
        return unit(list(chain(*(self.batch(model, files[at : at + PICTURES_IN_CALL]) for at in starts))))

    def text(self, prompt: str) -> list[float]:
        request = self.messages.AnalyseTextRequest(model="siglip-int8", text=prompt).SerializeToString()
        reply = self.channel.unary_unary(f"{SERVICE}/AnalyseText")(request, metadata=self.metadata)
        return list(self.messages.AnalyseTextResponse.FromString(reply).features)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiara", help="the binary")
    parser.add_argument("bed", type=Path)
    parser.add_argument("collection", type=Path, help="a folder with items.jsonl, in the bed's order")
    parser.add_argument("--among", type=int, default=40, help="so many of each prompt's best pictures are ranked again")
    parser.add_argument("--sample", type=int, default=100, help="pictures that the exact model sees too")
    arguments = parser.parse_args()
    prompts = [name.removeprefix("prompt:") for name in (arguments.bed / "objectives.txt").read_text().splitlines()]
    items = (arguments.collection / "items.jsonl").read_text().splitlines()
    files = [arguments.collection / json.loads(item)["file"] for item in items]
    leaders = np.argsort(-np.load(arguments.bed / "scores.npy"), axis=0)[: arguments.among].T
    rows = np.unique(leaders)
    sample = np.linspace(0, len(rows) - 1, arguments.sample, dtype=int)

    token = secrets.token_hex(16)
    with worker(arguments.tiara, token, "cpu") as address, grpc.insecure_channel(address) as channel:
        scorer = Scorer(channel, token)
        texts = unit([scorer.text(prompt) for prompt in prompts])
        rough = scorer.pictures("siglip-int8", [files[row] for row in rows])
        exact = scorer.pictures("siglip", [files[row] for row in rows[sample]])

    cosines = (rough[sample] * exact).sum(axis=1)
    print(f"cosine to the exact features of {len(sample)}: mean {cosines.mean():.4f}, least {cosines.min():.4f}")
    errors = np.abs((rough[sample] - exact) @ texts.T)
    print(f"error in the cosine to a prompt: mean {errors.mean():.4f}, most {errors.max():.4f}")
    orders = [np.argsort(-rough[np.searchsorted(rows, best)] @ text) for best, text in zip(leaders, texts, strict=True)]
    kept = [(order[:TOP] < TOP).sum() for order in orders]
    print(f"of the bed's top {TOP}, kept over {len(prompts)} prompts: mean {np.mean(kept):.2f}, least {min(kept)}")


if __name__ == "__main__":
    main()
