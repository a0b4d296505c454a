"""Narrow dtypes, strings, sequences and optionals: in files, in the package and in its backend."""

import subprocess
import sys
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import plait
import plait.backend
from support import BUILD, NARROW, Array, assert_same_bits, every_code, model

WORDS = np.array([["", "naïve", "日本"], ["a b", "\n", "x" * 300]], object)


def echo(declared: str) -> plait.InferenceSession:
    return plait.InferenceSession(model(f"({declared} x) => ({declared} x) {{}}"))


def stored(tensor: TensorProto) -> Array:
    """What Plait reads from an initializer."""
    graph = helper.make_graph([], "test", [], [onnx.ValueInfoProto(name=tensor.name)], [tensor])
    return np.asarray(plait.backend.prepare(helper.make_model(graph)).run([])[0])


@pytest.mark.parametrize("name", NARROW)
def test_a_narrow_array_goes_in_and_comes_out(name: str) -> None:
    x = every_code(name)[::-1]
    session = echo(f"{name}[N]")
    assert session.get_inputs()[0].type == f"tensor({name})"
    assert_same_bits(session.run(None, {"x": x})[0], x)


@pytest.mark.parametrize("name", NARROW)
@pytest.mark.parametrize("count", [0, 1, 7, 258])
def test_narrow_weights_are_unpacked(name: str, count: int) -> None:
    x = np.resize(every_code(name)[::-1], count)
    raw = numpy_helper.from_array(x, "w")
    assert_same_bits(stored(raw), x)
    codes = x.tobytes() if name.startswith("float6") else raw.raw_data
    typed = TensorProto(name="w", data_type=raw.data_type, dims=[count], int32_data=list(codes))
    assert_same_bits(stored(typed), x)


def test_the_unused_bits_of_an_input_are_dropped() -> None:
    x = np.array([-1, -8], np.int8).view(every_code("int4").dtype)
    assert echo("int4[2]").run(None, {"x": x})[0].tobytes() == b"\x0f\x08"


@pytest.mark.parametrize(
    "given",
    [WORDS, WORDS.astype(str), WORDS.tolist(), np.char.encode(WORDS.astype(str)), WORDS.T.copy().T],
)
def test_strings_come_in_any_form_and_go_out_as_objects(given: Any) -> None:
    np.testing.assert_array_equal(
        echo("string[2,N]").run(None, {"x": given})[0], WORDS, strict=True
    )


@pytest.mark.parametrize("words", [WORDS, WORDS[:0], np.array("alone", object)])
def test_string_weights_are_read(words: Array) -> None:
    np.testing.assert_array_equal(stored(numpy_helper.from_array(words, "w")), words, strict=True)


@pytest.mark.parametrize(
    ("given", "message"),
    [(["a\0b"], "NUL"), ([1], "type int"), (np.zeros(1), "float64"), (["\ud800"], "not text")],
)
def test_what_is_no_string_is_refused(given: Any, message: str) -> None:
    with pytest.raises(plait.Error, match=f"'x'.*{message}"):
        echo("string[1]").run(None, {"x": given})


def test_the_backend_takes_inputs_in_three_ways() -> None:
    prepared = plait.backend.prepare(model("(float[1] x) => (float[1] y) { y = Neg(x) }"))
    x = np.ones(1, np.float32)
    for inputs in (x, [x], {"x": x}):
        outputs: Any = prepared.run(inputs)
        assert outputs[0] == outputs["y"] == -1


def test_the_backend_runs_one_node_in_a_given_opset() -> None:
    node, x = helper.make_node("Softmax", ["x"], ["y"]), np.zeros((1, 2, 4), np.float32)
    assert plait.backend.run_node(node, [x])[0].max() == 1 / 4
    assert plait.backend.run_node(node, [x], opset_version=11)[0].max() == 1 / 8


def test_importing_plait_imports_neither_onnx_nor_ml_dtypes() -> None:
    code = "import sys, plait; assert not {'onnx', 'ml_dtypes'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=BUILD / "python", check=True)
