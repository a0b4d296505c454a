"""plait.InferenceSession, as a program that has moved over from ONNX Runtime uses it."""

import gc
import os
import signal
import threading
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest

import plait
from support import Array, assert_close, model, normal, providers

ARITHMETIC = model("""(float[rows,6] left, float[rows,6] right)
    => (float[rows,6] sum, float[rows,6] difference) {
    sum = Add(left, right)
    difference = Sub(left, right)
}""")


@pytest.fixture
def session() -> plait.InferenceSession:
    return plait.InferenceSession(ARITHMETIC)


@pytest.fixture
def feeds() -> dict[str, Array]:
    return {"left": normal(4, 6), "right": normal(4, 6)}


def echo(dtype: str, shape: str = "[N]") -> plait.InferenceSession:
    text = f"({dtype}{shape} x) => ({dtype}{shape} y) {{ y = Identity(x) }}"
    return plait.InferenceSession(model(text))


# ---- Loading


@pytest.mark.parametrize("form", [str, Path, Path.read_bytes, lambda p: bytearray(p.read_bytes())])
def test_a_model_comes_from_a_path_or_from_memory(
    form: Callable[[Path], Any], tmp_path: Path, feeds: dict[str, Array]
) -> None:
    path = tmp_path / "modèle.onnx"
    path.write_bytes(ARITHMETIC)
    total, _ = plait.InferenceSession(form(path)).run(None, feeds)
    assert_close(total, feeds["left"] + feeds["right"], 0)


def test_the_bytes_need_not_outlive_the_load() -> None:
    weights = normal(100_000)
    content = bytearray(model("(float x) => (float[100000] y) { y = Add(x, w) }", w=weights))
    loaded = plait.InferenceSession(content)
    content[:] = bytes(len(content))
    assert_close(loaded.run(None, {"x": np.float32(1)})[0], weights + 1, 0)


def test_inputs_and_outputs_are_described_as_onnx_runtime_describes_them() -> None:
    content = model("""(double[batch,?,3] a, int64 b, float16[2] c, bool[0] d)
        => (double[batch,?,3] w, int64 x, float16[2] y, bool[0] z) {
        w = Identity(a)  x = Identity(b)  y = Identity(c)  z = Identity(d)
    }""")
    ours, theirs = plait.InferenceSession(content), onnxruntime.InferenceSession(content)
    for values in ("get_inputs", "get_outputs"):
        assert [(v.name, v.type, v.shape) for v in getattr(ours, values)()] == [
            (v.name, v.type, v.shape) for v in getattr(theirs, values)()
        ]


@pytest.mark.parametrize("kind", [plait.SessionOptions, onnxruntime.SessionOptions])
def test_threads_come_from_the_keyword_or_else_the_options(kind: type) -> None:
    options = kind()
    options.intra_op_num_threads = 3
    assert plait.InferenceSession(ARITHMETIC, options, ["CPUExecutionProvider"]).threads == 3
    assert plait.InferenceSession(ARITHMETIC, options, threads=1).threads == 1


def test_the_pipeline_comes_from_the_keyword_or_else_the_environment(
    feeds: dict[str, Array], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PLAIT_PIPELINE", "missing.ini")
    with pytest.raises(plait.Error, match=r"missing\.ini"):
        plait.InferenceSession(ARITHMETIC)
    assert providers(plait.InferenceSession(ARITHMETIC, pipeline="reference"), feeds) == ["ops"] * 2


def test_settings_are_laid_over_the_pipeline(feeds: dict[str, Array]) -> None:
    settings = {"pipeline.passes": ["infer", "fuser_cpu"]}
    fused = plait.InferenceSession(ARITHMETIC, pipeline="reference", settings=settings)
    assert set(providers(fused, feeds)) == {"fuser_cpu"}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("absent.onnx", {}, "absent.onnx"),
        ("a\0b.onnx", {}, "NUL"),
        (b"", {}, "empty"),
        (model("(float x) => (float y) { a = Frob(x)  y = Blip(a) }"), {}, "Frob"),
        (ARITHMETIC, {"threads": -1}, "threads"),
        (ARITHMETIC, {"settings": {"pipeline.passes": "simplefy"}}, "simplify"),
    ],
    ids=["no file", "NUL", "no bytes", "operators", "threads", "setting"],
)
def test_a_refused_load_names_the_cause(source: Any, options: Any, message: str) -> None:
    with pytest.raises(plait.Error, match=message):
        plait.InferenceSession(source, **options)


