"""The names of the benchmark's models, and where their exports are kept."""

import os
import subprocess
import sys
from pathlib import Path

HEADLINE = (
    "resnet18",
    "resnet50",
    "mobilenet_v2",
    "minilm",
    "distilgpt2",
    "vit_small",
    "whisper_tiny_encoder",
    "lstm_cells",
)

# A name that ends in _opsetN goes through PyTorch's older, TorchScript exporter.
FAMILIES = (
    "efficientnet_b0",
    "mobilenet_v3_large",
    "convnext_tiny",
    "densenet121",
    "squeezenet1_1",
    "regnet_y_800mf",
    "resnext50_32x4d",
    "shufflenet_v2_x1_0",
    "swin_t",
    "unet",
    "deeplabv3_mobilenet",
    "t5_encoder",
    "llama_small",
    "wav2vec2",
    "inception_v3",
    "r2plus1d_18",
    "deberta",
    "segformer",
    "mobilevit",
    "conformer",
    "style_transfer",
    "srresnet",
    "diffusion_unet",
    "crnn",
    "graphsage",
    "mlp_mixer",
    "minilm_short",
    "minilm_long",
    "distilgpt2_short",
    "distilgpt2_long",
    "efficientnet_b0_opset14",
    "minilm_opset14",
    "vit_small_opset17",
)

# Trained models from Hugging Face, each with the module that fetches it.
HUB = {
    "piper": "bench.voices",
    "kokoro": "bench.voices",
    "whisper_encoder": "bench.trained",
    "whisper_decoder": "bench.trained",
    "t5_small_encoder": "bench.trained",
    "t5_small_decoder": "bench.trained",
    "detr": "bench.trained",
}

ALL = (*HEADLINE, *FAMILIES, *HUB)


def exported(name: str, batch: int) -> Path:
    """The folder that holds this model.onnx and its inputs.npz, which are made on first use. A
    trained model has one set of inputs, whatever the batch."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "plait-bench" / (name if name in HUB else f"{name}_b{batch}")
    if not (folder / "inputs.npz").exists():
        print(f"Exporting {name} to {folder}", file=sys.stderr)
        # In a process of its own, so that PyTorch's threads and memory are gone before any timing.
        words = [HUB[name], name] if name in HUB else ["bench.export", name, str(batch)]
        command = [sys.executable, "-m", *words, str(folder)]
        subprocess.run(command, cwd=Path(__file__).parent.parent, check=True)
    return folder
