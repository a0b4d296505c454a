"""Saying which parts of a model Plait runs, and why it leaves the others to PyTorch."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Node

from plait.torch._backend import Program, backend, witnesses


@dataclass(frozen=True)
class Leftover:
    """An operator that PyTorch runs. `source` is the file and line that call it, if known."""

    operator: str
    reason: str
    source: str


@dataclass
class GraphReport:
    """One graph that Dynamo captured, or the backward pass of one."""

    kind: str  # "inference", "forward" or "backward"
    regions: int = 0  # each is one Plait model
    taken: int = 0  # how many operators they hold
    left: list[Leftover] = field(default_factory=list)
    graph_break: str | None = None  # why Dynamo ended the graph before the function's end
    counters: Counter[str] = field(default_factory=Counter)  # as InferenceSession's

    def __str__(self) -> str:
        lines = [
            f"{self.kind}: {self.taken} operators in {self.regions} Plait "
            f"region{'s' * (self.regions != 1)}, {len(self.left)} in PyTorch"
        ]
        for each, count in Counter(self.left).items():
            where = f" at {each.source}" if each.source else ""
            lines.append(f"  {count} x {each.operator}{where}: {each.reason}")
        if self.graph_break:
            lines.append(f"  then Python runs: {self.graph_break.splitlines()[0]}")
        return "\n".join(lines)


@dataclass
class Explanation:
    """The graphs that ran, in order. It prints as a report."""

    graphs: list[GraphReport]

    @property
    def left(self) -> list[Leftover]:
        """Every operator that stayed in PyTorch."""
        return [each for graph in self.graphs for each in graph.left]

    def __str__(self) -> str:
        return "\n".join(map(str, self.graphs)) or "Dynamo captured no graph: PyTorch ran it all"


@contextmanager
def recording() -> Iterator[Explanation]:
    """Explains all that Plait's compiled functions run within the block, backward passes included.
    The explanation is filled in when the block ends."""
    explanation = Explanation([])
    programs: list[Program] = []
    token = witnesses.set(programs)
    try:
        yield explanation
    finally:
        witnesses.reset(token)
    explanation.graphs += map(_report, programs)


def explain(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Compiles the model, calls it once, and says what stayed in PyTorch and why."""
    with recording() as explanation:
        torch.compile(model, backend=backend)(*args, **kwargs)
    return explanation


def _report(program: Program) -> GraphReport:
    report = GraphReport(program.kind, graph_break=program.graph_break)
    report.left = [_leftover(node, reason) for node, reason in program.refusals.items()]
    for runner in program.runners:
        nodes = [node for node in runner.region.nodes if node.target is not operator.getitem]
        if runner.failure:
            report.left += [
                _leftover(node, f"its region failed: {runner.failure}") for node in nodes
            ]
        else:
            report.regions += 1
            report.taken += len(nodes)
            report.counters.update(runner.latest.counters() if runner.latest else {})
    return report


def _leftover(node: Node, reason: str) -> Leftover:
    frames = re.findall(r'File "(.*)", line (\d+)', node.stack_trace or "")
    return Leftover(str(node.target), reason, ":".join(frames[-1]) if frames else "")
