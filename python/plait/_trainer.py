"""Trainer, which trains an ONNX model one batch at a time."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from numpy.typing import ArrayLike, NDArray

from plait import _core
from plait._loading import ModelSource, c_text, load_arguments
from plait._session import InferenceSession

_LOSSES = ["cross-entropy", "mse", "output"]


@dataclass(frozen=True)
class AdamW:
    """As torch.optim.AdamW."""

    lr: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8
    weight_decay: float = 1e-2


@dataclass(frozen=True)
class SGD:
    """As torch.optim.SGD."""

    lr: float = 1e-3
    momentum: float = 0.0
    weight_decay: float = 0.0


class Score(NamedTuple):
    """Means over `terms` labels or elements. The accuracy is NaN, except for cross-entropy."""

    loss: float
    accuracy: float
    terms: int


class Arrays(Mapping[str, NDArray[Any]]):
    """A trainer's weights or gradients, by name. Reading gives a copy; assign to change one."""

    def __init__(self, core: _core.Trainer, lock: threading.RLock, are_gradients: bool) -> None:
        self._core, self._lock, self._are_gradients = core, lock, are_gradients
        self._index = {name: index for index, name in enumerate(core.weights())}

    def __len__(self) -> int:
        return len(self._index)

    def __iter__(self) -> Iterator[str]:
        return iter(self._index)

    def __contains__(self, name: object) -> bool:
        return name in self._index

    def __getitem__(self, name: str) -> NDArray[Any]:
        with self._lock:
            return self._core.read(self._index[name], self._are_gradients)

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        with self._lock:
            self._core.write(self._index[name], self._are_gradients, value)


class Trainer(InferenceSession):
    """A model that learns. As a session, it runs in inference mode with the weights of the moment.

    `loss` is taken of `output`, by default the first; "output" says that this is the loss itself.
    `wrt` and `freeze` hold names or globs of what to train, by default all weights, and of what to
    leave out. `new_head` replaces the last linear layer by one of that width. `clip` bounds the
    norm of all gradients together. With `lazy_embeddings`, rows that a batch does not look up keep
    their weights and state. `seed` is that of dropout and of a new head.

    Under mpirun the ranks train one model together, unless `data_parallel` is False. All must then
    make the same calls with the same batches, and each works on its share of the rows.
    """

    weights: Arrays
    """Those that are trained."""
    gradients: Arrays
    """Theirs, between `backward` and `update`. Among ranks, each has only its own share."""
    rank: int
    """This process's number among those that train together, from 0."""
    ranks: int
    """How many they are."""

    def __init__(
        self,
        path_or_bytes: ModelSource,
        optimizer: AdamW | SGD = AdamW(),
        loss: Literal["cross-entropy", "mse", "output"] = "cross-entropy",
        *,
        output: str | None = None,
        wrt: str | Sequence[str] | None = None,
        freeze: str | Sequence[str] = (),
        new_head: int | None = None,
        clip: float | None = None,
        lazy_embeddings: bool = False,
        seed: int = 0,
        data_parallel: bool = True,
        pipeline: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        if loss not in _LOSSES:
            raise _core.Error(f"loss is {loss!r}, but must be one of {_LOSSES}")
        if wrt is not None and not wrt:
            raise _core.Error("wrt names nothing to train")
        training = (
            _LOSSES.index(loss),
            None if output is None else c_text(output),
            _numbers_of(optimizer),
            clip or 0.0,
            lazy_embeddings,
            _patterns(wrt or ()),
            _patterns(freeze),
            new_head or 0,
            seed,
            data_parallel,
        )
        arguments = load_arguments(path_or_bytes, pipeline, threads or 0, settings)
        self._core = _core.Trainer(*arguments, training)
        self._adopt(self._core)
        self.rank, self.ranks = self._core.place()
        self._lock = threading.RLock()
        self._learning_rate = optimizer.lr
        self.weights = Arrays(self._core, self._lock, are_gradients=False)
        self.gradients = Arrays(self._core, self._lock, are_gradients=True)

    @property
    def learning_rate(self) -> float:
        """It may be set between any two steps."""
        return self._learning_rate

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        with self._lock:
            self._core.set_learning_rate(rate)
            self._learning_rate = rate

    def step(self, input_feed: Mapping[str, Any], target: ArrayLike | None = None) -> float:
        """Forward, backward and update. Returns the loss from before the update."""
        with self._lock:
            return self._core.learn(self._in_order(input_feed), target, None)

    def evaluate(self, input_feed: Mapping[str, Any], target: ArrayLike | None = None) -> Score:
        """Scores a batch in inference mode, and changes nothing."""
        with self._lock:
            return Score(*self._core.evaluate(self._in_order(input_feed), target))

    def backward(
        self, input_feed: Mapping[str, Any], target: ArrayLike | None = None, factor: float = 1.0
    ) -> float:
        """Returns the loss, and adds the gradients of `factor` times it to those that wait."""
        with self._lock:
            return self._core.learn(self._in_order(input_feed), target, factor)

    def update(self) -> None:
        """Clips the gradients that wait, takes the optimiser's step, and forgets them."""
        with self._lock:
            self._core.update()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model's ONNX file, with the weights of the moment."""
        with self._lock:
            self._core.save(c_text(path))

    def save_checkpoint(self, path: str | os.PathLike[str]) -> None:
        """Writes all that a trainer with the same arguments needs, but the learning rate."""
        with self._lock:
            self._core.save_checkpoint(c_text(path))

    def load_checkpoint(self, path: str | os.PathLike[str]) -> None:
        """Goes back, or forward, to exactly where the checkpoint was written."""
        with self._lock:
            self._core.load_checkpoint(c_text(path))


def _numbers_of(optimizer: AdamW | SGD) -> tuple[float, ...]:
    """The fields of plait_training, from `optimizer` to `epsilon`."""
    if isinstance(optimizer, SGD):
        return (1, optimizer.lr, optimizer.weight_decay, optimizer.momentum, 0, 0, 0)
    if isinstance(optimizer, AdamW):
        return (0, optimizer.lr, optimizer.weight_decay, 0, *optimizer.betas, optimizer.eps)
    raise TypeError(f"optimizer must be a plait.AdamW or a plait.SGD, not {optimizer!r}")


def _patterns(names: str | Sequence[str]) -> tuple[bytes, ...]:
    return tuple(map(c_text, [names] if isinstance(names, str) else names))
