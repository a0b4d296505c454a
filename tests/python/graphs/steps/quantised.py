"""Quantised layers, in the dynamic, operator and QDQ forms, and weights of few bits."""

import math
from functools import partial
from typing import Any

import numpy as np

from graphs.graph import AXES, MATRICES, Graph, fixed, need, replaced, step
from graphs.steps.images import image_shape, layer, window
from graphs.steps.pointwise import activate
from graphs.steps.products import tail
from graphs.values import FLOATS, Shape, Value, tensor_type

BYTES = ("uint8", "uint8", "int8")
MARGIN = 3e-4  # in levels: several times what one layer's rounding can move a result
BLEND_MARGIN = 5e-5  # the same for an Add, Sub or Mul, whose scales are combined beforehand


def levels(g: Graph, dtype: str, shape: Shape, constant: float = 0.9) -> Value:
    """They fill the dtype's range, lie at its ends, or crowd in the middle as weights do."""
    bits = int(dtype.rpartition("t")[2])
    half, spread = 2 ** (bits - 1), g.choose(0.1, 0.3, 0.6, 5)

    def draw(*sizes: int) -> Any:
        centred = np.clip(g.array("float64", sizes) * half * spread, -half, half - 1)
        return np.asarray(centred + half * dtype.startswith("u")).astype("int64").astype(dtype)

    return g.drawn(shape, draw, constant)


def grid(g: Graph, dtype: str, scale: float = 0.02, shape: Shape = ()) -> list[Value]:
    """A scale and a zero point."""
    zero = levels(g, dtype, shape, 0.97) if g.flag() else g.constant(np.zeros(shape, dtype))
    return [g.positive("float32", shape, scale), zero]


def operand(g: Graph, shape: Shape | None = None, ranks: Any = AXES) -> list[Value]:
    """Levels with their grid: mostly those that were just quantised, unless the shape is given."""
    for x in () if shape else g.values[-3:]:
        given = x.node.inputs[1:] if x.node and x.node.op == "QuantizeLinear" else []
        if [y.rank for y in given] == [0, 0] and x.dtype in BYTES and x.rank in ranks:
            return [x, *given]
    rank, dtype = g.choose(*ranks), g.choose(*BYTES)
    if shape is None:
        shape = image_shape(g, rank - 2) if rank > 2 else (g.batch(), g.channels())[-rank:]
    return [levels(g, dtype, shape, 0.03), *grid(g, dtype)]


def quantise(g: Graph, x: Value, given: list[Value] | None = None) -> Value:
    """The levels are exact if no number is near a tie. Else they are only an output."""
    dtype, margin = g.choose(*BYTES), BLEND_MARGIN if x.exact else MARGIN
    for _ in range(6):
        scale, zero = given or grid(g, dtype, max(x.largest, 0.01) / 150)
        pairs = zip(x.samples, scale.samples, strict=True)
        if is_clear := all((abs(a / s % 1 - 0.5) > margin).all() for a, s in pairs):
            break
    need(is_clear or not x.exact)
    y = g.node("QuantizeLinear", x, scale, zero)
    if is_clear and not y.exact:
        y.exact = True
        g.values.append(y)
    return y


def clear_of_ties(g: Graph, op: str, scale: Value, *inputs: Value | None, **how: Any) -> None:
    """Adds a node that gives levels, unless a few roundings of their scale would change one."""
    trial, nudged = g.inner([]), []
    for factor in (1 - 1e-6, 1 + 1e-6):
        other = g.input([sample * np.float32(factor) for sample in scale.samples])
        nudged.append(trial.node(op, *(other if x is scale else x for x in inputs), **how).samples)
    need(all(map(np.array_equal, *nudged)))
    g.node(op, *inputs, **how)


def weights(g: Graph, shape: Shape, axis: int) -> list[Value]:
    dtype, fan_in = g.choose("int8", "int8", "uint8"), math.prod(shape) // shape[axis]
    each = g.choose((), (shape[axis],))
    return [levels(g, dtype, shape), *grid(g, dtype, 0.02 / math.sqrt(fan_in), each)]


