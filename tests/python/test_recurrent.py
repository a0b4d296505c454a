"""LSTM, GRU and RNN, plain and tuned, against ONNX Runtime."""

from typing import Any

import ml_dtypes
import numpy as np
import onnx
import pytest

import plait
from support import Array, assert_close, assert_like_oracle, normal, oracle, providers

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
INPUTS = ["x", "w", "r", "b", "lengths", "h", "c", "peepholes"]
PIPELINES = ["reference", "pipeline"]


def tensors(
    op: str, directions: int = 1, steps: int = 5, batch: int = 3, hidden: int = 21, width: int = 7
) -> dict[str, Array]:
    """Every input that the operator takes."""
    gates = GATES[op] * hidden
    everything = {
        "x": normal(steps, batch, width),
        "w": normal(directions, gates, width) / width**0.5,
        "r": normal(directions, gates, hidden) / hidden**0.5,
        "b": normal(directions, 2 * gates),
        "lengths": np.int32((steps - 2 * np.arange(batch)) % (steps + 1)),
        "h": normal(directions, batch, hidden),
        "c": normal(directions, batch, hidden),
        "peepholes": normal(directions, 3 * hidden),
    }
    return {name: np.asarray(everything[name]) for name in INPUTS[: 8 if op == "LSTM" else 6]}


