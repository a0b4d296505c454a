"""A case is a random graph under one pipeline, forward or backward."""

from __future__ import annotations

import configparser
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import onnx
from onnx import helper

import plait
from graphs import rounding
from graphs.graph import Graph, UnfitError
from graphs.values import Node, Value, ancestry, arrays_in, make_model, tensor_type

Answers = Mapping[str, Any]  # by name

# A limit: an operator that is only an expansion is refused if it needs a rank that is not known.
NEEDS_A_RANK = re.compile(r"no provider in .kernels. runs it on .*\d\[\.\.\.\]")

PLAN_PASSES = ["memory", "bulk"]
SWITCHES = """
    attention.skip_masked conv.chains conv.depthwise conv.heads conv.pools conv.tails fuser_cpu.rows
    gemm.epilogue gemm.merge gemm.narrow_weights gemm.pack_weights memory.add memory.concat
    memory.in_place memory.reorder quant.tails sparse.rows
"""
OPTIONS: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(SWITCHES.split(), (False,)),
    "bulk.max_forward": (1, 3),
    "fuser_cpu.max_nodes": (1, 2, 5),
    "infer.rounds": (0,),
    "mkldnn.cache": (0, 1),
    "simplify.fold_megabytes": (0,),
    "simplify.skip": ("fold", "expansion", "dead_code", "no_op", "half_in_float", "known_ranks"),
}


@dataclass(frozen=True)
class Case:
    outputs: tuple[Value, ...]
    runs: tuple[int, ...]
    pipeline: str = "pipeline"
    threads: int = 1
    settings: Mapping[str, Any] = field(default_factory=dict)
    unused: tuple[Value, ...] = ()  # are computed for nothing
    cuts: tuple[Value, ...] = ()  # are fed instead of computed
    open_sizes: tuple[int, ...] = ()  # are declared as symbols
    is_strided: bool = False  # the feeds change their layouts, and each run comes twice
    wrt: tuple[Value, ...] = ()  # if any, the answers are the gradients of the one output

    @cached_property
    def parts(self) -> tuple[list[Node], list[Value]]:
        return ancestry(self.outputs + self.unused + self.wrt, self.cuts)

    @cached_property
    def model(self) -> onnx.ModelProto:
        nodes, sources = self.parts
        protos, names = [node.proto for node in nodes], [y.name for y in self.outputs]
        if self.wrt:
            xs, y, domain = [x.name for x in self.wrt], names[0], "ai.onnx.preview.training"
            names = [f"d{name}" for name in xs]
            protos.append(helper.make_node("Gradient", xs, names, domain=domain, xs=xs, y=y))
        return make_model(protos, sources, names, self.open_sizes)

    def feeds(self, run: int) -> dict[str, Any]:
        return {x.name: x.samples[run] for x in self.parts[1] if not x.is_constant}

    def session(self) -> plait.InferenceSession:
        options: Any = {"threads": self.threads, "settings": self.settings}
        content = self.model.SerializeToString()
        return plait.InferenceSession(content, pipeline=self.pipeline, **options)

    def fault(self) -> str | None:
        """What is wrong, if anything."""
        try:
            oracle = Backward(self) if self.wrt else Forward(self)
        except plait.Error as error:
            is_allowed = "gradient" in str(error) or NEEDS_A_RANK.search(str(error))
            return None if is_allowed else f"reference refused: {error}"
        try:
            session = self.session()
            layouts = Random(0)
            for run in self.runs * (1 + self.is_strided):
                feeds = self.feeds(run)
                lent = {
                    name: copied(x, layouts.randrange(4) * self.is_strided)
                    for name, x in feeds.items()
                }
                got = session.run(None, lent)
                for name, x in feeds.items():
                    if isinstance(x, np.ndarray) and x.tobytes() != lent[name].tobytes():
                        return f"run {run} wrote to its input {name}"
                if problem := oracle.objection(run, got):
                    return f"run {run}: {problem}"
        except plait.Error as error:
            return None if NEEDS_A_RANK.search(str(error)) else f"refused: {error}"
        return None


