"""Exports a timm model for --onnx, and optionally an int8 copy, which is faster on ONNX Runtime.

python3 examples/export_onnx.py resnet18.tv_in1k out/ --int8 photos/
tiara score --onnx out/model.int8.onnx --class airliner photos/
"""

import argparse
import json
from pathlib import Path

import numpy as np
import timm
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from protocol import load

CALIBRATION_PICTURES = 32


class Calibration(CalibrationDataReader):
    """Typical inputs, from which the quantiser learns the range of each layer's values."""

    def __init__(self, folder: Path, config: dict) -> None:
        transform = timm.data.create_transform(**config)
        pictures = (load(str(path)) for path in sorted(folder.iterdir())[:CALIBRATION_PICTURES])
        self.inputs = ({"input": transform(picture)[None].numpy()} for picture in pictures if picture is not None)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.inputs, None)


def export(name: str, out: Path, calibration: Path | None) -> None:
    model = timm.create_model(name, pretrained=True).eval()
    config = timm.data.resolve_model_data_config(model)
    out.mkdir(parents=True, exist_ok=True)
    (out / "config.json").write_text(json.dumps(config))
    example = (torch.zeros(1, *config["input_size"]),)
    any_batch = {"input": {0: "batch"}}
    torch.onnx.export(model, example, out / "model.onnx", input_names=["input"], dynamic_axes=any_batch, dynamo=False)
    if calibration is not None:
        quantize_static(
            out / "model.onnx",
            out / "model.int8.onnx",
            Calibration(calibration, config),
            # The last layer stays at full precision, or the scores would take only 256 values.
            op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool"],
            activation_type=QuantType.QUInt8,
            per_channel=True,
            # Weights of 7 bits, because x86 processors without VNNI overflow on 8.
            reduce_range=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a timm model's name")
    parser.add_argument("out", type=Path, help="the folder to write to")
    parser.add_argument("--int8", type=Path, metavar="FOLDER", help="pictures to calibrate an int8 copy on")
    arguments = parser.parse_args()
    export(arguments.model, arguments.out, arguments.int8)
