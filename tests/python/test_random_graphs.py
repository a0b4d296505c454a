"""Random graphs give the reference pipeline's answers, under the default one and its shuffles.

For a longer search, name the seeds: PLAIT_SEEDS=1000:9000 pytest tests/python/test_random_graphs.py
"""

from __future__ import annotations

import configparser
import os
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import pytest

import plait
from random_graphs import Graph, Value
from random_steps import random_graph
from support import ROOT, Array

Trials = list[dict[str, Array]]
Options = dict[str, Any]

SEEDS = range(*map(int, os.environ.get("PLAIT_SEEDS", "0:150").split(":")))
TOLERANCE = {"float32": 1e-4, "float64": 1e-6}

shipped = configparser.ConfigParser(inline_comment_prefixes=";#", interpolation=None)
shipped.read(ROOT / "conf/pipeline.ini")
PASSES = shipped["pipeline"]["passes"].split()
PLAN_PASSES = [name for name in PASSES if name in ("memory", "bulk")]


def shuffled_passes(seed: int) -> str:
    """With some dropped and some repeated."""
    draw = random.Random(seed)
    middle = [name for name in PASSES[1:] if name not in PLAN_PASSES]
    middle = [name for name in middle for _ in range(draw.choice((0, 1, 1, 1, 2)))]
    draw.shuffle(middle)
    return " ".join(PASSES[:1] + middle + (PLAN_PASSES if draw.random() < 0.8 else []))


def mismatch(value: Value, got: Array, want: Array) -> str | None:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"{value.name} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
    if not value.is_float:
        same = got == want
    elif value.exact:
        same = (got == want) & (np.signbit(got) == np.signbit(want)) | np.isnan(got) & np.isnan(
            want
        )
    else:
        tolerance = TOLERANCE[value.dtype]
        same = np.isclose(got, want, tolerance, tolerance * min(value.scale, 1e3), equal_nan=True)
    if same.all():
        return None
    at = np.argmin(same)
    return f"{value.name}[{at}] is {got.flat[at]}, not {want.flat[at]}; {np.sum(~same)} differ"


def fault(
    model: onnx.ModelProto, outputs: list[Value], trials: Trials, options: Options
) -> str | None:
    reference = plait.InferenceSession(model.SerializeToString(), pipeline="reference", threads=1)
    answers = [reference.run(None, feeds) for feeds in trials]
    try:
        session = plait.InferenceSession(model.SerializeToString(), pipeline="pipeline", **options)
        for trial, (feeds, wanted) in enumerate(zip(trials, answers, strict=True)):
            for problem in filter(None, map(mismatch, outputs, session.run(None, feeds), wanted)):
                return f"run {trial}: {problem}"
    except plait.Error as error:
        return str(error)
    return None


def smallest_report(g: Graph, trials: Trials, options: Options) -> str:
    """The first value that is wrong on its own, with what it is computed from."""
    for outputs in ([value] for value in g.values):
        if problem := fault(g.model(outputs), outputs, trials, options):
            return f"{problem}\n{onnx.printer.to_text(g.model(outputs).graph)}"
    return onnx.printer.to_text(g.model().graph)


def variants(g: Graph, seed: int) -> Iterator[tuple[Trials, Options]]:
    """Each is some runs of one session. Winograd may spread a NaN, so it meets none."""
    plain = [g.feeds(special=False, grow=run > 1) for run in range(4)]
    special = [g.feeds(special=True) for _ in range(2)]
    strict = {"conv.winograd": "false"}
    shuffled = strict | {"pipeline.passes": shuffled_passes(seed)}
    yield plain, {"threads": 3 if seed % 8 == 0 else 2}
    yield special, {"threads": 1, "settings": strict}
    yield plain[:1] + special, {"threads": 1, "settings": shuffled}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_gives_the_reference_answers(seed: int) -> None:
    g = random_graph(seed)
    for trials, options in variants(g, seed):
        problem = fault(g.model(), g.outputs, trials, options)
        assert not problem, f"{options}: {problem}\n{smallest_report(g, trials, options)}"
