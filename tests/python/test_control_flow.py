"""If, Loop, Scan, sequences and optionals as files have them, against ONNX Runtime."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest

import plait
from support import assert_close, command, model, normal, oracle

PIPELINES = ["reference", "pipeline"]


def assert_same(got: Any, want: Any) -> None:
    if isinstance(want, list):
        for one, other in zip(got, want, strict=True):
            assert_same(one, other)
    elif want is None:
        assert got is None
    else:
        assert_close(got, want)


def check(content: bytes, *all_feeds: dict[str, Any]) -> plait.InferenceSession:
    """One session of each pipeline takes the feeds in turn. Returns the default pipeline's."""
    wanted = [oracle(content, feeds) for feeds in all_feeds]
    for pipeline in PIPELINES:
        session = plait.InferenceSession(content, pipeline=pipeline)
        for feeds, want in zip(all_feeds * 2, wanted * 2, strict=True):
            assert_same(session.run(None, feeds), want)
    return session


def ops(session: plait.InferenceSession, feeds: dict[str, Any]) -> list[str]:
    return [op for step in session.plan(feeds)["steps"] for op in step["ops"]]


def count(n: int) -> Any:
    return np.array(n, np.int64)


def yes(truth: bool = True) -> Any:
    return np.array(truth)


# ---- Loop

GROWING = """(int64 n, bool go, float[N, 3] x) => (float[?, 3] all, float[?, 3] sums) {
    all, sums = Loop <body = body (int64 i, bool c, float[?, 3] so_far)
                               => (bool more, float[?, 3] longer, float[3] sum) {
        longer = Concat <axis = 0> (so_far, x)
        sum = ReduceSum <keepdims = 0> (longer, zero)
        more = Less(i, five)
    }> (n, go, x)
}"""


def test_a_loop_ends_by_its_count_or_its_condition() -> None:
    content = model(GROWING, zero=[0], five=count(5))
    cases = [(3, True, 2), (0, True, 1), (99, True, 4), (4, False, 2), (-1, True, 0)]
    check(content, *({"n": count(n), "go": yes(go), "x": normal(k, 3)} for n, go, k in cases))


@pytest.mark.parametrize("inputs", ['"", go', 'n, ""', '"", ""'])
def test_the_count_and_the_condition_may_be_left_out(inputs: str) -> None:
    content = model(GROWING.replace("(n, go, x)", f"({inputs}, x)"), zero=[0], five=count(5))
    check(content, {"n": count(3), "go": yes(), "x": normal(2, 3)})


@pytest.mark.parametrize("declared", ["float[7, 7, 7] so_far", "float so_far", "so_far"])
def test_what_a_body_declares_is_not_trusted(declared: str) -> None:
    feeds = {"n": count(3), "go": yes(), "x": normal(2, 3)}
    wanted = oracle(model(GROWING, zero=[0], five=count(5)), feeds)
    stale = model(GROWING.replace("float[?, 3] so_far", declared), zero=[0], five=count(5))
    for pipeline in PIPELINES:
        assert_same(plait.InferenceSession(stale, pipeline=pipeline).run(None, feeds), wanted)


def test_a_carried_value_may_change_its_rank() -> None:
    text = """(int64 n, float[2] x) => (float[] y) {
        y = Loop <body = body (int64 i, bool c, float[] v) => (bool c, float[] w) {
            higher = Unsqueeze(v, zero)
            w = Concat <axis = 0> (higher, higher)
        }> (n, "", x)
    }"""
    x = normal(2)
    for pipeline in PIPELINES:
        session = plait.InferenceSession(model(text, zero=[0]), pipeline=pipeline)
        for n in (3, 0, 1):
            (y,) = session.run(None, {"n": count(n), "x": x})
            assert_close(y, np.broadcast_to(x, (2,) * (n + 1)), 0)


