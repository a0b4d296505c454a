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
from numpy.typing import NDArray
from onnx.reference import ReferenceEvaluator
from PIL import Image

import plait

PACKAGE = Path(plait.__file__).resolve().parent

# By provider: nodes that it must run, and the sizes of their input x and their weight w.
TUNED = {
    "gemm": ("y = MatMul(x, w)", [64, 96], [96, 80]),
    "conv": ("y = Conv(x, w)", [1, 8, 20, 20], [16, 8, 3, 3]),
    "mkldnn": ("y = Conv(x, w)", [1, 16, 8, 8, 8], [16, 16, 3, 3, 3]),
    "fuser_cpu": ("s = Sigmoid(x)  y = Mul(s, w)", [1000], [1000]),
}


def parsed(graph: str) -> onnx.ModelProto:
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 20]> graph {graph}')


def run(model: onnx.ModelProto, x: NDArray[Any]) -> Any:
    return plait.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]


def providers(model: onnx.ModelProto) -> set[str]:
    with TemporaryDirectory() as folder:
        onnx.save(model, path := f"{folder}/model.onnx")
        command = Path(sys.executable).with_name("plait")
        plan = json.loads(subprocess.check_output([command, "plan", path, "--json"]))
    return {step["provider"] for step in plan["steps"]}


def check_tuned(provider: str, nodes: str, x_sizes: list[int], w_sizes: list[int]) -> None:
    random = np.random.default_rng(0)
    x, w = (random.standard_normal(sizes, np.float32) for sizes in (x_sizes, w_sizes))
    model = parsed(f"(float{x_sizes} x) => (float[] y) {{ {nodes} }}")
    model.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
    assert provider in providers(model), provider
    want: Any = ReferenceEvaluator(model).run(None, {"x": x})
    np.testing.assert_allclose(run(model, x), want[0], atol=1e-5 * abs(want[0]).max())


def check_patterns() -> None:
    model = parsed('(string[2] x) => (bool[2] y) { y = RegexFullMatch<pattern="a+b">(x) }')
    assert run(model, np.array(["aab", "aba"], object)).tolist() == [True, False]


def decoded(file: bytes) -> Any:
    model = parsed("(uint8[n] x) => (uint8[h, w, 3] y) { y = ImageDecoder(x) }")
    return run(model, np.frombuffer(file, np.uint8))


def encoded(form: str) -> bytes:
    Image.radial_gradient("L").convert("RGB").save(file := io.BytesIO(), form)
    return file.getvalue()


def check_images() -> None:
    for form in ("BMP", "JPEG", "JPEG2000", "PNG", "PPM", "WEBP"):
        file = encoded(form)
        np.testing.assert_array_equal(decoded(file), np.asarray(Image.open(io.BytesIO(file))), form)
    refusal = ""
    try:
        decoded(encoded("TIFF"))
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
    for provider, case in TUNED.items():
        check_tuned(provider, *case)
    check_patterns()
    check_images()
    check_loaded_libraries()
    print(f"Python {sys.version.split()[0]} runs {', '.join(TUNED)} from {PACKAGE}")
