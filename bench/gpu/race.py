"""Times a model in Plait and the same architecture in PyTorch, in turns. Each call takes its inputs
from the CPU's memory and brings its answer back, in float32 without TF32."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

import plait
from bench.modules import Encoder, UnrolledLstm

MODULES: dict[str, Callable[[], torch.nn.Module]] = {
    "minilm": lambda: Encoder(384, 6, 12),
    "lstm_cells": lambda: UnrolledLstm(128),
}
WARM_UP, ROUNDS, CALLS = 5, 10, 20


def median_ms(call: Callable[[], object]) -> float:
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=MODULES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("peer", help="eager, or a backend of torch.compile")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    args = parser.parse_args()

    feeds = dict(np.load(args.folder / "inputs.npz"))
    module = MODULES[args.name]().to(args.device).eval()
    if args.peer != "eager":
        mode = "reduce-overhead" if args.peer == "inductor" else None
        module = torch.compile(module, backend=args.peer, mode=mode)
    pipeline = "gpu" if args.device == "cuda" else "pipeline"
    session = plait.InferenceSession(args.folder / "model.onnx", pipeline=pipeline)
    inputs = [torch.from_numpy(feeds[value.name]) for value in session.get_inputs()]
    calls = (
        lambda: session.run(None, feeds),
        lambda: module(*(tensor.to(args.device) for tensor in inputs)).cpu(),
    )
    with torch.no_grad():
        for call in WARM_UP * calls:
            call()
        rounds = [[median_ms(call) for call in calls] for _ in range(ROUNDS)]
    ours, theirs = np.median(rounds, axis=0)
    ratio = statistics.median(b / a for a, b in rounds)
    print(f"Plait takes {ours:.3f} ms and PyTorch {theirs:.3f} ms: {ratio:.2f} times as long")


if __name__ == "__main__":
    main()
