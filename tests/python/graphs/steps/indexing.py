"""Gathers, scatters and searches."""

import numpy as np

from graphs.graph import AXES, MATRICES, Graph, fixed, need, replaced, step
from graphs.values import DTYPES, FLOATS, NUMBERS, Array, Shape, Value


def places(g: Graph, batch: Shape, limits: Shape) -> Value:
    """Rows of coordinates."""

    def draw(*sizes: int) -> Array:
        ends = np.array(sizes[len(batch) :], np.int64)
        need(ends.all() or 0 in sizes[: len(batch)])
        return g.numbers.integers(-ends, np.maximum(ends, 1), (*sizes[: len(batch)], len(ends)))

    return g.drawn((*batch, *limits), draw)


def reduction_for(g: Graph, x: Value) -> str:
    return g.choose("none", "none", "add", "mul", "max", "min") if x.dtype in NUMBERS else "none"


@step(3, "Gather")
def gather(g: Graph, op: str) -> None:
    x = g.pick(ranks=AXES)
    axis = g.axis(x)
    shape = g.choose((), (), (1,), (2,), (5,), (0,), (2, 2), (g.batch(), 3))
    indices = g.indices(shape, x.shape[axis])
    if g.chance(0.15):
        indices = g.constant(np.arange(fixed(x.shape[axis]))[g.flag() :: g.choose(1, 2, -1)])
    g.node(op, x, indices, axis=g.either_end(axis, x.rank))


@step(2, "GatherElements ScatterElements Scatter")
def by_element(g: Graph, op: str) -> None:
    x = g.pick(ranks=AXES)
    axis = g.axis(x)
    shape = replaced(tuple(g.choose(n, n, n, 1) for n in x.shape), axis, g.choose(1, 2, g.batch()))
    if g.chance(0.3):
        few = (*shape[: axis + 1], *[1] * (x.rank - axis - 1))
        indices = g.node("Expand", g.indices(few, x.shape[axis]), g.shape_of(shape))
    else:
        indices = g.indices(shape, x.shape[axis])
    if op == "GatherElements":
        g.node(op, x, indices, axis=axis)
    else:
        g.node(op, x, indices, g.like(x.dtype, shape), axis=axis, reduction=reduction_for(g, x))


@step(2, "GatherND ScatterND ms.GatherND")
def by_coordinates(g: Graph, op: str) -> None:
    x = g.pick(ranks=AXES)
    depth, rows = g.random.randint(1, x.rank), g.choose((), (1,), (3,), (g.batch(), 2))
    shared = g.random.randrange(depth) if op == "GatherND" else 0
    indices = places(g, (*x.shape[:shared], *rows), x.shape[shared:depth])
    if op == "ScatterND":
        updates = g.like(x.dtype, (*rows, *x.shape[depth:]))
        g.node(op, x, indices, updates, reduction=reduction_for(g, x))
    else:
        g.node(op, x, indices, batch_dims=shared or None)


@step(0.7, "TensorScatter")
def write_cache(g: Graph, op: str) -> None:
    x = g.pick(ranks=MATRICES)
    axis = g.random.randrange(1, x.rank)
    update = g.like(x.dtype, replaced(x.shape, axis, g.choose(1, 1, 2, x.shape[axis])))
    starts = g.maybe(g.indices(x.shape[:1], x.shape[axis], "int64", signed=False))
    g.node(op, x, update, starts, axis=axis, mode=g.choose("linear", "circular"))


@step(0.3, "ReverseSequence")
def reverse(g: Graph, op: str) -> None:
    x, batch = g.pick(ranks=MATRICES), g.flag()
    lengths = g.indices((x.shape[batch],), x.shape[1 - batch], "int64", signed=False)
    g.node(op, x, lengths, batch_axis=batch, time_axis=1 - batch)


@step(0.4, "OneHot")
def one_hot(g: Graph, op: str) -> None:
    indices, values = g.indices((g.batch(), 3), 6), g.operand(g.choose(*DTYPES), (2,), 0.8)
    g.node(op, indices, g.given(g.choose(1, 4, 6)), values, axis=g.choose(-1, 0, 1))


@step(1.2, "Compress NonZero Unique")
def sized_by_data(g: Graph, op: str) -> None:
    x = g.pick(DTYPES if op == "Compress" else (*NUMBERS, "bool"), AXES, exact=op != "Compress")
    axis = g.axis(x)
    if op == "Compress":
        g.node(op, x, g.like("bool", (x.shape[axis],)), axis=g.maybe(axis))
    elif op == "Unique":
        g.nodes(op, [x], g.choose(1, 2, 4), axis=g.maybe(axis), sorted=g.flag())
    else:
        g.node(op, x)


@step(1.5, "ArgMax ArgMin TopK Hardmax")
def search(g: Graph, op: str) -> None:
    x = g.pick(FLOATS if op == "Hardmax" else NUMBERS, AXES, exact=True)
    axis = g.choose(-1, g.axis(x))
    if op == "TopK":
        g.nodes(op, [x, g.ints(g.choose(0, 1, 1, 2, 5))], 2, axis=axis, largest=g.flag())
    elif op == "Hardmax":
        g.node(op, x, axis=axis)
    else:
        g.node(op, x, axis=axis, keepdims=g.flag(), select_last_index=g.flag())
