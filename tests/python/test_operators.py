"""The plain kernels against ONNX Runtime and NumPy: old opsets, symbolic sizes, and attributes
drawn at random."""

import itertools
import random
from typing import Any

import numpy as np
import pytest

import plait
from support import (
    Array,
    assert_close,
    assert_like_oracle,
    model,
    normal,
    oracle_session,
    providers,
)

TRIALS = range(60)


def graph(body: str, feeds: dict[str, Array], opset: int, **constants: Any) -> bytes:
    """Every size of the inputs is symbolic, and the result `y` is a float of any shape."""
    inputs = ", ".join(
        f"float[{','.join(f'{name}{axis}' for axis in range(x.ndim))}] {name}"
        for name, x in feeds.items()
    )
    return model(f"({inputs}) => (float[] y) {{ {body} }}", opset, **constants)


def like_oracle(body: str, x: Array, opset: int = 21, **constants: Any) -> None:
    for pipeline in ("reference", "pipeline"):
        content = graph(body, {"x": x}, opset, **constants)
        assert_like_oracle(content, {"x": x}, 2e-5, pipeline=pipeline)


def computed(body: str, feeds: dict[str, Array], opset: int = 21, **constants: Any) -> Array:
    session = plait.InferenceSession(graph(body, feeds, opset, **constants), pipeline="reference")
    return np.asarray(session.run(None, feeds)[0])


def floats(*values: float) -> Array:
    return np.array(values, np.float32)


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (11, "y = Softmax(x)"),
        (11, "y = LogSoftmax<axis=-2>(x)"),
        (11, "y = Hardmax<axis=3>(x)"),
        (11, "u = Unsqueeze<axes=[0,-1]>(x)  y = Squeeze<axes=[0]>(u)"),
        (11, "a, y = Split<axis=1, split=[1,3]>(x)"),
        (13, "a, y = Split<axis=1>(x)"),
        (11, "y = ReduceSum<axes=[1,-1], keepdims=0>(x)"),
        (13, "y = ReduceL2<axes=[2]>(x)"),
        (17, "y = ReduceLogSumExp<axes=[0,2], keepdims=0>(x)"),
        (9, "y = Slice<starts=[1,-3], ends=[99,-1], axes=[1,3]>(x)"),
        (7, "y = Clip<min=-0.5>(x)"),
        (7, "y = Pad<pads=[0,0,1,2,0,0,2,1], value=1.5>(x)"),
        (9, "y, i = TopK<k=2, axis=1>(x)"),
        (7, "y = Dropout<ratio=0.5>(x)"),
        (13, "d, m = Dropout(x)  y = Cast<to=1>(m)"),
        (7, 'y = Upsample<mode="linear", scales=[1.0,1.0,2.0,1.5]>(x)'),
        (9, "y = Upsample(x, larger)"),
        (10, "y = Resize(x, smaller)"),
        (11, 'y = Resize<coordinate_transformation_mode="tf_half_pixel_for_nn">(x, none, larger)'),
        (7, "y = BatchNormalization<spatial=1>(x, four, four, four, four)"),
    ],
)
def test_an_old_form_means_what_it_did(opset: int, body: str) -> None:
    constants = {
        "larger": floats(1, 1, 2, 2.5),
        "smaller": floats(1, 1, 0.7, 0.6),
        "none": floats(),
        "four": floats(1, 2, 3, 4),
    }
    used = {name: value for name, value in constants.items() if name in body}
    like_oracle(body, normal(2, 4, 3, 5), opset, **used)


def test_group_normalization_once_had_a_scale_for_each_group() -> None:
    feeds, scale, bias = {"x": normal(2, 6, 5)}, normal(2), normal(2)
    body = "y = GroupNormalization<num_groups=2>(x, scale, bias)"
    new = computed(body, feeds, 21, scale=scale.repeat(3), bias=bias.repeat(3))
    assert_close(computed(body, feeds, 18, scale=scale, bias=bias), new)


def test_a_zero_beta_ignores_even_nan() -> None:
    x, w = normal(2, 3), normal(3, 4)
    assert_close(computed("y = Gemm<beta=0.0>(x, w, c)", {"x": x}, w=w, c=floats(np.nan)), x @ w)


@pytest.mark.parametrize("seed", TRIALS)
def test_slices(seed: int) -> None:
    r = random.Random(seed)
    bounds = [*range(-7, 8), 2**63 - 2, -(2**63)]
    starts, ends = r.choices(bounds, k=2), r.choices(bounds, k=2)
    axes, steps = r.sample([0, -2, 2], 2), r.choices([1, 2, 3, -1, -2], k=2)
    like_oracle("y = Slice(x, s, e, a, p)", normal(5, 1, 6), s=starts, e=ends, a=axes, p=steps)


@pytest.mark.parametrize("seed", TRIALS)
def test_pads(seed: int) -> None:
    r = random.Random(seed)
    x = normal(*r.choices(range(1, 5), k=3))
    mode, pads = r.choice(["constant", "edge", "reflect", "wrap"]), r.choices(range(7), k=6)
    want = np.pad(x, np.reshape(pads, (2, 3)).T, mode)  # type: ignore[call-overload]
    assert_close(computed(f'y = Pad<mode="{mode}">(x, p)', {"x": x}, p=pads), want, 0)


