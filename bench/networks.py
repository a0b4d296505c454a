"""Families that torchvision and transformers lack, built as their papers describe them."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        summed: Tensor = x + super().forward(x)
        return summed


def style_transfer() -> nn.Module:
    """Johnson's network: mirrored padding, instance norms and upsampling."""

    def layer(before: int, after: int, size: int, stride: int = 1) -> list[nn.Module]:
        convolution = nn.Conv2d(before, after, size, stride, size // 2, padding_mode="reflect")
        return [convolution, nn.InstanceNorm2d(after, affine=True), nn.ReLU()]

    def doubling(before: int, after: int) -> list[nn.Module]:
        return [nn.Upsample(scale_factor=2), *layer(before, after, 3)]

    down = [*layer(3, 32, 9), *layer(32, 64, 3, 2), *layer(64, 128, 3, 2)]
    middle = [Residual(*layer(128, 128, 3), *layer(128, 128, 3)[:2]) for _ in range(5)]
    return nn.Sequential(*down, *middle, *doubling(128, 64), *doubling(64, 32), layer(32, 3, 9)[0])


def super_resolution() -> nn.Module:
    """SRResNet, half as deep: PReLU and pixel shuffles."""

    def same(before: int, after: int, size: int = 3) -> nn.Module:
        return nn.Conv2d(before, after, size, padding="same")

    blocks = [Residual(same(64, 64), nn.PReLU(64), same(64, 64)) for _ in range(8)]
    doublings = [nn.Sequential(same(64, 256), nn.PixelShuffle(2), nn.PReLU()) for _ in range(2)]
    return nn.Sequential(same(3, 64, 9), nn.PReLU(), Residual(*blocks), *doublings, same(64, 3, 9))


class DenoisingBlock(nn.Module):
    """Two convolutions behind group norms, and attention over the pixels."""

    def __init__(self, before: int, width: int, attends: bool) -> None:
        super().__init__()
        self.halves = nn.ModuleList(
            nn.Sequential(nn.GroupNorm(32, each), nn.SiLU(), nn.Conv2d(each, width, 3, padding=1))
            for each in (before, width)
        )
        self.time = nn.Linear(128, width)
        self.skip = nn.Conv2d(before, width, 1) if before != width else nn.Identity()
        self.norm = nn.GroupNorm(32, width)
        self.attention = nn.MultiheadAttention(width, 4, batch_first=True) if attends else None

    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        x = self.skip(x) + self.halves[1](self.halves[0](x) + self.time(time)[..., None, None])
        if self.attention:
            pixels = self.norm(x).flatten(2).mT
            x = x + self.attention(pixels, pixels, pixels, need_weights=False)[0].mT.view_as(x)
        return x


class Denoiser(nn.Module):
    """One level of a diffusion model's U-Net, which holds the levels below it."""

    def __init__(self, before: int, widths: list[int]) -> None:
        super().__init__()
        width, *deeper = widths
        self.enter = nn.Conv2d(before, width, 3, stride=2, padding=1)
        self.down = DenoisingBlock(width, width, attends=len(deeper) < 2)
        self.below = Denoiser(width, deeper) if deeper else None
        self.up = DenoisingBlock(2 * width, width, attends=len(deeper) < 2)
        self.leave = nn.Conv2d(width, before, 3, padding=1)

    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        x = self.down(self.enter(x), time)
        x = self.up(torch.cat([x, self.below(x, time) if self.below else x], dim=1), time)
        doubled: Tensor = self.leave(functional.interpolate(x, scale_factor=2))
        return doubled


class TextRecogniser(nn.Module):
    """CRNN: convolutions that flatten a line of text, and two bidirectional LSTMs along it."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after, pool in (1, 64, 2), (64, 128, 2), (128, 256, 1), (256, 256, 1):
            layers += [nn.Conv2d(before, after, 3, padding=1), nn.ReLU(), nn.MaxPool2d((2, pool))]
        self.features = nn.Sequential(*layers, nn.Conv2d(256, 256, (2, 1)))
        self.sequence = nn.LSTM(256, 256, num_layers=2, bidirectional=True)
        self.letters = nn.Linear(512, 97)

    def forward(self, x: Tensor) -> Tensor:
        columns = self.features(x).squeeze(2).permute(2, 0, 1)
        return functional.log_softmax(self.letters(self.sequence(columns)[0]), dim=-1)


class GraphNetwork(nn.Module):
    """GraphSAGE: each node takes the mean of its neighbours, by a gather and a scatter."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(layers))

    def forward(self, x: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
        degrees = x.new_zeros(len(x)).scatter_add(0, targets, x.new_ones(len(targets)))
        for layer in self.layers:
            messages = x[sources]
            sums = torch.zeros_like(x).scatter_add(
                0, targets[:, None].expand_as(messages), messages
            )
            joined = torch.cat([x, sums / degrees.clamp(min=1)[:, None]], dim=1)
            x = functional.normalize(layer(joined).relu())
        return x


class Mixer(nn.Module):
    """MLP-Mixer, whose products run along the patches and the channels in turn."""

    def __init__(self, width: int, layers: int, patches: int = 196) -> None:
        super().__init__()

        def feed(size: int, hidden: int) -> nn.Module:
            return nn.Sequential(nn.Linear(size, hidden), nn.GELU(), nn.Linear(hidden, size))

        self.embed = nn.Conv2d(3, width, 16, stride=16)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(layers))
        self.across = nn.ModuleList(feed(patches, width // 2) for _ in range(layers))
        self.within = nn.ModuleList(
            Residual(nn.LayerNorm(width), feed(width, 4 * width)) for _ in range(layers)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.embed(x).flatten(2).mT
        for norm, across, within in zip(self.norms, self.across, self.within, strict=True):
            x = within(x + across(norm(x).mT).mT)
        return x.mean(dim=1)
