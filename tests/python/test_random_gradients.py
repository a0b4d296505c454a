"""Random graphs get the reference pipeline's gradients, under the training one and its shuffles.

For a longer search: PLAIT_SEEDS=1000:9000 pytest tests/python/test_random_gradients.py
"""

from __future__ import annotations

import configparser
import os
import random
from pathlib import Path

import numpy as np
import onnx
import pytest

from random_graphs import Graph, Value, tensor_type
from random_steps import is_real, random_graph
from support import ROOT, Array, command

SEEDS = range(*map(int, os.environ.get("PLAIT_SEEDS", "0:24").split(":")))

shipped = configparser.ConfigParser(inline_comment_prefixes=";#", interpolation=None)
shipped.read(ROOT / "conf/train.ini")
PLAN_PASSES = ["memory", "bulk"]
GRAPH_PASSES = sorted(set(shipped["pipeline"]["passes"].split()) - {"grad", *PLAN_PASSES})


def shuffled_passes(draw: random.Random) -> str:
    """With `grad` anywhere, and the others dropped or repeated."""
    middle = ["grad", *(name for name in GRAPH_PASSES for _ in range(draw.choice((0, 1, 1, 2))))]
    draw.shuffle(middle)
    return " ".join(["infer", *middle, *(PLAN_PASSES if draw.random() < 0.8 else [])])


def add_loss(g: Graph) -> Value | None:
    """The outputs are weighted by inputs, since the sum of a softmax or a norm is flat."""
    loss = None
    for y in filter(is_real, g.outputs):
        terms = g.node("Mul", y, g.input(y.dtype, y.shape))
        total = g.node("ReduceSum", terms, shape=(), keepdims=0)
        total = g.node("Cast", total, dtype="float64", to=tensor_type("float64"))
        loss = g.node("Add", loss, total) if loss else total
    return loss


def wanted_names(g: Graph, model: onnx.ModelProto, draw: random.Random) -> list[str]:
    """Some of the inputs and the weights. Gradients of half floats are too coarse to compare."""
    floats = [tensor_type("float32"), tensor_type("float64")]
    sizes = {name for node in model.graph.node if node.op_type == "Resize" for name in node.input}
    names = [value.name for value in g.inputs if is_real(value)]
    names += [
        w.name for w in model.graph.initializer if w.data_type in floats and w.name not in sizes
    ]
    share = draw.choice((0.3, 0.7, 1))
    return [name for name in names if draw.random() < share] or names[:1]


def gradients(wrt: list[str], *options: str) -> dict[str, Array]:
    files = ("model.onnx", "--input", "inputs.npz", "--output", "out.npz")
    command("grad", *files, "--wrt", ",".join(wrt), *options)
    return dict(np.load("out.npz"))


def mismatch(got: dict[str, Array], want: dict[str, Array], tolerance: float) -> str | None:
    """A gradient that is zero but for rounding is measured against the others."""
    finite = {name: np.isfinite(array) for name, array in want.items()}
    sizes = {name: np.abs(want[name][finite[name]]).max(initial=0) for name in want}
    for name, array in want.items():
        assert (got[name].dtype, got[name].shape) == (array.dtype, array.shape)
        error = np.abs(got[name][finite[name]] - array[finite[name]]).max(initial=0)
        if not error <= tolerance * (sizes[name] + 0.01 * max(1, *sizes.values())):
            return f"the gradient of {name} is off by {error}, and its largest is {sizes[name]}"
    return None


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_gets_the_reference_gradients(seed: int, folder: Path) -> None:
    g, draw = random_graph(seed), random.Random(seed)
    while not (any(map(is_real, g.inputs)) and (loss := add_loss(g))):
        g = random_graph(draw.randrange(2**32))
    model = g.model([loss])
    onnx.save(model, "model.onnx")
    wrt = wanted_names(g, model, draw)
    has_halves = any(value.dtype == "float16" for value in g.values)
    orders = [[], ["--set", f"pipeline.passes={shuffled_passes(draw)}"]]

    # A Relu may flip where its input is 0 but for rounding. A real fault shows on new numbers too.
    first = g.feeds(special=False)
    for _ in range(3):
        feeds = {name: g.array(array.dtype.name, array.shape) for name, array in first.items()}
        np.savez("inputs.npz", allow_pickle=False, **feeds)
        want = gradients(wrt, "--pipeline", "reference")
        problems = [
            (order, mismatch(gradients(wrt, *order), want, 1e-2 if has_halves else 5e-4))
            for order in orders
        ]
        orders = [order for order, problem in problems if problem]
        if not orders:
            return
    pytest.fail(f"{wrt} {problems}\n{onnx.printer.to_text(model.graph)[-5000:]}")
