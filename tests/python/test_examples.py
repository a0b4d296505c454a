"""The examples, built outside the tree from a moved installation alone."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest

from support import (
    ROOT,
    Array,
    assert_close,
    command,
    command_json,
    install,
    model,
    normal,
    oracle,
    refusal,
)

EXAMPLES = sorted(path.stem for path in (ROOT / "examples/plugins").glob("*.ini"))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return install(tmp_path_factory.mktemp("with space"))


def make(prefix: Path, folder: Path) -> None:
    flags = "-O1 -Wall -Werror"
    environment = {
        **os.environ,
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "CFLAGS": flags,
        "CXXFLAGS": flags,
    }
    subprocess.run(["make", "-s", "-j2", "-C", folder], env=environment, check=True)


@pytest.fixture(scope="module")
def built(prefix: Path) -> Path:
    folder = Path(shutil.copytree(ROOT / "examples/plugins", prefix.parent / "plugins"))
    make(prefix, folder)
    return folder


class Use:
    """A model and its inputs, under one example's pipeline."""

    def __init__(self, built: Path, example: str, content: bytes, **feeds: Array) -> None:
        proto = onnx.load_from_string(content)
        proto.opset_import.append(onnx.helper.make_opsetid("com.example", 1))
        onnx.save(proto, "m.onnx")
        np.savez("in.npz", allow_pickle=False, **feeds)
        self.words = ["m.onnx", "-i", "in.npz", "-p", built / f"{example}.ini"]
        self.program = built.parent / "moved/bin/plait"
        self.content, self.feeds = content, feeds

    def steps(self, *flags: str) -> list[str]:
        plan = command_json("plan", *self.words, *flags, program=self.program)
        return [f"{step['provider']}({' '.join(step['ops'])})" for step in plan["steps"]]

    def outputs(self, verb: str = "run", *flags: str) -> Any:
        command(verb, *self.words, *flags, "-o", "out.npz", program=self.program)
        return dict(np.load("out.npz"))

    def expect(self, *steps: str) -> None:
        assert self.steps() == list(steps)
        for got, want in zip(
            self.outputs().values(), oracle(self.content, self.feeds), strict=True
        ):
            assert_close(got, want)


pytestmark = pytest.mark.usefixtures("folder")


def test_the_fuser_is_short_and_takes_fuser_cpus_place_by_one_line(built: Path) -> None:
    assert len((built / "tiny_fuser.c").read_text().splitlines()) < 100
    content = model("""(float[N,33] x, float[33] b) => (float[N,33] y, float[N,33] s) {
        a = Add(x, b)  s = Sigmoid(a)  e = Exp(b)  m = Mul(s, e)  y = Sub(m, x) }""")
    use = Use(built, "tiny_fuser", content, x=normal(300, 33), b=normal(33))
    use.expect("tiny_fuser(Add Sigmoid)", "tiny_fuser(Exp Mul Sub)")
    compared = command_json(
        "ab", *use.words[:3], "pipeline", use.words[4], "--seconds", 0, program=use.program
    )
    assert compared["max_abs_diff"] < 1e-5


def test_the_pass_rewrites(built: Path) -> None:
    content = model("(float[5] a, float[5] b) => (float[5] y) { n = Neg(a)  y = Add(n, b) }")
    use = Use(built, "add_negated", content, a=normal(5), b=normal(5))
    use.expect("fuser_cpu(Sub)")
    assert use.steps("--set", "add_negated.either_side=false") == ["fuser_cpu(Neg Add)"]


def test_the_provider_writes_and_adds(built: Path) -> None:
    content = model(
        "(float[N] a, float[N] b) => (float[N] y) { p = Relu(a)  q = Relu(b)  y = Add(p, q) }"
    )
    Use(built, "task_relu", content, a=normal(9001), b=normal(9001)).expect(
        "task_relu(Relu)", "task_relu(Relu)"
    )


def test_the_accelerator_takes_a_product_with_its_tail(built: Path) -> None:
    text = """(float[N,7] x) => (float[N] y) {
        m = MatMul(x, w)  a = Add(m, b)  r = Relu(a)  y = ReduceSum<keepdims=0>(r, last) }"""
    content = model(text, w=normal(7, 5), b=normal(5), last=[1])
    Use(built, "toy_device", content, x=normal(3, 7)).expect(
        "host(copy)", "toy_device(MatMul Add Relu)", "host(copy)", "fuser_cpu(ReduceSum)"
    )


