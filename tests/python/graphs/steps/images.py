"""Convolutions, pools and resampling."""

import math
from typing import Any

import numpy as np

from graphs.graph import CHANNELS, Graph, fixed, need, step
from graphs.steps.products import tail
from graphs.steps.reductions import batch_norm
from graphs.values import FLOATS, Shape, Value


def image_shape(g: Graph, n_axes: int = 0) -> Shape:
    n_axes = n_axes or g.choose(1, 1, 2, 2, 2, 2, 2, 3)
    extents = [g.choose(1, 3, 4, 6, 7, 9, 12, 14, 19, g.symbols[1]) for _ in range(n_axes)]
    extents = [g.choose(n, 28, 57, 112, 700) for n in extents] if g.is_large else extents
    extents = [g.choose(*extents, 50, 131)] if n_axes == 1 else extents
    return (g.choose(1, 1, g.batch()), g.choose(*CHANNELS[: 6 if n_axes == 3 else None]), *extents)


def image(g: Graph, n_axes: int = 0) -> Value:
    ranks = [n_axes + 2] if n_axes else (3, 4, 5)
    if any(x.kind == "tensor" and x.is_float and x.rank in ranks for x in g.values[-2:]):
        return g.pick(FLOATS, ranks)
    g.values.append(g.operand(g.choose(*FLOATS), image_shape(g, n_axes)))
    return g.values[-1]


