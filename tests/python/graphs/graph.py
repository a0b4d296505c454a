"""A random graph as it grows. Each new node is run on `reference` at once.

So a step works out no shapes: it draws operands and attributes, and what is refused is dropped.
"""

from __future__ import annotations

import contextlib
import copy
import itertools
import math
import random
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto, helper

import plait
from graphs import rounding
from graphs.values import (
    DTYPES,
    FLOATS,
    Array,
    Node,
    Shape,
    Size,
    Value,
    arrays_in,
    in_run,
    name_of,
    size_of,
)

T = TypeVar("T")

SIZES = (1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 16, 17, 33, 130, 600)
CHANNELS = (1, 2, 3, 4, 8, 8, 16, 16, 17, 24, 32, 48, 64, 96)
SPECIALS = (np.nan, np.inf, -np.inf, -0.0, 0.0, 1e-40)
WORDS = ("", "a", "b", "A b", "a b c", " é,ß ", "1", "-2.5", "the same long words, again and again")
ANY_RANK = (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5)
AXES = ANY_RANK[1:]
MATRICES = ANY_RANK[3:]
LARGE_SIZES = (1, 2, 3, 56, 64, 100, 128, 257, 768, 1031, 4099)


class UnfitError(Exception):
    """The step does not suit what it drew."""


def need(condition: object) -> None:
    if not condition:
        raise UnfitError


def replaced(shape: Shape, axis: int, *sizes: Size) -> Shape:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def fixed(*sizes: Any) -> Any:
    """The first of sizes that must be the same in all runs, and not 0."""
    need(all(isinstance(size, int) and size for size in sizes))
    return sizes[0] if sizes else None


