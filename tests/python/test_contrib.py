"""ONNX Runtime's pointwise operators, normalisations and fused products."""

from typing import Any

import numpy as np
import pytest
from numpy.typing import DTypeLike

import plait
from contrib_nodes import check, int32, run, theirs
from support import Array, normal

both_widths = pytest.mark.parametrize("dtype", [np.float32, np.float16])


def gelu(x: Array) -> Array:
    return theirs("Gelu", [x])[0]


@both_widths
def test_gelus(dtype: DTypeLike) -> None:
    x, bias = normal(2, 3, 8, dtype=dtype), normal(8, dtype=dtype)
    check("Gelu", [x])
    check("BiasGelu", [x, bias])
    check("FastGelu", [x])
    check("FastGelu", [x, bias])
    check("QuickGelu", [x])
    check("QuickGelu", [x], alpha=-0.5)


def test_the_biased_operators_of_diffusion_models() -> None:
    x, bias, skip = normal(2, 3, 8), normal(8), normal(2, 3, 8)
    check("BiasAdd", [x, bias, skip], want=[x + bias + skip])
    values, gates = np.split(x + bias, 2, -1)
    check("BiasSplitGelu", [x, bias], want=[values * gelu(gates.copy())])


@both_widths
@pytest.mark.parametrize("skip", [(2, 3, 8), (1, 3, 8), (3, 8)])
def test_skip_normalisations(dtype: DTypeLike, skip: tuple[int, ...]) -> None:
    x = [normal(2, 3, 8, dtype=dtype), normal(*skip, dtype=dtype)]
    scale, shift, bias = normal(3, 8, dtype=dtype)
    check("SkipLayerNormalization", [*x, scale])
    check("SkipLayerNormalization", [*x, scale, None, bias], "y _ _ sum", epsilon=0.1)
    check("SkipLayerNormalization", [*x, scale, shift, bias], "y mean factor sum")
    check("SkipSimplifiedLayerNormalization", [*x, scale], epsilon=0.1)
    check("SkipSimplifiedLayerNormalization", [*x, scale, bias], "y mean factor sum")


@both_widths
def test_normalisations_in_the_default_domain_at_an_old_opset(dtype: DTypeLike) -> None:
    x, scale, shift = normal(2, 3, 8, dtype=dtype), *normal(2, 3, 8, dtype=dtype)
    check("SimplifiedLayerNormalization", [x, scale[0]], domain="")
    check("SimplifiedLayerNormalization", [x, scale], "y factor", domain="", axis=1, epsilon=0.1)
    check("LayerNormalization", [x, scale, shift], "y mean factor", domain="", axis=1)


def test_embed_layer_normalization() -> None:
    words, segments = int32([[1, 5, 2], [9, 0, 0]]), int32([[0, 0, 1], [1, 0, 1]])
    word_table, position_table, segment_table = normal(10, 8), normal(6, 8), normal(2, 8)
    affine, mask = normal(2, 8), int32([[1, 1, 1], [1, 0, 0]])
    op, full = (
        "EmbedLayerNormalization",
        [words, segments, word_table, position_table, segment_table],
    )
    check(op, [*full, *affine, mask], "y lengths sum")
    check(op, [words, None, word_table, position_table, None, *affine], "y lengths", epsilon=0.1)
    check(op, [*full, *affine, None, int32([[5, 1, 3]])], "y lengths")
    with pytest.raises(plait.Error, match="10"):
        run(op, [words + 1, *full[1:], *affine])


