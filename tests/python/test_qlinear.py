"""The integer convolutions, and what else ONNX Runtime's quantiser writes, one node at a time."""

from typing import Any

import numpy as np
import pytest

import plait
from contrib_nodes import Inputs, check, int32, one_node, run, theirs
from support import Array, normal

rng = np.random.default_rng(0)
each_dtype = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


def levels(dtype: Any, *shape: int) -> Array:
    return np.asarray(rng.integers(0, 256, shape, np.uint8).view(dtype))


def grid(dtype: Any, scale: float) -> list[Array]:
    return [np.array(scale, np.float32), np.array(np.iinfo(dtype).min + 101, dtype)]


def operand(dtype: Any, scale: float, *shape: int) -> list[Array]:
    return [levels(dtype, *shape), *grid(dtype, scale)]


def check_levels(op: str, inputs: Inputs, **attrs: Any) -> None:
    """No level is more than one from ONNX Runtime's, and nearly all are the same."""
    (want,) = theirs(op, inputs, **attrs)
    for pipeline, is_open in [("pipeline", False), ("pipeline", True), ("reference", True)]:
        content, feeds = one_node(op, inputs, is_open=is_open, **attrs)
        (got,) = plait.InferenceSession(content, pipeline=pipeline).run(None, feeds)
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        gaps = abs(got.astype(int) - want)
        assert gaps.max() <= 1
        assert gaps.mean() < 0.01


WINDOWS = [
    ((2, 4, 11), (6, 2, 3), {"group": 2, "dilations": [2], "pads": [1, 3]}),
    ((1, 3, 7, 6), (5, 3, 3, 2), {"strides": [2, 1], "auto_pad": "SAME_LOWER"}),
    ((1, 2, 4, 5, 3), (3, 2, 2, 3, 1), {"pads": [1, 1, 0, 0, 1, 0]}),
]


@pytest.mark.parametrize(("image", "weight", "attrs"), WINDOWS)
def test_convolutions_of_any_rank(image: Any, weight: Any, attrs: dict[str, Any]) -> None:
    x, w = operand(np.uint8, 0.031, *image), operand(np.uint8, 0.0071, *weight)
    check("ConvInteger", [x[0], w[0], x[2], w[2]], domain="", **attrs)
    w[1] = rng.uniform(0.004, 0.008, weight[0]).astype(np.float32)
    bias = int32(rng.integers(-9000, 9000, weight[0]))
    check_levels("QLinearConv", [*x, *w, *grid(np.uint8, 0.083), bias], domain="", **attrs)


@each_dtype
@pytest.mark.parametrize(("op", "scale"), [("QLinearAdd", 0.0573), ("QLinearMul", 0.1171)])
def test_arithmetic_broadcasts(dtype: Any, op: str, scale: float) -> None:
    a, b = operand(dtype, 0.0313, 2, 5, 37), operand(dtype, 0.0479, 5, 1)
    check_levels(op, [*b, *a, *grid(dtype, scale)])
    zero, result = np.zeros((), dtype), grid(dtype, scale)[0]
    check(op, [*a[:2], None, *b, result], want=run(op, [*a[:2], zero, *b, result, zero]))


@each_dtype
@pytest.mark.parametrize(
    ("op", "scale", "attrs"),
    [
        ("QLinearSigmoid", 0.0071, {}),
        ("QLinearLeakyRelu", 0.0237, {"alpha": 0.21}),
        ("QLinearGlobalAveragePool", 0.0113, {"channels_last": 0}),
        ("QLinearGlobalAveragePool", 0.0113, {"channels_last": 1}),
        ("QLinearAveragePool", 0.0213, {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1]}),
        ("QLinearAveragePool", 0.0213, {"kernel_shape": [2, 3], "channels_last": 1}),
    ],
)
def test_one_operand(dtype: Any, op: str, scale: float, attrs: dict[str, Any]) -> None:
    check_levels(op, [*operand(dtype, 0.0313, 2, 5, 6, 7), *grid(dtype, scale)], **attrs)


@pytest.mark.parametrize("opset", [12, 13])
def test_softmax_follows_its_opset(opset: int) -> None:
    inputs = [
        *operand(np.uint8, 0.0313, 4, 5, 6),
        np.array(1 / 256, np.float32),
        np.zeros((), np.uint8),
    ]
    check_levels("QLinearSoftmax", inputs, axis=1, opset=opset)


@each_dtype
def test_concat_and_where_requantise(dtype: Any) -> None:
    a, b, result = operand(dtype, 0.0313, 3, 40), operand(dtype, 0.0479, 1, 40), grid(dtype, 0.0313)
    check_levels("QLinearConcat", [*result, *a, *b], axis=0)
    check_levels("QLinearWhere", [normal(3, 40) > 0, *a, *b, *result])


def test_embeddings_in_bytes() -> None:
    shapes = [(9, 16), (5, 16), (2, 16), (16,), (16,)]
    tables, scales, zeros = zip(*(operand(np.uint8, 0.01, *s) for s in shapes), strict=True)
    words, flags = int32(rng.integers(0, 9, (2, 5))), int32([[1, 1, 1, 0, 0], [1] * 5])
    check("QEmbedLayerNormalization", [words, flags, *tables, flags, *scales, *zeros], "y lengths")


@pytest.mark.parametrize("rows", [(2,), (2, 12)])
def test_an_lstm_in_bytes_is_that_of_its_dequantised_weights(rows: tuple[int, ...]) -> None:
    x, bias = normal(4, 2, 5), normal(2, 24)
    w, r = (levels(np.int8, 2, n, 12) // 2 for n in (5, 3))  # ONNX Runtime saturates on 8 bits
    scale, zero = rng.uniform(0.002, 0.004, rows).astype(np.float32), np.zeros(rows, np.int8)
    attrs: dict[str, Any] = {"direction": "bidirectional", "hidden_size": 3}
    floats = [weight.transpose(0, 2, 1) * scale.reshape(2, -1, 1) for weight in (w, r)]
    want = theirs("LSTM", [x, *floats, bias], "y h c", domain="", **attrs)
    inputs = [x, w, r, bias, None, None, None, None, scale, zero, scale, zero]
    check("DynamicQuantizeLSTM", inputs, "y h c", want, **attrs)
    rounded = theirs("DynamicQuantizeLSTM", inputs, "y h c", **attrs)
    np.testing.assert_allclose(want[0], rounded[0], atol=0.02)


def test_bad_operands_are_refused() -> None:
    a, result = operand(np.uint8, 1, 1, 2, 3), grid(np.uint8, 1)
    with pytest.raises(plait.Error, match="a scale"):
        run("QLinearAdd", [*a, *a])
    with pytest.raises(plait.Error, match="int8"):
        run("QLinearAdd", [*a, *operand(np.int8, 1, 3), *result])
    with pytest.raises(plait.Error, match="a scale and a zero point"):
        run("QLinearConcat", [*result, *a, a[0]], axis=0)
    with pytest.raises(plait.Error, match="one for each output channel"):
        run("ConvInteger", [a[0], levels(np.uint8, 4, 2, 1), None, levels(np.uint8, 3)], domain="")
