"""Sums, extremes, sorting and softmax."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import torch

from plait.torch._text import Operand, Size, Value, require
from plait.torch.rules.table import Call, Results, rule, widened

Axes: TypeAlias = int | list[int] | None


def _axes(x: Value, axes: Axes) -> list[int]:
    """None and the empty list mean all. A scalar has none, though PyTorch lets one be named."""
    listed = [axes] if isinstance(axes, int) else axes or range(x.rank)
    return [axis % x.rank for axis in listed] if x.rank else []


def _reduce(op: str, g: Call, x: Value, axes: Axes = None, keep: bool = False, *_: Any) -> Value:
    wide = x.to(g.dtype).to(widened(g.dtype))
    return g.node(op, wide, _axes(x, axes), keepdims=keep)


def _reduce_all(op: str, g: Call, x: Value, *_: Any) -> Value:
    return _reduce(op, g, x)


def _quantify(op: str, g: Call, x: Value, axes: Axes = None, keep: bool = False) -> Value:
    truths = x.to(torch.bool)
    return truths if axes == [] else g.node(op, truths, _axes(x, axes), keepdims=keep)


for _whole, _along, _op in (
    ("sum", "sum.dim_IntList", "ReduceSum"),
    ("mean", "mean.dim", "ReduceMean"),
    ("prod", "prod.dim_int", "ReduceProd"),
    ("max", "amax", "ReduceMax"),
    ("min", "amin", "ReduceMin"),
):
    rule(_whole)(partial(_reduce_all, _op))
    rule(_along)(partial(_reduce, _op))
rule("any any.dim any.dims")(partial(_quantify, "ReduceMax"))
rule("all all.dim all.dims")(partial(_quantify, "ReduceMin"))


@rule("var_mean.correction")
def _var_mean(g: Call, x: Value, axes: Axes, correction: Operand, keep: bool) -> Results:
    axes, x = _axes(x, axes), x.to(widened(x.dtype))
    centred = x - g.ReduceMean(x, axes)
    count = g.tensor(math.prod(x.shape[axis] for axis in axes), x.dtype)
    freedom = g.Relu(count - (1 if correction is None else correction))
    squares = g.ReduceSum(centred * centred, axes, keepdims=keep)
    return squares / freedom, g.ReduceMean(x, axes, keepdims=keep)


rule("var.correction")(lambda *args: _var_mean(*args)[:1])


@rule("linalg_vector_norm")
def _norm(g: Call, x: Value, order: Operand, axes: Axes, keep: bool, _: Any) -> Value:
    require(order in (1, 2), "it is a norm of an order other than 1 and 2")
    return _reduce(f"ReduceL{int(order)}", g, x, axes, keep)


def _accumulate(op: str, g: Call, x: Value, axis: int, _: Any) -> Value:
    x = x.to(g.dtype).to(widened(g.dtype))
    return g.node(op, x, g.tensor(axis, torch.int64)) if x.rank else x


rule("cumsum")(partial(_accumulate, "CumSum"))
rule("cumprod")(partial(_accumulate, "CumProd"))


# ---- Places


def _place(op: str, g: Call, x: Value, axis: int | None, _: bool) -> Value:
    line = x.reshape([math.prod(x.shape)]) if axis is None or not x.rank else x
    places = g.node(op, line.to(widened(x.dtype)), axis=axis or 0)
    return replace(places, dtype=torch.int64).reshape(g.shape)


def _extreme(which: str, g: Call, x: Value, axis: int, keep: bool) -> Results:
    return _reduce(f"Reduce{which}", g, x, axis, keep), _place(f"Arg{which}", g, x, axis, keep)


rule("argmax")(partial(_place, "ArgMax"))
rule("argmin")(partial(_place, "ArgMin"))
rule("max.dim")(partial(_extreme, "Max"))
rule("min.dim")(partial(_extreme, "Min"))


@rule("topk")
def _top(g: Call, x: Value, count: Size, axis: int, largest: bool, *_: Any) -> Results:
    values, places = g.results(2, "TopK", x, [count], axis=axis, largest=largest)
    return values, replace(places, dtype=torch.int64)


@rule("sort")
def _sort(g: Call, x: Value, axis: int, descending: bool) -> Results:
    require(x.rank, "it sorts a scalar")
    return _top(g, x, x.shape[axis], axis, descending)


rule("sort.stable")(lambda g, x, stable, *rest: _sort(g, x, *rest))

# ---- Softmax


@rule("_safe_softmax")
def _safe_softmax(g: Call, x: Value, axis: int, _: Any) -> Value:
    """A row that is masked out altogether gives zeros."""
    x = x.to(g.dtype)
    return g.where(g.Equal(g.ReduceMax(x, [axis]), -math.inf), 0, g.Softmax(x, axis=axis))


def _softmax_backward(op: str, g: Call, dy: Value, y: Value, axis: int, _: Any) -> Value:
    return g.node(op, dy, y, axis=axis)


rule("_softmax")(lambda g, x, axis, _: g.Softmax(x.to(g.dtype), axis=axis))
rule("_log_softmax")(lambda g, x, axis, _: g.LogSoftmax(x.to(g.dtype), axis=axis))
rule("_softmax_backward_data")(partial(_softmax_backward, "plait.SoftmaxGradient"))
rule("_log_softmax_backward_data")(partial(_softmax_backward, "plait.LogSoftmaxGradient"))
