"""The steps that a random graph grows by. Each adds a node, or a pattern that passes seek."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from onnx import helper

from random_graphs import (
    CHANNELS,
    DTYPES,
    END,
    Graph,
    UnfitError,
    Value,
    need,
    replaced,
    tensor_type,
)

Step = TypeVar("Step", bound=Callable[[Graph], object])

STEPS: list[Callable[[Graph], object]] = []


def step(weight: int) -> Callable[[Step], Step]:
    def register(function: Step) -> Step:
        STEPS.extend([function] * weight)
        return function

    return register


def is_real(value: Value) -> bool:
    """A float that is precise enough, and small enough, to be summed and compared."""
    return value.dtype in ("float32", "float64") and value.scale < 30


# ---- Pointwise

EXACT_ACTIVATIONS = ("Relu", "Neg", "Abs", "Identity")
ROUNDED_ACTIVATIONS = (
    "Tanh",
    "Sigmoid",
    "Erf",
    "Gelu",
    "Softplus",
    "Elu",
    "LeakyRelu",
    "HardSigmoid",
    "HardSwish",
)


@step(2)
def fresh_input(g: Graph) -> None:
    shape = tuple(g.size() for _ in range(g.choose(0, 1, 2, 2, 3, 3, 4)))
    g.values.append(g.input(g.choose("float32", g.choose(*DTYPES)), shape))


@step(6)
def activation(g: Graph, x: Value | None = None) -> Value:
    x = x or g.pick(is_real)
    op = g.choose("Relu", "Relu", "Clip", "Clip", *EXACT_ACTIVATIONS, *ROUNDED_ACTIVATIONS)
    if op == "Clip":
        bounds = (g.constant(np.array(b, x.dtype)) if g.chance(0.8) else None for b in (0, 1.5))
        return g.node(op, x, *bounds)
    options: dict[str, Any] = {"approximate": g.choose("none", "tanh")} if op == "Gelu" else {}
    return g.node(op, x, exact=op in EXACT_ACTIVATIONS, **options)


@step(8)
def arithmetic(g: Graph, x: Value | None = None) -> Value:
    x = x or g.pick(lambda v: v.dtype != "bool" and v.scale < 30)
    y = g.partner(x.dtype, x.shape)
    op = g.choose("Add", "Add", "Sub", "Mul", "Mul", "Min", "Max")
    scale = 2 * x.scale * y.scale if op == "Mul" else math.hypot(x.scale, y.scale)
    return g.node(op, *g.choose((x, y), (y, x)), shape=x.shape, scale=scale)


@step(2)
def exact_function(g: Graph) -> None:
    x = g.pick(lambda v: v.exact and v.is_float)
    op = g.choose("Div", "Div", "Sqrt", "Reciprocal", "Floor", "Ceil", "Round", "Sign")
    divisors = [g.partner(x.dtype, x.shape, exact=True)] if op == "Div" else []
    g.node(op, x, *divisors, scale=1e9 if op in ("Div", "Reciprocal") else None)


@step(1)
def integer_division(g: Graph) -> None:
    x = g.pick(lambda v: "int" in v.dtype)
    g.node(g.choose("Div", "Mod"), x, g.constant(np.array(g.choose(1, 2, 7, -3)).astype(x.dtype)))


@step(2)
def gate(g: Graph) -> None:
    x = g.pick(is_real)
    form = g.choose("silu", "gelu", "PRelu", "Sum", "exp", "cube")
    if form == "silu":
        g.node("Mul", x, g.node("Sigmoid", x, exact=False))
    elif form == "gelu":
        root, one, half = (g.constant(np.array(n, x.dtype)) for n in (2**0.5, 1, 0.5))
        curve = g.node("Add", g.node("Erf", g.node("Div", x, root), exact=False), one)
        g.node("Mul", g.node("Mul", x, curve), half)
    elif form in ("PRelu", "Sum"):
        g.node(form, x, g.partner(x.dtype, x.shape), exact=False, scale=3 * x.scale)
    elif form == "exp":
        g.node("Exp", g.node("Tanh", x, exact=False), scale=2)
    else:
        g.node("Pow", g.node("Tanh", x, exact=False), g.constant(np.array(3, x.dtype)))


@step(1)
def broadcast_by_luck(g: Graph) -> None:
    """One operand's size is symbolic, and turns out to be 1."""
    x = g.pick(lambda v: is_real(v) and v.rank)
    shape = tuple(g.choose(size, "ONE") for size in x.shape)
    g.node(g.choose("Add", "Mul"), x, g.input(x.dtype, shape), scale=2 * x.scale)


