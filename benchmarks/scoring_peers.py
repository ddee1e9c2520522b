"""What a user would run without Tiara: Pillow, and PyTorch or ONNX Runtime. Prints a line for each picture."""

import argparse
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from PIL import Image
from torchvision import transforms

MODELS = ("resnet18", "dinov2", "siglip")
PEERS = ("torch", "torch-channels-last", "torch-bfloat16", "onnxruntime", "onnxruntime-int8")
CORES = len(os.sched_getaffinity(0))
CPU_BATCH = 4


class Pooled(torch.nn.Module):
    def __init__(self, tower: torch.nn.Module) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.tower(pictures).pooler_output


def network(model: str) -> torch.nn.Module:
    if model == "resnet18":
        import timm

        return timm.create_model("resnet18.tv_in1k", pretrained=True).eval()
    from transformers import AutoModel, SiglipVisionModel

    if model == "dinov2":
        return Pooled(AutoModel.from_pretrained("facebook/dinov2-small")).eval()
    return Pooled(SiglipVisionModel.from_pretrained("google/siglip-base-patch16-224")).eval()


def preprocessing(model: str) -> Callable[[str], torch.Tensor]:
    modes = transforms.InterpolationMode
    if model == "siglip":
        framing = [transforms.Resize((224, 224), modes.BICUBIC)]
        normalise = transforms.Normalize([0.5] * 3, [0.5] * 3)
    else:
        mode = modes.BICUBIC if model == "dinov2" else modes.BILINEAR
        framing = [transforms.Resize(256, mode), transforms.CenterCrop(224)]
        normalise = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    steps = transforms.Compose([*framing, transforms.ToTensor(), normalise])
    return lambda path: steps(Image.open(path).convert("RGB"))


def forward_pass(peer: str, model: str, scratch: Path) -> Callable[[torch.Tensor], list[float]]:
    """A function from a batch to one output of each picture, which runs on the calling thread alone."""
    if peer.startswith("onnxruntime"):
        import onnxruntime

        file = scratch / f"{model}.onnx"
        if not file.exists():
            example = (torch.zeros(CPU_BATCH, 3, 224, 224),)
            torch.onnx.export(network(model), example, file, input_names=["input"], dynamo=False)
        if peer == "onnxruntime-int8":
            from onnxruntime.quantization import quantize_dynamic

            exact, file = file, file.with_suffix(".int8.onnx")
            if not file.exists():
                quantize_dynamic(exact, file, op_types_to_quantize=["MatMul"], per_channel=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(file, options)
        return lambda batch: session.run(None, {"input": batch.numpy()})[0][:, 0].tolist()
    layout = torch.channels_last if peer == "torch-channels-last" else torch.contiguous_format
    precision = torch.bfloat16 if peer == "torch-bfloat16" else torch.float32
    module = network(model).to(precision, memory_format=layout)  # type: ignore[call-overload]
    return torch.inference_mode()(lambda batch: module(batch.to(precision, memory_format=layout))[:, 0].tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("scratch", type=Path, help="a folder for exported models")
    parser.add_argument("pictures", nargs="+", help=f"a multiple of {CPU_BATCH} files")
    arguments = parser.parse_args()
    # A batch to each core, so that decoding overlaps with the model and no thread spins for another.
    torch.set_num_threads(1)
    load, run = preprocessing(arguments.model), forward_pass(arguments.peer, arguments.model, arguments.scratch)
    batches = [arguments.pictures[at : at + CPU_BATCH] for at in range(0, len(arguments.pictures), CPU_BATCH)]
    with ThreadPoolExecutor(CORES, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        for scores in pool.map(lambda batch: run(torch.stack([load(path) for path in batch])), batches):
            print(*scores, sep="\n")
            sys.stdout.flush()


if __name__ == "__main__":
    main()
