"""Attention, as exporters spell it and as ONNX and ONNX Runtime define it."""

from typing import Any

import numpy as np

from graphs.graph import CHANNELS, Graph, step
from graphs.steps.products import linear
from graphs.values import FLOATS, Shape, Value, in_run, size_of


def plus(g: Graph, *sizes: Any) -> Any:
    return size_of([sum(in_run(sizes, run)) for run in g.runs])


def tokens(g: Graph, width: int) -> Value:
    """A batch of sequences, projected from an old value or new."""
    if g.values and g.chance(0.4):
        return linear(g, g.pick(FLOATS, [3]), width)
    return g.operand(g.choose(*FLOATS), (g.batch(), g.length(), width))


def masked(g: Graph, scores: Value) -> Value:
    batch, _, rows, columns = scores.shape
    lowest = g.choose(-np.inf, -6e4 if scores.dtype == "float16" else -3e38)
    hidden, kept = g.constant(lowest, scores.dtype), g.constant(0, scores.dtype)
    shape = g.choose((batch, 1, 1, columns), (rows, columns), (batch, 1, rows, columns))
    form = g.choose("none", "causal", "bias", "where", "added")
    if form == "causal":
        shift = g.choose(0, 0, -1, 2)
        mask = g.drawn((rows, columns), lambda m, n: np.tri(m, n, shift, bool), 0.8)
    else:
        mask = g.operand("bool", shape, 0.2)
    if form == "bias":
        return g.node("Add", scores, g.partner(scores.dtype, scores.shape))
    if form == "where":
        return g.node("Where", mask, scores, hidden)
    return scores if form == "none" else g.node("Add", scores, g.node("Where", mask, kept, hidden))


@step(2, "attention")
def spelt_out(g: Graph, _form: str) -> None:
    heads, depth = g.choose(1, 2, 3), g.choose(1, 4, 8, 17, 32, 64)
    x = tokens(g, g.choose(*CHANNELS[:8]))
    memory = g.choose(x, x, g.operand(x.dtype, (x.shape[0], g.length(), x.shape[2])))
    q, k, v = (
        g.transpose(
            g.node("Reshape", linear(g, y, heads * depth), g.ints(0, 0, heads, depth)), 0, 2, 1, 3
        )
        for y in (x, memory, memory)
    )
    if g.chance(0.3):
        past = (x.shape[0], heads, g.symbols[1], depth)
        k, v = (g.node("Concat", g.operand(x.dtype, past), y, axis=2) for y in (k, v))
    factor = g.constant(depth**-0.25, x.dtype)
    q, k = (g.node("Mul", y, factor) if g.flag() else y for y in (q, g.transpose(k, 0, 1, 3, 2)))
    scores = g.node("MatMul", q, k)
    scores = g.node(g.choose("Mul", "Div"), scores, factor) if g.chance(0.4) else scores
    weights = g.node("Softmax", masked(g, scores))
    if g.chance(0.5):
        weights = g.node("Where", g.node("IsNaN", weights), g.constant(0, x.dtype), weights)
    mixed = g.transpose(g.node("MatMul", weights, v), 0, 2, 1, 3)
    g.node("Reshape", mixed, g.ints(0, 0, heads * depth))


def operands(g: Graph, heads: int, kv_heads: int, depth: int, length: Any = None) -> list[Value]:
    q = tokens(g, heads * depth)
    shape = (q.shape[0], q.shape[1] if length is None else length, kv_heads * depth)
    return [q, g.like(q.dtype, shape), g.like(q.dtype, shape)]


def pasts(g: Graph, q: Value, shape: Shape) -> list[Any]:
    return [g.operand(q.dtype, (q.shape[0], *shape)) for _ in range(2)]


@step(1.2, "Attention")
@step(0.2, "ai.onnx.preview.FlexAttention")
def standard(g: Graph, op: str) -> None:
    kv_heads, depth, past = g.choose(1, 2), g.choose(4, 8, 17), g.maybe(g.symbols[1])
    heads = kv_heads * g.choose(1, 2)
    q, k, v = operands(g, heads, kv_heads, depth, g.maybe(g.length()))
    shape = (q.shape[1], plus(g, k.shape[1], past or 0))
    more: dict[str, Any] = {"q_num_heads": heads, "kv_num_heads": kv_heads}
    if "Flex" in op or g.chance(0.5):
        q, k, v = (g.node("Reshape", x, g.ints(0, 0, -1, depth)) for x in (q, k, v))
        q, k, v, more = *(g.transpose(x, 0, 2, 1, 3) for x in (q, k, v)), {}
    if "Flex" in op:
        g.node(op, q, k, v, scale=g.maybe(0.25))
        return
    mask = g.maybe(g.operand(g.choose("bool", q.dtype), shape, 0.3))
    inputs = [q, k, v, mask, *(pasts(g, q, (kv_heads, past, depth)) if past else [])]
    more |= {"is_causal": g.flag(), "softcap": g.choose(None, None, 2.0)}
    g.nodes(op, inputs, g.choose(3, 3, 4) if past else 1, **more)


