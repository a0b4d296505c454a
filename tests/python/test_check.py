"""`plait check` lists all that stops a model, and nothing that only follows from the rest."""

from pathlib import Path
from typing import Any

import onnx
import pytest
from onnx import parser

from support import command, command_json, refusal

HEAD = '<ir_version: 10, opset_import: ["": 21, "f": 1, "com.microsoft": 1]> g '


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "m.onnx"


def faults(path: Path, model: onnx.ModelProto, *flags: object) -> list[tuple[Any, ...]]:
    path.write_bytes(model.SerializeToString())
    report = command_json("check", path, *flags, status=1)
    assert not report["runs"]
    return [(one["kind"], one["op"], one["name"], one["count"]) for one in report["faults"]]


def test_a_sound_model_passes(path: Path) -> None:
    onnx.save(parser.parse_model(HEAD + "(float[N] x) => (float[N] y) { y = Neg(x) }"), path)
    assert "nothing stops it" in command("check", path).stdout
    assert command_json("check", path, "--shape", "x=3") == {"runs": True, "faults": []}


def test_faults_of_every_kind_come_at_once(path: Path) -> None:
    model = parser.parse_model(
        HEAD
        + """(float[2,3] x, bool c, complex64[2] z) => (float[2,3] y) {
        a = Frob(x)  b = Frob(a)  d = f.F(b)  e = Add(w0, w1)  n = Neg(z)
        g = Gelu<approximate="rough">(d)  h = Gelu<approximate="rough">(g)
        i = If<then_branch = p () => (float[2,3] r) { t = Transpose(x)  r = Add(x, t) },
               else_branch = q () => (float[2,3] r) { s = Zap(h)  r = Neg<sign=1>(s) }>(c)
        y = Sum(i, e, h) }
        <domain: "f", opset_import: ["": 21]> F (p) => (q) { q = com.example.Blip(p) }"""
    )
    for name in ("w0", "w1"):
        where = [{"key": "location", "value": "gone.bin"}]
        model.graph.initializer.add(
            name=name, data_type=1, dims=[3], data_location=1, external_data=where
        )
    model.graph.input.add(name="w0")
    assert faults(path, model) == [
        ("operator", "Frob", "a", 2),
        ("operator", "Blip", "d", 1),
        ("operator", "Zap", "s", 1),
        ("weight", "", "w0", 2),
        ("value", "", "z", 1),
        ("node", "Gelu", "g", 2),
        ("node", "Add", "r", 1),
        ("node", "Neg", "r", 1),
    ]
    done = command("check", path, status=1)
    assert "Frob, 2 nodes such as 'a': no plugin" in done.stdout
    assert "2 weights such as 'w0': external data 'gone.bin': No such file" in done.stdout
    assert "will not run, for 8 reasons" in done.stderr
    assert "'plait check'" in refusal("run", path)


def test_an_unknown_opset_hides_nothing(path: Path) -> None:
    model = parser.parse_model(HEAD + "(float x) => (float y) { a = Frob(x)  y = Add(a, ghost) }")
    model.opset_import[0].version = 99
    assert [fault[0] for fault in faults(path, model)] == ["opset", "operator", "file"]


def test_a_file_that_is_no_model_is_one_fault(path: Path) -> None:
    path.write_text("<html></html>")
    assert "HTML page" in command("check", path, status=1).stdout


def test_it_names_the_plugin_that_the_pipeline_lacks(path: Path) -> None:
    model = parser.parse_model(HEAD + "(float[2] x) => (float[2] y) { y = com.microsoft.Gelu(x) }")
    onnx.save(model, path)
    told = command("check", path, "--set", "pipeline.load=optim", status=1).stdout
    assert "put 'load = optim contrib' under [pipeline]" in told


def test_each_node_that_no_provider_accepts_is_listed(path: Path) -> None:
    body = "a = Neg(x)  b = MatMul(a, x)  c = Neg(b)  y = Abs(c)"
    model = parser.parse_model(HEAD + f"(float[N,N] x) => (float[N,N] y) {{ {body} }}")
    flags = (
        "--pipeline",
        "reference",
        "--set",
        "pipeline.kernels=gemm",
        "--set",
        "pipeline.load=ops",
    )
    assert faults(path, model, *flags) == [("kernel", "Neg", "a", 2), ("kernel", "Abs", "y", 1)]


def test_sizes_that_are_left_open_are_not_guessed(path: Path) -> None:
    text = "(float[N] x) => (float[A,7] y) <int64[2] to = {-1, 7}> { y = Reshape(x, to) }"
    onnx.save(parser.parse_model(HEAD + text), path)
    assert command_json("check", path)["runs"]


def test_given_sizes_are_tried(path: Path) -> None:
    model = parser.parse_model(HEAD + "(float[N] x, float[M] z) => (float[N] y) { y = Add(x, z) }")
    assert faults(path, model, "--shape", "x=2", "--shape", "z=3") == [("kernel", "", "", 1)]
