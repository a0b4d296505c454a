"""Makes a failing case small, and writes it out for a test."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import onnx

from graphs.cases import Case
from graphs.values import Array

T = TypeVar("T")


def each_without_one(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    return (items[:i] + items[i + 1 :] for i in range(len(items)))


def changed(case: Case, name: str, value: Any) -> Case:
    return replace(case, **{name: value})


def smaller_graphs(case: Case) -> Iterator[Case]:
    nodes = case.parts[0]
    values = [y for node in nodes for y in node.outputs]
    if case.unused:
        yield replace(case, unused=())
    if not case.wrt:
        for y in values:
            alone = replace(case, outputs=(y,))
            if len(case.outputs) > 1 or len(alone.parts[0]) < len(nodes):
                yield alone
    for name in "outputs", "wrt", "runs":
        if len(items := getattr(case, name)) > 1:
            yield from (changed(case, name, fewer) for fewer in each_without_one(items))
    for y in reversed(values):
        if y not in case.outputs:
            cut = replace(case, cuts=(*case.cuts, y))
            if y.node not in cut.parts[0]:
                yield cut


def plainer_pipelines(case: Case) -> Iterator[Case]:
    for name, plain in ("threads", 1), ("is_strided", False), ("open_sizes", ()):
        if getattr(case, name) != plain:
            yield changed(case, name, plain)
    for key in case.settings.keys() - {"conv.winograd", "fuser_cpu.compiler", "pipeline.passes"}:
        yield replace(case, settings={k: v for k, v in case.settings.items() if k != key})
    for passes in each_without_one(tuple(case.settings.get("pipeline.passes", "").split())):
        settings = {
            k: v for k, v in case.settings.items() if k.partition(".")[0] in (*passes, "conv")
        }
        settings |= {k: v for k, v in case.settings.items() if k.startswith("pipeline.")}
        yield replace(case, settings=settings | {"pipeline.passes": " ".join(passes)})


def kind_of(problem: str | None) -> str:
    """A case may only shrink to one that fails alike, and not to one that is merely invalid."""
    return "" if not problem else "wrong" if problem.startswith("run") else problem[:11]


def shrink(case: Case, problem: str, fault: Callable[[Case], str | None]) -> tuple[Case, str]:
    for simpler in smaller_graphs, plainer_pipelines, smaller_graphs:
        is_least = False
        while not is_least:
            is_least = True
            for candidate in simpler(case):
                found = fault(candidate)
                if found and kind_of(found) == kind_of(problem):
                    case, problem, is_least = candidate, found, False
                    break
    return case, problem


def spelt(sample: Array | list[Array] | None) -> str:
    """As Python. A large array is given by its shape, and the saved files have its numbers."""
    if isinstance(sample, list):
        return f"[{', '.join(map(spelt, sample))}]"
    if sample is None:
        return "None"
    if not 0 < sample.size <= 12:
        return f"normal({''.join(f'{n}, ' for n in sample.shape)}dtype='{sample.dtype}')"
    numbers = np.array2string(sample, separator=", ", precision=4).replace("\n", "")
    return f"np.array({''.join(numbers.split('  '))}, '{sample.dtype}')"


def as_test(case: Case) -> str:
    """With `model` and `normal` of support.py."""
    graph = onnx.GraphProto()
    graph.CopyFrom(case.model.graph)
    del graph.initializer[:]
    text = onnx.printer.to_text(graph).removeprefix("random ")
    constants = [f"{x.name}={spelt(x.samples[0])}" for x in case.parts[1] if x.is_constant]
    options = f"pipeline={case.pipeline!r}, threads={case.threads}, settings={dict(case.settings)}"
    lines = [f'content = model("""{text}""", {", ".join(["29", *constants])})']
    lines.append(f"session = plait.InferenceSession(content, {options})")
    for run in case.runs:
        feeds = ", ".join(f"{name!r}: {spelt(x)}" for name, x in case.feeds(run).items())
        lines.append(f"session.run(None, {{{feeds}}})" + "  # strided" * case.is_strided)
    return "\n".join(lines)
