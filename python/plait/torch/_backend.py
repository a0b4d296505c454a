"""The backend: AOTAutograd turns Dynamo's graph into ATen graphs, and each becomes a Program."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any

from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule

from plait._core import Error, Model
from plait.torch._decompositions import decompositions
from plait.torch._partition import Partition
from plait.torch._runner import Runner
from plait.torch._weights import is_worth_hashing, weights_of

_DEFAULTS = {"weights": "checked", "pipeline": None}
_WAYS_WITH_WEIGHTS = ("checked", "live", "frozen")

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
        way = options["weights"] if kind == "inference" else "live"
        constants = set() if way == "live" else weights_of(module.graph)
        if way == "checked":
            constants = set(filter(is_worth_hashing, constants))
        pipeline = options["pipeline"] or (None if kind == "inference" else "train")
        runners = {
            stage: Runner(region, list(partition.symbols), constants, way == "checked", pipeline)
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


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """With the defaults filled in."""
    chosen = {**_DEFAULTS, **options}
    if unknown := chosen.keys() - _DEFAULTS.keys():
        raise Error(f"Plait has no option {min(unknown)!r}; it has {' and '.join(_DEFAULTS)}")
    if chosen["weights"] not in _WAYS_WITH_WEIGHTS:
        raise Error(f"weights is {chosen['weights']!r}, but must be one of {_WAYS_WITH_WEIGHTS}")
    if chosen["pipeline"] is not None:
        chosen["pipeline"] = os.fspath(chosen["pipeline"])
        Model.try_pipeline(chosen["pipeline"])  # or each region would fail, and go to PyTorch
    return chosen


def backend(
    module: GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(model, backend="plait")` calls.

    Its `options` are `pipeline`, a file or a shipped name, and `weights`, which says how inference
    takes them. "checked" and "live" both see every change: the first packs weights and hashes them
    at each call, and the second reads them where they lie. "frozen" is a promise never to write to
    them again. A `mode` is accepted and not used.
    """
    chosen = _checked(options or {})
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
