"""The operators on strings, and those that only move elements, under several pipelines."""

import random
from typing import Any

import numpy as np
import onnx
import pytest

import plait
import plait.backend
from support import Array, assert_same_bits, dtype_named, model, oracle

PIPELINES: list[dict[str, Any]] = [
    {"pipeline": "reference"},
    {},
    {"settings": {"pipeline.passes": "fuser_cpu gemm conv recompute simplify memory bulk"}},
]


def texts(*words: str) -> Array:
    return np.array(words, object)


def run(op: str, x: Array, n_outputs: int = 1, **attrs: Any) -> Any:
    node = onnx.helper.make_node(op, ["x"], ["y", "z"][:n_outputs], **attrs)
    return plait.backend.run_node(node, [x])


def assert_like_oracle(op: str, x: Array, **attrs: Any) -> None:
    node = onnx.helper.make_node(op, ["x"], ["y"], **attrs)
    given = onnx.helper.make_tensor_value_info(
        "x", onnx.helper.np_dtype_to_tensor_dtype(x.dtype), None
    )
    graph = onnx.helper.make_graph([node], op, [given], [onnx.ValueInfoProto(name="y")])
    proto = onnx.helper.make_model_gen_version(
        graph, opset_imports=[onnx.helper.make_opsetid("", 21)]
    )
    (want,) = oracle(proto.SerializeToString(), {"x": x})
    np.testing.assert_array_equal(run(op, x, **attrs)[0], want, str(attrs), strict=True)


# ---- Moving

MOVES = """(T[2,4] x) => (T[N,M] y, T[N] p, int64[2,N] n) {
    t = Transpose(x)
    a, b = Split<num_outputs=2>(t)
    j = Concat<axis=1>(b, a)
    g = Gather(j, order)
    w = Where(mask, g, x)
    e = GatherElements<axis=1>(w, picks)
    s = ScatterElements<axis=1>(w, picks, a)
    r = Tile(s, twice)
    u = Trilu(r)
    y = Pad(u, pads)
    c = Compress<axis=0>(e, first)
    p = Reshape(c, flat)
    n = NonZero(y)
}"""
ARGUMENTS: dict[str, Any] = {
    "order": [1, 0],
    "mask": [True, False, False, True],
    "picks": [[3, 0], [1, 2]],
    "twice": [2, 1],
    "pads": [0, 1, 1, 0],
    "first": [True, False],
    "flat": [-1],
}


@pytest.mark.parametrize("options", PIPELINES)
@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize("name", ["string", "uint4", "float8e4m3fn"])
def test_elements_move_as_floats_do(name: str, is_constant: bool, options: Any) -> None:
    def converted(numbers: Array) -> Array:
        if name == "string":
            return np.take(texts(*("é" * n for n in range(9))), numbers.astype(int))
        return numbers.astype(dtype_named(name))

    x = np.arange(1, 9, dtype=np.float32).reshape(2, 4)
    wanted = oracle(model(MOVES.replace("T[", "float["), **ARGUMENTS), {"x": x})
    text, feeds = MOVES.replace("T[", f"{name}["), {"x": converted(x)}
    if is_constant:
        content, feeds = model(text.replace(f"{name}[2,4] x", ""), 21, **ARGUMENTS | feeds), {}
    else:
        content = model(text, **ARGUMENTS)
    session = plait.InferenceSession(content, **options)
    for _ in range(2):
        y, picked, places = session.run(None, feeds)
        assert_same_bits(places, wanted[2])
        np.testing.assert_array_equal(y, converted(wanted[0]), strict=True)
        np.testing.assert_array_equal(picked, converted(wanted[1]), strict=True)


@pytest.mark.parametrize("options", PIPELINES)
def test_made_strings_outlive_folding_merging_and_the_run(options: Any) -> None:
    text = """(string[N] x) => (string[2,N] y, bool[N] z, float[N] f) {
        a = Constant<value_string="1">()
        b = Constant<value_strings=["2", "3"]>()
        ab = StringConcat(a, b)
        ba = StringConcat(b, a)
        both = StringConcat(ab, ba)
        column = Unsqueeze(both, one)
        y = StringConcat(column, x)
        z = Equal(x, a)
        n = Cast<to=1>(x)
        small = Cast<to=17>(n)
        nan = IsNaN(small)
        rounded = Cast<to=1>(small)
        f = Where(nan, n, rounded)
    }"""
    session = plait.InferenceSession(model(text, one=[1]), **options)
    y, z, f = session.run(None, {"x": ["1", "17"]})
    session.run(None, {"x": ["5"]})
    assert y.tolist() == [["12211", "122117"], ["13311", "133117"]]
    assert (z.tolist(), f.tolist()) == ([True, False], [1, 16])


# ---- Splitting and normalising


