"""The benchmark's models without their weights, so that they can be planned without PyTorch.

After a change to an architecture or to the exporter, write them again:

    PYTHONPATH=.:tests/python python -m skeletons
"""

import lzma
from pathlib import Path

import numpy as np
import onnx

FOLDER = Path(__file__).parent
WEIGHTS = "weights"


def is_learnt(tensor: onnx.TensorProto) -> bool:
    """Masks, scalars and the like stay as they are, since passes look at their values."""
    numbers = onnx.numpy_helper.to_array(tensor)
    return numbers.dtype == np.float32 and len(np.unique(numbers.flat[-64:])) > 8


def strip(exported: Path, name: str) -> None:
    """From a folder with model.onnx and inputs.npz. The inputs' sizes go into the model."""
    model = onnx.load(exported / "model.onnx")
    offset = 0
    for weight in filter(is_learnt, model.graph.initializer):
        length = 4 * int(np.prod(weight.dims))
        onnx.external_data_helper.set_external_data(weight, WEIGHTS, offset, length)
        weight.ClearField("raw_data")
        offset += length
    with np.load(exported / "inputs.npz") as inputs:
        for value in model.graph.input:
            dims = value.type.tensor_type.shape.dim
            for dim, size in zip(dims, inputs[value.name].shape, strict=True):
                dim.dim_value = size
    model.graph.ClearField("value_info")
    for part in (
        model.graph,
        *model.graph.node,
        *model.graph.input,
        *model.graph.output,
        *model.graph.initializer,
    ):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    (FOLDER / f"{name}.onnx.xz").write_bytes(lzma.compress(model.SerializeToString()))


def restore(name: str, folder: Path) -> Path:
    """The weights are holes in a file, but for a first number that tells each from the others."""
    content = lzma.decompress((FOLDER / f"{name}.onnx.xz").read_bytes())
    with (folder / WEIGHTS).open("wb") as weights:
        for number, weight in enumerate(onnx.load_from_string(content).graph.initializer):
            if where := {entry.key: entry.value for entry in weight.external_data}:
                weights.seek(int(where["offset"]))
                weights.write(np.float32(number + 2).tobytes())
                weights.truncate(int(where["offset"]) + int(where["length"]))
    (folder / "model.onnx").write_bytes(content)
    return folder / "model.onnx"
