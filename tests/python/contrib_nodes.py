"""Models of one of ONNX Runtime's own operators."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike

import plait
from support import Array, assert_close, oracle

Inputs = Sequence[Array | None]


def int32(numbers: ArrayLike) -> Array:
    return np.asarray(numbers, np.int32)


def one_node(
    op: str, inputs: Inputs, outputs: str = "y", is_open: bool = False, **attrs: Any
) -> tuple[bytes, dict[str, Array]]:
    """The model and its feeds. None leaves an input out, as "_" does among the outputs' names.

    If it `is_open`, no size is known before the run, nor that any two are equal.
    """
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    feeds = {name: x for name, x in zip(names, inputs, strict=True) if x is not None}
    results = [name.strip("_") for name in outputs.split()]
    attrs.setdefault("domain", "com.microsoft")
    declared = [
        onnx.helper.make_tensor_value_info(
            name,
            onnx.helper.np_dtype_to_tensor_dtype(x.dtype),
            [None] * x.ndim if is_open else x.shape,
        )
        for name, x in feeds.items()
    ]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(op, names, results, **attrs)],
        op,
        declared,
        [
            # ONNX Runtime cannot work out the type of this one.
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            if name == "scores"
            else onnx.helper.make_empty_tensor_value_info(name)
            for name in filter(None, results)
        ],
    )
    opsets = [onnx.helper.make_opsetid("", 14), onnx.helper.make_opsetid("com.microsoft", 1)]
    content = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
    return content, feeds


def theirs(op: str, inputs: Inputs, outputs: str = "y", **attrs: Any) -> list[Array]:
    return oracle(*one_node(op, inputs, outputs, **attrs))


def check(
    op: str, inputs: Inputs, outputs: str = "y", want: Sequence[Array] = (), **attrs: Any
) -> None:
    """Plait gives ONNX Runtime's answers, or those wanted: tuned or not, sizes fixed or open."""
    want = want or theirs(op, inputs, outputs, **attrs)
    ways: Mapping[str, list[bool]] = {"pipeline": [False, True], "reference": [True]}
    for pipeline, openness in ways.items():
        for is_open in openness:
            content, feeds = one_node(op, inputs, outputs, is_open, **attrs)
            got = plait.InferenceSession(content, pipeline=pipeline).run(None, feeds)
            for mine, other in zip(got, want, strict=True):
                assert_close(mine, other, 4e-3 if want[0].dtype == np.float16 else 2e-5)


def run(op: str, inputs: Inputs, outputs: str = "y", **attrs: Any) -> list[Array]:
    content, feeds = one_node(op, inputs, outputs, **attrs)
    return list(plait.InferenceSession(content).run(None, feeds))
