"""Reading and writing elements by their indices."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from plait.torch._text import Operand, Size, Value, require
from plait.torch.rules.table import Call, rule


def _from_start(g: Call, indices: Value) -> Value:
    """For the operators that refuse a negative index, which ONNX would count from the end."""
    return replace(
        g.where(indices < 0, torch.iinfo(indices.dtype).max, indices), shape=indices.shape
    )


@rule("embedding")
def _embedding(g: Call, table: Value, indices: Value, *_: Any) -> Value:
    return g.Gather(table, _from_start(g, indices), axis=0)


@rule("embedding_dense_backward")
def _embedding_backward(
    g: Call, dy: Value, indices: Value, _: Size, padding: Size, by_frequency: bool
) -> Value:
    require(not by_frequency, "it scales gradients by frequency")
    if padding != -1:
        dy = g.where(g.Unsqueeze(g.Equal(indices, padding), [-1]), 0, dy)
    return g.node("plait.GatherGradient", dy, indices, list(g.shape), axis=0)


@rule("index_select")
def _index_select(g: Call, x: Value, axis: int, indices: Value) -> Value:
    return g.Gather(x, _from_start(g, indices).reshape([math.prod(indices.shape)]), axis=axis)


@rule("gather")
def _gather(g: Call, x: Value, axis: int, indices: Value, _: bool) -> Value:
    return g.GatherElements(x, _from_start(g, indices), axis=axis)


@rule("scatter.src scatter.value")
def _scatter(
    g: Call, x: Value, axis: int, indices: Value, source: Operand, reduction: str = "none"
) -> Value:
    if not isinstance(source, Value) or not source.rank:
        source = g.full(indices.shape, source, x.dtype)
    elif source.shape != indices.shape:
        source = g.Slice(source, [0] * indices.rank, list(indices.shape))
    return g.ScatterElements(x, _from_start(g, indices), source, axis=axis, reduction=reduction)


rule("scatter_add")(partial(_scatter, reduction="add"))


class _Selection:
    """What x[indices] picks, as tuples that index x once the indexed axes are moved to the front.

    PyTorch puts the tuples' own axes where the indexed ones were if those are neighbours, and
    otherwise first.
    """

    def __init__(self, g: Call, x: Value, indices: list[Value | None]) -> None:
        given = {axis: index for axis, index in enumerate(indices) if index is not None}
        is_mask = any(index.dtype in (torch.bool, torch.uint8) for index in given.values())
        require(not is_mask, "it indexes by a mask")
        others = [axis for axis in range(x.rank) if axis not in given]
        self.order = [*given, *others]

        rank = max(index.rank for index in given.values())
        shapes = [(1,) * (rank - index.rank) + index.shape for index in given.values()]
        shape = [next((n for n in sizes if n != 1), 1) for sizes in zip(*shapes, strict=True)]
        columns = (g.Unsqueeze(i.to(torch.int64).expand(shape), [-1]) for i in given.values())
        self.tuples = g.Concat(*columns, axis=-1)

        before = min(given) if max(given) - min(given) < len(given) else 0
        gathered = [*shape, *(x.shape[axis] for axis in others)]
        self.shown = [*range(rank, rank + before), *range(rank)]
        self.shown += range(rank + before, len(gathered))
        self.shape = [gathered[axis] for axis in self.shown]


def _inverse(order: list[int]) -> list[int]:
    return [order.index(axis) for axis in range(len(order))]


@rule("index.Tensor _unsafe_index.Tensor")
def _index(g: Call, x: Value, indices: list[Value | None]) -> Value:
    (axis, first), *others = (each for each in enumerate(indices) if each[1] is not None)
    if not others and first is not None and first.dtype in (torch.int32, torch.int64):
        return g.Gather(x, first, axis=axis)
    picked = _Selection(g, x, indices)
    return g.GatherND(x.permute(picked.order), picked.tuples).permute(picked.shown)


@rule("index_put _unsafe_index_put")
def _index_put(g: Call, x: Value, indices: list[Value | None], values: Value, adds: bool) -> Value:
    values, mask = values.to(x.dtype), indices[0]
    if len(indices) == 1 and mask is not None and mask.dtype == torch.bool and not values.rank:
        mask = mask.reshape(mask.shape + (1,) * (x.rank - mask.rank))
        return g.where(mask, x + values if adds else values, x)
    picked = _Selection(g, x, indices)
    updates = values.expand(picked.shape).permute(_inverse(picked.shown))
    reduction = "add" if adds else "none"
    written = g.ScatterND(x.permute(picked.order), picked.tuples, updates, reduction=reduction)
    return written.permute(_inverse(picked.order))
