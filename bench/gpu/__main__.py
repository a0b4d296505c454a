"""Tests and times Plait on this machine's GPU, from a pack. It fails on a wrong answer or a failed
test, never on a time."""

import argparse
import ctypes
import os
import signal
import site
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.gpu.weights import restore

HERE = Path(__file__).parents[2]
PARTS = ("tests", "agreement", "bandwidth", "race")
RACED = ("minilm", "lstm_cells")
COMPILERS = ("cudagraphs", "inductor")  # the second needs a C compiler


def is_installed(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def library_path(scratch: Path) -> str:
    """The caller's, then the pack's libraries that the system lacks, then NVIDIA's: PyTorch's own
    before the toolkit's, since it may not work with others."""
    for library in (HERE / "lib").iterdir():
        if not is_installed(library.name):
            (scratch / library.name).symlink_to(library)
    wheels = [lib for folder in site.getsitepackages() for lib in Path(folder).glob("nvidia/*/lib")]
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64"
    folders = [os.environ.get("LD_LIBRARY_PATH"), scratch, *wheels, toolkit]
    return ":".join(map(str, filter(None, folders)))


class Session:
    """Runs each job in a process of its own, so that one that crashes or hangs spares the rest."""

    def __init__(self, scratch: Path, seconds: float) -> None:
        self.scratch = scratch
        self.deadline = time.monotonic() + seconds
        self.failures: list[str] = []
        self.environment = os.environ | {
            "LD_LIBRARY_PATH": library_path(scratch),
            "XDG_CACHE_HOME": str(scratch / "cache"),
        }

    def run(self, name: str, *words: object, share: float = 0.25, needed: bool = True) -> None:
        """The job may take that share of the time that is left."""
        print(f"-- {name}", flush=True)
        command = list(map(str, words))
        with subprocess.Popen(command, env=self.environment, start_new_session=True) as job:
            try:
                job.wait(max(share * (self.deadline - time.monotonic()), 0))
            except subprocess.TimeoutExpired:
                print("It ran out of time", flush=True)
            finally:
                if job.poll() is None:
                    os.killpg(job.pid, signal.SIGKILL)
        if job.returncode != 0 and needed:
            self.failures.append(name)

    def model(self, name: str) -> Path:
        folder = self.scratch / "models" / name
        return folder if folder.exists() else restore(HERE / "models" / name, folder)


def race(session: Session, names: list[str]) -> None:
    races = [(peer, name) for peer in ("eager", *COMPILERS) for name in RACED if name in names]
    for done, (peer, name) in enumerate(races):
        words = (sys.executable, "-m", "bench.gpu.race", name, session.model(name), peer)
        share = min(1.5 / (len(races) - done), 1)
        session.run(f"{name} beside PyTorch, {peer}", *words, share=share, needed=peer == "eager")


def main() -> None:
    packed = sorted(folder.name for folder in (HERE / "models").iterdir())
    parser = argparse.ArgumentParser(prog="check", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--models", nargs="+", choices=packed, default=packed)
    parser.add_argument("--floats", type=int, default=64 << 20, help="in the fused chain")
    parser.add_argument("--seconds", type=float, default=460, help="for everything")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        session = Session(Path(scratch), args.seconds)
        for test in sorted(HERE.glob("tests/*/*")) if "tests" in args.parts else ():
            session.run(test.name, test)
        if "bandwidth" in args.parts:
            session.run("bandwidth", HERE / "bench/gpu/bandwidth", args.floats)
        for name in args.models if "agreement" in args.parts else ():
            session.run(name, sys.executable, "-m", "bench.gpu.agreement", session.model(name))
        if "race" in args.parts:
            race(session, args.models)
    if session.failures:
        sys.exit(f"Failed: {'; '.join(session.failures)}")
    print("All passed")


if __name__ == "__main__":
    main()