# ---- Inputs


@pytest.mark.parametrize(
    "name",
    [
        "float16",
        "float",
        "double",
        "bool",
        *(f"{u}int{8 << i}" for u in ("", "u") for i in range(4)),
    ],
)
def test_every_dtype_goes_in_and_comes_out(name: str) -> None:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(name.upper()))
    x = np.array([0, 1, 100]).astype(dtype)
    assert_close(echo(name).run(None, {"x": x})[0], x, 0)


def test_bfloat16_is_that_of_ml_dtypes() -> None:
    x = np.array([1.5, -3e38], ml_dtypes.bfloat16)
    (y,) = echo("bfloat16").run(None, {"x": x})
    assert (y.dtype, y.tobytes()) == (x.dtype, x.tobytes())


def unaligned(x: Array) -> Array:
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def in_a_record(x: Array) -> Array:
    records = np.zeros(x.shape, [("value", x.dtype), ("flag", np.uint8)])
    records["value"] = x
    return records["value"]


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda x: x[::-1, ::-1],
        lambda x: x.repeat(2, axis=1)[:, ::2],
        lambda x: np.broadcast_to(x[0], x.shape),
        lambda x: x.astype(">f4"),
        unaligned,
        in_a_record,
        memoryview,
        np.ndarray.tolist,
    ],
)
def test_an_input_may_lie_in_memory_in_any_way(
    arrange: Callable[[Array], Any], session: plait.InferenceSession, feeds: dict[str, Array]
) -> None:
    left = arrange(feeds["left"])
    total, _ = session.run(None, {**feeds, "left": left})
    assert_close(total, np.asarray(left, np.float32) + feeds["right"], 0)


@pytest.mark.parametrize("value", [7, np.int64(7), np.array(7)])
def test_a_scalar_may_be_a_number(value: Any) -> None:
    assert_close(echo("int64", "").run(None, {"x": value})[0], np.array(7))


def test_an_empty_input_gives_an_empty_output(session: plait.InferenceSession) -> None:
    assert session.run(None, {"left": normal(0, 6), "right": normal(0, 6)})[0].shape == (0, 6)


def test_numpy_copies_neither_inputs_nor_outputs(session: plait.InferenceSession) -> None:
    large = {"left": normal(6, 100_000).T, "right": normal(100_000, 6)[::-1]}
    tracemalloc.start()
    session.run(None, large)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < large["left"].nbytes / 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"right": None}, "no value was given for input 'right'"),
        ({"right": None, "rihgt": normal(4, 6)}, "no input 'rihgt'; did you mean 'right'"),
        ({"mask": normal(4)}, "no input 'mask'; it has 'left', 'right'"),
        ({"left": normal(4, 6, dtype=np.float64)}, "left.*float64"),
        ({"left": normal(4, 5)}, r"left.*\[4,5\]"),
        ({"left": normal(24)}, r"left.*\[24\]"),
        ({"left": normal(3, 6)}, "(Add|Sub)"),
        ({"left": normal(4, 6, dtype=np.complex64)}, "left.*complex64"),
        ({"left": np.zeros((1,) * 11, np.float32)}, "left.*10 axes"),
        ({"left": "text"}, "left.*is string"),
        ({"left": [[1], [2, 3]]}, "left.*cannot be made an array"),
    ],
)
def test_a_wrong_input_is_named_and_the_session_still_works(
    change: dict[str, Any], message: str, session: plait.InferenceSession, feeds: dict[str, Array]
) -> None:
    wrong = {name: value for name, value in (feeds | change).items() if value is not None}
    with pytest.raises(plait.Error, match=message):
        session.run(None, wrong)
    assert_close(session.run(None, feeds)[1], feeds["left"] - feeds["right"], 0)


@pytest.mark.parametrize("values", [[1.5], [300]])
def test_a_list_is_not_rounded_or_wrapped_to_fit(values: list[float]) -> None:
    with pytest.raises(plait.Error, match="'x'"):
        echo("uint8").run(None, {"x": values})