def test_no_iterations_give_empty_stacks_of_the_right_shape() -> None:
    text = """(int64 n, float[N, 3] x) => (float[] y) {
        y = Loop <body = body (int64 i, bool c) => (bool c, float[] t) {
            t = Transpose(x)
        }> (n, "")
    }"""
    for pipeline in PIPELINES:
        session = plait.InferenceSession(model(text), pipeline=pipeline)
        for n, rows in [(0, 5), (2, 4), (0, 2)]:
            assert session.run(None, {"n": count(n), "x": normal(rows, 3)})[0].shape == (n, 3, rows)


def test_a_body_need_not_fit_a_first_iteration_that_it_treats_apart() -> None:
    text = """(int64 n, float[2, 3] x) => (float[] y) {
        y = Loop <body = body (int64 i, bool c, float[] v) => (bool c, float[] w) {
            first = Equal(i, nought)
            w = If <then_branch = start () => (float[] a) { a = Neg(x) },
                    else_branch = later () => (float[] b) { b = Concat <axis = 0> (v, x) }> (first)
        }> (n, "", nothing)
    }"""
    content = model(text, nought=count(0), nothing=np.zeros(0, np.float32))
    x = normal(2, 3)
    for pipeline in PIPELINES:
        (y,) = plait.InferenceSession(content, pipeline=pipeline).run(None, {"n": count(3), "x": x})
        assert_close(y, np.concatenate([-x, x, x]), 0)


NESTED = """(int64 n, float[B, 8] x, float[B, 8] bias) => (float[B, 8] y, float[?, B, 8] all) {
    transposed = Transpose(w)
    y, same, all = Loop <body = outer (int64 i, bool c, float[] h, float[] m)
                                      => (bool c, float[] next, float[] m2, float[] seen) {
        next = Loop <body = inner (int64 j, bool d, float[] g) => (bool d, float[] after) {
            odd = Greater(j, one)
            after = If <
                then_branch = a () => (float[] p) {
                    q = MatMul(g, m)  r = Add(q, bias)  p = Tanh(r)
                },
                else_branch = b () => (float[] s) { t = MatMul(g, transposed)  s = Sub(t, h) }
            > (odd)
        }> (i, "", h)
        seen = Softmax(next)
        m2 = Identity(m)
    }> (n, "", x, w)
}"""


def nested() -> bytes:
    return model(NESTED, w=normal(8, 8) / 3, one=count(1))


def test_captures_nest_even_when_sizes_of_one_name_differ() -> None:
    cases = [(4, 3, 3), (5, 1, 1), (4, 3, 1)]
    check(
        nested(), *({"n": count(n), "x": normal(a, 8), "bias": normal(b, 8)} for n, a, b in cases)
    )


def test_weights_reach_the_tuned_kernels_in_a_body() -> None:
    feeds = {"n": count(2), "x": normal(3, 8), "bias": normal(3, 8)}
    steps = plait.InferenceSession(nested()).plan(feeds)["steps"]
    assert [step["provider"] for step in steps if "MatMul" in step["ops"]] == ["gemm"]


def test_random_numbers_are_drawn_anew_in_each_iteration() -> None:
    text = """(int64 n) => (float[] a, float[] b) {
        a, b = Loop <body = body (int64 i, bool c) => (bool c, float[] p, float[] q) {
            p = RandomNormal <shape = [4]> ()
            q = RandomNormal <shape = [4], seed = 1.0> ()
        }> (n, "")
    }"""
    for pipeline in PIPELINES:
        a, b = plait.InferenceSession(model(text), pipeline=pipeline).run(None, {"n": count(9)})
        assert len(np.unique(np.concatenate([a, b]))) == 2 * 9 * 4


# ---- Scan


@pytest.mark.parametrize(
    "attrs",
    [
        "",
        ", scan_input_axes = [1, -1], scan_output_axes = [-1, 1]",
        ", scan_input_directions = [1, 0], scan_output_directions = [0, 1]",
    ],
)
def test_scan(attrs: str) -> None:
    text = f"""(float[N] s, float[N, N] x, float[N, N] z) => (float[] t, float[] u, float[] v) {{
        t, u, v = Scan <num_scan_inputs = 2{attrs},
            body = body (float[] state, float[] a, float[] b)
                        => (float[] next, float[] seen, float[] twice) {{
                product = Mul(state, a)
                next = Add(product, b)
                seen = Sub(next, s)
                twice = Concat <axis = 0> (a, b)
        }}> (s, x, z)
    }}"""
    check(model(text), *({"s": normal(n), "x": normal(n, n), "z": normal(n, n)} for n in (3, 1, 5)))


