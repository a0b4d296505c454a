"""From the nodes of an ATen graph to graph text, and whether a node can make that trip."""

import operator
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import sympy
import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._pytree import tree_leaves

from plait import _core
from plait.torch._text import DTYPES, Size, UnsupportedError, Value, Writer, plain, require
from plait.torch.rules import RULES, Call, Result


def example(node: Node) -> Any:
    """What tracing saw in the node's place: fake tensors, or a symbolic number."""
    return node.meta.get("val")


def is_size(node: Node) -> bool:
    """Whether it is a number, which rules get as an expression in the graph's symbols."""
    return isinstance(example(node), torch.SymInt | torch.SymFloat | int | float)


def is_random(node: Node) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())


def tensor_inputs(node: Node) -> list[Node]:
    return [each for each in node.all_input_nodes if not is_size(each)]


def shape_of(tensor: torch.Tensor) -> tuple[Size, ...]:
    return tuple(map(plain, tensor.shape))


class Translation:
    """A graph that takes `inputs` at each run, and holds `weights` as constants."""

    def __init__(self, inputs: Sequence[Node], weights: Sequence[Node] = ()) -> None:
        self.writer = g = Call()
        self.values: dict[Node, Any] = {}
        for node in weights:
            self.values[node] = g.stand_in(example(node).dtype, shape_of(example(node)))
        for node in inputs:
            self.values[node] = g.input(_travels_as(example(node).dtype), shape_of(example(node)))
        for node in inputs:
            self.values[node] = self.values[node].reinterpreted(example(node).dtype)

    def result(self, node: Node, order: list[int]) -> Value:
        """The node's value as it leaves the graph, with its axes in that order."""
        value: Value = self.values[node].permute(order)
        return value.reinterpreted(_travels_as(value.dtype))

    def add(self, node: Node) -> None:
        if node.target is operator.getitem:
            self.values[node] = self.values[node.args[0]][node.args[1]]
            return
        g = self.writer
        g.expected = _expected(node)
        given = RULES[str(node.target)](g, *map(self._operand, _arguments(node)))
        results = [
            g.checked(value.to(dtype), shape) if value and is_read else None
            for value, (dtype, shape, is_read) in zip(
                [given] if isinstance(given, Value) else given, g.expected, strict=True
            )
        ]
        self.values[node] = results[0] if isinstance(example(node), torch.Tensor) else results

    def _operand(self, argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return [self._operand(each) for each in argument]
        if isinstance(argument, Node):
            return plain(example(argument)) if is_size(argument) else self.values[argument]
        return plain(argument)


def _travels_as(dtype: torch.dtype) -> torch.dtype:
    return torch.int16 if dtype == torch.bfloat16 else dtype


def _arguments(node: Node) -> list[Any]:
    """All those of the operator's schema, in its order."""
    rest = node.target._schema.arguments[len(node.args) :]
    return [*node.args, *(node.kwargs.get(each.name, each.default_value) for each in rest)]


def _expected(node: Node) -> list[Result]:
    results = example(node)
    if isinstance(results, torch.Tensor):
        return [Result(results.dtype, shape_of(results), is_read=True)]
    read = {user.args[1] for user in node.users if user.users}
    return [
        Result(None, (), False) if x is None else Result(x.dtype, shape_of(x), index in read)
        for index, x in enumerate(results)
    ]


def refusal(node: Node, symbols: Collection[sympy.Symbol]) -> str | None:
    """Why Plait cannot run the node, or None if it can. `symbols` are those known at each call."""
    if str(node.target) not in RULES:
        is_blank = node.users and not tensor_inputs(node) and all(map(is_random, node.users))
        if is_random(node) or is_blank:
            return "PyTorch draws the random numbers, so that its seed rules"
        return "Plait has no rule for this operator"
    inputs = tensor_inputs(node)
    try:
        require(all("val" in each.meta for each in [node, *inputs]), "its types are not known")
        for seen in tree_leaves([example(node), *map(example, node.all_input_nodes)]):
            _require_plain(seen, symbols)
        alone = Translation(inputs)
        alone.add(node)
    except UnsupportedError as error:
        return str(error)
    except (TypeError, ValueError, IndexError, ZeroDivisionError) as error:
        # Mostly a symbol in a setting that the rule must know, or a schema that has changed.
        return f"its rule does not take these arguments: {error}"
    return _parser_refusal(alone.writer.text([]))


def _require_plain(x: Any, symbols: Collection[sympy.Symbol]) -> None:
    if x is None:
        return
    require(not isinstance(x, torch.SymBool), "it takes a truth that changes")
    if isinstance(x, torch.Tensor):
        require(x.device.type == "cpu", f"it has a tensor on the device {x.device}")
        require(x.layout == torch.strided, f"it has a tensor in the layout {x.layout}")
        require(x.dtype in DTYPES, f"it has a tensor of {x.dtype}")
    require(not free_unbacked_symbols(x), "a size or a number in it depends on data")
    # In a region, it may be that no input has this very size.
    scratch = Writer()
    scratch.tensor(x.shape if isinstance(x, torch.Tensor) else x, torch.float64)
    require(set(scratch.free_symbols) <= set(symbols), "a size of it is not known to the graph")


@lru_cache(maxsize=4096)
def _parser_refusal(text: str) -> str | None:
    """Plait's shape rules know best which dtypes, ranks and settings each operator takes."""
    try:
        _core.parse(text, "reference", 1, [])
    except _core.Error as error:
        return f"Plait refuses it: {error}"
    return None
