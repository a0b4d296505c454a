"""Narrow dtypes, strings, sequences and optionals: in files, the package and the command."""

import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import plait
import plait.backend
from support import (
    BUILD,
    NARROW,
    Array,
    assert_same_bits,
    command,
    command_json,
    every_code,
    model,
    oracle,
    refusal,
)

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


def test_sequences_are_lists_and_optionals_may_be_none() -> None:
    arrays = [np.arange(6).reshape(2, 3).T, np.zeros((0, 2), np.int64)]
    for declared, given in [
        ("seq(int64[N,M])", arrays),
        ("seq(int64[N,M])", []),
        ("seq(string[N,M])", [WORDS, WORDS[:1]]),
        ("optional(int64[N,M])", arrays[0]),
        ("optional(int64[N,M])", None),
        ("optional(seq(int64[N,M]))", arrays),
        ("optional(seq(int64[N,M]))", []),
        ("optional(seq(int64[N,M]))", None),
    ]:
        session = echo(declared)
        assert session.get_outputs()[0].type == re.sub(r"(\w+)\[N,M\]", r"tensor(\1)", declared)
        (got,) = session.run(None, {} if given is None else {"x": given})
        assert type(got) is type(given)
        np.testing.assert_equal(got, given)


@pytest.mark.parametrize("given", [np.zeros(1, np.float32), None, [np.zeros(1, np.float64)]])
def test_a_wrong_sequence_is_refused(given: Any) -> None:
    with pytest.raises(plait.Error, match="'x'"):
        echo("seq(float[N])").run(None, {"x": given})


@pytest.mark.parametrize(
    "given",
    [WORDS.astype(str), WORDS.T.astype(">U300").T, np.char.encode(WORDS.astype(str)).copy("F")],
)
def test_the_command_reads_and_writes_strings(given: Array, folder: Path) -> None:
    Path("m.onnx").write_bytes(model("(string[2,3] x) => (string[2,3] y) { y = Identity(x) }"))
    np.savez("in.npz", x=given)
    command("run", "m.onnx", "--input", "in.npz", "--output", "out.npz")
    np.testing.assert_array_equal(np.load("out.npz")["y"], WORDS.astype(str), strict=True)
    assert '["", "naïve", "日本"' in command("run", "m.onnx", "--input", "in.npz").stdout
    command("bench", "m.onnx", "--seconds", "0.01")


@pytest.mark.parametrize("name", ["float8e5m2", "int4"])
def test_the_command_reads_and_writes_narrow_arrays(name: str, folder: Path) -> None:
    x = every_code(name)
    Path("m.onnx").write_bytes(model(f"({name}[N] x) => ({name}[N] y) {{ y = Identity(x) }}"))
    np.save("x.npy", x)
    command("run", "m.onnx", "--input", "x.npy", "--output", "out.npz")
    assert_same_bits(np.load("out.npz")["y"].view(x.dtype), x)


def test_the_command_writes_a_sequence_but_cannot_feed_one(folder: Path) -> None:
    Path("in.onnx").write_bytes(model("(seq(float[2]) x) => (seq(float[2]) x) {}"))
    assert "only from Python or C" in refusal("run", "in.onnx")
    text = "(float[2] x) => (seq(float[2]) y) { y = SequenceConstruct(x, x) }"
    Path("out.onnx").write_bytes(model(text))
    command("run", "out.onnx", "--output", "out.npz")
    assert list(np.load("out.npz")) == ["y.0", "y.1"]


def test_strings_and_lists_are_compared_between_processes(folder: Path) -> None:
    text = """(string[3] x) => (string[3] y, seq(string[3]) both) {
        y = StringConcat(x, x)
        both = SequenceConstruct(x, y)
    }"""
    Path("m.onnx").write_bytes(model(text))
    verdict = command_json("ab", "m.onnx", "pipeline", "reference", "--seconds", "0.05")
    assert verdict["max_abs_diff"] == 0


def test_a_simplified_model_of_strings_is_written_in_standard_operators(folder: Path) -> None:
    text = """(string[3] x) => (float[3] n, bool[3] same, float[2] counts) {
        n = Cast<to=1>(x)
        same = Equal(x, one)
        counts = TfIdfVectorizer<mode="TF", min_gram_length=1, max_gram_length=1, max_skip_count=0,
            pool_strings=["2", "1"], ngram_counts=[0], ngram_indexes=[0, 1]>(x)
    }"""
    content, feeds = model(text, one=np.array("1", object)), {"x": np.array([*"121"], object)}
    Path("m.onnx").write_bytes(content)
    command("opt", "m.onnx", "--output", "out.onnx")
    np.testing.assert_equal(oracle(Path("out.onnx").read_bytes(), feeds), oracle(content, feeds))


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