# ---- Outputs


def test_outputs_come_in_the_order_asked_for(
    session: plait.InferenceSession, feeds: dict[str, Array]
) -> None:
    total, difference = session.run(None, feeds)
    for names, wanted in [
        (["difference"], [difference]),
        (["difference", "sum"], [difference, total]),
    ]:
        np.testing.assert_array_equal(session.run(names, feeds), wanted)
    with pytest.raises(plait.Error, match="no output 'summ'; did you mean 'sum'"):
        session.run(["summ"], feeds)


def test_an_output_is_writable_and_outlives_later_runs_and_the_session(
    feeds: dict[str, Array],
) -> None:
    brief = plait.InferenceSession(ARITHMETIC)
    total, _ = brief.run(None, feeds)
    brief.run(None, {"left": normal(4, 6), "right": normal(4, 6)})
    del brief
    gc.collect()
    total += 1
    assert_close(total, feeds["left"] + feeds["right"] + 1, 0)


# ---- Living with the interpreter


def test_many_threads_share_a_session(session: plait.InferenceSession) -> None:
    def check(rows: int) -> None:
        x = normal(rows, 6)
        assert_close(session.run(["sum"], {"left": x, "right": x})[0], 2 * x, 0)

    with ThreadPoolExecutor(6) as pool:
        assert len(list(pool.map(check, list(range(1, 40)) * 10))) == 390


def test_a_signal_from_another_thread_stops_a_run() -> None:
    """That thread runs only if the GIL is released. A run that is not stopped works for many
    seconds, and is then refused at its last step."""
    steps = " ".join(f"v{i + 1} = MatMul(v{i}, v0)" for i in range(4000))
    text = f"(float[256,256] v0, int64 i) => (float[256] y) {{ {steps} y = Gather(v4000, i) }}"
    slow = plait.InferenceSession(
        model(text), pipeline="reference", settings={"pipeline.passes": "memory"}
    )

    def interrupt(*_: object) -> None:
        raise InterruptedError

    previous = signal.signal(signal.SIGINT, interrupt)
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(InterruptedError) as caught:
        slow.run(None, {"v0": np.eye(256, dtype=np.float32), "i": 999})
    signal.signal(signal.SIGINT, previous)
    assert [entry.name for entry in caught.traceback][-2:] == ["run", "interrupt"]


def endless_loop() -> bytes:
    text = """(float[N,1] x) => (float[N,1] y) {
        z = Loop("", c, x) <body = b (int64 i, bool on, float[N,1] v) => (bool go, float[N,1] u) {
            go = Identity(on)  u = Neg(v) }>
        y = MatMul(z, w) }"""
    return model(text, c=np.True_, w=normal(1, 1))


@pytest.mark.parametrize("method", ["plan", "step", "backward", "evaluate"])
def test_ctrl_c_stops_an_endless_loop_in_whatever_runs_it(method: str) -> None:
    content, x = endless_loop(), normal(2, 1)
    is_plan = method == "plan"
    owner = plait.InferenceSession(content) if is_plan else plait.Trainer(content, loss="mse")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job may ignore it
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        getattr(owner, method)({"x": x}, *[x] * (not is_plan))
    signal.signal(signal.SIGINT, previous)


def test_a_signal_handler_cannot_enter_the_trainer_that_it_interrupts() -> None:
    trainer, x = plait.Trainer(endless_loop(), loss="mse"), normal(2, 1)
    previous = signal.signal(signal.SIGUSR1, lambda *_: trainer.weights["w"])
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGUSR1)).start()
    with pytest.raises(plait.Error, match="the trainer is busy"):
        trainer.step({"x": x}, x)
    signal.signal(signal.SIGUSR1, previous)
    assert trainer.weights["w"].shape == (1, 1)


def test_a_warning_is_a_python_warning(
    feeds: dict[str, Array], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.warns(RuntimeWarning, match="no-such-compiler") as caught:
        plait.InferenceSession(ARITHMETIC, settings={"fuser_cpu.compiler": "cc"}).run(None, feeds)
    assert caught[0].filename == __file__