@pytest.mark.parametrize("delimiter", ["", " ", "ab", "é"])
@pytest.mark.parametrize("most", [-1, 0, 2])
def test_strings_split_as_in_python(delimiter: str, most: int) -> None:
    r = random.Random(0)
    x = texts(*("".join(r.choices(" \tabé", k=r.randint(0, 12))) for _ in range(200)))
    wanted = [s.split(delimiter, most) if delimiter else s.strip().split(None, most) for s in x]
    pieces, counts = run("StringSplit", x, 2, delimiter=delimiter, maxsplit=most)
    width = max(map(len, wanted))
    assert counts.tolist() == list(map(len, wanted))
    assert pieces.tolist() == [row + [""] * (width - len(row)) for row in wanted]


def test_cases_change_beyond_ascii() -> None:
    x = texts("ÉTÉ", "Привет", "ɐȺ", "the end")[None]
    (y,) = run("StringNormalizer", x, case_change_action="UPPER", stopwords=["été", "the"])
    assert y.tolist() == [["ПРИВЕТ", "ⱯȺ", "THE END"]]
    (y,) = run("StringNormalizer", x[0], stopwords=["été", "ɐȺ"], is_case_sensitive=1)
    assert y.tolist() == ["ÉTÉ", "Привет", "the end"]
    with pytest.raises(plait.Error, match="not valid UTF-8"):
        run("StringNormalizer", np.array([b"\xe9"]), case_change_action="LOWER")


# ---- Patterns


@pytest.mark.parametrize(
    "pattern",
    [
        *("", "a|ab", "a*?b?", "(?i)É+", ".", "(?s).", "a$", r"(?m)a$\n^", r"\w+", r"\pL{1,2}"),
        *(r"\s", r"\S", r"[\s]", r"[^\S]", r"\v", "a{,1}", "[](?=+]+", "[[:alpha:](*]+"),
        *(r"\Q(?=\s\E", r"(?P<n>a)\x{62}", r"\141\b", r"\(?a\++", r"[\]]", r"[\w-.]+", r"[\s-b]"),
    ],
)
def test_patterns_mean_what_they_do_in_re2(pattern: str) -> None:
    x = texts("", "a", "ab", "a\n", "é", "éÉ", "\n", "\v", " ", "a{,1}", "]", "(?=", r"(?=\s", "a+")
    assert_like_oracle("RegexFullMatch", x, pattern=pattern)


def test_no_pattern_backtracks() -> None:
    (y,) = run("RegexFullMatch", texts("a" * 300 + "c", "a" * 300 + "b"), pattern="(a|aa)*(a*)*b")
    assert y.tolist() == [False, True]


@pytest.mark.parametrize("pattern", ["(", "(?=a)a", r"(a)\1", "(?R)", "(*ACCEPT)", "a++", "(?"])
def test_what_re2_lacks_is_refused(pattern: str) -> None:
    with pytest.raises(plait.Error, match="the pattern: "):
        run("RegexFullMatch", texts("a"), pattern=pattern)


# ---- N-grams


@pytest.mark.parametrize("seed", range(12))
def test_ngrams_are_counted_as_in_onnx_runtime(seed: int) -> None:
    r = random.Random(seed)
    grams = [r.sample(list(np.ndindex((4,) * n)), 3 * n) for n in (1, 2, 3)]
    pool = np.concatenate([np.ravel(section) for section in grams])
    x = np.reshape(r.choices(range(4), k=60), [3, -1] if r.randint(0, 1) else [-1])
    if seed % 2:
        pool, x = (texts("b", "", "ab", "é")[numbers] for numbers in (pool, x))
    assert_like_oracle(
        "TfIdfVectorizer",
        x,
        mode=("TF", "IDF", "TFIDF")[seed % 3],
        min_gram_length=r.randint(1, 2),
        max_gram_length=r.randint(2, 3),
        max_skip_count=r.choice([0, 1, 100]),
        ngram_counts=[0, 3, 15],
        ngram_indexes=r.sample(range(18), 18),
        weights=[r.randint(1, 9) / 4 for _ in range(18)],
        **{"pool_strings" if seed % 2 else "pool_int64s": pool.tolist()},
    )


@pytest.mark.parametrize(
    "change",
    [
        {"ngram_counts": [0, 1]},
        {"ngram_counts": [3]},
        {"ngram_indexes": [0, -1]},
        {"weights": [1.0]},
    ],
)
def test_a_faulty_pool_is_refused(change: dict[str, Any]) -> None:
    attrs = {"mode": "IDF", "min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0}
    attrs |= {"pool_int64s": [5, 6], "ngram_counts": [0], "ngram_indexes": [0, 1]}
    with pytest.raises(plait.Error, match=next(iter(change))):
        run("TfIdfVectorizer", np.arange(7), 1, **attrs | change)


def test_a_pattern_past_the_limit_is_refused() -> None:
    with pytest.raises(plait.Error, match="past the limit of 65536 bytes"):
        run("RegexFullMatch", texts("a"), pattern="[" + "[:a" * 400_000)
