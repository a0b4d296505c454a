"""ONNX Runtime's three operators of attention."""

from typing import Any

import numpy as np
import pytest
from numpy.typing import DTypeLike

import plait
from contrib_nodes import check, int32, one_node, run, theirs
from support import Array, normal, providers

# For a batch of 2, with 3 queries and 5 keys. The padding at the start hides whole rows.
MASKS = {
    "none": None,
    "ends": int32([5, 3]),
    "ends and starts": int32([5, 4, 3, 1]),
    "keys": int32([[1, 1, 0, 1, 1], [0, 0, 0, 1, 1]]),
    "pairs": int32(np.arange(30).reshape(2, 3, 5) % 4),
}


def check_masked(op: str, inputs: list[Array | None], outputs: str, **attrs: Any) -> None:
    """In a row that is all hidden, the usual filter value would leave the scores few digits."""
    check(op, inputs, outputs, mask_filter_value=-30.0, num_heads=2, **attrs)


# ---- Attention


def projection(width: int = 24) -> list[Array | None]:
    return [normal(2, 3, 6), normal(6, width) / 2, normal(width)]


@pytest.mark.parametrize("unidirectional", [0, 1])
@pytest.mark.parametrize("mask", MASKS)
def test_attention_after_a_past(mask: str, unidirectional: int) -> None:
    inputs = [*projection(), MASKS[mask], normal(2, 2, 2, 2, 4)]
    check_masked("Attention", inputs, "y present", unidirectional=unidirectional)


def test_attention_without_a_past() -> None:
    check("Attention", [*projection(), int32([3, 1])], num_heads=2)
    check("Attention", projection(), "y present", num_heads=2, unidirectional=1, scale=2.0)
    check("Attention", projection(28), num_heads=2, qkv_hidden_sizes=[8, 8, 12])
    check("Attention", [*projection(), None, None, normal(1, 2, 3, 3)], num_heads=2)


def test_a_mask_for_the_longest_sequence_is_cut_to_size() -> None:
    inputs, past = projection(), normal(2, 2, 2, 2, 4)
    mask = int32(np.arange(98).reshape(2, 1, 7, 7) % 3)
    want = theirs("Attention", [*inputs, mask[:, 0, 2:5, :5].copy(), past], "y p", num_heads=2)
    check("Attention", [*inputs, mask, past], "y p", want, num_heads=2)


def test_attention_in_a_buffer_of_a_fixed_size() -> None:
    inputs, buffer = projection(), normal(2, 2, 2, 7, 4)
    attrs: dict[str, Any] = {"num_heads": 2, "unidirectional": 1}
    y, present = theirs("Attention", [*inputs, None, buffer[..., :2, :].copy()], "y p", **attrs)
    want = [y, np.pad(present, [(0, 0)] * 3 + [(0, 2), (0, 0)])]
    inputs += [None, buffer, None, int32(2)]
    check("Attention", inputs, "y p", want, past_present_share_buffer=1, **attrs)


def test_attention_turns_queries_and_keys_as_gpt_neox_does() -> None:
    x, w, bias, past = normal(2, 3, 6), normal(6, 48) / 2, normal(48), normal(2, 2, 2, 2, 8)
    q, k, v = (part.copy() for part in np.split(x @ w + bias, 3, -1))
    angles = np.outer(np.arange(5), 10000 ** -(np.arange(2) / 2)).astype(np.float32)
    turn = [np.array([2]), np.cos(angles), np.sin(angles)]
    attrs: dict[str, Any] = {"num_heads": 2, "rotary_embedding_dim": 4}
    q, k = (theirs("RotaryEmbedding", [z, *turn], **attrs)[0] for z in (q, k))
    y, *present = theirs("MultiHeadAttention", [q, k, v, *[None] * 3, *past], "y k v", num_heads=2)
    check(
        "Attention", [x, w, bias, None, past], "y p", [y, np.stack(present)], do_rotary=1, **attrs
    )


