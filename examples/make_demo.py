"""Writes demo.onnx, the model that ./dev demo runs: python examples/make_demo.py

It is a small image classifier with seeded, untrained weights: two convolutions, then attention over
the pixels that are left. That gives most of the default pipeline's passes something to do.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

WIDTH = 32
CLASSES = 8

TEXT = f"""
<ir_version: 10, opset_import: ["": 21]>
demo (float[1,3,64,64] image) => (float[1,{CLASSES}] probabilities) {{
    stem = Conv<strides=[2,2], pads=[1,1,1,1]>(image, stem_weights)
    normed = BatchNormalization(stem, scale, shift, mean, variance)
    active = Relu(normed)
    mixed = Conv<pads=[1,1,1,1]>(active, block_weights, block_bias)
    residual = Add(mixed, active)
    block = Relu(residual)
    pooled = MaxPool<kernel_shape=[2,2], strides=[2,2]>(block)

    channels = Reshape(pooled, flat_shape)
    pixels = Transpose<perm=[0,2,1]>(channels)
    queries = MatMul(pixels, query_weights)
    scores = MatMul(queries, channels)
    scaled = Mul(scores, temperature)
    weights = Softmax(scaled)
    attended = MatMul(weights, pixels)

    gate = Sigmoid(attended)
    gated = Mul(attended, gate)
    joined = Add(gated, pixels)
    tokens = LayerNormalization(joined, scale, shift)
    summary = ReduceMean<keepdims=0>(tokens, pixel_axis)
    logits = Gemm(summary, class_weights)
    probabilities = Softmax(logits)
}}
"""


def constants() -> dict[str, NDArray[Any]]:
    generator = np.random.default_rng(0)

    def around(centre: float, *shape: int) -> NDArray[np.float32]:
        return generator.normal(centre, 0.1, shape).astype(np.float32)

    return {
        "stem_weights": around(0, WIDTH, 3, 3, 3),
        "scale": around(1, WIDTH),
        "shift": around(0, WIDTH),
        "mean": around(0, WIDTH),
        "variance": around(1, WIDTH),
        "block_weights": around(0, WIDTH, WIDTH, 3, 3),
        "block_bias": around(0, WIDTH),
        "flat_shape": np.array([1, WIDTH, -1]),
        "query_weights": around(0, WIDTH, WIDTH),
        "temperature": np.array(WIDTH**-0.5, np.float32),
        "pixel_axis": np.array([1]),
        "class_weights": around(0, WIDTH, CLASSES),
    }


def main() -> None:
    model = onnx.parser.parse_model(TEXT)
    for name, value in constants().items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name("demo.onnx"))


if __name__ == "__main__":
    main()