def qdq_layer(g: Graph, x: Value, form: str) -> Value:
    if form == "qdq_conv":
        attributes, shape, width = layer(g, x)
        w = g.node("DequantizeLinear", *weights(g, shape, 0), axis=0)
        sums = g.constant(g.numbers.integers(-999, 999, width), "int32")
        bias = g.node("DequantizeLinear", sums, g.positive("float32", (width,), 1e-3), axis=0)
        return g.node(
            "Conv", x, w, g.choose(None, bias, g.weight("float32", (width,))), **attributes
        )
    if form == "qdq_product":
        width, flipped = g.channels(), x.rank == 2 and g.flag()
        shape, axis = (fixed(x.shape[-1]), width)[:: -1 if flipped else 1], 1 - flipped
        w = g.node("DequantizeLinear", *weights(g, shape, axis), axis=axis)
        if x.rank == 2 and (flipped or g.flag()):
            return g.node("Gemm", x, w, g.maybe(g.weight("float32", (width,))), transB=int(flipped))
        return g.node("MatMul", x, w)
    if form == "qdq_pool":
        op = g.choose("MaxPool", "AveragePool", "GlobalAveragePool")
        return g.node(op, x, **({} if "Global" in op else window(g, x)))
    if form == "qdq_pair":
        shape = x.shape if g.flag() else tuple(g.choose(n, 1) for n in x.shape)
        other, op = g.node("DequantizeLinear", *operand(g, shape)), g.choose("Add", "Sub", "Mul")
        if shape == x.shape and g.chance(0.3):
            return g.node("Concat", x, other, axis=g.axis(x))
        return g.node(op, *g.choose((x, other), (other, x)))
    if form == "qdq_table":
        return activate(g, x)
    g.take(g.choose("Transpose", "Reshape", "Slice", "Gather", "Split", "Pad", "Resize", "Tile"))
    need((y := g.values[-1]).node and x in y.node.inputs and y.dtype == "float32")
    return y


@step(7, "qdq_conv qdq_product qdq_pool qdq_pair qdq_table qdq_move")
def qdq(g: Graph, form: str) -> None:
    x = operand(g, ranks=(3, 4, 4, 4) if form in ("qdq_conv", "qdq_pool") else (2, 2, 3, 4))
    for _ in range(g.choose(1, 2, 3)):
        y = qdq_layer(g, g.node("DequantizeLinear", *x), form)
        y = activate(g, y, g.choose("Relu", "Clip")) if g.chance(0.3) else y
        y = quantise(g, y, x[1:] if form in ("qdq_move", "qdq_pool") and g.flag() else None)
        need(y.node and y.rank >= 2 and len(y.node.inputs) == 3)
        x = [y, *y.node.inputs[1:]] if y.node else x
        form = g.choose("qdq_pair", "qdq_table", "qdq_move", form)


