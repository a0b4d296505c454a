"""A program that was written for ONNX Runtime, after `import plait as ort`."""

import inspect
import os
import queue
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest

import plait
from plait import _options
from support import BUILD, assert_close, model, normal, oracle, providers

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
RELU = model("(float[rows,3] x) => (float[rows,3] y) { y = Relu(x) }")
FEED = {"x": normal(2, 3)}
STANDIN = BUILD / "tests/standin"

either_engine = pytest.mark.parametrize("ort", [onnxruntime, plait], ids=["theirs", "ours"])
without_gpu = pytest.mark.skipif(plait.get_device() == "GPU", reason="a GPU works")


@pytest.fixture(autouse=True)
def _strict_and_fresh(monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    monkeypatch.setattr(_options._Process, "severity", _options._Process.severity)
    monkeypatch.setattr(_options._Process, "seed", 0)
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        yield


def python(program: str, **environment: str) -> None:
    everything = os.environ | {"PYTHONPATH": str(BUILD / "python")} | environment
    subprocess.run([sys.executable, "-c", inspect.cleandoc(program)], env=everything, check=True)


def described(session: Any) -> list[tuple[str, str, list[Any]]]:
    return [(v.name, v.type, v.shape) for v in session.get_inputs() + session.get_outputs()]


# ---- Options


@pytest.mark.parametrize("kind", ["SessionOptions", "RunOptions"])
def test_options_have_onnx_runtimes_attributes_and_defaults(kind: str) -> None:
    ours, theirs = getattr(plait, kind)(), getattr(onnxruntime, kind)()
    for name in dir(theirs):
        if not name.startswith("_") and not callable(want := getattr(theirs, name)):
            assert getattr(ours, name) == getattr(want, "value", want), name


@pytest.mark.parametrize("kind", ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"])
def test_enums_have_onnx_runtimes_numbers(kind: str) -> None:
    theirs = getattr(onnxruntime, kind).__members__
    assert dict(getattr(plait, kind).__members__) == {k: int(v) for k, v in theirs.items()}


@either_engine
def test_with_optimisation_off_each_node_runs_alone_on_a_tuned_kernel(ort: Any) -> None:
    text = """(float[1,8,9,9] x) => (float[1,8,7,7] y) {
        a = Conv(x, w)  b = Relu(a)  c = MatMul(b, m)  d = Neg(c)  y = Neg(d) }"""
    content = model(text, w=normal(8, 8, 3, 3), m=normal(7, 7))
    options, feed = ort.SessionOptions(), {"x": normal(1, 8, 9, 9)}
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = plait.InferenceSession(content, options)
    steps = [step for step in session.plan(feed)["steps"] if step["provider"] != "host"]
    assert [step["ops"] for step in steps] == [["Conv"], ["Relu"], ["MatMul"], ["Neg"], ["Neg"]]
    assert "ops" not in providers(session, feed)
    assert_close(session.run(None, feed)[0], oracle(content, feed)[0], 1e-4)


def test_a_free_size_is_fixed_by_its_name() -> None:
    content = onnx.load_from_string(RELU)
    for value in (*content.graph.input, *content.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "a = b"
    sessions = []
    for ort in (plait, onnxruntime):
        options = ort.SessionOptions()
        options.add_free_dimension_override_by_name("a = b", 5)
        options.add_free_dimension_override_by_name("absent", 1)
        sessions.append(ort.InferenceSession(content.SerializeToString(), options))
    assert described(sessions[0]) == described(sessions[1])
    with pytest.raises(plait.InvalidArgument, match=r"takes float32\[5,3\]"):
        sessions[0].run(None, FEED)


@pytest.mark.parametrize("word", ["rows", "=2", "rows=-1", "rows=2x", "rows=" + "9" * 20])
def test_a_size_that_is_no_number_is_refused(word: str) -> None:
    with pytest.raises(plait.Error, match="not NAME=SIZE"):
        plait.InferenceSession(RELU, settings={"onnx.sizes": word})


@pytest.mark.parametrize("label", ["?", "-1", "", "None"])
def test_a_size_is_shown_as_the_file_spells_it(label: str) -> None:
    content = onnx.load_from_string(RELU)
    for value in (*content.graph.input, *content.graph.output):
        size = value.type.tensor_type.shape.dim[0]
        size.MergeFrom(type(size)(dim_param=label) if label else type(size)(dim_value=-1))
    ours, theirs = (o.InferenceSession(content.SerializeToString()) for o in (plait, onnxruntime))
    assert described(ours) == described(theirs)


def test_options_that_only_tune_onnx_runtime_are_accepted_in_silence() -> None:
    options = plait.SessionOptions(inter_op_num_threads=4, enable_cpu_mem_arena=False)
    options.execution_mode = plait.ExecutionMode.ORT_PARALLEL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    wishes: list[Any] = [(CPU, {"arena_extend_strategy": "kSameAsRequested"}), CUDA]
    session = plait.InferenceSession(
        RELU, options, wishes, disabled_optimizers=["NchwcTransformer"]
    )
    options.add_session_config_entry("session.intra_op.allow_spinning", "1")
    kept = session.get_session_options()
    assert kept.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    assert session.get_provider_options() == {CPU: {"arena_extend_strategy": "kSameAsRequested"}}


def test_one_warning_names_all_that_would_have_changed_behaviour() -> None:
    options = plait.SessionOptions(enable_profiling=True)
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    with pytest.warns(RuntimeWarning, match="thread.*profiling.*denormal.*CoreML") as caught:
        plait.InferenceSession(RELU, options, ["CoreMLExecutionProvider"], thread=2)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_severity_above_warnings_silences_them(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("CC", "no-such-compiler")

    def run(severity: int) -> None:
        options = plait.SessionOptions(enable_profiling=True, log_severity_level=severity)
        plait.InferenceSession(RELU, options, settings={"fuser_cpu.compiler": "cc"}).run(None, FEED)

    run(3)
    plait.set_default_logger_severity(3)
    run(-1)
    with pytest.raises(RuntimeWarning):
        run(2)


def test_the_file_for_the_optimised_model_can_be_loaded(folder: Path) -> None:
    plait.InferenceSession(RELU, plait.SessionOptions(optimized_model_filepath="saved.onnx"))
    assert [path.read_bytes() for path in folder.iterdir()] == [RELU]
    with pytest.raises(plait.Fail, match="cannot write"):
        plait.InferenceSession(RELU, plait.SessionOptions(optimized_model_filepath="no/folder"))


def test_the_optimised_model_replaces_no_link_or_pipe(folder: Path) -> None:
    Path("target.onnx").touch()
    Path("link.onnx").symlink_to("target.onnx")
    plait.InferenceSession(RELU, plait.SessionOptions(optimized_model_filepath="link.onnx"))
    assert Path("target.onnx").read_bytes() == RELU
    os.mkfifo("pipe")
    with pytest.raises(plait.Fail, match="cannot write pipe"):
        plait.InferenceSession(RELU, plait.SessionOptions(optimized_model_filepath="pipe"))
    assert Path("pipe").is_fifo()


def test_a_seed_decides_the_noise_of_later_sessions() -> None:
    def noise(seed: int) -> list[bytes]:
        plait.set_seed(seed)
        session = plait.InferenceSession(model("(float[2,3] x) => (y) { y = RandomNormalLike(x) }"))
        return [session.run(None, FEED)[0].tobytes() for _ in range(2)]

    assert noise(0) == noise(0)
    assert len({*noise(0), *noise(1)}) == 4


# ---- Providers


@without_gpu
def test_without_a_gpu_the_cpu_takes_over_with_a_warning() -> None:
    assert plait.get_available_providers() == [CPU]
    session = plait.InferenceSession(RELU)
    with pytest.warns(RuntimeWarning, match=CUDA):
        session.set_providers([CUDA, CPU], [{"device_id": 0}, {}])
    assert session.get_providers() == [CPU]
    assert_close(session.run(None, FEED)[0], np.maximum(FEED["x"], 0), 0)

    options = plait.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    with pytest.raises(plait.Error, match=r"NVIDIA|cuda|gpu"):
        plait.InferenceSession(RELU, options, [CUDA])


@pytest.mark.skipif(not STANDIN.exists(), reason="built without the CUDA toolkit")
def test_cuda_selects_the_gpu() -> None:
    program = f"""
        import plait, warnings
        assert (plait.get_device(), plait.get_available_providers()) == ("GPU", {[CUDA, CPU]})
        session = plait.InferenceSession({RELU!r}, providers=[("{CUDA}", dict(device_id=0))])
        assert session.get_providers() == {[CUDA, CPU]}
        assert session.run(None, dict(x=[[1, -2, 3]]))[0].tolist() == [[1, 0, 3]]
        session.set_providers(["{CPU}"])
        assert session.get_providers() == ["{CPU}"]
        with warnings.catch_warnings(record=True) as caught:
            session.set_providers([("{CUDA}", dict(device_id=99))])
        assert "no GPU 99" in str(caught[0].message)"""
    python(program, LD_LIBRARY_PATH=str(STANDIN), STANDIN_CACHE=str(STANDIN / "cache"))


@pytest.mark.parametrize("wishes", [(CPU, None), ([(CPU,)], None), ([CPU], [{}, {}]), ([3], None)])
def test_malformed_providers_are_refused(wishes: tuple[Any, Any]) -> None:
    with pytest.raises(ValueError, match="provider"):
        plait.InferenceSession(RELU, None, *wishes)


# ---- Failures


def cancelled(ort: Any) -> None:
    options = ort.RunOptions()
    options.terminate = True
    ort.InferenceSession(RELU).run(None, FEED, options)


@pytest.mark.parametrize(
    "fail",
    [
        lambda ort: ort.InferenceSession("absent.onnx"),
        lambda ort: ort.InferenceSession(b"abcde"),
        lambda ort: ort.InferenceSession(RELU[:-9]),
        lambda ort: ort.InferenceSession(b"<!DOCTYPE html><html>"),
        lambda ort: ort.InferenceSession(
            b"version https://git-lfs.github.com/spec/v1\noid sha256:"
        ),
        lambda ort: ort.InferenceSession(model("(float x) => (float y) { y = Frob(x) }")),
        lambda ort: ort.InferenceSession(RELU).run(None, {}),
        lambda ort: ort.InferenceSession(RELU).run(["z"], FEED),
        lambda ort: ort.InferenceSession(RELU).run(None, FEED | {"z": normal(1)}),
        lambda ort: ort.InferenceSession(RELU).run(None, {"x": normal(2, 4)}),
        lambda ort: ort.InferenceSession(RELU).run(None, {"x": np.ones((2, 3))}),
        lambda ort: ort.RunOptions().get_run_config_entry("absent"),
        cancelled,
    ],
)
def test_a_failure_has_the_class_that_it_has_in_onnx_runtime(fail: Callable[[Any], object]) -> None:
    with pytest.raises(Exception, match=r".") as theirs:
        fail(onnxruntime)
    with pytest.raises(getattr(plait, theirs.typename, theirs.type)):
        fail(plait)


def test_terminate_ends_a_run_from_another_thread() -> None:
    endless = """(float x) => (float y) { y = Loop("", yes, x) <body = turn (int64 i, bool go,
        float a) => (bool on, float b) { on = Identity(go)  b = Sin(a) }> }"""
    session, options = plait.InferenceSession(model(endless, yes=True)), plait.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    with pytest.raises(plait.Fail, match="cancelled"):
        session.run(None, {"x": 1}, options)


def test_run_async_calls_back_from_another_thread() -> None:
    session, calls = plait.InferenceSession(RELU), queue.SimpleQueue[Any]()

    def callback(*arguments: object) -> None:
        calls.put((*arguments, threading.current_thread() is threading.main_thread()))

    session.run_async(["y"], FEED, callback, "mine")
    (y,), *rest = calls.get(timeout=30)
    assert_close(y, np.maximum(FEED["x"], 0), 0)
    assert rest == ["mine", "", False]
    session.run_async(["y"], {}, callback, 7)
    assert calls.get(timeout=30) == ([], 7, "no value was given for input 'x'", False)


# ---- Standing in for the package


def test_the_package_is_replaced_where_it_is_not_installed(tmp_path: Path) -> None:
    (tmp_path / "numpy").symlink_to(Path(np.__file__).parent)
    python(f"""
        import importlib.metadata, importlib.util, sys
        sys.path = [path for path in sys.path if "-packages" not in path] + [{str(tmp_path)!r}]
        assert not importlib.util.find_spec("onnxruntime")
        import plait
        plait.replace_onnxruntime()
        import onnxruntime.capi._pybind_state
        from onnxruntime import InferenceSession
        from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument, RuntimeException
        assert InferenceSession is plait.InferenceSession
        assert InvalidArgument is plait.InvalidArgument
        assert importlib.util.find_spec("onnxruntime").name == "onnxruntime"
        assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__
        assert tuple(map(int, onnxruntime.__version__.split("."))) > (1, 20)
        plait.replace_onnxruntime()
        assert sys.modules["onnxruntime"] is onnxruntime""")


def test_the_package_is_replaced_where_it_has_been_imported() -> None:
    python("""
        import onnxruntime as ort
        from onnxruntime import InferenceSession as Session, get_device
        from onnxruntime.capi.onnxruntime_pybind11_state import Fail
        import plait
        plait.replace_onnxruntime()
        assert ort.InferenceSession is Session is plait.InferenceSession
        assert (get_device, Fail) == (plait.get_device, plait.Fail)
        from onnxruntime.datasets import get_example""")


# ---- help()


def test_every_public_name_has_a_docstring() -> None:
    public = {name: getattr(plait, name) for name in plait.__all__ if name != "__version__"}
    for owner in [value for value in public.values() if inspect.isclass(value)]:
        for name in vars(owner):
            member = inspect.getattr_static(owner, name)
            if name[0] != "_" and (inspect.isroutine(member) or isinstance(member, property)):
                public[f"{owner.__name__}.{name}"] = getattr(owner, name)
    assert "OrtValue.from_dlpack" in public
    # A dataclass without one is given its signature.
    assert not [n for n, v in public.items() if (v.__doc__ or f"{n}(").startswith(f"{n}(")]
