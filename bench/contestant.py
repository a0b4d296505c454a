"""One engine with one model, in a process of its own.

That gives each a cold start and a peak memory of its own, and keeps their thread pools apart.
"""

import importlib
import multiprocessing
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]


@dataclass(frozen=True)
class Engine:
    """`library` is plait, onnxruntime or openvino. The last two fields are for Plait."""

    label: str
    library: str
    threads: int
    pipeline: str | None = None
    settings: Mapping[str, str] = field(default_factory=dict)

    def open(self, path: str, feeds: dict[str, NDArray[Any]]) -> Callable[[], Arrays]:
        """Each library with its own defaults, but for the thread count and float32."""
        library = importlib.import_module(self.library)
        if self.library == "openvino":
            hints = {"INFERENCE_NUM_THREADS": self.threads, "INFERENCE_PRECISION_HINT": "f32"}
            compiled = library.compile_model(path, "CPU", hints)
            return lambda: list(compiled(feeds).values())
        options = library.SessionOptions()
        options.intra_op_num_threads = self.threads
        own = {"pipeline": self.pipeline, "settings": self.settings}
        session = library.InferenceSession(
            path, options, ["CPUExecutionProvider"], **(own if self.library == "plait" else {})
        )
        return lambda: session.run(None, feeds)


def _status_mb(key: str) -> float:
    found = re.findall(rf"{key}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[0]) * 1024 / 1e6


class _Worker:
    """The state of the contestant's process."""

    run: Callable[[], Arrays]
    idle_mb: float

    @classmethod
    def start(cls, engine: Engine, folder: Path, cache: str) -> float:
        os.environ["XDG_CACHE_HOME"] = cache
        importlib.import_module(engine.library)
        feeds = dict(np.load(folder / "inputs.npz"))
        cls.idle_mb = _status_mb("VmRSS")
        began = time.perf_counter()
        cls.run = engine.open(str(folder / "model.onnx"), feeds)
        cls.run()
        return 1e3 * (time.perf_counter() - began)

    @classmethod
    def median_ms(cls, seconds: float) -> float:
        ticks = [time.perf_counter()]
        while len(ticks) <= 3 or ticks[-1] - ticks[0] < seconds:
            cls.run()
            ticks.append(time.perf_counter())
        return 1e3 * float(statistics.median(np.diff(ticks)))

    @classmethod
    def answers(cls) -> Arrays:
        return cls.run()

    @classmethod
    def peak_mb(cls) -> float:
        return _status_mb("VmHWM") - cls.idle_mb


@dataclass
class Contestant:
    """What an engine raises is raised here. If it crashes, that is a BrokenProcessPool."""

    process: ProcessPoolExecutor
    start_ms: float
    """From the file to the first answer, with the library imported and no kernel cached on disk."""

    def median_ms(self, seconds: float) -> float:
        return self.process.submit(_Worker.median_ms, seconds).result()

    def answers(self) -> Arrays:
        return self.process.submit(_Worker.answers).result()

    def peak_mb(self) -> float:
        """The most that was resident, over what the process held before the load."""
        return self.process.submit(_Worker.peak_mb).result()


@contextmanager
def started(engine: Engine, folder: Path) -> Iterator[Contestant]:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        yield Contestant(process, process.submit(_Worker.start, engine, folder, cache).result())