class Graph:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.names = (f"v{number}" for number in itertools.count())
        self.values: list[Value] = []  # what steps may read
        self.results: list[Value] = []  # all that its own nodes give
        self.depth = 0
        self.runs = range(self.choose(1, 1, 2, 2, 2, 3, 4, 6))
        self.has_specials = self.chance(0.25)
        self.is_large = self.chance(0.03)  # enough for several threads, and blocks of the cache
        self.most_elements = 500_000 if self.is_large else 40_000
        self.symbols = [self.symbol(), self.symbol()]

    # ---- Drawing

    def choose(self, *options: T) -> T:
        return options[int(self.random.random() * len(options))]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def maybe(self, value: T) -> T | None:
        return value if self.chance(0.5) else None

    def flag(self) -> int:
        return self.choose(0, 1)

    def symbol(self) -> Size:
        """It mostly grows by one from run to run, as when a model generates text."""
        sizes: list[int] = []
        for run in self.runs:
            grows = run and self.chance(0.75 if len(self.runs) > 2 else 0.2)
            drawn = self.choose(0, 1, 1, 1, 2, 2, 2, 3, 3, 5, 7, 14, 21)
            drawn *= self.choose(1, 9) if self.is_large else 1
            sizes.append(sizes[-1] + self.chance(0.85) if grows else drawn)
        return size_of(sizes)

    def size(self) -> Size:
        if self.chance(0.02):
            return 0
        if self.is_large:
            return self.choose(*LARGE_SIZES, self.symbols[1])
        return self.choose(*self.symbols) if self.chance(0.25) else self.choose(*SIZES)

    def batch(self) -> Size:
        return self.choose(1, 1, 2, 3, self.symbols[0], self.symbols[0])

    def length(self) -> Size:
        return self.choose(
            1, 2, 5, 16, 300 if self.is_large else 37, self.symbols[1], self.symbols[1]
        )

    def channels(self) -> int:
        return self.choose(*CHANNELS, *[128, 200, 256, 520] * 2 * self.is_large)

    def axis(self, x: Value) -> int:
        return self.random.randrange(x.rank)

    def either_end(self, axis: int, rank: int) -> int:
        return self.choose(axis, axis - rank)

    def array(self, dtype: str, shape: tuple[int, ...]) -> Array:
        need(math.prod(shape) <= 4 * self.most_elements)
        if "float" in dtype:
            return np.asarray(self.numbers.standard_normal(shape), dtype)
        if dtype == "object":
            return np.asarray(np.array(WORDS, object)[self.numbers.integers(0, 9, shape)], object)
        limit = 2 if dtype == "bool" else self.choose(5, 300, 2**63)
        return np.asarray(self.numbers.integers(1 - limit, limit, shape)).astype(dtype)

    def pick(
        self, dtypes: Sequence[str] = DTYPES, ranks: Sequence[int] = ANY_RANK, exact: bool = False
    ) -> Value:
        """Mostly a recent tensor, so that chains form; a new one if none fits."""
        fitting = [
            x
            for x in self.values[-12:]
            if x.kind == "tensor" and x.dtype in dtypes and x.rank in ranks and x.exact >= exact
            if dtypes is not FLOATS or x.is_tame
        ]
        if fitting and self.chance(0.95):
            return fitting[-1] if self.chance(0.65) else self.choose(*fitting)
        shape = [self.size() for _ in range(self.choose(*ranks))]
        while (
            shape
            and max(math.prod(in_run(tuple(shape), run)) for run in self.runs)
            > self.most_elements / 2
        ):
            shape[self.random.randrange(len(shape))] = 2
        self.values.append(self.operand(self.choose(*dtypes), tuple(shape), constant=0.08))
        return self.values[-1]

    def like(self, dtype: str, shape: Shape, exact: bool = False, constant: float = 0.3) -> Value:
        """An old tensor or a new one, of just this type."""
        old = [x for x in self.values if x.kind == "tensor" and x.exact >= exact]
        old = [x for x in old if x.dtype == dtype and x.shape == shape]
        return (
            self.choose(*old) if old and self.chance(0.7) else self.operand(dtype, shape, constant)
        )

    def partner(self, dtype: str, shape: Shape, exact: bool = False) -> Value:
        """A tensor that broadcasts to the shape."""
        if self.chance(0.6):
            shape = tuple(size if self.chance(0.55) else 1 for size in shape)
            shape = shape[self.random.randint(0, len(shape)) :] if self.chance(0.6) else shape
        if dtype != "object" and self.chance(0.2):
            number = self.choose(0, 1, 1, 2, -0.0, 0.5, -1, 3)
            ones = tuple(size if isinstance(size, int) else 1 for size in shape)
            return self.constant(np.full(ones, number).astype(dtype))
        return self.like(dtype, shape, exact, constant=0.65)

    # ---- Inputs and constants

    def constant(self, numbers: ArrayLike, dtype: str | None = None) -> Value:
        array = np.asarray(numbers, dtype)
        samples = [array] * len(self.runs)
        return Value(next(self.names), name_of(array.dtype), samples, is_constant=True)

    def input(self, samples: Sequence[ArrayLike]) -> Value:
        arrays = [np.asarray(sample) for sample in samples]
        return Value(next(self.names), name_of(arrays[0].dtype), arrays)

    def given(self, numbers: ArrayLike, dtype: str | None = None) -> Value:
        """A constant, or now and then an input that holds the same."""
        value = self.constant(numbers, dtype)
        value.is_constant = self.chance(0.92)
        return value

    def ints(self, *numbers: int) -> Value:
        return self.given(numbers, "int64")

    def drawn(self, shape: Shape, draw: Callable[..., ArrayLike], constant: float = 0.5) -> Value:
        """What `draw` makes of each run's sizes. If those are fixed, it may be a constant."""
        if self.chance(constant) and all(isinstance(size, int) for size in shape):
            return self.constant(draw(*shape))
        return self.input([draw(*in_run(shape, run)) for run in self.runs])

    def operand(self, dtype: str, shape: Shape, constant: float = 0.0) -> Value:
        x = self.drawn(shape, lambda *sizes: self.array(dtype, sizes), constant)
        if self.has_specials and x.is_float and self.chance(0.1 if x.is_constant else 0.7):
            for array in x.samples:
                for _ in range(self.choose(0, 1, 2, 3) if array.size else 0):
                    array.flat[self.random.randrange(array.size)] = self.choose(*SPECIALS)
        return x

    def weight(self, dtype: str, shape: Shape, fan_in: int = 1) -> Value:
        stored = dtype if self.chance(0.9) else self.choose("float16", "bfloat16")

        def draw(*sizes: int) -> Array:
            numbers = self.array("float32", sizes) / math.sqrt(max(fan_in, 1))
            return np.asarray(numbers, stored).astype(dtype)

        return self.drawn(shape, draw, 0.9)

    def positive(self, dtype: str, shape: Shape, scale: float = 1.0) -> Value:
        return self.drawn(
            shape, lambda *n: np.asarray(self.numbers.uniform(0.5, 2, n) * scale, dtype), 0.9
        )

    def indices(self, shape: Shape, limit: Size, dtype: str = "", signed: bool = True) -> Value:
        dtype = dtype or self.choose("int64", "int64", "int32")

        def draw(end: int, *sizes: int) -> Array:
            need(math.prod(sizes) <= (self.most_elements if end else 0))
            return np.asarray(self.numbers.integers(-end * signed, end or 1, sizes), dtype)

        return self.drawn((limit, *shape), draw)

    # ---- Nodes

    def nodes(
        self,
        op: str,
        inputs: Sequence[Value | None],
        n_outputs: int,
        bodies: Sequence[tuple[list[Node], list[Value]]] = (),
        **attributes: Any,
    ) -> list[Value]:
        """One node. `bodies` has the nodes of each nested graph, and what it captures."""
        domain, _, name = op.rpartition(".")
        names = [next(self.names) for _ in range(n_outputs)]
        proto = helper.make_node(
            name, [x.name if x else "" for x in inputs], names, domain=domain or None, **attributes
        )
        read = [*filter(None, inputs), *(x for _, captured in bodies for x in captured)]
        node = Node(op, proto, list(dict.fromkeys(read)))
        node.nested = [inner for nodes, _ in bodies for inner in nodes]
        need(rounding.admits(node))
        try:
            session = rounding.session_of(node)
            fed = [x for x in node.inputs if not x.is_constant]
            answers = [
                session.run(None, {x.name: x.samples[run] for x in fed}) for run in self.runs
            ]
        except plait.Error as refusal:
            raise UnfitError(str(refusal)) from None
        for name, *samples in zip(names, *answers, strict=True):
            node.outputs.append(result_of(self, node, name, samples, session))
        self.results += node.outputs
        self.values += filter(rounding.may_be_read, node.outputs)
        return node.outputs

    def node(self, op: str, *inputs: Value | None, **attributes: Any) -> Value:
        return self.nodes(op, inputs, 1, **attributes)[0]

    def shape_of(self, shape: Shape) -> Value:
        """The shape as a tensor, computed from other tensors as exporters do."""
        if (all(isinstance(size, int) for size in shape) and self.chance(0.9)) or not shape:
            return self.ints(*shape)
        tensors, pieces = [x for x in self.values if x.kind == "tensor"], []
        n_values = len(self.values)
        for size in shape:
            sources = [x for x in tensors if size in x.shape]
            if not sources or (isinstance(size, int) and self.chance(0.7)):
                pieces.append(self.drawn((size,), lambda n: [n], 1))
                continue
            source = self.choose(*sources)
            axis = self.constant([source.shape.index(size)])
            pieces.append(self.node("Gather", self.node("Shape", source), axis))
        target = self.node("Concat", *pieces, axis=0)
        del self.values[n_values:]
        return target

    def reshape(self, x: Value, shape: Shape) -> Value:
        return self.node("Reshape", x, self.shape_of(shape), allowzero=1)

    def transpose(self, x: Value, *perm: int) -> Value:
        return self.node("Transpose", x, perm=perm)

    # ---- Growing

    def inner(self, inputs: Collection[Value]) -> Graph:
        """A graph to nest in this one, whose values it may read."""
        need(self.depth < 2)
        body = copy.copy(self)
        body.values, body.results, body.depth = [*self.values, *inputs], [], self.depth + 1
        return body

    def take(self, op: str) -> None:
        """Tries the step that makes this operator."""
        with contextlib.suppress(UnfitError):
            STEPS[op](self, op)

    def grow(self, n_steps: int) -> None:
        for op in self.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=n_steps):
            self.take(op)


