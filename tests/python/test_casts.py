"""Casts to and from the narrow dtypes, against ml_dtypes, and to and from strings."""

from typing import Any

import numpy as np
import onnx
import pytest
from onnx.numpy_helper import saturate_cast, to_float8e8m0

import plait
import plait.backend
from support import NARROW, Array, assert_same_bits, dtype_named, every_code, model, oracle

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in cast")

INTEGERS = [name for name in NARROW if "int" in name]
FLOATS = [name for name in NARROW if name not in (*INTEGERS, "float8e8m0")]


def cast(x: Array, to: str, op: str = "Cast", **attrs: Any) -> Array:
    number = onnx.TensorProto.DataType.Value(to.upper())
    node = onnx.helper.make_node(op, ["x"], ["y"], to=number, **attrs)
    return np.asarray(plait.backend.run_node(node, [x])[0])


def assert_same_numbers(got: Array, want: Array) -> None:
    """Zeros keep their signs, and NaNs need not."""
    assert got.dtype == want.dtype
    got, want = got.astype(float), want.astype(float)
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


def around_ties() -> Array:
    """Every float16 and bfloat16, among which lie all ties, and the float32 on either side."""
    halves = np.concatenate([every_code(n).astype(np.float32) for n in ("float16", "bfloat16")])
    with np.errstate(all="ignore"):
        return np.concatenate([halves, np.nextafter(halves, np.inf), np.nextafter(halves, -np.inf)])


@pytest.mark.parametrize("name", NARROW)
def test_every_element_widens(name: str) -> None:
    x = every_code(name)
    for to in ("double", "float", "float16", "bfloat16", "bool"):
        assert_same_numbers(cast(x, to), x.astype(float).astype(dtype_named(to)))


@pytest.mark.parametrize("name", FLOATS)
def test_floats_round_to_even_and_may_saturate(name: str) -> None:
    x, dtype = around_ties(), dtype_named(name)
    assert_same_numbers(cast(x, name, saturate=0), x.astype(dtype))
    assert_same_numbers(cast(x, name), saturate_cast(x, dtype))


def test_a_double_rounds_once() -> None:
    assert cast(np.array([17 + 1e-12, 17]), "float8e4m3fn").astype(float).tolist() == [18, 16]


@pytest.mark.parametrize("mode", ["up", "down", "nearest"])
def test_powers_of_two_round_as_asked(mode: str) -> None:
    x = around_ties()
    x = x[np.isfinite(x)]
    assert_same_bits(cast(x, "float8e8m0", round_mode=mode), to_float8e8m0(x, True, mode))
    ends = np.array([0, 1e-60, 1e60, np.inf, np.nan])
    assert cast(ends, "float8e8m0", round_mode=mode).tobytes() == b"\0\0\xfe\xfe\xff"
    assert cast(ends, "float8e8m0", round_mode=mode, saturate=0).tobytes() == b"\xff" * 5


@pytest.mark.parametrize("name", INTEGERS)
def test_integers_wrap_and_floats_are_cut_short(name: str) -> None:
    dtype, whole, x = dtype_named(name), np.arange(-300, 300), around_ties()
    assert_same_bits(cast(whole, name), whole.astype(dtype))
    codes = every_code(name)
    assert_same_bits(cast(codes, "uint64"), codes.astype(np.int64).astype(np.uint64))
    numbers = codes.astype(int)
    fits = (x > numbers.min() - 1) & (x < numbers.max() + 1)
    assert_same_bits(cast(x, name), np.where(fits, x, 0).astype(np.int8).astype(dtype))


def test_cast_like_keeps_its_attributes() -> None:
    node = onnx.helper.make_node("CastLike", ["x", "like"], ["y"], saturate=0)
    (y,) = plait.backend.run_node(node, [np.array([1e9]), every_code("float8e5m2")])
    assert y.astype(float) == np.inf


def test_bit_cast_needs_the_same_width() -> None:
    x = every_code("int4")
    assert_same_bits(cast(x, "float4e2m1", "BitCast"), every_code("float4e2m1"))
    assert cast(np.array([0, 1, 2], np.uint8), "bool", "BitCast").tobytes() == b"\0\1\1"
    with pytest.raises(plait.Error, match="bits of int4 do not make a uint8"):
        cast(x, "uint8", "BitCast")


@pytest.mark.parametrize("name", ["float", "double", "float16", "int64", "uint64", "int8", "bool"])
def test_strings_are_those_of_onnx_runtime(name: str) -> None:
    dtype = dtype_named(name)
    if dtype.kind == "f":
        x = np.array([1, 0.1, -0.0, 1e-7, 1234.56789, np.nan, np.inf, -np.inf]).astype(dtype)
    else:
        x = np.array([0, 1, -1, -(2**63), 2**63 - 1]).astype(dtype)
    (texts,) = oracle(model(f"({name}[N] x) => (string[N] y) {{ y = Cast<to=8>(x) }}"), {"x": x})
    np.testing.assert_array_equal(cast(x, "string"), texts, strict=True)
    np.testing.assert_allclose(cast(texts, name), x, 1e-7, strict=True)


def test_strings_are_parsed_whole() -> None:
    texts = np.array([" 100.5 ", "1E3", "9007199254740993", "-0"])
    assert cast(texts, "int64").tolist() == [100, 1000, 9007199254740993, 0]
    assert cast(np.array(["+inf", "-INF", "1e999"]), "float").tolist() == [np.inf, -np.inf, np.inf]
    for text, message in [("", "not a number"), ("1,5", "not a number"), ("9" * 20, "64 bits")]:
        with pytest.raises(plait.Error, match=message):
            cast(np.array([text]), "int32")
