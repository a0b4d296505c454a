"""Views, joins, and the other operators that only move or make elements."""

from onnx import numpy_helper

from graphs.graph import AXES, MATRICES, Graph, fixed, need, replaced, step
from graphs.values import DTYPES, FLOATS, NUMBERS, Value, tensor_type

END = 2**63 - 1


@step(4, "Transpose")
def transpose(g: Graph, op: str) -> None:
    x = g.pick(ranks=AXES)
    g.node(op, x, perm=g.random.sample(range(x.rank), x.rank) if g.chance(0.9) else None)


@step(4, "Reshape")
def reshape(g: Graph, op: str) -> None:
    x = g.pick(ranks=AXES)
    axis = g.axis(x)
    if g.chance(0.5):
        rest = x.shape[axis + g.choose(1, 2, 2, 3) :]
        need(all(all(size) for size in rest if isinstance(size, tuple)))  # see docs/operators.md
        g.node(op, x, g.shape_of((*[0] * axis, -1, *rest)))
    else:
        size = fixed(x.shape[axis])
        factor = g.choose(*(k for k in range(1, min(size, 64) + 1) if size % k == 0))
        g.reshape(x, replaced(x.shape, axis, factor, size // factor))


@step(2.5, "Squeeze Unsqueeze Flatten")
def change_rank(g: Graph, op: str) -> None:
    x = g.pick()
    if op == "Flatten":
        g.node(op, x, axis=g.random.randint(-x.rank, x.rank))
    elif op == "Unsqueeze":
        g.node(op, x, g.ints(*g.random.sample(range(x.rank + 2), 2)[: g.choose(1, 1, 2)]))
    else:
        ones = [axis for axis, size in enumerate(x.shape) if size == 1 and g.chance(0.7)]
        g.node(op, x, g.ints(*ones) if ones else None)


@step(4, "Slice")
def slice_(g: Graph, op: str) -> None:
    x, columns = g.pick(ranks=AXES), []
    for axis in g.random.sample(range(x.rank), min(x.rank, g.choose(1, 1, 2))):
        size = x.shape[axis] if isinstance(x.shape[axis], int) else 3
        start = g.choose(0, 0, 1, -1, -2, size // 2, g.random.randint(0, size))
        end, stride = g.choose(END, END, -1, size, start + 1, size // 2), g.choose(1, 1, 1, 2, 3)
        if g.chance(0.2):
            start, end, stride = end, g.choose(start, -END), -stride
        columns.append((start, end, g.either_end(axis, x.rank), stride))
    g.node(op, x, *(g.ints(*row) for row in zip(*columns, strict=True)))


@step(2, "Split")
def split(g: Graph, op: str) -> None:
    x = g.pick(ranks=AXES)
    axis, n_parts = g.axis(x), g.choose(1, 2, 2, 3)
    if isinstance(size := x.shape[axis], int) and g.chance(0.6):
        first = g.choose(size // 2, g.random.randint(0, size))
        g.nodes(op, [x, g.ints(first, size - first)], 2, axis=axis)
    else:
        g.nodes(op, [x], n_parts, axis=axis, num_outputs=n_parts)


@step(4, "Concat")
def concat(g: Graph, op: str) -> None:
    x = g.pick(ranks=AXES)
    axis, pieces = g.axis(x), [x]
    for _ in range(g.choose(0, 1, 1, 1, 2, 3)):
        size = g.choose(x.shape[axis], x.shape[axis], 0, 1, 3, g.symbols[1])
        pieces.append(g.like(x.dtype, replaced(x.shape, axis, size)))
    g.random.shuffle(pieces)
    g.node(op, *pieces, axis=g.either_end(axis, x.rank))


@step(2.5, "Expand Tile")
def repeat(g: Graph, op: str) -> None:
    x = g.pick()
    if op == "Tile":
        g.node(op, x, g.ints(*(g.choose(1, 1, 1, 1, 2, 2, 3, 0) for _ in x.shape)))
    else:
        sizes = (*g.choose((), (1,)), *x.shape)
        g.node(op, x, g.shape_of(tuple(g.batch() if n == 1 else g.choose(n, 1) for n in sizes)))


@step(1.5, "Pad")
def pad(g: Graph, op: str) -> None:
    x = g.pick(ranks=AXES)
    axes = g.maybe([g.axis(x)])
    pads = [g.choose(0, 0, 0, 0, 1, 1, 2, -1) for _ in range(2 * (1 if axes else x.rank))]
    mode = g.choose("constant", "constant", "edge", "reflect", "wrap")
    filler = g.maybe(g.operand(x.dtype, (), 0.8))
    g.node(op, x, g.ints(*pads), filler, g.ints(*axes) if axes else None, mode=mode)


@step(0.3, "CenterCropPad")
def crop(g: Graph, op: str) -> None:
    x = g.pick(ranks=AXES)
    g.node(op, x, g.ints(g.choose(1, 2, 5, 8)), axes=[g.axis(x)])


@step(0.6, "DepthToSpace SpaceToDepth")
def blocks(g: Graph, op: str) -> None:
    x = g.pick(ranks=[4])
    if g.chance(0.5):
        x = g.like(x.dtype, (g.batch(), g.choose(4, 8, 36), g.choose(2, 6), g.choose(4, 6)))
    g.node(op, x, blocksize=g.choose(1, 2, 2, 3), mode=g.choose("DCR", "CRD"))


@step(0.6, "Trilu ms.Trilu")
def triangle(g: Graph, op: str) -> None:
    g.node(op, g.pick(ranks=MATRICES), g.maybe(g.given(g.choose(0, 1, -1, 9))), upper=g.flag())


@step(1, "roll")
def roll(g: Graph, _form: str) -> Value:
    """As in a rotary embedding."""
    x = g.pick(FLOATS, AXES)
    axis = g.choose(g.axis(x), x.rank - 1)
    cut = fixed(x.shape[axis]) // 2
    low, high = (g.node("Slice", x, *map(g.ints, (*r, axis))) for r in ((0, cut), (cut, END)))
    rolled = g.node("Concat", g.node("Neg", high), low, axis=axis)
    return g.node("Add", g.node("Mul", rolled, g.partner(x.dtype, x.shape)), x)


@step(1.2, "Shape Size")
def sizes(g: Graph, op: str) -> None:
    y = g.node(op, g.pick(), start=g.choose(None, 1, -1, -9) if op == "Shape" else None)
    if op == "Shape" and g.chance(0.5):
        y = g.node(g.choose("Add", "Mul", "Div", "Sub", "Max"), y, g.ints(g.choose(1, 2)))
        need(y.largest ** fixed(y.shape[0]) < 1e6)
        g.node("ConstantOfShape", y)


@step(1.2, "ConstantOfShape EyeLike Range")
def generate(g: Graph, op: str) -> None:
    if op == "EyeLike":
        code = g.maybe(tensor_type(g.choose(*NUMBERS)))
        g.node(op, g.pick(NUMBERS, [2]), k=g.choose(0, 1, -2), dtype=code)
    elif op == "Range":
        dtype = g.choose("int64", "int64", "int32", "float32")
        end = g.node("Cast", g.node("Squeeze", g.shape_of((g.size(),))), to=tensor_type(dtype))
        g.node(op, g.given(g.choose(0, 0, 1, 9), dtype), end, g.given(g.choose(1, 1, 2, -1), dtype))
    else:
        value = numpy_helper.from_array(g.array(g.choose(*DTYPES), (1,)))
        g.node(op, g.shape_of(g.pick().shape), value=value)