def window(g: Graph, x: Value) -> dict[str, Any]:
    def each(*options: int) -> list[int]:
        alike = [g.choose(*options)] * (x.rank - 2)
        return alike if g.chance(0.8) else [g.choose(*options) for _ in alike]

    kernel = each(1, 1, 2, 3, 3, 3, 3, 4, 5, 7)
    attributes: dict[str, Any] = {"kernel_shape": kernel, "strides": each(1, 1, 1, 2, 2, 3)}
    if g.chance(0.15):
        return attributes | {"auto_pad": g.choose("SAME_UPPER", "SAME_LOWER", "VALID")}
    pads = [k // 2 if g.chance(0.85) else g.random.randrange(k) for k in kernel * 2]
    return attributes | {"dilations": each(1, 1, 1, 1, 2), "pads": pads if g.chance(0.85) else None}


def layer(g: Graph, x: Value, is_transposed: bool = False) -> tuple[dict[str, Any], Shape, int]:
    """The attributes of a convolution, the shape of its weights, and its output channels."""
    attributes, channels = window(g, x), fixed(x.shape[1])
    divisor = g.choose(*(k for k in (1, 2, 4, 8) if channels % k == 0))
    group = g.choose(1, 1, 1, channels, channels, divisor)
    width = g.choose(channels, g.channels() if group == 1 else group * g.choose(1, 2, 4))
    dims = (channels, width // group) if is_transposed else (width, channels // group)
    shape = (*dims, *attributes["kernel_shape"])
    need(math.prod(shape) * sum(a.size for a in x.samples) < 100 * g.most_elements * channels)
    return attributes | {"group": group}, shape, width


def convolve(g: Graph, x: Value, op: str = "Conv") -> Value:
    attributes, shape, width = layer(g, x, op == "ConvTranspose")
    weight = g.weight(x.dtype, shape, math.prod(shape) // width)
    if op == "ConvTranspose":
        attributes["output_padding"] = g.maybe(
            [g.random.randrange(n) for n in attributes["strides"]]
        )
    if op.endswith("FusedConv"):
        attributes["activation"] = g.choose("Relu", "Tanh")
    if op.endswith("NhwcConv"):
        x, weight = (g.transpose(y, 0, *range(2, y.rank), 1) for y in (x, weight))
    return g.node(op, x, weight, g.maybe(g.weight(x.dtype, (width,))), **attributes)


@step(6, "Conv")
@step(2, "ConvTranspose")
@step(0.4, "ms.FusedConv ms.NhwcConv")
def convolutions(g: Graph, op: str) -> None:
    x = image(g)
    for _ in range(g.choose(1, 1, 2, 3)):
        if g.chance(0.1):
            x = g.node("Pad", x, g.ints(*[0, 0, *[1] * (x.rank - 2)] * 2))
        x = tail(g, x) if g.chance(0.15) else x
        x, op = tail(g, convolve(g, x, op)), "Conv"


@step(3, "MaxPool AveragePool")
@step(0.3, "LpPool")
def pool(g: Graph, op: str) -> None:
    x = image(g)
    attributes = window(g, x)
    attributes["ceil_mode"] = g.choose(0, 0, 1)
    if op == "AveragePool":
        attributes["count_include_pad"] = g.flag()
    g.nodes(op, [x], 2 if op == "MaxPool" and x.exact and g.chance(0.3) else 1, **attributes)


@step(1.2, "GlobalAveragePool GlobalMaxPool GlobalLpPool")
def global_pool(g: Graph, op: str) -> None:
    x = image(g)
    y = g.node(op, x)
    if g.chance(0.5):
        g.node("Mul", x, g.node("Sigmoid", y))


@step(1.5, "branches")
def branches(g: Graph, _form: str) -> None:
    """Layers side by side, or each reading those before it, joined along the channels."""
    x = image(g)
    pieces = [x] if g.flag() else []
    need(sum(a.size for a in x.samples) < 10_000)
    for _ in range(g.choose(1, 2, 3)):
        y = g.node("Concat", *pieces, axis=1) if pieces and g.chance(0.3) else x
        y = g.node("Relu", batch_norm(g, y)) if g.chance(0.4) else y
        shape = (g.choose(*CHANNELS[:-3]), fixed(y.shape[1]), *[g.choose(1, 3)] * (x.rank - 2))
        weight = g.weight(x.dtype, shape, math.prod(shape[1:]))
        pieces.append(tail(g, g.node("Conv", y, weight, auto_pad="SAME_UPPER")))
    if g.chance(0.4):
        coarse = g.operand(x.dtype, (x.shape[0], g.channels(), *[3] * (x.rank - 2)))
        sizes, axes = g.shape_of(x.shape[2:]), list(range(2, x.rank))
        mode = g.choose("nearest", "linear")
        pieces.append(g.node("Resize", coarse, None, None, sizes, axes=axes, mode=mode))
    g.node("Concat", *pieces, axis=1)


@step(1.5, "Resize")
@step(0.1, "Upsample")
def resize(g: Graph, op: str) -> None:
    x = image(g)
    scales = g.constant(
        [1, 1, *(g.choose(2, 2, 2, 1, 3, 0.5, 1.5) for _ in x.shape[2:])], "float32"
    )
    if op == "Upsample":
        g.node(op, x, scales)
        return
    sizes = g.shape_of((*x.shape[:2], *(g.choose(1, 4, 7) for _ in x.shape[2:])))
    g.node(
        op,
        x,
        *g.choose((None, scales), (None, scales), (None, None, sizes)),
        mode=g.choose("nearest", "nearest", "linear", "linear", "cubic"),
        coordinate_transformation_mode=g.choose("half_pixel", "asymmetric", "align_corners"),
        nearest_mode=g.choose("floor", "round_prefer_floor", "ceil"),
        antialias=g.choose(None, None, None, 1),
    )


@step(0.6, "GridSample AffineGrid DeformConv")
def warp(g: Graph, op: str) -> None:
    x = image(g, 2)
    if op == "AffineGrid":
        g.node(op, g.like(x.dtype, (x.shape[0], 2, 3)), g.shape_of(x.shape), align_corners=g.flag())
    elif op == "GridSample":
        grid = g.weight(x.dtype, (x.shape[0], 3, 4, 2))
        mode, edge = g.choose("linear", "cubic"), g.choose("zeros", "border", "reflection")
        g.node(op, x, grid, mode=mode, padding_mode=edge, align_corners=g.flag())
    else:
        need(not g.has_specials)  # a tap beside an infinity has a weight of 0, or nearly
        weight = g.weight(x.dtype, (2, x.shape[1], 1, 3), 3 * fixed(x.shape[1]))
        g.node(op, x, weight, g.weight(x.dtype, (x.shape[0], 6, *x.shape[2:])), pads=[0, 1, 0, 1])


@step(0.4, "RoiAlign MaxRoiPool")
def regions(g: Graph, op: str) -> None:
    x = image(g, 2)
    corners = np.sort(g.numbers.uniform(0, 9, (3, 2, 2)), 1).reshape(3, 4)
    if op == "RoiAlign":
        inputs = [x, g.constant(corners, x.dtype), g.indices((3,), x.shape[0], "int64", False)]
        g.node(op, *inputs, output_height=2, output_width=3, mode=g.choose("avg", "max"))
    else:
        g.node(op, x, g.constant(np.pad(corners, [(0, 0), (1, 0)]), x.dtype), pooled_shape=[2, 2])


@step(0.4, "MaxUnpool Col2Im")
def unwindow(g: Graph, op: str) -> None:
    if op == "Col2Im":
        x = g.like(g.choose(*FLOATS), (g.batch(), 12, 12))
        g.node(op, x, g.ints(4, 6), g.ints(2, 3))
    else:
        attributes: Any = {"kernel_shape": [2, 2], "strides": [2, 2]}
        x = g.pick(FLOATS, [4], exact=True)
        g.node(op, *g.nodes("MaxPool", [x], 2, **attributes), g.shape_of(x.shape), **attributes)