# ---- MultiHeadAttention

MULTI = "MultiHeadAttention"


@pytest.mark.parametrize("unidirectional", [0, 1])
@pytest.mark.parametrize("mask", ["none", "ends", "keys", "pairs"])
def test_multi_head_attention_after_a_past(mask: str, unidirectional: int) -> None:
    inputs = [*normal(3, 2, 3, 8), normal(24), MASKS[mask], normal(2, 1, 3, 5)]
    check_masked(MULTI, [*inputs, *normal(2, 2, 2, 2, 4)], "y k v", unidirectional=unidirectional)


def test_cross_attention() -> None:
    q, k, v = normal(2, 3, 8), normal(2, 5, 8), normal(2, 5, 12)
    check(MULTI, [q, k, v, normal(28), MASKS["keys"]], "y k v scores", num_heads=2, scale=0.7)
    check(MULTI, [q, k, v], num_heads=2, unidirectional=1)
    check(MULTI, [q, *normal(2, 2, 2, 5, 4), normal(24)], num_heads=2)
    check(MULTI, [z.astype(np.float16) for z in (q, k, v)], num_heads=2)


def test_packed_operands() -> None:
    (q, k, v), bias = normal(3, 2, 3, 8), normal(24)
    packed = np.stack([z.reshape(2, 3, 2, 4) for z in (q, k, v)], 3)
    want = theirs(MULTI, [q, k, v, bias], num_heads=2)
    check(MULTI, [packed, None, None, bias], want=want, num_heads=2)
    want = theirs(MULTI, [q, k, v], num_heads=2)
    check(MULTI, [q, packed[..., 1:, :].copy()], want=want, num_heads=2)


def test_multi_head_attention_in_buffers_of_a_fixed_size() -> None:
    inputs, buffers = [*normal(3, 2, 1, 8), None, None, None], normal(2, 2, 2, 7, 4)
    y, *present = theirs(MULTI, [*inputs, *buffers[..., :4, :].copy()], "y k v", num_heads=2)
    want = [y, *np.pad(np.stack(present), [(0, 0)] * 3 + [(0, 2), (0, 0)])]
    check(MULTI, [*inputs, *buffers, int32([4])], "y k v", want, num_heads=2)


# ---- GroupQueryAttention, with 4 heads of queries and 2 of keys

GROUPED = "GroupQueryAttention"
HEADS: dict[str, Any] = {"num_heads": 4, "kv_num_heads": 2}

# The new tokens, the rows of the past, and each entry's length after the call.
CALLS = {
    "padded prompt": (5, 0, [5, 3]),
    "prompt into a buffer": (3, 9, [3, 3]),
    "ragged token": (1, 6, [7, 4]),
    "token into a buffer": (1, 9, [2, 6]),
    "second prompt": (3, 4, [7]),
}


def grouped_inputs(call: str, dtype: DTypeLike = np.float32) -> list[Array | None]:
    tokens, past, lengths = CALLS[call]
    batch = len(lengths)
    return [
        normal(batch, tokens, 64, dtype=dtype),
        *normal(2, batch, tokens, 32, dtype=dtype),
        *normal(2, batch, 2, past, 16, dtype=dtype),
        int32(lengths) - 1,
        int32(max(lengths)),
    ]


def tables(dtype: DTypeLike = np.float32) -> list[Array]:
    angles = normal(16, 8)
    return [np.cos(angles).astype(dtype), np.sin(angles).astype(dtype)]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "attrs",
    [
        {"scale": 0.1, "softcap": 0.8},
        {"local_window_size": 2, "smooth_softmax": 1},
        {"do_rotary": 1},
        {"causal": 0},
    ],
    ids=" ".join,
)
def test_group_query_attention(call: str, attrs: dict[str, Any]) -> None:
    check(GROUPED, [*grouped_inputs(call), *tables()], "y k v", **HEADS, **attrs)


