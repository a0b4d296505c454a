"""The fuser's compilers and disk cache, each in a process of its own, and random graphs."""

import os
import random
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest

from support import BUILD, Array, assert_like_oracle, model, normal

FUSED = {"pipeline.passes": "infer fuser_cpu memory", "fuser_cpu.compiler": "tcc"}

PRELUDE = """
import os, sys, time
import numpy as np
import plait

def load(compiler, path="model.onnx"):
    return plait.InferenceSession(path, threads=2, settings={"fuser_cpu.compiler": compiler})

def run(session, size=1 << 20):
    feeds = {"x": np.linspace(-9, 9, size, dtype=np.float32)}
    return session.run(None, feeds)[0].tobytes()

def providers(session):
    return {step["provider"] for step in session.plan({"x": np.ones(4, np.float32)})["steps"]}

def is_loaded():
    return "/plait/kernels/" in open("/proc/self/maps").read()

def wait_for(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)

def is_hot(session):
    run(session)
    return os.path.exists("cc.log")
"""


class Machine:
    """A folder with a model, a cache of its own, and a C compiler that logs its uses."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cache = folder / "cache" / "plait" / "kernels"
        (folder / "model.onnx").write_bytes(
            model("(float[N] x) => (float[N] y) { e = Erf(x)  t = Tanh(e)  y = Mul(t, x) }")
        )
        self.compile_with('exec cc "$@"')

    def compile_with(self, line: str) -> None:
        script = self.folder / "logging-cc"
        script.write_text(f'#!/bin/sh\necho "$$ $(nice) $*" >> {self.folder}/cc.log\n{line}\n')
        script.chmod(0o755)

    def compilations(self) -> list[list[str]]:
        """The process, the priority and the arguments of each."""
        log = self.folder / "cc.log"
        return [line.split() for line in log.read_text().splitlines()] if log.exists() else []

    def start(self, code: str, **environment: str) -> subprocess.Popen[bytes]:
        own = {
            "PYTHONPATH": str(BUILD / "python"),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "CC": f"{self.folder}/logging-cc -DWORD=$HOME",
        }
        program = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
        return subprocess.Popen(program, cwd=self.folder, env=os.environ | own | environment)

    def run(self, code: str, **environment: str) -> None:
        assert self.start(code, **environment).wait(150) == 0


@pytest.fixture
def machine(tmp_path: Path) -> Machine:
    return Machine(tmp_path)


SAME_AS_TCC = """
session = load("cc")
assert providers(session) == {"fuser_cpu"}
assert run(session) == run(load("tcc"))
"""


def test_cc_runs_without_a_shell_and_once_for_all_processes(machine: Machine) -> None:
    machine.run(SAME_AS_TCC)
    machine.run(SAME_AS_TCC)
    (only,) = machine.compilations()
    assert "-DWORD=$HOME" in only
    assert machine.cache.stat().st_mode & 0o077 == 0


def test_a_damaged_entry_is_rebuilt(machine: Machine) -> None:
    machine.run(SAME_AS_TCC)
    (entry,) = machine.cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:5000])
    machine.run(SAME_AS_TCC)
    assert len(machine.compilations()) == 2


def test_processes_share_the_cache_and_keep_it_bounded(machine: Machine) -> None:
    machine.cache.mkdir(mode=0o700, parents=True)
    for name in ["draft-old.c", *(f"{i:016x}.so" for i in range(1100))]:
        (machine.cache / name).touch()
        os.utime(machine.cache / name, (1, 1))
    assert [p.wait(150) for p in [machine.start(SAME_AS_TCC) for _ in range(3)]] == [0, 0, 0]
    entries = list(machine.cache.iterdir())
    assert len(entries) <= 1024
    assert {entry.suffix for entry in entries} == {".so"}
    assert sum(entry.stat().st_size > 0 for entry in entries) == 1


def test_a_cache_that_others_can_write_is_not_used(machine: Machine) -> None:
    machine.cache.mkdir(parents=True)
    machine.cache.chmod(0o777)
    machine.run(SAME_AS_TCC)
    assert not list(machine.cache.iterdir())


def test_a_timing_waits_for_the_second_tier(machine: Machine) -> None:
    command = [
        BUILD / "cli" / "plait",
        "bench",
        "model.onnx",
        "--shape",
        "x=999",
        "--seconds",
        ".01",
    ]
    machine.run(f"""
        import subprocess
        subprocess.run({list(map(str, command))}, check=True)
    """)
    assert len(machine.compilations()) == len(list(machine.cache.glob("*.so"))) == 1


def test_hot_kernels_are_swapped_for_the_same_bits(machine: Machine) -> None:
    machine.run("""
        session = load("auto")
        run(session, 1000)
        assert not os.path.exists("cc.log")
        first = run(session)
        wait_for(lambda: is_hot(session))
        wait_for(is_loaded)
        assert all(run(session) == first for _ in range(20))
    """)
    ((_, niceness, *_),) = machine.compilations()
    assert niceness == "19"


def test_no_compiler_is_needed(machine: Machine) -> None:
    code = """
        session = load("auto")
        assert len({run(session) for _ in range(50)}) == 1
        assert providers(session) == {"fuser_cpu"}
    """
    machine.run(code, PATH="", CC="")


def test_nothing_waits_for_a_compiler_that_hangs(machine: Machine) -> None:
    machine.compile_with("exec sleep 600")
    machine.run("""
        session = load("auto")
        wait_for(lambda: is_hot(session))
        first = run(session)
        if os.fork() == 0:
            sys.exit(run(session) != first or run(load("tcc")) != first)
        assert os.wait()[1] == 0
        del session
    """)
    ((process, *_),) = machine.compilations()
    assert not list(machine.cache.iterdir())
    for _ in range(100):
        try:
            if "sleeping" not in Path(f"/proc/{process}/status").read_text():
                return
        except OSError:
            return
        time.sleep(0.1)
    pytest.fail("the compiler outlived its process")


# ---- Random graphs


class RandomGraph:
    """Grows by one node at a time, and lets NumPy keep track of the shapes."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines: list[str] = []
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.constants: dict[str, Array] = {}
        self.feeds: dict[str, Array] = {}
        sizes = self.random.choice([[1, 2, 4, 4], [2, 6, 18, 34], [1, 4, 4, 1100]])
        rank = self.random.randint(1, 4 if sizes[-1] < 99 else 2)
        self.feed(tuple(self.random.choices(sizes, k=rank)))

    def feed(self, shape: tuple[int, ...]) -> str:
        name = f"x{len(self.feeds)}"
        order = self.random.sample(range(len(shape)), len(shape))
        self.feeds[name] = normal(*(shape[i] for i in order)).transpose(np.argsort(order))
        self.shapes[name] = shape
        return name

    def ints(self, *numbers: int) -> str:
        name = f"k{len(self.constants)}"
        self.constants[name] = np.array(numbers, np.int64)
        return name

    def add(self, call: str, *shapes: tuple[int, ...]) -> None:
        names = [f"v{len(self.shapes) + i}" for i in range(len(shapes))]
        self.shapes.update(zip(names, shapes, strict=True))
        self.lines.append(f"{', '.join(names)} = {call}")

    def combine(self, x: str, shape: tuple[int, ...]) -> None:
        others = [
            name
            for name, other in self.shapes.items()
            if all(n in (1, m) for n, m in zip(other[::-1], shape[::-1], strict=False))
            and len(other) <= len(shape)
        ]
        if self.random.random() < 0.25:
            others = [self.feed(tuple(self.random.choice([1, n, n]) for n in shape))]
        op = self.random.choice(["Add", "Sub", "Max", "Min"])
        self.add(f"{op}({self.random.choice(others)}, {x})", shape)

    def grow(self) -> None:
        x, shape = self.random.choice(list(self.shapes.items())[-4:])
        axis = self.random.randrange(len(shape))
        before, size, after = shape[:axis], shape[axis], shape[axis + 1 :]
        kind = self.random.randrange(16)
        if kind == 0:
            order = self.random.sample(range(len(shape)), len(shape))
            self.add(f"Transpose<perm={order}>({x})", tuple(shape[i] for i in order))
        elif kind == 1:
            step = self.random.choice([-1, 2])
            bounds = (self.ints(n) for n in (min(step, 0), step * 9999, axis, step))
            self.add(f"Slice({x}, {', '.join(bounds)})", (*before, -(-size // abs(step)), *after))
        elif kind == 2 and size % 2 == 0:
            half = (*before, size // 2, *after)
            self.add(f"Split<axis={axis}, num_outputs=2>({x})", half, half)
        elif kind == 3 and size < 99:
            twin = self.random.choice([n for n, s in self.shapes.items() if s == shape])
            self.add(f"Concat<axis={axis}>({x}, {twin})", (*before, 2 * size, *after))
        elif kind in (4, 5):
            keeps = int(kind == 4 or len(shape) == 1)
            op = self.random.choice(["ReduceMean", "ReduceMax"])
            call = f"{op}<keepdims={keeps}>({x}, {self.ints(axis)})"
            self.add(call, (*before, *[1] * keeps, *after))
        elif kind == 6:
            self.add(f"Softmax<axis={axis}>({x})", shape)
        elif kind < 10:
            self.add(f"{self.random.choice(['Tanh', 'Neg', 'Relu', 'Identity'])}({x})", shape)
        else:
            self.combine(x, shape)

    def build(self, symbolic: bool) -> bytes:
        def declared(name: str) -> str:
            sizes = (f"N{n}" if symbolic and n > 2 else str(n) for n in self.shapes[name])
            return f"float[{','.join(sizes)}] {name}"

        computed = [name for name in self.shapes if name not in self.feeds]
        outputs = sorted({computed[-1], *self.random.sample(computed, 3)})
        results = ", ".join(f"float[{','.join('?' * len(self.shapes[n]))}] {n}" for n in outputs)
        inputs = ", ".join(map(declared, self.feeds))
        return model(
            f"({inputs}) => ({results}) {{ {' '.join(self.lines)} }}", 21, **self.constants
        )


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_random_graphs_match_the_oracle(first_seed: int) -> None:
    for seed in range(first_seed, first_seed + 100):
        graph = RandomGraph(seed)
        for _ in range(14):
            graph.grow()
        assert_like_oracle(graph.build(symbolic=seed % 2 == 0), graph.feeds, settings=FUSED)
