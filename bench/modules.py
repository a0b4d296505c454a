"""Architectures that need nothing but PyTorch."""

import torch
from torch import Tensor, nn


class UnrolledLstm(nn.Module):
    """An LSTM as plain arithmetic, which exports as a thousand small operators."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_input = nn.Linear(width, 4 * width)
        self.from_state = nn.Linear(width, 4 * width)

    def forward(self, steps: Tensor) -> Tensor:
        hidden = cell = steps.new_zeros(steps.shape[1:])
        for step in steps:
            gates = self.from_input(step) + self.from_state(hidden)
            admit, keep, candidate, reveal = gates.chunk(4, dim=-1)
            cell = torch.sigmoid(keep) * cell + torch.sigmoid(admit) * torch.tanh(candidate)
            hidden = torch.sigmoid(reveal) * torch.tanh(cell)
        return hidden


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.join = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        heads = [
            each(x).unflatten(-1, (self.heads, -1)).transpose(1, 2) for each in self.projections
        ]
        attended = nn.functional.scaled_dot_product_attention(*heads, attn_mask=mask)
        x = self.norms[0](x + self.join(attended.transpose(1, 2).flatten(2)))
        result: Tensor = self.norms[1](x + self.feed(x))
        return result


class Encoder(nn.Module):
    """BERT, without its pooler."""

    def __init__(self, width: int, layers: int, heads: int) -> None:
        super().__init__()
        self.words = nn.Embedding(30522, width)
        self.positions = nn.Parameter(torch.randn(512, width))
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(EncoderLayer(width, heads) for _ in range(layers))

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        x: Tensor = self.norm(self.words(input_ids) + self.positions[: input_ids.shape[1]])
        mask = attention_mask.bool()[:, None, None]
        for layer in self.layers:
            x = layer(x, mask)
        return x