def test_the_operator_runs_fuses_and_trains(built: Path) -> None:
    content = model(
        "(float[4,3] x) => (float[4,3] y) { d = com.example.Distance(x, w)  y = Exp(d) }",
        w=(w := normal(3)),
    )
    use = Use(built, "distance_op", content, x=(x := normal(4, 3)))
    assert use.steps() == ["fuser_cpu(Distance Exp)"]
    assert_close(use.outputs()["y"], np.exp(abs(x - w)))
    slope = np.exp(abs(x - w)) * np.sign(x - w)
    gradients = use.outputs("grad", "--wrt", "x,w")
    assert_close(gradients["x"], slope)
    assert_close(gradients["w"], -slope.sum(0))
    np.savez("data.npz", x=x, target=np.ones_like(x))
    training = ["--data", "data.npz", "--loss", "mse", "--wrt", "w", "--epochs", 5, "-o", "t.onnx"]
    losses = command_json("train", "m.onnx", *use.words[3:], *training, program=use.program)[
        "losses"
    ]
    assert losses[-1] < losses[0]


def test_the_property_chooses_by_shape_and_dtype(built: Path) -> None:
    for kind, dtype, size, provider in [
        ("float", np.float32, 2000, "partition"),
        ("float", np.float32, 20, "fuser_cpu"),
        ("double", np.float64, 2000, "fuser_cpu"),
    ]:
        content = model(f"({kind}[N] x) => ({kind}[N] y) {{ n = Neg(x)  y = Exp(n) }}")
        Use(built, "large_floats", content, x=normal(size, dtype=dtype)).expect(
            f"{provider}(Neg Exp)"
        )


def test_a_plugin_in_another_language_works(built: Path) -> None:
    x = np.array([[3, np.nan, 1], [2, -np.inf, 0]], np.float32)
    use = Use(
        built, "sort_op", model("(float[2,3] x) => (float[2,3] y) { y = com.example.Sort(x) }"), x=x
    )
    assert_close(use.outputs()["y"], np.sort(x))


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_exports_one_symbol(built: Path, name: str) -> None:
    listed = subprocess.check_output(
        ["nm", "-D", "--defined-only", "-j", built / f"{name}.so"], text=True
    )
    assert listed.split() == ["plait_plugin_entry"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_passes_check_plugin(built: Path, name: str) -> None:
    program = built.parent / "moved/bin/plait"
    report = command_json("check-plugin", built / f"{name}.so", "--cases", 100, program=program)
    assert report["findings"] == []
    assert report["cases"] >= 20


def test_new_plugin_writes_a_start_that_works_under_its_own_name(prefix: Path) -> None:
    program = prefix / "bin/plait"
    for kind in ("fuser", "pass", "kernel", "operator", "property", "device"):
        files = command_json("new-plugin", kind, f"my-{kind}", program=program)["files"]
        assert not any(name in Path(file).read_text() for file in files for name in EXAMPLES)
    make(prefix, Path("my-fuser"))
    plan = command_json(
        "plan", ROOT / "examples/demo.onnx", "-p", "my-fuser/my-fuser.ini", program=program
    )
    assert "my-fuser" in {step["provider"] for step in plan["steps"]}
    assert "File exists" in refusal("new-plugin", "pass", "my-fuser")
    assert "a plugin's name is" in command("new-plugin", "pass", "../x", status=2).stderr


def test_a_program_embeds_plait_by_plait_config_or_pkg_config(prefix: Path) -> None:
    (found,) = prefix.rglob("plait.pc")
    environment = {
        **os.environ,
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(found.parent),
    }
    demo = ROOT / "examples/demo.onnx"
    (want,) = oracle(
        demo.read_bytes(),
        {onnx.load(demo).graph.input[0].name: np.ones((1, 3, 64, 64), np.float32)},
    )
    for flags, libraries in [
        ("plait config --embed", ""),
        ("pkg-config plait", str(found.parents[1])),
    ]:
        script = f'eval cc "$0" $({flags} --cflags --libs) -o embed'
        subprocess.run(["sh", "-c", script, ROOT / "examples/embed.c"], env=environment, check=True)
        said = command(demo, program=Path("embed").absolute(), env={"LD_LIBRARY_PATH": libraries})
        assert_close(np.array([said.stdout.split()], np.float32), want)
    script = 'eval cc -shared "$0" $(pkg-config plait-plugin --cflags --libs) -Wl,-z,defs -o x.so'
    subprocess.run(
        ["sh", "-c", script, ROOT / "examples/plugins/tiny_fuser.c"], env=environment, check=True
    )


def test_each_header_of_the_sdk_compiles_alone(prefix: Path) -> None:
    flags = command_json("config", "--cflags", program=prefix / "bin/plait")["flags"]
    headers = [
        h
        for h in (prefix / "include/plait-sdk").rglob("*.h")
        if h.name not in ("formulas.h", "tile.h")
    ]
    assert len(headers) > 30
    subprocess.run(["cc", *flags, "-fsyntax-only", "-Werror", "-xc", *headers], check=True)