@step(2)
def select(g: Graph) -> None:
    x = g.pick(lambda v: v.dtype != "bool")
    condition = g.partner("bool", x.shape)
    if x.exact and g.chance(0.7):
        op = g.choose("Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual")
        condition = g.node(op, x, g.partner(x.dtype, x.shape, exact=True), dtype="bool")
    if g.chance(0.3):
        other = g.partner("bool", condition.shape)
        condition = g.node("Not", g.node(g.choose("And", "Or", "Xor"), condition, other))
    sides = g.random.sample([x, g.partner(x.dtype, x.shape)], 2)
    g.node("Where", condition, *sides, shape=x.shape, dtype=x.dtype)


@step(2)
def cast(g: Graph) -> None:
    x, dtype = g.pick(lambda v: v.exact), g.choose(*DTYPES)
    scale = x.scale if x.is_float or x.dtype == "bool" else 1e9
    g.node("Cast", x, dtype=dtype, scale=scale, to=tensor_type(dtype))


# ---- Moving data


@step(4)
def transpose(g: Graph) -> None:
    x = g.pick(lambda v: v.rank)
    g.transpose(x, *g.random.sample(range(x.rank), x.rank))


@step(4)
def reshape(g: Graph) -> None:
    x = g.pick()
    axis, size = g.fixed_axis(x)
    following = x.shape[axis + 1 : axis + 2]
    if following and isinstance(following[0], int) and g.chance(0.5):
        g.reshape(x, (*x.shape[:axis], size * following[0], *x.shape[axis + 2 :]))
    elif size == 1:
        g.node("Squeeze", x, g.ints(axis), shape=replaced(x.shape, axis))
    elif g.chance(0.3):
        g.node("Unsqueeze", x, g.ints(axis), shape=replaced(x.shape, axis, 1, size))
    else:
        factor = g.choose(*(k for k in range(1, size + 1) if size % k == 0))
        g.reshape(x, replaced(x.shape, axis, factor, size // factor))


@step(3)
def slice_(g: Graph) -> None:
    x = g.pick()
    axis, size = g.fixed_axis(x)
    stride = g.choose(1, 1, 1, 2, 3, -1, -2)
    start, end = sorted(g.random.randint(0, size) for _ in range(2))
    start, end = (start, g.choose(end + 1, END)) if stride > 0 else (end, g.choose(start, -END))
    shape = replaced(x.shape, axis, len(range(size)[start:end:stride]))
    g.node("Slice", x, *map(g.ints, (start, end, axis - x.rank, stride)), shape=shape)


@step(2)
def gather(g: Graph) -> None:
    x = g.pick()
    axis, size = g.fixed_axis(x)
    indices = g.numbers.integers(-size, size, g.choose((), (), (1,), (2,), (5,), (2, 2)))
    shape = replaced(x.shape, axis, *indices.shape)
    g.node("Gather", x, g.constant(indices), shape=shape, axis=axis)


@step(2)
def split(g: Graph) -> None:
    x = g.pick()
    axis, size = g.fixed_axis(x)
    first = g.choose(size // 2, g.random.randint(0, size))
    sizes = (first, size - first)
    parts = [Value(g.name(), x.dtype, replaced(x.shape, axis, n), x.exact, x.scale) for n in sizes]
    inputs = [x.name, g.ints(*sizes).name]
    g.nodes.append(helper.make_node("Split", inputs, [part.name for part in parts], axis=axis))
    g.values += parts


@step(3)
def concat(g: Graph) -> None:
    x = g.pick()
    axis, _ = g.fixed_axis(x)

    def fits(v: Value) -> bool:
        alike = (v.dtype, v.rank, replaced(v.shape, axis)) == (
            x.dtype,
            x.rank,
            replaced(x.shape, axis),
        )
        return alike and isinstance(v.shape[axis], int)

    pieces = [x, *(g.choose(*filter(fits, g.values)) for _ in range(g.choose(0, 1, 1, 2)))]
    g.random.shuffle(pieces)
    shape = replaced(x.shape, axis, sum(piece.shape[axis] for piece in pieces))
    g.node("Concat", *pieces, shape=shape, axis=axis)


@step(2)
def expand(g: Graph) -> None:
    x = g.pick()
    like = g.pick().shape or (3,)
    shape = tuple(
        g.choose(*like) if size == 1 else size for size in (*g.choose((), (1,)), *x.shape)
    )
    g.node("Expand", x, g.shape_of(shape), shape=shape)


@step(1)
def pad(g: Graph) -> Value:
    x = g.pick(lambda v: v.is_float)
    axis, size = g.fixed_axis(x)
    pads = [0] * 2 * x.rank
    pads[axis], pads[axis + x.rank] = g.choose(0, 1, 2), g.choose(0, 1)
    filler = g.choose(None, None, g.constant(np.array(1, x.dtype)))
    shape = replaced(x.shape, axis, size + sum(pads))
    return g.node("Pad", x, g.ints(*pads), filler, shape=shape, mode=g.choose("constant", "edge"))


@step(1)
def roll(g: Graph) -> None:
    """As in a rotary embedding."""
    x = g.pick(is_real)
    axis, size = g.fixed_axis(x)
    cut = size // 2
    low, high = (
        g.node(
            "Slice", x, *map(g.ints, (start, end, axis)), shape=replaced(x.shape, axis, end - start)
        )
        for start, end in ((0, cut), (cut, size))
    )
    rolled = g.node("Concat", g.node("Neg", high), low, shape=x.shape, axis=axis)
    g.node("Add", g.node("Mul", rolled, g.partner(x.dtype, x.shape)), x, scale=3 * x.scale)


# ---- Reductions


def reduced(g: Graph, op: str, x: Value, axes: list[int], keeps: int = 1) -> Value:
    shape = [
        1 if axis in axes else n for axis, n in enumerate(x.shape) if keeps or axis not in axes
    ]
    terms = math.prod(x.shape[axis] if isinstance(x.shape[axis], int) else 8 for axis in axes)
    scale = x.scale * (max(terms, 1) if op == "ReduceSum" else 1)
    return g.node(op, x, g.ints(*axes), shape=shape, exact=False, scale=scale, keepdims=keeps)


@step(3)
def reduction(g: Graph) -> None:
    x = g.pick(lambda v: is_real(v) and v.rank)
    n_axes = g.random.randint(1, x.rank)
    axes = g.choose(list(range(x.rank - n_axes, x.rank)), g.random.sample(range(x.rank), n_axes))
    keeps = g.choose(0, 1, 1)
    y = reduced(g, g.choose("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"), x, axes, keeps)
    if keeps and g.chance(0.6):
        g.node(g.choose("Sub", "Add"), x, y)


@step(3)
def normalise(g: Graph) -> None:
    """Epsilon is large, so that a row of nearly equal numbers does not magnify their errors."""
    x = g.pick(lambda v: is_real(v) and v.rank)
    width, form = x.shape[-1], g.choose("Softmax", "LogSoftmax", "layer", "spelt out")
    if form.endswith("Softmax"):
        g.node(form, x, exact=False, axis=g.choose(-1, -1, g.random.randrange(x.rank)))
    elif form == "layer":
        need(isinstance(width, int) and width)
        scale, bias = g.weight(x.dtype, (width,)), g.choose(None, g.weight(x.dtype, (width,)))
        g.node("LayerNormalization", x, scale, bias, exact=False, epsilon=0.25)
    else:
        two, epsilon = (g.constant(np.array(n, x.dtype)) for n in (2, 0.25))
        last = [x.rank - 1]
        centred = g.node("Sub", x, reduced(g, "ReduceMean", x, last)) if g.chance(0.6) else x
        variance = reduced(g, "ReduceMean", g.node("Pow", centred, two, exact=False), last)
        g.node("Div", centred, g.node("Sqrt", g.node("Add", variance, epsilon)))


# ---- Products


def tail(g: Graph, x: Value) -> Value:
    for _ in range(g.choose(0, 1, 1, 2, 3)):
        x = g.choose(activation, arithmetic, batch_norm)(g, x) if is_real(x) else x
    return x


def linear(g: Graph, x: Value, width: int) -> Value:
    depth = x.shape[-1]
    need(isinstance(depth, int))
    shape = (*x.shape[:-1], width)
    if x.rank == 2 and g.chance(0.5):
        flipped = g.choose(0, 1)
        weight = g.weight(x.dtype, (width, depth) if flipped else (depth, width), depth)
        factors: dict[str, Any] = {
            "alpha": g.choose(1.0, 1.0, 0.5),
            "beta": g.choose(1.0, 1.0, 2.0),
        }
        bias = g.choose(None, g.weight(x.dtype, (width,)), g.partner(x.dtype, shape))
        return g.node("Gemm", x, weight, bias, shape=shape, exact=False, transB=flipped, **factors)
    y = g.node("MatMul", x, g.weight(x.dtype, (depth, width), depth), shape=shape, exact=False)
    return g.node("Add", y, g.weight(x.dtype, (width,))) if g.chance(0.6) else y


@step(5)
def dense_layers(g: Graph) -> None:
    x = g.pick(lambda v: is_real(v) and v.rank)
    for _ in range(g.choose(1, 1, 2, 3)):
        tail(g, linear(g, x, g.choose(*CHANNELS)))


@step(2)
def product_of_two(g: Graph) -> None:
    x = g.pick(lambda v: is_real(v) and v.rank >= 2)
    if g.chance(0.4):
        y = g.transpose(x, *range(x.rank - 2), x.rank - 1, x.rank - 2)
    else:
        batches = tuple(g.choose(n, n, 1) for n in x.shape[g.random.randint(0, x.rank - 2) : -2])
        y = g.input(x.dtype, (*batches, x.shape[-1], g.size()))
    scale = x.scale * y.scale * (x.shape[-1] + 1 if isinstance(x.shape[-1], int) else 8)
    tail(g, g.node("MatMul", x, y, shape=(*x.shape[:-1], y.shape[-1]), exact=False, scale=scale))


@step(1)
def recurrence(g: Graph) -> None:
    x = g.pick(lambda v: is_real(v) and v.rank == 3 and isinstance(v.shape[2], int))
    axis, width, state = g.choose(0, 1), g.choose(*CHANNELS), None
    need(x.shape[axis] in range(2, 9))
    weight, bias = g.weight(x.dtype, (width, x.shape[2]), x.shape[2]), g.weight(x.dtype, (width,))
    for index in range(x.shape[axis]):
        row = g.node("Gather", x, g.constant(index), shape=replaced(x.shape, axis), axis=axis)
        y = g.node("Gemm", row, weight, bias, shape=(row.shape[0], width), exact=False, transB=1)
        state = g.node("Tanh", g.node("Add", y, state) if state else y)


def attention_weights(g: Graph, scores: Value) -> Value:
    batch, _, rows, columns = scores.shape
    lowest = g.choose(-np.inf, -3.4e38)
    hidden = g.constant(np.float32(lowest))
    mask_shape = g.choose((batch, 1, 1, columns), (rows, columns), (batch, 1, rows, columns))
    form = g.choose("none", "causal", "bias", "where", "added")
    if form == "causal":
        need(isinstance(rows, int) and isinstance(columns, int))
        visible = np.tri(rows, columns, g.choose(0, 0, -1, columns - rows), bool)
        scores = g.node("Add", scores, g.constant(np.where(visible, 0, lowest).astype("float32")))
    elif form == "bias":
        scores = g.node("Add", scores, g.partner("float32", scores.shape))
    elif form != "none":
        mask, kept = g.input("bool", mask_shape), g.constant(np.float32(0))
        if form == "where":
            scores = g.node("Where", mask, scores, hidden, shape=scores.shape, dtype="float32")
        else:
            scores = g.node("Add", scores, g.node("Where", mask, kept, hidden, dtype="float32"))
    weights = g.node("Softmax", scores, scale=1)
    if g.chance(0.5):
        lost, zero = g.node("IsNaN", weights, dtype="bool"), g.constant(np.float32(0))
        weights = g.node("Where", lost, zero, weights, dtype="float32")
    return weights


@step(2)
def attention(g: Graph) -> None:
    heads, depth, batch = g.choose(1, 2, 3), g.choose(1, 4, 8, 17, 32, 64), g.choose(1, 2, "N")
    lengths = (1, 5, 16, 37, 130, "M")
    x = g.input("float32", (batch, g.choose(*lengths), g.choose(*CHANNELS)))
    memory = g.choose(x, x, g.input("float32", (batch, g.choose(*lengths), x.shape[2])))
    q, k, v = (
        g.transpose(
            g.reshape(linear(g, y, heads * depth), (*y.shape[:2], heads, depth)), 0, 2, 1, 3
        )
        for y in (x, memory, memory)
    )
    n_values = len(g.values)
    factor = g.constant(np.float32(depth**-0.25))
    q, k = (
        g.node("Mul", y, factor) if g.chance(0.5) else y for y in (q, g.transpose(k, 0, 1, 3, 2))
    )
    scores = g.node("MatMul", q, k, shape=(*q.shape[:3], k.shape[3]))
    scores = g.node(g.choose("Mul", "Div"), scores, factor) if g.chance(0.4) else scores
    mixed = g.node("MatMul", attention_weights(g, scores), v, shape=q.shape, scale=4)
    del g.values[n_values + g.choose(0, 0, 0, 1) : -1]  # masks are too large to compute with
    g.reshape(g.transpose(mixed, 0, 2, 1, 3), (*x.shape[:2], heads * depth))


# ---- Images


def batch_norm(g: Graph, x: Value) -> Value:
    if x.rank < 2 or not isinstance(x.shape[1], int):
        return x
    statistics = [g.weight(x.dtype, x.shape[1:2]) for _ in range(3)]
    variance = g.constant(1 + abs(g.array(x.dtype, x.shape[1:2])))
    return g.node("BatchNormalization", x, *statistics, variance, exact=False, scale=2 * x.scale)


def image(g: Graph) -> Value:
    def fits(v: Value) -> bool:
        return is_real(v) and v.rank in (3, 4, 5) and all(n in range(1, 200) for n in v.shape[1:])

    if any(map(fits, g.values[-2:])):
        return g.pick(fits)
    extents = [g.choose(1, 3, 6, 7, 12, 14, 19, 28) for _ in range(g.choose(1, 2, 2, 2, 2, 2, 3))]
    g.values.append(g.input("float32", (g.choose(1, 1, 2, "N"), g.choose(*CHANNELS), *extents)))
    return g.values[-1]


def window(g: Graph, x: Value, transposed: bool = False) -> tuple[dict[str, Any], list[int]]:
    """The attributes of a window over the image, and the sizes of the result."""
    n_axes = x.rank - 2

    def each(*options: int) -> list[int]:
        alike = [g.choose(*options)] * n_axes
        return alike if g.chance(0.8) else [g.choose(*options) for _ in alike]

    kernel, strides, dilations = (
        each(1, 1, 2, 3, 3, 3, 3, 5, 7),
        each(1, 1, 1, 2, 3),
        each(1, 1, 1, 1, 2),
    )
    pads = [k // 2 if g.chance(0.85) else g.random.randrange(k) for k in kernel * 2]
    pads = pads if g.chance(0.8) else [0] * len(pads)
    sizes = []
    for axis, size in enumerate(x.shape[2:]):
        slack = pads[axis] + pads[axis + n_axes] - dilations[axis] * (kernel[axis] - 1) - 1
        stride = strides[axis]
        sizes.append((size - 1) * stride - slack if transposed else (size + slack) // stride + 1)
    need(min(sizes) > 0)
    return {"kernel_shape": kernel, "strides": strides, "dilations": dilations, "pads": pads}, sizes


@step(4)
def convolutions(g: Graph) -> None:
    x = image(g)
    for _ in range(g.choose(1, 1, 2, 3)):
        if g.chance(0.1):
            pads = g.ints(*[0, 0, *[1] * (x.rank - 2)] * 2)
            x = g.node("Pad", x, pads, shape=(*x.shape[:2], *(n + 2 for n in x.shape[2:])))
        transposed, channels = g.chance(0.1), x.shape[1]
        attributes, sizes = window(g, x, transposed)
        group = g.choose(
            1, 1, 1, channels, channels, g.choose(*(k for k in (1, 2, 4, 8) if channels % k == 0))
        )
        width = g.choose(channels, g.choose(*CHANNELS) if group == 1 else group * g.choose(1, 2, 4))
        kernel = attributes["kernel_shape"]
        dims = (channels, width // group) if transposed else (width, channels // group)
        need(math.prod((*dims, *kernel, *sizes)) < 5e6)
        weight = g.weight(x.dtype, (*dims, *kernel), channels // group * math.prod(kernel))
        bias = g.choose(None, g.weight(x.dtype, (width,)))
        op, shape = "ConvTranspose" if transposed else "Conv", (x.shape[0], width, *sizes)
        x = tail(
            g, g.node(op, x, weight, bias, shape=shape, exact=False, group=group, **attributes)
        )
        need(is_real(x))


@step(2)
def pool(g: Graph) -> None:
    x, op = image(g), g.choose("MaxPool", "MaxPool", "AveragePool", "GlobalAveragePool")
    if op == "GlobalAveragePool":
        gate = g.node(op, x, shape=(*x.shape[:2], *[1] * (x.rank - 2)), exact=False)
        g.node("Mul", x, g.node("Sigmoid", gate))
        return
    attributes, sizes = window(g, x)
    need(max(attributes["dilations"]) == 1)
    if op == "AveragePool":
        attributes["count_include_pad"] = g.choose(0, 1)
    g.node(op, x, shape=(*x.shape[:2], *sizes), exact=False, **attributes)


@step(2)
def branches(g: Graph) -> None:
    """Layers side by side, joined along the channels."""
    x = image(g)
    pieces = [x] if g.chance(0.5) else []
    for _ in range(g.choose(1, 2, 3)):
        y = g.node("Relu", batch_norm(g, x)) if g.chance(0.4) else x
        side, width, n_axes = g.choose(1, 3), g.choose(*CHANNELS[:-2]), x.rank - 2
        weight = g.weight(x.dtype, (width, x.shape[1], *[side] * n_axes), x.shape[1] * side**n_axes)
        shape = replaced(x.shape, 1, width)
        pieces.append(
            tail(g, g.node("Conv", y, weight, shape=shape, exact=False, auto_pad="SAME_UPPER"))
        )
    shape = replaced(x.shape, 1, sum(piece.shape[1] for piece in pieces))
    g.node("Concat", *pieces, shape=shape, axis=1)


@step(1)
def image_function(g: Graph) -> None:
    x = image(g)
    if g.chance(0.5):
        scale, bias = (g.weight(x.dtype, x.shape[1:2]) for _ in range(2))
        g.node("InstanceNormalization", x, scale, bias, exact=False, epsilon=0.25)
    else:
        scales = g.constant(np.array([1, 1, *[2] * (x.rank - 2)], np.float32))
        shape = (*x.shape[:2], *(2 * size for size in x.shape[2:]))
        g.node(
            "Resize", x, None, scales, shape=shape, exact=False, mode=g.choose("nearest", "linear")
        )


def random_graph(seed: int) -> Graph:
    g = Graph(seed)
    n_nodes = g.choose(3, 6, 12, 25)
    while len(g.nodes) < n_nodes or not g.values:
        with contextlib.suppress(UnfitError):
            g.choose(*STEPS)(g)
    read = {name for node in g.nodes for name in node.input}
    g.outputs = [v for v in g.values[:-1] if g.chance(0.04 if v.name in read else 0.9)] + g.values[
        -1:
    ]
    return g
