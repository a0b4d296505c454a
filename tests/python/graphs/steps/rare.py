"""Strings, signals, boxes, determinants, optimisers, and operators that ONNX has withdrawn."""

from typing import Any

from graphs.graph import AXES, Graph, fixed, step
from graphs.values import FLOATS


@step(1, "StringConcat StringSplit StringNormalizer RegexFullMatch TfIdfVectorizer")
def text(g: Graph, op: str) -> None:
    x = g.pick(["object"], [1] if op in ("StringNormalizer", "TfIdfVectorizer") else AXES[:6])
    if op == "StringConcat":
        g.node(op, x, g.partner("object", x.shape))
    elif op == "StringSplit":
        g.nodes(op, [x], 2, delimiter=g.maybe(","), maxsplit=g.maybe(1))
    elif op == "StringNormalizer":
        g.node(op, x, case_change_action=g.choose("LOWER", "UPPER"), stopwords=g.maybe(["a"]))
    elif op == "RegexFullMatch":
        g.node(op, x, pattern=g.choose("a.*", "[0-9.-]+", ""))
    else:
        pool: Any = {"pool_strings": ["a", "b", "a", "b"], "ngram_counts": [0, 2]}
        lengths: Any = {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": g.flag()}
        g.node(op, x, mode="TF", ngram_indexes=[0, 1, 2], **pool, **lengths)


@step(0.6, "DFT STFT")
def fourier(g: Graph, op: str) -> None:
    parts, length = g.choose(1, 2), g.choose(8, 15, 37, 64)
    x = g.weight(g.choose(*FLOATS), (g.batch(), length, parts))
    onesided = int(parts == 1 and g.flag())
    if op == "DFT":
        size, inverse = g.maybe(g.given(g.choose(4, 12))), int(not onesided and g.flag())
        g.node(op, x, size, g.given(1), onesided=onesided, inverse=inverse)
    else:
        taper = g.maybe(g.weight(x.dtype, (6,)))
        g.node(op, x, g.given(g.choose(1, 4)), taper, g.given(6), onesided=onesided)


@step(0.2, "BlackmanWindow HammingWindow HannWindow MelWeightMatrix")
def taper(g: Graph, op: str) -> None:
    if op == "MelWeightMatrix":
        g.node(
            op, *map(g.given, (4, 32, 512)), g.constant(0, "float32"), g.constant(256, "float32")
        )
    else:
        g.node(op, g.given(g.choose(2, 9, 16)), periodic=g.flag())


@step(0.2, "NonMaxSuppression")
def boxes(g: Graph, op: str) -> None:
    batch, count = g.batch(), g.length()
    corners, scores = (
        g.operand("float32", (batch, count, 4)),
        g.operand("float32", (batch, 2, count)),
    )
    g.node(op, corners, scores, g.ints(3), g.given([0.3], "float32"), center_point_box=g.flag())


@step(0.2, "Det")
def determinant(g: Graph, op: str) -> None:
    g.node(op, g.weight(g.choose(*FLOATS), (g.batch(), *[g.choose(1, 2, 5)] * 2)))


@step(0.3, " ".join(f"ai.onnx.preview.training.{op}" for op in ("Adagrad", "Adam", "Momentum")))
def optimiser(g: Graph, op: str) -> None:
    x = g.pick(["float32"])
    states = [g.positive(x.dtype, x.shape) for _ in range(2 if op.endswith("Adam") else 1)]
    inputs = [g.given(0.1, x.dtype), g.given(g.choose(0, 3)), x, g.like(x.dtype, x.shape), *states]
    more: Any = {"alpha": 0.9, "beta": 0.5, "mode": "nesterov"} if "Momentum" in op else {}
    g.nodes(op, inputs, 1 + len(states), norm_coefficient=0.1, **more)


@step(0.4, "Affine ScaledTanh ParametricSoftplus ImageScaler Crop DynamicSlice ConstantFill")
def withdrawn(g: Graph, op: str) -> None:
    """Early versions of ONNX had these, and old models still do."""
    x = g.pick(FLOATS, [4])
    if op == "ImageScaler":
        g.node(op, x, scale=0.5, bias=g.array("float64", (fixed(x.shape[1]),)).tolist())
    elif op == "Crop":
        g.node(op, x, border=[g.flag() for _ in range(4)])
    elif op == "DynamicSlice":
        g.node(op, x, g.ints(g.flag()), g.ints(g.choose(2, -1)), g.ints(g.axis(x)))
    elif op == "ConstantFill":
        g.node(op, g.shape_of(x.shape), input_as_shape=1, value=1.5)
    else:
        g.node(op, x, alpha=0.5, beta=1.5)