@pytest.mark.parametrize("lengths", ["lengths", '""'])
def test_the_scan_of_opset_8_has_a_batch(lengths: str) -> None:
    text = f"""(int64[2] lengths, float[2, 3] s, float[2, 4, 3] x, float[3] k)
               => (float[2, 3] t, float[2, 4, 3] u) {{
        t, u = Scan <num_scan_inputs = 1, directions = [1],
            body = body (float[3] state, float[3] a) => (float[3] next, float[3] seen) {{
                next = Add(state, a)
                seen = Mul(next, k)
        }}> ({lengths}, s, x)
    }}"""
    feeds = {"lengths": np.array([4, 2]), "s": normal(2, 3), "x": normal(2, 4, 3), "k": normal(3)}
    check(model(text, 8), feeds)


# ---- If


def test_branches_may_differ_in_rank() -> None:
    text = """(bool c, float[2, 3] x) => (float[] y, float[] z) {
        y = If <then_branch = a () => (float[] p) { p = ReduceSum <keepdims = 0> (x) },
                else_branch = b () => (float[] q) { q = Concat <axis = 0> (x, x) }> (c)
        z = Relu(y)
    }"""
    check(model(text), *({"c": yes(c), "x": normal(2, 3)} for c in (True, False, False)))


# ---- Sequences and optionals


def sequences() -> bytes:
    text = """(int64 n, seq(float[?, 2]) s) => (seq(float[?, 2]) t, float[] joined, int64 length) {
        t = Loop <body = body (int64 i, bool c, seq(float[]) old) => (bool c, seq(float[]) new) {
            item = SequenceAt(old, i)
            twice = Concat <axis = 0> (item, item)
            third = Equal(i, two)
            new = If <
                then_branch = a () => (seq(float[]) p) {
                    fewer = SequenceErase(old, one)
                    p = SequenceInsert(fewer, twice, minus_one)
                },
                else_branch = b () => (seq(float[]) q) { q = SequenceInsert(old, twice) }
            > (third)
        }> (n, "", s)
        joined = ConcatFromSequence <axis = -2> (t)
        length = SequenceLength(t)
    }"""
    return model(text, one=count(1), two=count(2), minus_one=count(-1))


def test_sequences_pass_through_loops_and_branches() -> None:
    check(sequences(), *({"n": count(n), "s": [normal(1, 2), normal(3, 2)]} for n in (7, 0, 2)))


def test_two_appends_to_one_sequence_do_not_meet() -> None:
    text = """(seq(float[]) s, float[1] x, float[2] z)
              => (seq(float[]) a, seq(float[]) b, seq(float[]) c, seq(float[]) d) {
        a = SequenceInsert(s, x)
        b = SequenceInsert(a, x)
        c = SequenceInsert(a, z)
        fewer = SequenceErase(b)
        d = SequenceInsert(fewer, z)
    }"""
    check(model(text), {"s": [normal(3)], "x": normal(1), "z": normal(2)})


@pytest.mark.parametrize("rows", ["6", "N"])
@pytest.mark.parametrize(
    "split", ["<keepdims = 0> (x)", "<axis = -2> (x)", "(x, four)", "(x, sizes)"]
)
def test_constant_positions_leave_no_sequence(rows: str, split: str) -> None:
    text = f"""(float[{rows}, 3] x) => (float[] y, float[] z) {{
        s = SplitToSequence {split}
        a = SequenceAt(s, one)
        b = Neg(a)
        empty = SequenceEmpty()
        one_item = SequenceInsert(empty, a)
        two_items = SequenceInsert(one_item, b, nought)
        y = ConcatFromSequence <axis = -1, new_axis = 1> (two_items)
        fewer = SequenceErase(two_items)
        z = SequenceAt(fewer, nought)
    }}"""
    content = model(text, nought=count(0), one=count(1), four=count(4), sizes=[1, 2, 3])
    feeds = {"x": normal(6, 3)}
    assert not [op for op in ops(check(content, feeds), feeds) if "Sequence" in op]


