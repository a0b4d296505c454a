"""The quantising operators, against ONNX's own evaluator and plain NumPy."""

from typing import Any

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import plait
from support import Array, assert_same_bits, dtype_named, model, normal

SETTINGS = {"fuser_cpu.compiler": "tcc"}
rng = np.random.default_rng(0)


def results(content: bytes, feeds: dict[str, Array]) -> list[list[Array]]:
    return [
        plait.InferenceSession(content, pipeline="reference").run(None, feeds),
        plait.InferenceSession(content, settings=SETTINGS).run(None, feeds),
    ]


def assert_like_evaluator(content: bytes, feeds: dict[str, Array]) -> None:
    wanted: Any = ReferenceEvaluator(onnx.load_from_string(content)).run(None, feeds)
    for outputs in results(content, feeds):
        for got, want in zip(outputs, wanted, strict=True):
            assert_same_bits(got, want)


@pytest.mark.parametrize("levels", ["uint8", "int8", "int16", "int4", "uint2", "float8e4m3fn"])
@pytest.mark.parametrize(
    ("attrs", "shape"),
    [
        ("axis = 1", ()),
        ("axis = 1", (7,)),
        ("axis = -1", (41,)),
        ("axis = 1, block_size = 3", (3, 3, 41)),
        ("axis = 2, block_size = 16", (3, 7, 3)),
    ],
)
def test_each_granularity_there_and_back(levels: str, attrs: str, shape: tuple[int, ...]) -> None:
    content = model(
        f"(float[3,7,41] x) => ({levels}[3,7,41] q, float[3,7,41] y) {{"
        f"q = QuantizeLinear <{attrs}> (x, s, z)  y = DequantizeLinear <{attrs}> (q, s, z) }}",
        opset=25,
        s=np.asarray(rng.choice([0.25, 0.013, 0.5], shape), np.float32),
        z=np.asarray(rng.integers(0, 2 if "int" in levels else 1, shape), dtype_named(levels)),
    )
    assert_like_evaluator(content, {"x": np.round(normal(3, 7, 41) * 16) / 8})


@pytest.mark.parametrize("levels", [np.uint8, np.int8])
def test_infinities_saturate_and_a_nan_gives_zero(levels: Any) -> None:
    content = model(
        f"(float[N] x) => ({levels.__name__}[N] y) {{ y = QuantizeLinear(x, s, z) }}",
        s=np.float32(2),
        z=levels(3),
    )
    x = np.tile(np.array([np.inf, -np.inf, 1e30, -1e30, np.nan, 1, 3], np.float32), 11)
    most, least = np.iinfo(levels).max, np.iinfo(levels).min
    for (y,) in results(content, {"x": x}):
        assert y.tolist() == [most, least, most, least, 0, 3, 5] * 11


@pytest.mark.parametrize("x", [normal(5), normal(300, 211), abs(normal(70)), normal(3) * 0])
def test_dynamic_quantisation(x: Array) -> None:
    content = model(
        "(float[] x) => (uint8[] y, float s, uint8 z) { y, s, z = DynamicQuantizeLinear(x) }"
    )
    assert_like_evaluator(content, {"x": x})


def test_scales_that_do_not_fit_are_refused() -> None:
    for attrs, shape, message in [
        ("axis = 0", (3,), "along the quantised axis"),
        ("axis = 1, block_size = 2", (2, 1), "number of blocks"),
        ("axis = 2", (3,), "axis"),
    ]:
        text = f"(float[2,3] x) => (uint8[2,3] y) {{ y = QuantizeLinear <{attrs}> (x, s) }}"
        with pytest.raises(plait.Error, match=message):
            plait.InferenceSession(model(text, s=np.ones(shape, np.float32)))


# The numbers and bytes in a block.
GGUF = {
    "q1_0": (128, 18),
    "q2_0": (64, 18),
    "q4_0": (32, 18),
    "q4_1": (32, 20),
    "q5_0": (32, 22),
    "q5_1": (32, 24),
    "q8_0": (32, 34),
    "q8_1": (32, 36),
    "q8_k": (256, 292),
    "mxfp4": (32, 17),
    "tq1_0": (256, 54),
    "tq2_0": (256, 66),
    "q2_k": (256, 84),
    "q3_k": (256, 110),
    "q4_k": (256, 144),
    "q5_k": (256, 176),
    "q6_k": (256, 210),
    "iq4_nl": (32, 18),
    "iq4_xs": (256, 136),
    "nvfp4": (64, 36),
}


@pytest.mark.parametrize("name", GGUF)
def test_packed_formats(name: str) -> None:
    count, size = GGUF[name]
    content = model(
        f"(uint8[{9 * size}] x) => (float[9,{count}] y) {{"
        f'y = DequantizePacked <format = "gguf:{name}", shape = [9, {count}]> (x) }}',
        opset=29,
    )
    feeds = {"x": rng.integers(0, 256, 9 * size, np.uint8)}
    with np.errstate(all="ignore"):
        wanted: Any = ReferenceEvaluator(onnx.load_from_string(content)).run(None, feeds)
    np.testing.assert_array_equal(results(content, feeds)[0][0], wanted[0], strict=True)
