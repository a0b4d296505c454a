"""Matrix products with their tails, and recurrent layers."""

from typing import Any

from graphs.graph import AXES, MATRICES, Graph, fixed, need, step
from graphs.steps.pointwise import activate, combine
from graphs.steps.reductions import batch_norm
from graphs.values import FLOATS, Value

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def tail(g: Graph, x: Value) -> Value:
    for _ in range(g.choose(0, 1, 1, 2, 3)):
        x = batch_norm(g, x) if g.chance(0.2) else g.choose(activate, combine)(g, x)
    return x


def linear(g: Graph, x: Value, width: int) -> Value:
    depth = x.shape[-1] if isinstance(x.shape[-1], int) else 8
    if x.rank == 2 and g.chance(0.5):
        flipped = g.flag()
        weight = g.weight(x.dtype, (x.shape[1], width)[:: -1 if flipped else 1], depth)
        bias = g.choose(None, g.weight(x.dtype, (width,)), g.partner(x.dtype, (x.shape[0], width)))
        alpha, beta = g.choose(1.0, 1.0, 0.5), g.choose(1.0, 1.0, 2.0)
        return g.node("Gemm", x, weight, bias, transB=flipped, alpha=alpha, beta=beta)
    y = g.node("MatMul", x, g.weight(x.dtype, (x.shape[-1], width), depth))
    return g.node("Add", y, g.weight(x.dtype, (width,))) if g.chance(0.6) else y


@step(5, "layers")
def dense_layers(g: Graph, _form: str) -> None:
    x = g.pick(FLOATS, AXES)
    for _ in range(g.choose(1, 1, 2, 3)):
        tail(g, linear(g, x, g.channels()))


@step(3, "MatMul")
def product_of_two(g: Graph, op: str) -> None:
    x = g.pick(g.choose(*[FLOATS] * 6, ("int32", "int64")), MATRICES)
    if g.chance(0.3):
        y = g.transpose(x, *range(x.rank - 2), x.rank - 1, x.rank - 2)
    else:
        batches = tuple(g.choose(n, n, 1) for n in x.shape[g.random.randint(0, x.rank - 2) : -2])
        shape = (*batches, x.shape[-1], g.size()) if g.chance(0.9) else x.shape[-1:]
        y = g.like(x.dtype, shape)
    if g.chance(0.2):
        x, y = g.weight(x.dtype, g.choose((g.size(), x.shape[-2]), x.shape[-2:-1])), x
    tail(g, g.node(op, x, y))


@step(1.5, "Gemm ms.FusedGemm ms.FusedMatMul ms.TransposeMatMul")
def transposed_product(g: Graph, op: str) -> None:
    x, flips, width = g.pick(FLOATS, [2]), (g.flag(), g.flag()), g.size()
    rows, depth = x.shape[:: -1 if flips[0] else 1]
    inputs: list[Any] = [x, g.like(x.dtype, (depth, width)[:: -1 if flips[1] else 1])]
    more: dict[str, Any] = {"activation": g.choose("Relu", "Tanh")} if "FusedGemm" in op else {}
    if op.endswith("Gemm"):
        inputs.append(g.maybe(g.partner(x.dtype, (rows, width))))
        more["beta"] = g.choose(1.0, 0.0, -2.0)
    tail(g, g.node(op, *inputs, transA=flips[0], transB=flips[1], alpha=g.choose(1.0, 0.5), **more))


@step(1, "Einsum")
def einsum(g: Graph, op: str) -> None:
    x = g.pick(FLOATS, AXES)
    sizes = dict(zip("abcde", x.shape, strict=False))
    terms, inputs = ["".join(sizes)], [x]
    sizes |= {"y": g.choose(1, 3, 8), "z": g.batch()}
    for _ in range(g.choose(0, 1, 1, 2)):
        terms.append("".join(g.random.choices(list(sizes), k=g.choose(1, 2, 3))))
        inputs.append(g.like(x.dtype, tuple(sizes[letter] for letter in terms[-1])))
    kept = [letter for letter in sizes if letter in "".join(terms) and g.chance(0.6)]
    g.random.shuffle(kept)
    g.node(op, *inputs, equation=f"{','.join(terms)}->{''.join(kept)}")


