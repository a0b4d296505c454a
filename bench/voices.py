"""Fetches a published voice and gives it a sentence: python -m bench.voices NAME FOLDER."""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]

SHORT = "ðə kˈɛɾəl ɪz ˈɑn."  # noqa: RUF001
LONG = "ðə kˈɛɾəl ɪz ˈɑn, ænd ðɛɹ ɪz fɹˈɛʃ bɹˈɛd ɑn ðə kˈɪtʃən tˈeɪbəl."  # noqa: RUF001


def download_json(repository: str, file: str) -> Any:
    return json.loads(Path(hf_hub_download(repository, file)).read_bytes())


def write_cut_copy(folder: Path, feeds: Feeds, cuts: Sequence[str]) -> None:
    """Writes the copy of a model on which engines are compared. Each value in `cuts` becomes an
    output, and its readers get ONNX Runtime's numbers for it as an input. So every node is still
    checked, but no rounding error crosses a cut."""
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    graph.output.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in cuts
    )
    numbers = onnxruntime.InferenceSession(model.SerializeToString()).run(cuts, feeds)
    given = {f"given_{i}": array for i, array in enumerate(numbers)}
    graph.input.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, array.shape)
        for name, array in given.items()
    )
    renamed = dict(zip(cuts, given, strict=True))
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    (folder / "compared").mkdir(exist_ok=True)
    onnx.save(model, folder / "compared" / "model.onnx")
    np.savez(folder / "compared" / "inputs.npz", allow_pickle=False, **feeds, **given)


def piper(folder: Path) -> Feeds:
    """The first and last of its scales are those of its noise. Its vocoder amplifies rounding, so
    that ONNX Runtime differs from itself, unoptimised, by more than the tolerance."""
    repository, file = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    shutil.copyfile(hf_hub_download(repository, file), folder / "model.onnx")
    ids_of = download_json(repository, f"{file}.json")["phoneme_id_map"]
    ids = [number for sign in "_".join(f"^{LONG}$") for number in ids_of[sign]]
    feeds = {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array([0, 1, 0], np.float32),
    }
    write_cut_copy(folder, feeds, ["/Mul_7_output_0"])  # the vocoder's input
    return feeds


def kokoro(folder: Path) -> Feeds:
    """It sums a pitch into a phase of many thousand radians and takes the sine, and then takes the
    angles of a spectrum, which jump by a whole turn. Both turn a last digit into another wave."""
    repository = "onnx-community/Kokoro-82M-v1.0-ONNX"
    shutil.copyfile(hf_hub_download(repository, "onnx/model.onnx"), folder / "model.onnx")
    id_of = download_json(repository, "tokenizer.json")["model"]["vocab"]
    feeds = {
        "input_ids": np.array([[id_of[sign] for sign in f"${SHORT}$"]]),
        "style": np.random.default_rng(1).normal(0, 0.1, (1, 256)).astype(np.float32),
        "speed": np.ones(1, np.float32),
    }
    phase, spectrum = "m_source/l_sin_gen/Transpose_3", "STFT"
    cuts = [f"/decoder/decoder/generator/{node}_output_0" for node in (phase, spectrum)]
    write_cut_copy(folder, feeds, cuts)
    return feeds


def fetch(name: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    feeds = {"piper": piper, "kokoro": kokoro}[name](folder)
    # Written last, so that it marks a finished folder.
    np.savez(folder / "inputs.npz", allow_pickle=False, **feeds)


if __name__ == "__main__":
    fetch(sys.argv[1], Path(sys.argv[2]))
