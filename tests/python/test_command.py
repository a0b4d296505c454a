"""The `plait` command: its results, its refusals and its exit statuses."""

import io
import os
import resource
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import plait
from support import ROOT, Array, assert_close, command, command_json, model, normal, oracle, refusal

WEIGHTS = normal(6, 5)
IMAGE = normal(4, 6)
ANSWER = np.tanh(IMAGE @ WEIGHTS)
DEMO = ROOT / "examples" / "demo.onnx"


@pytest.fixture(autouse=True)
def _files(folder: Path) -> None:
    text = "(float[rows,6] image) => (float[rows,5] y) { m = MatMul(image, w)  y = Tanh(m) }"
    Path("model.onnx").write_bytes(model(text, w=WEIGHTS))
    np.savez("in.npz", image=IMAGE)


def outputs_of(*words: object) -> dict[str, Array]:
    assert command("run", *words, "--output", "out.npz").stdout == ""
    return dict(np.load("out.npz"))


def npy_bytes(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


# ---- run


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("image", [IMAGE, np.asfortranarray(IMAGE), IMAGE.astype(">f4")])
def test_run_reads_archives_as_numpy_saves_them(save: Callable[..., None], image: Array) -> None:
    save("in.npz", image=image)
    assert_close(outputs_of("model.onnx", "--input", "in.npz")["y"], ANSWER)


@pytest.mark.parametrize("flag", ["image=in.npy", "in.npy"])
def test_run_reads_one_array_by_name_or_for_the_only_input(flag: str) -> None:
    np.save("in.npy", IMAGE)
    assert_close(outputs_of("model.onnx", "--input", flag)["y"], ANSWER)


def test_every_dtype_and_rank_survives_both_files() -> None:
    arrays = {
        "bool": np.array([True, False]),
        "int8": np.array(-3, np.int8),
        "uint64": np.array([[2**64 - 1]], np.uint64),
        "float16": np.zeros((2, 0, 3), np.float16),
        "double": normal(*[2] * 10, dtype=np.float64),
        "bfloat16": np.array([1.5, -2], ml_dtypes.bfloat16),
    }
    types = {name: name + (str(list(a.shape)) if a.ndim else "") for name, a in arrays.items()}
    inputs, outputs = (", ".join(f"{types[n]} {n}_{end}" for n in types) for end in ("in", "out"))
    body = " ".join(f"{name}_out = Identity({name}_in)" for name in arrays)
    Path("model.onnx").write_bytes(model(f"({inputs}) => ({outputs}) {{ {body} }}"))
    named: dict[str, Any] = {f"{name}_in": array for name, array in arrays.items()}
    np.savez("in.npz", **named)
    saved = outputs_of("model.onnx", "--input", "in.npz")
    for name, array in arrays.items():
        got = saved[f"{name}_out"]
        assert got.dtype == (np.dtype("V2") if name == "bfloat16" else array.dtype)
        assert (got.shape, got.tobytes()) == (array.shape, array.tobytes())


def test_inputs_that_are_not_given_are_seeded() -> None:
    text = "(float[N] x, float[N] z, int64[500] i) => (float[N] x, float[N] z, int64[500] i) {}"
    Path("model.onnx").write_bytes(model(text))
    first, again = (outputs_of("model.onnx", "--shape=x=500", "--shape=z=500") for _ in range(2))
    np.testing.assert_equal(first, again)
    assert -1 <= first["x"].min() < -0.9
    assert 0.9 < first["x"].max() <= 1
    assert abs(np.corrcoef(first["x"], first["z"])[0, 1]) < 0.2
    assert set(first["i"]) == {0, 1}


def test_run_without_a_file_summarises_each_output() -> None:
    Path("model.onnx").write_bytes(model("(float[4] x) => (float[4] y) { y = Neg(x) }"))
    np.savez("in.npz", x=np.array([1, np.nan, 2, 6], np.float32))
    words = ("run", "model.onnx", "--input", "in.npz")
    assert command(*words).stdout.startswith(
        "y: float32[4]  min -6  max -1  mean -3  NaNs 1\n  [-1, "
    )
    assert command_json(*words)["outputs"] == [
        {"name": "y", "dtype": "float32", "shape": [4], "min": -6, "max": -1, "mean": -3, "nans": 1}
    ]


@pytest.mark.parametrize("pipeline", ["reference", "pipeline"])
def test_the_demo_model_gives_onnx_runtimes_answer(pipeline: str) -> None:
    feeds = {"image": normal(1, 3, 64, 64)}
    np.savez("in.npz", image=feeds["image"])
    got = outputs_of(DEMO, "--input", "in.npz", "--pipeline", pipeline)["probabilities"]
    assert_close(got, oracle(DEMO.read_bytes(), feeds)[0])


def test_an_output_that_cannot_be_finished_leaves_the_earlier_one() -> None:
    def small_files() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))

    Path("out.npz").write_text("earlier")
    before = set(Path().iterdir())
    words = ("run", "model.onnx", "--shape", "image=100000x6", "--output", "out.npz")
    assert "cannot write out.npz" in refusal(*words, preexec_fn=small_files)
    assert Path("out.npz").read_text() == "earlier"
    assert set(Path().iterdir()) == before


