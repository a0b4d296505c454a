"""The experimental operators that files from before opset 10 may hold."""

from typing import Any

import numpy as np
import pytest

import plait
from support import assert_close, model, normal

X = normal(2, 3, 6, 7)
BIAS = np.array([1, -2, 3], np.float32).reshape(3, 1, 1)
LISTS: dict[str, Any] = {"starts": [1, -3], "ends": [9, -1], "axes": [2, 3]}


def run(node: str, shape: str = "N,C,H,W", **options: Any) -> Any:
    content = model(f"(float[{shape}] x) => (y) {{ y = {node} }}", 9, **LISTS)
    return plait.InferenceSession(content, **options).run(None, {"x": X})[0]


@pytest.mark.parametrize(
    ("node", "want"),
    [
        ("Affine<alpha=2.0, beta=-1.0>(x)", 2 * X - 1),
        ("ScaledTanh<alpha=2.0, beta=0.5>(x)", 2 * np.tanh(X / 2)),
        ("ParametricSoftplus<alpha=2.0, beta=0.5>(x)", 2 * np.log1p(np.exp(X / 2))),
        ("ImageScaler<scale=0.5, bias=[1.0, -2.0, 3.0]>(x)", X / 2 + BIAS),
        ("Crop<border=[1, 2, 3, 0]>(x)", X[:, :, 2:, 1:-3]),
        ("Crop<border=[1, 2, 0, 0], scale=[3, 4]>(x)", X[:, :, 2:5, 1:5]),
        ("DynamicSlice(x, starts, ends, axes)", X[:, :, 1:, -3:-1]),
        ("ConstantFill<value=2.0, extra_shape=[2]>(x)", np.full((*X.shape, 2), 2, np.float32)),
        ("ConstantFill<input_as_shape=1>(axes)", np.zeros((2, 3), np.float32)),
        ("ConstantFill<shape=[4], dtype=7, value=3.0>()", np.full(4, 3)),
    ],
)
def test_each_has_its_old_meaning(node: str, want: Any) -> None:
    assert_close(run(node), want)
    assert_close(run(node, "2,3,6,7", pipeline="reference"), want)


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("Crop<border=[1, 2]>(x)", "four sizes"),
        ("Crop<border=[4, 0, 4, 0]>(x)", "too small"),
        ("Crop<border=[0, 2, 0, 0], scale=[5, 1]>(x)", "too small"),
        ("ImageScaler<bias=[1.0, 2.0]>(x)", "each channel"),
        ("ConstantFill<shape=[4]>(x)", "both"),
    ],
)
def test_nonsense_is_refused(node: str, cause: str) -> None:
    with pytest.raises(plait.Error, match=cause):
        run(node, "2,3,6,7")
    with pytest.raises(plait.Error):
        run(node)
