"""Ranks under mpirun, all on this machine and over shared memory."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from support import BUILD, Array, assert_close, command_json, model, normal

PLAIT = BUILD / "cli" / "plait"
MPIRUN = [
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2"),
    *("--mca", "plm", "isolated", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader"),
]

pytestmark = pytest.mark.skipif(
    not (shutil.which("mpirun") and (BUILD / "plugins" / "mpi.so.transport").exists()),
    reason="Open MPI is not installed",
)


def on_two_ranks(*words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*MPIRUN, *map(str, words)], capture_output=True, text=True, check=False, timeout=60
    )


NETWORK = """(int64[N,3] ids) => (float[N,4] y) {
    rows = Gather(table, ids)  flat = Flatten(rows)  hidden = MatMul(flat, w)
    normed = BatchNormalization(hidden, scale, shift, mean, variance)
    active = Tanh(normed)  y = Gemm(active, head, bias) }"""


def initializers(path: Path) -> dict[str, Array]:
    return {t.name: numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}


def write_network() -> dict[str, Array]:
    """As model.onnx. Gives its initializers."""
    sizes = {"table": (20, 8), "w": (24, 16), "head": (16, 4), "bias": (4,)}
    sizes |= dict.fromkeys(["scale", "shift", "mean"], (16,))
    start = {name: normal(*size) for name, size in sizes.items()} | {"variance": normal(16) ** 2}
    Path("model.onnx").write_bytes(model(NETWORK, 21, **start))
    return start


def test_two_ranks_train_as_one_does_on_twice_the_batch(folder: Path) -> None:
    """The last batch has 3 rows on one rank and 2 on the other, or with 25 rows, 1 and none."""
    start = write_network()
    rng = np.random.default_rng(0)
    for rows, optimizer in (29, "--optimizer adamw --clip 0.5"), (25, "--optimizer sgd"):
        target = np.where(rng.random(rows) < 0.2, -100, rng.integers(4, size=rows))
        np.savez("data.npz", ids=rng.integers(20, size=(rows, 3)), target=target)
        words = f"train model.onnx --data data.npz --epochs 3 --lr 0.01 {optimizer}".split()
        words += ["--set", "mpi.bucket_kb=1"]
        alone = command_json(*words, "--batch", 12, "--output", "one.onnx")
        done = on_two_ranks(PLAIT, *words, "--batch", 6, "--output", "two.onnx", "--json")
        assert done.returncode == 0, done.stderr
        assert_close(np.array(json.loads(done.stdout)["losses"]), np.array(alone["losses"]))
        one, two = initializers(Path("one.onnx")), initializers(Path("two.onnx"))
        for name, first in start.items():
            assert not np.array_equal(one[name], first)
            assert_close(two[name], one[name])


TRAINERS = """
import sys
sys.path.insert(0, sys.argv[1])
import numpy as np, plait
together = plait.Trainer("model.onnx", plait.SGD(0.1))
alone = plait.Trainer("model.onnx", plait.SGD(0.1), data_parallel=False)
rng = np.random.default_rng(0)
for rows in 7, 4:
    batch = {"ids": rng.integers(20, size=(rows, 3))}, rng.integers(4, size=rows)
    np.testing.assert_allclose(together.step(*batch), alone.step(*batch), 1e-4)
for name, weight in alone.weights.items():
    np.testing.assert_allclose(together.weights[name], weight, 1e-4, 1e-5)
np.testing.assert_allclose(together.evaluate(*batch), alone.evaluate(*batch), 1e-4)
sys.stdout.write(f"{together.rank} of {together.ranks}, alone {alone.rank} of {alone.ranks}\\n")
"""


def test_pythons_trainers_share_each_batch_unless_told_not_to(folder: Path) -> None:
    write_network()
    done = on_two_ranks(sys.executable, "-c", TRAINERS, BUILD / "python")
    assert done.returncode == 0, done.stderr
    assert sorted(done.stdout.splitlines()) == ["0 of 2, alone 0 of 1", "1 of 2, alone 0 of 1"]


SUMS = """(float[N] x, float16[2] h) => (float[N] a, float[N] b, float16[2] c) {
    a = plait.AllReduce(x)  n = Neg(x)  b = plait.AllReduce(n)  c = plait.AllReduce(h) }"""

RANK = """
import os, sys
sys.path.insert(0, {package!r})
import numpy as np, plait
rank = int(os.environ.get("OMPI_COMM_WORLD_RANK", 0))
session = plait.InferenceSession({path!r}, pipeline="train")
def run(length):
    x, h = np.arange(length, dtype=np.float32) + rank, np.float16([1, rank])
    return session.run(None, {{"x": x, "h": h}})
"""


def program(folder: Path, body: str) -> tuple[str, ...]:
    path = folder / "sums.onnx"
    proto = onnx.load_from_string(model(SUMS))
    proto.opset_import.add(domain="plait", version=1)
    onnx.save(proto, path)
    return sys.executable, "-c", RANK.format(package=str(BUILD / "python"), path=str(path)) + body


def test_sums_are_right_until_a_rank_exits_which_the_other_is_told(tmp_path: Path) -> None:
    body = """
for length in 3, 0, 100000:
    a, b, c = run(length)
    assert (a == 2 * np.arange(length) + 1).all() and (b == -a).all() and list(c) == [2, 1]
if rank == 0:
    run(3)
"""
    done = on_two_ranks(*program(tmp_path, body))
    assert done.returncode == 1
    assert "rank 1 has exited" in done.stderr
    assert "AssertionError" not in done.stderr


def test_ranks_that_sum_different_things_are_told(tmp_path: Path) -> None:
    body = """
try:
    run(3 + rank)
except plait.Error as error:
    print(error)
"""
    done = on_two_ranks(*program(tmp_path, body))
    assert done.returncode == 0
    assert done.stdout.count("not summing the same things") == 2


def test_without_mpirun_nothing_of_mpi_is_loaded(tmp_path: Path) -> None:
    body = "print(run(3)[0], open('/proc/self/maps').read())"
    printed = subprocess.check_output(program(tmp_path, body), text=True)
    assert printed.startswith("[0. 1. 2.]")
    assert "/mpi.so" in printed
    assert "libmpi" not in printed
