"""Matrix products and attention."""

import math

import sympy
import torch

from plait.torch._text import Operand, Value, require
from plait.torch.rules.table import Call, Results, rule, scaled, widened


@rule("bmm mv dot")
def _product(g: Call, a: Value, b: Value) -> Value:
    return g.MatMul(a, b)


# PyTorch flattens a linear layer's input, and restores the axes of its result. With the product
# taken of the unflattened input the two reshapes cancel, and what follows can fuse with it.


@rule("mm")
def _mm(g: Call, a: Value, b: Value) -> Value:
    return g.MatMul(a.unflattened or a, b).reshape(g.shape)


@rule("addmm")
def _addmm(g: Call, bias: Value, a: Value, b: Value, beta: Operand, alpha: Operand) -> Value:
    rows = a.unflattened if a.unflattened and bias.rank < 2 else a
    wide = widened(a.dtype)
    if (rows is a or wide != a.dtype) and a.dtype.is_floating_point and alpha == beta == 1:
        return g.Gemm(a, b, bias)
    rows, b, bias = (x.to(wide) for x in (rows, b, bias))  # so that a half float is rounded once
    product = scaled(g.MatMul(rows, b), alpha)
    return (product if beta == 0 else product + scaled(bias, beta)).reshape(g.shape)


# ---- scaled_dot_product_attention, on tensors of [batch, heads, positions, width]


def _transposed(x: Value) -> Value:
    return x.permute([0, 1, 3, 2])


class _Attention:
    """The operands in the dtype to compute in, with keys and values for every head of queries."""

    def __init__(self, g: Call, q: Value, k: Value, v: Value, scale: Operand) -> None:
        require(q.rank == 4, "its operands do not have four axes")
        self.g, self.q = g, q.to(widened(q.dtype))
        self.k, self.v = self._for_each_head(k), self._for_each_head(v)
        if scale is None:
            width = q.shape[-1]
            is_known = isinstance(width, int) and width > 0
            scale = 1 / (math.sqrt(width) if is_known else g.Sqrt(g.tensor(width, self.q.dtype)))
        self.scale = scale

    def _for_each_head(self, x: Value) -> Value:
        (batch, heads, *rest), wanted = x.shape, self.q.shape[1]
        if heads != wanted:
            x = x.reshape([batch, heads, 1, *rest])
            x = x.expand([batch, heads, self._sharing(heads), *rest])
            x = x.reshape([batch, wanted, *rest])
        return x.to(self.q.dtype)

    def _sharing(self, heads: Operand) -> Operand:
        sharing = self.q.shape[1] // heads
        require(not isinstance(sharing, sympy.Expr), "the number of heads changes")
        return sharing

    def summed_over_heads(self, gradient: Value, x: Value) -> Value:
        batch, heads, *rest = x.shape
        if heads == self.q.shape[1]:
            return gradient
        grouped = gradient.reshape([batch, heads, self._sharing(heads), *rest])
        return self.g.ReduceSum(grouped, [2], keepdims=0)

    def bias(self, mask: Value | None, is_causal: bool) -> Value | None:
        g, dtype = self.g, self.q.dtype
        if is_causal:
            hidden = g.full([self.q.shape[2], self.k.shape[2]], -math.inf, dtype)
            future = g.Trilu(hidden, g.tensor(1, torch.int64), upper=1)
            return future if mask is None else future + mask.to(dtype)
        return mask and mask.to(dtype)

    def scores(self, bias: Value | None) -> Value:
        products = self.g.Mul(self.g.MatMul(self.q, _transposed(self.k)), self.scale)
        return self.g.Add(products, bias) if bias else products


@rule("_scaled_dot_product_flash_attention_for_cpu")
def _attend(
    g: Call,
    q: Value,
    k: Value,
    v: Value,
    dropout: float,
    is_causal: bool,
    mask: Value | None,
    scale: Operand,
) -> Results:
    require(not dropout, "it has dropout")
    attention = _Attention(g, q, k, v, scale)
    bias = attention.bias(mask, is_causal)
    # A query that is allowed no key gives zeros, so the softmax is never shown such a row.
    shut = mask and bias and g.Equal(g.ReduceMax(bias, [-1]), -math.inf)
    scores = attention.scores(g.where(shut, 0, bias) if shut else bias)
    mixed = g.MatMul(g.Softmax(scores, axis=-1), attention.v)
    normaliser = g.ReduceLogSumExp(scores, [-1], keepdims=0) if g.reads(1) else None
    return _zero_rows(g, mixed, shut, mask) if mask and shut else mixed, normaliser


def _zero_rows(g: Call, mixed: Value, shut: Value, mask: Value) -> Value:
    """With the heads side by side if it can, since the next layer will read them so."""
    if mask.rank > 2 and mask.shape[-3] != 1:
        return g.where(shut, 0, mixed)
    batch, heads, positions, width = g.shape
    swap = [0, 2, 1, 3]
    rows = mixed.permute(swap).reshape([batch, positions, heads * width])
    rows = g.where(g.Squeeze(g.Expand(shut, [1, 1, 1, 1]), [1]), 0, rows)
    return rows.reshape([batch, positions, heads, width]).permute(swap)


@rule("_scaled_dot_product_flash_attention_for_cpu_backward")
def _attend_backward(g: Call, dy: Value, q: Value, k: Value, v: Value, *rest: Operand) -> Results:
    y, normaliser, _, is_causal, mask, scale = rest
    attention = _Attention(g, q, k, v, scale)
    dy, y = dy.to(attention.q.dtype), y.to(attention.q.dtype)
    scores = attention.scores(attention.bias(mask, is_causal))
    weights = g.Exp(scores - g.Unsqueeze(normaliser, [-1]))
    d_weights = g.MatMul(dy, _transposed(attention.v))
    d_products = weights * (d_weights - g.ReduceSum(dy * y, [-1])) * attention.scale
    return (
        g.MatMul(d_products, attention.k),
        attention.summed_over_heads(g.MatMul(_transposed(d_products), attention.q), k),
        attention.summed_over_heads(g.MatMul(_transposed(weights), dy), v),
    )
