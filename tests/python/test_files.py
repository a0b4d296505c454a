"""Files as people save them: huge, oddly named or oddly packed. What Plait writes appears whole."""

import os
import resource
import signal
import struct
import subprocess
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto

import plait
from support import BUILD, assert_close, command, command_json, dtype_named, model, normal, refusal

X = normal(4, 6)
NEGATE = model("(float[N,6] x) => (float[N,6] y) { y = Neg(x) }")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("m.onnx").write_bytes(NEGATE)


def with_external(text: str, dims: list[int], offset: int = 0) -> None:
    proto = onnx.load_from_string(model(text))
    where = [{"key": "location", "value": "w.bin"}, {"key": "offset", "value": str(offset)}]
    proto.graph.initializer.add(
        name="w", data_type=1, dims=dims, data_location=TensorProto.EXTERNAL, external_data=where
    )
    Path("m.onnx").write_bytes(proto.SerializeToString())


# ---- Models


def test_external_data_past_four_gigabytes() -> None:
    with_external("() => (float[4,6] y) { y = Neg(w) }", [4, 6], 5 << 30)
    with Path("w.bin").open("wb") as sparse:
        sparse.seek(5 << 30)
        sparse.write(X.tobytes())
    assert_close(plait.InferenceSession("m.onnx").run(None, {})[0], -X)


def test_a_weight_of_five_gigabytes_is_not_read_for_its_shape() -> None:
    with_external("() => (int64[2] y) { y = Shape(w) }", [5 << 26, 4])
    with Path("w.bin").open("wb") as sparse:
        sparse.truncate(5 << 30)
    session = plait.InferenceSession("m.onnx", settings={"pipeline.memory_megabytes": 64})
    assert_close(session.run(None, {})[0], np.array([5 << 26, 4]))


SAFETENSORS = struct.pack("<Q", 8) + b'{"w":{}}'


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x14\0\0\0ORTM" + bytes(30), "ONNX Runtime's own format"),
        (SAFETENSORS, "safetensors"),
        (b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.", "PyTorch checkpoint"),
        (b"GGUF\3\0\0\0", "GGUF"),
        (b"model/".ljust(257, b"\0") + b"ustar", "tar archive"),
        (b"ir_version: 10\n", "ONNX as text"),
        (b"\n" * 300 + b"<!-- sign in -->\n<html>", "HTML page"),
        ("<html>".encode("utf-16"), "text in UTF-16"),
        (b'<?xml version="1.0"?><Error/>', "XML page"),
    ],
)
def test_other_formats_are_recognised(content: bytes, words: str) -> None:
    with pytest.raises(plait.Error, match=words):
        plait.InferenceSession(content)


@pytest.mark.parametrize(
    ("content", "offset", "words"),
    [
        (b"version https://git-lfs.github.com/spec/v1\nsize 12\n", 0, "Git LFS pointer"),
        (b"\n<!DOCTYPE html><html></html>", 0, "HTML page"),
        (SAFETENSORS, 99, "cut short, at 16 bytes, and seems to be a safetensors file"),
    ],
)
def test_so_is_external_data_even_if_long_enough(content: bytes, offset: int, words: str) -> None:
    with_external("() => (float[3] y) { y = Neg(w) }", [3], offset)
    Path("w.bin").write_bytes(content)
    assert words in refusal("run", "m.onnx")


def test_a_model_may_come_from_a_file_without_a_name() -> None:
    with open(os.memfd_create("model"), "wb", buffering=0) as file:
        file.write(NEGATE)
        session = plait.InferenceSession(f"/proc/self/fd/{file.fileno()}")
    assert_close(session.run(None, {"x": X})[0], -X)


def test_external_data_may_lie_within_another_format() -> None:
    with_external("() => (float[4,6] y) { y = Neg(w) }", [4, 6], len(SAFETENSORS))
    Path("w.bin").write_bytes(SAFETENSORS + X.tobytes())
    assert_close(plait.InferenceSession("m.onnx").run(None, {})[0], -X)