def copied(sample: Any, layout: int) -> Any:
    """Row-major, channels-last, column-major, or that with the first axis backwards."""
    if not isinstance(sample, np.ndarray):
        return sample
    if layout == 0 or sample.ndim == 0:
        return sample.copy()
    if layout == 1 and sample.ndim > 1:
        return np.moveaxis(np.moveaxis(sample, 1, -1).copy(), -1, 1)
    return sample.T.copy().T if layout == 2 else np.flip(np.flip(sample, 0).T.copy().T, 0)


def mismatch(name: str, got: Any, want: Any, grain: float, shake: Callable[[], Answers]) -> str:
    """Says how a value is wrong. With a grain of -1 it is exact."""
    types = [[f"{x.dtype}{list(x.shape)}" for x in arrays_in(s)] for s in (got, want)]
    if types[0] != types[1]:
        return f"{name} is {types[0]}, not {types[1]}"
    for item, (a, b) in enumerate(zip(arrays_in(got), arrays_in(want), strict=True)):
        if a.tobytes() == b.tobytes():
            continue
        if grain < 0:
            wrong = rounding.unlike_bits(a, b)
        else:
            excess = rounding.distance(a, b) - rounding.own_error(b, grain)
            wrong = excess > 0
            for _ in range(rounding.SHAKES):
                if wrong.any():
                    move = rounding.distance(arrays_in(shake()[name])[item], b)
                    wrong &= excess > rounding.SPREAD * move
        if wrong.any():
            at = np.argmax(wrong)
            return f"{name}[{at}] is {a.flat[at]!r}, not {b.flat[at]!r}; {wrong.sum()} of {b.size}"
    return ""


class Forward:
    """The oracle is each node's own run on `reference`."""

    def __init__(self, case: Case) -> None:
        self.case = case

    def objection(self, run: int, got: list[Any]) -> str:
        shaker = cache(lambda: rounding.Shaker(self.case.parts[0], run))
        for y, sample in zip(self.case.outputs, got, strict=True):
            grain = -1 if y.exact else rounding.GRAIN.get(y.dtype, 0)
            if problem := mismatch(y.name, sample, y.samples[run], grain, lambda: shaker()()):
                return problem
        return ""


class Backward:
    """The oracle is the whole graph on `reference`, whose floats are shaken where they come in."""

    def __init__(self, case: Case) -> None:
        self.case, self.noise = case, np.random.default_rng(0)
        self.grain = 4 * max(rounding.grain_of(case.parts[0]), rounding.GRAIN["float32"])
        self.names = [output.name for output in case.model.graph.output]
        self.session = replace(case, pipeline="reference", threads=1, settings={}).session()
        self.wanted = {run: self.session.run(None, case.feeds(run)) for run in case.runs}

    def shake(self, run: int) -> Answers:
        feeds, kept = self.case.feeds(run), rounding.sizing(self.case.parts[0])
        for name in [name for name in feeds if name not in kept]:
            feeds[name] = rounding.shaken(feeds[name], self.grain, 0, self.noise)
        return dict(zip(self.names, self.session.run(None, feeds), strict=True))

    def objection(self, run: int, got: list[Any]) -> str:
        """A gradient may be 0 but for the rounding of its terms, which are like the others."""
        wanted = self.wanted[run]
        if not all(np.isfinite(rounding.wide(x)).all() for x in wanted):
            return ""
        floor = self.grain * max(1, rounding.typical_size(wanted))
        for name, a, b in zip(self.names, got, wanted, strict=True):
            if (a.dtype, a.shape) == (b.dtype, b.shape):
                a = np.where(rounding.distance(a, b) <= floor, b, a)
            if problem := mismatch(name, a, b, self.grain, lambda: self.shake(run)):
                return problem
        return ""


# ---- Drawing cases


@cache
def shipped(pipeline: str, key: str) -> list[str]:
    parser = configparser.ConfigParser(inline_comment_prefixes=";#", interpolation=None)
    parser.read(Path(__file__).parents[3] / f"conf/{pipeline}.ini")
    return parser["pipeline"][key].split()


