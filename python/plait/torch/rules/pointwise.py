"""Arithmetic, comparisons and activations, with PyTorch's type promotion."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from plait.torch._text import Operand, Value, require
from plait.torch.rules.table import Call, rule, scaled, widened


def _operands(g: Call, *operands: Operand) -> list[Value]:
    """In the dtype that the result is computed in. A number is not rounded to a half float."""
    wide = widened(g.dtype)
    return [x.to(g.dtype).to(wide) if isinstance(x, Value) else g.tensor(x, wide) for x in operands]


def _factors(g: Call, a: Operand, b: Operand) -> list[Value]:
    """Nor is a second factor or a divisor that has no axes."""
    is_single = isinstance(b, Value) and b.shape == ()
    return [*_operands(g, a), b.to(widened(g.dtype))] if is_single else _operands(g, a, b)


def _all_rounded(g: Call, *operands: Operand) -> list[Value]:
    return [x.to(g.dtype).to(x.dtype) for x in _operands(g, *operands)]


def _formula(
    names: str,
    arity: int,
    formula: Callable[..., Value],
    promote: Callable[..., list[Value]] = _operands,
) -> None:
    """A rule whose first `arity` arguments are promoted. The others are settings."""

    def apply(g: Call, *args: Any) -> Value:
        return formula(g, *promote(g, *args[:arity]), *args[arity:])

    rule(names)(apply)


def _one_node(op: str, g: Call, *operands: Value) -> Value:
    return g.node(op, *operands)


def _rounding(op: str, g: Call, x: Value) -> Value:
    return g.node(op, x) if x.dtype.is_floating_point else x


def _truncated(g: Call, x: Value) -> Value:
    return g.where(x < 0, g.Ceil(x), g.Floor(x)) if x.dtype.is_floating_point else x


def _overshoots(g: Call, rest: Value, divisor: Value) -> Value:
    """Whether truncating a quotient, which left this remainder, has rounded it up."""
    return ~g.Equal(rest, 0) & ((rest < 0) ^ (divisor < 0))


def _remainder(g: Call, a: Value, b: Value) -> Value:
    rest = g.Mod(a, b, fmod=1)
    return g.where(_overshoots(g, rest, b), rest + b, rest)


def _divide(g: Call, a: Value, b: Value, mode: str | None = None) -> Value:
    if mode != "floor":
        return _truncated(g, a / b) if mode else a / b
    rest = g.Mod(a, b, fmod=1)
    whole = (a - rest) / b - _overshoots(g, rest, b).to(a.dtype)
    if not a.dtype.is_floating_point:
        return whole
    return g.where(g.Equal(b, 0), a / b, g.where(g.Equal(whole, 0), a / b * 0, g.Round(whole)))


_POWERS: dict[float, Callable[[Call, Value], Value]] = {
    1: lambda g, x: x,
    2: lambda g, x: x * x,
    3: lambda g, x: x * x * x,
    0.5: lambda g, x: g.Sqrt(x),
    -0.5: lambda g, x: 1 / g.Sqrt(x),
    -1: lambda g, x: 1 / x,
    -2: lambda g, x: 1 / (x * x),
}


def _power(g: Call, x: Value, exponent: Operand) -> Value:
    if exponent in _POWERS:
        return _POWERS[exponent](g, x)
    require(x.dtype.is_floating_point, "it is a power of integers")
    return g.Pow(x, *_operands(g, exponent))


def _clamp(g: Call, x: Value, low: Operand = None, high: Operand = None) -> Value:
    if all(b is None or (isinstance(b, int | float) and not math.isnan(b)) for b in (low, high)):
        return g.Clip(x, low, high)
    for op, bound in (("Max", low), ("Min", high)):
        x = x if bound is None else g.node(op, x, *_operands(g, bound))
    return x


def _elu(g: Call, x: Value, alpha: float, scale: float, input_scale: float) -> Value:
    return scaled(g.where(x > 0, x, scaled(g.Expm1(scaled(x, input_scale)), alpha)), scale)


def _gelu_backward(g: Call, dy: Value, x: Value, approximate: str) -> Value:
    if approximate == "none":
        density = g.Exp(x * x * -0.5) * (1 / math.sqrt(2 * math.pi))
        return dy * ((g.Erf(x * math.sqrt(0.5)) + 1) * 0.5 + x * density)
    root, cubic = math.sqrt(2 / math.pi), 0.044715
    tanh = g.Tanh((x + x * x * x * cubic) * root)
    return dy * 0.5 * (1 + tanh + x * (1 - tanh * tanh) * (1 + x * x * (3 * cubic)) * root)


for _op in (
    *("Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Erf", "Exp"),
    *("Expm1", "HardSwish", "Log", "Log1p", "Mish", "Neg", "Reciprocal", "Relu", "Sigmoid"),
    *("Sin", "Sinh", "Sqrt", "Tan", "Tanh"),
):
    _formula(_op.lower(), 1, partial(_one_node, _op))
for _op in ("Ceil", "Floor", "Round"):
    _formula(_op.lower(), 1, partial(_rounding, _op))

_formula("trunc", 1, _truncated)
_formula("sign sgn", 1, lambda g, x: (x > 0).to(x.dtype) - (x < 0).to(x.dtype))
_formula("rsqrt", 1, _POWERS[-0.5])
_formula("log2", 1, lambda g, x: g.Log(x) / math.log(2))
_formula("log10", 1, lambda g, x: g.Log(x) / math.log(10))
_formula("exp2", 1, lambda g, x: g.Pow(2, x))
_formula("pow.Tensor_Scalar pow.Tensor_Tensor pow.Scalar", 1, _power)
_formula("clamp clamp.Tensor clamp_min clamp_min.Tensor hardtanh", 1, _clamp)
_formula("clamp_max clamp_max.Tensor", 1, lambda g, x, high: _clamp(g, x, None, high))
_formula("gelu", 1, lambda g, x, approximate: g.Gelu(x, approximate=approximate))
_formula("silu", 1, lambda g, x: x * g.Sigmoid(x))
_formula("hardsigmoid", 1, lambda g, x: g.HardSigmoid(x, alpha=1 / 6, beta=0.5))
_formula("elu", 1, _elu)
_formula("leaky_relu", 1, lambda g, x, slope: g.where(x > 0, x, x * slope))

_formula("add.Tensor add.Scalar", 2, lambda g, a, b, alpha: a + scaled(b, alpha))
_formula("sub.Tensor sub.Scalar", 2, lambda g, a, b, alpha: a - scaled(b, alpha))
_formula("rsub.Tensor rsub.Scalar", 2, lambda g, a, b, alpha: b - scaled(a, alpha))
_formula("mul.Tensor mul.Scalar", 2, lambda g, a, b: a * b, _factors)
_formula("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode", 2, _divide, _factors)
_formula("floor_divide floor_divide.Scalar", 2, partial(_divide, mode="floor"), _factors)
_formula("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor", 2, _remainder, _all_rounded)
_formula("fmod.Tensor fmod.Scalar", 2, lambda g, a, b: g.Mod(a, b, fmod=1), _all_rounded)
_formula("maximum", 2, partial(_one_node, "Max"))
_formula("minimum", 2, partial(_one_node, "Min"))

_formula("gelu_backward", 2, _gelu_backward)
_formula("sigmoid_backward", 2, lambda g, dy, y: dy * (1 - y) * y)
_formula("tanh_backward", 2, lambda g, dy, y: dy * (1 - y * y))
_formula("threshold_backward", 2, lambda g, dy, x, threshold: g.where(x <= threshold, 0, dy))


@rule("where.self")
def _where(g: Call, condition: Value, then: Operand, otherwise: Operand) -> Value:
    sides = (g.tensor(side, g.dtype).to(g.dtype) for side in (then, otherwise))
    return g.where(condition.to(torch.bool), *sides)


@rule("masked_fill.Scalar masked_fill.Tensor")
def _masked_fill(g: Call, x: Value, mask: Value, filling: Operand) -> Value:
    return _where(g, mask, filling, x)


# ---- Comparisons and logic


def _specimen(operand: Operand) -> object:
    """Something that PyTorch promotes as it would the operand."""
    if isinstance(operand, Value):
        return torch.empty([0] if operand.shape else [], dtype=operand.dtype, device="cpu")
    if isinstance(operand, int | float):
        return operand
    return 0 if operand.is_integer else 0.0


def _compare(op: str, g: Call, a: Value, b: Operand) -> Value:
    common = torch.result_type(_specimen(a), _specimen(b))
    return g.node(op, *(g.tensor(x, common).to(common).to(widened(common)) for x in (a, b)))


def _logical(op: str, g: Call, *operands: Operand) -> Value:
    return g.node(op, *(g.tensor(x, torch.bool).to(torch.bool) for x in operands))


def _bitwise(op: str, g: Call, *operands: Operand) -> Value:
    if g.dtype == torch.bool:
        return _logical(op, g, *operands)
    return g.node(f"Bitwise{op}", *_operands(g, *operands))


rule("eq.Tensor eq.Scalar")(partial(_compare, "Equal"))
rule("ne.Tensor ne.Scalar")(lambda g, a, b: ~_compare("Equal", g, a, b))
rule("lt.Tensor lt.Scalar")(partial(_compare, "Less"))
rule("le.Tensor le.Scalar")(partial(_compare, "LessOrEqual"))
rule("gt.Tensor gt.Scalar")(partial(_compare, "Greater"))
rule("ge.Tensor ge.Scalar")(partial(_compare, "GreaterOrEqual"))
rule("isnan")(lambda g, x: ~_compare("Equal", g, x, x))
rule("isinf")(lambda g, x: g.IsInf(x if x.dtype.is_floating_point else x.to(torch.float32)))
rule("logical_not")(partial(_logical, "Not"))
rule("bitwise_not")(partial(_bitwise, "Not"))
for _op in ("And", "Or", "Xor"):
    rule(f"logical_{_op.lower()}")(partial(_logical, _op))
    rule(f"bitwise_{_op.lower()}.Tensor bitwise_{_op.lower()}.Scalar")(partial(_bitwise, _op))
