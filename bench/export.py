"""Exports one architecture with seeded weights: python -m bench.export NAME BATCH FOLDER."""

import logging
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from bench.architectures import Architecture, build

BATCH_NORMS = (nn.BatchNorm2d, nn.BatchNorm3d)


class Positional(nn.Module):
    """Gives a module the plain signature that an exporter wants: tensors in, one tensor out."""

    def __init__(self, inner: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.inner = inner
        self.names = names

    def forward(self, *tensors: Tensor) -> Tensor:
        result = self.inner(**dict(zip(self.names, tensors, strict=True)))
        first: Tensor = result if isinstance(result, Tensor) else next(iter(result.values()))
        return first


@torch.no_grad()
def imitate_training(architecture: Architecture) -> None:
    """Fresh biases and scales are 0 and 1, which an exporter drops and which hide mistakes, and
    batch norms without true statistics let activations die away or blow up."""
    module = architecture.module.eval()
    for parameter in module.parameters():
        if parameter.numel() == max(parameter.shape, default=1):
            parameter.add_(torch.empty_like(parameter).uniform_(-0.1, 0.1))
    norms = [layer for layer in module.modules() if isinstance(layer, BATCH_NORMS)]
    for norm in norms:
        norm.train().momentum = 1.0
    if norms:
        module(**architecture.inputs(8))


def seeded(name: str) -> Architecture:
    """With the weights that its export has."""
    torch.manual_seed(1)
    architecture = build(name.partition("_opset")[0])
    imitate_training(architecture)
    return architecture


def export(name: str, batch: int, folder: Path) -> None:
    opset = name.partition("_opset")[2]
    architecture = seeded(name)
    inputs = architecture.inputs(batch)
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        Positional(architecture.module, list(inputs)).eval(),
        tuple(inputs.values()),
        str(folder / "model.onnx"),
        input_names=list(inputs),
        output_names=["y"],
        dynamo=not opset,
        opset_version=int(opset) if opset else None,
        external_data=False,
        verbose=False,
    )
    # Written last, so that it marks a finished export.
    np.savez(folder / "inputs.npz", **{key: tensor.numpy() for key, tensor in inputs.items()})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    export(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
