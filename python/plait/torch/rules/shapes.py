"""Views, copies, joins, and tensors made from nothing. Most need only the result's shape."""

from dataclasses import replace
from typing import Any

import sympy
import torch

from plait.torch._text import Operand, Size, Value, require
from plait.torch.rules.table import Call, rule, scaled

_END = 2**63 - 1


@rule("convert_element_type", library="prims")
@rule("alias detach clone lift_fresh_copy _to_copy")
def _same(g: Call, x: Value, *_: Any) -> Value:
    return x


@rule("copy")
def _copy(g: Call, _: Value, source: Operand, *__: Any) -> Value:
    return g.full(g.shape, source, g.dtype)


@rule("view _unsafe_view _reshape_alias squeeze squeeze.dim squeeze.dims unsqueeze")
def _reshape(g: Call, x: Value, *_: Any) -> Value:
    flattens = len(g.shape) == 2 < x.rank and g.shape[-1] == x.shape[-1]
    return replace(x.reshape(g.shape), unflattened=x if flattens else None)


@rule("expand")
def _expand(g: Call, x: Value, *_: Any) -> Value:
    return x if x.shape == g.shape else x.expand(g.shape)


@rule("permute")
def _permute(g: Call, x: Value, order: list[int]) -> Value:
    return x.permute([axis % x.rank for axis in order])


@rule("t transpose.int")
def _transpose(g: Call, x: Value, first: int = 0, second: int = -1) -> Value:
    order = list(range(max(x.rank, 1)))
    order[first], order[second] = order[second], order[first]
    return x.permute(order)


@rule("slice.Tensor")
def _part(g: Call, x: Value, axis: int, start: Size, end: Size, step: Size = 1) -> Value:
    return g.Slice(x, [start or 0], [_END if end is None else end], [axis], [step])


@rule("select.int")
def _select(g: Call, x: Value, axis: int, index: Size) -> Value:
    return g.Gather(x, g.tensor(index, torch.int64), axis=axis)


@rule("split.Tensor split_with_sizes unsafe_split.Tensor unsafe_split_with_sizes")
def _split(g: Call, x: Value, _: Any, axis: int) -> list[Value]:
    sizes = [piece.shape[axis] for piece in g.expected]
    return g.results(len(sizes), "Split", x, sizes, axis=axis)


@rule("unbind.int")
def _unbind(g: Call, x: Value, axis: int) -> list[Value]:
    return [_select(g, x, axis, index) for index in range(len(g.expected))]


@rule("flip")
def _flip(g: Call, x: Value, axes: list[int]) -> Value:
    count = len(axes)
    return g.Slice(x, [-1] * count, [-_END] * count, axes, [-1] * count) if count * x.rank else x


@rule("cat")
def _cat(g: Call, pieces: list[Value], axis: int) -> Value:
    # PyTorch lets an empty vector join tensors of any rank.
    return g.Concat(*(x.to(g.dtype) for x in pieces if x.rank == len(g.shape)), axis=axis)


@rule("repeat")
def _repeat(g: Call, x: Value, counts: list[Size]) -> Value:
    return g.Tile(x.reshape((1,) * (len(counts) - x.rank) + x.shape), counts)


def _pad(g: Call, x: Value, pads: list[Size], filling: Operand, mode: str) -> Value:
    padded = [*pads, *[0] * (2 * x.rank - len(pads))]
    return g.Pad(x, padded[-2::-2] + padded[::-2], filling, mode=mode)


rule("constant_pad_nd")(lambda g, x, pads, filling: _pad(g, x, pads, filling, "constant"))
rule("tril")(lambda g, x, diagonal: g.Trilu(x, g.tensor(diagonal, torch.int64), upper=0))
rule("triu")(lambda g, x, diagonal: g.Trilu(x, g.tensor(diagonal, torch.int64), upper=1))


@rule("slice_scatter")
def _slice_scatter(
    g: Call, x: Value, piece: Value, axis: int, start: Size, end: Size, step: Size
) -> Value:
    piece = piece.to(x.dtype)
    if step != 1:
        places = _part(g, g.Range(0, x.shape[axis], 1), 0, start, end, step)
        places = places.reshape([piece.shape[axis]] + [1] * (x.rank - 1 - axis % x.rank))
        return g.ScatterElements(x, places.expand(piece.shape), piece, axis=axis)
    rest = _part(g, _part(g, x, axis, start, None), axis, piece.shape[axis], None)
    return g.Concat(_part(g, x, axis, 0, start or 0), piece, rest, axis=axis)


@rule("select_scatter")
def _select_scatter(g: Call, x: Value, piece: Value, axis: int, index: Size) -> Value:
    shape = list(x.shape)
    shape[axis] = 1
    return _slice_scatter(g, x, piece.reshape(shape), axis, index, None, 1)


# ---- From nothing

rule("full")(lambda g, _, number, *__: g.full(g.shape, number, g.dtype))
rule("full_like fill.Scalar")(lambda g, _, number, *__: g.full(g.shape, number, g.dtype))
rule("new_full")(lambda g, _, size, number, *__: g.full(g.shape, number, g.dtype))
rule("scalar_tensor")(lambda g, number, *_: g.tensor(number, g.dtype))
rule("ones ones_like new_ones")(lambda g, *_: g.full(g.shape, 1, g.dtype))
rule("zeros zeros_like new_zeros empty_like new_empty new_empty_strided")(
    lambda g, *_: g.full(g.shape, 0, g.dtype)
)


@rule("arange.start_step")
def _arange(g: Call, start: Operand, _: Operand, step: Operand, *__: Any) -> Value:
    is_whole = all(sympy.sympify(number).is_integer for number in (start, step))
    require(is_whole or g.dtype.is_floating_point, "it counts integers in fractions")
    counts = g.Range(0, g.shape[0], 1).to(torch.int64 if is_whole else torch.float64)
    return g.Add(scaled(counts, step), start)


rule("arange")(lambda g, end, *_: _arange(g, 0, end, 1))
rule("arange.start")(lambda g, start, end, *_: _arange(g, start, end, 1))
