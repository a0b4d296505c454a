"""Branches, loops, sequences and optionals. A nested graph grows by the same steps as any other."""

from typing import Any

import numpy as np
import onnx
from onnx import helper

from graphs.graph import AXES, Graph, need, replaced, step
from graphs.steps.pointwise import combine
from graphs.values import Node, Value, ancestry, arrays_in, tensor_type

Body = tuple[list[Node], list[Value]]


def closed(body: Graph, inputs: list[Value], results: list[Value]) -> tuple[onnx.GraphProto, Body]:
    """The graph, with its nodes and the values that it captures."""
    own = set(body.results)
    results = [
        y if y in own and results.count(y) == 1 else body.node("Identity", y) for y in results
    ]
    own = set(body.results)
    outer = {x for y in own if y.node for x in y.node.inputs if x not in own}
    nodes, sources = ancestry(results, outer)
    graph = helper.make_graph([node.proto for node in nodes], "body", [], [])
    graph.input.extend(x.declaration for x in inputs)
    graph.output.extend(onnx.ValueInfoProto(name=y.name) for y in results)
    return graph, (nodes, [x for x in sources if x not in inputs])


def stand_in(g: Graph, x: Value, samples: list[Any] | None = None, exact: bool = True) -> Value:
    """An input of a body, with the numbers of its first call."""
    exact = x.exact and (exact or not x.is_float)
    return Value(next(g.names), x.dtype, samples or x.samples, x.kind, exact)


def successor(body: Graph, x: Value, same_shape: bool = True) -> Value:
    """The last value that could stand in for this one."""
    fitting = [
        y
        for y in body.values
        if (y.kind, y.dtype) == (x.kind, x.dtype) and y.exact >= x.exact
        if y.kind != "tensor" or (y.shape == x.shape if same_shape else y.rank == x.rank)
    ]
    return fitting[-1] if fitting else x


def outputs(body: Graph, n_most: int) -> list[Value]:
    tensors = [y for y in body.values if y.kind == "tensor"]
    return tensors[len(tensors) - body.random.randint(0, min(n_most, len(tensors))) :]


@step(2, "If")
def branch(g: Graph, op: str) -> None:
    x, bodies = g.pick(), [g.inner(()), g.inner(())]
    condition = g.operand("bool", g.choose((), (1,)), 0.2)
    if g.chance(0.3):
        condition = g.node("Greater", g.node("Size", x), g.constant(g.choose(0, 4, 30)))
    for body in bodies:
        body.grow(g.choose(0, 1, 2))
    like, same_shape = [x, *outputs(bodies[0], 2)][-2:], g.flag()
    results = [successor(bodies[1], stand_in(g, y, exact=False), bool(same_shape)) for y in like]
    pairs = [(a, b) for a, b in zip(like, results, strict=True) if b in bodies[1].values]
    need(pairs)
    (then, first), (other, second) = (
        closed(body, [], [pair[side] for pair in pairs]) for side, body in enumerate(bodies)
    )
    g.nodes(op, [condition], len(pairs), [first, second], then_branch=then, else_branch=other)


def carried(g: Graph) -> tuple[list[Value], list[Value]]:
    """First values, and their stand-ins, which are inexact if later iterations may be."""
    firsts = [g.pick() for _ in range(g.choose(1, 1, 2))]
    return firsts, [stand_in(g, x, exact=g.chance(0.3)) for x in firsts]


def is_settled(y: Value) -> bool:
    """A later iteration may overflow. And a stack of no rows has 0 for each size that is not known,
    which depends on the passes."""
    is_guessed = y.kind == "tensor" and any(
        a.shape[:1] == (0,) and 0 in a.shape[1:] for a in y.samples
    )
    return (y.exact or y.is_tame) and not is_guessed


def add_loop(g: Graph, *arguments: Any, **attributes: Any) -> None:
    n_values, n_results = len(g.values), len(g.results)
    if not all(map(is_settled, g.nodes(*arguments, **attributes))):
        del g.values[n_values:], g.results[n_results:]


@step(3, "Loop")
def loop(g: Graph, op: str) -> None:
    firsts, states = carried(g)
    counter, going = g.input([0] * len(g.runs)), g.input([True] * len(g.runs))
    body = g.inner(states)
    if g.chance(0.4):
        combine(body, states[-1], "Add")
    if g.chance(0.3):
        body.node("Add", states[-1], body.node("CastLike", counter, states[-1]))
    body.grow(g.choose(0, 1, 2, 3))
    stacked, nexts = outputs(body, 2), [successor(body, x) for x in states]
    if g.chance(0.2) and states[0].rank:
        piece = body.like(states[0].dtype, replaced(states[0].shape, 0, 1), exact=True)
        nexts[0] = body.node("Concat", nexts[0], piece, axis=0)
    if g.chance(0.25):
        firsts.append(sequence(g, firsts[0]))
        states.append(stand_in(g, firsts[-1], exact=False))
        nexts.append(body.node("SequenceInsert", states[-1], successor(body, states[0])))
    goes_on = body.node("Less", counter, g.given(g.choose(0, 1, 2))) if g.chance(0.3) else going
    graph, parts = closed(body, [counter, going, *states], [goes_on, *nexts, *stacked])
    trips = g.drawn((), lambda: np.int64(g.choose(0, 1, 2, 3, 3, 4)))
    inputs = [trips, g.maybe(g.given(g.chance(0.9))), *firsts]
    add_loop(g, op, inputs, len(nexts) + len(stacked), [parts], body=graph)