def layer(
    op: str,
    given: dict[str, Array],
    outputs: str = "y last_h last_c",
    constants: str = "w r b",
    opset: int = 21,
    **attrs: Any,
) -> tuple[bytes, dict[str, Array]]:
    """A model of one node, and its feeds. An output named _ is left out."""
    results = [name.strip("_") for name in outputs.split()][: 3 if op == "LSTM" else 2]
    inputs = [name if name in given else "" for name in INPUTS[: 8 if op == "LSTM" else 6]]
    attrs = {"hidden_size": given["r"].shape[2], **attrs}
    feeds = {name: value for name, value in given.items() if name not in constants.split()}

    def declared(name: str, like: Array) -> onnx.ValueInfoProto:
        dtype = onnx.helper.np_dtype_to_tensor_dtype(like.dtype)
        return onnx.helper.make_tensor_value_info(name, dtype, None)

    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(op, inputs, results, **attrs)],
        "layer",
        [declared(name, value) for name, value in feeds.items()],
        [declared(name, given["x"]) for name in results if name],
        [onnx.numpy_helper.from_array(given[name], name) for name in given.keys() - feeds],
    )
    opsets = [onnx.helper.make_opsetid("", opset)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return model.SerializeToString(), feeds


def only(given: dict[str, Array], names: str) -> dict[str, Array]:
    return {name: given[name] for name in names.split()}


def check(content: bytes, feeds: dict[str, Array], tolerance: float = 2e-5) -> None:
    assert_like_oracle(content, feeds, tolerance, pipeline="reference")
    assert "recurrent" in providers(assert_like_oracle(content, feeds, tolerance), feeds)


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
def test_directions_with_all_inputs_and_with_few(op: str, direction: str) -> None:
    given = tensors(op, 2 if direction == "bidirectional" else 1)
    check(*layer(op, given, direction=direction))
    check(*layer(op, only(given, "x w r"), direction=direction, constants=""))


@pytest.mark.parametrize(
    ("op", "attrs"),
    [
        ("LSTM", {"input_forget": 1}),
        ("LSTM", {"clip": 0.6}),
        ("GRU", {"clip": 0.6}),
        ("GRU", {"linear_before_reset": 1}),
        ("RNN", {"clip": 0.6, "activations": ["Relu", "Sigmoid"]}),
        (
            "LSTM",
            {
                "activations": [
                    "HardSigmoid",
                    "Elu",
                    "Softsign",
                    "Sigmoid",
                    "ScaledTanh",
                    "LeakyRelu",
                ],
                "activation_alpha": [0.3, 0.7, 1.2, 0.1],
                "activation_beta": [0.4, 0.8],
            },
        ),
        (
            "GRU",
            {
                "activations": ["HardSigmoid", "Softplus", "Sigmoid", "Affine"],
                "activation_alpha": [0.1, 0.3],
                "activation_beta": [0.5, -0.2],
            },
        ),
        ("GRU", {"activations": ["HardSigmoid", "Elu", "Sigmoid", "LeakyRelu"]}),
    ],
)
def test_attributes(op: str, attrs: dict[str, Any]) -> None:
    check(*layer(op, tensors(op, 2), direction="bidirectional", **attrs))


@pytest.mark.parametrize("outputs", ["y", "_ last_h", "_ _ last_c"])
def test_outputs_may_be_left_out(outputs: str) -> None:
    check(*layer("LSTM", tensors("LSTM"), outputs))


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize("pipeline", PIPELINES)
def test_the_batch_may_come_first(op: str, pipeline: str) -> None:
    given = tensors(op, 2)
    y, *states = oracle(*layer(op, given, direction="bidirectional"))
    for name in given.keys() & {"x", "h", "c"}:
        given[name] = given[name].swapaxes(0, 1)
    content, feeds = layer(op, given, direction="bidirectional", layout=1)
    results = plait.InferenceSession(content, pipeline=pipeline).run(None, feeds)
    wanted = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
    for got, want in zip(results, wanted, strict=True):
        assert_close(got, want, 2e-5)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
@pytest.mark.parametrize("pipeline", PIPELINES)
def test_other_floats_round_only_their_results(dtype: Any, pipeline: str) -> None:
    def cast(given: dict[str, Array], to: Any) -> dict[str, Array]:
        return {name: v if name == "lengths" else v.astype(to) for name, v in given.items()}

    given = cast(tensors("LSTM"), dtype)
    content, feeds = layer("LSTM", given, opset=22)
    results = plait.InferenceSession(content, pipeline=pipeline).run(None, feeds)
    for got, want in zip(results, oracle(*layer("LSTM", cast(given, np.float32))), strict=True):
        assert got.dtype == dtype
        gap = float(np.nextafter(dtype(1), dtype(2))) - 1
        assert_close(got.astype(np.float32), want, 2e-5 + gap / 2)


@pytest.mark.parametrize(("op", "linear"), [("LSTM", None), ("GRU", 0), ("GRU", 1), ("RNN", None)])
@pytest.mark.parametrize(
    ("steps", "batch", "hidden"), [(41, 7, 130), (23, 5, 300), (90, 31, 16), (55, 1, 60)]
)
def test_every_way_to_cut_the_work(
    op: str, linear: int | None, steps: int, batch: int, hidden: int
) -> None:
    given = tensors(op, 2, steps, batch, hidden, width=250 // batch)
    content, feeds = layer(op, given, direction="bidirectional", linear_before_reset=linear)
    for threads in (1, 6):
        assert_like_oracle(content, feeds, 1e-4, threads=threads)


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_no_steps_leave_zeros(pipeline: str) -> None:
    content, feeds = layer("LSTM", tensors("LSTM", steps=0))
    y, h, c = plait.InferenceSession(content, pipeline=pipeline).run(None, feeds)
    assert y.shape == (0, 1, 3, 21)
    assert_close(np.stack([h, c]), np.zeros((2, 1, 3, 21), np.float32), 0)


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize(
    ("change", "attrs", "cause"),
    [
        ({"lengths": np.array([5, 6, 1], np.int32)}, {}, "length 6"),
        ({"lengths": np.array([5, -1, 1], np.int32)}, {}, "length -1"),
        ({"h": normal(1, 2, 21)}, {}, r"input 5 is float32\[1,2,21\]"),
        ({"x": normal(5, 3, 8)}, {}, r"is float32\[(1,63,7|5,3,8)\]"),
        ({}, {"hidden_size": 20}, "input 1 is"),
        ({}, {"direction": "bidirectional"}, "input 1 is"),
        ({}, {"direction": "up"}, 'direction "up"'),
        ({}, {"activations": ["Tanh"]}, "needs 2"),
        ({}, {"activations": ["Tanh", "Gelu"]}, 'no activation "Gelu"'),
    ],
)
def test_refusals(
    pipeline: str, change: dict[str, Array], attrs: dict[str, Any], cause: str
) -> None:
    content, feeds = layer("GRU", tensors("GRU") | change, **attrs)
    with pytest.raises(plait.Error, match=cause):
        plait.InferenceSession(content, pipeline=pipeline).run(None, feeds)
