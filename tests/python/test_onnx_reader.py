"""The reader takes models as people save them, and says what is wrong with those that it cannot."""

from __future__ import annotations

import random
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper, parser

import plait

X = np.arange(6, dtype=np.float32).reshape(2, 3)
W = np.array([10, 20, 30], np.float32)


def parsed(text: str, opset: int = 21) -> onnx.ModelProto:
    return parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> g {text}')


def with_nodes(body: str) -> onnx.ModelProto:
    return parsed(f"(float[2,3] x) => (float[2,3] y) {{ {body} }}")


def adding(weight: TensorProto) -> onnx.ModelProto:
    model = with_nodes("y = Add(x, w)")
    model.graph.initializer.append(weight)
    return model


def stored_at(location: str, **more: object) -> bytes:
    weight = TensorProto(name="w", data_type=1, dims=[3], data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, **more}.items():
        weight.external_data.add(key=key, value=str(value))
    return bytes(adding(weight).SerializeToString())


def load(model: onnx.ModelProto | bytes | Path) -> plait.InferenceSession:
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return plait.InferenceSession(source, pipeline="reference")


def answer(model: onnx.ModelProto | bytes | Path, **feeds: Any) -> Any:
    return load(model).run(None, feeds)[0]


def expect_refusal(model: onnx.ModelProto | bytes | Path, words: str) -> None:
    with pytest.raises(plait.Error, match=re.escape(words)):
        load(model)


# ---- Files


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (with_nodes("y = Neg(x)").SerializeToString()[:30], "cut short"),
        (b"\xef\xbb\xbf\n<!DOCTYPE html><html></html>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
        (b"PK\x03\x04\x00\x00\x08\x08", "zip archive"),
        (bytes(64), "not an ONNX model"),
    ],
)
def test_a_file_that_is_no_model_is_recognised(tmp_path: Path, content: bytes, words: str) -> None:
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(plait.Error, match=rf"m\.onnx.*{words}"):
        load(tmp_path / "m.onnx")


def test_a_model_cut_at_any_byte_is_refused() -> None:
    whole = adding(numpy_helper.from_array(W, "w")).SerializeToString()
    for length in range(len(whole)):
        with pytest.raises(plait.Error):
            load(whole[:length])


def test_a_damaged_model_loads_or_is_refused() -> None:
    model = with_nodes(
        "t = Transpose<perm=[1,0]>(x)  k = Constant<value=float[2] {1,2}>()  y = Mul(t, k)"
    )
    whole, draw, n_refused = model.SerializeToString(), random.Random(0), 0
    for _ in range(1000):
        damaged = bytearray(whole)
        damaged[draw.randrange(len(whole))] = draw.randrange(256)
        try:
            load(bytes(damaged))
        except plait.Error:
            n_refused += 1
    assert 500 < n_refused < 1000


def test_graphs_nested_too_deeply_are_refused() -> None:
    def field(number: int, content: bytes) -> bytes:
        return bytes([number << 3 | 2, len(content) & 127 | 128, len(content) >> 7]) + content

    graph = b""
    for _ in range(200):
        graph = field(1, field(5, field(6, graph)))
    expect_refusal(field(7, graph), "nested too deeply")


# ---- Operators and opsets


def test_all_unsupported_operators_are_listed_once() -> None:
    model = with_nodes("a = Frob(x)  b = Frob(a)  c = Neg(b)  y = com.example.Blip(c)")
    expect_refusal(model, "unsupported operators: Frob, com.example.Blip")


def test_an_opset_from_the_future_is_refused() -> None:
    expect_refusal(parsed("(float x) => (float y) { y = Neg(x) }", 99), "opset 99")


@pytest.mark.parametrize("opset", [9, 11, 12])
def test_old_operators_keep_their_old_meaning(opset: int) -> None:
    body = "u = Unsqueeze<axes=[0]>(x)  y = Softmax(u)"
    model = parsed(f"(float[2,3] x) => (float[1,2,3] y) {{ {body} }}", opset)
    np.testing.assert_allclose(answer(model, x=X)[0], np.exp(X) / np.exp(X).sum(), 1e-6)


