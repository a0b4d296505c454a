"""What a session tells of its model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypedDict

from plait._arrays import Kind
from plait._dtypes import onnx_spelling

_ONNX_KINDS: dict[int, str] = {
    Kind.TENSOR: "tensor({})",
    Kind.SEQUENCE: "seq(tensor({}))",
    Kind.OPTIONAL: "optional(tensor({}))",
    Kind.OPTIONAL_SEQUENCE: "optional(seq(tensor({})))",
    Kind.OPAQUE: "opaque",
}


@dataclass(frozen=True)
class NodeArg:
    """An input or output. A size is a number, the name of a symbol, or None if it is unknown."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    """What a model's file says of itself."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class Step(TypedDict):
    """A node that executes."""

    provider: str
    ops: list[str]
    phase: str
    segment: int
    sources: list[str]
    result: str
    dtype: str
    shape: list[int]
    strides: list[int]
    on_device: bool
    flops: int
    bytes: int


class Plan(TypedDict):
    """What `plait plan --json` prints."""

    arena_bytes: int
    steps: list[Step]


def node_arg(
    value: tuple[str, int, str, list[int | str | None]], labels: Mapping[tuple[str, int], str]
) -> NodeArg:
    """A size that is no number or symbol shows what the file calls it, such as "?"."""
    name, kind, dtype, sizes = value
    shape = [labels.get((name, axis)) if size is None else size for axis, size in enumerate(sizes)]
    return NodeArg(name, _ONNX_KINDS[kind].format(onnx_spelling(dtype)), shape)
