"""How a trainer reads an exported model: which constants are weights, and where its classes lie."""

from typing import Any

import numpy as np
import pytest

import plait
from support import Array, model, normal
from training import cross_entropy


def zeros(*shape: int) -> Array:
    return np.zeros(shape, np.float32)


def trainer_of(x: str, body: str, how: Any = None, **constants: Any) -> Any:
    content = model(f"(float[{x}] x) => (float[] y) {{ {body} }}", 21, **constants)
    return plait.Trainer(content, **(how or {}))


# ---- Weights


@pytest.mark.parametrize("state", ["h", "e"])
def test_a_first_state_of_zeros_is_no_weight(state: str) -> None:
    body = f"e = Expand(h, shape)  a, y = LSTM<hidden_size=2>(x, w, r, , , {state}, {state})"
    constants = {"w": normal(1, 8, 3), "r": normal(1, 8, 2), "h": zeros(1, 1, 2)}
    assert list(trainer_of("5,1,3", body, shape=[1, 1, 2], **constants).weights) == ["w", "r"]


def test_zeros_on_the_left_of_the_data_are_weights() -> None:
    body = "a = MatMul(down, x)  y = MatMul(up, a)"
    assert list(trainer_of("N,4,4", body, down=normal(2, 4), up=zeros(4, 2)).weights) == [
        "down",
        "up",
    ]


@pytest.mark.parametrize(
    ("x", "layer", "w"),
    [
        ("N,3", "a = MatMul(x, w)", (3,)),
        ("N,3", "a = Gemm<transB=1>(x, w)", (1, 3)),
        ("N,3,4", "a = Conv(x, w)", (1, 3, 1)),
        ("N,5,3", "p = MatMul(x, w)  a = Flatten(p)", (3, 1)),
    ],
)
def test_the_bias_of_a_single_output_is_a_weight(x: str, layer: str, w: tuple[int, ...]) -> None:
    trainer = trainer_of(x, f"{layer}  y = Add(a, b)", w=normal(*w), b=normal(1))
    assert list(trainer.weights) == ["w", "b"]


def test_so_is_that_of_a_new_head_with_one() -> None:
    body, how = "a = MatMul(x, w)  y = Add(a, b)", {"new_head": 1, "loss": "mse"}
    assert list(trainer_of("N,3", body, how=how, w=normal(3, 4), b=normal(4)).weights) == ["w", "b"]


@pytest.mark.parametrize(("key", "trained"), [("freeze", ["w"]), ("wrt", ["c", "c.copy1"])])
def test_a_name_also_chooses_its_copies(key: str, trained: list[str]) -> None:
    body = "a = Add(x, c)  d = MatMul(a, w)  y = Add(d, c)"
    trainer = trainer_of("N,3", body, how={key: "c"}, w=normal(3, 3), c=zeros(3))
    assert list(trainer.weights) == trained


# ---- Classes

SCORES, LABELS = normal(4, 3), np.array([0, 1, 2, 0])


@pytest.mark.parametrize(
    ("opset", "tail"),
    [
        (21, "p = Softmax<axis=1>(a)  y = Identity(p)"),
        (21, "p = Softmax<axis=1>(a)  f = Flatten(p)  y = Cast<to=11>(f)  "),
        (21, "t = Transpose(a)  p = Softmax<axis=2>(t)  y = Transpose(p)"),
        (11, "y = Softmax<axis=1>(a)"),
    ],
)
def test_a_softmax_is_taken_once_whatever_follows_it(opset: int, tail: str) -> None:
    dtype = "double" if "Cast" in tail else "float"
    text = f"(float[N,3,1,1] x) => ({dtype}[] y) {{ a = Mul(x, w)  {tail} }}"
    trainer = plait.Trainer(model(text, opset, w=np.full((3, 1, 1), 2, np.float32)))
    loss = trainer.step({"x": SCORES[..., None, None]}, LABELS)
    assert loss == pytest.approx(cross_entropy(2 * SCORES, LABELS)[0], 1e-5)


@pytest.mark.parametrize("is_one_hot", [False, True])
@pytest.mark.parametrize(("x", "tail"), [("N,3,3", "Softmax<axis=1>"), ("N,3,T", "Identity")])
def test_the_model_tells_an_axis_that_shapes_do_not(x: str, tail: str, is_one_hot: bool) -> None:
    trainer = trainer_of(x, f"a = Mul(x, w)  y = {tail}(a)", w=np.full((3, 1), 2, np.float32))
    scores, labels = normal(2, 3, 3), np.array([[0, 1, 1], [2, 2, 0]])
    target = np.eye(3, dtype=np.float32)[labels].swapaxes(1, 2) if is_one_hot else labels
    want = cross_entropy(2 * scores.swapaxes(1, 2), labels)[0]
    assert trainer.evaluate({"x": scores}, target).loss == pytest.approx(want, 1e-5)


def test_a_masked_class_without_probability_adds_nothing() -> None:
    mask = np.array([0, 0, -np.inf], np.float32)
    trainer = trainer_of("N,3", "a = MatMul(x, w)  y = Add(a, k)", w=normal(3, 3), k=mask)
    want = trainer.evaluate({"x": SCORES}, LABELS % 2).loss
    trainer = trainer_of("N,3", "a = MatMul(x, w)  y = Add(a, k)", w=trainer.weights["w"], k=mask)
    assert trainer.step({"x": SCORES}, np.eye(3)[LABELS % 2]) == pytest.approx(want, 1e-5)
    assert np.isfinite(trainer.weights["w"]).all()


@pytest.mark.parametrize("loss", ["cross-entropy", "mse"])
def test_a_later_target_with_its_axes_mixed_up_is_refused(loss: str) -> None:
    trainer = trainer_of("N,T,3", "y = MatMul(x, w)", how={"loss": loss}, w=normal(3, 4))
    target = normal(2, 5, 4) if loss == "mse" else np.ones((2, 5), np.int64)
    trainer.step({"x": normal(2, 5, 3)}, target)
    with pytest.raises(plait.Error, match="the target's shape"):
        trainer.step({"x": normal(2, 5, 3)}, target.swapaxes(0, 1))
    with pytest.raises(plait.Error, match="loss"):
        trainer.step({"x": normal(1, 5, 3)}, target[:1, :1])
