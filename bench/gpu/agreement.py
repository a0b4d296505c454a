"""Whether a model's answers on the GPU are the reference pipeline's, and the same bits when its
CUDA graphs are replayed: python -m bench.gpu.agreement FOLDER."""

import sys
from pathlib import Path

import numpy as np

import plait
from bench.contest import TOLERANCE, disagreement


def main(folder: Path) -> None:
    feeds = dict(np.load(folder / "inputs.npz"))
    session = plait.InferenceSession(folder / "model.onnx", pipeline="gpu")
    launched, replayed = session.run(None, feeds), session.run(None, feeds)
    wanted = plait.InferenceSession(folder / "model.onnx", pipeline="reference").run(None, feeds)
    error = disagreement(launched, wanted)
    repeats = all(a.tobytes() == b.tobytes() for a, b in zip(launched, replayed, strict=True))
    print(f"it differs from the CPU by {error:.1e}, and {'repeats' if repeats else 'VARIES'}")
    if not all(np.isfinite(answer).all() for answer in wanted):
        sys.exit("The CPU's answer is not finite, so agreement would mean little")
    sys.exit(error > TOLERANCE or not repeats)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except plait.Error as error:
        sys.exit(str(error))
