"""PyTorch's tensors as arrays over the same memory, and back."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.dlpack import to_dlpack


class _Lent:
    """`Tensor.numpy` would forbid ever resizing the tensor, and `Tensor.__dlpack__` is slow."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self._tensor = tensor

    def __dlpack__(self, **_: object) -> Any:
        return to_dlpack(self._tensor)


def as_array(tensor: torch.Tensor) -> NDArray[Any]:
    """NumPy has no bfloat16, which travels as int16."""
    tensor = tensor.resolve_neg()
    return np.from_dlpack(
        _Lent(tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor)
    )


def memory_order(tensor: torch.Tensor) -> list[int]:
    """The axes from the widest stride to the narrowest. Those of size 1 keep their places."""
    strides = [_hint(stride) for stride in tensor.stride()]
    movable = [axis for axis, size in enumerate(tensor.shape) if _hint(size) > 1]
    moved = iter(sorted(movable, key=lambda axis: -strides[axis]))
    return [next(moved) if axis in movable else axis for axis in range(tensor.ndim)]


def _hint(size: int | torch.SymInt) -> int:
    return size if isinstance(size, int) else int(size.node.hint)
