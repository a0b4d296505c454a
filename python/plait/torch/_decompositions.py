"""What PyTorch spells out in simpler operators before Plait sees the graph."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions

from plait.torch._tensors import memory_order
from plait.torch.rules import RULES

aten = torch.ops.aten


def _dropout(x: torch.Tensor, ratio: float, is_training: bool | None) -> Any:
    """PyTorch draws the mask, so its seed rules. The draw reads no other tensor, so it happens
    before the region begins, and does not cut it in two."""
    if is_training is False or x.device.type != "cpu" or not 0 < ratio < 1:
        return NotImplemented
    order = memory_order(x)  # is that of eager's draws, whereas this operator's result is row-major
    blank = torch.empty([x.shape[axis] for axis in order], dtype=torch.bool, device=x.device)
    kept = aten.bernoulli.p(blank, 1 - ratio).permute([order.index(a) for a in range(x.ndim)])
    return x * kept * (1 / (1 - ratio)), kept


# ATen's gradient of a max pool reads the winners' places, which are slow to record. This one finds
# the winners again, as Plait's kernel does.
_library = torch.library.Library("plait", "DEF")
_library.define(
    "max_pool2d_backward(Tensor dy, Tensor x, int[] size, int[] stride, int[] padding, "
    "int[] dilation, bool ceil_mode) -> Tensor"
)


def _pool_backward_in_torch(dy: torch.Tensor, x: torch.Tensor, *settings: Any) -> torch.Tensor:
    _, places = aten.max_pool2d_with_indices(x, *settings)
    dx = aten.max_pool2d_with_indices_backward(dy, x, *settings, places)
    return torch.empty_like(x).copy_(dx)


def _pool_backward(dy: torch.Tensor, x: torch.Tensor, *settings: Any) -> Any:
    if x.device.type != "cpu":
        return NotImplemented
    return torch.ops.plait.max_pool2d_backward(dy, x, *settings[:-1])


_library.impl("max_pool2d_backward", _pool_backward_in_torch, "CPU")
_library.impl("max_pool2d_backward", lambda dy, x, *_: torch.empty_like(x), "Meta")


@cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    further = [aten.logsumexp, aten.native_dropout_backward, aten.log_sigmoid_forward]
    table = {**core_aten_decompositions(), **get_decompositions(further)}
    table[aten.native_dropout.default] = _dropout
    table[aten.max_pool2d_with_indices_backward.default] = _pool_backward
    return {op: spelling for op, spelling in table.items() if str(op) not in RULES}
