"""Random graphs give the answers of `reference`. `./dev random FIRST COUNT` searches further."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

import plait
from graphs.cases import Case, Forward
from graphs.graph import Graph
from graphs.shrink import as_test, shrink
from graphs.steps import random_graph
from support import BUILD, ROOT, Array, model, normal

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

OWN_DOMAINS = ("plait", "mkldnn")  # passes and gradients make these, and no model has them
NEVER_DRAWN = {
    "ImageDecoder": "random bytes are no image",
    **dict.fromkeys(
        ("Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike"),
        "a node draws other numbers when it is run alone",
    ),
    **dict.fromkeys(("RandomUniform", "RandomUniformLike"), "the same"),
}


def tabled_operators() -> set[str]:
    operators = set()
    for section in (ROOT / "docs/operator-table.md").read_text().split("\n## ")[1:]:
        domain = re.match(r".*the domain `(.*)`", section)
        if not (domain and domain[1] in OWN_DOMAINS):
            names = re.findall(r"^\| `(\w+)`", section, re.MULTILINE)
            operators |= {f"{domain[1]}.{name}" if domain else name for name in names}
    return operators


def is_drawn(op: str) -> bool:
    for seed in range(100):
        g = Graph(seed)
        g.take(op)
        if any(y.node and y.node.op == op for y in g.results):
            return True
    return False


def test_every_operator_is_drawn() -> None:
    assert [op for op in sorted(tabled_operators() - NEVER_DRAWN.keys()) if not is_drawn(op)] == []


def test_random_graphs_give_the_reference_answers(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setenv("PYTHONPATH", f"{BUILD / 'python'}:{Path(__file__).parent}")
    words = [sys.executable, "-m", "graphs", "0", "600"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


# ---- The search itself


@pytest.mark.parametrize(("op", "error"), [("Add", 2e-7), ("MatMul", 1e-4), ("Softmax", 1e-4)])
def test_a_small_error_in_one_element_is_seen(op: str, error: float) -> None:
    g = Graph(0)
    x = g.input([normal(8, 8) for _ in g.runs])
    y = g.node(op, *[x] * (1 if op == "Softmax" else 2))
    oracle, got = Forward(Case((y,), (0,))), y.samples[0].copy()
    assert not oracle.objection(0, [got])
    got.flat[got.argmax()] *= 1 + error
    assert "1 of 64" in oracle.objection(0, [got])


def test_a_failure_shrinks_to_its_node_and_prints_as_python() -> None:
    def fault(case: Case) -> str | None:
        return "run 0: wrong" if any(node.op == "Erf" for node in case.parts[0]) else None

    g = random_graph(3)
    g.node("Neg", g.node("Erf", g.node("Relu", g.pick(["float32"], [2]))))
    case = Case(tuple(g.results), tuple(g.runs), threads=3)
    small, _ = shrink(case, "run 0: wrong", fault)
    assert ([node.op for node in small.parts[0]], small.runs[1:], small.threads) == (["Erf"], (), 1)
    exec(as_test(small), {"model": model, "normal": normal, "np": np, "plait": plait})


# ---- What it has found


def answer(content: bytes, **feeds: Array) -> Array:
    return np.asarray(plait.InferenceSession(content).run(None, feeds)[0])


def test_a_causal_convolution_may_have_no_channels() -> None:
    text = "(float[3,0,5] x, float[0,1,K] w) => (y) { y, state = CausalConvWithState(x, w) }"
    assert answer(model(text, 29), x=normal(3, 0, 5), w=normal(0, 1, 2)).shape == (3, 0, 5)


def test_the_running_mean_of_a_channel_with_an_infinity_is_infinite() -> None:
    text = """(float[1,2,3] x) => (mean) {
        y, mean, variance = BatchNormalization<training_mode=1>(x, one, one, one, one) }"""
    x = np.array([[[np.inf, 0, 1], [0, 1, -np.inf]]], np.float32)
    assert answer(model(text, one=np.ones(2, np.float32)), x=x).tolist() == [np.inf, -np.inf]


def test_what_follows_an_lstm_in_bytes_knows_its_type() -> None:
    g = Graph(0)
    g.take("com.microsoft.DynamicQuantizeLSTM")
    outputs = tuple(g.node("Neg", y) for y in list(g.results))
    assert len(outputs) == 3
    assert Case(outputs, tuple(g.runs), "reference").fault() is None


def test_a_half_softmax_that_was_fused_first_has_a_finite_gradient() -> None:
    g = Graph(0)
    x, weights = (g.input([np.array(row, "float16")] * len(g.runs)) for row in ([0, 1], [9, 30]))
    loss = g.node("ReduceSum", g.node("Mul", g.node("Softmax", x), weights))
    settings = {"pipeline.passes": "infer fuser_cpu grad"}
    assert Case((loss,), (0,), "train", settings=settings, wrt=(x,)).fault() is None


@pytest.mark.parametrize("op", ["GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"])
@pytest.mark.parametrize("shape", [(2, 0, 6, 0), (2, 8, 0, 3)])
def test_a_global_pool_of_no_pixels_has_an_empty_gradient(op: str, shape: tuple[int, ...]) -> None:
    g = Graph(0)
    x = g.operand("float32", shape)
    case = Case((g.node("ReduceSum", g.node(op, x)),), (0,), "train", wrt=(x,))
    assert case.session().run(None, case.feeds(0))[0].shape == shape


def test_a_size_of_zero_divided_by_itself_is_zero() -> None:
    content = model("(float[N,3] x) => (y) { s = Shape(x)  y = Div(s, s) }")
    assert answer(content, x=normal(0, 3)).tolist() == [0, 1]


@pytest.mark.parametrize("misfit", [(3, 5), (5, 4)])
def test_a_gradient_passes_an_if_whose_other_branch_would_not_fit(misfit: tuple[int, int]) -> None:
    g = Graph(0)
    x, other, w = (g.operand("float32", shape) for shape in ((5, 3), misfit, (3, 2)))
    branches = {}
    for name, given in (("then_branch", x), ("else_branch", other)):
        output = helper.make_empty_tensor_value_info(name)
        copy = helper.make_node("Identity", [given.name], [name])
        branches[name] = helper.make_graph([copy], name, [], [output])
    condition = g.input([True] * len(g.runs))
    (y,) = g.nodes("If", [condition], 1, [([], [x, other])], **branches)
    loss = g.node("ReduceSum", g.node("MatMul", y, w))
    assert Case((loss,), (0,), "train", wrt=(x,)).fault() is None
