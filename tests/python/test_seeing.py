"""Looking into a compilation: `plait opt`, the views of `plait plan`, and the list of options."""

import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from support import ROOT, assert_close, command, command_json, refusal

pytestmark = pytest.mark.usefixtures("folder")

DEMO = ROOT / "examples" / "demo.onnx"


def graph(text: str) -> str:
    Path("graph.txt").write_text(text)
    return "graph.txt"


def story(text: str, node: str, *flags: str) -> str:
    lines = command_json("plan", graph(text), "--why", node, *flags)["story"]
    return "\n".join(f"{line['who']}: {line['what']}" for line in lines)


def test_a_value_without_a_name_is_told_by_its_node() -> None:
    source = graph("graph (x: f32[4]) { y = Tanh(x) @squash  return y }")
    plan = command("plan", source, "--wrt", "x", "--pipeline", "reference").stdout
    assert "-> (within squash)\n" in plan
    assert "-> \n" not in plan


# ---- opt


def test_chosen_passes_turn_text_into_text() -> None:
    source = graph("graph (x: f32[N]) { a = Neg(x)  unused = Exp(x)  y = Relu(a)  return y }")
    assert command("opt", source, "--passes", "simplify").stdout == (
        "graph (x: f32[N]) {\n  a: f32[N] = Neg(x)\n  y: f32[N] = Relu(a)\n  return y\n}\n"
    )


def test_text_that_is_written_runs_as_the_model_did() -> None:
    command("opt", DEMO, "--output", "fused.txt")
    command("run", DEMO, "--output", "want.npz")
    command("run", "fused.txt", "--output", "got.npz")
    assert_close(np.load("got.npz")["probabilities"], np.load("want.npz")["probabilities"])
    assert command("opt", DEMO, "--full").stdout == Path("fused.txt").read_text()


def test_a_pass_is_chosen_by_its_name_and_use() -> None:
    def shown(*flags: str) -> str:
        return command("opt", DEMO, "--passes", "infer gemm simplify gemm", *flags).stdout

    assert "group<" not in shown("--before", "gemm")
    assert shown("--after", "gemm") == shown("--before", "simplify") != shown("--before", "gemm")
    assert shown("--after", "simplify") == shown("--before", "gemm:2")
    assert "did you mean 'simplify'" in refusal("opt", DEMO, "--after", "simplfy")


def patched(lines: list[str], diff: str) -> list[str]:
    result: list[str] = []
    done = 0
    for start, body in re.findall(r"^@@ -(\d+).*\n((?:[ +-].*\n)+)", diff, re.MULTILINE):
        result += lines[done : int(start) - 1]
        old = [line[1:] for line in body.splitlines() if line[0] != "+"]
        done = int(start) - 1 + len(old)
        assert lines[int(start) - 1 : done] == old
        result += [line[1:] for line in body.splitlines() if line[0] != "-"]
    return result + lines[done:]


@pytest.mark.parametrize("name", ["simplify", "conv", "fuser_cpu"])
def test_a_diff_leads_from_before_to_after(name: str) -> None:
    before, after, diff = (
        command("opt", DEMO, flag, name).stdout for flag in ("--before", "--after", "--diff")
    )
    assert patched(before.splitlines(), diff) == after.splitlines() != before.splitlines()
    assert diff.count("\n-") < before.count("\n") / 2
    assert diff in command_json("opt", DEMO, "--diff", "all")["diff"]


def test_graphviz_draws_groups_and_branches_and_keeps_names_as_text() -> None:
    name = r'"]; n1 -> n9 <b>&amp;\N'
    quoted = json.dumps(name)
    source = graph(f"""graph (x: f32[4], c: bool[]) {{
        a = Exp(x) @{quoted}  b = Neg(a) @"\\xff\\x0a"
        y = If<then_branch=graph (t) {{ return t }},
               else_branch=graph (t) {{ n = Abs(t)  return n }}>(c | b)
        return y
    }}""")
    command("opt", source, "--output", "graph.dot")
    drawn = subprocess.run(["dot", "-Tsvg", "graph.dot"], capture_output=True, check=True)
    assert drawn.stderr == b""
    texts = [text.text for text in ElementTree.fromstring(drawn.stdout).findall(".//{*}text")]
    assert {name, "??", "fuser_cpu", "else_branch", "Exp", "Abs", "If"} <= set(texts)


# ---- plan


def test_each_pass_has_its_counts() -> None:
    passes = command_json("plan", DEMO, "--passes", "--set=pipeline.passes=simplify conv bulk")
    counts = [
        (p["name"], p["rewrites"], p["nodes_before"], p["nodes_after"]) for p in passes["passes"]
    ]
    assert counts == [("simplify", 1, 21, 20), ("conv", 3, 20, 17)]
    assert "nodes out" in command("plan", DEMO, "--passes").stdout


