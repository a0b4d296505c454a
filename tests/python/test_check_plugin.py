"""`plait check-plugin` finds each planted fault, and none in the shipped plugins."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest

from support import BUILD, command, command_json, refusal

LAB = BUILD / "tests/lab"
STANDIN = BUILD / "tests/standin"
GPU = ["cublas", "cuda", "fuser_gpu", "place"]

# Each is the plugin, its fault, the kind of finding, and a part of what is said of it.
PLANTED = [
    ("planted", "tail", "wrong result", "element 8 "),
    ("planted", "add", "wrong result", "'sum'"),
    ("planted", "nan", "wrong result", "should be nan"),
    ("planted", "strides", "wrong result", "should be"),
    ("planted", "overrun", "stray write", "past the end"),
    ("planted", "input", "stray write", "the input"),
    ("planted", "race", "wrong result", "--with=callers"),
    ("planted", "crash", "crash", "it crashed"),
    ("planted", "rewrite", "wrong result", "should be"),
    ("planted", "unannounced", "broken promise", "may_rewrite"),
    ("planted", "cycle", "failure", "left an unsound graph"),
    ("planted_op", "shape", "wrong result", "element 0 "),
    ("planted_op", "expression", "wrong result", "should be"),
    ("planted_op", "gradient", "wrong gradient", "finite differences"),
]

# Winograd is documented to spread a NaN, and `partition` does nothing until it is told what to cut.
SETTINGS = {
    "conv": ["--set=conv.winograd=false"],
    "partition": ["--set=partition.property=default", "--set=partition.ops=Add Mul Relu MatMul"],
}
# A parsed graph leaves nothing to infer, one rank nothing to send, and `onnx` only reads files.
IDLE = {"infer", "mpi", "onnx"}


def findings(*words: object) -> Any:
    return json.loads(command(*words, "--json", status=1).stdout)["findings"]


def test_each_planted_fault_is_found_shrunk_and_shown_again_by_its_command() -> None:
    def catch(name: str, fault: str, kind: str, words: str) -> None:
        first = findings("check-plugin", LAB / f"{name}.so", f"--set={name}.fault={fault}")[0]
        assert first["kind"] == kind, fault
        assert words in " ".join([first["detail"], *first["command"]]), fault
        assert len(first["graph"].splitlines()) <= 6, fault
        (again,) = findings(*first["command"][1:])
        assert (again["kind"], again["graph"]) == (kind, first["graph"].replace("\n", "")), fault

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda row: catch(*row), PLANTED))


def test_a_hang_is_a_finding() -> None:
    graph = "graph (x: f32[1]) { y = Relu(x)  return y }"
    flags = ["--set=planted.fault=hang", "--timeout=2", "--graph", graph]
    done = command("check-plugin", LAB / "planted.so", *flags, status=1)
    assert "hang: there was no answer within 2 s" in done.stdout
    assert done.stderr.endswith("planted.so: 1 finding\n")


def test_a_sound_plugin_passes_under_every_condition() -> None:
    report = command_json("check-plugin", LAB / "planted.so", "--cases", 200)
    assert report["accepted"] == ["Relu"]
    assert [name for name, count in report["with"].items() if not count] == ["differences"]
    report = command_json("check-plugin", LAB / "planted_op.so", "--cases", 60)
    assert report["operators"] == ["Square"]
    assert report["with"]["differences"] > 0


def test_it_says_so_when_nothing_was_claimed() -> None:
    said = command("check-plugin", BUILD / "plugins/onnx.so").stdout
    assert "claimed nothing" in said
    assert "passed" not in said


def test_bad_input_is_refused(tmp_path: Path) -> None:
    (tmp_path / "text.so").write_text("not a library")
    assert "text.so is not a shared object" in refusal("check-plugin", tmp_path / "text.so")
    assert "No such file" in refusal("check-plugin", tmp_path / "absent.so")
    assert "NAME.so" in refusal(
        "check-plugin", shutil.copy(LAB / "planted.so", tmp_path / "a.b.so")
    )
    assert "cannot run the graph" in refusal("check-plugin", LAB / "planted.so", "--graph=graph (")
    assert "no plugin was given" in command("check-plugin", status=2).stderr


def test_every_shipped_plugin_for_the_cpu_passes() -> None:
    def check(path: Path) -> None:
        report = command_json("check-plugin", path, "--cases", 150, *SETTINGS.get(path.stem, []))
        assert (report["cases"] == 0) == (path.stem in IDLE), path.stem

    shipped = [path for path in (BUILD / "plugins").glob("*.so") if path.stem not in GPU]
    assert len(shipped) > 10
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check, shipped))


@pytest.mark.skipif(not STANDIN.exists(), reason="built without the CUDA toolkit")
def test_every_shipped_plugin_for_the_gpu_passes_on_the_stand_in() -> None:
    standin = {"LD_LIBRARY_PATH": str(STANDIN), "STANDIN_CACHE": str(STANDIN / "cache")}

    def check(name: str) -> None:
        flags = ["--pipeline=gpu", "--cases=6"]
        path = BUILD / f"plugins/{name}.so"
        assert command_json("check-plugin", path, *flags, env=os.environ | standin)["cases"], name

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check, GPU))
