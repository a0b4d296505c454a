"""Holding torch.compile with Plait against eager PyTorch."""

from collections.abc import Callable
from typing import Any

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map

from plait.torch import Explanation, recording


@pytest.fixture(autouse=True)
def fresh_compiler() -> None:
    torch.compiler.reset()
    torch.manual_seed(0)


def assert_close(got: Any, want: Any) -> None:
    """Dtypes, shapes, NaNs and integers match exactly, and floats to their dtype's precision."""
    for index, (ours, theirs) in enumerate(zip(tree_leaves(got), tree_leaves(want), strict=True)):
        is_single = getattr(theirs, "dtype", None) == torch.float32
        tolerance = {"rtol": 1e-4, "atol": 2e-5} if is_single else {}
        note = f"result {index}: {{}}".format
        torch.testing.assert_close(ours, theirs, equal_nan=True, msg=note, **tolerance)


def with_gradients(function: Callable[..., Any], *inputs: Any) -> list[Any]:
    """The results, and the gradients of a random sum of them by the inputs and the parameters."""
    torch.manual_seed(0)
    results = function(*inputs)
    parameters = function.parameters() if isinstance(function, torch.nn.Module) else ()
    leaves = [x for x in [*inputs, *parameters] if getattr(x, "requires_grad", False)]
    outputs = [y for y in tree_leaves(results) if getattr(y, "requires_grad", False)]
    weights = [torch.randn(y.shape, dtype=y.dtype) for y in outputs]
    gradients = outputs and torch.autograd.grad(outputs, leaves, weights, allow_unused=True)
    return [results, gradients]


def check(
    function: Callable[..., Any], *inputs: Any, left: str = "", **options: Any
) -> Explanation:
    """Results and gradients agree, and PyTorch runs only the operators that `left` names."""
    compiled = torch.compile(function, backend="plait", fullgraph=True, **options)
    with recording() as report:
        got = with_gradients(compiled, *inputs)
    assert report.graphs
    assert {each.operator.split(".")[1] for each in report.left} == set(left.split()), str(report)
    assert_close(got, with_gradients(function, *inputs))
    return report


def floats(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.randn(shape).to(dtype)


def learnable(*inputs: Any) -> Any:
    return tree_map(lambda x: x.requires_grad_(x.is_floating_point()), inputs)