def test_an_output_is_written_through_a_link_but_never_over_a_pipe() -> None:
    Path("target").write_text("earlier")
    Path("out.npz").symlink_to("target")
    outputs_of("model.onnx", "--input", "in.npz")
    assert_close(np.load("target")["y"], ANSWER)
    os.mkfifo("pipe")
    assert "not a regular file" in refusal("run", "model.onnx", "-i", "in.npz", "-o", "pipe")
    assert Path("pipe").is_fifo()


# ---- plan, bench and plugins


def test_plan_lists_each_step_that_executes() -> None:
    words = ("plan", "model.onnx", "--shape", "image=4x6", "--pipeline", "reference")
    plan = command_json(*words)
    assert [(s["provider"], s["ops"], s["phase"], s["segment"]) for s in plan["steps"]] == [
        ("ops", ["MatMul"], "forward", 0),
        ("ops", ["Tanh"], "forward", 1),
    ]
    assert plan == plait.InferenceSession("model.onnx", pipeline="reference").plan({"image": IMAGE})
    assert "float32[4,5]  MatMul -> m" in command(*words).stdout


def test_plan_prints_the_optimised_graph_with_its_symbolic_sizes() -> None:
    text = command("plan", "model.onnx", "--graph").stdout
    assert "f32[rows,6]" in text
    assert "group<" in text


def test_bench_profiles_each_step_against_the_peak() -> None:
    words = ("bench", "model.onnx", "--shape", "image=40x6", "--seconds", "0", "--threads", "1")
    figures = command_json(*words, "--profile", "--pipeline", "reference")
    assert {"load_ms", "first_ms", "median_ms", "peak_memory_mb"} <= figures.keys()
    assert (figures["runs"], figures["threads"]) == (3, 1)
    assert [step["flops"] for step in figures["steps"]] == [2 * 40 * 6 * 5, 40 * 5]
    assert figures["floor_ms"] == pytest.approx(2600 / figures["peak_gflop_per_s"] / 1e6)
    assert {kind["ops"] for kind in figures["summary"]} == {"MatMul", "Tanh"}
    assert "GFLOP/s" in command(*words, "--profile").stdout


def test_plugins_lists_options_and_what_does_not_load(folder: Path) -> None:
    Path("broken.so").write_text("not a library")
    environment = os.environ | {"PLAIT_PLUGIN_PATH": str(folder)}
    listed = {p["name"]: p for p in command_json("plugins", env=environment)["plugins"]}
    assert "broken.so" in listed["broken"]["error"]
    assert "Conv" in listed["ops"]["operators"]
    options = {option["key"]: option for option in listed["fuser_cpu"]["options"]}
    assert set(options["compiler"]["choices"]) == {"auto", "tcc", "cc"}
    assert "compiler = auto" in command("plugins", env=environment).stdout


