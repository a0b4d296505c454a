"""`plait bisect`, on the faulty plugins of tests/lab."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest

from support import BUILD, ROOT, command, command_json, model, normal, refusal

PASSES = ["infer", "simplify", "conv", "gemm", "partition", "fuser_cpu"]
KERNELS = ["views", "conv", "gemm"]
SYMPTOMS = {"corrupt": "differs", "crash": "crashes"}


@pytest.fixture(autouse=True)
def _model_and_plugins(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PLAIT_PLUGIN_PATH", str(BUILD / "tests" / "lab"))
    content = model(
        """(float[N,4,6,6] x) => (float[N,8] y) {
            c = Conv(x, kernel)
            r = Relu(c)
            flat = Flatten(r)
            p = MatMul(flat, w)
            t = Tanh(p)
            summed = CumSum(t, axis)
            s = Sin(summed)
            y = Add(s, t)
        }""",
        kernel=normal(4, 4, 3, 3) / 6,
        w=normal(64, 8) / 8,
        axis=np.int64(1),
    )
    Path("model.onnx").write_bytes(content)


def bisect(*settings: str, flags: str = "") -> Any:
    words = [word for setting in settings for word in ("--set", setting)]
    common = "bisect model.onnx --shape x=2x4x6x6 --set fuser_cpu.compiler=tcc"
    return command_json(*common.split(), *words, *flags.split())


def inserted(word: str, place: int, words: list[str]) -> str:
    return " ".join([*words[:place], word, *words[place:]])


def assert_reproduces(found: Any, nodes: int = 1) -> None:
    reproducer = found["reproducer"]
    onnx.checker.check_model(reproducer["model"], full_check=True)
    assert len(onnx.load(reproducer["model"]).graph.node) == reproducer["nodes"] == nodes
    again = command_json(*reproducer["command"][1:])
    assert (again["pass"], again["value"]) == (found["pass"], found["value"])


@pytest.mark.parametrize("flags", ["", "--wrt weights,x", "--pipeline reference"])
def test_a_sound_pipeline_is_not_blamed_and_nothing_is_written(flags: str) -> None:
    found = bisect(flags=flags)
    assert (found["pass"], found["symptom"]) == (None, "sound")
    assert found["difference"] < 1e-5
    assert os.listdir() == ["model.onnx"]


@pytest.mark.parametrize("place", range(len(PASSES) + 1))
@pytest.mark.parametrize("plugin", SYMPTOMS)
def test_a_faulty_pass_is_named_wherever_it_stands(plugin: str, place: int) -> None:
    order = inserted(plugin, place, PASSES)
    found = bisect(f"pipeline.passes={order} memory bulk", f"{plugin}.at=summed")
    assert (found["pass"], found["role"], found["position"]) == (plugin, "pass", place + 1)
    assert (found["symptom"], found["rewrite"]) == (SYMPTOMS[plugin], "strike")
    assert (found["op"], found["value"], found["kernel"]) == ("CumSum", "summed", False)
    assert found["reproducer"]["nodes"] == 1


@pytest.mark.parametrize("place", range(len(KERNELS) + 1))
@pytest.mark.parametrize("plugin", SYMPTOMS)
def test_a_faulty_kernel_is_named_wherever_it_stands(plugin: str, place: int) -> None:
    order = inserted(plugin, place, KERNELS)
    found = bisect(f"pipeline.kernels={order} ops", f"{plugin}.at=summed")
    assert (found["pass"], found["role"], found["position"]) == (plugin, "provider", place + 1)
    assert (found["symptom"], found["kernel"]) == (SYMPTOMS[plugin], True)
    assert found["node"] == found["value"] == "summed"
    assert_reproduces(found)


def test_the_faulty_one_of_two_uses_is_told_and_not_a_later_fault() -> None:
    order = "pipeline.passes=corrupt.a corrupt.b crash"
    found = bisect(order, "corrupt.a.at=nothing", "corrupt.b.at=p")
    assert (found["pass"], found["decision"], found["value"]) == ("corrupt.b", 4, "p")
    assert_reproduces(found)
    assert np.load("model.repro.npz")["flat"].shape == (2, 64)


@pytest.mark.parametrize(
    ("how", "symptom", "error"),
    [("hang", "hangs", "in time"), ("exit", "crashes", "status 0"), ("fail", "fails", "to fail")],
)
def test_a_plugin_that_hangs_exits_or_fails_is_found(how: str, symptom: str, error: str) -> None:
    settings = "pipeline.passes=crash", "pipeline.kernels=ops", "crash.at=c", f"crash.how={how}"
    found = bisect(*settings, flags="--timeout 0.5" if how == "hang" else "")
    assert (found["pass"], found["symptom"], found["value"]) == ("crash", symptom, "c")
    assert error in found["error"]


def test_a_plan_pass_is_found_with_the_nodes_that_it_takes() -> None:
    found = bisect("pipeline.passes=infer memory overlap bulk", "pipeline.kernels=ops")
    assert (found["pass"], found["role"], found["decision"]) == ("overlap", "plan pass", 0)
    assert_reproduces(found, found["reproducer"]["nodes"])


def test_a_fault_in_the_kernel_of_a_group_is_told_from_one_in_the_rewrite() -> None:
    found = bisect("pipeline.passes=infer partition", "partition.property=corrupt", "corrupt.at=s")
    assert (found["pass"], found["rewrite"], found["kernel"]) == ("partition", "corrupt", True)
    assert found["value"] == "s"
    assert_reproduces(found)


def test_a_fault_in_the_backward_pass_is_found() -> None:
    found = bisect("pipeline.passes=infer grad corrupt", "corrupt.backward=true", flags="--wrt x")
    assert (found["pass"], found["output"], found["gradient"]) == ("corrupt", "x", True)
    assert_reproduces(found)


def test_a_value_inside_a_branch_is_traced_to_its_if() -> None:
    content = model("""(float[3] x, int64 n) => (float[3] y) {
        a = Abs(x)
        c = Equal(n, n)
        b = If(c) <then_branch = t () => (float[3] v) { u = Neg(a)  v = Exp(u) },
                   else_branch = e () => (float[3] w) { w = Neg(a) }>
        y = Sin(b)
    }""")
    Path("if.onnx").write_bytes(content)
    found = command_json("bisect", "if.onnx", "--set=pipeline.passes=corrupt", "--set=corrupt.at=u")
    assert (found["pass"], found["node"], found["value"]) == ("corrupt", "u", "b")
    assert_reproduces(found)


@pytest.mark.parametrize(("at", "value"), [("u", "s"), ("b", "b")])
def test_a_value_in_a_loop_or_after_a_sequence_is_found(at: str, value: str) -> None:
    content = model(
        """(float[3] x) => (float[2,3] y) {
            empty = SequenceEmpty()
            s = Loop(two, "", empty) <body = g (int64 i, bool c, old) => (bool c, new) {
                u = Neg(x)
                new = SequenceInsert(old, u)
            }>
            b = ConcatFromSequence <axis = 0, new_axis = 1> (s)
            y = Sin(b)
        }""",
        two=np.int64(2),
    )
    Path("loop.onnx").write_bytes(content)
    settings = "--set=pipeline.passes=corrupt", f"--set=corrupt.at={at}"
    found = command_json("bisect", "loop.onnx", *settings)
    assert (found["pass"], found["node"], found["value"]) == ("corrupt", at, value)
    assert command_json(*found["reproducer"]["command"][1:])["pass"] == "corrupt"


def test_the_finding_is_told_in_words() -> None:
    settings = "--set=pipeline.passes=infer corrupt", "--set=corrupt.at=summary"
    told = command("bisect", ROOT / "examples" / "demo.onnx", *settings, "-o", "small.onnx").stdout
    assert "the pass corrupt, number 2 in `passes`" in told
    assert "'strike', at ReduceMean node 'summary'" in told
    assert "plait bisect small.onnx --input small.npz " in told


def test_what_is_refused_is_not_bisected() -> None:
    run = "bisect", "model.onnx", "--shape=x=2x4x6x6"
    assert "did you mean 'infer'" in refusal(*run, "--set=pipeline.passes=infre")
    assert "lack of a provider" in refusal(
        *run, "--set=pipeline.kernels=views", "--set=pipeline.load=ops"
    )
    assert "it is also the model" in refusal(*run, "--output=model.onnx")
    assert "--shape x=" in refusal("bisect", "model.onnx")
    np.savez("case.npz", x=np.zeros((2, 4, 6, 6), np.float32))
    refused = refusal("bisect", "model.onnx", "--input=./case.npz", "--output=case.onnx")
    assert "cannot write case.npz: it is also an input" in refused


@pytest.mark.parametrize(
    ("passes", "kernels", "role"),
    [("slow infer", "ops", "pass"), ("infer", "slow ops", "provider")],
)
def test_the_plugin_that_costs_time_is_named(passes: str, kernels: str, role: str) -> None:
    settings = f"pipeline.passes={passes}", f"pipeline.kernels={kernels}", "slow.percent=2000"
    found = bisect(*settings, flags="--time --seconds 0.6 --threads 1")
    assert (found["pass"], found["role"]) == ("slow", role)
    assert len(found["omissions"]) == 3