def window(r: random.Random, kernel: list[int]) -> str:
    strides = f"strides={r.choices([1, 2, 3], k=len(kernel))}"
    if r.random() < 0.25:
        return f'{strides}, auto_pad="{r.choice(["VALID", "SAME_UPPER", "SAME_LOWER"])}"'
    pads = [r.randrange(size) for size in 2 * kernel]
    return f"{strides}, pads={pads}, dilations={r.choices([1, 2], k=len(kernel))}"


@pytest.mark.parametrize("seed", TRIALS)
def test_convolutions(seed: int) -> None:
    r = random.Random(seed)
    kernel, groups = r.choices([3, 4], k=r.randint(1, 3)), r.randint(1, 3)
    inputs, outputs = r.choice([1, 3]), r.choice([1, 2, 67])
    x = normal(2, groups * inputs, *(r.randint(7, 10) for _ in kernel))
    op, sides = r.choice([("Conv", (outputs, inputs)), ("ConvTranspose", (inputs, outputs))])
    weight = normal(groups * sides[0], sides[1], *kernel) / 4
    body = f"y = {op}<group={groups}, {window(r, kernel)}>(x, w, b)"
    like_oracle(body, x, w=weight, b=normal(groups * outputs))


@pytest.mark.parametrize("seed", TRIALS)
def test_pools(seed: int) -> None:
    r = random.Random(seed)
    kernel = r.choices([3, 4], k=r.randint(1, 3))
    x = normal(2, 3, *(r.randint(7, 10) for _ in kernel))
    attrs = f"kernel_shape={kernel}, {window(r, kernel)}"
    attrs += "" if "auto_pad" in attrs else f", ceil_mode={r.randint(0, 1)}"
    counts_pads = r.randint(0, 1) and "ceil_mode=1" not in attrs
    like_oracle(f"y = AveragePool<{attrs}, count_include_pad={counts_pads:d}>(x)", x)
    plain = f"kernel_shape={kernel}, strides={kernel}, pads={[1] * 2 * len(kernel)}, ceil_mode=1"
    like_oracle(f"y = AveragePool<{plain}, count_include_pad=1>(x)", x)
    like_oracle(f"y = MaxPool<{attrs}>(x)", x)
    like_oracle(f"m, i = MaxPool<{attrs}, storage_order={seed % 2}>(x)  y = Cast<to=1>(i)", x)


@pytest.mark.parametrize("pipeline", ["reference", "pipeline"])
@pytest.mark.parametrize("declared", ["float[1,8,n,2]", "float[]"])
def test_a_dilated_average_is_refused_only_for_sizes_that_it_overhangs(
    declared: str, pipeline: str
) -> None:
    attrs = "kernel_shape=[2,1], dilations=[2,1], strides=[2,1], ceil_mode=1, count_include_pad=1"
    content = model(f"({declared} x) => (float[] y) {{ y = AveragePool<{attrs}>(x) }}", 22)
    session, x = plait.InferenceSession(content, pipeline=pipeline), normal(1, 8, 5, 2)
    assert_close(session.run(None, {"x": x})[0], (x[:, :, :3:2] + x[:, :, 2::2]) / 2, 1e-6)
    with pytest.raises(plait.Error, match="no agreed meaning"):
        session.run(None, {"x": normal(1, 8, 6, 2)})


@pytest.mark.parametrize("seed", TRIALS)
def test_resizes(seed: int) -> None:
    r = random.Random(seed)
    mode = r.choice(["nearest", "linear", "cubic"])
    transform = r.choice(["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"])
    rounding = r.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
    op = f"""Resize<mode="{mode}", nearest_mode="{rounding}",
                    coordinate_transformation_mode="{transform}">"""
    x = normal(2, 3, r.randint(4, 14), r.randint(4, 14))
    like_oracle(f"y = {op}(x, , , s)", x, s=[2, 3, r.randint(2, 30), r.randint(2, 30)])
    like_oracle(f"y = {op}(x, , s)", x, s=floats(1, 1, *r.choices([0.5, 0.7, 1.5, 2, 3], k=2)))


@pytest.mark.parametrize("seed", TRIALS)
def test_reductions(seed: int) -> None:
    r = random.Random(seed)
    x = normal(*r.sample([1, 2, 3, 17, 300], 4))
    perm, axes = r.sample(range(4), 4), r.sample(range(4), r.randint(1, 4))
    op = r.choice(["Sum", "Mean", "Max", "Min"])
    function = getattr(np, op.lower())
    body = f"t = Transpose<perm={perm}>(x)  y = Reduce{op}<keepdims=0>(t, a)"
    want = np.asarray(function(x.transpose(perm).astype(float), tuple(axes)), np.float32)
    for pipeline in ("reference", "pipeline"):
        session = plait.InferenceSession(graph(body, {"x": x}, 21, a=axes), pipeline=pipeline)
        assert_close(session.run(None, {"x": x})[0], want, 1e-4)


