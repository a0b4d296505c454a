"""Initializers that are also inputs, and what a model says of itself."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, parser

import plait
from support import assert_close, command, command_json, model, normal

X, W = normal(2, 3), normal(3)
ODD = 'w é%20;#"'


def overridable() -> onnx.ModelProto:
    """The reader builds only the branch that a constant condition takes."""
    proto = parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        g (float[2,3] x, float[N] w, bool c) => (float[2,3] y)
        <float[3] w = {1, 2, 3}, bool c = {1}, float fixed = {2}> {
        a = Mul(w, fixed)
        y = If<then_branch = p () => (float[2,3] r) { r = Add(x, a) },
               else_branch = q () => (float[2,3] r) { r = Sub(x, a) }>(c) }""")
    graph = proto.graph
    graph.input[1].name = graph.initializer[0].name = graph.node[0].input[0] = ODD
    return proto


@pytest.mark.parametrize("from_file", [False, True])
def test_a_feed_overrides_an_initializer_for_one_run(tmp_path: Path, from_file: bool) -> None:
    content = overridable().SerializeToString()
    (tmp_path / "m.onnx").write_bytes(content)
    session = plait.InferenceSession(tmp_path / "m.onnx" if from_file else content)
    own = np.array([2, 4, 6], np.float32)
    for more, want in (
        ({ODD: W}, X + 2 * W),
        ({}, X + own),
        ({"c": np.array(False)}, X - own),
        ({ODD: W[:1], "c": np.array(False)}, X - 2 * W[:1]),
    ):
        assert_close(session.run(None, {"x": X, **more})[0], want)
    assert [step["ops"] for step in session.plan({"x": X})["steps"]] == [["Add"]]
    with pytest.raises(plait.Error, match="no input 'fixed'"):
        session.run(None, {"x": X, ODD: W, "fixed": W})


def test_a_file_that_has_changed_is_not_mixed_in(tmp_path: Path) -> None:
    onnx.save(overridable(), tmp_path / "m.onnx")
    session = plait.InferenceSession(tmp_path / "m.onnx")
    onnx.save(overridable(), tmp_path / "new.onnx")
    (tmp_path / "new.onnx").replace(tmp_path / "m.onnx")
    with pytest.raises(plait.Error, match="has changed"):
        session.run(None, {"x": X, ODD: W})


@pytest.mark.usefixtures("folder")
def test_nor_is_external_data() -> None:
    content = model("(float[3] x, float[3] b) => (float[3] y) { y = Sum(x, w, b) }", w=W, b=W)
    proto = onnx.load_from_string(content)
    onnx.save(proto, "m.onnx", save_as_external_data=True, location="data", size_threshold=0)
    session = plait.InferenceSession("m.onnx")
    Path("new").write_bytes(bytes(24))
    Path("new").replace("data")
    with pytest.raises(plait.Error, match="data has changed"):
        session.run(None, {"x": W, "b": W})


def test_a_pipeline_is_found_again_from_another_folder(
    folder: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    Path("mine.ini").write_text("[pipeline]\nkernels = ops\npasses = simplify")
    session = plait.InferenceSession(overridable().SerializeToString(), pipeline="mine.ini")
    monkeypatch.chdir(folder.parent)
    assert_close(session.run(None, {"x": X, ODD: W})[0], X + 2 * W)


def test_the_command_overrides_what_its_inputs_name(tmp_path: Path) -> None:
    model, inputs, output = (tmp_path / name for name in ("m.onnx", "in.npz", "out.npz"))
    onnx.save(overridable(), model)
    np.savez(inputs, x=X, **{ODD: W})  # type: ignore[arg-type]
    np.save(tmp_path / "c.npy", False)
    command("run", model, "-i", inputs, "-i", f"c={tmp_path}/c.npy", "-o", output)
    assert_close(np.load(output)["y"], X - 2 * W)
    assert command_json("bisect", model, "-i", inputs)["pass"] is None


def test_a_model_is_described_as_by_onnx_runtime() -> None:
    model = overridable()
    model.producer_name, model.domain, model.model_version = "maker", "org.example", 7
    model.doc_string, model.graph.doc_string = "modèle", "graph"
    helper.set_model_props(model, {"names": "{0: 'cat'}", "empty": ""})
    ours = plait.InferenceSession(model.SerializeToString())
    theirs = onnxruntime.InferenceSession(model.SerializeToString())
    for field, value in vars(ours.get_modelmeta()).items():
        assert value == getattr(theirs.get_modelmeta(), field)
    assert [(one.name, one.type, one.shape) for one in ours.get_overridable_initializers()] == [
        (ODD, "tensor(float)", ["N"]),
        ("c", "tensor(bool)", []),
    ]


def test_the_oldest_files_list_every_initializer_and_mean_nothing_by_it() -> None:
    model = overridable()
    model.ir_version = 3
    assert plait.InferenceSession(model.SerializeToString()).get_overridable_initializers() == []
