"""Single parts of Plait, each timed with and without, side by side."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import ablation, zoo
from bench.command import command_timer
from bench.contest import Effort, take_turns
from bench.contestant import Engine


@dataclass
class Variant:
    label: str
    words: tuple[object, ...]  # for `plait bench`
    settings: dict[str, str]


Comparisons = Iterator[tuple[str, list[Variant]]]


def written(path: Path, graph: str) -> Path:
    path.write_text(graph)
    return path


def with_and_without_bulk(words: tuple[object, ...], **settings: str) -> list[Variant]:
    singly = {"bulk.max_forward": "1", "bulk.max_backward": "1"}
    return [
        Variant("each step alone", words, settings | singly),
        Variant("bulked", words, settings),
    ]


def tiny_operators(folder: Path) -> Comparisons:
    """The fuser is held to one operator in a step, or it would leave only a few steps."""
    nodes = " ".join(f"v{i + 1} = {('Neg', 'Abs')[i % 2]}(v{i})" for i in range(1000))
    for size in 256, 65536:
        path = written(folder / "tiny.txt", f"graph (v0: f32[{size}]) {{ {nodes} return v1000 }}")
        unfused = {"fuser_cpu.max_nodes": "1"}
        yield f"1,000 operators on {size} floats", with_and_without_bulk((path,), **unfused)


def lstm_cells(_: Path) -> Comparisons:
    export = zoo.exported("lstm_cells", 1)
    words = (export / "model.onnx", "--input", export / "inputs.npz")
    yield "lstm_cells", with_and_without_bulk(words)
    yield "lstm_cells, with gradients", with_and_without_bulk((*words, "--wrt", "weights"))


def softmax_gradient(folder: Path) -> Comparisons:
    plain = {"pipeline.passes": "infer memory", "pipeline.kernels": "ops"}
    onednn = plain | {"pipeline.kernels": "mkldnn ops"}
    for shape in "32,10", "12,128,128":
        graph = f"""graph (dy: f32[{shape}], y: f32[{shape}]) {{
            dx = "plait".SoftmaxGradient<axis=-1>(dy, y)  return dx }}"""
        words = (written(folder / "softmax.txt", graph),)
        variants = [
            Variant("plain kernel", words, plain),
            Variant("oneDNN, no reuse", words, onednn | {"mkldnn.cache": "0"}),
            Variant("oneDNN", words, onednn),
            Variant("fused", words, {}),
        ]
        yield f"softmax's gradient, [{shape}]", variants


ROWS, WIDTH, LOOKUPS = 1_000_000, 64, 4096

EMBEDDING = f"""graph (ids: i64[{LOOKUPS}], wanted: f32[{LOOKUPS},{WIDTH}]) {{
    w = parameter f32[{ROWS},{WIDTH}] {{0.5}}  rate = parameter f32[] {{0.001}}
    rows = Gather(w, ids)  miss = Sub(rows, wanted)  squares = Mul(miss, miss)
    loss = ReduceMean(squares)  g = "plait".Gradient(loss, w) backward 0  %s }}"""
SGD = 'w2 = "plait".SGD(w, g, rate) update  return loss, update w = w2'
ADAMW = f"""m = parameter f32[{ROWS},{WIDTH}] {{0}}  v = parameter f32[{ROWS},{WIDTH}] {{0}}
    w2, m2, v2 = "plait".AdamW<lazy=%d>(w, g, rate, _, i64[] {{9}}, m, v) update
    return loss, update w = w2, update m = m2, update v = v2"""


def embedding(folder: Path) -> Comparisons:
    np.savez(folder / "ids.npz", ids=np.random.default_rng(0).integers(ROWS, size=LOOKUPS))

    def variant(label: str, optimiser: str, **settings: str) -> Variant:
        path = written(folder / f"{label}.txt", EMBEDDING % optimiser)
        return Variant(label, (path, "--input", folder / "ids.npz", "--pipeline=train"), settings)

    dense = {"sparse.rows": "false"}
    title = f"{LOOKUPS} of {ROWS:,} rows of {WIDTH}"
    yield f"SGD, {title}", [variant("dense", SGD, **dense), variant("row-sparse", SGD)]
    variants = [
        variant("dense", ADAMW % 0, **dense),
        variant("row-sparse", ADAMW % 0),
        variant("row-sparse, lazy", ADAMW % 1),
    ]
    yield f"AdamW, {title}", variants


PARTS = {
    "tiny": tiny_operators,
    "lstm": lstm_cells,
    "softmax": softmax_gradient,
    "embedding": embedding,
}


def compare(parts: Iterable[str], ours: Engine, effort: Effort) -> dict[str, dict[str, float]]:
    """Prints and returns the milliseconds. A speedup is over the first variant."""
    table: dict[str, dict[str, float]] = {}
    print(f"{'':64}       ms  speedup")
    with tempfile.TemporaryDirectory() as folder:
        for title, variants in (each for part in parts for each in PARTS[part](Path(folder))):
            timers = [
                command_timer(ablation.changed(ours, v.label, v.settings), *v.words)
                for v in variants
            ]
            times = take_turns(timers, effort)
            table[title] = {}
            for variant, own in zip(variants, times, strict=True):
                ms, speedup = float(np.median(own)), np.median(times[0] / own)
                heading = "" if table[title] else title
                print(f"{heading:44}{variant.label:20}{ms:9.3f}{speedup:9.2f}", flush=True)
                table[title][variant.label] = ms
    return table
