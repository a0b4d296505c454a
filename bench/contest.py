"""Times several engines on one model, in turns, and checks that they agree."""

import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.contestant import Arrays, Engine, started

TOLERANCE = 1e-4
SETTLE_SECONDS = 0.15  # for the last engine's threads to stop spinning


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float  # for each engine in each round
    starts: int


@dataclass
class Score:
    """Of one engine. `slowdown` and `error` compare it with the first of the contest."""

    ms: float
    slowdown: float
    start_ms: float
    peak_mb: float
    error: float

    @property
    def agrees(self) -> bool:
        return self.error <= TOLERANCE


def disagreement(ours: Arrays, theirs: Arrays) -> float:
    """The largest difference in any output, as a share of that output's largest finite value."""
    worst = 0.0
    for a, b in zip(ours, theirs, strict=True):
        finite = np.isfinite(b)
        if (a.shape, a.dtype) != (b.shape, b.dtype) or not np.isfinite(a[finite]).all():
            return np.inf
        if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
            return np.inf
        got, want = a[finite].astype(float), b[finite].astype(float)
        scale = np.abs(want).max(initial=np.finfo(np.float32).tiny)
        worst = max(worst, float(np.abs(got - want).max(initial=0) / scale))
    return worst


Timer = Callable[[float], float]
"""Runs something for so many seconds, and gives its median time in milliseconds."""


def take_turns(timers: Sequence[Timer], effort: Effort) -> NDArray[np.float64]:
    """Each timer's result in each round. Another goes first each time."""
    times = np.empty((len(timers), effort.rounds))
    for round_ in range(effort.rounds):
        for turn in np.roll(np.arange(len(timers)), round_).tolist():
            times[turn, round_] = timers[turn](effort.seconds)
            time.sleep(SETTLE_SECONDS)
    return times


def _start_ms(engine: Engine, folder: Path) -> float:
    with started(engine, folder) as contestant:
        return contestant.start_ms


def _answers(engine: Engine, folder: Path) -> Arrays:
    with started(engine, folder) as contestant:
        return contestant.answers()


def contest(engines: Sequence[Engine], folder: Path, effort: Effort) -> list[Score]:
    """A machine's speed drifts, so a slowdown is the median of ratios taken within each round.

    A model that amplifies rounding has a copy in `folder`/compared, whose answers count instead."""
    starts = [[_start_ms(engine, folder) for _ in range(effort.starts - 1)] for engine in engines]
    with ExitStack() as stack:
        field = []
        for engine in engines:
            field.append(stack.enter_context(started(engine, folder)))
            field[-1].median_ms(2 * effort.seconds)
            time.sleep(SETTLE_SECONDS)

        times = take_turns([contestant.median_ms for contestant in field], effort)
        compared = folder / "compared"
        answers = [
            _answers(engine, compared) if compared.is_dir() else contestant.answers()
            for engine, contestant in zip(engines, field, strict=True)
        ]
        return [
            Score(
                ms=float(np.median(own)),
                slowdown=float(np.median(own / times[0])),
                start_ms=statistics.median([contestant.start_ms, *earlier]),
                peak_mb=contestant.peak_mb(),
                error=disagreement(answers[0], answer),
            )
            for contestant, own, earlier, answer in zip(field, times, starts, answers, strict=True)
        ]
