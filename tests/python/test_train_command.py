"""plait grad and plait train."""

import os
import pty
import signal
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest

import plait
from support import BUILD, command, command_json, oracle, refusal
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

PLAIT = str(BUILD / "cli" / "plait")
TRAIN = ("train", "net.onnx", "--data", "data.npz", "--output", "out.onnx", "--threads", "1")
NOISY = ("train", "noisy.onnx", *TRAIN[2:], "--batch", "4", "--validation", "0.2", "--lr", "0.01")


@pytest.fixture(autouse=True)
def _files(folder: Path) -> None:
    Path("net.onnx").write_bytes(network())
    Path("noisy.onnx").write_bytes(noisy_network())
    np.savez("data.npz", x=X, target=LABELS)


# ---- Gradients


def test_grad_saves_each_gradient_under_its_name() -> None:
    np.save("x.npy", X)
    command("grad", "net.onnx", "--input", "x.npy", "--wrt", "x,b?", "--output", "out.npz")
    got = np.load("out.npz")
    slope = 1 - np.tanh(X @ WEIGHTS["w1"] + WEIGHTS["b1"]) ** 2
    dq = 2 * WEIGHTS["w2"].sum(0) * slope
    assert list(got) == ["x", "b1", "b2"]
    assert_weights(got, {"x": dq @ WEIGHTS["w1"].T, "b1": dq.sum(0), "b2": np.full(3, len(X))})


def test_wrt_chooses_the_training_pipeline_unless_another_is_named() -> None:
    def providers(*flags: str, **options: Any) -> set[str]:
        words = ("plan", "net.onnx", "--shape", "x=4x5", "--wrt", "weights", *flags)
        steps = command_json(*words, **options)["steps"]
        assert {step["phase"] for step in steps} == {"forward", "backward"}
        return {step["provider"] for step in steps}

    environment = {**os.environ, "PLAIT_PIPELINE": "reference"}
    assert "gemm" in providers()
    assert "gemm" not in providers(env=environment)
    assert "gemm" in providers("--pipeline", "train", env=environment)


def test_a_name_that_matches_nothing_gets_a_suggestion() -> None:
    assert "did you mean 'weights'?" in refusal("grad", "net.onnx", "--wrt", "weight")
    assert "--wrt" in command("grad", "net.onnx", status=2).stderr


# ---- Training


def test_each_epoch_takes_every_row_once_with_a_short_batch_last() -> None:
    flags = ("--optimizer", "sgd", "--lr", 0.1, "--momentum", 0.5, "--batch", 8, "--epochs", 2)
    got = command_json(*TRAIN, *flags, "--no-shuffle", "--schedule", "linear", "--warmup", 2)
    by_hand = ByHand(plait.SGD(momentum=0.5))
    rates = iter([0.05, 0.1, 0.1, 0.075, 0.05, 0.025])
    for loss in got["losses"]:
        losses = [by_hand.step(X[i : i + 8], LABELS[i : i + 8], next(rates)) for i in (0, 8, 16)]
        assert loss == pytest.approx(np.average(losses, weights=[8, 8, 6]), rel=1e-5)
    assert (got["steps"], got["weights"]) == (6, list(WEIGHTS))
    assert_weights(initializers("out.onnx"), by_hand.weights)
    assert not Path("out.onnx.checkpoint").exists()


def test_shuffling_follows_the_seed_and_keeps_rows_together() -> None:
    def losses(*flags: object) -> list[float]:
        return list(command_json(*TRAIN, "--batch", 4, *flags)["losses"])

    assert losses("--seed", 1) == losses("--seed", 1) != losses("--seed", 2)
    assert losses("--lr", 0) == pytest.approx([ByHand(plait.SGD()).step(X, LABELS)], rel=1e-5)


def test_validation_scores_the_model_that_is_saved() -> None:
    np.savez("x.npz", x=X)
    np.save("target.npy", LABELS)
    np.savez("test.npz", x=-X[:13], target=LABELS[:13])
    data = ("--data", "x.npz", "--input", "target=target.npy", "--validation", "test.npz")
    got = command_json(*NOISY, *data, "--epochs", 2)
    (scores,) = oracle(Path("out.onnx").read_bytes(), {"x": -X[:13]})
    assert got["validation_losses"][1] == pytest.approx(cross_entropy(scores, LABELS[:13])[0], 1e-5)
    assert got["validation_accuracies"][1] == pytest.approx(
        np.mean(scores.argmax(1) == LABELS[:13])
    )