def test_sequence_map() -> None:
    text = """(seq(float[?, 4]) s, float[4] x) => (seq(float[]) t, seq(int64[]) shapes) {
        t, shapes = SequenceMap <body = body (float[] a, float[] b) => (float[] y, int64[] z) {
            sum = Add(a, b)
            y = MatMul(sum, w)
            z = Shape(a)
        }> (s, x)
    }"""
    check(model(text, w=normal(4, 2)), {"s": [normal(1, 4), normal(3, 4)], "x": normal(4)})


OPTIONALS = """(optional(float[2]) o, float[2] x) => (float[2] y, optional(float[2]) p) {
    has = OptionalHasElement(o)
    y, p = If <
        then_branch = a () => (float[2] e, optional(float[2]) none) {
            e = OptionalGetElement(o)
            none = Optional <type = float[2]> ()
        },
        else_branch = b () => (float[2] n, optional(float[2]) some) {
            n = Neg(x)
            some = Optional(n)
        }
    > (has)
}"""


def test_optionals() -> None:
    check(model(OPTIONALS), {"o": normal(2), "x": normal(2)}, {"o": None, "x": normal(2)})


# ---- Refusals


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y = SequenceAt(s, n)", "position 2 is outside a sequence of 2"),
        ("y = ConcatFromSequence <axis = 0, new_axis = 1> (s)", "cannot be joined"),
        ("e = SequenceEmpty()  y = ConcatFromSequence <axis = 0> (e)", "the sequence is empty"),
        ("t = SequenceInsert(s, n)  y = SequenceAt(t, n)", "does not fit the sequence"),
        ("y = SequenceAt(x, n)", "input 0 is not a sequence"),
        ("y = Relu(s)", "input 0 is not a tensor"),
        ("t = SplitToSequence(x, sizes)  y = SequenceAt(t, n)", "do not add up to 3"),
        ("o = Optional <type = float[]> ()  y = OptionalGetElement(o)", "the optional is empty"),
        (
            'y = Loop <body = b (int64 i, bool c) => (bool c, r) { r = SequenceAt(s, i) }> (n, "")',
            r"would stack float32\[2\] on float32\[1\], in iteration 1",
        ),
        (
            'y = Loop <body = b (int64 i, bool c, v) => (bool c, int64 i) {}> (n, "", x)',
            "carried value 0",
        ),
        ('y = Loop <body = b (int64 i) => (int64 i) {}> (n, "")', "its body has 1"),
        (
            "y = Scan <num_scan_inputs = 2, body = b (p, q) => (p) {}> (x, sizes)",
            "lengths 3 and 2",
        ),
    ],
)
def test_refusals(body: str, cause: str) -> None:
    text = f"(seq(float[?]) s, int64 n, float[3] x) => (float[] y) {{ {body} }}"
    feeds = {"s": [normal(1), normal(2)], "n": count(2), "x": normal(3)}
    for pipeline in PIPELINES:
        with pytest.raises(plait.Error, match=cause):
            plait.InferenceSession(model(text, sizes=[1, 1]), pipeline=pipeline).run(None, feeds)


# ---- Tools


@pytest.mark.parametrize("passes", ["", "infer simplify gemm fuser_cpu"])
def test_what_is_written_means_the_same(tmp_path: Path, passes: str) -> None:
    cases = [
        (nested(), {"n": count(4), "x": normal(3, 8), "bias": normal(3, 8)}),
        (model(OPTIONALS), {"o": normal(2), "x": normal(2)}),
        (sequences(), {"n": count(4), "s": [normal(1, 2), normal(3, 2)]}),
    ]
    source, text, written = (tmp_path / name for name in ("in.onnx", "graph.txt", "out.onnx"))
    for content, feeds in cases:
        source.write_bytes(content)
        command("opt", source, "--passes", passes, "--output", text)
        command("opt", text, "--passes", "", "--output", written)
        assert_same(oracle(written.read_bytes(), feeds), oracle(content, feeds))
