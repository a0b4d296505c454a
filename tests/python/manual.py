"""Reads the manual's pages, and makes the files that their examples speak of."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from support import BUILD, ROOT, model, normal

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Page:
    path: Path

    def __str__(self) -> str:
        return str(self.path.relative_to(ROOT))

    def blocks(self, *languages: str) -> list[str]:
        return [text for kind, text in FENCED.findall(self.path.read_text()) if kind in languages]

    def prose(self) -> str:
        return FENCED.sub("", self.path.read_text())

    def quoted(self) -> list[str]:
        """What the prose has in backticks."""
        return re.findall(r"`([^`]+)`", self.prose())

    def links(self) -> list[str]:
        return re.findall(r"\]\(([^)]+)\)", self.prose())

    def anchors(self) -> set[str]:
        """Those of its headings, spelt as GitHub does."""
        headings = re.findall(r"^#+ (.*)", self.prose(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


PAGES = [Page(path) for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]]


def commands_of(block: str) -> list[str]:
    """The lines of a shell block, without their comments."""
    lines = block.replace("\\\n", " ").splitlines()
    return [command for line in lines if (command := re.sub(r"(^|\s+)#.*", "", line))]


# ---- Stand-ins

CLASSIFIER = """(float[1,3,224,224] x) => (float[1,4] logits) {
    patches = Conv<strides=[16,16]>(x, "encoder.weight")  active = Relu(patches)
    pooled = GlobalAveragePool(active)  features = Flatten(pooled)
    logits = Gemm(features, head, bias) }"""

DECODER = """(int64[1,S] input_ids, int64[1,T] attention_mask, float[1,1,P,4] past_key_values)
    => (float[1,S,5000] logits, float[1,1,T,4] present) {
    words = Gather(table, input_ids)  keys = Unsqueeze(words, one)
    present = Concat<axis=2>(past_key_values, keys)  logits = MatMul(words, head) }"""


def broken_model() -> onnx.ModelProto:
    """An operator that nobody defines, one of ONNX Runtime's, and no file for the weights."""
    blips = " ".join(f"[blip_{i}] b{i} = com.example.Blip(w{i})" for i in range(2))
    text = f"(float[2] x) => (float[2] y) {{ {blips}  [act] y = com.microsoft.Gelu(x) }}"
    proto = onnx.load_from_string(model(text))
    where = [{"key": "location", "value": "broken.onnx.data"}]
    for name in "w0", "w1":
        proto.graph.initializer.add(
            name=name, data_type=1, dims=[2], data_location=1, external_data=where
        )
    return proto


def furnish(folder: Path) -> None:
    weights = {"encoder.weight": normal(8, 3, 16, 16) / 32, "head": normal(8, 4), "bias": normal(4)}
    (folder / "model.onnx").write_bytes(model(CLASSIFIER, 21, **weights))
    decoder = model(DECODER, table=normal(5000, 4), head=normal(4, 5000), one=[1])
    (folder / "decoder.onnx").write_bytes(decoder)
    onnx.save(broken_model(), folder / "broken.onnx")
    np.savez(folder / "inputs.npz", x=normal(1, 3, 224, 224))
    np.savez(folder / "data.npz", x=normal(10, 3, 224, 224), target=np.arange(10) % 3)
    for name, real in ("build", BUILD), ("conf", ROOT / "conf"), ("examples", ROOT / "examples"):
        (folder / name).symlink_to(real)


# What a page's Python may use without making it.
PYTHON_NAMES = """
import numpy as np
import plait

x = images = held_images = np.load("inputs.npz")["x"]
held_labels = np.array([1])
batches = [(images, held_labels)]
"""

TORCH_NAMES = """
import torch

model = torch.nn.Linear(4, 2)
"""
