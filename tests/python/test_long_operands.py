"""Plain kernels work in batches, tiles and strips. These operands span several of each."""

from typing import Any

import numpy as np
import pytest

import plait
from support import Array, assert_close, assert_like_oracle, assert_same_bits, model, normal

RANDOM = np.random.default_rng(0)
NAMES = {"float32": "float", "float64": "double"}


def graph(nodes: str, outputs: str, feeds: dict[str, Array], **constants: Any) -> bytes:
    inputs = [f"{NAMES.get(x.dtype.name, x.dtype)}{list(x.shape)} {n}" for n, x in feeds.items()]
    return model(f"({', '.join(inputs)}) => ({outputs}) {{ {nodes} }}", **constants)


def run(nodes: str, outputs: str = "y", **feeds: Array) -> list[Any]:
    return plait.InferenceSession(graph(nodes, outputs, feeds)).run(None, feeds)


def check(nodes: str, outputs: str = "y", **feeds: Array) -> None:
    assert_like_oracle(graph(nodes, outputs, feeds), feeds, pipeline="reference")


@pytest.mark.parametrize("k", [1, 5, 100, 301])
@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.uint8])
def test_top_k_keeps_ties_in_order(k: int, dtype: Any) -> None:
    x = np.stack([RANDOM.integers(-20, 20, 301), np.arange(301), -np.arange(301)]).astype(dtype)
    if dtype == np.float32:
        x[0, ::9] = np.resize([np.nan, -0.0, np.inf, -np.nan, -np.inf], 34)
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    for largest in (0, 1):
        values, places = run(f"y, i = TopK<largest={largest}>(x, k)", "y, i", x=x, k=np.array([k]))
        assert_close(places, np.argsort(-ranks if largest else ranks, kind="stable")[:, :k])
        assert_close(values, np.take_along_axis(x, places, 1))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_elements_are_picked_across_rows(axis: int) -> None:
    x, i, u = normal(9, 12, 23), RANDOM.integers(-9, 9, (8, 11, 19)), normal(8, 11, 19)
    check(f"y = GatherElements<axis={axis}>(x, i)", x=x, i=i)
    for reduction in ("none", "add", "max"):
        check(f'y = ScatterElements<axis={axis}, reduction="{reduction}">(x, i, u)', x=x, i=i, u=u)


@pytest.mark.parametrize("attrs", ["exclusive=0", "exclusive=1", "exclusive=1, reverse=1"])
def test_sums_run_down_wide_columns(attrs: str) -> None:
    for x in (normal(2, 5, 300), RANDOM.integers(-9, 9, (2, 5, 300))):
        check(f"a = Constant<value_int=1>() y = CumSum<{attrs}>(x, a)", x=x)


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_products_of_several_blocks(dtype: Any) -> None:
    for left, right in [((2, 67, 70), (70, 147)), ((2, 131, 70), (2, 70, 5)), ((3, 2, 70), (70,))]:
        a, b = (RANDOM.integers(-9, 9, shape).astype(dtype) for shape in (left, right))
        assert_close(run("y = MatMul(a, b)", a=a, b=b)[0], a @ b, 0)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_many_points_are_sampled_in_odd_channels(mode: str) -> None:
    check(f'y = GridSample<mode="{mode}">(x, g)', x=normal(2, 7, 5, 6), g=normal(2, 9, 15, 2))


@pytest.mark.parametrize("order", [0, 1])
def test_maxima_are_found_in_volumes(order: int) -> None:
    window = "kernel_shape=[2, 3, 2], dilations=[2, 1, 2], pads=[1, 1, 0, 1, 2, 1]"
    check(f"y, i = MaxPool<{window}, storage_order={order}>(x)", "y, i", x=normal(2, 3, 4, 5, 6))


def test_shorts_wrap_as_int64_does() -> None:
    x = np.ldexp(RANDOM.uniform(-1, 1, 1001), RANDOM.integers(0, 62, 1001)).astype(np.float32)
    for number, dtype in ((4, np.uint16), (5, np.int16)):
        shorts = x.astype(np.int64).astype(dtype)
        assert_same_bits(run(f"y = Cast<to={number}>(x)", x=x)[0], shorts)
        assert_same_bits(run("y = Cast<to=1>(x)", x=shorts)[0], shorts.astype(np.float32))
