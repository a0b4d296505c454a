"""Many threads and many shapes on one session. Run as a program, it takes a count of runs."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime

import plait
from support import model, normal

THREADS = 8
NETWORK = model(
    """(float[N,4,H,W] x) => (float[N,16] y) {
        c = Conv<pads=[1,1,1,1]>(x, filters)  r = Relu(c)
        d = Conv<group=16, pads=[1,1,1,1]>(r, depthwise)
        v = Unsqueeze(d, two)  p = MaxPool<kernel_shape=[1,2,2]>(v)  # in three axes, for oneDNN
        f = Reshape(p, flat)  t = Transpose<perm=[0,2,1]>(f)  n = LayerNormalization(t, scale)
        q = MatMul(n, w)  s = MatMul(q, f)  a = Softmax(s)  o = MatMul(a, n)
        g = Gelu(o)  y = ReduceMean<keepdims=0>(g, one) }""",
    filters=normal(16, 4, 3, 3) / 6,
    depthwise=normal(16, 1, 3, 3) / 3,
    scale=normal(16),
    w=normal(16, 16) / 16,
    flat=[0, 16, -1],
    one=[1],
    two=[2],
)


def resident_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def soak(runs: int, shapes: int) -> list[float]:
    """Checks every answer, and gives the memory after each fifth of the runs."""
    sizes = [(n, 4, h, w) for n in range(1, 11) for h in range(2, 12) for w in range(2, 12)]
    inputs = [normal(*size) for size in sizes[:: len(sizes) // shapes]]
    oracle = onnxruntime.InferenceSession(NETWORK)
    answers = [oracle.run(None, {"x": x})[0] for x in inputs]
    session = plait.InferenceSession(NETWORK, threads=2)

    def work(seed: int) -> None:
        for index in np.random.default_rng(seed).integers(len(inputs), size=runs // 5 // THREADS):
            error = session.run(None, {"x": inputs[index]})[0] - answers[index]
            assert np.abs(error).max() < 1e-4

    held = []
    with ThreadPoolExecutor(THREADS) as pool:
        for part in range(5):
            list(pool.map(work, range(part * THREADS, (part + 1) * THREADS)))
            held.append(resident_megabytes())
    return held


def test_answers_stay_right_and_memory_stops_growing() -> None:
    held = soak(4000, 50)
    assert held[-1] - held[1] < 5


if __name__ == "__main__":
    print("resident MB:", *(f"{size:.0f}" for size in soak(int(sys.argv[1]), 1000)))
