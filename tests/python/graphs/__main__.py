"""Checks the random graphs of a range of seeds, and prints each that fails, shrunk."""

from __future__ import annotations

import argparse
import os
import pickle
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import onnx

import plait
from graphs.cases import Case, cases_of
from graphs.shrink import as_test, shrink
from graphs.steps import random_graph
from graphs.values import make_model

BATCH = 100  # seeds that share a process, and so an instruction set
INSTRUCTION_SETS = ("avx512", "avx2", "baseline", "avx512")  # each is a cap
PATIENCE = 20  # seconds of processor time for one graph; ten times that on the clock


def set_deadline() -> None:
    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
    signal.alarm(10 * PATIENCE)


def isolated(job: Callable[[], str | None]) -> str | None:
    """What the job returns in a process of its own, or how that process ended."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            set_deadline()
            answer = job()
        except Exception:
            answer = traceback.format_exc()
        with open(writer, "wb") as pipe:
            pickle.dump(answer, pipe)
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        written = pipe.read()
    if not (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])):
        return str(pickle.loads(written) or "")
    if -status in (signal.SIGPROF, signal.SIGALRM):
        return "crash: it hangs"
    return f"crash: {signal.strsignal(-status) if status < 0 else f'exit status {status}'}"


def keep_plugins_loaded(seed: int) -> list[plait.InferenceSession]:
    os.environ["PLAIT_ISA"] = INSTRUCTION_SETS[seed // BATCH % len(INSTRUCTION_SETS)]
    x = random_graph(0, "Relu").results[0]
    assert x.node
    content = make_model([x.node.proto], x.node.inputs, [x.name]).SerializeToString()
    return [plait.InferenceSession(content, pipeline=name) for name in ("pipeline", "train")]


def failing(seeds: list[int], op: str | None) -> str:
    _sessions = keep_plugins_loaded(seeds[0])
    found = []
    for seed in seeds:
        set_deadline()
        if any(case.fault() for case in cases_of(random_graph(seed, op))):
            found.append(str(seed))
    return " ".join(found)


def report(seed: int, op: str | None, folder: Path | None) -> str | None:
    def fault(case: Case) -> str | None:
        set_deadline()
        return isolated(case.fault)

    def quick_fault(case: Case) -> str | None:
        set_deadline()
        return case.fault()

    _sessions = keep_plugins_loaded(seed)
    for case in cases_of(random_graph(seed, op)):
        if problem := fault(case):
            case, problem = shrink(case, problem, fault if "crash" in problem else quick_fault)
            if folder:
                onnx.save(case.model, folder / f"{seed}.onnx")
                for run in case.runs:
                    (folder / f"{seed}-{run}.pickle").write_bytes(pickle.dumps(case.feeds(run)))
            return f"{problem} (PLAIT_ISA={os.environ['PLAIT_ISA']})\n{as_test(case)}"
    return None


def search(seeds: Iterable[int], op: str | None, folder: Path | None) -> int:
    """Returns how many failed."""
    n_failed = 0
    for _, group in groupby(seeds, lambda seed: seed // BATCH):
        batch = list(group)
        found = isolated(partial(failing, batch, op)) or ""
        is_dead = not all(map(str.isdigit, found.split()))
        reports = {
            seed: isolated(partial(report, seed, op, folder)) or ("" if is_dead else "not again")
            for seed in (batch if is_dead else map(int, found.split()))
        }
        if is_dead and not any(reports.values()):
            reports[batch[0]] = f"{found}, in the batch that starts here, but for no seed alone"
        for seed in filter(reports.get, reports):
            print(f"seed {seed}: {reports[seed]}\n", flush=True)
            n_failed += 1
    return n_failed


def main() -> int:
    parser = argparse.ArgumentParser("python -m graphs", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many")
    parser.add_argument("--op", help="an operator or a pattern that each graph should have")
    parser.add_argument("--save", type=Path, metavar="DIR", help="where to keep what fails")
    arguments = parser.parse_args()
    np.seterr(all="ignore")
    seeds, start = range(arguments.first, arguments.first + arguments.count), time.monotonic()
    n_failed = search(seeds, arguments.op, arguments.save)
    print(f"{n_failed} of {len(seeds)} graphs failed, in {time.monotonic() - start:.0f} s")
    return int(n_failed > 0)


sys.exit(main())
