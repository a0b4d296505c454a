"""The files that `plait opt` and `plait train` write, judged by ONNX and by ONNX Runtime."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

from support import ROOT, Array, assert_close, command, model, normal, oracle, refusal

pytestmark = pytest.mark.usefixtures("folder")


def written(source: str | Path, *flags: str) -> onnx.ModelProto:
    command("opt", source, "--output", "out.onnx", *flags)
    onnx.checker.check_model("out.onnx", full_check=True)
    return onnx.load("out.onnx")


def from_text(text: str) -> bytes:
    Path("graph.txt").write_text(text)
    return bytes(written("graph.txt", "--passes", "").SerializeToString())


def assert_round_trip(content: bytes, feeds: Mapping[str, Array], *flags: str) -> onnx.ModelProto:
    Path("in.onnx").write_bytes(content)
    result = written("in.onnx", *flags)
    answers = oracle(result.SerializeToString(), feeds)
    for got, want in zip(answers, oracle(content, feeds), strict=True):
        assert_close(got, want)
    return result


@pytest.mark.parametrize("passes", ["", "infer simplify", "attention conv gemm fuser_cpu"])
def test_a_graph_is_written_after_any_passes_with_its_groups_inlined(passes: str) -> None:
    demo = (ROOT / "examples" / "demo.onnx").read_bytes()
    result = assert_round_trip(demo, {"image": normal(1, 3, 64, 64)}, "--passes", passes)
    assert [output.name for output in result.graph.output] == ["probabilities"]
    assert result.opset_import[0].version == 21


@pytest.mark.filterwarnings("ignore")
def test_each_recent_operator_is_written_in_an_opset_that_has_it() -> None:
    recent: dict[str, onnx.ModelProto] = {}
    for case in load_model_tests(kind="node"):
        node = case.model.graph.node[0] if case.model else None
        if case.model and node and not node.domain and not onnx.defs.has(node.op_type, 21):
            recent.setdefault(node.op_type, case.model)
    assert len(recent) > 10
    for example in recent.values():
        onnx.save(example, "in.onnx")
        assert written("in.onnx", "--passes", "").opset_import[0].version >= 21


def test_old_operators_are_written_in_their_new_forms() -> None:
    content = model(
        """(float[N,2,2,2] x) => (float[N,2,4,4] y, float[N,1,2] a, float[N,1,2] b) {
            big = Upsample(x, scales)
            y = Clip<min=-0.5, max=0.5>(big)
            sums = ReduceSum<axes=[3], keepdims=0>(x)
            a, b = Split<axis=1>(sums)
        }""",
        opset=9,
        scales=np.array([1, 1, 2, 2], np.float32),
    )
    result = assert_round_trip(content, {"x": normal(3, 2, 2, 2)})
    assert result.graph.input[0].type.tensor_type.shape.dim[0].dim_param == "N"


@pytest.mark.parametrize("condition", [True, False])
def test_nested_graphs_read_from_outside_and_no_name_is_used_twice(condition: bool) -> None:
    content = from_text("""graph (x: f32[3], cond: bool[]) {
        t = Relu(x) @same
        y = If<then_branch=graph (p) { return p },
               else_branch=graph (p) { t = Mul(p, f32[] {2}) @same  return t }>(cond | t)
        return y, again = y, x, fixed = f32[1] {7}
    }""")
    x = normal(3)
    y, again, same, fixed = oracle(content, {"x": x, "cond": np.array(condition)})
    assert_close(y, np.maximum(x, 0) * (1 if condition else 2))
    assert_close(again, y)
    assert_close(same, x)
    assert fixed.tolist() == [7]


def test_operators_that_onnx_runtime_lacks_are_spelt_with_older_ones() -> None:
    content = from_text("""graph (x: f32[N]) {
        a = Log1p(x)  b = Expm1(x)  c = SwiGLU<alpha=2.0>(x, x)  d = GeGLU(x, x)
        gelu = Gelu(x)
        return a, b, c, d, gelu
    }""")
    x = np.array([-1, -0.5, -1e-20, 0, 1e-7, 0.3, 30, np.inf], np.float32)
    a, b, c, d, gelu = oracle(content, {"x": x})
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(a, np.log1p(x), rtol=1e-6)
    np.testing.assert_allclose(b, np.expm1(x), rtol=1e-6)
    assert_close(c, x * x / (1 + np.exp(-2 * x)))
    assert_close(d, gelu * x)


@pytest.mark.parametrize(
    ("node", "opset"),
    [
        ("Cast<to=1>(x)", 21),
        ("MaxPool<kernel_shape=[1], strides=[2], ceil_mode=1>(x)", 22),
        ("RMSNormalization(x, f32[2] {1})", 23),
        ("Mod<fmod=1>(x, x)", 21),
        ("Mod(x, x)", 28),
        ('BitShift<direction="LEFT">(i32[] {1}, i32[] {2})', 28),
    ],
)
def test_the_opset_is_the_oldest_that_holds_the_graph(node: str, opset: int) -> None:
    content = from_text(f"graph (x: f32[1,1,2]) {{ y = {node}  return y }}")
    assert onnx.load_from_string(content).opset_import[0].version == opset


def test_strings_narrow_numbers_and_lists_are_written_as_onnx_holds_them() -> None:
    Path("graph.txt").write_text("""graph (s: optional f32[?,?]) {
        return s, words = string[2] {"a", "bc"},
            four = i4[3] {-8, 7, -1}, two = u2[5] {0, 1, 2, 3, 1}
    }""")
    command("opt", "graph.txt", "--passes=", "--output=out.onnx")
    graph = onnx.load("out.onnx").graph
    held = [onnx.numpy_helper.to_array(tensor).tolist() for tensor in graph.initializer]
    assert held == [["a", "bc"], [-8, 7, -1], [0, 1, 2, 3, 1]]
    assert len(graph.input[0].type.optional_type.elem_type.tensor_type.shape.dim) == 2


def test_weights_go_beside_a_model_that_would_be_too_large() -> None:
    content = model("(float[500] x) => (float[500] y) { y = Add(x, w) }", w=normal(500))
    assert_round_trip(content, {"x": normal(500)}, "--set", "onnx.largest_file_mb=0")
    assert Path("out.onnx").stat().st_size < 500
    assert Path("out.onnx.data").stat().st_size == 2000


def test_another_operator_is_refused_by_name_and_nothing_is_written() -> None:
    Path("in.onnx").write_bytes(model("(float[2] x) => (float[2] y) { y = Softmax(x) }"))
    message = refusal("opt", "in.onnx", "--wrt", "x", "--before", "grad", "-o", "out.onnx")
    assert "plait.Gradient is not a standard operator" in message
    assert os.listdir() == ["in.onnx"]


# ---- A model's own file, with new weights

UNKNOWN_FIELD = b"\xfa\x07\x03new"  # number 127


def annotated_layer() -> onnx.ModelProto:
    """With a weight in a typed field, one in a Constant node, and one that is not trained."""
    source = onnx.load_from_string(
        model(
            """(float[N,2] x) => (float[N,3] y) {
                bias = Constant<value = float[3] {1, 2, 3}>()
                scaled = Mul(x, frozen)
                y = Gemm(scaled, w, bias)
            }""",
            opset=11,
            frozen=normal(2),
        )
    )
    source.graph.initializer.append(onnx.helper.make_tensor("w", 1, [2, 3], normal(6).tolist()))
    source.graph.initializer[1].doc_string = "kept"
    source.graph.node[2].MergeFromString(UNKNOWN_FIELD)
    source.MergeFromString(UNKNOWN_FIELD)
    onnx.helper.set_model_props(source, {"author": "somebody"})
    return onnx.shape_inference.infer_shapes(source)


def train_over_the_source(classes: int, *flags: str) -> onnx.ModelProto:
    np.savez("data.npz", x=normal(4, 2), target=np.arange(4) % classes)
    command("train", "in.onnx", "--data=data.npz", "--lr=0.1", "--output=in.onnx", *flags)
    onnx.checker.check_model("in.onnx", full_check=True)
    result = onnx.load("in.onnx", load_external_data=False)
    assert oracle(result.SerializeToString(), {"x": normal(5, 2)})[0].shape == (5, classes)
    return result


@pytest.mark.parametrize("is_external", [False, True])
def test_only_the_trained_numbers_change(is_external: bool) -> None:
    source = annotated_layer()
    saved = onnx.load_from_string(source.SerializeToString())
    onnx.save(saved, "in.onnx", save_as_external_data=is_external, location="w", size_threshold=0)
    result = train_over_the_source(3, "--wrt=w,bias")

    for old, new in [
        (source.graph.initializer[1], result.graph.initializer[1]),
        (source.graph.node[0].attribute[0].t, result.graph.node[0].attribute[0].t),
    ]:
        assert (onnx.numpy_helper.to_array(old) != onnx.numpy_helper.to_array(new)).all()
        old.ClearField("float_data")
        new.ClearField("raw_data")
    assert result.SerializeToString() == source.SerializeToString()
    assert result.SerializeToString().count(UNKNOWN_FIELD) == 2


def test_a_new_head_changes_the_declared_sizes() -> None:
    onnx.save(annotated_layer(), "in.onnx")
    result = train_over_the_source(2, "--new-head=2")
    batch, classes = result.graph.output[0].type.tensor_type.shape.dim
    assert (batch.dim_param, classes.dim_value) == ("N", 2)


def test_a_constant_that_lists_its_floats_is_trained_into_a_tensor() -> None:
    body = "bias = Constant<value_floats = [1.0, 1.0, 1.0]>()  y = Gemm(x, w, bias)"
    content = model(f"(float[N,2] x) => (float[N,3] y) {{ {body} }}", w=np.zeros((2, 3), "f"))
    Path("in.onnx").write_bytes(content)
    (value,) = train_over_the_source(3, "--wrt=bias").graph.node[0].attribute
    bias = onnx.numpy_helper.to_array(value.t)
    assert bias[0] > 1 > max(bias[1:])  # class 0 is the commonest


def test_functions_and_sparse_weights_are_kept_as_they_are() -> None:
    source = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21, "own" : 1]>
        layer (float[N,2] x) => (float[N,3] y) <float[2,3] w = {1, 2, 3, 4, 5, 6}> {
            product = MatMul(x, w)
            half = own.Halve(product)
            y = Add(half, bias)
        }
        <domain: "own", opset_import: ["" : 21]>
        Halve (a) => (b) { two = Constant<value = float {2}>()  b = Div(a, two) }""")
    values = onnx.helper.make_tensor("bias", onnx.TensorProto.FLOAT, [1], [0.5])
    indices = onnx.numpy_helper.from_array(np.array([2]))
    source.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [3]))
    onnx.save(source, "in.onnx")
    np.savez("data.npz", x=normal(4, 2), target=np.arange(4) % 3)
    command("train", "in.onnx", "--data=data.npz", "--wrt=w", "--output=out.onnx")
    result = onnx.load("out.onnx")
    assert result.graph.initializer != source.graph.initializer
    assert result.functions == source.functions
    assert result.graph.sparse_initializer == source.graph.sparse_initializer
