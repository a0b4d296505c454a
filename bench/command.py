"""Timing with `plait bench`, for what Python cannot ask for: bare gradients, and graphs as text."""

import json
import subprocess
from pathlib import Path

from bench.contest import Timer
from bench.contestant import Engine

PROGRAM = Path(__file__).parents[1] / "build" / "cli" / "plait"


def command_timer(engine: Engine, *words: object) -> Timer:
    """`words` are the model and any further flags."""
    command = [PROGRAM, "bench", *words, "--json", "--threads", engine.threads]
    command += ["--pipeline", engine.pipeline] if engine.pipeline else []
    command += [f"--set={key}={value}" for key, value in engine.settings.items()]

    def median_ms(seconds: float) -> float:
        whole = [*map(str, command), f"--seconds={seconds}"]
        done = subprocess.run(whole, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(done.stderr.strip())
        return float(json.loads(done.stdout)["median_ms"])

    return median_ms
