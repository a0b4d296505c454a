"""Cutting an ATen graph into regions that Plait runs, with the rest left to PyTorch.

Nodes are put in stages: PyTorch runs the even ones and Plait the odd, and each node goes as early
as it can, which makes for few regions. Views and arithmetic on sizes cost nothing, so they belong
to no stage: whichever side reads one computes it. A view that leaves Plait is thus a real view,
with the strides and the aliasing that PyTorch expects.
"""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy
import torch
from torch.fx import Graph, GraphModule, Node

from plait.torch._text import plain
from plait.torch._translate import example, is_random, refusal, tensor_inputs


@dataclass
class Region:
    """Nodes that Plait runs as one model. Each list is in the graph's order."""

    nodes: list[Node] = field(default_factory=list)
    inputs: list[Node] = field(default_factory=list)
    outputs: list[Node] = field(default_factory=list)


def _source(node: Node) -> Node:
    """For one result among several, the node that gives them."""
    return node.args[0] if node.target is operator.getitem else node


def is_view(node: Node) -> bool:
    target = _source(node).target
    return getattr(target, "is_view", False) or target is torch.ops.aten._unsafe_view.default


def _is_number(node: Node) -> bool:
    is_symbolic = isinstance(example(node), torch.SymInt | torch.SymBool | torch.SymFloat)
    return is_symbolic and node.target is not torch.ops.aten._local_scalar_dense.default


def _is_ordered(node: Node) -> bool:
    """Random draws keep their order, so that a seed gives what it does in eager PyTorch."""
    return is_random(node) or bool(node.is_impure())


def _read_by_strides(graph: Graph) -> set[Node]:
    """What `as_strided` may look into, and has gaps or an offset that Plait's results lack."""

    def base_of(node: Node) -> list[Node]:
        name = str(node.target)
        keeps_layout = is_view(node) or "_scatter." in name or name.startswith("aten.copy.")
        return node.all_input_nodes[:1] if keeps_layout else []

    readers = [node for node in graph.nodes if str(node.target).startswith("aten.as_strided")]
    bases = _closure(readers, base_of)
    return {node for node in bases if base_of(node) or "empty_strided" in str(node.target)}


def _find_symbols(graph: Graph) -> dict[sympy.Symbol, Node]:
    """A node for each symbol. One is added for a symbol that comes only as an input's size."""
    inputs = graph.find_nodes(op="placeholder")
    found = {
        plain(example(node)): node for node in inputs if isinstance(example(node), torch.SymInt)
    }
    for node in inputs:
        for axis, size in enumerate(getattr(example(node), "shape", ())):
            if isinstance(plain(size), sympy.Symbol) and plain(size) not in found:
                with graph.inserting_after(inputs[-1]):
                    found[plain(size)] = graph.call_function(
                        torch.ops.aten.sym_size.int, (node, axis)
                    )
                found[plain(size)].meta["val"] = size
    return {size: node for size, node in found.items() if isinstance(size, sympy.Symbol)}


class Partition:
    """`regions` holds each region by its stage, and `refusals` why other nodes stay out."""

    def __init__(self, module: GraphModule) -> None:
        self.module = module
        self.symbols = _find_symbols(module.graph)
        self.nodes: list[Node] = list(module.graph.nodes)
        self.refusals: dict[Node, str] = {}
        self._taken: set[Node] = set()  # by Plait
        self._stage: dict[Node, int] = {}
        self._strided = _read_by_strides(module.graph)
        self._assign_stages()
        left = [node for node in self.nodes if not self._floats(node) and node not in self._taken]
        self._in_torch = _closure(
            [*left, *self.symbols.values()],
            lambda node: (each for each in node.all_input_nodes if self._floats(each)),
        )
        self.regions = self._gather_regions()

    def _floats(self, node: Node) -> bool:
        if node.op != "call_function":
            return False
        return _is_number(node) or (node in self._taken and is_view(node))

    def _is_taken(self, node: Node) -> bool:
        if node.target is operator.getitem:
            return _source(node) in self._taken
        if _is_number(node):
            return False
        reason = refusal(node, self.symbols)
        if not reason and node in self._strided and not is_view(node):
            reason = "as_strided depends on how its result lies"
        if reason:
            self.refusals[node] = reason
        return not reason

    def _assign_stages(self) -> None:
        last_ordered = 0
        for node in self.nodes:
            stage = max((self._stage[each] for each in node.all_input_nodes), default=0)
            if node.op == "call_function" and self._is_taken(node):
                self._taken.add(node)
            if not self._floats(node) and node.op == "call_function":
                if node not in self._taken and _is_ordered(node):
                    stage = last_ordered = max(stage + stage % 2, last_ordered)
                stage += (stage + (node in self._taken)) % 2
            self._stage[node] = stage
        self._stage[self.nodes[-1]] = max(self._stage.values())  # the graph's return

    def _gather_regions(self) -> dict[int, Region]:
        members: dict[int, list[Node]] = {}
        for node in self.nodes:
            if node in self._taken and not self._floats(node):
                members.setdefault(self._stage[node], []).append(node)
        place = {node: index for index, node in enumerate(self.nodes)}.__getitem__
        regions = {}
        for stage, own in members.items():
            nodes = _closure(own, lambda node: filter(self._floats, tensor_inputs(node)))
            inputs = {each for node in nodes for each in tensor_inputs(node)} - nodes
            regions[stage] = Region(sorted(nodes, key=place), sorted(inputs, key=place))
        read = {each for node in self._in_torch for each in node.all_input_nodes}
        read.update(each for region in regions.values() for each in region.inputs)
        for stage, region in regions.items():
            region.outputs = [node for node in members[stage] if node in read]
        return {stage: region for stage, region in regions.items() if region.outputs}

    def stitch(self, runners: Mapping[int, Callable[..., Any]]) -> GraphModule:
        """The graph with a call in place of each region. A runner takes the values of `symbols`
        and then the region's inputs, and gives a list of its outputs."""
        graph = Graph()
        copies: dict[Node, Node] = {}
        waiting = sorted(self.regions, reverse=True)
        left = [node for node in self.nodes if node in self._in_torch]
        for node in sorted(left, key=self._stage.__getitem__):
            while waiting and waiting[-1] <= self._stage[node]:
                region, runner = self.regions[waiting[-1]], runners[waiting.pop()]
                arguments = [*self.symbols.values(), *region.inputs]
                results = graph.call_function(runner, tuple(copies[each] for each in arguments))
                for index, output in enumerate(region.outputs):
                    copies[output] = graph.call_function(operator.getitem, (results, index))
            copies[node] = graph.node_copy(node, copies.__getitem__)
        return GraphModule(self.module, graph)


def _closure(start: Iterable[Node], further: Callable[[Node], Iterable[Node]]) -> set[Node]:
    found = set(pending := list(start))
    while pending:
        new = set(further(pending.pop())) - found
        found |= new
        pending += new
    return found
