"""A model's own functions are inlined."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import helper, parser

import plait
from support import assert_close, assert_like_oracle, normal

X = normal(2, 3)


def function(text: str, opset: int = 21, overload: str = "") -> str:
    return f'<domain: "f", overload: "{overload}", opset_import: ["": {opset}, "f": 1]> {text}\n'


def calling(body: str, *functions: str) -> onnx.ModelProto:
    return parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21, "f": 1]>'
        f"g (float[2,3] x, bool c) => (float[2,3] y) {{ {body} }}\n" + "".join(functions)
    )


def answer(model: onnx.ModelProto, c: bool = True) -> np.ndarray:
    session = plait.InferenceSession(model.SerializeToString())
    return np.asarray(session.run(None, {"x": X, "c": np.array(c)})[0])


def test_attributes_come_from_the_call_the_default_or_the_operator() -> None:
    model = calling(
        "a = f.Outer<slope=0.5>(x)  b = f.Outer(a)  y = f.Bare(b)",
        function("Outer <slope> (p) => (q) { t = Neg(p)  q = f.Inner<k: float = @slope>(t) }"),
        function("Inner <k: float = 3.0> (p) => (q) { q = LeakyRelu<alpha: float = @k>(p) }"),
        function("Bare <k> (p) => (q) { t = Neg(p)  q = LeakyRelu<alpha: float = @k>(t) }"),
    )
    want = X
    for slope in (0.5, 3, 0.01):
        want = np.where(want < 0, -want, -want * np.float32(slope))
    assert_close(answer(model), want)


def test_a_call_chooses_among_overloads() -> None:
    model = calling(
        "a = f.F:twice(x)  y = f.F(a)",
        function("F (p) => (q) { q = Neg(p) }"),
        function("F (p) => (q) { q = Add(p, p) }", overload="twice"),
    )
    assert_close(answer(model), -2 * X)


def test_a_function_has_its_own_opset() -> None:
    model = calling("y = f.F(x)", function("F (p) => (q) { q = Softmax<axis=0>(p) }", opset=11))
    assert_close(answer(model), np.exp(X) / np.exp(X).sum())


def test_inputs_and_outputs_may_be_left_out_or_passed_through() -> None:
    model = calling(
        "k = Constant<value_float=0.25>()  a, b, d = f.F(x, , k)  e = f.F(x)  y = Sum(a, b, d, e)",
        function("F (p, low, high) => (q, p, q, r) { r = Clip(p, low, high)  q = Neg(r) }"),
    )
    assert_close(answer(model), -2 * np.minimum(X, 0.25))


def test_inner_names_clash_with_none_of_the_callers() -> None:
    model = calling(
        "t = Abs(x)  a = f.F(x)  b = f.F(a)  y = Add(b, t)",
        function("F (p) => (q) { t = Add(p, p)  x = Neg(t)  q = Add(x, t2)  t2 = Neg(p) }"),
    )
    model.graph.node[0].output[0] = model.graph.node[3].input[1] = "call/t"
    model.graph.node[1].name = model.graph.node[2].name = "call"
    assert_close(answer(model), 9 * X + abs(X))


@pytest.mark.parametrize("c", [True, False])
def test_graphs_in_functions_hold_calls_and_references(c: bool) -> None:
    model = calling(
        "a = f.Choose<k=2.0>(x, c)  y = f.Choose<k=3.0>(a, c)",
        function("""Choose <k> (p, flag) => (q) { q = If<
            then_branch = a () => (float[2,3] r) {
                s = Constant<value_float: float = @k>()  r = Mul(p, s) },
            else_branch = b () => (float[2,3] r) { r = f.Square(p) }>(flag) }"""),
        function("Square (p) => (q) { q = Mul(p, p) }"),
    )
    assert_like_oracle(model.SerializeToString(), {"x": X, "c": np.array(c)})


def test_a_graph_that_is_passed_in_sees_the_callers_values() -> None:
    model = calling(
        "p = Abs(x)  y = f.Twice<body = a () => (float[2,3] r) { r = f.Flip(p) }>(c, x)",
        function("""Twice <body> (flag, p) => (q) {
            a = If<then_branch: graph = @body, else_branch: graph = @body>(flag)
            q = Add(a, p) }"""),
        function("Flip (p) => (q) { q = Neg(p) }"),
    )
    assert_close(answer(model), X - abs(X))


def chain(length: int, calls: str) -> list[str]:
    bodies = [calls.replace("NEXT", f"f.F{i + 1}") for i in range(length)] + ["q = Neg(p)"]
    return [function(f"F{i} (p) => (q) {{ {body} }}") for i, body in enumerate(bodies)]


@pytest.mark.parametrize(
    ("functions", "words"),
    [
        ([*chain(1, "q = NEXT(p)")[:1], function("F1 (p) => (q) { q = f.F0(p) }")], "calls itself"),
        (chain(60, "t = NEXT(p)  q = NEXT(t)"), "expand past the limit of 500000 nodes"),
        (chain(200, "q = NEXT(p)"), "nested past the limit of 100"),
        ([function("F0 (p) => (q) { q = Add(p, x) }")], "uses the value 'x', but does not define"),
        ([function("F0 (p) => (q) { r = Neg(p) }")], "'y' is used, but nothing defines it"),
        ([function("F0 () => (q) { q = Constant<value_int=1>() }")], "has 1 inputs"),
        (2 * chain(0, ""), "F0 is defined twice"),
        ([function("F0 (p) => (q) { q = Neg(p) }", opset=99)], "opset 99"),
    ],
)
def test_unsound_functions_are_refused(functions: list[str], words: str) -> None:
    with pytest.raises(plait.Error, match=re.escape(words)):
        answer(calling("y = f.F0(x)", *functions))


def test_the_deepest_calls_fit_a_small_stack() -> None:
    model = calling("y = f.F0(x)", *chain(98, "q = NEXT(p)"))
    usual = threading.stack_size(128 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert_close(pool.submit(answer, model).result(), -X)
    finally:
        threading.stack_size(usual)


def test_a_reference_outside_a_function_is_refused() -> None:
    model = calling("y = LeakyRelu(x)")
    model.graph.node[0].attribute.append(
        helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT)
    )
    with pytest.raises(plait.Error, match="is in no function"):
        answer(model)
