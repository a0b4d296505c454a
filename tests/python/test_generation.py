"""Decoders whose past grows by one token a call."""

import re
from typing import Any

import numpy as np
import onnx
import pytest

import plait
from support import Array, assert_close, model, normal, oracle_session, providers

WORDS, WIDTH, LONGEST = 40, 64, 400

SIGNATURE = """
    (int64[B, S] ids, int64[B, T] mask, float[B, 2, P, 16] keys, float[B, 2, P, 16] values)
    => (float[B, S, 40] logits, float[B, 2, ?, 16] all_keys, float[B, 2, ?, 16] all_values)"""

# As ONNX Runtime's tools write a layer of Llama.
FUSED = """{
    total = Shape<start=1>(mask)
    longest = Cast<to=6>(total)
    lengths = ReduceSum(mask, one)
    last = Sub(lengths, one)
    last_tokens = Cast<to=6>(last)
    x = Gather(table, ids)
    qkv = MatMul(x, w_qkv)
    mixed, all_keys, all_values = com.microsoft.GroupQueryAttention<
        num_heads=4, kv_num_heads=2, do_rotary=1
    >(qkv, "", "", keys, values, last_tokens, longest, cosines, sines)
    y = com.microsoft.SkipSimplifiedLayerNormalization(x, mixed, scale)
    logits = MatMul(y, w_out)
}"""

# As PyTorch exports one, with its masks computed from sizes.
EXPORTED = """{
    x = Gather(table, ids)
    qkv = MatMul(x, w_qkv)
    split = Reshape(qkv, head_shape)
    heads = Transpose<perm=[0, 2, 1, 3]>(split)
    q, k, v = Split<axis=1>(heads, head_counts)
    all_keys = Concat<axis=2>(keys, k)
    all_values = Concat<axis=2>(values, v)

    past = Shape<start=2, end=3>(keys)
    total = Shape<start=1>(mask)
    first = Squeeze(past)
    end = Squeeze(total)
    key_places = Range(start, end, step)
    query_places = Range(first, end, step)
    query_column = Unsqueeze(query_places, one)
    is_behind = LessOrEqual(key_places, query_column)
    mask_rows = Unsqueeze(mask, middle_axes)
    is_word = Cast<to=9>(mask_rows)
    is_seen = And(is_behind, is_word)
    added = Where(is_seen, zero, lowest)

    batch = Shape<end=1>(ids)
    repeated_shape = Concat<axis=0>(batch, four, total, sixteen)
    k5 = Unsqueeze(all_keys, two)
    k_spread = Expand(k5, repeats)
    k_repeated = Reshape(k_spread, repeated_shape)
    v5 = Unsqueeze(all_values, two)
    v_spread = Expand(v5, repeats)
    v_repeated = Reshape(v_spread, repeated_shape)

    k_columns = Transpose<perm=[0, 1, 3, 2]>(k_repeated)
    scores = MatMul(q, k_columns)
    masked = Add(scores, added)
    weights = Softmax(masked)
    mixed = MatMul(weights, v_repeated)
    by_token = Transpose<perm=[0, 2, 1, 3]>(mixed)
    merged = Reshape(by_token, merged_shape)
    y = Add(x, merged)
    logits = MatMul(y, w_out)
}"""

ANGLES = normal(LONGEST, 8)
CONSTANTS: dict[str, Any] = {
    "table": normal(WORDS, WIDTH),
    "w_qkv": normal(WIDTH, 2 * WIDTH) / 12,
    "w_out": normal(WIDTH, WORDS) / 8,
    "scale": normal(WIDTH),
    "cosines": np.cos(ANGLES),
    "sines": np.sin(ANGLES),
    "zero": np.float32(0),
    "lowest": np.finfo(np.float32).min,
    "start": 0,
    "step": 1,
    "one": [1],
    "two": [2],
    "four": [4],
    "sixteen": [16],
    "middle_axes": [1, 2],
    "repeats": [2, 1, 1],
    "head_counts": [4, 2, 2],
    "head_shape": [0, 0, 8, 16],
    "merged_shape": [0, 0, WIDTH],
}


def decoder(body: str) -> bytes:
    used = {name: value for name, value in CONSTANTS.items() if name in re.findall(r"\w+", body)}
    whole = onnx.load_from_string(model(SIGNATURE + body, **used))
    whole.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return bytes(whole.SerializeToString())


def feeds_for(done: int, tokens: int, past: list[Array]) -> dict[str, Array]:
    ids = np.random.default_rng(done).integers(WORDS, size=(len(past[0]), tokens))
    mask = np.ones((len(ids), done + tokens), np.int64)
    return {"ids": ids, "mask": mask, "keys": past[0], "values": past[1]}


@pytest.mark.parametrize(
    ("body", "room"),
    [(EXPORTED, 0), (FUSED, 0), (FUSED, LONGEST)],
    ids=["exported", "fused", "fixed buffer"],
)
@pytest.mark.parametrize("prompt", [1, 200])
def test_a_token_compiles_nothing_and_seldom_moves_a_buffer(
    body: str, room: int, prompt: int
) -> None:
    content = decoder(body)
    session, peer = plait.InferenceSession(content, threads=2), oracle_session(content)
    past = list(normal(2, 2, 2, room, 16))
    counts = []
    for done, tokens in [(0, prompt), *((prompt + i, 1) for i in range(100))]:
        feeds = feeds_for(done, tokens, past)
        results = session.run(None, feeds)
        for got, want in zip(results, peer.run(None, feeds), strict=True):
            assert_close(got, want, 1e-4)
        past = results[1:]
        counts.append(session.counters())
    for name in "passes_run", "kernels_compiled", "weights_packed":
        assert counts[-1][name] == counts[0][name]
    assert counts[-1]["stages_placed"] <= (20 if prompt == 1 else 5)


@pytest.mark.parametrize("body", [EXPORTED, FUSED], ids=["exported", "fused"])
def test_the_past_is_copied_once_and_not_for_each_query_head(body: str) -> None:
    session = plait.InferenceSession(decoder(body), threads=1)
    past = list(normal(2, 4, 2, 300, 16))
    feeds = feeds_for(300, 1, past)
    assert providers(session, feeds).count("attention") == 1
    assert session.plan(feeds)["arena_bytes"] < past[0].nbytes