@step(1.5, "QuantizeLinear DequantizeLinear")
@step(0.3, "ms.QuantizeLinear ms.DequantizeLinear")
def conversion(g: Graph, op: str) -> None:
    x, dtype = (
        g.pick(FLOATS, AXES, exact=True),
        g.choose(*BYTES, "int16", "uint16", "int4", "uint4"),
    )
    axis, block = g.axis(x), None
    shape = g.choose((), (), x.shape[axis : axis + 1])
    if "microsoft" not in op and g.chance(0.2):
        block = g.choose(2, 16)
        shape = replaced(x.shape, axis, -(-fixed(x.shape[axis]) // block))
    scale, zero = g.positive(x.dtype, shape, 0.03), g.maybe(levels(g, dtype, shape))
    is_quantising = "Dequantize" not in op
    x = x if is_quantising else levels(g, dtype, x.shape, 0.3)
    y = g.node(op, x, scale, zero, axis=axis, block_size=block)
    if g.chance(0.5):
        inverse = "DequantizeLinear" if is_quantising else "QuantizeLinear"
        g.node(inverse, y, scale, zero, axis=axis, block_size=block)


@step(2.5, "MatMulInteger ConvInteger DynamicQuantizeLinear")
def integer_layer(g: Graph, op: str) -> None:
    is_conv = op == "ConvInteger" or (op != "MatMulInteger" and g.flag())
    ranks = (3, 4, 4, 4, 5) if is_conv else MATRICES
    if op == "DynamicQuantizeLinear":
        x, scale, zero = g.nodes(op, [g.pick(["float32"], ranks, exact=True)], 3)
    else:
        x, scale, zero = operand(g, ranks=ranks)
    attributes: dict[str, Any] = {}
    shape = (fixed(x.shape[-1]), g.channels())
    if is_conv:
        attributes, shape, _ = layer(g, x)
    w, w_scale, w_zero = weights(g, shape, 0 if is_conv else 1)
    op = "ConvInteger" if is_conv else "MatMulInteger"
    sums = g.node(op, x, w, g.choose(zero, zero, None), g.maybe(w_zero), **attributes)
    if g.chance(0.8):
        scale = g.node("Mul", scale, g.constant(1e-3, "float32") if is_conv else w_scale)
        tail(g, g.node("Mul", g.node("Cast", sums, to=tensor_type("float32")), scale))


@step(1.5, "QLinearConv QLinearMatMul ms.QGemm")
@step(0.5, "ms.MatMulIntegerToFloat ms.DynamicQuantizeMatMul")
def operator_form(g: Graph, op: str) -> None:
    x = operand(g, ranks=(3, 4, 4) if "Conv" in op else [2] if "Gemm" in op else (2, 3))
    result, width = grid(g, x[0].dtype, 0.05), g.channels()
    attributes: dict[str, Any] = {}
    shape = (fixed(x[0].shape[-1]), width)
    if "Conv" in op:
        attributes, shape, width = layer(g, x[0])
    w = weights(g, shape, 0 if "Conv" in op else 1)
    sums = g.maybe(g.constant(g.numbers.integers(-999, 999, width), "int32"))
    bias = g.maybe(g.weight("float32", (width,)))
    inputs: dict[str, list[Any]] = {
        "QLinearConv": [*x, *w, *result, sums],
        "QLinearMatMul": [*x, *w, *result],
        "QGemm": [*x, *w, sums, *g.choose([], result)],
        "MatMulIntegerToFloat": [x[0], w[0], x[1], w[1], x[2], w[2], bias],
        "DynamicQuantizeMatMul": [g.like("float32", x[0].shape, exact=True), *w, bias],
    }
    g.node(op, *inputs[op.rpartition(".")[2]], **attributes)


@step(1, "ms.QLinearAdd ms.QLinearMul ms.QLinearConcat ms.QLinearWhere ms.QLinearSigmoid")
@step(
    0.8, "ms.QLinearLeakyRelu ms.QLinearSoftmax ms.QLinearAveragePool ms.QLinearGlobalAveragePool"
)
def other_operator_form(g: Graph, op: str) -> None:
    x = operand(g, ranks=(3, 4))
    dtype, shape, name = x[0].dtype, x[0].shape, op.rpartition("QLinear")[2]
    y, result = [levels(g, dtype, shape, 0.2), *grid(g, dtype)], grid(g, dtype, 0.03)
    add = partial(clear_of_ties, g, op, result[0])
    if name == "Concat":
        add(*result, *x, *y, axis=g.axis(x[0]))
    elif name in ("Add", "Mul", "Where"):
        add(*([g.partner("bool", shape)] if name == "Where" else []), *x, *y, *result)
    elif name == "AveragePool":
        add(*x, *result, **window(g, x[0]))
    else:
        add(*x, *result, opset=13 if name == "Softmax" else None)


@step(2, "ms.MatMulNBits packed_weights")
@step(0.2, "ms.MatMulBnb4")
def low_bit_product(g: Graph, op: str) -> None:
    x, width = g.pick(FLOATS, MATRICES), g.channels()
    x = g.operand(x.dtype, (g.batch(), g.choose(32, 64, 150))) if g.chance(0.4) else x
    depth, bits, block = fixed(x.shape[-1]), g.choose(2, 4, 4, 8), g.choose(16, 32, 64)
    blocks, size = -(-depth // block), 0.5**bits / math.sqrt(depth)
    sizes: Any = {"K": depth, "N": width, "block_size": block}
    if op == "packed_weights":
        dtype, each = g.choose("int", "uint") + str(bits), g.choose((), (width,), (blocks, width))
        w = [levels(g, dtype, (depth, width)), g.positive(x.dtype, each, size)]
        how: Any = {"axis": 0, "block_size": block} if len(each) == 2 else {}
        y = g.node(
            "MatMul", x, g.node("DequantizeLinear", *w, g.maybe(levels(g, dtype, each)), **how)
        )
    elif "Bnb4" in op:
        scales = g.positive(x.dtype, (-(-depth * width // block),), 0.1)
        codes = levels(g, "uint8", ((depth * width + 1) // 2,))
        y = g.node(op, x, codes, scales, quant_type=g.flag(), **sizes)
    else:
        packed = levels(g, "uint8", (width, -(-blocks * bits // 8)))
        w = [levels(g, "uint8", (width, blocks, block * bits // 8))]
        w.append(g.positive(x.dtype, (width, blocks), size))
        zeros = g.choose(None, packed, g.positive(x.dtype, (width, blocks), 2.0 ** (bits - 2)))
        y = g.node(op, x, *w, zeros, None, g.maybe(g.weight(x.dtype, (width,))), bits=bits, **sizes)
    tail(g, y)


@step(0.5, "ms.GatherBlockQuantized DequantizePacked Pack Unpack")
def storage(g: Graph, op: str) -> None:
    if op == "DequantizePacked":
        scales = g.array("float16", (3, 1)).view("uint8")
        blocks = np.hstack([scales, g.array("uint8", (3, 32))]).ravel()
        g.node(
            op,
            g.given(blocks),
            format="gguf:q8_0",
            shape=[3, 32],
            output_dtype=tensor_type("float32"),
        )
    elif "ack" in op:
        bits, count = g.choose(1, 3, 4), g.choose(1, 5, 16)
        codes = g.indices((g.batch(), count), 2**bits, "uint8", signed=False)
        g.node(
            "Unpack", g.node("Pack", codes, bits=bits, axis=1), g.given(count), bits=bits, axis=1
        )
    else:
        table, rows = levels(g, g.choose("int4", "uint4"), (9, 48)), g.indices((g.batch(), 2), 9)
        g.node(op, table, rows, g.positive("float32", (9, 3), 0.1), block_size=16)


@step(0.2, "ms.QAttention ms.DynamicQuantizeLSTM")
def layers_in_bytes(g: Graph, op: str) -> None:
    if "Attention" in op:
        x, (w, scale, zero) = operand(g, (g.batch(), g.length(), 16)), weights(g, (16, 48), 1)
        bias = g.weight("float32", (48,))
        x[1] = g.positive("float32", (), 2e-3)  # keeps the scores small, and so their rounding
        g.node(
            op, x[0], w, bias, x[1], scale, None, x[2], zero, num_heads=2, unidirectional=g.flag()
        )
    else:
        w, r = (levels(g, "int8", (1, depth, 12)) for depth in (5, 3))
        grids = [y for _ in range(2) for y in grid(g, "int8", 0.003, (1,))]
        sequence = g.like("float32", (g.length(), g.batch(), 5))
        g.nodes(op, [sequence, w, r, *[None] * 5, *grids], 3, hidden_size=3)
