"""Plait inside a long-lived process, on a machine that is not arranged for it."""

import os
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

import plait
from support import BUILD, assert_close, command_json, model, normal, oracle

pytestmark = pytest.mark.usefixtures("folder")

FUSED = model(
    "(float[N,64] x) => (float[N,64] y) { m = MatMul(x, w)  e = Erf(m)  s = Mul(e, c)"
    "  y = Softmax(s) }",
    w=normal(64, 64),
    c=np.float32(1.5),
)
PRELUDE = """
import numpy as np, plait
def check(compiler="auto"):
    session = plait.InferenceSession("m.onnx", threads=2, settings={"fuser_cpu.compiler": compiler})
    x, y = np.load("case.npz").values()
    np.testing.assert_allclose(session.run(None, {"x": x})[0], y, 1e-4, 1e-6)
    return {step["provider"] for step in session.plan({"x": x})["steps"]}
"""


def in_new_process(code: str, *wrapper: str, **environment: str) -> str:
    """`check()` runs FUSED there, and returns the plugins that did it."""
    Path("m.onnx").write_bytes(FUSED)
    x = normal(3000, 64)
    np.savez("case.npz", x=x, y=oracle(FUSED, {"x": x})[0])
    done = subprocess.run(
        [*wrapper, sys.executable, "-c", PRELUDE + textwrap.dedent(code)],
        env=os.environ | {"PYTHONPATH": str(BUILD / "python")} | environment,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def with_mounts(script: str) -> list[str]:
    """Words that run a command after a shell script, whose mounts only it sees."""
    words = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    if subprocess.run([*words, "mount -t tmpfs none /sys/fs/cgroup"], check=False).returncode:
        pytest.skip("this machine gives no private mounts")
    return [*words, f'{script}\nexec "$@"', "sh"]


# ---- A file that is overwritten


def save_embedder(rows: int, *, external: bool) -> None:
    content = model(
        "(int64[N] i) => (float[N,256] y) { e = Gather(t, i)  m = MatMul(e, w)  y = Add(m, b) }",
        t=normal(rows, 256),
        w=normal(256, 256),
        b=normal(256),
    )
    Path("weights").unlink(missing_ok=True)
    onnx.save(onnx.load_from_string(content), "m.onnx", save_as_external_data=external,
              location="weights")  # fmt: skip


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("rows", [100, 10_000])
@pytest.mark.parametrize("truncates", [False, True])
def test_a_running_model_outlives_its_files(rows: int, external: bool, truncates: bool) -> None:
    save_embedder(rows, external=external)
    feeds = [{"i": np.arange(count) * (rows // 100)} for count in (1, 7, 100)]
    wanted = [plait.InferenceSession("m.onnx").run(None, feed)[0] for feed in feeds]
    session = plait.InferenceSession("m.onnx")
    session.run(None, feeds[0])
    for file in Path().iterdir():
        file.write_bytes(b"" if truncates else bytes(file.stat().st_size))
    for feed, want in zip(feeds, wanted, strict=True):
        assert_close(session.run(None, feed)[0], want, 1e-4)


def test_a_large_file_that_is_overwritten_before_it_is_compiled_is_named() -> None:
    save_embedder(10_000, external=False)
    session = plait.InferenceSession("m.onnx")
    Path("m.onnx").write_bytes(b"")
    with pytest.raises(plait.Error, match=r"m\.onnx was overwritten"):
        session.run(None, {"i": [0]})


@pytest.mark.parametrize("content", [b"", bytes(11_000_000)], ids=["short", "long"])
def test_so_is_one_that_was_renamed_first(content: bytes) -> None:
    save_embedder(10_000, external=False)
    session = plait.InferenceSession("m.onnx")
    Path("m.onnx").rename("old.onnx").write_bytes(content)
    with pytest.raises(plait.Error, match=r"m\.onnx was overwritten"):
        session.run(None, {"i": [0]})


def test_a_model_with_a_file_for_each_weight_keeps_few_open() -> None:
    weights = {f"w{i}": np.full(1 << 16, i, np.float32) for i in range(100)}
    text = f"(float[N] x) => (float[N] y) {{ y = Sum(x, {', '.join(weights)}) }}"
    proto = onnx.load_from_string(model(text, 21, **weights))
    onnx.save(proto, "m.onnx", save_as_external_data=True, all_tensors_to_one_file=False)
    before = len(os.listdir("/proc/self/fd"))
    session = plait.InferenceSession("m.onnx")
    assert len(os.listdir("/proc/self/fd")) <= before + 16
    Path("w99").write_bytes(b"")
    with pytest.raises(plait.Error, match="w99 was overwritten"):
        session.run(None, {"x": weights["w0"]})


def test_a_very_large_table_is_never_copied_and_so_depends_on_its_file() -> None:
    table = onnx.TensorProto(
        name="table", data_type=1, dims=[5 << 20, 256], data_location="EXTERNAL"
    )
    table.external_data.add(key="location", value="weights")
    content = onnx.load_from_string(
        model("(int64[N] i) => (float[N,256] y) { y = Gather(table, i) }")
    )
    content.graph.initializer.append(table)
    Path("m.onnx").write_bytes(content.SerializeToString())
    with Path("weights").open("wb") as file:
        file.seek((5 << 30) - 4)
        file.write(np.float32(7).tobytes())
    session = plait.InferenceSession("m.onnx", settings={"pipeline.memory_megabytes": 16})
    assert session.run(None, {"i": [-1]})[0][0, -2:].tolist() == [0, 7]
    Path("weights").write_bytes(b"")
    with pytest.raises(plait.Error, match="weights was overwritten"):
        session.run(None, {"i": [-1]})


def test_a_file_that_is_replaced_or_deleted_is_not_missed() -> None:
    save_embedder(10_000, external=False)
    sessions = [plait.InferenceSession("m.onnx") for _ in range(3)]
    want = sessions[0].run(None, {"i": [9999]})[0]
    Path("m.onnx").unlink()
    assert_close(sessions[1].run(None, {"i": [9999]})[0], want, 0)
    Path("m.onnx").write_bytes(FUSED)
    assert_close(sessions[2].run(None, {"i": [9999]})[0], want, 0)


# ---- What a process holds


def holdings() -> list[int]:
    """Open files, threads, mappings and resident megabytes."""
    own = Path("/proc/self")
    pages = int((own / "statm").read_text().split()[1])
    counts = [len(list((own / name).iterdir())) for name in ("fd", "task")]
    return [
        *counts,
        (own / "maps").read_text().count("\n"),
        pages * os.sysconf("SC_PAGESIZE") >> 20,
    ]


def test_sessions_come_and_go_and_leave_nothing() -> None:
    Path("m.onnx").write_bytes(FUSED)
    feeds = {"x": normal(4, 64)}
    held = []
    for _ in range(2):
        for _ in range(1000):
            plait.InferenceSession("m.onnx", settings={"fuser_cpu.compiler": "tcc"}).run(
                None, feeds
            )
        held.append(holdings())
    assert all(np.subtract(held[1], held[0]) <= [0, 0, 4, 2])


def test_idle_threads_go_to_sleep() -> None:
    session = plait.InferenceSession(FUSED, threads=4, settings={"fuser_cpu.compiler": "tcc"})
    session.run(None, {"x": normal(3000, 64)})
    others = [
        t for t in Path("/proc/self/task").iterdir() if int(t.name) != threading.get_native_id()
    ]
    assert len(others) >= 3
    for _ in range(6000):
        if all("(sleeping)" in (task / "status").read_text() for task in others if task.exists()):
            return
        time.sleep(0.01)
    pytest.fail("a thread keeps spinning")


# ---- A model is data


def test_no_text_of_a_model_reaches_generated_source() -> None:
    proto = onnx.load_from_string(FUSED)
    text = 'marker */ "); }\n#error %n'
    proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param = text
    for node in proto.graph.node:
        node.name = node.doc_string = text
    proto.graph.node[-1].output[0] = proto.graph.output[0].name = text
    onnx.save(proto, "m.onnx")
    words = ["plan", "m.onnx", "--shape", "x=3x64", "--set", "fuser_cpu.compiler=cc"]
    kernels = command_json(*words, "--source", "all")["kernels"]
    assert kernels
    assert not any("marker" in kernel["source"] for kernel in kernels)


# ---- The machine


def test_a_decimal_comma_changes_nothing(folder: Path) -> None:
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"], check=True)
    code = """
    import locale
    locale.setlocale(locale.LC_ALL, "de_DE")
    assert "fuser_cpu" in check("tcc") & check("cc")
    print(locale.localeconv()["decimal_point"])
    """
    assert in_new_process(code, LOCPATH=str(folder)) == ","


def test_small_stacks_are_enough_for_callers_and_workers() -> None:
    code = """
    import concurrent.futures, threading
    threading.stack_size(128 << 10)
    for compiler in ("tcc", "cc"):
        concurrent.futures.ThreadPoolExecutor().submit(check, compiler).result()
    """
    in_new_process(code, OMP_STACKSIZE="128K")


@pytest.mark.parametrize("order", ["other(); check(); other()", "check(); other(); check()"])
@pytest.mark.parametrize("shared", [False, True])
def test_another_library_may_use_openmp(order: str, shared: bool) -> None:
    """As PyTorch does, with the system's runtime or with a copy of its own, loaded globally."""
    system = subprocess.check_output(["cc", "-print-file-name=libgomp.so.1"], text=True).strip()
    content = Path(system).read_bytes()
    Path("gomp.so").write_bytes(
        content if shared else content.replace(b"libgomp.so.1", b"libcopy.so.1")
    )
    code = f"""
    import ctypes
    def other():
        gomp = ctypes.CDLL("./gomp.so", ctypes.RTLD_GLOBAL)
        gomp.omp_set_num_threads(3)
        seen = set()
        work = ctypes.CFUNCTYPE(None)(lambda: seen.add(gomp.omp_get_thread_num()))
        check()
        gomp.GOMP_parallel(work, None, 0, 0)
        assert seen == {{0, 1, 2}}
    {order}
    """
    in_new_process(code)


@pytest.mark.parametrize(
    "quota",
    [
        "echo 50000 100000 > cpu.max",
        "mkdir cpu; echo 100000 > cpu/cpu.cfs_quota_us; echo 100000 > cpu/cpu.cfs_period_us",
    ],
)
def test_the_default_thread_count_keeps_to_a_quota(quota: str) -> None:
    groups = Path("/proc/self/cgroup").read_text()
    if ("::" if "cpu.max" in quota else ":cpu") not in groups:
        pytest.skip("this machine has the other version of control groups")
    script = f"mount -t tmpfs none /sys/fs/cgroup; (cd /sys/fs/cgroup; {quota})"
    code = 'print(plait.InferenceSession("m.onnx").threads)'
    assert in_new_process(code, *with_mounts(script)) == "1"


@pytest.mark.parametrize("options", ["ro", "noexec", "size=4k"])
def test_a_useless_cache_and_temporary_folder_cost_speed_at_most(
    folder: Path, options: str
) -> None:
    disk = folder / "disk"
    disk.mkdir()
    in_new_process(
        'check("cc"); assert "fuser_cpu" in check("auto")',
        *with_mounts(f"mount -t tmpfs -o mode=700,{options} none {disk}"),
        XDG_CACHE_HOME=str(disk),
        TMPDIR=str(disk),
    )


def test_a_ban_on_executable_memory_costs_speed_at_most() -> None:
    code = """
    import ctypes
    PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1
    if ctypes.CDLL(None).prctl(PR_SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0:
        print(*check("tcc") | check("auto"))
        image = np.ones((1, 2, 3, 3, 3), np.float32)
        assert plait.InferenceSession("volume.onnx").run(None, {"x": image})[0].item() == 54
    """
    volume = "(float[1,2,3,3,3] x) => (float[1,1,1,1,1] y) { y = Conv(x, w) }"  # for oneDNN
    Path("volume.onnx").write_bytes(model(volume, w=np.ones((1, 2, 3, 3, 3), np.float32)))
    if not (used := in_new_process(code)):
        pytest.skip("this kernel cannot ban executable memory")
    assert "gemm" in used
