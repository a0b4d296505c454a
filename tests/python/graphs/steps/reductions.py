"""Reductions, scans, normalisations and losses.

Epsilon is mostly large, so that a row of nearly equal numbers leaves something to compare.
"""

from graphs.graph import AXES, MATRICES, Graph, fixed, need, step
from graphs.values import FLOATS, NUMBERS, Value

EPSILON = 0.25


def has_spread(x: Value) -> bool:
    return not x.node and all(isinstance(size, int) and size > 2 for size in x.shape)


@step(5, "ReduceSum ReduceMean ReduceMax ReduceMin")
@step(1.5, "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceProd ReduceSumSquare")
def reduction(g: Graph, op: str) -> None:
    x = g.pick(g.choose(FLOATS, FLOATS, NUMBERS))
    n_axes, keeps = g.random.randint(0, x.rank), g.choose(0, 1, 1)
    axes = g.choose(list(range(-n_axes, 0)), g.random.sample(range(x.rank), n_axes))
    if op == "ReduceLogSum":
        x = g.node("Abs", x)
    need(op != "ReduceProd" or not x.is_float or max(a.size for a in x.samples) < 30)
    given = g.ints(*axes) if axes or g.flag() else None
    y = g.node(op, x, given, keepdims=keeps, noop_with_empty_axes=g.flag())
    if keeps and g.chance(0.5):
        g.node(g.choose("Sub", "Add", "Mul"), x, y)


@step(0.8, "CumSum CumProd LogCumSumExp")
def scan(g: Graph, op: str) -> None:
    x = g.pick(FLOATS if op == "LogCumSumExp" else NUMBERS, AXES)
    axis = g.axis(x)
    need(op != "CumProd" or fixed(x.shape[axis]) < 9)
    if op == "LogCumSumExp":
        g.node(op, x, axis=axis)
    else:
        g.node(op, x, g.given(axis), exclusive=g.flag(), reverse=g.flag())


@step(3, "Softmax LogSoftmax")
def softmax(g: Graph, op: str) -> None:
    x = g.pick(FLOATS, AXES)
    g.node(op, x, axis=g.choose(-1, -1, g.axis(x)))


@step(2, "LayerNormalization")
@step(1, "RMSNormalization SimplifiedLayerNormalization")
def layer_norm(g: Graph, op: str) -> None:
    x = g.pick(FLOATS, AXES)
    axis, is_centred = g.choose(-1, -1, g.axis(x)), op == "LayerNormalization"
    shape = x.shape[g.choose(axis, axis, -1) :]
    inputs = [x, g.weight(x.dtype, shape), *[g.maybe(g.weight(x.dtype, shape))] * is_centred]
    g.nodes(op, inputs, g.choose(1, 1, 3) if is_centred else 1, axis=axis, epsilon=EPSILON)


@step(1, "spelt_norm")
def spelt_norm(g: Graph, _form: str) -> None:
    x = g.pick(FLOATS, AXES)
    two, epsilon, last = g.constant(2, x.dtype), g.constant(EPSILON, x.dtype), g.ints(-1)
    centred = g.node("Sub", x, g.node("ReduceMean", x, last)) if g.chance(0.6) else x
    variance = g.node("ReduceMean", g.node("Pow", centred, two), last)
    g.node("Div", centred, g.node("Sqrt", g.node("Add", variance, epsilon)))


@step(0.7, "ms.SkipLayerNormalization ms.SkipSimplifiedLayerNormalization")
def skip_norm(g: Graph, op: str) -> None:
    x = g.pick(FLOATS, (2, 3, 3))
    scale, shift, bias = (g.weight(x.dtype, x.shape[-1:]) for _ in range(3))
    rest = [g.maybe(bias)] if "Simplified" in op else [g.maybe(shift), g.maybe(bias)]
    g.nodes(op, [x, g.like(x.dtype, x.shape), scale, *rest], g.choose(1, 4), epsilon=EPSILON)


def batch_norm(g: Graph, x: Value, training: int = 0) -> Value:
    need(x.rank >= 2)
    statistics = [g.weight(x.dtype, x.shape[1:2]) for _ in range(3)]
    inputs = [x, *statistics, g.positive(x.dtype, x.shape[1:2])]
    n_outputs, op = 3 if training else 1, "BatchNormalization"
    return g.nodes(op, inputs, n_outputs, training_mode=training, epsilon=EPSILON)[0]


@step(2, "BatchNormalization InstanceNormalization GroupNormalization LRN")
@step(0.4, "ms.GroupNorm ms.SkipGroupNorm")
def channel_norm(g: Graph, op: str) -> None:
    x = g.pick(FLOATS, [4] if "microsoft" in op else (3, 4, 4, 5))
    channels = fixed(x.shape[-1 if "microsoft" in op else 1])
    groups = g.choose(*(k for k in (1, 2, 4, channels) if channels % k == 0))
    inputs = [x, *(g.weight(x.dtype, (channels,)) for _ in range(2))]
    if op == "BatchNormalization":
        batch_norm(g, x, g.choose(0, 0, 1))
    elif op == "LRN":
        g.node(op, x, size=g.choose(1, 3, 4, 5), alpha=0.5)
    elif "microsoft" in op:
        inputs += [g.like(x.dtype, x.shape)] if "Skip" in op else []
        g.node(op, *inputs, groups=groups, activation=g.flag(), epsilon=EPSILON)
    else:
        g.node(op, *inputs, epsilon=EPSILON, num_groups=groups if "Group" in op else None)


@step(0.5, "LpNormalization MeanVarianceNormalization")
def norm_without_epsilon(g: Graph, op: str) -> None:
    x = g.pick(FLOATS, AXES, exact=True)
    if op == "LpNormalization":
        need(not g.has_specials)  # the square of a denormal is 0
        g.node(op, x, axis=g.axis(x), p=g.choose(1, 2))
    else:
        g.node(op, x if has_spread(x) else g.operand("float32", (9, 3, 11)), axes=[0])


@step(0.8, "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(g: Graph, op: str) -> None:
    x = g.pick(FLOATS, MATRICES)
    labels = g.indices((x.shape[0], *x.shape[2:]), x.shape[1], signed=False)
    inputs = [x, labels, g.maybe(g.positive(x.dtype, x.shape[1:2]))]
    n_outputs, how = g.choose(1, 2) if "Softmax" in op else 1, g.choose("none", "sum", "mean")
    g.nodes(op, inputs, n_outputs, reduction=how, ignore_index=g.maybe(1))
