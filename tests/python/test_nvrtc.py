"""The real NVRTC compiles every kernel that the GPU's tests and the benchmark's models ask for.

The stand-in driver leaves each source that it loads in one folder, with its options."""

import ctypes
import ctypes.util
import os
import re
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import skeletons
from bench import zoo
from support import BUILD, command, command_json, refusal

STANDIN = BUILD / "tests/standin"
SOURCES = STANDIN / "sources"
LIBRARY = ctypes.util.find_library("nvrtc")
GRAPH = "graph (x: f32[4,9]) { y = Softmax(x)  return y }"

pytestmark = pytest.mark.skipif(not (STANDIN.exists() and LIBRARY), reason="no CUDA toolkit")


def compiled(source: Path, architecture: int) -> tuple[str, str]:
    """NVRTC's log, with what ptxas has to say, and the PTX."""
    nvrtc = ctypes.CDLL(LIBRARY)
    text = source.read_bytes()
    options = re.sub(rb"sm_\d+", b"sm_%d" % architecture, text.splitlines()[0]).split()[2:]
    options.append(b"--ptxas-options=--verbose")
    program = ctypes.c_void_p()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, b"plait.cu", 0, None, None) == 0
    words = (ctypes.c_char_p * len(options))(*options)
    status = nvrtc.nvrtcCompileProgram(program, len(options), words)

    def result(kind: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{kind}Size")(program, ctypes.byref(size))
        content = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{kind}")(program, content)
        return content.raw

    log, ptx, cubin = result("ProgramLog").decode(), result("PTX").decode(), result("CUBIN")
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    assert status == 0, f"{source}: {log}"
    assert cubin.startswith(b"\x7fELF")
    return log, ptx


def plan(model: Path, sources: Path, *words: str) -> list[str]:
    """The providers of its steps."""
    standin = {
        "LD_LIBRARY_PATH": str(STANDIN),
        "STANDIN_SOURCES": str(sources),
        "STANDIN_IDLE": "1",
    }
    steps = command_json("plan", model, "--pipeline", "gpu", *words, env=os.environ | standin)
    return [step["provider"] for step in steps["steps"]]


def current_sources() -> list[Path]:
    """Each load writes its file anew, so one that is older than the plugins is left over."""
    built = max((BUILD / f"plugins/{name}.so").stat().st_mtime for name in ("cuda", "fuser_gpu"))
    return [source for source in SOURCES.glob("*.cu") if source.stat().st_mtime >= built]


@pytest.fixture(scope="module")
def all_sources(tmp_path_factory: pytest.TempPathFactory) -> list[Path]:
    if not any("prim::atanh(" in source.read_text() for source in current_sources()):
        subprocess.run(["meson", "test", "-C", BUILD, "--no-rebuild", "--suite=gpu"], check=True)
    for name in zoo.HEADLINE:
        model = skeletons.restore(name, tmp_path_factory.mktemp(name))
        for words in ((), ("--wrt", "weights")):
            assert set(plan(model, SOURCES, *words)) <= {"host", "cuda", "cublas", "fuser_gpu"}
    return current_sources()


@pytest.mark.parametrize("architecture", [80, 90])
def test_every_kernel_compiles_without_a_warning_or_a_spill(
    all_sources: list[Path], architecture: int
) -> None:
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = pool.map(compiled, all_sources, [architecture] * len(all_sources))
        for source, (log, _) in zip(all_sources, results, strict=True):
            assert "warning" not in log, f"{source}: {log}"
            assert set(re.findall(r"(\d+) bytes spill", log)) == {"0"}, f"{source}: {log}"


@pytest.mark.parametrize("dtype", ["f16", "f32", "f64", "u8"])
def test_a_chain_moves_128_bits_at_a_time_and_contracts_nothing(folder: Path, dtype: str) -> None:
    graph = f"graph (x: {dtype}[9], z: {dtype}[9]) {{ m = Mul(x, z)  y = Add(m, x)  return y }}"
    Path("chain.txt").write_text(graph)
    plan(Path("chain.txt"), folder / "sources")
    (source,) = Path("sources").iterdir()
    _, ptx = compiled(source, 90)
    assert len(re.findall(r"ld\.global\.(v4\.\w32|v2\.\w64)", ptx)) == 2
    assert len(re.findall(r"st\.global\.(v4\.\w32|v2\.\w64)", ptx)) == 1
    assert not re.search(r"fma\.|\.local|(add|mul)\.f\d\d", ptx)


def with_standins(*libraries: str) -> dict[str, str]:
    """An environment with a cache of its own, in which the other libraries are the real ones."""
    for file in (file for name in libraries for file in STANDIN.glob(f"{name}.so.*[0-9]")):
        Path(file.name).symlink_to(file)
    here = str(Path.cwd())
    return os.environ | {"LD_LIBRARY_PATH": here, "XDG_CACHE_HOME": here, "STANDIN_IDLE": "1"}


def test_the_plugin_drives_the_real_nvrtc_and_keeps_its_cubin(folder: Path) -> None:
    Path("graph.txt").write_text(GRAPH)
    done = command("plan", "graph.txt", "--pipeline", "gpu", env=with_standins("libcuda"))
    assert "fuser_gpu" in done.stdout
    assert done.stderr == ""
    (entry,) = Path("plait/cubins").iterdir()
    assert entry.read_bytes().startswith(b"\x7fELF")


def test_without_nvrtc_the_message_says_so(folder: Path) -> None:
    Path("graph.txt").write_text(GRAPH)
    Path(str(LIBRARY)).write_text("")
    message = refusal("run", "graph.txt", "--pipeline", "gpu", env=with_standins("libcuda"))
    assert "NVRTC, the CUDA toolkit's compiler, cannot be opened" in message
