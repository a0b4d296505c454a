"""What the tests of training share: a small network, and its training worked out with NumPy."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx

import plait
from support import Array, assert_close, model

_random = np.random.default_rng(4)
WEIGHTS = {
    name: _random.normal(0, 0.5, shape).astype(np.float32)
    for name, shape in {"w1": (5, 7), "b1": (7,), "w2": (3, 7), "b2": (3,)}.items()
}
X = _random.normal(size=(22, 5)).astype(np.float32)
LABELS = X[:, :3].argmax(1)


def network(rows: int | str = "N") -> bytes:
    text = f"""(float[{rows},5] x) => (float[{rows},3] y) {{
        p = MatMul(x, w1)  q = Add(p, b1)  t = Tanh(q)  h = Mul(t, gain)
        y = Gemm<transB=1>(h, w2, b2)
    }}"""
    return model(text, 21, gain=np.float32(2), **WEIGHTS)


def cross_entropy(scores: Array, labels: Array) -> tuple[float, Array]:
    """The mean loss, with the classes last, and its gradient."""
    probabilities = np.exp(scores) / np.exp(scores).sum(-1, keepdims=True)
    chosen = np.arange(scores.shape[-1]) == labels[..., None]
    counted = chosen.any(-1, keepdims=True)
    loss = -np.log(probabilities[chosen]).mean()
    return float(loss), (probabilities - chosen) * counted / counted.sum()


class ByHand:
    """Trains `network` in float64, by the formulas in PyTorch's manual."""

    def __init__(self, optimizer: plait.AdamW | plait.SGD, clip: float | None = None) -> None:
        self.optimizer, self.clip, self.steps = optimizer, clip, 0
        self.weights = {name: value.astype(np.float64) for name, value in WEIGHTS.items()}
        self.first = {name: np.zeros_like(value) for name, value in self.weights.items()}
        self.second = dict(self.first)

    def backward(self, x: Array, target: Array) -> tuple[float, dict[str, Array]]:
        w = self.weights
        t = np.tanh(x @ w["w1"] + w["b1"])
        y = 2 * t @ w["w2"].T + w["b2"]
        if target.dtype.kind == "f":
            loss, dy = float(np.mean((y - target) ** 2)), 2 * (y - target) / y.size
        else:
            loss, dy = cross_entropy(y, target)
        dq = 2 * dy @ w["w2"] * (1 - t * t)
        return loss, {"w1": x.T @ dq, "b1": dq.sum(0), "w2": dy.T @ (2 * t), "b2": dy.sum(0)}

    def step(self, x: Array, target: Array, rate: float | None = None) -> float:
        loss, gradients = self.backward(x, target)
        norm = np.sqrt(sum((g * g).sum() for g in gradients.values()))
        scale = min(1, self.clip / (norm + 1e-6)) if self.clip else 1
        self.steps += 1
        for name, gradient in gradients.items():
            change = self._change(name, scale * gradient)
            self.weights[name] -= (self.optimizer.lr if rate is None else rate) * change
        return loss

    def _change(self, name: str, gradient: Array) -> Array:
        decay = self.optimizer.weight_decay * self.weights[name]
        if isinstance(self.optimizer, plait.SGD):
            self.first[name] = self.optimizer.momentum * self.first[name] + gradient + decay
            return self.first[name]
        beta1, beta2 = self.optimizer.betas
        self.first[name] = beta1 * self.first[name] + (1 - beta1) * gradient
        self.second[name] = beta2 * self.second[name] + (1 - beta2) * gradient**2
        spread = np.sqrt(self.second[name] / (1 - beta2**self.steps)) + self.optimizer.eps
        return np.asarray(self.first[name] / (1 - beta1**self.steps) / spread + decay)


def initializers(path: str | Path) -> dict[str, Array]:
    return {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}


def assert_weights(got: Mapping[str, Array], want: Mapping[str, Array]) -> None:
    for name, value in want.items():
        assert_close(got[name], value.astype(np.float32), 2e-5)


def noisy_network() -> bytes:
    """With all that differs between training and inference. The norm's weights are merged with its
    statistics, as an exporter leaves those of an untrained model."""
    text = """(float[N,5] x) => (float[N,3] y) {
        p = MatMul(x, w1)
        q = BatchNormalization<momentum=0.75>(p, ones, zeros, zeros, ones)
        h = Dropout(q, ratio)
        y = Gemm<transB=1>(h, w2, b2)
    }"""
    linear = {name: WEIGHTS[name] for name in ("w1", "w2", "b2")}
    ones, zeros = np.ones(7, np.float32), np.zeros(7, np.float32)
    return model(text, 21, ones=ones, zeros=zeros, ratio=np.float32(0.25), **linear)
