"""Which weights Plait may fold and pack: those that gain by it, for as long as they hold still.

PyTorch keeps no record of a write through `.data` or NumPy, of one to a tensor made in inference
mode, or of those by some of its own kernels. So only a weight's bytes tell whether it has changed,
and each call hashes every byte of every constant.
"""

from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch._guards import TracingContext
from torch.fx import Graph, Node

from plait._core import fingerprints
from plait.torch._partition import is_view
from plait.torch._translate import example, shape_of

_LOOKUPS = {"aten.embedding.default", "aten.index_select.default", "aten.index.Tensor"}
_PRODUCTS = {"aten.mm.default", "aten.addmm.default", "aten.bmm.default", "aten.mv.default"}

# Hashing a weight of up to so many bytes costs little more than passing it as an input.
_SMALL = 128 << 10

# Threads share the hashing in pieces of at most so many bytes.
_PIECE = 256 << 10

# After so many calls without a change, the weights that had changed are constants again. It doubles
# each time, so that a model which alternates is compiled ever more rarely.
_FIRST_PATIENCE = 16


# ---- When a graph is traced


def weights_of(graph: Graph) -> set[Node]:
    """The parameters, buffers and literal tensors that the graph does not itself change."""
    traced = TracingContext.get().fw_metadata
    inputs = graph.find_nodes(op="placeholder")
    found = {inputs[place] for place in traced.static_input_indices}
    if len(traced.input_info) == len(inputs):
        found -= {inputs[place] for place in traced.mutated_inp_runtime_indices}
    found.update(graph.find_nodes(op="get_attr"))
    return {
        node
        for node in found
        if isinstance(example(node), torch.Tensor)
        and all(isinstance(size, int) for size in shape_of(example(node)))
    }


def is_worth_hashing(weight: Node) -> bool:
    """Not if a call reads no more of it than the hash would: some rows, or all of it once, in a
    float32 product, which packs it on the way."""
    tensor = example(weight)
    if tensor.numel() * tensor.element_size() <= _SMALL:
        return True
    readers = [name for name in _readers(weight) if name not in _LOOKUPS]
    if len(readers) == 1 and tensor.dtype == torch.float32:
        return readers[0] not in _PRODUCTS
    return bool(readers)


def _readers(node: Node) -> Iterator[str]:
    for user in node.users:
        yield from _readers(user) if is_view(user) else [str(user.target)]


# ---- At each call


class _Memory:
    """Where some tensors lie. While it holds them, no others can come to have their addresses."""

    def __init__(self, tensors: Sequence[torch.Tensor], is_hashed: bool) -> None:
        self._held = [tensor.untyped_storage() for tensor in tensors]
        self.addresses = [tensor.data_ptr() for tensor in tensors]
        self.pieces: list[slice] = []  # of each tensor
        spans: list[tuple[int, int]] = []
        for tensor, begin in zip(tensors, self.addresses, strict=True):
            end, first = begin + _bytes_spanned(tensor) * is_hashed, len(spans)
            spans += ((at, min(_PIECE, end - at)) for at in range(begin, end, _PIECE))
            self.pieces.append(slice(first, len(spans)))
        self.spans = array("Q", [number for span in spans for number in span]).tobytes()


class _Marks(NamedTuple):
    """What changes when a weight does."""

    memory: _Memory
    prints: bytes

    def of(self, place: int) -> tuple[int, memoryview]:
        prints = memoryview(self.prints).cast("Q")
        return self.memory.addresses[place], prints[self.memory.pieces[place]]


class Watch:
    """Follows some tensors from call to call: their addresses, and if `is_hashed` their bytes."""

    def __init__(self, tensors: Sequence[torch.Tensor], is_hashed: bool) -> None:
        self._is_hashed = is_hashed
        self._marks = _marks_of(_Memory(tensors, is_hashed))
        self._steady = frozenset(range(len(tensors)))
        self._calm, self._patience = 0, _FIRST_PATIENCE

    def steady(self, tensors: Sequence[torch.Tensor]) -> frozenset[int]:
        """The places of those to take as constants. For as long as it gives the same object, they
        have not changed."""
        before = self._marks
        is_in_place = list(map(torch.Tensor.data_ptr, tensors)) == before.memory.addresses
        marks = _marks_of(before.memory if is_in_place else _Memory(tensors, self._is_hashed))
        if marks != before:
            if changed := {place for place in self._steady if marks.of(place) != before.of(place)}:
                self._steady -= changed
            self._marks, self._calm = marks, 0
        elif len(self._steady) < len(tensors):
            self._calm += 1
            if self._calm == self._patience:
                self._steady = frozenset(range(len(tensors)))
                self._patience *= 2
        return self._steady


def _marks_of(memory: _Memory) -> _Marks:
    return _Marks(memory, fingerprints(memory.spans, torch.get_num_threads()))


def _bytes_spanned(tensor: torch.Tensor) -> int:
    last = sum(
        (size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )
    return int((last + 1) * tensor.element_size()) if tensor.numel() else 0
