"""Real architectures as PyTorch modules, each with a way to make inputs for a batch."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torchvision
import transformers
from torch import Tensor, nn

from bench import networks
from bench.modules import UnrolledLstm

Inputs = Callable[[int], dict[str, Tensor]]


@dataclass
class Architecture:
    module: nn.Module
    inputs: Inputs


def noise(name: str, *sizes: int) -> Inputs:
    return lambda batch: {name: torch.randn(batch, *sizes)}


def padded_tokens(length: int) -> Inputs:
    def make(batch: int) -> dict[str, Tensor]:
        used = length - 3 * torch.arange(1, batch + 1).remainder(length // 4)
        mask = torch.arange(length) < used[:, None]
        return {"input_ids": torch.randint(1000, (batch, length)), "attention_mask": mask.long()}

    return make


def random_graph(nodes: int, edges: int, width: int) -> Inputs:
    def make(batch: int) -> dict[str, Tensor]:
        sources, targets = torch.randint(batch * nodes, (2, batch * edges))
        return {"x": torch.randn(batch * nodes, width), "sources": sources, "targets": targets}

    return make


def double_convolution(before: int, after: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (before, after):
        layers += [nn.Conv2d(channels, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """One level of a U-Net, which holds the levels below it."""

    def __init__(self, channels: int, width: int, depth: int) -> None:
        super().__init__()
        self.enter = double_convolution(channels, width)
        self.below = nn.Sequential(
            nn.MaxPool2d(2),
            UNet(width, 2 * width, depth - 1)
            if depth > 1
            else double_convolution(width, 2 * width),
            nn.ConvTranspose2d(2 * width, width, 2, stride=2),
        )
        self.leave = double_convolution(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        skip = self.enter(x)
        joined: Tensor = self.leave(torch.cat([skip, self.below(skip)], dim=1))
        return joined


def transformer(kind: str, config: str, **options: object) -> nn.Module:
    module: nn.Module = getattr(transformers, kind)(getattr(transformers, config)(**options))
    return module


def encoder_sizes(width: int, layers: int, heads: int) -> dict[str, int]:
    return {
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
    }


def minilm(length: int) -> Architecture:
    module = transformer("BertModel", "BertConfig", **encoder_sizes(384, 6, 12))
    return Architecture(module, padded_tokens(length))


def distilgpt2(length: int) -> Architecture:
    module = transformer("GPT2Model", "GPT2Config", n_layer=6, use_cache=False)
    return Architecture(module, padded_tokens(length))


BUILDERS: dict[str, Callable[[], Architecture]] = {
    "minilm": lambda: minilm(128),
    "minilm_short": lambda: minilm(16),
    "minilm_long": lambda: minilm(512),
    "distilgpt2": lambda: distilgpt2(64),
    "distilgpt2_short": lambda: distilgpt2(8),
    "distilgpt2_long": lambda: distilgpt2(512),
    # The exporter fails on T5's default attention.
    "t5_encoder": lambda: Architecture(
        transformer("T5EncoderModel", "T5Config", attn_implementation="eager"), padded_tokens(128)
    ),
    "llama_small": lambda: Architecture(
        transformer(
            "LlamaModel",
            "LlamaConfig",
            **encoder_sizes(576, 6, 9),
            num_key_value_heads=3,
            use_cache=False,
        ),
        padded_tokens(128),
    ),
    "vit_small": lambda: Architecture(
        transformer("ViTModel", "ViTConfig", **encoder_sizes(384, 12, 6)),
        noise("pixel_values", 3, 224, 224),
    ),
    "whisper_tiny_encoder": lambda: Architecture(
        transformer("WhisperModel", "WhisperConfig").get_submodule("encoder"),
        noise("input_features", 80, 3000),
    ),
    "wav2vec2": lambda: Architecture(
        transformer("Wav2Vec2Model", "Wav2Vec2Config", num_hidden_layers=4),
        noise("input_values", 16000),
    ),
    "lstm_cells": lambda: Architecture(
        UnrolledLstm(128), lambda batch: {"steps": torch.randn(50, 32 * batch, 128)}
    ),
    "unet": lambda: Architecture(
        nn.Sequential(UNet(3, 32, depth=4), nn.Conv2d(32, 2, 1)), noise("input", 3, 128, 128)
    ),
    "deeplabv3_mobilenet": lambda: Architecture(
        torchvision.models.get_model("deeplabv3_mobilenet_v3_large", weights_backbone=None),
        noise("x", 3, 256, 256),
    ),
    "inception_v3": lambda: Architecture(
        torchvision.models.get_model("inception_v3", aux_logits=False, init_weights=False),
        noise("x", 3, 299, 299),
    ),
    "r2plus1d_18": lambda: Architecture(
        torchvision.models.get_model("r2plus1d_18"), noise("x", 3, 8, 64, 64)
    ),
    "deberta": lambda: Architecture(
        transformer(
            "DebertaV2Model",
            "DebertaV2Config",
            **encoder_sizes(384, 4, 6),
            vocab_size=1000,
            relative_attention=True,
            position_buckets=256,
            pos_att_type=["p2c", "c2p"],
        ),
        padded_tokens(128),
    ),
    "segformer": lambda: Architecture(
        transformer("SegformerForSemanticSegmentation", "SegformerConfig", num_labels=19),
        noise("pixel_values", 3, 256, 256),
    ),
    "mobilevit": lambda: Architecture(
        transformer("MobileViTModel", "MobileViTConfig"), noise("pixel_values", 3, 256, 256)
    ),
    "conformer": lambda: Architecture(
        transformer(
            "Wav2Vec2BertModel",
            "Wav2Vec2BertConfig",
            **encoder_sizes(256, 4, 4),
            attn_implementation="eager",
        ),
        noise("input_features", 200, 160),
    ),
    "style_transfer": lambda: Architecture(networks.style_transfer(), noise("input", 3, 128, 128)),
    "srresnet": lambda: Architecture(networks.super_resolution(), noise("input", 3, 48, 48)),
    "diffusion_unet": lambda: Architecture(
        networks.Denoiser(4, [128, 256, 256]),
        lambda batch: noise("x", 4, 64, 64)(batch) | noise("time", 128)(batch),
    ),
    "crnn": lambda: Architecture(networks.TextRecogniser(), noise("x", 1, 32, 256)),
    "graphsage": lambda: Architecture(
        networks.GraphNetwork(128, 3), random_graph(2500, 20000, 128)
    ),
    "mlp_mixer": lambda: Architecture(networks.Mixer(384, 6), noise("x", 3, 224, 224)),
}


def build(name: str) -> Architecture:
    """One of BUILDERS, or any of torchvision's image classifiers."""
    if name in BUILDERS:
        return BUILDERS[name]()
    return Architecture(torchvision.models.get_model(name), noise("x", 3, 224, 224))
