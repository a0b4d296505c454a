"""InferenceSession, which follows ONNX Runtime's class of that name."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Protocol, TypeAlias, TypedDict

from plait._arrays import Kind
from plait._core import Error, Model
from plait._overrides import Reloader
from plait._sparse import sparse_inputs, with_arrays

ModelSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview

# Each set of overridden initializers is a model of its own, and a session keeps so many.
_MOST_OVERRIDDEN = 4

_ONNX_DTYPES = {
    "float32": "float",
    "float64": "double",
    "float8_e8m0fnu": "float8e8m0",
    "float6_e2m3fn": "float6e2m3",
    "float6_e3m2fn": "float6e3m2",
    "float4_e2m1fn": "float4e2m1",
    "?": "undefined",
}
_ONNX_KINDS: dict[int, str] = {
    Kind.TENSOR: "tensor({})",
    Kind.SEQUENCE: "seq(tensor({}))",
    Kind.OPTIONAL: "optional(tensor({}))",
    Kind.OPTIONAL_SEQUENCE: "optional(seq(tensor({})))",
    Kind.OPAQUE: "opaque",
}


@dataclass(frozen=True)
class NodeArg:
    """An input or output. A size is a number, the name of a symbol, or None if it is unknown."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    """What a model's file says of itself."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class Step(TypedDict):
    """A node that executes."""

    provider: str
    ops: list[str]
    phase: str
    segment: int
    sources: list[str]
    result: str
    dtype: str
    shape: list[int]
    strides: list[int]
    on_device: bool
    flops: int
    bytes: int


class Plan(TypedDict):
    """What `plait plan --json` prints."""

    arena_bytes: int
    steps: list[Step]


class _Options(Protocol):
    intra_op_num_threads: int


@dataclass
class SessionOptions:
    """The part of ONNX Runtime's options that Plait heeds. That class itself is accepted too."""

    intra_op_num_threads: int = 0