@step(0.3, "GroupedMatMul")
def experts(g: Graph, op: str) -> None:
    x, width = g.pick(FLOATS, [2]), g.channels()
    weights = g.weight(x.dtype, (3, x.shape[1], width), fixed(x.shape[1]))
    chosen = g.indices((x.shape[0], g.choose(1, 2)), 3, "int64", signed=False)
    g.node(op, x, weights, chosen, g.maybe(g.weight(x.dtype, (3, width))))


@step(0.5, "unrolled")
def unrolled_recurrence(g: Graph, _form: str) -> None:
    x = g.pick(FLOATS, [3])
    axis, width, state = g.flag(), g.channels(), None
    need(x.shape[axis] in range(2, 6))
    weight = g.weight(x.dtype, (width, x.shape[2]), fixed(x.shape[2]))
    bias = g.weight(x.dtype, (width,))
    for index in range(x.shape[axis]):
        y = g.node(
            "Gemm", g.node("Gather", x, g.constant(index), axis=axis), weight, bias, transB=1
        )
        state = g.node("Tanh", g.node("Add", y, state) if state else y)


@step(2.5, "RNN GRU LSTM")
def recurrent_layer(g: Graph, op: str) -> None:
    x, units, layout = g.pick(FLOATS, [3]), g.choose(1, 3, 8, 16, 17, 40), g.choose(0, 0, 1)
    (steps, batch), depth = x.shape[:2][:: -1 if layout else 1], fixed(x.shape[2])
    need(not isinstance(steps, int) or steps < 140)
    direction = g.choose("forward", "reverse", "bidirectional")
    ways, rows = 2 if direction == "bidirectional" else 1, GATES[op] * units
    state = (batch, ways, units) if layout else (ways, batch, units)
    inputs = [
        x,
        g.weight(x.dtype, (ways, rows, depth), depth),
        g.weight(x.dtype, (ways, rows, units), 4 * units),
        g.maybe(g.weight(x.dtype, (ways, 2 * rows))),
        g.maybe(g.drawn((steps, batch), lambda t, n: g.numbers.integers(0, t + 1, n, "int32"))),
        g.maybe(g.like(x.dtype, state)),
    ]
    more: dict[str, Any] = {"clip": g.choose(None, None, 0.75), "layout": layout}
    if op == "LSTM":
        inputs += [g.maybe(g.like(x.dtype, state)), g.maybe(g.weight(x.dtype, (ways, 3 * units)))]
        more["input_forget"] = g.choose(0, 0, 1)
    if op == "GRU":
        more["linear_before_reset"] = g.flag()
    if g.chance(0.2):
        bounded = ("Tanh", "Sigmoid", "HardSigmoid", "Softsign")
        more["activations"] = g.random.choices(bounded, k=ways * max(1, GATES[op] - 1))
    n_outputs = g.random.randint(1, 3 if op == "LSTM" else 2)
    g.nodes(op, inputs, n_outputs, direction=direction, hidden_size=units, **more)


@step(0.3, "CausalConvWithState")
def causal_convolution(g: Graph, op: str) -> None:
    x, taps, dilation = g.pick(FLOATS, [3]), g.choose(1, 2, 4), g.choose(1, 2)
    weight, bias = g.weight(x.dtype, (x.shape[1], 1, taps)), g.weight(x.dtype, x.shape[1:2])
    past = g.like(x.dtype, (*x.shape[:2], (taps - 1) * dilation))
    inputs = [x, weight, g.maybe(bias), g.maybe(past)]
    g.nodes(op, inputs, 2, dilation=dilation, activation=g.choose("none", "silu"))
