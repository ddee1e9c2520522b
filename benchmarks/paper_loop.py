#!/usr/bin/env python3
"""Times the paper's Algorithm 1 as a plain NumPy loop, on one thread, to set beside the policy_cost example.

OPENBLAS_NUM_THREADS=1 benchmarks/paper_loop.py ../shared/beds/coco ../shared/beds/glove.6B.100d.subset.txt
"""

import argparse
import json
import random
import re
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ALPHA, LAMBDA, STARTING_TAGS, IMAGES = 0.01, 1.0, 100, 500


def search(items: list[list[str]], scores: NDArray[np.float32], vectors: dict[str, NDArray[np.float64]]) -> float:
    """Returns the CPU seconds that choosing and learning took."""
    carriers = defaultdict(list)
    for item in random.sample(range(len(items)), len(items)):
        for tag in items[item]:
            carriers[tag].append(item)
    known = random.sample(sorted(carriers), STARTING_TAGS)
    arms = np.array([vectors[tag] for tag in known])
    inverse, b = np.eye(arms.shape[1]) / LAMBDA, np.zeros(arms.shape[1])
    scored: set[int] = set()

    started = time.process_time()
    for _ in range(IMAGES):
        bounds = arms @ (inverse @ b) + ALPHA * np.sqrt(((arms @ inverse) * arms).sum(axis=1))
        item = next(item for arm in np.argsort(-bounds) for item in carriers[known[arm]] if item not in scored)
        scored.add(item)
        for tag in items[item]:
            gain = inverse @ vectors[tag]
            inverse -= np.outer(gain, gain / (1 + gain @ vectors[tag]))
            b += scores[item] * vectors[tag]
        if new := [tag for tag in items[item] if tag not in known]:
            known += new
            arms = np.vstack([arms, *(vectors[tag] for tag in new)])
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bed", type=Path)
    parser.add_argument("glove", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="one for each of the bed's first objectives")
    args = parser.parse_args()

    items = [json.loads(line)["tags"] for line in (args.bed / "items.jsonl").read_bytes().splitlines()]
    scores = np.load(args.bed / "scores.npy")
    with args.glove.open(encoding="utf-8") as lines:
        glove = {word: np.array(values, dtype=np.float64) for word, *values in map(str.split, lines)}
    size = len(next(iter(glove.values())))

    def embed(tag: str) -> NDArray[np.float64]:
        known = [glove[word] for word in re.split(r"[^a-z]+", tag.lower()) if word in glove]
        return np.array(known).mean(axis=0) if known else np.zeros(size)

    vectors = {tag: embed(tag) for tag in sorted({tag for tags in items for tag in tags})}
    # The cost depends on the number of dimensions alone, so a rotation into 384 stands in for MiniLM.
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(384, size)))[0]
    for dimensions, table in ((size, vectors), (384, {tag: rotation @ vector for tag, vector in vectors.items()})):
        random.seed(0)
        seconds = sum(search(items, scores[:, run], table) for run in range(args.runs))
        print(f"{dimensions} dimensions: {1000 * seconds / (args.runs * IMAGES):.2f} ms an image")


if __name__ == "__main__":
    main()
