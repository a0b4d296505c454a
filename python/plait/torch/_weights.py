"""Telling which of a module's weights hold still, so that Plait may fold and pack them."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import torch

from plait._core import fingerprints

# A weight of up to so many bytes is hashed whole at each call.
_WHOLE_BYTES = 4096

# After so many calls without a change, the weights that had changed are constants again. It doubles
# each time, so that a model which alternates is compiled ever more rarely.
_FIRST_PATIENCE = 16


class _Marks(NamedTuple):
    """What changes when a weight does. A write through `.data` or NumPy leaves the version counter
    alone, as do some of PyTorch's own kernels, so it cannot be the only mark."""

    addresses: list[int]
    versions: dict[int, int]  # of those that are only sampled
    prints: bytes

    def of(self, place: int) -> tuple[object, ...]:
        print_ = memoryview(self.prints).cast("Q")[place]
        return self.addresses[place], self.versions.get(place), print_


class Watch:
    """Follows some tensors from call to call."""

    def __init__(self, tensors: Sequence[torch.Tensor]) -> None:
        self._hold(tensors)
        self._marks = self._take_marks(tensors)
        self._steady = frozenset(range(len(tensors)))
        self._calm, self._patience = 0, _FIRST_PATIENCE

    def steady(self, tensors: Sequence[torch.Tensor]) -> frozenset[int]:
        """The places of those to take as constants. For as long as it gives the same object, they
        have not changed."""
        marks, before = self._take_marks(tensors), self._marks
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

    def _take_marks(self, tensors: Sequence[torch.Tensor]) -> _Marks:
        addresses = list(map(torch.Tensor.data_ptr, tensors))
        if addresses != self._addresses:
            self._hold(tensors)
        versions = {place: tensors[place]._version for place in self._sampled}
        return _Marks(addresses, versions, fingerprints(self._spans, _WHOLE_BYTES))

    def _hold(self, tensors: Sequence[torch.Tensor]) -> None:
        """While their memory is held, no other tensor can come to have the same address."""
        self._memory = [tensor.untyped_storage() for tensor in tensors]
        self._addresses = [tensor.data_ptr() for tensor in tensors]
        lengths = [_bytes_spanned(tensor) for tensor in tensors]
        spans = zip(self._addresses, lengths, strict=True)
        self._spans = array("Q", [number for span in spans for number in span]).tobytes()
        self._sampled = [
            place
            for place, tensor in enumerate(tensors)
            if lengths[place] > _WHOLE_BYTES and not tensor.is_inference()  # these have no counter
        ]


def _bytes_spanned(tensor: torch.Tensor) -> int:
    last = sum(
        (size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )
    return int((last + 1) * tensor.element_size()) if tensor.numel() else 0
