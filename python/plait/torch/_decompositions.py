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
    blank = torch.empty_permuted(x.shape, memory_order(x), dtype=torch.bool, device=x.device)
    kept = aten.bernoulli.p(blank, 1 - ratio)
    return x * kept * (1 / (1 - ratio)), kept


@cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    further = [aten.logsumexp, aten.native_dropout_backward, aten.log_sigmoid_forward]
    table = {**core_aten_decompositions(), **get_decompositions(further)}
    table[aten.native_dropout.default] = _dropout
    return {op: spelling for op, spelling in table.items() if str(op) not in RULES}