def shuffled(g: Graph, case: Case) -> Case:
    """With passes dropped, moved and repeated, providers dropped, and options changed."""
    passes = shipped(case.pipeline, "passes")[1:]
    passes = [name for name in passes if name not in (*PLAN_PASSES, "grad")]
    if g.chance(0.7):
        passes = [name for name in passes for _ in range(g.choose(0, 1, 1, 1, 2))]
        g.random.shuffle(passes)
    if case.wrt:
        passes.insert(g.random.randint(0, len(passes)), "grad")
    passes = ["infer", *passes, *PLAN_PASSES[: g.choose(0, 1, 2, 2, 2, 2)]]
    kernels = [k for k in shipped(case.pipeline, "kernels") if k == "ops" or g.chance(0.85)]
    settings = {"pipeline.passes": " ".join(passes), "pipeline.kernels": " ".join(kernels)}
    for key, options in OPTIONS.items():
        if key.partition(".")[0] in passes and g.chance(0.08):
            settings[key] = g.choose(*options)
    settings |= {k: v for k, v in case.settings.items() if k.partition(".")[0] in passes + kernels}
    return replace(case, settings=settings, threads=g.choose(1, 1, 1, 2, 3, 5))


def is_finite(nodes: list[Node]) -> bool:
    floats = {x for node in nodes for x in (*node.inputs, *node.outputs) if x.is_float}
    arrays = (a for x in floats for sample in x.samples for a in arrays_in(sample))
    return all(np.isfinite(a).all() for a in arrays)


def magnifies(node: Node) -> bool:
    """A huge factor would scale up the roundings within a backward pass, which nothing shakes."""
    if node.op == "Div":  # whose two gradients cancel if its operands have a source in common
        above, below = (set(ancestry([node.inputs[i]], ())[1]) for i in (0, -1))
        is_tiny = any((abs(rounding.wide(x)) < 1 / 300).any() for x in node.inputs[-1].samples)
        return is_tiny and bool(above & below)
    return node.op == "Mul" and not all(x.is_tame for x in node.inputs)


def backward(g: Graph, case: Case) -> Case | None:
    """The loss weighs the outputs by inputs, since the sum of a softmax or a norm is flat."""
    loss = None
    try:
        for y in case.outputs:
            if y.kind == "tensor" and y.is_float and y.is_tame:
                total = g.node(
                    "ReduceSum", g.node("Mul", y, g.operand(y.dtype, y.shape)), keepdims=0
                )
                total = g.node("Cast", total, to=tensor_type("float64"))
                loss = g.node("Add", loss, total) if loss else total
    except UnfitError:
        return None
    if not loss:
        return None
    nodes, sources = ancestry([loss], ())
    if any(map(magnifies, nodes)):
        return None
    floats = [x for x in sources if x.kind == "tensor" and x.is_float]
    share = g.choose(0.3, 0.7, 1)
    wrt = tuple(x for x in floats if g.chance(share)) or (floats[0],)
    for x in wrt:
        x.is_constant = False
    return replace(case, outputs=(loss,), unused=(), wrt=wrt, pipeline="train")


def cases_of(g: Graph) -> Iterator[Case]:
    read = {x for y in g.results if y.node for x in y.node.inputs}
    outputs = [y for y in g.results[:-1] if g.chance(0.04 if y in read else 0.9)] + g.results[-1:]
    case = Case(
        outputs=tuple(outputs),
        runs=(*g.runs, *g.choose((), (), (0,))),
        threads=g.choose(1, 1, 2, 2, 3),
        settings={"fuser_cpu.compiler": "cc" if g.chance(0.004) else "tcc"},
        unused=tuple(y for y in g.results if y not in read and y not in outputs),
        open_sizes=tuple(n for n in (0, 1, 2, 3, 4, 8, 16) if g.chance(0.06)),
        is_strided=g.chance(0.2),
    )
    nodes = case.parts[0]
    finite = is_finite(nodes + [inner for node in nodes for inner in node.nested])
    if not finite or any("QuantizeLinear" in node.op for node in nodes):
        # Winograd's method may spread a NaN, and its errors may reach a tie between levels.
        case = replace(case, settings={**case.settings, "conv.winograd": False})
    yield case
    yield shuffled(g, case)
    if g.chance(0.1):
        yield replace(case, pipeline="reference", settings={})
    if finite and not g.has_specials and g.chance(0.3) and (gradients := backward(g, case)):
        yield shuffled(g, gradients) if g.chance(0.5) else gradients
