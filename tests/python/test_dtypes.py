"""Each operator takes the dtypes of its schema, and half floats run on the tuned kernels."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

import plait
import plait.backend
from support import Array, assert_close, dtype_named, model, normal, providers

# From an operator to the start of the names of the dtypes that it refuses.
LACKING = {"Col2Im": "string", "Dropout": "float8", "GridSample": "string", "Resize": "string"}
# In these the dtypes must also fit the attributes.
TIED = {"BitCast", "DequantizeLinear", "TfIdfVectorizer", "Unpack"}

Example = tuple[onnx.NodeProto, list[Array]]


def as_array(value: Any) -> Array:
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def examples() -> Iterator[Example]:
    """For each operator, the first of ONNX's tests that has only it, in its newest version."""
    seen = set(TIED)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    for case in cases:
        assert case.model
        assert case.data_sets
        graph, opset = case.model.graph, case.model.opset_import[0]
        node = graph.node[0]
        if len(graph.node) > 1 or node.domain or node.op_type in seen:
            continue
        if any(attr.name == "reduction" and "Scatter" in node.op_type for attr in node.attribute):
            continue
        is_newest = opset.version >= onnx.defs.get_schema(node.op_type).since_version
        has_graph = any(attr.HasField("g") for attr in node.attribute)
        tensors = all(value.type.HasField("tensor_type") for value in (*graph.input, *graph.output))
        if is_newest and tensors and not has_graph:
            seen.add(node.op_type)
            yield node, [as_array(value) for value in case.data_sets[0][0]]


def retyped(node: onnx.NodeProto, inputs: list[Array]) -> Iterator[tuple[str, list[Array]]]:
    """The inputs with those of one type parameter in each dtype that it allows."""
    schema = onnx.defs.get_schema(node.op_type)
    formals = [schema.inputs[min(i, len(schema.inputs) - 1)] for i, n in enumerate(node.input) if n]
    for constraint in schema.type_constraints:
        chosen = [formal.type_str == constraint.type_param_str for formal in formals]
        for allowed in constraint.allowed_type_strs if any(chosen) else []:
            kind, _, name = allowed[:-1].partition("(")
            if kind == "tensor" and "complex" not in name:
                pairs = zip(inputs, chosen, strict=True)
                yield name, [converted(x, name) if is_chosen else x for x, is_chosen in pairs]


def converted(x: Array, name: str) -> Array:
    if name == "string":
        return x.astype(str).astype(object)
    numbers = x.astype(float) if x.dtype != object else np.ones(x.shape)
    whole = np.abs(np.nan_to_num(numbers)) if name.startswith("uint") else numbers
    with np.errstate(all="ignore"):
        return whole.astype(dtype_named(name))


def faults(node: onnx.NodeProto, inputs: list[Array]) -> Iterator[str]:
    for name, given in retyped(node, inputs):
        try:
            plain = plait.backend.run_node(node, given, pipeline="reference")
            for got, want in zip(plait.backend.run_node(node, given), plain, strict=True):
                if "float" in want.dtype.name:
                    tolerance = 1e-4 if want.itemsize > 2 else 2e-2
                    assert_close(got.astype(float), want.astype(float), tolerance)
                else:
                    assert_close(got, want)
        except (AssertionError, plait.Error) as error:
            if not name.startswith(LACKING.get(node.op_type, "?")):
                yield f"{node.op_type} of {name}: {error}"


def test_each_operator_takes_the_dtypes_of_its_schema() -> None:
    all_examples = list(examples())
    assert len(all_examples) > 150
    assert not [fault for example in all_examples for fault in faults(*example)]


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_half_floats_run_on_the_tuned_kernels_and_keep_each_rounding(name: str) -> None:
    text = f"""({name}[1,16,N,8] x) => ({name}[1,8,N,16] y, {name}[1,16,N,8] r) {{
        c = Conv(x, w)
        s = Add(c, x)
        r = Relu(s)
        t = Transpose<perm=[0,3,2,1]>(r)
        p = MatMul(t, v)
        y = Sub(p, t)
    }}"""

    # Sums of these are exact in float32, in any order, but not in a half float.
    def whole(*shape: int) -> Array:
        return np.round(normal(*shape) * 32).astype(dtype_named(name))

    content, feeds = (
        model(text, 22, w=whole(16, 16, 1, 1), v=whole(16, 16)),
        {"x": whole(1, 16, 8, 8)},
    )
    tuned = plait.InferenceSession(content)
    plain = plait.InferenceSession(content, pipeline="reference")
    for got, want in zip(tuned.run(None, feeds), plain.run(None, feeds), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)
    assert {"conv", "gemm"} <= set(providers(tuned, feeds)) <= {"conv", "gemm", "fuser_cpu", "host"}


@pytest.mark.parametrize("pipeline", ["reference", "pipeline"])
def test_a_float16_softmax_may_sum_past_the_largest_float16(pipeline: str) -> None:
    node = onnx.helper.make_node("Softmax", ["x"], ["y"])
    (y,) = plait.backend.run_node(node, [np.zeros(1 << 17, np.float16)], pipeline=pipeline)
    assert (y == 2.0**-17).all()
