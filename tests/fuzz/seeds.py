"""Writes the first inputs of each fuzz target: seeds.py PLAIT FOLDER."""

import io
import itertools
import re
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import plait

ROOT = Path(__file__).parents[2]
LARGEST = 4096
TESTS_WITH_MODELS = (
    "contrib contrib_attention control_flow old_opsets onnx_functions qlinear quantise "
    "quantised_images quantised_products recurrent standard strings"
)
MODELS_FROM_A_TEST = 3


def node_cases() -> Iterator[bytes]:
    """ONNX's node cases. All inputs but the first become initializers, which mutate too."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    for case in cases:
        if "_expanded" in case.name:
            continue
        graph = case.model.graph
        for value, array in list(zip(graph.input, case.data_sets[0][0], strict=False))[1:]:
            if isinstance(array, np.ndarray | np.generic) and array.size <= 16:
                graph.initializer.append(
                    onnx.numpy_helper.from_array(np.asarray(array), value.name)
                )
                graph.input.remove(value)
        yield case.model.SerializeToString()


class Collector:
    """A plugin for pytest that keeps the first models of each test, and then ends that test."""

    def __init__(self) -> None:
        self.models: dict[bytes, None] = {}

    @pytest.fixture(autouse=True)
    def _watch(self, monkeypatch: pytest.MonkeyPatch) -> None:
        load, loads = plait.InferenceSession.__init__, itertools.count(1)

        def keep_and_load(session: plait.InferenceSession, model: Any, **options: Any) -> None:
            if isinstance(model, bytes):
                is_known = model in self.models
                self.models[model] = None
                if is_known or next(loads) == MODELS_FROM_A_TEST:
                    pytest.skip()
            load(session, model, **options)

        monkeypatch.setattr(plait.InferenceSession, "__init__", keep_and_load)


def tested_models() -> Iterable[bytes]:
    files = [f"{ROOT}/tests/python/test_{name}.py" for name in TESTS_WITH_MODELS.split()]
    pytest.main(["-qq", "--tb=no", *files], plugins=[collector := Collector()])
    return collector.models


def loosened(text: str) -> str:
    """Leaves out what would refuse a change of size: results' types, and long lists."""
    text = re.sub(r"(?m)^.*?\] = ", lambda line: re.sub(r": [^:[]*\[.*?\]", "", line[0]), text)
    text = re.sub(r"(f16|f32|f64)(\[[\d,]*\]) \{([^,{}]*,){4}[^{}]*\}", r"\1\2 random", text)
    text = re.sub(r"\{([^,{}\n]*)(,[^,{}\n]*){12,}\}", r"{\1}", text)
    return re.sub(r' @(\w+|"[^"]*")', "", text)


def texts(command: str, models: list[bytes]) -> Iterator[bytes]:
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        for model in models:
            Path(file.name).write_bytes(model)
            arguments = [command, "opt", file.name, "--passes", "", "--full"]
            printed = subprocess.run(arguments, capture_output=True, check=False).stdout
            yield loosened(printed.decode("latin-1")).encode("latin-1")


def tested_graphs() -> Iterator[bytes]:
    """The graphs that the C tests spell out in adjacent string literals."""
    for file in sorted(ROOT.glob("tests/**/*.[ch]")):
        for literals in re.findall(r'"graph \((?:\\.|"\s*"|[^"\\])*"', file.read_text()):
            joined = re.sub(r'(?<!\\)"\s*"', "", literals[1:-1])
            yield joined.replace('\\"', '"').replace("\\n", "\n").replace("%d", "4").encode()


def archives(content: bytes) -> Iterator[bytes]:
    """As it is, and in the form that fuzz.h describes."""
    yield content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        yield b"".join(b"@@%s\0%s" % (n.encode(), archive.read(n)) for n in archive.namelist())


def tensors() -> Iterator[bytes]:
    numbers = np.arange(6).reshape(2, 3)
    for dtype in ("f4", ">f8", "f2", "u1", ">i2", "?", "U2", ">U1", "S3"):
        for array in (numbers.astype(dtype), np.asfortranarray(numbers.astype(dtype))):
            np.save(single := io.BytesIO(), array)
            np.savez_compressed(many := io.BytesIO(), x=array, y=array[0, 0])
            yield single.getvalue()
            yield from archives(many.getvalue())


def checkpoints(folder: Path) -> Iterator[bytes]:
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21]>
        line (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}> { y = MatMul(x, w) }
    """)
    onnx.save(model, folder / "trained.onnx")
    trainer = plait.Trainer(folder / "trained.onnx")
    trainer.step({"x": np.ones((1, 2), np.float32)}, np.ones(1, np.int64))
    trainer.save_checkpoint(folder / "checkpoint.npz")
    yield from archives((folder / "checkpoint.npz").read_bytes())


def write(folder: Path, contents: Iterable[bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for index, content in enumerate(dict.fromkeys(contents)):
        if 0 < len(content) <= LARGEST:
            (folder / f"seed-{index}").write_bytes(content)


def main(command: str, folder: Path) -> None:
    models = [*node_cases(), *tested_models()]
    write(folder / "model", models)
    write(folder / "text", [*texts(command, models), *tested_graphs()])
    write(folder / "pipeline", (file.read_bytes() for file in ROOT.glob("conf/*.ini")))
    write(folder / "tensors", tensors())
    write(folder / "checkpoint", checkpoints(folder))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