@pytest.mark.parametrize(
    "equation",
    [
        "ij",
        "ji",
        "iji->j",
        "ii",
        "ij,jk",
        "i,j->ji",
        "ij,ij->",
        "bhij,bhkj->bhik",
        "bijh,kjh->bik",
        "...ij,...jk->...ik",
        "i...j,jk",
        "ij,jk,kh->hi",
        "bij,k->j",
    ],
)
def test_einsum(equation: str) -> None:
    sizes = {"b": 2, "h": 3, "i": 4, "j": 5, "k": 6}
    terms = equation.split("->")[0].replace("...", "bh").split(",")
    feeds = {f"x{n}_": normal(*(sizes[c] for c in term)) for n, term in enumerate(terms)}
    got = computed(f'y = Einsum<equation="{equation}">({", ".join(feeds)})', feeds)
    assert_close(got, np.asarray(np.einsum(equation, *feeds.values())))


def test_einsum_broadcasts_what_it_sums() -> None:
    feeds = {"a": normal(2, 1, 3), "b": normal(3, 1, 4)}
    got = computed('y = Einsum<equation="ijk,jkl">(a, b)', feeds)
    assert_close(got, np.einsum("ijk,jkl", *feeds.values()))


def test_an_if_sees_outer_values_and_may_change_the_shape() -> None:
    content = model("""(float[N] x, bool c) => (float[M] y) { t = Neg(x)  i = If(c) <
        then_branch = a () => (float[M] p) { p = Concat<axis=0>(t, x) },
        else_branch = b () => (float[M] q) { q = Relu(t) } >  y = Exp(i) }""")
    session = plait.InferenceSession(content)
    for size, taken in [(3, True), (3, False), (5, True), (0, False)]:
        x = normal(size)
        want = np.exp(np.concatenate([-x, x]) if taken else np.maximum(-x, 0))
        assert_close(session.run(None, {"x": x, "c": np.array(taken)})[0], want)


@pytest.mark.parametrize(
    "step",
    [
        "Concat<axis=1>(t, t)",
        'Pad<mode="reflect">(t, pads)',
        'Resize<mode="linear">(t, , scales)',
        "Resize(t, , scales)",
        "DepthToSpace<blocksize=2>(t)",
    ],
)
def test_channels_that_come_last_stay_last_without_a_copy(step: str) -> None:
    feeds = {"x": normal(2, 5, 6, 8)}
    body = f"t = Transpose<perm=[0,3,1,2]>(x)  s = {step}  y = ReduceMax<keepdims=0>(s, one)"
    content = graph(
        body, feeds, 21, pads=[0, 0, 1, 2, 0, 0, 2, 1], scales=floats(1, 1, 2, 1.5), one=[1]
    )
    settings = {"pipeline.passes": "", "pipeline.kernels": "views ops"}
    session = assert_like_oracle(content, feeds, settings=settings)
    assert providers(session, feeds) == ["ops", "ops"]


@pytest.mark.parametrize("transform", ["half_pixel", "asymmetric"])
@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil"])
def test_nearest_breaks_exact_ties_as_it_is_told(transform: str, rounding: str) -> None:
    attrs = f'coordinate_transformation_mode="{transform}", nearest_mode="{rounding}"'
    text = f"(float[n] x, int64[1] size) => (float[m] y) {{ y = Resize<{attrs}>(x, , , size) }}"
    content = model(text)
    sessions = plait.InferenceSession(content), oracle_session(content)
    for n, size in itertools.product(range(2, 33), repeat=2):
        feeds = {"x": np.arange(n, dtype=np.float32), "size": np.array([size])}
        got, want = (session.run(None, feeds)[0].tolist() for session in sessions)
        assert got == want, (n, size)


def test_a_nan_is_not_above_a_threshold() -> None:
    assert computed("y = ThresholdedRelu(x)", {"x": floats(np.nan, 1, 2)}).tolist() == [0, 0, 2]


@pytest.mark.parametrize("op", ["SoftmaxCrossEntropyLoss", "NegativeLogLikelihoodLoss"])
@pytest.mark.parametrize("pipeline", ["reference", "pipeline"])
def test_too_few_labels_are_refused_when_their_number_is_open(op: str, pipeline: str) -> None:
    content = model(f"(float[n,3] x, int64[m] labels) => (float y) {{ y = {op}(x, labels) }}")
    session = plait.InferenceSession(content, pipeline=pipeline)
    with pytest.raises(plait.Error, match="labels"):
        session.run(None, {"x": normal(4, 3), "labels": np.array([1, 2])})


def test_a_stack_of_strings_is_not_scaled() -> None:
    text = "(string[2,3,4] a, string[4,5] b) => (string[] y) { y = Gemm<alpha=2.0>(a, b) }"
    with pytest.raises(plait.Error, match="string"):
        plait.InferenceSession(model(text, 29))
