"""The GPU's pipeline from outside, through the stand-in driver; and the pack for real hardware."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import onnx
import pytest

from bench.gpu import pack
from bench.gpu.__main__ import is_installed
from support import BUILD, assert_close, command, command_json, model, normal, refusal
from training import LABELS, X, initializers, network

STANDIN = BUILD / "tests/standin"
ENVIRONMENT = {"LD_LIBRARY_PATH": str(STANDIN), "STANDIN_CACHE": str(STANDIN / "cache")}
PRODUCT = "(float[2,64] x) => (float[2,64] y) { y = MatMul(x, w) }"

pytestmark = pytest.mark.skipif(not STANDIN.exists(), reason="built without the CUDA toolkit")


@pytest.fixture(autouse=True)
def _files(folder: Path) -> None:
    Path("product.onnx").write_bytes(model(PRODUCT, w=normal(64, 64)))


@pytest.mark.skipif(is_installed("libcuda.so.1"), reason="a driver is installed")
def test_without_a_driver_one_message_says_so_and_the_cpu_still_works() -> None:
    assert "there is no usable NVIDIA driver" in refusal("run", "product.onnx", "--pipeline", "gpu")
    command("run", "product.onnx")


def without(library: str) -> dict[str, str]:
    """An environment in which the first such library on the path does not load."""
    Path("broken").mkdir()
    for file in STANDIN.glob(f"{library}.so.*[0-9]"):
        Path("broken", file.name).write_text("")
    return os.environ | ENVIRONMENT | {"LD_LIBRARY_PATH": f"{Path('broken').resolve()}:{STANDIN}"}


def test_without_cublas_a_product_is_refused() -> None:
    message = refusal("run", "product.onnx", "--pipeline", "gpu", env=without("libcublasLt"))
    assert "there is no usable cuBLASLt" in message


@pytest.mark.skipif(not any(STANDIN.glob("libcudnn*")), reason="built without cuDNN")
def test_without_cudnn_convolutions_run_on_the_cpu_with_one_warning() -> None:
    text = "(float[1,2,4,4] x) => (float[1,2,4,4] y) { c = Conv(x, w)  y = Conv(c, w) }"
    Path("conv.onnx").write_bytes(model(text, w=normal(2, 2, 1, 1)))
    done = command("plan", "conv.onnx", "--pipeline", "gpu", env=without("libcudnn"))
    assert done.stderr.count("without cuDNN, convolutions and pools run on the CPU") == 1
    assert "on device" not in done.stdout


def test_the_plan_shows_each_copy_and_its_direction() -> None:
    plan = command_json("plan", "product.onnx", "--pipeline", "gpu", env=os.environ | ENVIRONMENT)
    steps = [(step["provider"], step["result"], step["on_device"]) for step in plan["steps"]]
    assert steps == [("host", "x", True), ("cublas", "y", True), ("host", "y", False)]


def test_training_gives_the_losses_and_weights_of_the_cpu() -> None:
    Path("net.onnx").write_bytes(network())
    np.savez("data.npz", x=X, target=LABELS)
    words = ("train", "net.onnx", "--data", "data.npz", "--epochs", 2, "--batch", 8, "--lr", 0.05)
    losses = [
        command_json(
            *words, "--pipeline", name, "--output", f"{name}.onnx", env=os.environ | ENVIRONMENT
        )["losses"]
        for name in ("gpu", "reference")
    ]
    assert_close(np.array(losses[0]), np.array(losses[1]))
    trained = initializers("gpu.onnx")
    for name, wanted in initializers("reference.onnx").items():
        assert_close(trained[name], wanted, 1e-4)


def test_the_pack_runs_by_itself_and_fails_without_a_gpu() -> None:
    Path("models/small").mkdir(parents=True)
    shutil.copy("product.onnx", "models/small/model.onnx")
    np.savez("models/small/inputs.npz", x=normal(2, 64))
    pack.main(["--folder", "models", "--output", "pack.tar.gz"])
    with tarfile.open("pack.tar.gz") as archive:
        assert not [name for name in archive.getnames() if "libcuda" in name or "standin" in name]
    subprocess.run(["tar", "xf", "pack.tar.gz"], check=True)
    slim = onnx.load("plait-gpu/models/small/model.onnx", load_external_data=False)
    assert not slim.graph.initializer[0].raw_data

    words = ["plait-gpu/check", "--parts", "agreement", "bandwidth", "--floats", "1000"]
    environment = ENVIRONMENT | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=True)
    assert "and repeats" in done.stdout
    assert "six fused operators" in done.stdout
    environment["CUDA_VISIBLE_DEVICES"] = ""
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("finds no GPU")) == (1, 2)


def test_strings_and_narrow_dtypes_stay_on_the_cpu() -> None:
    text = """(string[2,64] x) => (string[4,64] y, bool[2,64] same) {
        n = Cast<to=1>(x)
        p = MatMul(n, w)
        small = Cast<to=17>(p)
        t = Transpose(small)
        g = Gather<axis=1>(t, order)
        back = Transpose(g)
        s = Cast<to=8>(back)
        big = Greater(p, n)
        picked = Where(big, s, x)
        y = Concat<axis=0>(picked, x)
        same = Equal(picked, x)
    }"""
    Path("m.onnx").write_bytes(model(text, w=np.round(normal(64, 64)), order=[1, 0]))
    for name in ("gpu", "reference"):
        words = ("run", "m.onnx", "--pipeline", name, "--output", f"{name}.npz")
        command(*words, env=os.environ | ENVIRONMENT)
    np.testing.assert_equal(dict(np.load("gpu.npz")), dict(np.load("reference.npz")))
