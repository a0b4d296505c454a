"""The benchmark in bench/, on a model that needs no export."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import plait
from bench import ablation
from bench.__main__ import main
from bench.contest import disagreement
from bench.contestant import Engine
from bench.voices import write_cut_copy
from support import ROOT, normal


@pytest.mark.parametrize(
    ("ours", "theirs", "wanted"),
    [
        ([1.0, -4.0], [2.0, -4.0], 0.25),
        ([np.nan, np.inf, 0.0], [np.nan, np.inf, 0.0], 0),
        ([np.nan, 1.0], [1.0, 1.0], np.inf),
        ([1.0, 1.0], [-np.inf, 1.0], np.inf),
        ([1.0], [1.0, 1.0], np.inf),
    ],
)
def test_disagreement_is_relative_and_misses_no_special_value(
    ours: list[float], theirs: list[float], wanted: float
) -> None:
    assert disagreement([np.array(ours)], [np.array(theirs)]) == wanted


def test_an_ablation_leaves_out_each_plugin_but_the_plain_kernels() -> None:
    lists = {"pipeline.passes": "infer gemm infer", "pipeline.kernels": "gemm views ops"}
    found = {
        variant.label: (variant.settings["pipeline.passes"], variant.settings["pipeline.kernels"])
        for variant in ablation.variants(Engine("plait", "plait", 1, settings=lists))
        if variant.label.startswith("without")
    }
    assert found == {
        "without infer": ("gemm", "gemm views ops"),
        "without gemm": ("infer infer", "views ops"),
        "without views": ("infer gemm infer", "gemm ops"),
    }


def test_a_folder_is_timed_and_a_model_that_fails_is_reported(
    folder: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    for name, size in (("good", 64), ("wrong_size", 32)):
        Path(name).mkdir()
        shutil.copy(ROOT / "examples" / "demo.onnx", f"{name}/model.onnx")
        np.savez(f"{name}/inputs.npz", image=normal(1, 3, size, size))
    flags = "--folder . --rounds 1 --seconds 0 --starts 1 --json figures.json"
    monkeypatch.setattr(sys, "argv", ["bench", *flags.split()])

    assert main() == 1
    figures = json.loads(Path("figures.json").read_text())
    assert figures["good"].keys() == {"plait", "onnxruntime"}
    assert figures["good"]["onnxruntime"]["error"] < 1e-5
    assert figures["wrong_size"] == {}
    assert "FAILED" in capsys.readouterr().out


def test_a_cut_copy_gives_the_value_out_and_takes_it_in(folder: Path) -> None:
    text = """<ir_version: 9, opset_import: ["": 17]>
        g (float[3] x) => (float[3] y) { phase = Exp(x)  y = Neg(phase) }"""
    onnx.save(onnx.parser.parse_model(text), "model.onnx")
    x = normal(3)
    write_cut_copy(Path(), {"x": x}, ["phase"])

    feeds = dict(np.load("compared/inputs.npz"))
    y, phase = plait.InferenceSession("compared/model.onnx").run(None, feeds | {"x": x + 1})
    np.testing.assert_allclose(y, -np.exp(x), rtol=1e-6)
    np.testing.assert_allclose(phase, np.exp(x + 1), rtol=1e-6)


def test_parts_are_timed_side_by_side(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    flags = "--parts tiny --rounds 1 --seconds 0 --json figures.json"
    monkeypatch.setattr(sys, "argv", ["bench", *flags.split()])

    assert main() == 0
    figures = json.loads(Path("figures.json").read_text())
    assert figures["1,000 operators on 256 floats"].keys() == {"each step alone", "bulked"}
