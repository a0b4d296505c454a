"""Runs published packages, unmodified, on ONNX Runtime and after plait.replace_onnxruntime().

    pip install fastembed piper-tts rapidocr faster-whisper magika onnxruntime
    PYTHONPATH=build/python python -m bench.packages [NAME...]

Each engine has a process of its own, and the two take turns. Times are of the package's whole call.
"""

import argparse
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download

import plait

# What must be equal, and numbers that must be close.
Answer = tuple[object, Any]
Job = Callable[[], Answer]

SENTENCES = [
    "The kettle is on.",
    "There is fresh bread on the kitchen table.",
    "Invoice 2041 comes to 317.50 euros, due on 9 March.",
    "Trains to the coast leave every twenty minutes.",
]


def fastembed() -> Job:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 384)
    model = TextEmbedding(name)
    texts = [" ".join(SENTENCES[: 1 + i % 4]) for i in range(16)]
    return lambda: (None, np.stack([*model.embed(texts), *model.embed(SENTENCES[0])]))


def piper() -> Job:
    from piper import PiperVoice, SynthesisConfig

    repository, file = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    voice = PiperVoice.load(*(hf_hub_download(repository, name) for name in (file, f"{file}.json")))
    config = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    text = " ".join(SENTENCES[:2])

    def speak() -> Answer:
        sentences = [one.audio_float_array for one in voice.synthesize(text, config)]
        return list(map(len, sentences)), np.concatenate(sentences)

    return speak


def rapidocr() -> Job:
    from PIL import Image, ImageDraw, ImageFont
    from rapidocr import RapidOCR

    page = Image.new("RGB", (800, 736), "white")
    for row, line in enumerate(SENTENCES):
        ImageDraw.Draw(page).text((20, 60 + 150 * row), line, "black", ImageFont.load_default(28))
    engine = RapidOCR(params={"Global.log_level": "error"})

    def read() -> Answer:
        found = engine(page)
        return (found.txts, found.boxes.tolist()), np.array(found.scores)

    return read


def faster_whisper() -> Job:
    """Its voice detector, Silero's, on half a minute of a vowel that comes and goes."""
    from faster_whisper.vad import get_speech_timestamps, get_vad_model

    seconds = np.arange(1000 * 512) / 16000
    pitch = np.cumsum(120 + 25 * np.sin(5 * seconds)) * 2 * np.pi / 16000
    vowel = sum(np.sin(k * pitch) / (1 + min(abs(k - 6), abs(k - 10)) ** 2) for k in range(1, 25))
    audio = (0.1 * vowel * np.sin(11 * seconds) ** 2 * (seconds % 8 < 3)).astype(np.float32)
    return lambda: (get_speech_timestamps(audio), get_vad_model()(audio))


def magika() -> Job:
    from magika import Magika

    root = Path(__file__).parents[1]
    files = [root / name for name in ("README.md", "dev", "pyproject.toml", "python/model.c")]
    model = Magika()

    def identify() -> Answer:
        results = model.identify_paths(files)
        return [str(one.output.label) for one in results], np.array([one.score for one in results])

    return identify


# Each with the largest difference that counts as the same. Piper's vocoder amplifies rounding.
PACKAGES = {
    "fastembed": (fastembed, 1e-5),
    "piper": (piper, 1e-3),
    "rapidocr": (rapidocr, 1e-4),
    "faster_whisper": (faster_whisper, 1e-4),
    "magika": (magika, 1e-5),
}

# ---- In an engine's process

_jobs: list[Job] = []


def start(name: str, is_plait: bool) -> Answer:
    if is_plait:
        plait.replace_onnxruntime()
    _jobs.append(PACKAGES[name][0]())
    answer = _jobs[0]()
    has_theirs = "onnxruntime_pybind11_state" in Path("/proc/self/maps").read_text()
    assert has_theirs != is_plait, "the wrong engine ran"
    return answer


def milliseconds() -> float:
    time.sleep(0.05)  # for the other engine's threads to stop spinning
    begin = time.perf_counter()
    _jobs[0]()
    return 1000 * (time.perf_counter() - begin)


# ---- The comparison


def compare(name: str, rounds: int) -> bool:
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as theirs, ProcessPoolExecutor(1, spawn) as ours:
        starting = [engine.submit(start, name, engine is ours) for engine in (theirs, ours)]
        (want, wanted_numbers), (got, numbers) = (future.result() for future in starting)
        turns = [
            [one.submit(milliseconds).result() for one in (theirs, ours)] for _ in range(rounds)
        ]
    is_comparable = numbers.shape == wanted_numbers.shape
    difference = np.abs(numbers - wanted_numbers).max() if is_comparable else np.inf
    is_same = bool(got == want and difference <= PACKAGES[name][1])
    line = f"{name:15} {'same' if is_same else 'DIFFERENT':9} largest difference {difference:.1e}"
    if turns:
        before, after = map(statistics.median, zip(*turns, strict=True))
        line += f"   ONNX Runtime {before:6.1f} ms   Plait {after:6.1f} ms   {before / after:.2f}x"
    print(line, f"\n{want}\n{got}" if got != want else "", flush=True)
    return is_same


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(PACKAGES)}")
    parser.add_argument("--rounds", type=int, default=9, help="0 compares only the results")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - PACKAGES.keys():
        parser.error(f"there is no package {min(unknown)}")
    verdicts = [compare(name, arguments.rounds) for name in arguments.names or PACKAGES]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
