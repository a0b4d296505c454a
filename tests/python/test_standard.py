"""The rarer operators of ONNX, on what its own cases leave out: odd sizes, empty and bad inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import plait
from contrib_nodes import Inputs, one_node
from support import Array, assert_close, model, normal, oracle


def ints(*numbers: Any) -> Array:
    return np.array(numbers, np.int64)


def floats(numbers: Any) -> Array:
    return np.array(numbers, np.float32)


def scalar(number: int) -> Array:
    return np.array(number, np.int64)


def node_model(
    op: str, inputs: Inputs, outputs: str, is_open: bool, opset: int = 29, **attrs: Any
) -> tuple[bytes, dict[str, Array]]:
    content, feeds = one_node(op, inputs, outputs, is_open, domain="", **attrs)
    parsed = onnx.load_from_string(content)
    parsed.opset_import[0].version = opset
    return parsed.SerializeToString(), feeds


def run(op: str, inputs: Inputs, outputs: str = "y", **attrs: Any) -> list[Array]:
    content, feeds = node_model(op, inputs, outputs, False, **attrs)
    return list(plait.InferenceSession(content).run(None, feeds))


def check(
    op: str, inputs: Inputs, outputs: str = "y", want: Sequence[Array] = (), **attrs: Any
) -> None:
    """The answers are those wanted, or ONNX's own evaluator's, with fixed and with open sizes."""
    for pipeline, is_open in (("pipeline", False), ("reference", True)):
        content, feeds = node_model(op, inputs, outputs, is_open, **attrs)
        want = want or [np.asarray(y) for y in ReferenceEvaluator(content).run(None, feeds)]
        got = plait.InferenceSession(content, pipeline=pipeline).run(None, feeds)
        for mine, other in zip(got, want, strict=True):
            assert_close(mine, other, 1e-11 if mine.dtype == np.float64 else 1e-4)


# ---- Random numbers

DRAWS = model(
    """(float[N] p, float[1,3] logits)
        => (float[N] normal, double[N] precise, float16[N] uniform, bool[N] coin, int32[1,N] die) {
        normal = RandomNormalLike<mean=1.0, scale=2.0, seed=7.0>(p)
        precise = RandomNormalLike<mean=1.0, scale=2.0, dtype=11>(p)
        uniform = RandomUniform<shape=[50001], dtype=10>()
        coin = Bernoulli<dtype=9>(p)
        die = Multinomial<sample_size=50001>(logits) }"""
)
ODDS = {"p": np.full(50001, 0.3, np.float32), "logits": floats([[100, -np.inf, 101]])}


def test_draws_have_their_distributions() -> None:
    single, double, uniform, coin, die = plait.InferenceSession(DRAWS).run(None, ODDS)
    for x in ((single - 1) / 2, (double - 1) / 2):
        below = [np.mean(x < z) for z in (-2, -1, 0, 1, 2)]
        assert below == pytest.approx([0.0228, 0.1587, 0.5, 0.8413, 0.9772], abs=0.007)
        assert abs(np.corrcoef(x[:-1:2] ** 2, x[1::2] ** 2)[0, 1]) < 0.03
    assert (uniform.min(), uniform.max()) == (0, 1 - 2**-11)
    assert np.mean(uniform < 0.25) == pytest.approx(0.25, abs=0.007)
    assert coin.mean() == pytest.approx(0.3, abs=0.007)
    assert set(die[0]) == {0, 2}
    assert np.mean(die == 2) == pytest.approx(0.731, abs=0.007)


def test_draws_follow_the_run_and_not_the_pipeline() -> None:
    tuned = plait.InferenceSession(DRAWS, threads=2)
    first, second = tuned.run(None, ODDS), tuned.run(None, ODDS)
    plain = plait.InferenceSession(DRAWS, pipeline="reference", threads=1).run(None, ODDS)
    for a, b, c in zip(first, second, plain, strict=True):
        assert np.array_equal(a, c)
        assert not np.array_equal(a, b)


def test_draws_follow_the_seed_attribute() -> None:
    a, b, c = (run("RandomNormal", [], shape=[9], seed=seed)[0] for seed in (1.0, 1.0, 1.5))
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


# ---- Signals


@pytest.mark.parametrize("length", [1, 2, 7, 60, 31 * 9, 37, 2 * 101, 1024])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dft_takes_any_length(length: int, dtype: Any) -> None:
    real, complex_ = normal(2, length, 1, dtype=dtype), normal(length + 3, 2, 2, dtype=dtype)
    check("DFT", [real], onesided=1)
    check("DFT", [complex_, scalar(length), scalar(0)], inverse=1)
    check("DFT", [complex_[:4], scalar(length), scalar(-3)], inverse=1, onesided=1)


def test_stft_takes_frames_of_real_and_complex_signals() -> None:
    x, window = normal(2, 53, 1), normal(20)
    check("STFT", [x, scalar(5), window])
    check("STFT", [x[..., 0], scalar(5), window], want=run("STFT", [x, scalar(5), window]))
    check("STFT", [normal(1, 9, 2), scalar(2**40), None, scalar(7)], onesided=0)
    check("STFT", [normal(1, 9, 2), scalar(2), normal(4)])
    assert not run("STFT", [x, scalar(5), window])[0][:, :, [0, 10], 1].any()


# ---- Images


def check_batch(op: str, inputs: list[Array], **attrs: Any) -> None:
    """Also with an empty batch. An input has one if it has several axes, and the first is 5."""
    check(op, inputs, **attrs)
    none = [x[:0] if x.ndim > 1 and len(x) == 5 else x for x in inputs]
    check(op, none, want=[run(op, inputs, **attrs)[0][:0]], **attrs)


def test_images_are_warped() -> None:
    check("AffineGrid", [normal(2, 3, 4), ints(2, 1, 2, 5, 3)], align_corners=1)
    check_batch("CenterCropPad", [normal(5, 5, 4), ints(7, 2)], axes=[-1, 1])
    steps = {"strides": [2, 1], "pads": [1, 0, 2, 1], "dilations": [1, 2]}
    check_batch("Col2Im", [normal(5, 12, 12), ints(5, 6), ints(2, 3)], **steps)
    weight, offsets, mask = normal(6, 2, 2, 3), 2 * normal(5, 24, 4, 3), normal(5, 12, 4, 3)
    inputs = [normal(5, 4, 5, 6), weight, offsets, normal(6), mask]
    check_batch("DeformConv", inputs, group=2, offset_group=2, **steps)
    inputs = [normal(5, 2, 3), np.arange(30).reshape(5, 2, 3) * 2]
    check_batch("MaxUnpool", inputs, kernel_shape=[3], strides=[2], pads=[1, 0])


def test_max_roi_pool_agrees_with_onnx_runtime() -> None:
    corners = 9 * normal(40, 4) + 6
    inputs = [normal(2, 3, 9, 7), floats(np.column_stack([np.arange(40) % 2, corners]))]
    attrs: dict[str, Any] = {"pooled_shape": [3, 2], "spatial_scale": 0.5, "opset": 13}
    want = oracle(*node_model("MaxRoiPool", inputs, "y", False, **attrs))
    check("MaxRoiPool", inputs, want=want, **attrs)


# ---- Others


@pytest.mark.parametrize("steps", [5, 1, 0])
def test_states_are_carried(steps: int) -> None:
    inputs = [normal(2, 3, steps), normal(3, 1, 3), normal(3), normal(2, 3, 4)]
    check("CausalConvWithState", inputs, "y state", dilation=2, activation="silu")
    check("CausalConvWithState", [inputs[0], normal(3, 1, 9)], "y state", dilation=2)
    q, k, v, decay, beta = (normal(2, steps, width) / 2 for width in (12, 6, 134, 6, 1))
    inputs = [q, k, v, normal(2, 2, 3, 67), decay, beta]
    check("LinearAttention", inputs, "y state all", q_num_heads=4, kv_num_heads=2)
    check("TensorScatter", [normal(2, 5, 3), normal(2, steps, 3), ints(-1, 13)], mode="circular")
    check("ReverseSequence", [normal(steps, 2, 3), ints(steps, 0)])


@pytest.mark.parametrize("rows", [7, 0])
def test_each_row_meets_the_experts_it_chose(rows: int) -> None:
    choices = np.arange(rows * 2).reshape(rows, 2) % 3
    check("GroupedMatMul", [normal(rows, 5), normal(4, 6, 5), choices, normal(4, 6)], transB=1)


def test_det_pivots_and_overflows_only_if_the_whole_does() -> None:
    check("Det", [normal(2, 3, 7, 7, dtype=np.float64)])
    check("Det", [floats([[[0, 2], [3, 0]], [[1, 2], [2, 4]]])], want=[floats([-6, 0])])
    check("Det", [np.diag([1e200, 1e200, 1e-200, 1e-200])], want=[np.array(1.0)])
    check("Det", [normal(2, 0, 0)], want=[np.ones(2, np.float32)])


def test_log_cum_sum_exp_keeps_special_values() -> None:
    x = floats([-np.inf, -np.inf, 1000, 1000, np.inf, np.inf, np.nan, 0])
    want = floats([-np.inf, -np.inf, 1000, 1000.6931, np.inf, np.inf, np.nan, np.nan])
    check("LogCumSumExp", [x], want=[want])


@pytest.mark.parametrize("is_sorted", [0, 1])
def test_unique_finds_elements_and_slices(is_sorted: int) -> None:
    x, outputs = normal(2, 30, 1).astype(np.int8), "y first inverse counts"
    check("Unique", [x], outputs, sorted=is_sorted)
    check("Unique", [x], outputs, sorted=is_sorted, axis=-2)
    check("Unique", [np.array(["b", "", "é", "b"], object)], outputs, sorted=is_sorted)
    check("Unique", [normal(0)], outputs, sorted=is_sorted)


@pytest.mark.parametrize("word", [onnx.TensorProto.UINT8, onnx.TensorProto.UINT32])
def test_groups_of_63_bits_are_packed_and_unpacked(word: int) -> None:
    codes = np.abs(30 * normal(50, 2)).astype(np.uint8) % 7
    coding: dict[str, Any] = {"radix": 7, "group_size": 22, "axis": 0}
    check("Pack", [codes], output_type=word, **coding)
    (words,) = run("Pack", [codes], output_type=word, **coding)
    check("Unpack", [words, scalar(50)], want=[codes], **coding)


def test_a_scattered_mean_does_not_overflow() -> None:
    for top in (np.int64(-(2**63)), np.uint64(2**64 - 1), np.float64(1e308)):
        full = np.full(2, top)
        check("ScatterElements", [full, ints(0, 0), full], want=[full], reduction="mean")


def test_a_cache_is_updated_in_place() -> None:
    content = model(
        """(float[1,4096,4] x, float[1,1,4] row) => (float[1,4096,4] y) {
            cache = Neg(x)  later = TensorScatter(cache, row)  y = Exp(later) }""",
        24,
    )
    feeds = {"x": normal(1, 4096, 4), "row": normal(1, 1, 4)}
    session = plait.InferenceSession(content)
    want = np.exp(np.concatenate([feeds["row"], -feeds["x"][:, 1:]], 1))
    assert_close(session.run(None, feeds)[0], want)
    assert session.plan(feeds)["arena_bytes"] < 2 * feeds["x"].nbytes


MEL = [scalar(8), scalar(16), scalar(8000), floats(0), floats(9e3)]


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "cause"),
    [
        ("RandomUniformLike", [ints(1)], {}, "cannot draw numbers of dtype int64"),
        ("Multinomial", [normal(1, 0)], {}, "no classes"),
        ("DFT", [normal(4, 3)], {}, "must have size 1, or 2"),
        ("DFT", [normal(4, 2), scalar(0)], {}, "must be positive"),
        ("STFT", [normal(1, 4, 1), scalar(1), normal(5)], {}, "longer than the signal"),
        ("MelWeightMatrix", MEL, {}, "do not lie in the spectrum"),
        ("Col2Im", [normal(1, 4, 5), ints(3, 3), ints(2, 2)], {}, "must have the shape"),
        ("MaxRoiPool", [normal(1, 1, 2, 2), normal(1, 5) + 9], {"pooled_shape": [1, 1]}, "batch"),
        ("ReverseSequence", [normal(2, 1), ints(3)], {}, "length 3 is out of range"),
        ("TensorScatter", [normal(1, 3, 1), normal(1, 2, 1), ints(2)], {}, "do not fit"),
        (
            "GroupedMatMul",
            [normal(1, 1), normal(2, 1, 1), ints([2])],
            {},
            "index 2 is out of range",
        ),
        ("Pack", [np.array([8], np.uint8)], {"bits": 3}, "code 8 is not below 8"),
        ("Unpack", [np.array([8], np.uint8), scalar(3)], {"bits": 3}, "words for 3 codes"),
    ],
)
def test_bad_inputs_are_refused(op: str, inputs: Inputs, attrs: dict[str, Any], cause: str) -> None:
    with pytest.raises(plait.Error, match=cause):
        run(op, inputs, **attrs)