def test_the_long_name_of_the_default_domain() -> None:
    model = with_nodes("y = Neg(x)")
    model.opset_import[0].domain = model.graph.node[0].domain = "ai.onnx"
    np.testing.assert_array_equal(answer(model, x=X), -X)


# ---- Graphs


def test_nodes_may_come_in_any_order() -> None:
    body = " ".join(f"v{i + 1} = Add(v{i}, x)" for i in reversed(range(20_000)))
    model = with_nodes(f"y = Identity(v20000)  {body}  v0 = Identity(x)")
    np.testing.assert_array_equal(answer(model, x=X), 20_001 * X)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("a = Add(x, y)  y = Neg(a)", "cycle: the value 'a'"),
        ("y = Add(x, ghost)", "'ghost' is used, but nothing defines it"),
        ("a = Neg(x)", "'y' is used, but nothing defines it"),
        ("y = Neg(x)  y = Abs(x)", "'y' is defined twice"),
        ("x = Neg(x)  y = Abs(x)", "'x' is defined twice"),
        ("t = Transpose(x)  y = Add(x, t)", "Add"),
    ],
)
def test_a_broken_graph_is_refused(body: str, words: str) -> None:
    expect_refusal(with_nodes(body), words)


@pytest.mark.parametrize("pipeline", ["reference", "pipeline"])
def test_nested_graphs_see_outer_values_and_constants(pipeline: str) -> None:
    model = parsed("""(float[2,3] x, bool c, bool d) => (float[2,3] y) {
        y = If<then_branch = outer () => (float[2,3] p) {
                   p = If<then_branch = inner () => (float[2,3] q) { q = Add(late, w) },
                          else_branch = same () => (float[2,3] x) {}>(d) },
               else_branch = other () => (float[2,3] r) { r = Mul(x, w) }>(c)
        late = Neg(x) }""")
    model.graph.initializer.append(numpy_helper.from_array(W, "w"))
    session = plait.InferenceSession(model.SerializeToString(), pipeline=pipeline)
    for c, d, want in ((True, True, W - X), (True, False, X), (False, True, X * W)):
        (got,) = session.run(None, {"x": X, "c": np.array(c), "d": np.array(d)})
        np.testing.assert_array_equal(got, want)


def test_a_branch_that_is_not_taken_may_not_fit_its_inputs() -> None:
    """This is how PyTorch exports squeeze(0) of a size that it does not know."""
    model = parsed("""(float[N,3] x) => (float y) <int64[1] zero = {0}, int64[1] one = {1}> {
        n = Shape<end=1>(x)  c = Equal(n, one)
        y = If<then_branch = a () => (float p) { p = Squeeze(x, zero) },
               else_branch = b () => (float q) { q = Identity(x) }>(c) }""")
    np.testing.assert_array_equal(answer(model, x=X[:1]), X[0], strict=True)
    np.testing.assert_array_equal(answer(model, x=X), X, strict=True)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 2
    np.testing.assert_array_equal(answer(model, x=X), X, strict=True)


def test_stale_shapes_are_ignored() -> None:
    model = parsed("(float[2,3] x) => (float[7] y) <float[9,9] a> { a = Neg(x)  y = Abs(a) }")
    np.testing.assert_array_equal(answer(model, x=X), X)


@pytest.mark.parametrize("size", [None, -1, "", "?"])
def test_unnamed_sizes_are_free_and_independent(size: int | str | None) -> None:
    model = with_nodes("y = Neg(x)")
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", 1, [size, size]))
    np.testing.assert_array_equal(answer(model, x=X), -X)


def test_an_initializer_that_is_listed_as_an_input_is_a_constant() -> None:
    model = adding(numpy_helper.from_array(W, "w"))
    model.graph.input.append(helper.make_tensor_value_info("w", 1, [3]))
    assert [given.name for given in load(model).get_inputs()] == ["x"]
    np.testing.assert_array_equal(answer(model, x=X), X + W)


# ---- Weights


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "bool"]
)
def test_weights_of_each_dtype(dtype: str, raw: bool) -> None:
    want = np.array([0, 1, -1, 100]).astype(dtype)
    code = helper.np_dtype_to_tensor_dtype(want.dtype)
    model = parsed("() => (float[4] y) { y = Identity(w) }")
    model.graph.output[0].type.tensor_type.elem_type = code
    data = want.tobytes() if raw else want
    model.graph.initializer.append(helper.make_tensor("w", code, [4], data, raw=raw))
    np.testing.assert_array_equal(answer(model), want, strict=True)