@pytest.mark.parametrize("name", ["入力 é🙂", 'a/b\\c "d"\n%s=;#', "x.npy", "é" * 400])
def test_any_name_survives_text_json_archives_and_the_writer(name: str) -> None:
    proto = onnx.load_from_string(NEGATE)
    graph, result = proto.graph, f"{name}:0"
    graph.input[0].name = graph.node[0].input[0] = graph.node[0].name = name
    graph.input[0].type.tensor_type.shape.dim[0].dim_param = name
    graph.output[0].name = graph.node[0].output[0] = result
    onnx.save(proto, "m.onnx")
    np.savez("in.npz", **{name: X})  # type: ignore[arg-type]
    for copy in ("copy.onnx", "copy.txt"):
        command("opt", "m.onnx", "-i", "in.npz", "-o", copy)
        told = command_json("run", copy, "-i", "in.npz", "-o", "out.npz")
        assert told["outputs"][0]["name"] == result
        assert_close(np.load("out.npz")[result], -X)
    (given,) = plait.InferenceSession("copy.onnx").get_inputs()
    assert (given.name, given.shape) == (name, [name, 6])


def test_a_name_with_a_nul_is_refused() -> None:
    proto = onnx.load_from_string(NEGATE)
    proto.graph.node[0].input[0] = "x\0other"
    with pytest.raises(plait.Error, match="goes on past a NUL"):
        plait.InferenceSession(proto.SerializeToString())


# ---- Tensors


@pytest.mark.parametrize("packing", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip64_archive_of_big_endian_columns(
    packing: int, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    with (
        zipfile.ZipFile("in.npz", "w", packing) as archive,
        archive.open("x.npy", "w", force_zip64=True) as member,
    ):
        np.save(member, np.asfortranarray(X.astype(">f4")))
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 2**31 - 1)
    assert b"PK\6\6" in Path("in.npz").read_bytes()
    command("run", "m.onnx", "-i", "in.npz", "-o", "out.npz")
    assert_close(np.load("out.npz")["y"], -X)


def test_an_archive_that_a_desktop_packed_and_a_name_in_capitals() -> None:
    with Path("X.NPY").open("wb") as file:
        np.save(file, X)
    with zipfile.ZipFile("in.npz", "w") as archive:
        archive.write("X.NPY", "x.npy")
        archive.mkdir("__MACOSX")
        archive.writestr("__MACOSX/._x.npy", b"\0\5\x16\7")
    for name in ("in.npz", "X.NPY"):
        command("run", "m.onnx", "-i", name, "-o", "out.npz")
        assert_close(np.load("out.npz")["y"], -X)


def test_one_kind_of_8_bit_float_is_not_taken_for_another() -> None:
    np.save("x.npy", np.array([1, 2, 3], dtype_named("float8e5m2")))
    text = "({}[3] x) => (float[3] y) {{ y = Cast<to=1>(x) }}"
    Path("m.onnx").write_bytes(model(text.format("float8e5m2")))
    assert "[1, 2, 3]" in command("run", "m.onnx", "-i", "x.npy").stdout
    Path("m.onnx").write_bytes(model(text.format("float8e4m3fn")))
    assert "e5m2" in refusal("run", "m.onnx", "-i", "x.npy")


# ---- Writing


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ("./m.onnx", "it is also the model"),
        ("in.npz", "it is also an input"),
        ("y.npy", "go into a .npz archive"),
        ("link.npz", "not a regular file, or a link to one"),
    ],
)
def test_an_output_destroys_no_other_file(output: str, words: str) -> None:
    np.savez("in.npz", x=X)
    Path("link.npz").symlink_to("missing")
    assert words in refusal("run", "m.onnx", "-i", "in.npz", "-o", output)
    assert sorted(os.listdir()) == ["in.npz", "link.npz", "m.onnx"]
    assert Path("m.onnx").read_bytes() == NEGATE
    assert np.load("in.npz").files == ["x"]


