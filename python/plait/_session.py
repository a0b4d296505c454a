"""InferenceSession, which follows ONNX Runtime's class of that name."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from plait._binding import IOBinding
from plait._core import Error, Model
from plait._errors import Fail, InvalidArgument, MissingInput, Unsupported, of_run
from plait._loading import Loader, ModelSource, path_of, save_as_read
from plait._metadata import ModelMetadata, NodeArg, Plan, node_arg
from plait._options import RunOptions, SessionOptions, own_copy
from plait._providers import CPU, CUDA, ProviderOptions, Providers, Wishes, wishes_of
from plait._sparse import sparse_inputs, with_arrays
from plait._values import OrtValue, unwrapped

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Each set of overridden initializers is a model of its own, and a session keeps so many.
_MOST_OVERRIDDEN = 4
# One run already uses every core. With a second, a callback that waits does not stall the rest.
_RUNS_IN_BACKGROUND = 2
# These steer ONNX Runtime's rewrites and its retries, and change no result.
_HARMLESS_KEYWORDS = {"disabled_optimizers", "enable_fallback", "read_config_from_model"}

_NEVER_STOPPED = bytearray(1)


class InferenceSession:
    """A loaded model. Any number of threads may run it at once.

    The first four arguments are ONNX Runtime's. `providers` holds names or (name, options) pairs:
    the first that works is used, or else the CPU, with a warning about those passed over.

    `pipeline` is a file or a shipped name, and `settings` maps "SECTION.KEY" to values that are
    laid over it. `pipeline` and `threads` override the other arguments; by default all usable cores
    work. Other keywords are accepted, as in ONNX Runtime, with a warning.
    """

    _loader: Loader | None = None

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        *,
        pipeline: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        settings: Mapping[str, object] | None = None,
        **keywords: object,
    ) -> None:
        options = own_copy(sess_options)
        wishes = wishes_of(providers, provider_options) or options._providers
        unused = [f"the keyword {name}" for name in keywords if name not in _HARMLESS_KEYWORDS]
        self._model_path = path_of(path_or_bytes)  # packages read this of ONNX Runtime's class
        self._loader = Loader(path_or_bytes, options, pipeline, threads, settings)
        self._adopt(self._loader.load(path_or_bytes, wishes, unused), options, wishes)
        if options.optimized_model_filepath:
            save_as_read(self._model, options.optimized_model_filepath)

    def _adopt(
        self, model: Model, options: SessionOptions | None = None, wishes: Wishes | None = None
    ) -> None:
        self._model = model
        self._model.warn()
        self._options, self._wishes = options or SessionOptions(), wishes or {}
        self._input_names = [name for name, *_ in model.inputs()]
        self._input_set = frozenset(self._input_names)
        self._overridden: dict[frozenset[str], InferenceSession] = {}
        self._sparse_inputs = sparse_inputs(self._input_names)
        self._output_names = [name for name, *_ in model.outputs()]
        self._output_index = {name: index for index, name in enumerate(self._output_names)}
        self._all_outputs = b"\1" * len(self._output_names)

    # ---- The model

    def get_inputs(self) -> list[NodeArg]:
        """What `run` must be fed, in the model's order."""
        inputs = [self._node_arg(value) for value in self._model.inputs()]
        for name, arrays in reversed(self._sparse_inputs.items()):
            inputs[arrays] = [NodeArg(name, f"sparse_{inputs[arrays][0].type}", [None, None])]
        return inputs

    def get_outputs(self) -> list[NodeArg]:
        """What `run` can return, in the model's order."""
        return [self._node_arg(value) for value in self._model.outputs()]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """What `run` may also be fed, in place of the model's own value."""
        return [self._node_arg(value) for value in self._model.describe()[2]]

    def get_modelmeta(self) -> ModelMetadata:
        """What the model's file says of itself."""
        fields, entries, *_ = self._model.describe()
        return ModelMetadata(*fields, dict(zip(entries[::2], entries[1::2], strict=True)))

    # ---- Options and providers

    def get_session_options(self) -> SessionOptions:
        """The options as they were when the session was made."""
        return self._options

    def get_providers(self) -> list[str]:
        """The providers in use, the preferred one first."""
        return [CUDA, CPU] if self._model.is_on_gpu() else [CPU]

    def get_provider_options(self) -> Wishes:
        """The options that were given for each of those."""
        return {name: dict(self._wishes.get(name, {})) for name in self.get_providers()}

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Loads the model again, for these providers."""
        if not self._loader:
            raise Unsupported("a trainer keeps the pipeline that it was made with")
        wishes = wishes_of(providers, provider_options)
        model = self._loader.load(self._loader.source_of(self._model), wishes, [])
        self._adopt(model, self._options, wishes)

    def disable_fallback(self) -> None:
        """Does nothing: a run that fails is never tried again on another provider."""

    def enable_fallback(self) -> None:
        """Does nothing: see `disable_fallback`."""

    def end_profiling(self) -> str:
        """Gives "", since no profile is written. `plait bench --profile` makes one."""
        return ""

    # ---- Running

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
        *,
        out: Mapping[str, Any] | None = None,
    ) -> list[Any]:
        """The named outputs, or all of them for None.

        A tensor is an array, a sequence a list of them, and an optional its value or None. Inputs
        may also be lists, or anything that has DLPack or the buffer protocol.

        `out` maps names of outputs to such tensors, which are written and returned in their place.
        Each is row-major, has the output's dtype and shape, and overlaps no input or other output.
        """
        if not self._input_set.issuperset(input_feed) and (other := self._overriding(input_feed)):
            return other.run(output_names, input_feed, run_options, out=out)
        inputs = self._in_order(input_feed)
        indices, wanted = self._choose(output_names) if output_names else (None, self._all_outputs)
        buffers = self._buffers(out, wanted) if out else None
        stop = _NEVER_STOPPED if run_options is None else _stop_byte(run_options)
        try:
            computed = self._model.run(inputs, wanted, buffers, stop)
        except Error as error:
            raise of_run(error) from error.__cause__
        return [computed[index] for index in indices] if indices else computed

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """As `run`, from OrtValues to OrtValues."""
        feed = {name: unwrapped(value) for name, value in input_dict_ort_values.items()}
        return [OrtValue(value) for value in self.run(output_names, feed, run_options)]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Returns at once. Another thread runs, and calls `callback(outputs, user_data, "")`; or,
        after a failure, `callback([], user_data, message)`."""
        feed = dict(input_feed)

        def work() -> None:
            try:
                outputs, message = self.run(output_names, feed, run_options), ""
            except Exception as error:
                outputs, message = [], str(error) or repr(error)
            callback(outputs, user_data, message)

        # Asking for the result has the callback's own exception logged.
        _background(os.getpid()).submit(work).add_done_callback(lambda future: future.result())

    def io_binding(self) -> IOBinding:
        """A new binding, for `run_with_iobinding`."""
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """Runs on the bound inputs, and leaves the outputs in the binding."""
        if iobinding._session is not self:
            raise ValueError("the binding belongs to another session")
        iobinding._run(run_options)

    # ---- Plait's own

    @property
    def threads(self) -> int:
        """How many threads one run uses."""
        return self._model.threads()

    def plan(self, input_feed: Mapping[str, Any]) -> Plan:
        """Runs once on these inputs, and says which steps executed."""
        if other := self._overriding(input_feed):
            return other.plan(input_feed)
        import json  # slow to import, and seldom needed

        plan: Plan = json.loads(self._model.plan(self._in_order(input_feed)))
        return plan

    def counters(self) -> dict[str, int]:
        """passes_run, kernels_compiled, kernels_prepared, weights_packed and stages_placed."""
        return self._model.counters()

    # ---- Helpers

    @cached_property
    def _labels(self) -> dict[tuple[str, int], str]:
        try:
            return dict(self._model.describe()[3])
        except Error:  # the file has been overwritten since the load
            return {}

    def _node_arg(self, value: tuple[str, int, str, list[int | str | None]]) -> NodeArg:
        return node_arg(value, self._labels if None in value[3] else {})

    @cached_property
    def _overridable(self) -> frozenset[str]:
        return frozenset(value.name for value in self.get_overridable_initializers())

    def _overriding(self, feed: Mapping[str, Any]) -> "InferenceSession | None":
        """If the feed overrides initializers, a session that takes those as inputs."""
        extra = feed.keys() - self._input_set - self._sparse_inputs.keys()
        if not (extra and self._loader and extra <= self._overridable):
            return None
        names = self._overridable & (extra | self._input_set)
        session = self._overridden.get(names)
        if not session:
            session = InferenceSession.__new__(InferenceSession)
            session._adopt(self._loader.load_overriding(self._model, names))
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
            if name not in names and not (self._loader and name in self._overridable):
                raise _unknown("input", name, names)
        optional = {value.name for value in self.get_inputs() if value.type.startswith("optional")}
        missing = [name for name in names if name not in feed and name not in optional]
        if not missing:
            return [feed.get(name) for name in names]
        raise MissingInput(
            f"no value was given for input{'s' * (len(missing) > 1)} {_quoted(missing)}"
        )

    def _buffers(self, out: Mapping[str, Any], wanted: bytes) -> list[Any]:
        buffers = [None] * len(wanted)
        for name, buffer in out.items():
            if name not in self._output_index:
                raise _unknown("output", name, self._output_names)
            if not wanted[self._output_index[name]]:
                raise InvalidArgument(f"output {name!r} has a buffer, but is not asked for")
            buffers[self._output_index[name]] = buffer
        return buffers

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


@cache
def _background(process: int) -> "Executor":
    """A forked child needs its own, since threads do not come with it."""
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and seldom needed

    return ThreadPoolExecutor(_RUNS_IN_BACKGROUND, "plait")


def _stop_byte(options: RunOptions) -> bytearray:
    """ONNX Runtime's own class has none, and is heeded only before the run."""
    if options.terminate:
        raise Fail("the run was cancelled")
    return getattr(options, "_stop", _NEVER_STOPPED)


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _unknown(role: str, name: object, known: list[str]) -> Error:
    from difflib import get_close_matches  # slow to import, and seldom needed

    if near := get_close_matches(str(name), known, 1):
        return InvalidArgument(f"the model has no {role} {name!r}; did you mean {near[0]!r}?")
    return InvalidArgument(f"the model has no {role} {name!r}; it has {_quoted(known) or 'none'}")
