"""Seeded random ONNX graphs, with inputs to match, for comparing pipelines.

A value is *exact* if every pipeline must give it the same bits. Sums and transcendental functions
are not, so nothing that jumps, such as a comparison, is ever applied to what comes from them.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from support import Array

Size = int | str  # a number or a symbol
Shape = tuple[Any, ...]  # of sizes

T = TypeVar("T")

SYMBOLS = ("N", "M")
SIZES = (1, 1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 17, 33, 130, 600)
CHANNELS = (1, 3, 4, 8, 16, 17, 24, 32, 48, 64, 96)
SPECIALS = (np.nan, np.inf, -np.inf, -0.0, 0.0)
DTYPES = ("float32", "float32", "float64", "float16", "int64", "int32", "int8", "uint8", "bool")
END = 2**63 - 1
MOST_ELEMENTS = 150_000


class UnfitError(Exception):
    """The step does not suit the value that it drew."""


def need(condition: object) -> None:
    if not condition:
        raise UnfitError


@dataclass(frozen=True)
class Value:
    name: str
    dtype: str
    shape: Shape
    exact: bool = True
    scale: float = 1.0  # roughly, how large its elements are

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")


def replaced(shape: Shape, axis: int, *sizes: Size) -> Shape:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def count(shape: Shape) -> int:
    """With symbols at about their largest."""
    return math.prod(size if isinstance(size, int) else 8 for size in shape)


def tensor_type(dtype: str) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.inputs: list[Value] = []
        self.values: list[Value] = []
        self.outputs: list[Value] = []
        self.n_names = 0
        self.sizes = {"ONE": 1}

    # ---- Drawing

    def choose(self, *options: T) -> T:
        return self.random.choice(options)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def size(self) -> Size:
        if self.chance(0.02):
            return 0
        return self.choose(*SYMBOLS) if self.chance(0.2) else self.choose(*SIZES)

    def array(self, dtype: str, shape: tuple[int, ...]) -> Array:
        if dtype.startswith("float"):
            return np.asarray(self.numbers.standard_normal(shape)).astype(dtype)
        limit = 2 if dtype == "bool" else self.choose(5, 300, 2**40)
        return np.asarray(self.numbers.integers(1 - limit, limit, shape)).astype(dtype)

    def pick(self, fits: Callable[[Value], object] = lambda value: True) -> Value:
        """Mostly a recent value, so that chains form."""
        fitting = [value for value in self.values if fits(value)]
        need(fitting)
        return fitting[-1] if self.chance(0.65) else self.choose(*fitting[-8:])

    def fixed_axis(self, x: Value) -> tuple[int, int]:
        """An axis whose size is a number, and that size."""
        axes = [(axis, size) for axis, size in enumerate(x.shape) if isinstance(size, int) and size]
        need(axes)
        return self.choose(*axes)

    def partner(self, dtype: str, shape: Shape, exact: bool = False) -> Value:
        """An old value, an input or a constant that broadcasts to the shape."""
        old = [
            value
            for value in self.values
            if value.dtype == dtype and value.shape == shape and (value.exact or not exact)
        ]
        if old and self.chance(0.5):
            return self.choose(*old)
        shape = tuple(size if self.chance(0.6) else 1 for size in shape)
        shape = shape[self.random.randint(0, len(shape)) :] if self.chance(0.5) else shape
        if self.chance(0.3):
            return self.input(dtype, shape)
        fixed = tuple(size if isinstance(size, int) else 1 for size in shape)
        if self.chance(0.3):
            number = self.choose(0, 1, 1, 2, -0.0, 0.5, -1, 3)
            return self.constant(np.full(fixed, number).astype(dtype))
        return self.constant(self.array(dtype, fixed))

    # ---- Building

    def name(self) -> str:
        self.n_names += 1
        return f"v{self.n_names}"

    def input(self, dtype: str, shape: Shape) -> Value:
        need(count(shape) <= MOST_ELEMENTS)
        self.inputs.append(Value(self.name(), dtype, shape))
        return self.inputs[-1]

    def constant(self, numbers: ArrayLike) -> Value:
        array = np.asarray(numbers)
        self.weights.append(numpy_helper.from_array(array, self.name()))
        return Value(self.weights[-1].name, array.dtype.name, array.shape)

    def ints(self, *numbers: int) -> Value:
        return self.constant(np.array(numbers, np.int64))

    def weight(self, dtype: str, shape: tuple[int, ...], fan_in: int = 1) -> Value:
        return self.constant((self.array(dtype, shape) / math.sqrt(max(fan_in, 1))).astype(dtype))

    def node(
        self,
        op: str,
        *inputs: Value | None,
        shape: Sequence[Size] | None = None,
        dtype: str | None = None,
        exact: bool = True,
        scale: float | None = None,
        **attributes: Any,
    ) -> Value:
        """One node with one output, which is like the first input unless told otherwise."""
        given = [value for value in inputs if value]
        result = Value(
            self.name(),
            dtype or given[0].dtype,
            given[0].shape if shape is None else tuple(shape),
            exact and all(value.exact for value in given),
            scale or max(value.scale for value in given),
        )
        need(count(result.shape) <= MOST_ELEMENTS and result.rank <= 6)
        names = [value.name if value else "" for value in inputs]
        self.nodes.append(helper.make_node(op, names, [result.name], **attributes))
        self.values.append(result)
        return result

    def shape_of(self, shape: Shape) -> Value:
        """The shape as a tensor, computed from other tensors as exporters do."""
        if all(isinstance(size, int) for size in shape):
            return self.ints(*shape)
        n_values, pieces = len(self.values), []
        for size in shape:
            if isinstance(size, int):
                pieces.append(self.ints(size))
                continue
            source = self.choose(
                *(v for v in self.values[:n_values] + self.inputs if size in v.shape)
            )
            sizes = self.node("Shape", source, shape=[source.rank], dtype="int64")
            pieces.append(
                self.node("Gather", sizes, self.ints(source.shape.index(size)), shape=[1])
            )
        target = self.node("Concat", *pieces, shape=[len(shape)], axis=0)
        del self.values[n_values:]
        return Value(target.name, "int64", target.shape)

    def reshape(self, x: Value, shape: Shape) -> Value:
        return self.node("Reshape", x, self.shape_of(shape), shape=shape, allowzero=1)

    def transpose(self, x: Value, *perm: int) -> Value:
        return self.node("Transpose", x, shape=[x.shape[axis] for axis in perm], perm=perm)

    # ---- The result

    def model(self, outputs: list[Value] | None = None) -> onnx.ModelProto:
        """With only the nodes that the outputs need, if those are given."""
        needed, nodes = {value.name for value in outputs or self.values}, []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        inputs, results = (
            [helper.make_tensor_value_info(v.name, tensor_type(v.dtype), v.shape) for v in values]
            for values in (self.inputs, outputs or self.outputs)
        )
        weights = [weight for weight in self.weights if weight.name in needed]
        graph = helper.make_graph(nodes[::-1], "random", inputs, results, weights)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])

    def feeds(self, special: bool, grow: bool = False) -> dict[str, Array]:
        """With `grow`, each size is what it was the last time, or one more."""
        for symbol in SYMBOLS:
            drawn = self.choose(0, 1, 1, 1, 2, 2, 3, 5, 8, 13, 21)
            self.sizes[symbol] = self.sizes[symbol] + self.chance(0.7) if grow else drawn
        feeds = {}
        for value in self.inputs:
            shape = tuple(self.sizes[n] if isinstance(n, str) else n for n in value.shape)
            array = self.array(value.dtype, shape)
            if special and value.is_float and array.size and self.chance(0.6):
                for _ in range(self.random.randint(1, 3)):
                    array.flat[self.random.randrange(array.size)] = self.choose(*SPECIALS)
            feeds[value.name] = array.T.copy().T if self.chance(0.15) else array
        return feeds