@step(0.6, "ms.Attention ms.MultiHeadAttention")
def multi_head(g: Graph, op: str) -> None:
    heads, depth, past = g.choose(1, 2), g.choose(4, 8), g.maybe(g.symbols[1])
    q, k, v = operands(g, heads, heads, depth)
    total, width = plus(g, q.shape[1], past or 0), heads * depth
    mask = g.maybe(
        g.indices(*g.choose((q.shape[:1], total), ((q.shape[0], total), 2)), "int32", False)
    )
    bias = g.weight(q.dtype, (3 * width,))
    if "MultiHead" in op:
        inputs = [q, k, v, g.maybe(bias), mask, None]
        inputs += pasts(g, q, (heads, past, depth)) if past else []
    else:
        inputs = [q, g.weight(q.dtype, (width, 3 * width), width), bias, mask]
        inputs += [g.operand(q.dtype, (2, q.shape[0], heads, past, depth))] if past else []
    n_outputs = 1 if not past else 3 if "MultiHead" in op else 2
    g.nodes(
        op, inputs, n_outputs, num_heads=heads, unidirectional=g.flag(), mask_filter_value=-30.0
    )


@step(0.8, "ms.GroupQueryAttention")
def group_query(g: Graph, op: str) -> None:
    kv_heads, past = g.choose(1, 2), g.choose(0, 3, g.symbols[1], g.symbols[1])
    heads = kv_heads * g.choose(1, 2, 3)
    q, k, v = operands(g, heads, kv_heads, 16)
    total, rotary = plus(g, q.shape[1], past), g.flag()
    lasts = g.drawn((q.shape[0], total), lambda n, t: np.full(n, t - 1, "int32"), 0.2)
    inputs = [q, k, v, *pasts(g, q, (kv_heads, g.choose(past, past, 80), 16)), lasts]
    inputs.append(g.drawn((total,), np.int32, 0.2))
    inputs += [g.weight(q.dtype, (90, 8), 2) for _ in range(2 * rotary)]
    more: Any = {"local_window_size": g.choose(None, None, 2), "softcap": g.choose(None, None, 2.0)}
    g.nodes(op, inputs, 3, num_heads=heads, kv_num_heads=kv_heads, do_rotary=rotary, **more)


@step(0.5, "RotaryEmbedding ms.RotaryEmbedding")
def rotary(g: Graph, op: str) -> None:
    x, part = tokens(g, 32), g.choose(8, 16)
    tables = [g.weight(x.dtype, (9, part // 2)) for _ in range(2)]
    positions = g.indices(x.shape[:2], 9, "int64", signed=False)
    inputs = [x, positions, *tables] if "microsoft" in op else [x, *tables, positions]
    g.node(op, *inputs, num_heads=2, rotary_embedding_dim=part, interleaved=g.flag())


@step(0.3, "LinearAttention")
def linear_attention(g: Graph, op: str) -> None:
    q, _, v = operands(g, 2, 2, 4)
    rule, gates = g.choose("linear", "gated", "delta", "gated_delta"), (*q.shape[:2], 2)
    k = g.positive(q.dtype, v.shape, 0.2)
    decay = g.positive(q.dtype, gates, -0.3) if "gated" in rule else None
    rate = g.positive(q.dtype, gates, 0.4) if "delta" in rule else None
    inputs = [q, k, v, g.maybe(g.operand(q.dtype, (q.shape[0], 2, 4, 4))), decay, rate]
    g.nodes(op, inputs, 2, q_num_heads=2, kv_num_heads=2, update_rule=rule)


@step(0.3, "ms.EmbedLayerNormalization ms.QEmbedLayerNormalization")
def embedding(g: Graph, op: str) -> None:
    shape, width = (g.batch(), g.length()), g.channels()
    words, segments, mask = (g.indices(shape, n, "int32", signed=False) for n in (9, 2, 2))
    shapes = [(9, width), (40, width), (2, width), (width,), (width,)]
    if "QEmbed" in op:
        rest = [*(g.operand("uint8", s, 1) for s in shapes), mask]
        rest += [
            g.constant(number, t) for number, t in [(0.01, "float32")] * 5 + [(9, "uint8")] * 5
        ]
    else:
        rest = [*(g.weight("float32", s) for s in shapes), mask]
    g.nodes(op, [words, segments, *rest], 2, epsilon=0.25)
