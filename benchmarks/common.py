"""What the benchmarks share."""

import os
from pathlib import Path

COLOUR_MODEL = """
<ir_version: 8, opset_import: ["": 13],
 metadata_props: ["mean": "[0.485, 0.456, 0.406]", "std": "[0.229, 0.224, 0.225]"]>
colour (float[N, 3, 8, 8] pixels) => (float[N, 3] means) { means = ReduceMean<axes = [2, 3], keepdims = 0>(pixels) }
"""


def environment(home: str | Path) -> dict[str, str]:
    """Without the user's own settings, which could point a benchmark at their server or clear their cache."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TIARA_")}
    return inherited | {"TIARA_HOME": str(home)}