def group_norm(x: Array, scale: Array, shift: Array) -> Array:
    """In two groups, with the channels last."""
    groups = x.reshape(len(x), -1, 2, x.shape[-1] // 2)
    centred = groups - groups.mean((1, 3), keepdims=True)
    standard = centred / np.sqrt(centred.var((1, 3), keepdims=True) + 1e-5)
    return np.asarray(standard.reshape(x.shape) * scale + shift, np.float32)


def test_group_norms() -> None:
    x, (scale, shift, bias) = normal(2, 3, 5, 6), normal(3, 6)
    y = group_norm(x, scale, shift)
    check("GroupNorm", [x, scale, shift], want=[y / (1 + np.exp(-y))], groups=2, activation=1)
    first, want = x.transpose(0, 3, 1, 2).copy(), [y.transpose(0, 3, 1, 2)]
    check("GroupNorm", [first, scale, shift], want=want, groups=2, activation=0, channels_last=0)
    for skip in normal(2, 3, 5, 6), normal(2, 6):
        total = x + bias + (skip if skip.ndim == 4 else skip[:, None, None])
        want = [group_norm(total, scale, shift), total]
        check("SkipGroupNorm", [x, scale, shift, skip, bias], "y s", want, groups=2, activation=0)


@pytest.mark.parametrize(
    ("a", "b", "attrs"),
    [
        ((2, 3, 4), (4, 5), {"alpha": 0.5}),
        ((2, 4, 3), (2, 5, 4), {"transA": 1, "transB": 1}),
        ((4,), (5, 4), {"transA": 1, "transB": 1}),
        ((3, 2, 6, 4), (2, 6, 4, 5), {"transBatchA": 1}),
        ((4, 2, 3), (5, 2, 4), {"transBatchA": 1, "transA": 1, "transBatchB": 1, "transB": 1}),
    ],
)
def test_fused_matmul(a: tuple[int, ...], b: tuple[int, ...], attrs: dict[str, Any]) -> None:
    check("FusedMatMul", [normal(*a), normal(*b)], **attrs)


def test_fused_gemm_does_not_read_an_addend_that_it_scales_by_0() -> None:
    a, b, c = normal(3, 4), normal(4, 5), np.full(5, np.nan, np.float32)
    check("FusedGemm", [a, b, c], want=[np.tanh(a @ b)], beta=0.0, activation="Tanh")


def test_fused_gemm() -> None:
    a, b, c = normal(3, 4), normal(5, 4), normal(5)
    check("FusedGemm", [a, b], transB=1, activation="Relu")
    check("FusedGemm", [a, b, c], transB=1, alpha=2.0, activation="LeakyRelu", activation_alpha=0.3)
    attrs: dict[str, Any] = {"activation_alpha": 0.3, "activation_gamma": 2.0}
    check("FusedGemm", [a, b, c], transB=1, beta=0.5, activation="Selu", **attrs)


@pytest.mark.parametrize(
    "attrs",
    [
        {"activation": "Relu"},
        {"activation": "Tanh"},
        {"activation": "LeakyRelu", "activation_params": [0.3]},
        {"activation": "Clip", "activation_params": [-1.0, 2.0]},
        {"activation": "HardSigmoid", "activation_params": [0.3, 0.4]},
    ],
)
def test_fused_conv(attrs: dict[str, Any]) -> None:
    x, w = normal(2, 4, 5, 6), normal(6, 2, 3, 3)
    check("FusedConv", [x, w], group=2, strides=[2, 1], **attrs)
    check("FusedConv", [x, w, normal(6), normal(2, 6, 5, 6)], group=2, pads=[1] * 4, **attrs)


def test_nhwc_conv() -> None:
    x, w, bias = normal(2, 4, 5, 6), normal(7, 4, 3, 2), normal(7)
    (y,) = theirs("Conv", [x, w, bias], domain="", strides=[2, 1])
    x, w, y = (np.moveaxis(z, 1, -1).copy() for z in (x, w, y))
    check("NhwcConv", [x, w, bias], want=[y], strides=[2, 1])


@both_widths
@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embedding(dtype: DTypeLike, interleaved: int) -> None:
    tables, positions = normal(2, 9, 4, dtype=dtype), np.array([[1, 5, 2], [8, 0, 3]])
    merged, split = normal(2, 3, 32, dtype=dtype), normal(2, 2, 3, 8, dtype=dtype)
    check("RotaryEmbedding", [merged, positions, *tables], interleaved=interleaved)
    check("RotaryEmbedding", [split, np.array([4]), *tables], interleaved=interleaved)
    attrs: dict[str, Any] = {"num_heads": 2, "rotary_embedding_dim": 8, "interleaved": interleaved}
    check("RotaryEmbedding", [merged, np.array([4]), *tables], **attrs)


def test_operators_that_the_standard_took_up() -> None:
    check("Trilu", [normal(2, 3, 4), np.array(1)], upper=0)
    check("GatherND", [normal(2, 3, 4), np.array([[1, 2], [0, 1]])])


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "message"),
    [
        ("BiasGelu", [(2, 8), (7,)], {}, "does not broadcast"),
        ("BiasSplitGelu", [(2, 7), (7,)], {}, "odd size 7"),
        ("FusedGemm", [(2, 3), (3, 4)], {"activation": "Softmax"}, "Softmax"),
        ("FusedConv", [(1, 2, 3), (2, 2, 1)], {"activation": "Clip"}, "activation_params"),
        ("FusedMatMul", [(2, 3), (3, 4)], {"transB": 1}, r"\[4,3\]"),
        ("GroupNorm", [(1, 2, 2, 4), (4,), (4,)], {"groups": 2, "activation": 2}, "activation"),
    ],
)
def test_refusals(op: str, shapes: list[Any], attrs: dict[str, Any], message: str) -> None:
    with pytest.raises(plait.Error, match=message):
        run(op, [normal(*shape) for shape in shapes], **attrs)
