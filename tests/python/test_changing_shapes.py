"""A transformer that is served with a different batch and length at every call."""

import numpy as np

from support import Array, assert_close, assert_like_oracle, model, normal, oracle

WORDS, LONGEST, WIDTH, HEADS = 50, 200, 64, 4

# The sizes reach each Reshape and Slice through Shape, as they do in an exporter's output.
ENCODER = model(
    f"""(int64[batch,length] ids, int64[batch,length] mask) => (float[batch,length,{WIDTH}] y) {{
    sizes = Shape(ids)
    length = Gather(sizes, second)
    words = Gather(word_table, ids)
    places = Slice(place_table, first, length, first)
    x = Add(words, places)

    split_shape = Concat<axis=0>(sizes, head_shape)
    q = MatMul(x, wq)  q4 = Reshape(q, split_shape)  q_heads = Transpose<perm=[0,2,1,3]>(q4)
    k = MatMul(x, wk)  k4 = Reshape(k, split_shape)  k_heads = Transpose<perm=[0,2,3,1]>(k4)
    v = MatMul(x, wv)  v4 = Reshape(v, split_shape)  v_heads = Transpose<perm=[0,2,1,3]>(v4)

    keys = Unsqueeze(mask, middle_axes)  kept = Cast<to=1>(keys)
    dropped = Sub(one, kept)  penalty = Mul(dropped, very_low)
    scores = MatMul(q_heads, k_heads)  scaled = Div(scores, root)  masked = Add(scaled, penalty)
    weights = Softmax(masked)
    mixed = MatMul(weights, v_heads)  tokens = Transpose<perm=[0,2,1,3]>(mixed)
    whole_shape = Shape(x)
    joined = Reshape(tokens, whole_shape)
    residual = Add(joined, x)
    normed = LayerNormalization(residual, scale, shift)

    wide = MatMul(normed, w_up)  active = Gelu(wide)  narrow = MatMul(active, w_down)
    total = Add(narrow, normed)
    y = LayerNormalization(total, scale, shift)
    }}""",
    first=[0],
    second=[1],
    middle_axes=[1, 2],
    head_shape=[HEADS, WIDTH // HEADS],
    one=np.float32(1),
    very_low=np.float32(-1e4),
    root=np.float32(np.sqrt(WIDTH // HEADS)),
    word_table=normal(WORDS, WIDTH),
    place_table=normal(LONGEST, WIDTH),
    wq=normal(WIDTH, WIDTH) / 8,
    wk=normal(WIDTH, WIDTH) / 8,
    wv=normal(WIDTH, WIDTH) / 8,
    w_up=normal(WIDTH, 4 * WIDTH) / 8,
    w_down=normal(4 * WIDTH, WIDTH) / 16,
    scale=normal(WIDTH),
    shift=normal(WIDTH),
)


def sentences(batch: int, length: int) -> dict[str, Array]:
    generator = np.random.default_rng([batch, length])
    used = generator.integers(1, length, (batch, 1), endpoint=True)
    mask = (np.arange(length) < used).astype(np.int64)
    return {"ids": generator.integers(WORDS, size=(batch, length)), "mask": mask}


def test_a_new_length_reruns_no_pass_compiles_no_kernel_and_packs_no_weight() -> None:
    session = assert_like_oracle(ENCODER, sentences(2, 9), 1e-4)
    before = session.counters()
    assert min(before.values()) > 0

    for batch, length in [(2, 10), (1, 1), (3, 64), (1, LONGEST), (8, 3), (2, 9)]:
        feeds = sentences(batch, length)
        assert_close(session.run(None, feeds)[0], oracle(ENCODER, feeds)[0], 1e-4)

    after = session.counters()
    assert after.pop("kernels_prepared") > before.pop("kernels_prepared")
    assert after.pop("stages_placed") > before.pop("stages_placed")
    assert after == before
