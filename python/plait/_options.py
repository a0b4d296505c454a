"""ONNX Runtime's options: of a session, of a run, and of the process."""

import copy
import enum
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from plait._errors import Unsupported

# ---- The process

_WARNING = 2  # the severities are verbose, info, warning, error and fatal


class _Process:
    severity = _WARNING
    seed = 0


def set_default_logger_severity(severity: int) -> None:
    """From 3 (errors) up, sessions that are made later give no warnings."""
    if not 0 <= severity <= 4:
        raise RuntimeError(f"the severity is {severity}, but must be from 0 to 4")
    _Process.severity = severity


def set_default_logger_verbosity(verbosity: int) -> None:
    """Does nothing: Plait has warnings, and no log."""


def set_seed(seed: int) -> None:
    """Seeds the random operators of sessions that are made later. The numbers are Plait's own."""
    _Process.seed = (2 * seed + 1) * 0x9E3779B97F4A7C15 % 2**64


def current_seed() -> int:
    return _Process.seed


def disable_telemetry_events() -> None:
    """Does nothing: Plait has no telemetry."""


def enable_telemetry_events() -> None:
    """Does nothing: Plait has no telemetry."""


def is_muted(severity: int = -1) -> bool:
    return (_Process.severity if severity < 0 else severity) > _WARNING


def warn(message: str, severity: int = -1) -> None:
    """A warning that names the nearest line outside this package."""
    if is_muted(severity):
        return
    package = os.path.dirname(__file__)
    frame, level = sys._getframe(), 1
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == package:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


# ---- A session


class GraphOptimizationLevel(enum.IntEnum):
    """ORT_DISABLE_ALL selects the pipeline `unoptimised`, and every other level the default."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Either way, the pipeline decides which steps run side by side."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    """Whichever is set, the pipeline decides the order of the steps."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


# The config entries that, set to "1", change a result or write a file in ONNX Runtime. The others
# tune its threads, allocators and rewrites.
_ENTRIES_WITH_EFFECTS = (
    "ep.context_enable",
    "optimization.enable_gelu_approximation",
    "session.set_denormal_as_zero",
    "session.strict_shape_type_inference",
)


@dataclass(slots=True)
class SessionOptions:
    """ONNX Runtime's options for a session. An object of its own class is accepted too.

    Plait heeds `intra_op_num_threads`, `graph_optimization_level`, `log_severity_level` and
    `optimized_model_filepath`, which receives the model as it was read. The rest are accepted, with
    one warning for those that would have changed a result or written a file.
    """

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    optimized_model_filepath: str = ""
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _sizes: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _providers: dict[str, dict[str, str]] = field(default_factory=dict, init=False, repr=False)
    _unheeded: list[str] = field(default_factory=list, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Records an entry. With session.disable_cpu_ep_fallback, a missing GPU is an error."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """An entry that was added."""
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes a named size of the inputs. With all fixed, a model is compiled as it loads."""
        self._sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Accepted with a warning: the size stays free."""
        self._unheeded.append(f"the size of {denotation} (it stays free)")

    def add_provider(self, name: str, options: Mapping[str, str]) -> None:
        """Adds to the providers of a session that is not given any."""
        self._providers[name] = dict(options)

    def has_providers(self) -> bool:
        """Whether `add_provider` has been called."""
        return bool(self._providers)

    def register_custom_ops_library(self, path: str) -> None:
        """Accepted with a warning: further operators come from Plait's own plugins."""
        self._unheeded.append(f"the operators in {path} (they need a plugin)")

    def add_initializer(self, name: str, value: object) -> None:
        """Refused, since the model's own weight would give other results."""
        raise Unsupported(
            f"{name!r} cannot be replaced at the load; `run` takes overridable initializers"
        )

    def add_external_initializers(self, names: Sequence[str], values: Sequence[object]) -> None:
        """Refused, as `add_initializer` is."""
        for name, value in zip(names, values, strict=True):
            self.add_initializer(name, value)


def own_copy(options: Any) -> SessionOptions:
    """From None, Plait's options or ONNX Runtime's, which does not show its overrides of sizes."""
    if options is None:
        return SessionOptions()
    if isinstance(options, SessionOptions):
        return copy.deepcopy(options)
    names = [one.name for one in fields(SessionOptions) if one.init]
    return SessionOptions(**{n: getattr(options, n) for n in names if hasattr(options, n)})


def unheeded(options: SessionOptions) -> list[str]:
    """What would have changed ONNX Runtime's behaviour, and does not change Plait's."""
    entries = [key for key in _ENTRIES_WITH_EFFECTS if options._entries.get(key) == "1"]
    profiling = ["enable_profiling (see `plait bench --profile`)"] * options.enable_profiling
    return profiling + entries + options._unheeded


def _entry(entries: Mapping[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"no entry {key!r} has been added")
    return entries[key]


# ---- A run


class RunOptions:
    """ONNX Runtime's options for a run. Only `terminate` changes anything."""

    def __init__(self) -> None:
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._entries: dict[str, str] = {}
        self._stop = bytearray(1)  # a run reads it without the GIL

    @property
    def terminate(self) -> bool:
        """While it is True, runs with these options fail. Another thread may set it to end them."""
        return bool(self._stop[0])

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._stop[0] = bool(value)

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Records an entry."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        """An entry that was added."""
        return _entry(self._entries, key)
