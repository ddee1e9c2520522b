"""Scores pictures by one logit of a timm model.

tiara score --exec "python3 examples/timm_class.py 817 resnet50.a1_in1k" photos/
"""

import sys
from collections.abc import Callable

import timm
import torch
from PIL import Image
from protocol import serve

DEFAULT_MODEL = "resnet18.tv_in1k"


def classifier(name: str = DEFAULT_MODEL) -> Callable[[list[Image.Image]], torch.Tensor]:
    """A function from pictures to their logits, with the model's own preprocessing."""
    model = timm.create_model(name, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))

    @torch.inference_mode()
    def logits(pictures: list[Image.Image]) -> torch.Tensor:
        return model(torch.stack([transform(picture) for picture in pictures]))

    return logits


if __name__ == "__main__":
    index, logits = int(sys.argv[1]), classifier(*sys.argv[2:])
    serve(lambda pictures: logits(pictures)[:, index].tolist())
