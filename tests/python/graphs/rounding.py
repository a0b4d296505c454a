"""How far a right answer may lie from the reference's.

An *exact* value must have the same bits under every pipeline. Sums and transcendental functions
are not exact, nor is what follows them. Such a value may be off by a few roundings of its own; or,
failing that, by a few times what it moves when every rounded node before it is shaken by a few
roundings. So the tolerance is the graph's own conditioning.

That holds only for continuous functions, so what jumps, or has a pole, reads only exact values.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

import plait
from graphs.values import FLOATS, Array, Node, Value, arrays_in, make_model, name_of

# A few roundings, as a share of a number's size. Half floats compute in float32, and round once.
GRAIN = {"float64": 2.0**-46, "float32": 2.0**-19, "float16": 2.0**-10, "bfloat16": 2.0**-7}
SHAKES = 48  # the most that are tried
SPREAD = 4  # how many times the largest move that they cause is allowed


def operators(names: str) -> frozenset[str]:
    return frozenset(names.replace("ms.", "com.microsoft.").split())


# They round at most once, as IEEE 754 says, and may read any value.
EXACT = operators("""
    Abs Add Cast CastLike CenterCropPad Clip Compress Concat ConcatFromSequence ConstantOfShape
    DepthToSpace DequantizeLinear Dropout Expand Flatten Gather GatherElements GatherND Identity If
    Loop Max Min Mul Neg OneHot Optional OptionalGetElement Pad Relu Reshape ReverseSequence Scan
    SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceMap Slice
    SpaceToDepth Split SplitToSequence Squeeze Sub TensorScatter Tile Transpose Trilu Unsqueeze
    Where Div Reciprocal Sqrt BitCast Ceil Floor Round Sign Hardmax TopK Unique Mod
    DynamicQuantizeLinear QuantizeLinear ms.DequantizeLinear ms.GatherND ms.Trilu
""")
# Their results depend on no rounding of their inputs.
BLIND = operators("EyeLike IsNaN OptionalHasElement SequenceLength Shape Size")
JUMPING = operators("""
    Acos Acosh Asin Atanh BitCast Ceil DynamicQuantizeLinear Floor Hardmax Log Log1p Mod Reciprocal
    ReduceLogSum Round Shrink Sign Tan ThresholdedRelu TopK Unique ms.DynamicQuantizeMatMul
""")
# They are taken to read large numbers, such as a mask, without harm.
MASKED = operators("Softmax Attention")


def admits(node: Node) -> bool:
    """Whether the node's results can be compared."""
    if node.op in JUMPING and not all(x.exact for x in node.inputs):
        return False
    if not all(map(may_be_read, node.inputs)):
        return False
    return node.op in EXACT or node.op in MASKED or all(x.is_tame for x in node.inputs)


def rounds(node: Node) -> bool:
    return node.op not in EXACT or not all(y.exact for x in node.nested for y in x.outputs)


def is_exact(node: Node, dtype: str) -> bool:
    """Whether a result of this dtype is."""
    if node.op in BLIND:
        return True
    return all(x.exact for x in node.inputs) and not (dtype in FLOATS and rounds(node))


def may_be_read(value: Value) -> bool:
    """Levels that are rounded from inexact floats may jump, and so can only be outputs."""
    return value.exact or value.is_float


def session_of(node: Node) -> plait.InferenceSession:
    content = make_model([node.proto], node.inputs, node.proto.output).SerializeToString()
    return plait.InferenceSession(content, pipeline="reference", threads=1)


# ---- Shaking


def wide(array: Array) -> Array:
    return np.asarray(array, np.float64)


def typical_size(arrays: Iterable[Array]) -> float:
    """The largest root mean square among them, without what overflows or stands for a mask."""
    ordinary = [x[abs(x) < 1e4] for x in map(wide, arrays)]
    return max((float(np.sqrt(x @ x / x.size)) for x in ordinary if x.size), default=0.0)


def grain_of(nodes: Iterable[Node]) -> float:
    """That of the coarsest floats among the nodes."""
    grains = [0.0]
    for node in nodes:
        grains += [GRAIN.get(x.dtype, 0) for x in (*node.inputs, *node.outputs)]
        grains.append(grain_of(node.nested))
    return max(grains)


def sizing(nodes: Iterable[Node]) -> set[str]:
    """The inputs that may be floats and yet decide a size, and so must not be shaken."""
    first = {"Range": 0, "Resize": 2, "Upsample": 1}
    return {name for n in nodes if n.op in first for name in n.proto.input[first[n.op] :]}


def shaken(sample: Any, grain: float, floor: float, noise: np.random.Generator) -> Any:
    """Each float moves by a grain of its size and the floor: all up, all down, or at random."""
    if isinstance(sample, list):
        return [shaken(item, grain, floor, noise) for item in sample]
    if sample is None or name_of(sample.dtype) not in FLOATS:
        return sample
    x = wide(sample)
    signs = noise.choice((-1, 1), x.shape if noise.random() < 0.7 else ())
    moved = x + signs * grain * (abs(x) + floor)
    return np.where(np.isfinite(moved.astype(sample.dtype)), moved, x).astype(sample.dtype)


class Shaker:
    """Runs the inexact nodes of a graph on `reference`, with errors like those of rounding."""

    def __init__(self, nodes: Sequence[Node], run: int) -> None:
        inexact = [node for node in nodes if not all(y.exact for y in node.outputs)]
        self.sessions = {node: session_of(node) for node in inexact}
        self.run, self.noise = run, np.random.default_rng(0)

    def __call__(self) -> Mapping[str, Any]:
        moved: dict[str, Any] = {}
        for node, session in self.sessions.items():
            feeds = {x.name: moved.get(x.name, x.samples[self.run]) for x in node.inputs}
            floats = [a for x in node.inputs if x.is_float for a in arrays_in(feeds[x.name])]
            feeds = {x.name: feeds[x.name] for x in node.inputs if not x.is_constant}
            grain = grain_of([node])
            if rounds(node):
                for name in [name for name in feeds if name not in sizing([node])]:
                    feeds[name] = shaken(feeds[name], grain, 0, self.noise)
            for y, sample in zip(node.outputs, session.run(None, feeds), strict=True):
                if y.is_float and not y.exact:
                    floor = typical_size(floats + arrays_in(sample)) if rounds(node) else 0
                    moved[y.name] = shaken(sample, grain, floor, self.noise)
                elif not y.exact:
                    moved[y.name] = sample
        return moved


# ---- Comparing


def unlike_bits(got: Array, want: Array) -> Array:
    """All NaNs are alike."""
    if "float" not in name_of(want.dtype):
        return np.asarray(got != want)
    a, b = wide(got), wide(want)
    return np.asarray(((a != b) | (np.signbit(a) != np.signbit(b))) & ~(np.isnan(a) & np.isnan(b)))


def distance(got: Array, want: Array) -> Array:
    """It is infinite between numbers of which one is not finite, unless they are alike."""
    a, b = wide(got), wide(want)
    gap = np.where((a == b) | np.isnan(a) & np.isnan(b), 0, abs(a - b))
    return np.where(np.isnan(gap), np.inf, gap)


def own_error(want: Array, grain: float) -> Array:
    return np.where(np.isfinite(wide(want)), grain * (abs(wide(want)) + typical_size([want])), 0)
