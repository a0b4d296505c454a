"""Exports one trained model of the transformers library: python -m bench.trained NAME FOLDER.

It goes through PyTorch's TorchScript exporter and leaves sizes open, as most published files do.
"""

import logging
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn


@dataclass
class Part:
    model: Any
    call: Callable[..., tuple[Tensor, ...]]
    inputs: dict[str, Tensor]
    open_axes: dict[str, dict[int, str]]


class Exportable(nn.Module):
    def __init__(self, part: Part) -> None:
        super().__init__()
        self.model = part.model
        self.call = part.call

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return self.call(*tensors)


def pretrained(kind: str, repository: str) -> Any:
    return getattr(transformers, kind).from_pretrained(repository, attn_implementation="eager")


def decoder(model: Any, memory: Tensor, length: int) -> Part:
    """Scores a whole prefix against the encoder's output, with no past keys and values."""

    def call(tokens: Tensor, memory: Tensor) -> tuple[Tensor]:
        given = {"decoder_attention_mask": torch.ones_like(tokens), "encoder_outputs": (memory,)}
        return (model(decoder_input_ids=tokens, **given, use_cache=False).logits,)

    inputs = {"tokens": torch.randint(1000, (1, length)), "memory": memory}
    axes = {"tokens": {0: "batch", 1: "length"}, "memory": {0: "batch", 1: "memory_length"}}
    return Part(model, call, inputs, axes)


def whisper_encoder() -> Part:
    model = pretrained("WhisperForConditionalGeneration", "openai/whisper-tiny")
    encoder = model.get_encoder()
    inputs = {"features": torch.rand(1, 80, 3000) * 2 - 1}
    return Part(model, lambda x: (encoder(x)[0],), inputs, {"features": {0: "batch"}})


def t5_small_encoder() -> Part:
    model = pretrained("T5ForConditionalGeneration", "google-t5/t5-small")
    encoder = model.get_encoder()
    inputs = {
        "tokens": torch.randint(1000, (1, 128)),
        "mask": (torch.arange(128) < 120)[None].long(),
    }
    axes = {name: {0: "batch", 1: "length"} for name in inputs}
    return Part(model, lambda tokens, mask: (encoder(tokens, mask)[0],), inputs, axes)


@torch.no_grad()
def decoder_after(encoder: Part) -> Part:
    return decoder(encoder.model, encoder.call(*encoder.inputs.values())[0], length=32)


def detr() -> Part:
    model = pretrained("DetrForObjectDetection", "facebook/detr-resnet-50")

    def call(pixels: Tensor) -> tuple[Tensor, Tensor]:
        found = model(pixels)
        return found.logits, found.pred_boxes

    axes = {"pixels": {0: "batch", 2: "height", 3: "width"}}
    return Part(model, call, {"pixels": torch.randn(1, 3, 480, 640)}, axes)


PARTS: dict[str, Callable[[], Part]] = {
    "whisper_encoder": whisper_encoder,
    "whisper_decoder": lambda: decoder_after(whisper_encoder()),
    "t5_small_encoder": t5_small_encoder,
    "t5_small_decoder": lambda: decoder_after(t5_small_encoder()),
    "detr": detr,
}


def export(name: str, folder: Path) -> None:
    torch.manual_seed(1)
    part = PARTS[name]()
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        Exportable(part).eval(),
        tuple(part.inputs.values()),
        str(folder / "model.onnx"),
        input_names=list(part.inputs),
        dynamic_axes=part.open_axes,
        dynamo=False,
        opset_version=17,
    )
    # Written last, so that it marks a finished export.
    np.savez(folder / "inputs.npz", **{key: tensor.numpy() for key, tensor in part.inputs.items()})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    export(sys.argv[1], Path(sys.argv[2]))
