"""plait.Trainer, against training that is worked out with NumPy."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest

import plait
from support import Array, assert_close, model, normal, oracle
from training import (
    LABELS,
    WEIGHTS,
    ByHand,
    X,
    assert_weights,
    cross_entropy,
    initializers,
    network,
    noisy_network,
)

pytestmark = pytest.mark.usefixtures("folder")

SGD = plait.SGD(0.1)


@pytest.mark.parametrize("pipeline", ["train", "reference"])
@pytest.mark.parametrize(
    ("optimizer", "clip"),
    [
        (SGD, None),
        (plait.SGD(0.05, momentum=0.9, weight_decay=0.1), 0.5),
        (plait.AdamW(0.01), None),
        (plait.AdamW(0.02, betas=(0.8, 0.9), eps=1e-3, weight_decay=0.3), 0.5),
    ],
)
def test_steps_follow_the_formulas(optimizer: Any, clip: float | None, pipeline: str) -> None:
    trainer = plait.Trainer(network(), optimizer, clip=clip, pipeline=pipeline)
    by_hand = ByHand(optimizer, clip)
    assert list(trainer.weights) == ["w1", "b1", "w2", "b2"]
    for rows in (22, 22, 5, 1, 22):
        want = by_hand.step(X[:rows], LABELS[:rows], trainer.learning_rate)
        assert trainer.step({"x": X[:rows]}, LABELS[:rows]) == pytest.approx(want, rel=1e-5)
        trainer.learning_rate *= 0.8
    assert_weights(trainer.weights, by_hand.weights)


@pytest.mark.parametrize("rows", ["N", 1, 4, 22, 30])
@pytest.mark.parametrize("loss", ["cross-entropy", "mse"])
def test_a_fixed_batch_size_changes_no_number(rows: int | str, loss: Any) -> None:
    target = (
        np.sin(X[:, :3]).astype(np.float64)
        if loss == "mse"
        else np.where(X[:, 4] > 1, -100, LABELS)
    )
    trainer, by_hand = plait.Trainer(network(rows), SGD, loss, clip=1), ByHand(SGD, clip=1)
    for count in (22, 3, 9):
        want = by_hand.step(X[:count], target[:count])
        assert trainer.step({"x": X[:count]}, target[:count]) == pytest.approx(want, rel=1e-5)
    assert_weights(trainer.weights, by_hand.weights)
    assert trainer.evaluate({"x": X}, target).loss == pytest.approx(by_hand.step(X, target), 1e-5)


@pytest.mark.parametrize(
    ("shape", "class_axis"),
    [
        ((4, 3), 1),
        ((2, 5, 3), 2),
        ((2, 3, 3), 2),
        ((2, 3, 5), 1),
        ((2, 3, 4, 3), 1),
        ((2, 4, 5, 3), 3),
    ],
)
def test_the_class_axis_follows_from_the_labels(shape: tuple[int, ...], class_axis: int) -> None:
    sizes = ",".join(map(str, shape[1:]))
    content = model(
        f"(float[N,{sizes}] x) => (float[N,{sizes}] y) {{ y = Add(x, b) }}", b=normal(*shape[1:])
    )
    trainer, x = plait.Trainer(content), normal(*shape)
    scores = np.moveaxis(x + trainer.weights["b"], class_axis, -1)
    labels = (np.arange(scores.size // 3, dtype=np.int32) % 3).reshape(scores.shape[:-1])
    labels.flat[1] = -100
    loss, gradient = cross_entropy(scores, labels)
    assert trainer.backward({"x": x}, labels) == pytest.approx(loss, rel=1e-5)
    assert_close(trainer.gradients["b"], np.moveaxis(gradient, -1, class_axis).sum(0).astype("f4"))
    hits = (scores.argmax(-1) == labels).sum()
    terms = labels.size - 1
    assert trainer.evaluate({"x": x}, labels) == pytest.approx((loss, hits / terms, terms), 1e-5)


def test_probabilities_and_a_final_softmax_give_the_loss_of_labels_and_scores() -> None:
    text = "(float[N,3] x) => (float[N,3] y) { s = Add(x, b)  y = Softmax(s) }"
    content, x = model(text, b=WEIGHTS["b2"]), X[:, :3]
    loss, _ = cross_entropy(x + WEIGHTS["b2"], LABELS)
    hard, soft = (plait.Trainer(content).evaluate({"x": x}, t) for t in (LABELS, np.eye(3)[LABELS]))
    assert hard.loss == pytest.approx(loss, rel=1e-5)
    assert soft == pytest.approx(hard, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "dtype", "tolerance"), [("float16", "f2", 4e-3), ("double", "f8", 1e-12)]
)
def test_weights_train_in_their_own_precision(name: str, dtype: str, tolerance: float) -> None:
    b, x = WEIGHTS["b2"].astype(dtype), X[:, :3].astype(dtype)
    content = model(f"({name}[N,3] x) => ({name}[N,3] y) {{ y = Add(x, b) }}", b=b)
    trainer = plait.Trainer(content, plait.SGD(0.3, momentum=0.5), clip=10)
    loss, gradient = cross_entropy(x.astype(float) + b, LABELS)
    assert trainer.step({"x": x}, LABELS) == pytest.approx(loss, rel=tolerance)
    assert_close(trainer.weights["b"], (b - 0.3 * gradient.sum(0)).astype(dtype), tolerance)


def test_a_batch_of_ignored_labels_has_no_gradient() -> None:
    trainer = plait.Trainer(network(), SGD)
    assert trainer.step({"x": X}, np.full(len(X), -100)) == 0
    assert_weights(trainer.weights, WEIGHTS)


def test_any_scalar_output_can_be_the_loss() -> None:
    text = """(float[N,3] x) => (float[N,3] other, float cost) {
        other = Mul(x, unused)  s = Add(x, b)  a = Abs(s)  cost = ReduceSum<keepdims=0>(a)
    }"""
    b, x = WEIGHTS["b2"], X[:, :3]
    trainer = plait.Trainer(model(text, b=b, unused=normal(3)), SGD, "output", output="cost")
    assert list(trainer.weights) == ["b"]
    assert trainer.step({"x": x}) == pytest.approx(np.abs(x + b).sum(), rel=1e-5)
    assert_close(trainer.weights["b"], b - np.float32(0.1) * np.sign(x + b).sum(0))


def test_gradients_add_up_and_can_be_changed_before_the_update() -> None:
    trainer = plait.Trainer(network(), SGD)
    for _ in range(2):
        for name, value in WEIGHTS.items():
            trainer.weights[name] = value
        for half in (slice(0, 11), slice(11, 22)):
            trainer.backward({"x": X[half]}, LABELS[half], factor=0.5)
        _, gradients = ByHand(SGD).backward(X, LABELS)
        assert_weights(trainer.gradients, gradients)
        gradients["b2"] = np.array([1.0, 2, 3])
        trainer.gradients["b2"] = [1, 2, 3]
        trainer.update()
        assert_weights(trainer.weights, {n: WEIGHTS[n] - 0.1 * g for n, g in gradients.items()})
        with pytest.raises(plait.Error, match="no gradients"):
            trainer.update()


def test_only_what_is_chosen_and_not_frozen_changes() -> None:
    trainer = plait.Trainer(network(), wrt=["w*", "b2"], freeze="?1")
    trainer.step({"x": X}, LABELS)
    trainer.save("out.onnx")
    saved = initializers("out.onnx")
    assert [name for name in WEIGHTS if not np.array_equal(saved[name], WEIGHTS[name])] == [
        "w2",
        "b2",
    ]
    assert saved["gain"] == 2
    assert_close(oracle(Path("out.onnx").read_bytes(), {"x": X})[0], trainer.run(None, {"x": X})[0])


def test_tied_weights_stay_tied_and_get_both_gradients() -> None:
    text = """(int64[N,T] ids) => (float[N,T,5] y) {
        e = Gather(table, ids)  t = Transpose(table)  y = MatMul(e, t)
    }"""
    table, ids = WEIGHTS["w1"], np.array([[0, 2, 2], [4, 1, 0]])
    trainer = plait.Trainer(model(text, table=table), SGD)
    trainer.step({"ids": ids}, ids[::-1])
    _, dy = cross_entropy(table[ids] @ table.T, ids[::-1])
    gradient = np.einsum("ntv,ntc->vc", dy, table[ids])
    np.add.at(gradient, ids, dy @ table)
    assert_weights(trainer.weights, {"table": table - 0.1 * gradient})


def test_predictions_follow_a_weight_that_is_packed_through_a_transpose() -> None:
    text = "(float[N,7] x) => (float[N,3] y) { t = Transpose(w)  y = MatMul(x, t) }"
    trainer, x = plait.Trainer(model(text, w=WEIGHTS["w2"]), SGD), normal(22, 7)
    for _ in range(3):
        trainer.step({"x": x}, LABELS)
        assert_close(trainer.run(None, {"x": x})[0], x @ trainer.weights["w"].T)


def test_weights_that_only_a_branch_reads_are_trained() -> None:
    text = """(float[N,5] x, bool flag) => (float[N,3] y) {
        y = If(flag) <
            then_branch = all () => (float[N,3] a) {
                p = MatMul(x, w1)  q = Add(p, b1)  t = Tanh(q)  h = Add(t, t)
                a = Gemm<transB=1>(h, w2, b2)
            },
            else_branch = none () => (float[N,3] b) {
                p = MatMul(x, w1)  b = Gemm<transB=1>(p, w2)
            }>
    }"""
    trainer, by_hand = plait.Trainer(model(text, 21, **WEIGHTS), SGD), ByHand(SGD)
    for _ in range(3):
        loss = trainer.step({"x": X, "flag": True}, LABELS)
        assert loss == pytest.approx(by_hand.step(X, LABELS), rel=1e-5)
    trainer.save("out.onnx")
    assert_weights(initializers("out.onnx"), by_hand.weights)


def test_lazy_embeddings_leave_other_rows_alone() -> None:
    content = model("(int64[N] ids) => (float[N,7] y) { y = Gather(t, ids) }", t=WEIGHTS["w1"])
    for lazy, changed in ((True, [1, 3]), (False, [0, 1, 2, 3, 4])):
        trainer = plait.Trainer(content, plait.AdamW(0.1), lazy_embeddings=lazy)
        trainer.step({"ids": [1, 3]}, [0, 6])
        assert list(np.flatnonzero((trainer.weights["t"] != WEIGHTS["w1"]).any(1))) == changed


def norm_operands(path: str) -> list[Array]:
    (norm,) = (node for node in onnx.load(path).graph.node if node.op_type == "BatchNormalization")
    return [initializers(path)[name] for name in norm.input[1:]]


def test_batch_norm_tracks_the_unbiased_variance_and_evaluates_by_it() -> None:
    trainer = plait.Trainer(noisy_network(), plait.SGD(0))
    for _ in range(2):
        trainer.step({"x": X}, LABELS)
    score = trainer.evaluate({"x": X}, LABELS)
    trainer.save("out.onnx")
    p, kept = X @ WEIGHTS["w1"], 0.75**2
    scale, _, mean, variance = norm_operands("out.onnx")
    assert_close(mean, (1 - kept) * p.mean(0))
    assert_close(variance, kept + (1 - kept) * p.var(0, ddof=1))
    assert (scale == 1).all()
    (scores,) = oracle(Path("out.onnx").read_bytes(), {"x": X})
    assert score.loss == pytest.approx(cross_entropy(scores, LABELS)[0], rel=1e-5)


def test_a_norm_that_is_not_trained_keeps_its_statistics() -> None:
    trainer = plait.Trainer(noisy_network(), wrt="w?")
    trainer.step({"x": X}, LABELS)
    trainer.save("out.onnx")
    assert [set(operand) for operand in norm_operands("out.onnx")] == [{1}, {0}, {0}, {1}]


def test_dropout_draws_anew_at_each_step_by_the_seed() -> None:
    def losses(seed: int) -> list[float]:
        trainer = plait.Trainer(noisy_network(), plait.SGD(0), seed=seed)
        return [trainer.step({"x": X}, LABELS) for _ in range(3)]

    first = losses(1)
    assert losses(1) == first
    assert len({*first, *losses(2)}) == 6


@pytest.mark.parametrize(
    "tail",
    [
        "y = Gemm<transB=1>(h, w2, b2)",
        "t = Transpose(w2)  m = MatMul(h, t)  s = Add(b2, m)  y = Softmax(s)",
        "t = Transpose(w2)  m = MatMul(h, t)  g = Gemm(m, w2)  y = Gemm<transB=1>(g, w2)",
    ],
)
def test_a_new_head_has_the_new_width_in_the_saved_file(tail: str) -> None:
    content = model(
        f"(float[N,5] x) => (float[N,3] y) {{ h = MatMul(x, w1)  {tail} }}", 21, **WEIGHTS
    )
    trainer, labels = plait.Trainer(content, plait.AdamW(0.05), new_head=5), X.argmax(1)
    losses = [trainer.step({"x": X}, labels) for _ in range(30)]
    assert losses[-1] < losses[0] / 2
    trainer.save("out.onnx")
    onnx.checker.check_model("out.onnx", full_check=True)
    assert plait.InferenceSession("out.onnx").get_outputs()[0].shape == ["N", 5]
    assert_close(
        oracle(Path("out.onnx").read_bytes(), {"x": X})[0], trainer.run(None, {"x": X})[0], 1e-4
    )


def test_a_checkpoint_continues_bit_for_bit() -> None:
    first, second = plait.Trainer(noisy_network()), plait.Trainer(noisy_network())
    first.step({"x": X}, LABELS)
    first.save_checkpoint("state")
    second.load_checkpoint("state")
    for trainer, path in ((first, "a.onnx"), (second, "b.onnx")):
        trainer.step({"x": X}, LABELS)
        trainer.save(path)
    assert Path("a.onnx").read_bytes() == Path("b.onnx").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wrt": "w3"}, "named 'w3'; did you mean 'w1'"),
        ({"wrt": "g*"}, "matches no weight; to take 'gain'"),
        ({"wrt": "x"}, "is an input"),
        ({"freeze": "*"}, "nothing is left to train"),
        ({"pipeline": "pipeline"}, "the pipeline has no optimisers"),
        ({"output": "z"}, "no output 'z'"),
        ({"optimizer": plait.AdamW(betas=(1, 0.5))}, "beta1 is 1"),
        ({"optimizer": plait.SGD(np.nan)}, "learning rate is nan"),
    ],
)
def test_bad_settings_are_refused(options: dict[str, Any], message: str) -> None:
    with pytest.raises(plait.Error, match=message):
        plait.Trainer(network(), **options)


def test_a_bad_batch_is_refused_and_changes_nothing() -> None:
    trainer = plait.Trainer(network(), SGD)
    for x, target, message in [
        (X, LABELS.astype(float), "needs integer labels"),
        (X, None, "the target: it is missing"),
        (X, LABELS[:5], r"labels should be int64\[22\]"),
        (X, LABELS + 1, "label 3 is neither a class from 0 to 2"),
        (X, LABELS[:5], "loss"),
        (X, LABELS.astype(np.int32), "in the first batch"),
        (X[:0], LABELS[:0], "no rows"),
        (X[:, :4], LABELS, "input 'x'"),
    ]:
        with pytest.raises(plait.Error, match=message):
            trainer.step({"x": x}, target)
    assert trainer.step({"x": X}, LABELS) == pytest.approx(ByHand(SGD).step(X, LABELS), rel=1e-5)