@step(2, "Scan")
def scan(g: Graph, op: str) -> None:
    x = g.pick(ranks=AXES)
    axis = g.axis(x)
    need(all(0 < a.shape[axis] < 9 for a in x.samples))
    row = stand_in(g, x, [a.take([0], axis).squeeze(axis) for a in x.samples])
    firsts = [g.like(x.dtype, row.shape) for _ in range(g.choose(0, 1, 1, 2))]
    states = [stand_in(g, first, exact=g.chance(0.3)) for first in firsts]
    body = g.inner([*states, row])
    if states and g.chance(0.7):
        body.node(g.choose("Add", "Max", "Sub"), states[0], row)
    body.grow(g.choose(0, 1, 2))
    stacked = outputs(body, 2) or [row]
    graph, parts = closed(body, [*states, row], [*(successor(body, y) for y in states), *stacked])
    attributes = {
        "num_scan_inputs": 1,
        "scan_input_axes": [axis],
        "scan_input_directions": [g.flag()],
        "scan_output_axes": [g.random.randint(0, y.rank) for y in stacked],
        "scan_output_directions": [g.flag() for _ in stacked],
    }
    add_loop(g, op, [*firsts, x], len(states) + len(stacked), [parts], body=graph, **attributes)


# ---- Sequences and optionals


def sequence(g: Graph, x: Value, op: str = "") -> Value:
    """A new one, of items like x or pieces of it."""
    op = op or g.choose(
        "SequenceConstruct", "SequenceConstruct", "SplitToSequence", "SequenceEmpty"
    )
    if op == "SequenceEmpty":
        return g.node(op, dtype=tensor_type(x.dtype))
    if op == "SequenceConstruct":
        return g.node(op, x, *(g.like(x.dtype, x.shape) for _ in range(g.choose(0, 1, 2))))
    need(x.rank)
    split = g.choose(None, g.given(g.choose(1, 2, 3)))
    return g.node(op, x, split, axis=g.axis(x), keepdims=g.flag())


def old_sequence(g: Graph) -> Value:
    old = [x for x in g.values if x.kind == "sequence"]
    return old[-1] if old and g.chance(0.8) else sequence(g, g.pick())


@step(1, "SequenceConstruct SplitToSequence SequenceEmpty")
def new_sequence(g: Graph, op: str) -> None:
    sequence(g, g.pick(), op)
    g.take(g.choose("SequenceAt", "SequenceInsert", "ConcatFromSequence", "SequenceErase"))


@step(3, "SequenceAt SequenceInsert SequenceErase SequenceLength ConcatFromSequence")
def use_sequence(g: Graph, op: str) -> None:
    items, place = old_sequence(g), g.given(g.choose(0, 0, 1, -1, -2), g.choose("int64", "int32"))
    if op == "SequenceInsert":
        shape = items.samples[0][0].shape if items.samples[0] else (2,)
        g.node(op, items, g.like(items.dtype, shape), g.maybe(place))
    elif op == "ConcatFromSequence":
        g.node(op, items, axis=g.choose(0, -1, 1), new_axis=g.flag())
    else:
        has_place = op == "SequenceAt" or (op == "SequenceErase" and g.flag())
        g.node(op, items, *[place] * has_place)


@step(0.5, "SequenceMap")
def map_sequence(g: Graph, op: str) -> None:
    items = old_sequence(g)
    need(all(len({a.shape for a in sample}) == 1 for sample in items.samples))
    need(len({a.ndim for sample in items.samples for a in arrays_in(sample)}) == 1)
    item = stand_in(g, items, [sample[0] for sample in items.samples])
    item.kind = "tensor"
    body = g.inner([item])
    body.grow(g.choose(1, 2))
    results = outputs(body, 2) or [item]
    graph, parts = closed(body, [item], results)
    add_loop(g, op, [items], len(results), [parts], body=graph)


@step(0.5, "Optional OptionalGetElement OptionalHasElement")
def optional(g: Graph, op: str) -> None:
    x = g.pick()
    if op == "OptionalHasElement" and g.flag():
        samples = [g.maybe(sample) for sample in x.samples]
        x = Value(next(g.names), x.dtype, samples, "optional")
    elif op == "Optional" or g.chance(0.8):
        x = g.node("Optional", x)
    if op != "Optional":
        g.node(op, x)
