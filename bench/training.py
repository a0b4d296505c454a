"""Training beside PyTorch eager: forward plus backward, and a whole step of AdamW.

Both sides train the model as it was exported, which is in inference mode.
"""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import zoo
from bench.command import command_timer
from bench.contest import TOLERANCE, Effort, contest, take_turns
from bench.contestant import Arrays, Engine, started

Feeds = dict[str, NDArray[Any]]

RATE = 1e-6  # so that a few hundred steps on one batch leave the numbers ordinary


def _with_first_loss(step: Callable[[], float]) -> Callable[[], Arrays]:
    """Engines take different numbers of steps, so only their first losses can be compared."""
    first: Arrays = []

    def run() -> Arrays:
        loss = step()
        if not first:
            first.append(np.array([loss]))
        return first

    return run


class PlaitStep(Engine):
    def open(self, path: str, feeds: Feeds) -> Callable[[], Arrays]:
        plait = importlib.import_module("plait")
        options = {"pipeline": self.pipeline, "threads": self.threads, "settings": self.settings}
        trainer = plait.Trainer(path, plait.AdamW(RATE), "mse", **options)
        target = np.zeros_like(trainer.run(None, feeds)[0])
        return _with_first_loss(lambda: trainer.step(feeds, target))


@dataclass(frozen=True)
class Eager(Engine):
    model: str = ""
    steps: bool = False

    def open(self, path: str, feeds: Feeds) -> Callable[[], Arrays]:
        torch, export = map(importlib.import_module, ("torch", "bench.export"))
        torch.set_num_threads(self.threads)
        module = export.Positional(export.seeded(self.model).module, list(feeds)).eval()
        inputs = [torch.from_numpy(array) for array in feeds.values()]
        optimizer = torch.optim.AdamW(module.parameters(), RATE)

        def step() -> float:
            optimizer.zero_grad()
            output = module(*inputs)
            loss = output.square().mean() if self.steps else output.sum()
            loss.backward()
            if self.steps:
                optimizer.step()
            return float(loss.item())

        return _with_first_loss(step)


@dataclass
class Result:
    plait_ms: float
    pytorch_ms: float
    speedup: float


def time_gradients(name: str, folder: Path, ours: Engine, effort: Effort) -> Result:
    words = (folder / "model.onnx", "--input", folder / "inputs.npz", "--wrt", "weights")
    with started(Eager("pytorch", "torch", ours.threads, model=name), folder) as peer:
        timers = [command_timer(ours, *words), peer.median_ms]
        take_turns(timers, Effort(1, effort.seconds, 1))
        own, theirs = take_turns(timers, effort)
    return Result(*(float(np.median(times)) for times in (own, theirs, theirs / own)))


def time_step(name: str, folder: Path, ours: Engine, effort: Effort) -> Result:
    peer = Eager("pytorch", "torch", ours.threads, model=name, steps=True)
    own, theirs = contest([PlaitStep(**vars(ours)), peer], folder, effort)
    if theirs.error > TOLERANCE:
        raise ValueError(f"the first losses differ by {theirs.error:.0e}")
    return Result(own.ms, theirs.ms, theirs.slowdown)


TASKS = {"forward and backward": time_gradients, "step of AdamW": time_step}


def compare(
    models: Sequence[str], batches: Sequence[int], ours: Engine, effort: Effort
) -> tuple[dict[str, dict[str, Result]], int]:
    """Prints and returns the figures, by task and model, with the number of faults."""
    folders = {zoo.exported(name, batch): name for batch in batches for name in models}
    table: dict[str, dict[str, Result]] = {task: {} for task in TASKS}
    print(f"{'model':28}{'':22} plait ms  pytorch ms  speedup")
    for folder, name in folders.items():
        for task, measure in TASKS.items():
            try:
                got = table[task][folder.name] = measure(name, folder, ours, effort)
                figures = f"{got.plait_ms:9.2f}{got.pytorch_ms:12.2f}{got.speedup:9.2f}"
            except Exception as error:  # each library has classes of its own
                figures = f"FAILED: {error}"
            print(f"{folder.name:28}{task:22}{figures}", flush=True)
    for task, results in table.items():
        if speedups := [result.speedup for result in results.values()]:
            print(
                f"{task}: {geometric_mean(speedups):.2f} times as fast in the geometric mean "
                f"({min(speedups):.2f} to {max(speedups):.2f})"
            )
    return table, sum(len(folders) - len(results) for results in table.values())
