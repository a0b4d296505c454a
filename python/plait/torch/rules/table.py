"""The table of rules.

A rule gets a Call and then every argument in the operator's schema, in order: tensors as Values,
and symbolic sizes as SymPy expressions. It gives a Value, or one for each result, where None will
do for a result that nothing reads. The caller casts them to the dtypes that PyTorch expects, and
has Plait check their shapes. A rule that does not cover a case says so with `require`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import torch

from plait.torch._text import Size, Value, Writer

Results: TypeAlias = Sequence[Value | None]
Rule: TypeAlias = Callable[..., Value | Results]
_Rule = TypeVar("_Rule", bound=Rule)

RULES: dict[str, Rule] = {}


class Result(NamedTuple):
    dtype: torch.dtype
    shape: tuple[Size, ...]
    is_read: bool


class Call(Writer):
    """A writer that knows what PyTorch expects of the node at hand."""

    expected: Sequence[Result] = ()

    @property
    def dtype(self) -> torch.dtype:
        return self.expected[0].dtype

    @property
    def shape(self) -> tuple[Size, ...]:
        return self.expected[0].shape

    def reads(self, index: int) -> bool:
        return self.expected[index].is_read


def rule(names: str, library: str = "aten") -> Callable[[_Rule], _Rule]:
    """Registers a rule for ATen's overloads, such as "relu add.Tensor"."""

    def register(function: _Rule) -> _Rule:
        for name in names.split():
            RULES[f"{library}.{name if '.' in name else name + '.default'}"] = function
        return function

    return register


def widened(dtype: torch.dtype) -> torch.dtype:
    """What PyTorch computes in. Bools count, and any count but 0 is cast back to true."""
    if dtype in (torch.float16, torch.bfloat16):
        return torch.float32
    return torch.int64 if dtype == torch.bool else dtype


def scaled(x: Value, factor: Size) -> Value:
    return x if factor == 1 else x * factor
