"""Values, which know their numbers in each of a few runs, and the models that compute them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
Size = int | tuple[int, ...]  # one number, or one for each run
Shape = tuple[Any, ...]  # of sizes

FLOATS = ("float32",) * 7 + ("float64", "float16", "float16", ml_dtypes.bfloat16.__name__)
SIGNED = ("int64", "int64", "int32", "int16", "int8")
UNSIGNED = ("uint8", "uint8", "uint16", "uint32", "uint64")
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS + FLOATS + INTEGERS
NARROW = ("float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float4_e2m1fn", "int4", "uint4")
DTYPES = (*NUMBERS, *NUMBERS, "bool", "bool", "bool", "object", "object", *NARROW)

DOMAINS = {"": 29, "com.microsoft": 1, "ai.onnx.preview": 1, "ai.onnx.preview.training": 1}
OPSETS = [helper.make_opsetid(*entry) for entry in DOMAINS.items()]


@cache
def tensor_type(dtype: str) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name


def size_of(sizes: Sequence[int]) -> Size:
    return sizes[0] if len(set(sizes)) == 1 else tuple(sizes)


def in_run(shape: Shape, run: int) -> tuple[int, ...]:
    return tuple(size[run] if isinstance(size, tuple) else size for size in shape)


def arrays_in(sample: Any) -> list[Array]:
    """Those of a tensor, a sequence or an optional."""
    return sample if isinstance(sample, list) else [] if sample is None else [sample]


@dataclass(eq=False)
class Value:
    name: str
    dtype: str
    samples: list[Any]  # what `reference` gives in each run
    kind: str = "tensor"  # or "sequence" or "optional"
    exact: bool = True  # every pipeline must give the same bits
    is_constant: bool = False
    node: Node | None = None

    @cached_property
    def shape(self) -> Shape:
        return tuple(map(size_of, zip(*(x.shape for x in self.samples), strict=True)))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return self.dtype in FLOATS

    @cached_property
    def largest(self) -> float:
        """The size of its largest finite number."""
        arrays = [x.ravel() for sample in self.samples for x in arrays_in(sample)]
        sizes = np.abs(np.concatenate([*arrays, [0]], dtype=np.float64, casting="unsafe"))
        return float(sizes.max(where=sizes < np.inf, initial=0))

    @property
    def is_tame(self) -> bool:
        """Sums of its products do not overflow, in whatever order."""
        return not self.is_float or self.largest <= (30 if self.dtype == "float16" else 300)

    @cached_property
    def initializer(self) -> onnx.TensorProto:
        return numpy_helper.from_array(self.samples[0], self.name)

    @cached_property
    def declaration(self) -> onnx.ValueInfoProto:
        return self.declared(())

    def declared(self, open_sizes: Collection[int]) -> onnx.ValueInfoProto:
        """Sizes that vary are symbols, and so are those in `open_sizes`."""
        info = onnx.ValueInfoProto(name=self.name)
        inner = info.type if self.kind == "tensor" else getattr(info.type, f"{self.kind}_type")
        tensor = (inner if self.kind == "tensor" else inner.elem_type).tensor_type
        tensor.elem_type = tensor_type(self.dtype)
        if self.kind == "tensor":
            tensor.shape.SetInParent()
            for size in self.shape:
                if isinstance(size, tuple):
                    tensor.shape.dim.add(dim_param="n" + "_".join(map(str, size)))
                elif size in open_sizes:
                    tensor.shape.dim.add(dim_param=f"n{size}")
                else:
                    tensor.shape.dim.add(dim_value=size)
        return info


@dataclass(eq=False)
class Node:
    op: str  # with its domain
    proto: onnx.NodeProto
    inputs: list[Value]  # with those that its nested graphs capture, and each once
    outputs: list[Value] = field(default_factory=list)
    nested: list[Node] = field(default_factory=list)


def ancestry(results: Iterable[Value], cuts: Collection[Value]) -> tuple[list[Node], list[Value]]:
    """The nodes that compute the results, in order, and what they start from."""
    nodes: dict[Node, None] = {}
    sources: dict[Value, None] = {}

    def visit(value: Value) -> None:
        if not value.node or value in cuts:
            sources[value] = None
        elif value.node not in nodes:
            for operand in value.node.inputs:
                visit(operand)
            nodes[value.node] = None

    for value in results:
        visit(value)
    return list(nodes), list(sources)


def make_model(
    nodes: Iterable[onnx.NodeProto],
    sources: Iterable[Value],
    results: Iterable[str],
    open_sizes: Collection[int] = (),
) -> onnx.ModelProto:
    model = onnx.ModelProto(ir_version=13, opset_import=OPSETS)
    model.graph.name = "random"
    model.graph.node.extend(nodes)
    for value in sources:
        if value.is_constant:
            model.graph.initializer.append(value.initializer)
        else:
            model.graph.input.append(
                value.declared(open_sizes) if open_sizes else value.declaration
            )
    for name in results:
        model.graph.output.add(name=name)
    return model
