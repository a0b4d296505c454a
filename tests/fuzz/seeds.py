"""Writes the first inputs of each fuzz target: seeds.py PLAIT FOLDER."""

import io
import subprocess
import sys
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

import plait

ROOT = Path(__file__).parents[2]
LARGEST = 4096


def models() -> Iterator[bytes]:
    """ONNX's node cases, with all inputs but the first as initializers, so that those mutate too."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    for case in cases:
        graph = case.model.graph
        for value, array in list(zip(graph.input, case.data_sets[0][0], strict=False))[1:]:
            if isinstance(array, np.ndarray | np.generic) and array.size <= 16:
                graph.initializer.append(
                    onnx.numpy_helper.from_array(np.asarray(array), value.name)
                )
                graph.input.remove(value)
        yield case.model.SerializeToString()


def texts(command: str, files: list[Path]) -> Iterator[bytes]:
    for file in files:
        yield subprocess.run(
            [command, "opt", file, "--passes", "", "--full"], capture_output=True, check=False
        ).stdout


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


def write(folder: Path, contents: Iterator[bytes]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    kept = [content for content in contents if 0 < len(content) <= LARGEST]
    paths = [folder / f"seed-{index}" for index in range(len(kept))]
    for path, content in zip(paths, kept, strict=True):
        path.write_bytes(content)
    return paths


def main(command: str, folder: Path) -> None:
    write(folder / "text", texts(command, write(folder / "model", models())))
    write(folder / "pipeline", (file.read_bytes() for file in ROOT.glob("conf/*.ini")))
    write(folder / "tensors", tensors())
    write(folder / "checkpoint", checkpoints(folder))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