class InferenceSession:
    """A loaded model. Any number of threads may run it at once.

    `pipeline` is a file or a shipped name, and `settings` maps "SECTION.KEY" to values that are
    laid over it. `threads` overrides `sess_options`; by default all usable cores work. The pipeline
    chooses the kernels, so `providers` and `provider_options` are accepted and not used.
    """

    _reloader: Reloader | None = None

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: _Options | None = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        *,
        pipeline: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        if threads is None:
            threads = sess_options.intra_op_num_threads if sess_options else 0
        arguments = load_arguments(path_or_bytes, pipeline, threads, settings)
        self._adopt(Model(*arguments))
        self._reloader = Reloader(arguments[0], *arguments[2:])

    def _adopt(self, model: Model) -> None:
        self._model = model
        self._model.warn()
        self._input_names = [name for name, *_ in self._model.inputs()]
        self._input_set = frozenset(self._input_names)
        self._overridden: dict[frozenset[str], InferenceSession] = {}
        self._sparse_inputs = sparse_inputs(self._input_names)
        self._output_names = [value.name for value in self.get_outputs()]
        self._output_index = {name: index for index, name in enumerate(self._output_names)}
        self._all_outputs = b"\1" * len(self._output_names)

    @property
    def threads(self) -> int:
        """How many threads one run uses."""
        return self._model.threads()

    def get_inputs(self) -> list[NodeArg]:
        """What `run` must be fed, in the model's order."""
        inputs = [_node_arg(*value) for value in self._model.inputs()]
        for name, arrays in reversed(self._sparse_inputs.items()):
            inputs[arrays] = [NodeArg(name, f"sparse_{inputs[arrays][0].type}", [None, None])]
        return inputs

    def get_outputs(self) -> list[NodeArg]:
        """What `run` can return, in the model's order."""
        return [_node_arg(*value) for value in self._model.outputs()]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """What `run` may also be fed, in place of the model's own value."""
        return [_node_arg(*value) for value in self._model.describe()[2]]

    def get_modelmeta(self) -> ModelMetadata:
        """What the model's file says of itself."""
        fields, entries, _ = self._model.describe()
        return ModelMetadata(*fields, dict(zip(entries[::2], entries[1::2], strict=True)))

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
    ) -> list[Any]:
        """The named outputs, or all of them for None. `run_options` is accepted and not used.

        A tensor is an array, a sequence a list of them, and an optional its value or None.
        """
        if not self._input_set.issuperset(input_feed) and (other := self._overriding(input_feed)):
            return other.run(output_names, input_feed)
        inputs = self._in_order(input_feed)
        if not output_names:
            return self._model.run(inputs, self._all_outputs)
        indices, wanted = self._choose(output_names)
        computed = self._model.run(inputs, wanted)
        return [computed[index] for index in indices]

    def plan(self, input_feed: Mapping[str, Any]) -> Plan:
        """Runs once on these inputs, and says which steps executed."""
        if other := self._overriding(input_feed):
            return other.plan(input_feed)
        plan: Plan = json.loads(self._model.plan(self._in_order(input_feed)))
        return plan

    def counters(self) -> dict[str, int]:
        """passes_run, kernels_compiled, kernels_prepared, weights_packed and stages_placed."""
        return self._model.counters()

    @cached_property
    def _overridable(self) -> frozenset[str]:
        return frozenset(value.name for value in self.get_overridable_initializers())

    def _overriding(self, feed: Mapping[str, Any]) -> "InferenceSession | None":
        """If the feed overrides initializers, a session that takes those as inputs."""
        extra = feed.keys() - self._input_set - self._sparse_inputs.keys()
        if not (extra and self._reloader and extra <= self._overridable):
            return None
        names = self._overridable & (extra | self._input_set)
        session = self._overridden.get(names)
        if not session:
            session = InferenceSession.__new__(InferenceSession)
            session._adopt(self._reloader.load(self._model, names))
            self._overridden = dict(
                [*self._overridden.items(), (names, session)][-_MOST_OVERRIDDEN:]
            )
        return session

    def _in_order(self, feed: Mapping[str, Any]) -> list[Any]:
        names = self._input_names
        if self._sparse_inputs:
            feed = with_arrays(feed, self._sparse_inputs)
        inputs = [feed[name] for name in names if name in feed]
        if len(inputs) == len(names) == len(feed):
            return inputs
        for name in feed:
            if name not in names and not (self._reloader and name in self._overridable):
                raise _unknown("input", name, names)
        optional = {value.name for value in self.get_inputs() if value.type.startswith("optional")}
        missing = [name for name in names if name not in feed and name not in optional]
        if not missing:
            return [feed.get(name) for name in names]
        raise Error(f"no value was given for input{'s' * (len(missing) > 1)} {_quoted(missing)}")

    def _choose(self, names: Sequence[str]) -> tuple[list[int], bytes]:
        if isinstance(names, str):
            raise TypeError(f"output_names is a list of names: write [{names!r}]")
        try:
            indices = [self._output_index[name] for name in names]
        except KeyError as error:
            raise _unknown("output", error.args[0], self._output_names) from None
        wanted = bytearray(len(self._output_names))
        for index in indices:
            wanted[index] = True
        return indices, bytes(wanted)


def _node_arg(name: str, kind: int, dtype: str, shape: list[int | str | None]) -> NodeArg:
    onnx_dtype = _ONNX_DTYPES.get(dtype, dtype.replace("_", ""))
    return NodeArg(name, _ONNX_KINDS[kind].format(onnx_dtype), shape)


def load_arguments(
    source: ModelSource,
    pipeline: str | os.PathLike[str] | None,
    threads: int,
    settings: Mapping[str, object] | None,
) -> tuple[bytes | None, bytes | None, bytes | None, int, tuple[bytes, ...]]:
    """What the extension's Model takes."""
    if isinstance(source, bytes | bytearray | memoryview):
        path, content = None, bytes(source)
    else:
        path, content = c_text(source), None
    lines = tuple(c_text(f"{key}={_ini_value(value)}") for key, value in (settings or {}).items())
    return path, content, None if pipeline is None else c_text(pipeline), threads, lines


def c_text(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise Error(f"{text!r} holds a NUL character")
    return encoded


def _ini_value(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _unknown(role: str, name: object, known: list[str]) -> Error:
    if near := get_close_matches(str(name), known, 1):
        return Error(f"the model has no {role} {name!r}; did you mean {near[0]!r}?")
    return Error(f"the model has no {role} {name!r}; it has {_quoted(known) or 'none'}")
