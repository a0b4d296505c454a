"""Runs NNSmith's graphs beside ONNX Runtime, unoptimised. It needs torch and nnsmith.

python tests/python/against_nnsmith.py FIRST COUNT
"""

import contextlib
import io
import logging
import random
import sys
import warnings
from collections import Counter
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from nnsmith.abstract.dtype import DType
from nnsmith.graph_gen import model_gen
from nnsmith.materialize.torch import TorchModelCPU

import plait
from support import Array, oracle, oracle_session

DTYPES = [DType.float32, DType.float64, DType.int32, DType.int64, DType.bool]
TOLERANCE = 1e-5  # of a number's size and its tensor's
SHAKE, SHAKES, SPREAD = 2.0**-19, 16, 4  # as in graphs/rounding.py


def exported(seed: int) -> tuple[bytes, dict[str, Array]]:
    random.seed(seed)
    torch.manual_seed(seed)
    operators = [op for op in TorchModelCPU.operators() if "Trilinear" not in op.__name__]
    limits = {"max_nodes": 10, "max_elem_per_tensor": 4096, "timeout_ms": 2000}
    dtypes = DTYPES if seed % 3 == 0 else [DType.float32, DType.int64, DType.bool]
    generator = model_gen(operators, "concolic", seed=seed, dtype_choices=dtypes, **limits)
    net = TorchModelCPU.from_gir(generator.make_concrete()).torch_model.eval()
    feeds = {
        name: (torch.rand(x.shape) * 4 - 1).to(x.dtype.torch())
        for name, x in net.input_like.items()
    }
    file = io.BytesIO()
    torch.onnx.export(net, tuple(feeds.values()), file, input_names=list(feeds), dynamo=False)
    return file.getvalue(), {name: x.numpy() for name, x in feeds.items()}


def distance(a: Array, b: Array) -> Array:
    a, b = a.astype(float), b.astype(float)
    return np.where((a == b) | np.isnan(a) & np.isnan(b), 0, np.nan_to_num(abs(a - b), nan=np.inf))


def agrees(got: Array, index: int, theirs: Any, feeds: dict[str, Array]) -> bool:
    """Within the tolerance, or within what their answer moves when the inputs are shaken."""
    want = theirs.run(None, feeds)[index]
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    size = np.nan_to_num(abs(want.astype(float)), posinf=0) * (want.dtype.kind == "f")
    excess = distance(got, want) - TOLERANCE * (size + size.sum() / max(size.size, 1))
    wrong, noise = excess > 0, np.random.default_rng(0)
    for _ in range(SHAKES * wrong.any()):
        shaken = {
            name: np.asarray(x * noise.normal(1, SHAKE * (x.dtype.kind == "f"), x.shape), x.dtype)
            for name, x in feeds.items()
        }
        wrong &= excess > SPREAD * distance(theirs.run(None, shaken)[index], want)
    return not wrong.any()


def makes_a_nan(content: bytes, feeds: dict[str, Array]) -> bool:
    """ONNX leaves open what a cast or a maximum makes of one, and the two runtimes differ."""
    model = onnx.load_from_string(content)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=n.output[0]) for n in model.graph.node)
    return any(np.isnan(x).any() for x in oracle(model.SerializeToString(), feeds))


def verdict(seed: int) -> str:
    try:
        with contextlib.redirect_stdout(None):
            content, feeds = exported(seed)
        theirs = oracle_session(content)
        feeds = {x.name: feeds[x.name] for x in theirs.get_inputs()}
        theirs.run(None, feeds)
    except Exception:
        return "not exported, or refused by ONNX Runtime"
    try:
        answers = plait.InferenceSession(content).run(None, feeds)
        if all(agrees(got, i, theirs, feeds) for i, got in enumerate(answers)):
            return "alike"
        if makes_a_nan(content, feeds):
            return "unlike after a NaN"
        problem = "the answers differ"
    except plait.Error as error:
        problem = str(error)
    with open(f"nnsmith-{seed}.onnx", "wb") as file:
        file.write(content)
    np.savez(f"nnsmith-{seed}.npz", allow_pickle=False, **feeds)
    print(f"seed {seed}: {problem}; see nnsmith-{seed}.onnx and .npz", flush=True)
    return "unlike"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()
    onnxruntime.set_default_logger_severity(4)
    torch.set_num_threads(1)
    first, count = map(int, sys.argv[1:])
    verdicts = Counter(map(verdict, range(first, first + count)))
    print(dict(verdicts))
    sys.exit(verdicts["unlike"] > 0)
