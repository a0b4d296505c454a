"""plait ab, plait tune, and their pages.

How small a difference shows is the business of tests/tools/test_interval.c. Where a verdict is
asserted here, one side has been made to wait a hundred times as long as it works.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import BUILD, ROOT, command, command_json, model, normal, refusal

FAULTY = BUILD / "tests" / "lab"
QUICK = ["--threads", 1, "--seconds", 0.1]
MARKUP = '</script><!--<script><img id="planted" src=x>&amp;'


def pipeline(name: str, passes: str, more: str = "", plugins: Path = FAULTY) -> str:
    Path(name).write_text(
        f"[pipeline]\nextends = reference\nplugin_path = {plugins}\npasses = {passes}\n{more}"
    )
    return name


def slow() -> str:
    return pipeline("slow.ini", "slow", "[slow]\npercent = 10000\n")


@pytest.fixture(autouse=True)
def _small_model(folder: Path) -> None:
    text = "(float[N,64] x) => (float[N,64] y) { m = MatMul(x, w)  t = Tanh(m)  y = Mul(t, x) }"
    Path("m.onnx").write_bytes(model(text, w=normal(64, 64) / 8))
    np.savez("x.npz", x=normal(64, 64))


MODEL = ["m.onnx", "--input", "x.npz"]


def test_ab_describes_each_side_and_what_differs() -> None:
    found = command_json("ab", *MODEL, "reference", "pipeline", "reference", *QUICK)
    assert found["low"] <= found["ratio"] <= found["high"]
    assert 0 < found["max_abs_diff"] < 1e-5
    assert not found["results_differ"]
    a, b, c = found["comparisons"][0]["sides"]
    assert a["kernels"] == 3
    assert (
        a["arena_bytes"] == command_json("plan", *MODEL, "-p", "reference", "-t", 1)["arena_bytes"]
    )
    assert b["steps_only_in_a"] == {"ops(MatMul)": 1, "ops(Tanh)": 1, "ops(Mul)": 1}
    assert b["steps_only_here"] == {"gemm(MatMul Tanh Mul)": 1}
    assert [entry["name"] for entry in b["passes"]][:2] == ["infer", "qdq"]
    assert (c["steps_only_here"], c["max_abs_diff"]) == ({}, 0)
    assert len(a["samples_ms"]) == len(b["samples_ms"]) >= 3


def test_ab_can_fail_a_job_on_a_regression() -> None:
    words = ["ab", *MODEL, "--threads", 1, "--seconds", 1, "--fail-if-slower"]
    assert command_json(*words, slow(), "reference")["verdict"] == "b"
    done = command(*words, "reference", slow(), status=1)
    assert "B is slower" in done.stdout
    assert done.stderr == "plait: slow.ini is slower\n"


def test_ab_reports_a_change_of_results_before_any_verdict() -> None:
    wrong = pipeline("wrong.ini", "corrupt", "[corrupt]\nat = t\n")
    done = command("ab", *MODEL, "reference", wrong, *QUICK, status=1)
    assert done.stdout.startswith("B CHANGES THE RESULTS: in output 'y', element")
    found = command_json("ab", *MODEL, "reference", wrong, *QUICK, status=1)
    assert found["results_differ"]
    assert found["max_abs_diff"] == pytest.approx(np.abs(np.load("x.npz")["x"]).max())
    command("ab", *MODEL, "reference", wrong, *QUICK, "--tolerance", 100)


def test_ab_names_the_side_that_crashes_or_is_refused() -> None:
    crash = pipeline("crash.ini", "crash")
    assert "crash.ini: it crashed" in refusal("ab", *MODEL, "reference", crash, *QUICK)
    assert "there is no plugin 'opz'" in refusal("ab", *MODEL, "--set-a", "pipeline.kernels=opz")
    assert "cannot write no/r.html" in refusal("ab", *MODEL, crash, "--report", "no/r.html")
    assert "nothing to compare" in command("ab", *MODEL, status=2).stderr


def test_two_builds_of_one_plugin_can_be_compared() -> None:
    for build, source in {
        "old": BUILD / "plugins" / "infer.so",
        "new": FAULTY / "corrupt.so",
    }.items():
        Path(build).mkdir()
        shutil.copy(source, Path(build, "mine.so"))
    sides = [pipeline(f"{build}.ini", "mine", plugins=Path(build)) for build in ("old", "new")]
    assert command_json("ab", *MODEL, *sides, *QUICK, status=1)["results_differ"]


def test_ab_takes_several_models_and_inputs_and_gradients() -> None:
    shutil.copy("m.onnx", "n.onnx")
    cases = ["--next", "--shape", "x=3x64", "--model", "n.onnx", "--shape", "x=5x64"]
    found = command_json("ab", *MODEL, "n.onnx", "reference", "train", *cases, "--wrt", "w", *QUICK)
    assert [(case["model"], case["inputs"]) for case in found["comparisons"]] == [
        ("m.onnx", "x.npz"),
        ("m.onnx", "x=3x64"),
        ("n.onnx", "x=5x64"),
        ("n.onnx", "x.npz"),
    ]
    assert found["comparisons"][0]["sides"][0]["kernels"] > 3


def test_gradients_that_are_only_rounding_agree_and_a_graph_may_be_text() -> None:
    graph = "graph (x: f32[9,64]) { w = f32[64,8] random  m = MatMul(x, w)  y = Softmax(m)"
    Path("g.txt").write_text(graph + " return y }")
    assert not command_json("ab", "g.txt", "reference", "train", "--wrt", "w", *QUICK)[
        "results_differ"
    ]
    assert command_json("bisect", "g.txt", "--wrt", "w")["pass"] is None


def test_tune_drops_what_is_slow_and_keeps_the_results() -> None:
    words = ["tune", *MODEL, "--pipeline", slow(), "--threads", 1, "--seconds", 4, "-o", "best.ini"]
    found = command_json(*words)
    assert found["improved"]
    text = Path("best.ini").read_text()
    assert text.startswith("; Tuned for m.onnx")
    assert not re.search(r"^passes =.*\b(slow|corrupt|crash)", text, re.MULTILINE)
    assert not command_json("ab", *MODEL, "reference", "best.ini", *QUICK)["results_differ"]


def test_tune_discards_a_faster_pipeline_that_changes_results() -> None:
    start = pipeline("start.ini", "corrupt", "[corrupt]\nat = t\n")
    words = ["tune", *MODEL, "--pipeline", start, "--seconds", 0, "-o", "best.ini"]
    assert [trial["outcome"] for trial in command_json(*words)["trials"]] == ["changes the results"]
    assert "Nothing beat the start" in command(*words).stdout
    assert "passes = corrupt\n" in Path("best.ini").read_text()


def rendered(page: Path) -> str:
    """The page's elements once a browser has run it, without its scripts."""
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir=profile"]
    browser += ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    done = subprocess.run(
        [*browser, "--dump-dom", page.absolute().as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    return done.stdout[done.stdout.index("<h1>") :]


@pytest.mark.parametrize(
    "words",
    [["bench"], ["ab", "reference", "pipeline"], ["tune", "--output", "best.ini"]],
    ids=lambda w: w[0],
)
def test_a_page_works_in_a_browser_and_names_stay_text(words: list[str]) -> None:
    proto = onnx.load("m.onnx")
    proto.graph.node[-1].output[0] = proto.graph.output[0].name = MARKUP
    onnx.save(proto, "<b>.onnx")
    command(words[0], "<b>.onnx", *words[1:], "-i", "x.npz", *QUICK, "--report", "r.html")
    page = rendered(Path("r.html"))
    assert '&lt;/script&gt;&lt;!--&lt;script&gt;&lt;img id="planted" src=x&gt;&amp;amp;' in page
    assert "<h2>&lt;b&gt;.onnx" in page
    assert "<img" not in page
    assert "<rect" in page
    assert '<td class="">fuser_cpu</td>' in page
    assert not re.search("undefined|NaN|\\[object", page)
    assert ("What was tried" in page) == (words[0] == "tune")


def test_the_tutorial_runs_and_its_two_plans_differ() -> None:
    text = (ROOT / "docs" / "experiments.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    script = (
        re.sub(r"--seconds \d+", "--seconds 0", script)
        + "plait ab $model early.ini --seconds 0 --json >ab.json"
    )
    folders = [BUILD / "cli", Path(sys.executable).parent, os.environ["PATH"]]
    environment = {**os.environ, "PATH": os.pathsep.join(map(str, folders))}
    subprocess.run(["bash", "-euc", script], env=environment, check=True, timeout=600)
    default, early = json.loads(Path("ab.json").read_text())["comparisons"][0]["sides"]
    assert sorted(p["name"] for p in early["passes"]) == sorted(
        p["name"] for p in default["passes"]
    )
    assert early["kernels"] > 1.5 * default["kernels"]
    assert Path("early.html").exists()
    assert "[pipeline]" in Path("best.ini").read_text()
