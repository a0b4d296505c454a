"""Activations, arithmetic, logic and casts."""

import numpy as np

from graphs.graph import Graph, need, step
from graphs.values import DTYPES, FLOATS, INTEGERS, NUMBERS, SIGNED, UNSIGNED, Value, tensor_type

ACTIVATIONS = "Relu Tanh Sigmoid Erf Gelu Softplus Elu LeakyRelu HardSigmoid HardSwish Identity"
WITH_ALPHA = ("Celu", "Elu", "HardSigmoid", "LeakyRelu", "Selu", "Swish", "ThresholdedRelu")


def activate(g: Graph, x: Value, op: str = "") -> Value:
    op = op or g.choose("Relu", "Relu", "Relu", "Clip", "Clip", "Neg", *ACTIVATIONS.split())
    if op == "Clip":
        bounds = g.choose((0, 6), (0, 1.5), (-1, 1), (2, 1))
        return g.node(op, x, *(g.given(b, x.dtype) if g.chance(0.8) else None for b in bounds))
    if op == "Gelu":
        return g.node(op, x, approximate=g.choose("none", "tanh"))
    return g.node(op, x, alpha=g.choose(None, 0.5, 1.25) if op in WITH_ALPHA else None)


def combine(g: Graph, x: Value, op: str = "") -> Value:
    y = g.partner(x.dtype, x.shape)
    return g.node(
        op or g.choose("Add", "Add", "Sub", "Mul", "Mul", "Max"), *g.choose((x, y), (y, x))
    )


@step(6, f"Clip {ACTIVATIONS}")
def activation(g: Graph, op: str) -> None:
    activate(g, g.pick(FLOATS), op)


@step(
    3, "Asinh Atan Celu Cos Cosh Exp Expm1 Mish Selu Sin Sinh Softsign Swish ms.Gelu ms.QuickGelu"
)
def smooth_function(g: Graph, op: str) -> None:
    activate(g, g.pick(FLOATS), op)


@step(2, "Acos Acosh Asin Atanh Log Log1p Tan ThresholdedRelu Shrink")
@step(2, "Ceil Floor Round Reciprocal Sqrt IsInf IsNaN")
def sharp_function(g: Graph, op: str) -> None:
    activate(g, g.pick(FLOATS, exact=op != "IsNaN"), op)


@step(2, "Abs Neg Sign")
def signed_function(g: Graph, op: str) -> None:
    x = activate(g, g.pick(FLOATS + SIGNED), op)
    if g.chance(0.3):
        activate(g, x, g.choose(op, "Relu", "Clip"))


@step(10, "Add Sub Mul")
@step(2, "Min Max")
def arithmetic(g: Graph, op: str) -> None:
    combine(g, g.pick(NUMBERS), op)


@step(2.5, "Div Mod Pow")
def division(g: Graph, op: str) -> None:
    x = g.pick(NUMBERS, exact=op != "Div")
    y = g.partner(g.choose(x.dtype, x.dtype, "int64") if op == "Pow" else x.dtype, x.shape, True)
    need(op != "Pow" or (y.largest < 6 and x.largest < 1000))
    g.node(op, x, y, fmod=int(x.is_float or g.flag()) if op == "Mod" else None)


@step(1.5, "Sum Mean PRelu")
def sums(g: Graph, op: str) -> None:
    x = g.pick(FLOATS)
    n_others = 1 if op == "PRelu" else g.choose(0, 1, 2, 4)
    g.node(op, x, *(g.partner(x.dtype, x.shape) for _ in range(n_others)))


@step(1, "GeGLU SwiGLU ms.BiasAdd ms.BiasGelu ms.BiasSplitGelu ms.FastGelu")
def gated(g: Graph, op: str) -> None:
    x = g.pick(FLOATS, (2, 3))
    other = g.like(x.dtype, x.shape) if "GLU" in op else g.weight(x.dtype, x.shape[-1:])
    g.node(op, x, other, *([g.like(x.dtype, x.shape)] if op.endswith("Add") else []))


@step(2, "silu gelu cube")
def spelt_out(g: Graph, form: str) -> None:
    x = g.pick(FLOATS)
    if form == "silu":
        g.node("Mul", x, g.node("Sigmoid", x))
    elif form == "gelu":
        root, one, half = (g.constant(n, x.dtype) for n in (2**0.5, 1, 0.5))
        curve = g.node("Add", g.node("Erf", g.node("Div", x, root)), one)
        g.node("Mul", g.node("Mul", x, curve), half)
    else:
        g.node("Pow", x, g.constant(g.choose(1, 2, 3), x.dtype))


@step(1, "BitwiseAnd BitwiseOr BitwiseXor BitwiseNot BitShift")
def bits(g: Graph, op: str) -> None:
    x = g.pick(UNSIGNED if op == "BitShift" else INTEGERS)
    others = [] if op == "BitwiseNot" else [g.partner(x.dtype, x.shape)]
    g.node(op, x, *others, direction=g.choose("LEFT", "RIGHT") if op == "BitShift" else None)


@step(1, "And Or Xor Not")
def logic(g: Graph, op: str) -> None:
    x = g.pick(["bool"])
    g.node(op, x, *([] if op == "Not" else [g.partner("bool", x.shape)]))


@step(2, "Less Greater Equal LessOrEqual GreaterOrEqual")
def comparison(g: Graph, op: str) -> None:
    x = g.pick((*NUMBERS, "bool", "object") if op == "Equal" else NUMBERS, exact=True)
    holds = g.node(op, x, g.partner(x.dtype, x.shape, exact=True))
    if g.chance(0.6):
        g.node("Where", holds, *g.random.sample([x, g.partner(x.dtype, x.shape)], 2))


@step(1.5, "Where")
def select(g: Graph, op: str) -> None:
    x = g.pick()
    g.node(op, g.partner("bool", x.shape), *g.random.sample([x, g.partner(x.dtype, x.shape)], 2))


@step(4, "Cast")
@step(0.5, "CastLike BitCast")
def cast(g: Graph, op: str) -> None:
    x = g.pick()
    dtype = g.choose(*(DTYPES if x.exact else FLOATS))
    if op == "BitCast":
        width = np.dtype(x.dtype).itemsize
        need(not x.is_float or (not g.has_specials and not x.node))  # NaNs differ in their bits
        dtype = g.choose("uint8", *(name for name in NUMBERS if np.dtype(name).itemsize == width))
    if op == "CastLike":
        g.node(op, x, g.operand(dtype, (2,), 0.5))
    else:
        g.node(op, x, to=tensor_type(dtype))


@step(0.3, "Dropout")
def idle_dropout(g: Graph, op: str) -> None:
    inputs = [g.pick(FLOATS), g.maybe(g.given(0.3, "float32")), g.maybe(g.given(False))]
    g.nodes(op, inputs, g.choose(1, 2) if inputs[0] and inputs[0].exact else 1)