def result_of(
    g: Graph, node: Node, name: str, samples: list[Any], session: plait.InferenceSession
) -> Value:
    arrays = [x for sample in samples for x in arrays_in(sample)]
    need(all(x.size <= g.most_elements and x.ndim <= 7 for x in arrays) and len(arrays) < 200)
    kind = "sequence" if isinstance(samples[0], list) else "tensor"
    kind = "optional" if node.op == "Optional" else kind
    need(kind != "tensor" or len({x.ndim for x in arrays}) == 1)
    if arrays:
        dtype = name_of(arrays[0].dtype)
    else:
        (spelt,) = (output.type for output in session.get_outputs() if output.name == name)
        element = spelt.rpartition("(")[2].rstrip(")").upper()
        need(element != "UNDEFINED")
        dtype = name_of(helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(element)))
    exact = rounding.is_exact(node, dtype)
    need(exact or dtype in FLOATS or not node.nested)
    return Value(name, dtype, samples, kind, exact, node=node)


Step = Callable[[Graph, str], object]

STEPS: dict[str, Step] = {}  # by the operator that each makes, or a pattern's name in lower case
WEIGHTS: dict[str, float] = {}


def step(weight: float, ops: str) -> Callable[[Step], Step]:
    """Registers a step for these operators, which share its weight. `ms.` is com.microsoft."""

    def register(function: Step) -> Step:
        names = ops.replace("ms.", "com.microsoft.").split()
        STEPS.update(dict.fromkeys(names, function))
        WEIGHTS.update(dict.fromkeys(names, weight / len(names)))
        return function

    return register
