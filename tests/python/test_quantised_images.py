"""A small network in each form that ONNX Runtime's quantiser writes, and random integer layers."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

import plait
from support import Array, assert_same_bits, model, normal, oracle, providers

NETWORK = """(float[N,3,20,20] x) => (float[N,16,1,1] y) {
    a = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (x, first, bias)  b = Relu(a)
    c = Conv <pads = [1, 1, 1, 1]> (b, square, bias)  d = Add(c, b)
    e = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (d)
    f = Conv <group = 16, pads = [1, 1, 1, 1]> (e, depthwise)  g = Sigmoid(f)  h = Mul(f, g)
    i = Resize(h, , twice)  j = Concat <axis = 1> (i, d)
    k = Conv(j, mix, bias)  y = GlobalAveragePool(k)
}"""
FEEDS = {"x": normal(2, 3, 20, 20)}


class Calibration:
    def __init__(self) -> None:
        self.batches = iter([FEEDS])

    def get_next(self) -> dict[str, Array] | None:
        return next(self.batches, None)


def quantised(folder: Path, form: str, levels: str) -> bytes:
    network = onnx.load_from_string(
        model(
            NETWORK,
            first=normal(16, 3, 3, 3) / 4,
            square=normal(16, 16, 3, 3) / 10,
            depthwise=normal(16, 1, 3, 3) / 3,
            mix=normal(16, 32, 1, 1) / 5,
            bias=normal(16),
            twice=np.array([1, 1, 2, 2], np.float32),
        )
    )
    path, dtype = folder / "model.onnx", quantization.QuantType[levels]
    if form == "dynamic":
        quantization.quantize_dynamic(network, path, weight_type=dtype)
    else:
        quantization.quantize_static(
            network,
            path,
            Calibration(),
            quantization.QuantFormat[form],
            per_channel=levels == "QInt8",
            reduce_range=form == "QOperator",  # or else the oracle saturates
            activation_type=dtype,
        )
    return path.read_bytes()


@pytest.mark.parametrize(
    ("form", "levels"), [("QDQ", "QUInt8"), ("QDQ", "QInt8"), ("QOperator", "QUInt8")]
)
def test_a_static_network_stays_in_bytes(tmp_path: Path, form: str, levels: str) -> None:
    content = quantised(tmp_path, form, levels)
    session = plait.InferenceSession(content)
    constants = {c.name: c for c in onnx.load_from_string(content).graph.initializer}
    level = onnx.numpy_helper.to_array(constants["y_scale"])
    assert abs(session.run(None, FEEDS)[0] - oracle(content, FEEDS)[0]).max() < 1.5 * level
    # Only the conversions at both ends, and Resize, are not the plugin's. Concat needs no step.
    others = [p for p in providers(session, FEEDS) if p != "quant"]
    assert others == ["fuser_cpu", "ops", "fuser_cpu"]


def test_a_dynamic_network_has_no_plain_convolution(tmp_path: Path) -> None:
    content = quantised(tmp_path, "dynamic", "QUInt8")
    session = plait.InferenceSession(content)
    np.testing.assert_allclose(session.run(None, FEEDS)[0], oracle(content, FEEDS)[0], atol=1e-3)
    assert providers(session, FEEDS).count("quant") == 8  # four layers, and what each quantises


def random_layer(rng: np.random.Generator) -> tuple[bytes, dict[str, Array]]:
    def pick(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    def each_axis(*choices: int) -> list[int]:
        return [pick(*choices) for _ in range(2)]

    groups, inputs, outputs = pick((1, 70, 70), (1, 9, 40), (40, 1, 1), (5, 9, 20))
    groups, inputs, outputs = (int(rng.integers(1, n + 1)) for n in (groups, inputs, outputs))
    kernel, strides, dilations = each_axis(1, 2, 3, 5), each_axis(1, 1, 2, 4), each_axis(1, 1, 3)
    if rng.random() < 0.3:
        kernel, strides, dilations = [3, 3], [1, 1], [1, 1]
    size = [(k - 1) * d + pick(1, 2, 7, 13, 34) for k, d in zip(kernel, dilations, strict=True)]
    attrs = f"group = {groups}, strides = {strides}, dilations = {dilations}"
    attrs += f", pads = {each_axis(0, 1, 3) + each_axis(0, 1, 3)}"
    levels, perm = pick("uint8", "int8"), pick([0, 1, 2, 3], [0, 3, 1, 2])
    shape = np.array([pick(1, 2), groups * inputs, *size])[np.argsort(perm)]
    weights = rng.normal(0, pick(20, 30, 90), (groups * outputs, inputs, *kernel))
    content = model(
        f"({levels}{shape.tolist()} x) => ({levels}[N,C,H,W] y) {{"
        f"  t = Transpose <perm = {perm}> (x)"
        f"  y = QLinearConv <{attrs}> (t, one, z, w, scales, centre, one, z) }}",
        w=weights.clip(-128, 127).astype(np.int8),
        one=np.float32(1),
        z=rng.integers(256, dtype=np.uint8).view(levels),
        scales=np.float32(rng.uniform(1, 2, len(weights)) / 128 / weights[0].size ** 0.5),
        centre=np.int8(pick(0, 0, 11)),
    )
    return content, {"x": rng.integers(0, 256, shape, np.uint8).view(levels)}


def test_random_layers_give_the_bits_of_the_reference() -> None:
    for seed in range(*map(int, os.environ.get("PLAIT_SEEDS", "0:40").split(":"))):
        content, feeds = random_layer(np.random.default_rng(seed))
        (want,) = plait.InferenceSession(content, pipeline="reference").run(None, feeds)
        (got,) = plait.InferenceSession(content, threads=1 + seed % 4).run(None, feeds)
        assert_same_bits(got, want)
