"""Loads an export as its users would: loaders.py FOLDER COUNT."""

import os
import sys
from pathlib import Path

os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_CACHE="datasets")

import datasets
import pandas as pd

folder, count = Path(sys.argv[1]), int(sys.argv[2])
lines, table = pd.read_json(folder / "results.jsonl", lines=True), pd.read_csv(folder / "results.csv")
assert list(lines["rank"]) == list(table["rank"]) == list(range(1, count + 1))
assert list(lines["file_name"]) == list(table["file_name"])
assert (lines["score"] - table["score"]).abs().max() < 1e-9

[pictures] = datasets.load_dataset("imagefolder", data_dir=str(folder)).values()
assert list(pictures["id"]) == list(lines["id"])
assert list(pictures["tags"]) == list(lines["tags"])
assert all(row["image"].height == 32 for row in pictures)