def test_a_fused_kernel_shows_its_source() -> None:
    (kernel,) = command_json("plan", DEMO, "--source", "gate")["kernels"]
    assert kernel["provider"] == "fuser_cpu"
    assert "void plait_" in kernel["source"]
    assert kernel["source"] in command("plan", DEMO, "--source", kernel["step"]).stdout
    assert kernel in command_json("plan", DEMO, "--source", "all")["kernels"]
    assert "runs on conv" in refusal("plan", DEMO, "--source", "stem")
    assert "no step" in refusal("plan", DEMO, "--source", "99")


def test_a_trace_holds_each_step_within_its_segment() -> None:
    steps = command_json("plan", DEMO, "--trace", "trace.json")["steps"]
    slices = [
        e for e in json.loads(Path("trace.json").read_text())["traceEvents"] if e["ph"] == "X"
    ]
    segments = {event["name"]: event for event in slices if event["tid"] == 0}
    ran = [event for event in slices if event["tid"] > 0]
    assert [event["cat"] for event in ran] == [step["provider"] for step in steps]
    for event in ran:
        segment = segments[f"segment {event['args']['segment']}"]
        assert segment["ts"] <= event["ts"] <= segment["ts"] + segment["dur"] - event["dur"] + 1e-3


def test_a_story_follows_a_node_by_its_name_or_its_result() -> None:
    told = command("plan", DEMO, "--why", "normed").stdout
    assert "by 'batch_norm_into_weights'" in told
    assert "it runs in step 0: conv (Conv Relu)" in told
    text = "graph (x: f32[4]) { y = Exp(x) @first  return y }"
    assert story(text, "y") == story(text, "first")
    assert "did you mean 'first'" in refusal("plan", graph(text), "--why", "frist")


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ("a = Exp(v) @it  y = Add(a, x)", "fuser_cpu: Exp: apart from Add '': the value is broad"),
        ("a = Exp(x)  b = CumSum(a, i64[] {0})  y = Add(a, b) @it", "would leave the group"),
        ("a = Exp(x)  y = CumSum(a, i64[] {0}) @it", "only pointwise nodes"),
        ("a = Conv(x, w) @it  b = Relu(a)  c = CumSum(a, i64[] {0})  y = Mul(b, c)", "elsewhere"),
        ("y = Conv(x, x) @it", "conv: Conv: its weights are computed"),
        ("h = Cast<to=11>(x)  y = Conv(h, h) @it", "mkldnn: Conv: it needs one result, and dense"),
        ("a = Conv(x, w)  y = Softmax(a) @it", "apart from conv's group"),
    ],
)
def test_a_story_says_why_a_node_is_not_fused_or_not_claimed(nodes: str, reason: str) -> None:
    text = f"graph (x: f32[1,4,4,4], v: f32[4]) {{ w = f32[4,4,1,1] {{1}}  {nodes}  return y }}"
    assert reason in story(text, "it")


# ---- plugins, and help


def test_each_option_has_a_type_a_default_and_help() -> None:
    plugins = {plugin["name"]: plugin for plugin in command_json("plugins")["plugins"]}
    for plugin in plugins.values():
        for option in plugin["options"]:
            assert option["help"]
            assert option["type"] != "unknown"
    option = plugins["onnx"]["options"][0]
    assert (option["type"], option["default"], option["max"]) == ("int", "2047", 2047)


def test_the_reference_of_options_is_current() -> None:
    """To make it so: build/cli/plait plugins --markdown > docs/options.md"""
    sections = (ROOT / "docs" / "options.md").read_text().split("\n## ")
    # A build without CUDA lacks some of the plugins.
    for section in command("plugins", "--markdown").stdout.split("\n## "):
        assert section in sections


def test_the_table_of_operators_is_current() -> None:
    """To make it so: build/cli/plait plugins --operators > docs/operator-table.md"""
    page = (ROOT / "docs" / "operator-table.md").read_text()
    assert "| `Softmax` | 1 | 1 | `axis` |" in page
    for section in command("plugins", "--operators").stdout.split("\n## "):
        assert section in page.split("\n## ")


def test_each_command_has_json_and_examples() -> None:
    names = re.findall(r"^  ([a-z-]+)  +[A-Z]", command("--help").stdout, re.MULTILINE)
    assert {"opt", "bisect", "plan", "plugins"} <= set(names)
    for name in names:
        told = command(name, "--help").stdout
        assert "--json" in told
        assert f"plait {name}" in told.partition("Examples:")[2]
