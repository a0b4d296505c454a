"""Plait as its users get it: by pip, or by meson and then moved somewhere else."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

import numpy as np
import pytest

from support import (
    BUILD,
    ROOT,
    assert_close,
    command,
    command_json,
    install,
    model,
    normal,
    refusal,
)

GATE = model("(float[1000] x) => (float[1000] y) { s = Sigmoid(x)  y = Mul(x, s) }")
X = normal(1000)


@pytest.fixture(autouse=True)
def _files(folder: Path) -> None:
    Path("gate.onnx").write_bytes(GATE)
    np.savez("in.npz", x=X)


@pytest.fixture
def prefix(folder: Path) -> Path:
    return install(folder)


def assert_gate_runs(program: Path, provider: str, *flags: str) -> None:
    """With nothing on the PATH, and so with no compiler."""
    environment = {"PATH": "", "XDG_CACHE_HOME": str(Path("cache").absolute())}
    words = ("gate.onnx", "--input", "in.npz", *flags)
    plan = command_json("plan", *words, program=program, env=environment)
    assert {step["provider"] for step in plan["steps"]} == {provider}
    assert command("run", *words, "-o", "out.npz", program=program, env=environment).stderr == ""
    assert_close(np.load("out.npz")["y"], X / (1 + np.exp(-X)))


def plugin_paths(program: Path) -> list[Path]:
    return [Path(plugin["path"]) for plugin in command_json("plugins", program=program)["plugins"]]


def test_a_moved_installation_runs_fused_kernels_with_no_compiler(prefix: Path) -> None:
    assert_gate_runs(prefix / "bin/plait", "fuser_cpu")
    assert all(path.is_relative_to(prefix) for path in plugin_paths(prefix / "bin/plait"))


def test_the_finetuning_example_builds_on_an_installation_and_learns(prefix: Path) -> None:
    (library,) = prefix.rglob("libplait-train.so")
    flags = [f"-I{prefix}/include", f"-L{library.parent}", f"-Wl,-rpath,{library.parent}"]
    source = ROOT / "examples/finetune.c"
    subprocess.run(["cc", source, *flags, "-lplait-train", "-lplait", "-o", "finetune"], check=True)
    said = command(ROOT / "examples/demo.onnx", "tuned.onnx", program=Path("finetune").absolute())
    assert said.stdout.endswith("accuracy 100%\n")
    assert command_json("run", "tuned.onnx")["outputs"][0]["shape"] == [1, 2]


def test_reference_runs_with_mkldnn_deleted(prefix: Path) -> None:
    (plugin,) = prefix.rglob("mkldnn.so")
    plugin.unlink()
    assert_gate_runs(prefix / "bin/plait", "ops", "--pipeline", "reference")
    assert "mkldnn" in refusal("run", "gate.onnx", program=prefix / "bin/plait")


@pytest.fixture
def reuse_of_objects() -> Iterator[list[str]]:
    """pip's flags for a build folder that starts with the tested build's objects.

    Ninja keeps only those whose command and sources are the same, so it lies at the same depth.
    """
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    (werror,) = (option["value"] for option in options if option["name"] == "werror")
    with TemporaryDirectory(prefix=".mesonpy-", dir=ROOT) as copy:
        for path in (*BUILD.rglob("*.c.o"), BUILD / ".ninja_log", BUILD / ".ninja_deps"):
            target = copy / path.relative_to(BUILD)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, target)
        settings = [f"build-dir={copy}", f"setup-args=-Dwerror={json.dumps(werror)}"]
        yield [f"--config-settings={setting}" for setting in settings]


def test_pip_brings_the_package_the_command_and_the_headers(
    folder: Path, reuse_of_objects: list[str]
) -> None:
    venv = folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", str(venv / "bin/python")]
    subprocess.run([*pip, "install", "--quiet", *reuse_of_objects, ROOT], check=True)

    assert_gate_runs(venv / "bin/plait", "fuser_cpu")
    assert all(path.is_relative_to(venv) for path in plugin_paths(venv / "bin/plait"))
    (package,) = venv.glob("lib/*/site-packages/plait")
    for name in ("py.typed", "include/plait/plait.h", "include/plait/ext/plan.h"):
        assert (package / name).is_file()
    assert any(package.parent.glob("plait-*.dist-info/licenses/LICENSE"))

    command("new-plugin", "fuser", "mine", program=venv / "bin/plait")
    subprocess.run(["make", "-s", "-C", "mine", f"PLAIT={venv}/bin/plait"], check=True)
    assert_gate_runs(venv / "bin/plait", "mine", "--pipeline", "mine/mine.ini")
    flags = command_json("config", "--embed", program=venv / "bin/plait")["flags"]
    subprocess.run(["cc", ROOT / "examples/embed.c", *flags, "-o", "embed"], check=True)
    assert len(command("gate.onnx", program=folder / "embed").stdout.split()) == len(X)

    script = dedent("""
        import numpy, plait
        session = plait.InferenceSession("gate.onnx")
        numpy.save("y.npy", session.run(None, numpy.load("in.npz"))[0])
    """)
    subprocess.run([venv / "bin/python", "-I", "-c", script], check=True)
    assert_close(np.load("y.npy"), X / (1 + np.exp(-X)))
