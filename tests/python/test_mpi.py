"""Ranks under mpirun, all on this machine and over shared memory."""

import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from support import BUILD, model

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