def test_rows_that_are_held_out_are_not_trained_on() -> None:
    got = command_json(*TRAIN, "--validation", 0.25, "--lr", 0, "--batch", 1)
    whole = (16 * got["losses"][0] + 6 * got["validation_losses"][0]) / 22
    assert got["steps"] == 16
    assert whole == pytest.approx(ByHand(plait.SGD()).step(X, LABELS), rel=1e-5)


def test_it_lists_the_weights_and_draws_progress_only_on_a_terminal() -> None:
    done = command(*NOISY, "--freeze", "w1")
    assert done.stderr == ""
    assert " w2\n" in done.stdout
    assert " w1\n" not in done.stdout
    assert "accuracy" in done.stdout
    screen, terminal = pty.openpty()
    command(*NOISY, stderr=terminal)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as drawn:
        assert b"step 1/5  loss" in drawn.read(4096)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X, "target": np.r_[LABELS[:-1], 3]}, "row 21 of the target: the label 3 is neither"),
        ({"x": X, "target": np.r_[LABELS[:-1], -1]}, "the label -1 is neither"),
        ({"x": X, "target": np.full(22, -100)}, "all of it is ignored"),
        ({"x": X, "target": X[:, 0]}, "needs integer labels"),
        ({"x": X, "target": LABELS[:20]}, "'target' has 20 rows, but 'x' has 22"),
        ({"x": X, "targets": LABELS}, "did you mean 'target'?"),
        ({"x": X}, "no array 'target'"),
        ({"x": X[:, :4], "target": LABELS}, "'x' is float32[22,4], but the model takes"),
        ({"x": X.astype(float), "target": LABELS}, "'x' is float64[22,5]"),
        ({"x": X[:0], "target": LABELS[:0]}, "no rows"),
    ],
)
def test_bad_data_is_refused_before_the_first_step(arrays: dict[str, Any], message: str) -> None:
    np.savez("bad.npz", **arrays)
    for flag in ("--data", "--validation"):
        said = refusal(*TRAIN, "--batch", 2, "--checkpoint-steps", 1, flag, "bad.npz")
        assert said.startswith("plait: bad.npz: ")
        assert message in said or flag == "--validation"
    assert not list(Path().glob("out.*"))


def test_an_output_that_cannot_be_written_is_refused_at_once() -> None:
    assert "cannot write nowhere/out.onnx" in refusal(*TRAIN, "--output", "nowhere/out.onnx")


@pytest.mark.parametrize(
    "flags",
    [
        ("--loss", "l1"),
        ("--momentum", "0.9"),
        ("--lr", "-1"),
        ("--validation", "1"),
        ("--batch", "0"),
    ],
)
def test_a_bad_flag_is_wrong_usage(flags: tuple[str, str]) -> None:
    assert flags[0] in command(*TRAIN, *flags, status=2).stderr


# ---- Checkpoints


def test_a_nan_stops_the_run_and_leaves_the_last_good_checkpoint() -> None:
    np.savez("data.npz", x=np.where(np.arange(22)[:, None] == 13, np.nan, X), target=LABELS)
    said = refusal(*TRAIN, "--json", "--batch", 4, "--no-shuffle", "--checkpoint-steps", 1)
    assert "epoch 1, step 4: the loss is NaN; --resume goes on after step 3" in said
    by_hand = ByHand(plait.AdamW())
    for first in (0, 4, 8):
        by_hand.step(X[first : first + 4], LABELS[first : first + 4])
    assert_weights(np.load("out.onnx.checkpoint"), by_hand.weights)
    assert not Path("out.onnx").exists()
    assert "without --resume, this run will replace" in command(*TRAIN, status=1).stderr