@pytest.mark.parametrize("call", CALLS)
def test_positions_bias_and_sinks(call: str) -> None:
    tokens, _, lengths = CALLS[call]
    positions = np.arange(len(lengths) * tokens).reshape(-1, tokens)[::-1, ::-1].copy()
    more = [*tables(), positions, normal(1, 4, tokens, max(lengths)), normal(4)]
    for shown in 1, 2:
        check(
            GROUPED,
            [*grouped_inputs(call), *more],
            "y k v qk",
            do_rotary=1,
            qk_output=shown,
            **HEADS,
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_packed_heads_that_turn_in_part(dtype: DTypeLike) -> None:
    inputs = [normal(2, 1, 256, dtype=dtype), None, None, *normal(2, 2, 2, 3, 32, dtype=dtype)]
    inputs += [int32([3, 1]), int32([4]), *tables(dtype=dtype)]
    check(GROUPED, inputs, "y k v", do_rotary=1, rotary_interleaved=1, **HEADS)


def test_a_length_past_the_total_is_refused() -> None:
    inputs = [normal(1, 1, 256), None, None, *normal(2, 1, 2, 8, 32), int32([6]), int32([4])]
    with pytest.raises(plait.Error, match="has 7 tokens, but the total length is 4"):
        run(GROUPED, inputs, "y k v", **HEADS)


def test_a_prompt_needs_no_past() -> None:
    inputs = grouped_inputs("padded prompt")
    inputs[3:5] = None, None
    check(GROUPED, inputs, "y k v", **HEADS)


def test_queries_and_keys_are_normalised_by_head() -> None:
    inputs, scales = grouped_inputs("ragged token"), normal(2, 16)
    normalised = list(inputs)
    for i, (x, scale) in enumerate(zip(inputs, scales, strict=False)):
        heads = np.asarray(x).reshape(2, 1, -1, 16)
        (heads,) = theirs("SimplifiedLayerNormalization", [heads, scale], domain="", epsilon=0.1)
        normalised[i] = heads.reshape(2, 1, -1)
    want = theirs(GROUPED, normalised, "y k v", **HEADS)
    check(GROUPED, [*inputs, *[None] * 7, *scales], "y k v", want, qk_norm_epsilon=0.1, **HEADS)


@pytest.mark.parametrize("lengths", [[8, 4], [7, 2**31 - 1]])
def test_a_length_past_the_cache_is_refused(lengths: list[int]) -> None:
    inputs = grouped_inputs("ragged token")
    inputs[5] = int32(lengths) - 1
    with pytest.raises(plait.Error, match="the past has 6"):
        run(GROUPED, inputs, "y k v", **HEADS)


@pytest.mark.parametrize(
    ("attrs", "message"),
    [
        ({"kv_num_heads": 3}, "multiple of kv_num_heads"),
        ({"num_heads": 0}, "must be at least 1"),
        ({"num_heads": 6}, "whole number of heads"),
        ({"do_rotary": 1}, "cos_cache"),
        ({"local_window_size": 0}, "local_window_size"),
        ({"k_quant_type": "PER_TENSOR"}, "quantised cache"),
        ({"sliding_window_cache": 1}, "sliding_window_cache"),
    ],
)
def test_refusals(attrs: dict[str, Any], message: str) -> None:
    with pytest.raises(plait.Error, match=message):
        run(GROUPED, grouped_inputs("ragged token"), "y k v", **{**HEADS, **attrs})


@pytest.mark.parametrize("is_open", [False, True])
def test_each_runs_on_the_attention_kernel(is_open: bool) -> None:
    for content, feeds in (
        one_node("Attention", [*projection(), int32([3, 1])], "y", is_open, num_heads=2),
        one_node(MULTI, list(normal(3, 2, 3, 8)), "y", is_open, num_heads=2, unidirectional=1),
        one_node(GROUPED, grouped_inputs("ragged token"), "y k v", is_open, softcap=9.0, **HEADS),
    ):
        assert providers(plait.InferenceSession(content), feeds).count("attention") == 1
