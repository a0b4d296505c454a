"""ONNX Runtime's quantised products, against it. Weights have 7 bits, or its sums saturate."""

from typing import Any

import numpy as np
import onnx
import pytest
from numpy.typing import DTypeLike

import plait
from contrib_nodes import Inputs, check, int32, one_node, run
from support import Array, assert_close, dtype_named, normal, oracle, providers

rng = np.random.default_rng(0)


def levels(*shape: int, dtype: DTypeLike = np.uint8, most: int = 256) -> Array:
    least = -most if np.dtype(dtype).kind == "i" else 0
    return np.asarray(rng.integers(least, most, shape), dtype)


def weights(*shape: int) -> Array:
    return levels(*shape, dtype=np.int8, most=64)


def scales(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    return np.asarray(rng.uniform(0.001, 0.01, shape), dtype)


def with_constants(op: str, inputs: Inputs, fed: int = 0, **attrs: Any) -> tuple[bytes, Any]:
    """Only one input is fed."""
    content, feeds = one_node(op, inputs, **attrs)
    proto = onnx.load_from_string(content)
    for value in [value for value in proto.graph.input if value.name != f"x{fed}"]:
        proto.graph.initializer.append(
            onnx.numpy_helper.from_array(feeds.pop(value.name), value.name)
        )
        proto.graph.input.remove(value)
    return proto.SerializeToString(), feeds


@pytest.mark.parametrize("columns", [(), (20,)])
def test_integer_products_that_give_floats(columns: tuple[int, ...]) -> None:
    b = [weights(33, 20), scales(*columns), weights(*columns)]
    check("DynamicQuantizeMatMul", [normal(2, 5, 33), *b, normal(20)])
    check("MatMulIntegerToFloat", [levels(2, 5, 33), b[0], scales(), b[1], levels(), b[2]])


@pytest.mark.parametrize("result", [[], [np.float32(0.02), np.uint8(100)]])
def test_qgemm(result: list[Any]) -> None:
    inputs = [levels(33, 5), scales(), levels(), weights(20, 33), scales(20), weights(20)]
    bias = levels(20, dtype=np.int32, most=999)
    check("QGemm", [*inputs, bias, *map(np.asarray, result)], transA=1, transB=1, alpha=0.5)


def test_qattention() -> None:
    inputs = [levels(2, 5, 16), weights(16, 48), normal(48), scales(), scales(48)]
    check("QAttention", [*inputs, int32([5, 3]), levels(), weights(48)], num_heads=2)
    past = normal(2, 2, 2, 3, 8)
    check("QAttention", [*inputs, None, levels(), None, past], "y p", num_heads=2, unidirectional=1)


def test_their_own_quantize_linear() -> None:
    check("QuantizeLinear", [normal(3, 4), scales(3), levels(3, dtype=np.uint16)], axis=0)
    check("DequantizeLinear", [levels(3, 4, dtype=np.int16), scales()])


def low_bits(bits: int, block: int, zeros: str, dtype: DTypeLike = np.float32) -> tuple[Any, Any]:
    """The inputs after A, and the attributes, for 150 rows and 70 columns."""
    blocks = -(-150 // block)
    zero_points = {
        "none": None,
        "packed": levels(70, -(-blocks * bits // 8)),
        "floats": np.asarray(rng.uniform(0, 1 << bits, (70, blocks)), dtype),
    }
    inputs = [levels(70, blocks, block * bits // 8), scales(70, blocks, dtype=dtype)]
    return [*inputs, zero_points[zeros]], {"K": 150, "N": 70, "bits": bits, "block_size": block}


def check_low_bits(inputs: Inputs, attrs: Any, tolerance: float) -> None:
    content, feeds = with_constants("MatMulNBits", inputs, **attrs)
    (want,) = oracle(content, feeds)
    session = plait.InferenceSession(content)
    assert "quant" in providers(session, feeds)
    assert_close(session.run(None, feeds)[0], want, tolerance)
    assert_close(run("MatMulNBits", inputs, **attrs)[0], want, tolerance)


@pytest.mark.parametrize(
    ("bits", "block", "zeros"),
    [(4, 16, "none"), (4, 32, "packed"), (4, 64, "floats"), (2, 32, "packed"), (8, 128, "packed")],
)
def test_matmul_nbits(bits: int, block: int, zeros: str) -> None:
    inputs, attrs = low_bits(bits, block, zeros)
    check_low_bits([normal(2, 5, 150), *inputs, None, normal(70)], attrs, 1e-4)


def test_matmul_nbits_in_half_floats_and_with_groups() -> None:
    inputs, attrs = low_bits(4, 32, "packed", np.float16)
    check_low_bits([normal(3, 150, dtype=np.float16), *inputs], attrs, 4e-3)
    inputs, attrs = low_bits(4, 32, "none")
    check_low_bits([normal(3, 150), *inputs, int32(rng.permutation(150) // 32)], attrs, 1e-4)
    with pytest.raises(plait.Error, match="g_idx holds 5"):
        run("MatMulNBits", [normal(3, 150), *inputs, int32([5] * 150)], **attrs)
    with pytest.raises(plait.Error, match="call for 350 elements"):
        run("MatMulNBits", [normal(3, 150), inputs[0], scales(70, 4)], **attrs)


def test_a_row_has_the_zero_point_of_its_group() -> None:
    """ONNX Runtime 1.32 is no oracle for this."""
    (codes, factors, zeros), attrs = low_bits(8, 32, "packed")
    a, groups = normal(3, 150), int32(rng.permutation(150) // 32)
    b = (codes.reshape(70, -1)[:, :150].astype(np.float32) - zeros[:, groups]) * factors[:, groups]
    content, feeds = with_constants("MatMulNBits", [a, codes, factors, zeros, groups], **attrs)
    for pipeline in ("pipeline", "reference"):
        (y,) = plait.InferenceSession(content, pipeline=pipeline).run(None, feeds)
        assert_close(y, a @ b.T, 1e-4)


@pytest.mark.parametrize("quant_type", [0, 1])
def test_matmul_bnb4(quant_type: int) -> None:
    inputs = [normal(3, 21), levels(53), scales(7) * 100]
    check("MatMulBnb4", inputs, K=21, N=5, block_size=16, quant_type=quant_type)


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_gather_from_packed_bytes(bits: int) -> None:
    inputs = [levels(9, 6 * bits), np.array([[8, -1], [0, 3]]), scales(9, 3)]
    check("GatherBlockQuantized", inputs, bits=bits, block_size=16)
    check("GatherBlockQuantized", [*inputs, levels(9, -(-3 * bits // 8))], bits=bits, block_size=16)


@pytest.mark.parametrize("axes", [(0, 1), (1, 0), (1, 1)])
def test_gather_from_int4(axes: tuple[int, int]) -> None:
    shape = (3, 40) if axes[1] == 0 else (40, 3)
    data, zeros = (
        levels(*s, dtype=np.int8, most=8).astype(dtype_named("int4")) for s in ((40, 40), shape)
    )
    inputs = [data, int32([39, -2, 17, 40]), scales(*shape), zeros]
    attrs = {"gather_axis": axes[0], "quantize_axis": axes[1], "block_size": 16}
    content, feeds = with_constants("GatherBlockQuantized", inputs, 1, **attrs)
    assert_close(plait.InferenceSession(content).run(None, feeds)[0], oracle(content, feeds)[0])