def test_more_epochs_from_a_checkpoint_give_the_same_bits() -> None:
    whole = command_json(*NOISY, "--epochs", 3, "--output", "whole.onnx")
    command(*NOISY, "--epochs", 1, "--checkpoint", "state")
    assert command_json(*NOISY, "--epochs", 3, "--checkpoint", "state", "--resume") == whole
    assert Path("out.onnx").read_bytes() == Path("whole.onnx").read_bytes()


def test_ctrl_c_in_mid_epoch_loses_nothing() -> None:
    np.savez("data.npz", x=np.tile(X, (23, 1)), target=np.tile(LABELS, 23))
    screen, terminal = pty.openpty()
    with (
        subprocess.Popen([PLAIT, *NOISY, "--json", "--epochs", "9999"], stderr=terminal) as run,
        open(screen, "rb", buffering=0) as drawn,
    ):
        os.close(terminal)
        drawn.read(1)  # the gauge is drawn after the first step
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 1
        assert b"interrupted; --resume goes on" in drawn.read(4096)
    epochs = np.load("out.onnx.checkpoint")["plait.checkpoint.steps"] // 102 + 2
    whole = command_json(*NOISY, "--epochs", epochs, "--output", "whole.onnx")
    assert whole["steps"] == 102 * epochs
    assert command_json(*NOISY, "--epochs", epochs, "--resume") == whole
    assert Path("out.onnx").read_bytes() == Path("whole.onnx").read_bytes()


def test_a_damaged_or_foreign_checkpoint_is_refused() -> None:
    command(*TRAIN, "--checkpoint", "state", "--epochs", 2)
    good = Path("state").read_bytes()

    def said(*flags: object) -> str:
        return refusal(*TRAIN, "--checkpoint", "state", "--resume", "--epochs", 3, *flags)

    np.savez("other.npz", x=-X, target=LABELS)
    assert "made with batch=22, but this run has batch=4" in said("--batch", 4)
    assert "made with optimizer=adamw" in said("--optimizer", "sgd")
    assert "made with trained-weights=" in said("--freeze", "b1")
    assert "made with data=" in said("--data", "other.npz")
    assert "past the end" in said("--epochs", 1)
    assert "not a checkpoint" in said("--checkpoint", "other.npz")
    assert "No such file" in said("--checkpoint", "absent")
    arrays = {**np.load("state"), "plait.checkpoint.format": np.int64(2)}
    np.savez("later.npz", **arrays)
    assert "format is number 2" in said("--checkpoint", "later.npz")
    Path("state").write_bytes(good.replace(arrays["w1"].tobytes()[:4], b"\0\0\0\0"))
    assert "damaged" in said()
    Path("state").write_bytes(good[:-40])
    assert "cut short" in said()


# ---- Files


def test_a_checkpoint_is_refused_for_other_external_weights() -> None:
    proto = onnx.load("net.onnx")
    onnx.save(proto, "net.onnx", save_as_external_data=True, location="data", size_threshold=0)
    words = (*TRAIN, "--freeze", "w1", "--checkpoint", "c.npz")
    command(*words, "--epochs", "1")
    Path("data").write_bytes(Path("data").read_bytes().replace(WEIGHTS["w1"].tobytes(), bytes(140)))
    assert "it was made with model=" in refusal(*words, "--epochs", "2", "--resume")


def test_data_in_fortran_order_is_the_same_data() -> None:
    command(*TRAIN, "--epochs", "2")
    want = Path("out.onnx").read_bytes()
    command(*TRAIN, "--epochs", "1", "--checkpoint", "c.npz")
    np.savez("data.npz", x=np.asfortranarray(X), target=LABELS)
    command(*TRAIN, "--epochs", "2", "--checkpoint", "c.npz", "--resume")
    assert Path("out.onnx").read_bytes() == want


@pytest.mark.parametrize(
    ("flag", "path", "role"),
    [
        ("--output", "data.npz", "the data"),
        ("--checkpoint", "data.npz", "the data"),
        ("--checkpoint", "net.onnx", "the model"),
        ("--checkpoint", "./out.onnx", "the output"),
    ],
)
def test_no_file_has_two_roles(flag: str, path: str, role: str) -> None:
    assert f"cannot write {path}: it is also {role}" in refusal(*TRAIN, flag, path)