def test_any_byte_but_zero_is_true() -> None:
    model = parsed("() => (float[2] y) { y = Cast<to=1>(w) }")
    model.graph.initializer.add(name="w", data_type=TensorProto.BOOL, dims=[2], raw_data=b"\0\xff")
    np.testing.assert_array_equal(answer(model), [0, 1])


@pytest.mark.parametrize(
    ("attribute", "want"),
    [
        ("value=float[2] {1, 2}", np.array([1, 2], np.float32)),
        ("value_float=1.5", np.array(1.5, np.float32)),
        ("value_floats=[1.5, 2.0]", np.array([1.5, 2], np.float32)),
        ("value_int=-3", np.array(-3)),
        ("value_ints=[4, -5]", np.array([4, -5])),
    ],
)
def test_each_form_of_constant(attribute: str, want: Any) -> None:
    model = parsed(f"() => (float y) {{ y = Constant<{attribute}>() }}")
    np.testing.assert_array_equal(answer(model), want, strict=True)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"dims": [3], "raw_data": b"1234"}, "holds 4 bytes, but float32[3] takes 12"),
        ({"dims": [3], "float_data": [1, 2, 3, 4]}, "holds 4 numbers"),
        ({"dims": [2**40], "float_data": [1]}, "holds 1 numbers"),
        ({"dims": [-3], "raw_data": W.tobytes()}, "negative size"),
        ({"dims": [4, 2**62]}, "past the limit"),
        ({"dims": [1] * 11, "float_data": [1]}, "rank 11"),
        ({"dims": [1], "data_type": TensorProto.STRING}, "holds 0 strings"),
    ],
)
def test_a_broken_weight_is_refused(fields: dict[str, Any], words: str) -> None:
    with pytest.raises(plait.Error, match=f"weight 'w'.*{re.escape(words)}"):
        load(adding(TensorProto(**{"name": "w", "data_type": 1, **fields})))


# ---- External data


def test_external_data_at_an_odd_offset(tmp_path: Path) -> None:
    (tmp_path / "data").mkdir()
    (tmp_path / "data/w.bin").write_bytes(b"abc" + W.tobytes() + b"more")
    (tmp_path / "m.onnx").write_bytes(stored_at("data/w.bin", offset=3))
    np.testing.assert_array_equal(answer(tmp_path / "m.onnx", x=X), X + W)


def test_a_model_and_its_data_may_both_be_links(tmp_path: Path) -> None:
    for folder in ("blobs", "snapshot"):
        (tmp_path / folder).mkdir()
    for name, content in (("m.onnx", stored_at("w.bin")), ("w.bin", W.tobytes())):
        (tmp_path / "blobs" / name.upper()).write_bytes(content)
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name.upper()}")
    np.testing.assert_array_equal(answer(tmp_path / "snapshot/m.onnx", x=X), X + W)


@pytest.mark.parametrize(
    ("location", "more", "words"),
    [
        ("../model.bin", {}, "outside the model's folder"),
        ("link.bin", {}, "outside the model's folder"),
        ("{}/model/w.bin", {}, "must be relative"),
        ("gone.bin", {}, "'gone.bin': No such file"),
        ("w.bin", {"offset": 4}, "cut short"),
        ("w.bin", {"offset": 2**64 - 1}, "cut short"),
        ("w.bin", {"offset": -1}, "not a number of bytes"),
        ("w.bin", {"length": 8}, "holds 8 bytes"),
    ],
)
def test_bad_external_data_is_refused(
    tmp_path: Path, location: str, more: dict[str, int], words: str
) -> None:
    folder = tmp_path / "model"
    folder.mkdir()
    for path in (folder / "w.bin", tmp_path / "model.bin"):
        path.write_bytes(W.tobytes())
    (folder / "link.bin").symlink_to("../model.bin")
    (folder / "m.onnx").write_bytes(stored_at(location.format(tmp_path), **more))
    expect_refusal(folder / "m.onnx", words)


def test_a_model_in_memory_reads_no_files() -> None:
    expect_refusal(stored_at("w.bin"), "load it by its path")
