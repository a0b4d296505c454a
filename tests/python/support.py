"""What the Python tests share: small ONNX models, an independent oracle, and the command.

The package and the command are those of the build tree in build/.
"""

import itertools
import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from numpy.typing import ArrayLike, DTypeLike, NDArray

import plait

ROOT = Path(__file__).parents[2]
BUILD = Path(plait.__file__).parents[2]

Array = NDArray[Any]

# The dtypes of 8 bits or fewer, as ONNX's text spells them.
NARROW = (
    *("float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "float8e8m0"),
    *("float6e2m3", "float6e3m2", "float4e2m1", "int4", "uint4", "int2", "uint2"),
)

_seeds = itertools.count()


def normal(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    """Seeded random numbers, different at each call."""
    return np.asarray(np.random.default_rng(next(_seeds)).normal(size=shape), dtype)


def dtype_named(name: str) -> np.dtype[Any]:
    """From ONNX's spelling, such as "double"."""
    return onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(name.upper()))


def every_code(name: str) -> Array:
    """All the elements of a dtype of 16 bits or fewer."""
    dtype = dtype_named(name)
    bits = (ml_dtypes.iinfo if "int" in name else ml_dtypes.finfo)(dtype).bits
    return np.arange(1 << bits, dtype=f"u{dtype.itemsize}").view(dtype)


def model(text: str, opset: int = 21, **constants: ArrayLike) -> bytes:
    """From ONNX's text syntax, as in "(float[N] x) => (float[N] y) { y = Add(x, c) }"."""
    graph = onnx.parser.parse_graph(f"test {text}")
    for name, value in constants.items():
        graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    opsets = [onnx.helper.make_opsetid("", opset)]
    return bytes(
        onnx.helper.make_model_gen_version(graph, opset_imports=opsets).SerializeToString()
    )


def oracle_session(content: bytes) -> Any:
    """ONNX Runtime, with its optimiser off."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options)


def oracle(content: bytes, feeds: Mapping[str, Array]) -> list[Array]:
    return list(oracle_session(content).run(None, feeds))


def assert_close(got: Array, want: Array, tolerance: float = 1e-5) -> None:
    """|got - want| <= tolerance * (1 + |want|). Everything but finite floats matches exactly."""
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, strict=True)
    else:
        np.testing.assert_array_equal(got, want, strict=True)


def assert_same_bits(got: Array, want: Array) -> None:
    assert (got.dtype, got.shape, got.tobytes()) == (want.dtype, want.shape, want.tobytes())


def assert_like_oracle(
    content: bytes, feeds: Mapping[str, Array], tolerance: float = 1e-5, **options: Any
) -> plait.InferenceSession:
    """Runs twice in a session with these options, which it returns."""
    session = plait.InferenceSession(content, **options)
    wanted = oracle(content, feeds)
    for _ in range(2):
        for got, want in zip(session.run(None, feeds), wanted, strict=True):
            assert_close(got, want, tolerance)
    return session


def providers(session: plait.InferenceSession, feeds: Mapping[str, Array]) -> list[str]:
    """The plugin that runs each step."""
    return [step["provider"] for step in session.plan(feeds)["steps"]]


def install(folder: Path) -> Path:
    """An installation that is no longer where it was installed."""
    words = ["meson", "install", "-C", str(BUILD), "--no-rebuild", "--quiet", "--destdir"]
    subprocess.run([*words, folder / "staged"], check=True)
    (program,) = (folder / "staged").rglob("bin/plait")
    return Path(shutil.move(program.parent.parent, folder / "moved"))


def command(
    *words: object, program: Path = BUILD / "cli" / "plait", status: int = 0, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Runs `plait`, and checks its exit status. The options are those of subprocess.run."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 60, **options}
    done = subprocess.run([program, *map(str, words)], text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    return done


def command_json(*words: object, **options: Any) -> Any:
    return json.loads(command(*words, "--json", **options).stdout)


def refusal(*words: object, **options: Any) -> str:
    """The one message with which `plait` refuses."""
    done = command(*words, status=1, **options)
    assert done.stdout == ""
    assert done.stderr.startswith("plait: ")
    assert done.stderr.count("plait: ") == 1
    return done.stderr