def test_nor_does_a_report_or_a_trace_and_the_weights_and_the_pipeline_count() -> None:
    with_external("() => (float[3] y) { y = Neg(w) }", [3])
    Path("w.bin").write_bytes(bytes(12))
    Path("p.ini").write_text("[pipeline]\nkernels = ops")
    for verb in ("run", "opt", "tune", "bisect"):
        assert "also a part of the model" in refusal(verb, "m.onnx", "-o", "w.bin")
    assert "also a part of the model" in refusal("bench", "m.onnx", "--report", "w.bin")
    assert "also the pipeline" in refusal("run", "m.onnx", "-p", "p.ini", "-o", "p.ini")
    assert "also a part of the model" in refusal("plan", "m.onnx", "--trace", "w.bin")
    assert "also a pipeline" in refusal("ab", "m.onnx", "reference", "p.ini", "--report", "p.ini")


def test_two_arrays_share_a_name_only_if_they_are_one() -> None:
    proto = onnx.load_from_string(NEGATE)
    proto.graph.output.append(proto.graph.output[0])
    onnx.save(proto, "m.onnx")
    command("run", "m.onnx", "--shape", "x=1x6", "-o", "out.npz")
    assert np.load("out.npz").files == ["y"]
    text = """(float[2] x) => (seq(float[2]) s, float[2] "s.0") {
        s = SequenceConstruct(x)  "s.0" = Neg(x) }"""
    Path("m.onnx").write_bytes(model(text))
    assert "two arrays are named 's.0'" in refusal("run", "m.onnx", "-o", "out.npz")


def test_a_file_that_is_replaced_keeps_its_permissions() -> None:
    Path("out.npz").touch(0o600)
    command("run", "m.onnx", "--shape", "x=1x6", "-o", "out.npz")
    assert Path("out.npz").stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir()) == ["m.onnx", "out.npz"]


def test_a_model_without_outputs_gives_an_empty_archive() -> None:
    Path("m.onnx").write_bytes(model("(float x) => () { y = Neg(x) }"))
    command("run", "m.onnx", "-o", "out.npz")
    assert np.load("out.npz").files == []


def test_a_model_that_does_not_fit_leaves_the_earlier_file_and_nothing_else() -> None:
    def small_files() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    Path("m.onnx").write_bytes(
        model("(float x) => (float[300] y) { y = Add(x, w) }", w=normal(300))
    )
    Path("out.onnx").write_text("earlier")
    assert "cannot write" in refusal("opt", "m.onnx", "-o", "out.onnx", preexec_fn=small_files)
    assert sorted(os.listdir()) == ["m.onnx", "out.onnx"]
    assert Path("out.onnx").read_text() == "earlier"


def files_being_written(pid: int) -> Iterator[Path]:
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        if descriptor.readlink().parent == Path.cwd() and descriptor.stat().st_size > 10_000:
            yield descriptor


def test_a_writer_that_is_killed_leaves_the_earlier_file_and_nothing_else() -> None:
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no files without names")
    Path("out.npz").write_text("earlier")
    words = ["run", "m.onnx", "--shape", "x=2000000x6", "-o", "out.npz", "-t", "1"]
    with subprocess.Popen([BUILD / "cli/plait", *words]) as child:
        # It is looked at only while it stands still.
        while True:
            os.kill(child.pid, signal.SIGSTOP)
            assert os.WIFSTOPPED(os.waitpid(child.pid, os.WUNTRACED)[1])
            if any(files_being_written(child.pid)):
                break
            os.kill(child.pid, signal.SIGCONT)
            time.sleep(0.001)
        child.kill()
    assert sorted(os.listdir()) == ["m.onnx", "out.npz"]
    assert Path("out.npz").read_text() == "earlier"
