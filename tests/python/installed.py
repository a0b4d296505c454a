"""Checks an installed wheel from outside: that each library it carries is found, and computes.

It is a program, for tests/fresh_root.sh, and needs only onnx and pillow beside Plait.
"""

import io
import json
import subprocess
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx.parser
from onnx.reference import ReferenceEvaluator
from PIL import Image

import plait

PACKAGE = Path(plait.__file__).resolve().parent
OPSET = '<ir_version: 9, opset_import: ["": 20]> graph '
DECODER = "(uint8[n] x) => (uint8[h, w, 3] y) { y = ImageDecoder(x) }"

# The graph, and the provider that must have a step in its plan.
TUNED = {
    "(float[64, 96] x, float[96, 80] w) => (float[64, 80] y) { y = MatMul(x, w) }": "gemm",
    "(float[1, 8, 20, 20] x, float[16, 8, 1, 1] w) => (float[1, 16, 20, 20] y) "
    "{ y = Conv(x, w) }": "conv",
    "(float[1, 16, 8, 8, 8] x, float[16, 16, 3, 3, 3] w) => (float[1, 16, 6, 6, 6] y) "
    "{ y = Conv(x, w) }": "mkldnn",
    "(float[1000] x) => (float[1000] y) { s = Sigmoid(x)  y = Mul(x, s) }": "fuser_cpu",
}


def run(graph: str, feed: dict[str, Any]) -> Any:
    content = onnx.parser.parse_model(OPSET + graph).SerializeToString()
    return plait.InferenceSession(content).run(None, feed)[0]


def providers(model: onnx.ModelProto) -> set[str]:
    with TemporaryDirectory() as folder:
        onnx.save(model, path := f"{folder}/model.onnx")
        command = Path(sys.executable).with_name("plait")
        plan = json.loads(subprocess.check_output([command, "plan", path, "--json"]))
    return {step["provider"] for step in plan["steps"]}


def check_tuned(graph: str, provider: str) -> None:
    model = onnx.parser.parse_model(OPSET + graph)
    random = np.random.default_rng(0)
    feed = {
        value.name: random.standard_normal(
            [dim.dim_value for dim in value.type.tensor_type.shape.dim], np.float32
        )
        for value in model.graph.input
    }
    assert provider in providers(model), provider
    want: Any = ReferenceEvaluator(model).run(None, feed)
    np.testing.assert_allclose(run(graph, feed), want[0], atol=1e-5 * abs(want[0]).max())


def check_patterns() -> None:
    graph = '(string[2] x) => (bool[2] y) { y = RegexFullMatch<pattern="a+b">(x) }'
    assert run(graph, {"x": np.array(["aab", "aba"], object)}).tolist() == [True, False]


def encoded(form: str) -> bytes:
    Image.radial_gradient("L").convert("RGB").save(file := io.BytesIO(), form)
    return file.getvalue()


def check_images() -> None:
    for form in ("BMP", "JPEG", "JPEG2000", "PNG", "PPM", "WEBP"):
        file = encoded(form)
        got = run(DECODER, {"x": np.frombuffer(file, np.uint8)})
        np.testing.assert_array_equal(got, np.asarray(Image.open(io.BytesIO(file))), form)
    refusal = ""
    try:
        run(DECODER, {"x": np.frombuffer(encoded("TIFF"), np.uint8)})
    except plait.Error as error:
        refusal = str(error)
    assert "to decode tiff, build Plait" in refusal, refusal


def check_loaded_libraries() -> None:
    mapped = {Path(line.split()[-1]) for line in Path("/proc/self/maps").read_text().splitlines()}
    for name in ("libgomp", "libdnnl", "libpcre2"):
        copies = [path for path in mapped if path.name.startswith(name)]
        assert [path.parent for path in copies] == [PACKAGE / "lib"], copies


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)  # as when a provider gives way to the next
    for case in TUNED.items():
        check_tuned(*case)
    check_patterns()
    check_images()
    check_loaded_libraries()
    print(f"Python {sys.version.split()[0]} runs {', '.join(TUNED.values())} from {PACKAGE}")
