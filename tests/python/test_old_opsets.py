"""Each operator keeps the meaning that it had in the model's opset."""

from typing import Any

import numpy as np
import pytest
from onnx import helper, numpy_helper

import plait
from support import assert_close, assert_like_oracle, normal

X = normal(2, 3, 4, 5)


def single(
    op: str, opset: int, x: Any, *weights: Any, outputs: int = 1, **attributes: Any
) -> bytes:
    names, results = [f"w{i}" for i in range(len(weights))], [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, ["x", *names], results, **attributes)],
        "old",
        [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(w, name) for w, name in zip(weights, names, strict=True)],
    )
    opsets = [helper.make_opsetid("", opset)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=7).SerializeToString())


def run(op: str, opset: int, x: Any, *weights: Any, **more: Any) -> list[Any]:
    return plait.InferenceSession(single(op, opset, x, *weights, **more)).run(None, {"x": x})


@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("Add", np.add),
        ("Sub", np.subtract),
        ("Mul", np.multiply),
        ("Div", np.divide),
        ("Pow", np.power),
        ("Less", np.less),
        ("Greater", np.greater),
        ("Equal", np.equal),
        ("And", np.logical_and),
        ("Or", np.logical_or),
        ("Xor", np.logical_xor),
    ],
)
def test_broadcasting_at_an_axis(op: str, function: np.ufunc) -> None:
    x: Any = abs(normal(3, 3, 3))
    w = normal(3)
    if op in ("Equal", "And", "Or", "Xor"):
        x, w = x > 0.5, np.array([True, False, False])
    for axis, shape in ((0, (3, 1, 1)), (1, (3, 1)), (-2, (3, 1)), (2, (3,)), (None, (3,))):
        assert_close(run(op, 6, x, w, broadcast=1, axis=axis)[0], function(x, w.reshape(shape)))


@pytest.mark.parametrize("axis", [3, -5, 2**62])
def test_an_axis_that_leaves_no_room_is_refused(axis: int) -> None:
    with pytest.raises(plait.Error, match="2 axes do not fit among 4"):
        run("Add", 6, X, normal(4, 5), broadcast=1, axis=axis)


def test_the_hint_about_memory_is_ignored_only_where_it_existed() -> None:
    assert_close(run("Relu", 5, X, consumed_inputs=[1])[0], np.maximum(X, 0))
    with pytest.raises(plait.Error, match="consumed_inputs"):
        run("Relu", 6, X, consumed_inputs=[1])


def test_the_first_selu_had_rounder_defaults() -> None:
    assert_close(run("Selu", 1, X)[0], 1.0507 * np.where(X > 0, X, 1.6732 * np.expm1(X)), 1e-6)


def test_clip_had_bounds_by_default() -> None:
    x = np.array([-np.inf, -1, 1, np.inf], np.float32)
    assert_like_oracle(single("Clip", 10, x, min=0.0), {"x": x})


def test_the_first_upsample_took_a_height_and_a_width() -> None:
    (nearest,) = run("Upsample", 6, X, height_scale=2.0, width_scale=3.0)
    assert_close(nearest, X.repeat(2, 2).repeat(3, 3))
    (linear,) = run("Upsample", 6, X, height_scale=2.0, width_scale=3.0, mode="bilinear")
    assert_close(linear, run("Upsample", 7, X, scales=[1.0, 1.0, 2.0, 3.0], mode="linear")[0])


def test_batch_normalisation_of_each_element() -> None:
    weights = [abs(normal(3, 4, 5)) for _ in range(4)]
    assert_like_oracle(single("BatchNormalization", 7, X, *weights, spatial=0), {"x": X})


def test_batch_normalisation_with_five_outputs_trains() -> None:
    scale, bias, mean, variance = (abs(normal(3)) for _ in range(4))
    got = run("BatchNormalization", 9, X, scale, bias, mean, variance, outputs=5, momentum=0.75)
    m, v = X.mean((0, 2, 3)), X.var((0, 2, 3))
    y = ((X.T.swapaxes(2, 3) - m) / np.sqrt(v + 1e-5) * scale + bias).swapaxes(2, 3).T
    wanted = y, 0.75 * mean + 0.25 * m, 0.75 * variance + 0.25 * v, m, v
    for one, want in zip(got, wanted, strict=True):
        assert_close(one, want)


def gradient_request(*at: str) -> bytes:
    training = "ai.onnx.preview.training"
    nodes = [
        helper.make_node("Gradient", at, ["da"], domain=training, xs=["a"], zs=["b"], y="y"),
        helper.make_node("Mul", ["a", "b"], ["y"]),
    ]
    a, b, da = (helper.make_tensor_value_info(name, 1, [3]) for name in ("a", "b", "da"))
    opsets = [helper.make_opsetid("", 12), helper.make_opsetid(training, 1)]
    graph = helper.make_graph(nodes, "request", [a, b], [da])
    return bytes(helper.make_model(graph, opset_imports=opsets).SerializeToString())


def test_the_training_domain_asks_for_gradients_by_name() -> None:
    feeds = {"a": normal(3), "b": normal(3)}
    session = plait.InferenceSession(gradient_request("a", "b"), pipeline="train")
    assert_close(session.run(None, feeds)[0], feeds["b"])
    with pytest.raises(plait.Error, match="must be those that 'xs' and 'zs' name"):
        plait.InferenceSession(gradient_request("b", "a"), pipeline="train")
