"""Tiara's --exec protocol, for a function that scores a batch of pictures."""

import json
import sys
from collections.abc import Callable

from PIL import Image, ImageOps


def load(path: str) -> Image.Image | None:
    """The picture as a browser shows it, upright and on white, or None if it cannot be read."""
    try:
        with Image.open(path) as stored:
            upright = ImageOps.exif_transpose(stored).convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        print(f"{path}: {error}", file=sys.stderr)
        return None
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def serve(score: Callable[[list[Image.Image]], list[float]]) -> None:
    """Answers each line of paths with a line of scores, until stdin closes."""
    for line in sys.stdin:
        pictures = [load(path) for path in json.loads(line)]
        readable = [picture for picture in pictures if picture is not None]
        scores = iter(score(readable) if readable else [])
        print(json.dumps([None if picture is None else next(scores) for picture in pictures]), flush=True)
