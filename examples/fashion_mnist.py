"""Trains a small convolutional network on Fashion-MNIST: python examples/fashion_mnist.py [FLAG...]

It writes an untrained model and the data into fashion/, and runs `plait train` on them, with any
further flags. The pictures are those of Debian's package dataset-fashion-mnist.
"""

import gzip
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

SOURCE = Path("/usr/share/datasets/fashion-mnist")
FOLDER = Path("fashion")

TEXT = """
<ir_version: 10, opset_import: ["": 21]>
fashion (uint8[N,1,28,28] image) => (float[N,10] scores) {
    pixels = Cast<to=1>(image)
    conv1 = Conv<pads=[1,1,1,1]>(pixels, conv1_weight)
    norm1 = BatchNormalization(conv1, norm1_scale, norm1_bias, norm1_mean, norm1_variance)
    pool1 = MaxPool<kernel_shape=[2,2], strides=[2,2]>(norm1)
    relu1 = Relu(pool1)

    conv2 = Conv<pads=[1,1,1,1]>(relu1, conv2_weight)
    norm2 = BatchNormalization(conv2, norm2_scale, norm2_bias, norm2_mean, norm2_variance)
    pool2 = MaxPool<kernel_shape=[2,2], strides=[2,2]>(norm2)
    relu2 = Relu(pool2)

    flat = Flatten(relu2)
    dense = Gemm<transB=1>(flat, dense_weight, dense_bias)
    relu3 = Relu(dense)
    scores = Gemm<transB=1>(relu3, head_weight, head_bias)
}
"""

COMMAND = f"""plait train {FOLDER}/untrained.onnx --data {FOLDER}/train.npz
    --validation {FOLDER}/test.npz --output {FOLDER}/trained.onnx
    --epochs 2 --batch 64 --lr 0.003 --warmup 50 --schedule linear"""


def first_weights() -> dict[str, NDArray[Any]]:
    """As PyTorch would choose them."""
    generator = np.random.default_rng(0)
    weights: dict[str, NDArray[Any]] = {}
    layers = {
        "conv1": (16, 1, 3, 3),
        "conv2": (32, 16, 3, 3),
        "dense": (128, 32 * 7 * 7),
        "head": (10, 128),
    }
    for name, shape in layers.items():
        bound = np.prod(shape[1:]) ** -0.5
        weights[f"{name}_weight"] = generator.uniform(-bound, bound, shape)
        if name.startswith("conv"):
            for part, value in {"scale": 1, "bias": 0, "mean": 0, "variance": 1}.items():
                weights[f"norm{name[-1]}_{part}"] = np.full(shape[0], value)
        else:
            weights[f"{name}_bias"] = generator.uniform(-bound, bound, shape[0])
    return weights


def write_model(path: Path) -> None:
    model = onnx.parser.parse_model(TEXT)
    for name, value in first_weights().items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value.astype("f4"), name))
    onnx.save(model, path)


def write_data(path: Path, part: str) -> None:
    def read(name: str, header_bytes: int) -> NDArray[np.uint8]:
        content = gzip.decompress((SOURCE / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    np.savez(
        path, image=read("images-idx3", 16).reshape(-1, 1, 28, 28), target=read("labels-idx1", 8)
    )


def main() -> None:
    if not SOURCE.is_dir():
        sys.exit(f"{SOURCE} is missing: apt-get install dataset-fashion-mnist")
    FOLDER.mkdir(exist_ok=True)
    write_model(FOLDER / "untrained.onnx")
    write_data(FOLDER / "train.npz", "train")
    write_data(FOLDER / "test.npz", "t10k")
    words = [*COMMAND.split(), *sys.argv[1:]]
    print(shlex.join(words), flush=True)
    sys.exit(subprocess.run(words, check=False).returncode)


if __name__ == "__main__":
    main()
