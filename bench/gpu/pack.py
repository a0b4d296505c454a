"""Packs a build, its libraries and the benchmark's models for a GPU machine that has no compiler,
no onnx and no network. There, ./check runs the tests and the benchmark."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx

from bench import zoo
from bench.gpu.weights import DATA, RECIPE, Recipe

ROOT = Path(__file__).parents[2]
MOST_BYTES = 50_000_000

# They keep their places, by which they find each other.
BUILT = (
    "kernel/libplait.so.[0-9]",
    "tools/libplait-train.so.[0-9]",
    "plugins/*.so",
    "conf/*.ini",
    "cli/plait",
    "python/plait/*.py",
    "python/plait/*.so",
    "bench/gpu/bandwidth",
)
PART_OF_GLIBC = re.compile(r"lib(c|m|dl|pthread|rt)\.so")

CHECK = """#!/bin/sh
cd "$(dirname "$0")" && PYTHONPATH="$PWD/python" exec python3 -m bench.gpu "$@"
"""


def needed_libraries(program: Path) -> dict[str, Path]:
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
    return {name: Path(path) for name, path in re.findall(r"(\S+) => (/\S+)", listing)}


def links_a_standin(program: Path) -> bool:
    return any(name.startswith(("libcuda", "libnvrtc")) for name in needed_libraries(program))


def copy(files: Iterable[Path], base: Path, target: Path) -> None:
    for file in files:
        (target / file.relative_to(base)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target / file.relative_to(base))


def add_programs(build: Path, target: Path) -> None:
    files = [file for pattern in BUILT for file in build.glob(pattern)]
    tests = [file for file in build.glob("tests/*gpu/*gpu_*") if file.is_file()]
    files += [test for test in tests if not links_a_standin(test)]
    copy(files, build, target)
    (target / "kernel/plait").symlink_to("..")
    (target / "lib").mkdir()
    for program in (file for file in files if file.suffix in ("", ".so")):
        for name, path in needed_libraries(program).items():
            if not PART_OF_GLIBC.match(name) and not name.startswith("libplait"):
                shutil.copy(path, target / "lib" / name)


def add_model(folder: Path, target: Path) -> None:
    """Its large weights stay behind, and a recipe for others like them goes instead."""
    model = onnx.load(folder / "model.onnx")
    recipes: list[Recipe] = []
    offset = 0
    for weight in model.graph.initializer:
        numbers = onnx.numpy_helper.to_array(weight)
        is_learnt = numbers.dtype == np.float32 and len(np.unique(numbers.flat[-4096:])) > 1024
        if not is_learnt or not np.isfinite(numbers).all():
            continue
        recipes.append(Recipe(numbers.size, float(numbers.mean()), float(numbers.std())))
        weight.ClearField("raw_data")
        weight.ClearField("float_data")
        weight.data_location = onnx.TensorProto.EXTERNAL
        for key, value in {"location": DATA, "offset": offset, "length": numbers.nbytes}.items():
            weight.external_data.add(key=key, value=str(value))
        offset += numbers.nbytes
    target.mkdir(parents=True)
    (target / "model.onnx").write_bytes(model.SerializeToString())
    (target / RECIPE).write_text(json.dumps(recipes))
    shutil.copy(folder / "inputs.npz", target)


def pack(build: Path, models: dict[str, Path], archive: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        target = Path(temporary)
        add_programs(build, target)
        copy(ROOT.glob("bench/**/*.py"), ROOT, target)
        for name, folder in models.items():
            add_model(folder, target / "models" / name)
        (target / "check").write_text(CHECK)
        (target / "check").chmod(0o755)
        archive.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(archive, "w:gz", compresslevel=3) as packed:
            packed.add(target, "plait-gpu")


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="./dev pack", description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "dist/plait-gpu.tar.gz")
    parser.add_argument("--folder", type=Path, help="models, as DIR/NAME/{model.onnx,inputs.npz}")
    args = parser.parse_args(words)
    if not (ROOT / "build/plugins/cuda.so").exists():
        sys.exit("build/ has no GPU plugins, since no CUDA toolkit was found")
    if args.folder:
        models = {file.parent.name: file.parent for file in args.folder.glob("*/model.onnx")}
    else:
        models = {name: zoo.exported(name, 1) for name in zoo.HEADLINE}
    if not models:
        sys.exit(f"{args.folder} holds no NAME/model.onnx")
    pack(ROOT / "build", models, args.output)
    size = args.output.stat().st_size
    print(f"{args.output}: {size / 1e6:.1f} MB. Unpack it, and run plait-gpu/check")
    if size > MOST_BYTES:
        sys.exit(f"That is more than {MOST_BYTES // 10**6} MB")


if __name__ == "__main__":
    main()