# ---- Refusals


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.onnx", "absent.onnx"),
        ("in.npz", "in.npz"),
        ("model.onnx", "float32[?,6], so its sizes must be chosen"),
        ("model.onnx --shape image=4x7", "[4,7]"),
        ("model.onnx --shape imgae=4x6", "did you mean 'image'"),
        ("model.onnx --shape image=99999999999999x6", "limit"),
        ("model.onnx --input in.npz --shape image=4x6", "'image' is given twice"),
        ("model.onnx --input absent.npz", "absent.npz: No such file"),
        ("model.onnx --input .", "not a regular file"),
        ("model.onnx --input model.onnx", "model.onnx: this is not a .npz archive"),
        ("model.onnx --input image=model.onnx", "model.onnx: this is not a .npy array"),
        ("model.onnx --input in.npz --output absent/out.npz", "cannot write absent/out.npz"),
        ("model.onnx --input in.npz --pipeline absent", "absent"),
        ("model.onnx --input in.npz --set fuser_cpu.compilr=cc", "compiler"),
    ],
)
def test_a_refusal_names_the_cause(words: str, message: str) -> None:
    assert message in refusal("run", *words.split())


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"picture": IMAGE}, "in.npz: the model has no input 'picture'; there is: image"),
        ({"image": IMAGE.T}, "[6,4]"),
        ({"image": IMAGE.astype(np.float64)}, "float64"),
        ({"image": IMAGE.astype(np.complex64)}, "image.npy: NumPy's dtype '<c8' is not supported"),
        ({"image": np.array([None])}, "holds Python objects"),
        ({"image": np.zeros(2, "f4,f4")}, "does not hold plain numbers"),
    ],
)
def test_a_wrong_array_is_refused(arrays: dict[str, Any], message: str) -> None:
    np.savez("in.npz", **arrays)
    assert message in refusal("run", "model.onnx", "--input", "in.npz")


def test_a_damaged_archive_is_refused() -> None:
    content = Path("in.npz").read_bytes()
    Path("in.npz").write_bytes(content.replace(IMAGE.tobytes(), (-IMAGE).tobytes()))
    assert "damaged" in refusal("run", "model.onnx", "--input", "in.npz")
    with zipfile.ZipFile("in.npz", "w") as archive:
        archive.writestr("image.npy", npy_bytes(IMAGE)[:-1])
    assert "cut short" in refusal("run", "model.onnx", "--input", "in.npz")


def test_the_flags_that_a_refusal_shows_are_enough() -> None:
    text = "(float[A,2] x, float[3] z, int64[B] i) => (float[B,2] y) { y = Gather(x, i) }"
    Path("model.onnx").write_bytes(model(text))
    flags = refusal("plan", "model.onnx").split("add ")[-1]
    assert flags == "--shape x=1x2 --shape i=1\n"
    command("plan", "model.onnx", "--graph", *flags.split())


@pytest.mark.parametrize(
    "words",
    [
        "",
        "walk model.onnx",
        "run",
        "run model.onnx model.onnx",
        "run model.onnx --profile",
        "run model.onnx --input",
        "run model.onnx --shape image=4x",
        "run model.onnx --shape image=-4x6",
        "run model.onnx --shape 4x6",
        "run model.onnx --set compiler=cc",
        "run model.onnx --threads 0",
        "bench model.onnx --seconds nan",
        "plugins model.onnx",
    ],
)
def test_wrong_usage_is_status_2(words: str) -> None:
    done = command(*words.split(), status=2)
    assert "--help" in done.stderr
    assert done.stdout == ""


def test_the_version_is_the_packages() -> None:
    assert command("--version").stdout == f"plait {plait.__version__}\n"


def test_a_closed_pipe_is_no_fault_but_a_full_disk_is() -> None:
    reader, writer = os.pipe()
    os.close(reader)
    assert command("plugins", stdout=writer).stderr == ""
    os.close(writer)
    with open("/dev/full", "w") as full:
        assert "No space left" in command("plugins", stdout=full, status=1).stderr
