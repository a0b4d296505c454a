"""The backend: AOTAutograd turns Dynamo's graph into ATen graphs, and each becomes a Program."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._guards import TracingContext
from torch.fx import GraphModule, Node

from plait._core import Error
from plait.torch._decompositions import decompositions
from plait.torch._partition import Partition
from plait.torch._runner import Runner
from plait.torch._translate import example, shape_of

_DEFAULTS = {"freeze": True, "pipeline": None}

# While this holds a list, each program that runs adds itself.
witnesses: ContextVar[list["Program"] | None] = ContextVar("witnesses", default=None)


class Program:
    """An ATen graph, made ready to run. Its `kind` is inference, forward or backward."""

    def __init__(
        self,
        kind: str,
        options: Mapping[str, Any],
        graph_break: str | None,
        module: GraphModule,
        _: Sequence[Any],
    ) -> None:
        self._boxed_call = True  # AOTAutograd passes one list, and expects it to be emptied
        self.kind, self.graph_break = kind, graph_break
        module.graph.eliminate_dead_code()
        partition = Partition(module)
        weights = _weights(module) if kind == "inference" and options["freeze"] else set()
        pipeline = options["pipeline"] or (None if kind == "inference" else "train")
        runners = {
            stage: Runner(region, list(partition.symbols), weights, pipeline)
            for stage, region in partition.regions.items()
        }
        self.runners, self.refusals = list(runners.values()), partition.refusals
        self._forward = partition.stitch(runners).forward

    def __call__(self, arguments: list[Any]) -> Any:
        if (seen := witnesses.get()) is not None and self not in seen:
            seen.append(self)
        results = self._forward(*arguments)
        arguments.clear()
        return results


def _weights(module: GraphModule) -> set[Node]:
    """The parameters, buffers and literal tensors that the graph does not itself change."""
    traced = TracingContext.get().fw_metadata
    inputs = module.graph.find_nodes(op="placeholder")
    found = {inputs[place] for place in traced.static_input_indices}
    if len(traced.input_info) == len(inputs):
        found -= {inputs[place] for place in traced.mutated_inp_runtime_indices}
    found.update(module.graph.find_nodes(op="get_attr"))
    return {
        node
        for node in found
        if isinstance(example(node), torch.Tensor)
        and all(isinstance(size, int) for size in shape_of(example(node)))
    }


def backend(
    module: GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(model, backend="plait")` calls.

    Its `options` are `pipeline`, a file or a shipped name, and `freeze`: False has every call read
    the weights afresh. A `mode` is accepted and not used.
    """
    chosen = {**_DEFAULTS, **(options or {})}
    if unknown := chosen.keys() - _DEFAULTS.keys():
        raise Error(f"Plait has no option {min(unknown)!r}; it has {' and '.join(_DEFAULTS)}")
    ending = getattr(module, "compile_subgraph_reason", None)
    graph_break = ending.reason if ending and ending.graph_break else None
    compiled: Callable[..., Any] = aot_autograd(
        inference_compiler=partial(Program, "inference", chosen, graph_break),
        fw_compiler=partial(Program, "forward", chosen, graph_break),
        bw_compiler=partial(Program, "backward", chosen, None),
        partition_fn=min_cut_rematerialization_partition,
        decompositions=decompositions(),
    )(module, example_inputs)
    return compiled
