"""Running one region of a graph as a Plait model."""

import warnings
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import sympy
import torch
from torch.fx import Node
from torch.fx.node import map_arg

from plait import _core
from plait.torch._partition import Region
from plait.torch._tensors import as_array, memory_order
from plait.torch._text import plain
from plait.torch._translate import Translation, example, is_size
from plait.torch._weights import Watch

# Modules of one class share a graph, and each gets a model with its own weights as constants. Past
# so many sets of weights, as when each call brings new ones, they share a model without constants.
_MOST_WEIGHT_SETS = 128


class _Compiled:
    """The region as a model, in which some inputs have become constants."""

    def __init__(self, runner: "Runner", constants: Mapping[int, torch.Tensor]) -> None:
        region = runner.region
        self._fed = [place for place in range(len(region.inputs)) if place not in constants]
        translation = Translation(
            [region.inputs[place] for place in self._fed],
            [region.inputs[place] for place in constants],
        )
        for node in region.nodes:
            translation.add(node)
        orders = [memory_order(example(node)) for node in region.outputs]
        results = [
            translation.result(node, order)
            for node, order in zip(region.outputs, orders, strict=True)
        ]
        self._outputs = [
            (example(node).dtype, order != sorted(order) and np.argsort(order).tolist())
            for node, order in zip(region.outputs, orders, strict=True)
        ]
        self._symbols = [(s, runner.symbols.index(s)) for s in translation.writer.free_symbols]
        self._wanted = b"\1" * len(results)
        self._weights = [as_array(x.detach().contiguous()) for x in constants.values()]  # borrowed
        self.threads = torch.get_num_threads()
        text = translation.writer.text(results)
        self.model = _core.parse(text, runner.pipeline, self.threads, self._weights)

    def run(self, sizes: Sequence[int], tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        feeds = [as_array(tensors[place]) for place in self._fed]
        for symbol, place in self._symbols:
            size = sizes[place]
            feeds.append(np.empty((size, 0), bool) if symbol.is_nonnegative else np.array([size]))
        arrays, results = self.model.run(feeds, self._wanted), []
        for array, (dtype, order) in zip(arrays, self._outputs, strict=True):
            tensor = torch.from_numpy(array.transpose(order) if order else array)
            results.append(tensor.view(dtype).detach() if dtype == torch.bfloat16 else tensor)
        return results


class _Binding:
    """One module's weights, and the model that was made with those that hold still."""

    def __init__(
        self, weights: Sequence[torch.Tensor], is_checked: bool, on_death: Callable[[], None]
    ) -> None:
        self.watch = Watch(weights, is_checked)
        self._references = [weakref.ref(weight, lambda _: on_death()) for weight in weights]
        self.steady: frozenset[int] = frozenset()
        self.compiled: _Compiled | None = None


class Runner:
    """Takes the place of a region. It is called with the graph's sizes, and then the tensors.

    `weights` are the nodes to take as constants. If `is_checked`, each call hashes them.
    """

    __name__ = "plait_region"

    def __init__(
        self,
        region: Region,
        symbols: Sequence[sympy.Symbol],
        weights: Collection[Node],
        is_checked: bool,
        pipeline: str | None,
    ) -> None:
        self.region, self.symbols, self.pipeline = region, list(symbols), pipeline
        self.failure: str | None = None  # why PyTorch had to run the region after all
        self.latest: _core.Model | None = None
        self._weight_places = [place for place, node in enumerate(region.inputs) if node in weights]
        self._is_checked = is_checked
        self._bindings: dict[tuple[int, ...], _Binding] = {}
        self._bindings_made = 0
        self._general: _Compiled | None = None

    def __call__(self, *arguments: Any) -> list[torch.Tensor]:
        sizes, tensors = arguments[: len(self.symbols)], arguments[len(self.symbols) :]
        if self.failure:
            return self._interpret(sizes, tensors)
        try:
            compiled = self._choose(tensors)
            self.latest = compiled.model
            return compiled.run(sizes, tensors)
        except _core.Error as error:
            failure = str(error)
        # Where the fault is the caller's, such as an index out of range, this raises what they
        # would expect.
        results = self._interpret(sizes, tensors)
        self.failure = failure
        warnings.warn(f"Plait leaves a region to PyTorch: {failure}", RuntimeWarning, stacklevel=1)
        return results

    def _choose(self, tensors: Sequence[torch.Tensor]) -> _Compiled:
        weights = [tensors[place] for place in self._weight_places]
        binding = self._binding(weights) if weights else None
        if binding:
            steady = binding.watch.steady(weights)
            if steady is not binding.steady or not _is_current(binding.compiled):
                binding.compiled = None
                if steady:
                    constants = {self._weight_places[i]: weights[i] for i in sorted(steady)}
                    binding.compiled = _Compiled(self, constants)
                binding.steady = steady
            if compiled := binding.compiled:
                return compiled
        if not (self._general and _is_current(self._general)):
            self._general = _Compiled(self, {})
        return self._general

    def _binding(self, weights: Sequence[torch.Tensor]) -> _Binding | None:
        key = tuple(map(id, weights))
        binding = self._bindings.get(key)
        if not binding and self._bindings_made < _MOST_WEIGHT_SETS:
            self._bindings_made += 1
            binding = _Binding(weights, self._is_checked, lambda: self._forget(key))
            self._bindings[key] = binding
        return binding

    def _forget(self, key: tuple[int, ...]) -> None:
        self._bindings.pop(key, None)
        self.latest = None

    def _interpret(self, sizes: Sequence[int], tensors: Sequence[torch.Tensor]) -> list[Any]:
        values = dict(zip(self.region.inputs, tensors, strict=True))
        known = dict(zip(self.symbols, sizes, strict=True))

        def value_of(node: Node) -> Any:
            if not is_size(node):
                return values[node]
            return plain(sympy.sympify(plain(example(node))).subs(known))

        for node in self.region.nodes:
            target: Callable[..., Any] = node.target
            values[node] = target(*map_arg(node.args, value_of), **map_arg(node.kwargs, value_of))
        return [values[node] for node in self.region.outputs]


def _is_current(compiled: _Compiled | None) -> bool:
    return compiled is not None and compiled.threads == torch.get_num_threads()
