"""From a session's arguments to a loaded model, at first and again."""

import os
from collections.abc import Mapping
from typing import TypeAlias

from plait._core import Error, Model
from plait._errors import Fail, of_load
from plait._options import (
    GraphOptimizationLevel,
    SessionOptions,
    current_seed,
    is_muted,
    unheeded,
    warn,
)
from plait._providers import CPU, CUDA, Wishes, before_cpu, cuda_settings

ModelSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview


class Loader:
    """Remembers how a model is loaded, and from which state of its files."""

    def __init__(
        self,
        source: ModelSource,
        options: SessionOptions,
        pipeline: str | os.PathLike[str] | None,
        threads: int | None,
        settings: Mapping[str, object] | None,
    ) -> None:
        path = path_of(source)
        self._path = path and os.path.abspath(c_text(path))
        self._stamps = {self._path: _stamp(self._path)} if self._path else {}
        self._options = options
        self._pipeline = pipeline
        if pipeline and {"/", "."} & set(os.fspath(pipeline)):  # and so not a shipped one's name
            self._pipeline = os.path.abspath(pipeline)
        self._threads = options.intra_op_num_threads if threads is None else threads
        sizes = [f"{_escaped(name)}={size}" for name, size in options._sizes.items()]
        self._settings = {**({"onnx.sizes": sizes} if sizes else {}), **(settings or {})}
        self._seed = current_seed()
        self._gpu_settings: Mapping[str, object] | None = None

    def load(self, source: ModelSource, wishes: Wishes, unused: list[str]) -> Model:
        """On the first provider that works. One warning names those passed over, `unused`, and the
        options that are not heeded."""
        unused = unused + unheeded(self._options)
        model, gpu_settings = None, None
        for name in before_cpu(wishes):
            if name != CUDA:
                unused.append(f"{name} (Plait has {CUDA} and {CPU})")
                continue
            try:
                gpu_settings = cuda_settings(wishes[name])
                model = self._open(source, gpu_settings)
                break
            except Error as error:
                if self._options._entries.get("session.disable_cpu_ep_fallback") == "1":
                    raise
                unused.append(f"{name} ({error})")
        if not model:
            model, gpu_settings = self._open(source, None), None
        self._gpu_settings = gpu_settings
        self._stamps = {path: _stamp(path) for path in model.paths()} | self._stamps
        if unused:
            warn(f"Plait does not use {', '.join(unused)}", self._options.log_severity_level)
        return model

    def load_overriding(self, first: Model, names: frozenset[str]) -> Model:
        """With these initializers as inputs."""
        override = {"onnx.override": [_escaped(name) for name in names]}
        return self._open(self.source_of(first), self._gpu_settings, override)

    def source_of(self, model: Model) -> ModelSource:
        if not self._path:
            return model.content()
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                changed = f"{os.fsdecode(path)} has changed since the model was loaded"
                raise Fail(f"{changed}, so that cannot be loaded again")
        return os.fsdecode(self._path)

    def _open(
        self,
        source: ModelSource,
        gpu_settings: Mapping[str, object] | None,
        further: Mapping[str, object] | None = None,
    ) -> Model:
        pipeline = self._pipeline or self._implied_pipeline(gpu_settings is not None)
        settings = {**(gpu_settings or {}), **self._settings, **(further or {})}
        arguments = load_arguments(source, pipeline, self._threads, settings)
        try:
            model = Model(*arguments)
        except Error as error:
            raise of_load(error, arguments[0]) from None
        model.set_up(self._seed, is_muted(self._options.log_severity_level))
        return model

    def _implied_pipeline(self, is_on_gpu: bool) -> str | None:
        """$PLAIT_PIPELINE outranks the options, so that it can steer an unchanged program."""
        if os.environ.get("PLAIT_PIPELINE"):
            return None
        if is_on_gpu:
            return "gpu"
        level = int(self._options.graph_optimization_level)
        return "unoptimised" if level == GraphOptimizationLevel.ORT_DISABLE_ALL else None


def _stamp(path: bytes) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def save_as_read(model: Model, path: str) -> None:
    """For a program that will load its `optimized_model_filepath` later."""
    try:
        model.copy_to(c_text(path))
    except Error as error:
        raise Fail(str(error)) from None


def path_of(source: ModelSource) -> str | None:
    return None if isinstance(source, bytes | bytearray | memoryview) else os.fspath(source)


def _escaped(name: str) -> str:
    return "".join(f"%{byte:02X}" for byte in os.fsencode(name))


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
