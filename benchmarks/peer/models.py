"""The velocity networks in PyTorch: the speed baseline and the numeric oracle.

Parameter names and layouts here are those of a run's model.safetensors.
Every network is called as net(x, t, label). With K classes, label K means "no class";
with classes=0, label is ignored.
"""

import math
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Sizes = tuple[int, ...]


class Unit(nn.Module):
    """Convolution, batch norm, exact (erf) GELU."""

    def __init__(self, conv: nn.Conv2d | nn.ConvTranspose2d) -> None:
        super().__init__()
        self.conv = conv
        self.norm = nn.BatchNorm2d(conv.out_channels)

    def forward(self, x: Tensor) -> Tensor:
        return F.gelu(self.norm(self.conv(x)))


class Stage(nn.Module):
    """Halves or doubles the resolution, then refines; each half has a learned shortcut."""

    def __init__(self, inputs: int, outputs: int, up: bool) -> None:
        super().__init__()
        if up:
            self.resample = Unit(nn.ConvTranspose2d(inputs, outputs, 4, 2, 1))
            self.shortcut = nn.ConvTranspose2d(inputs, outputs, 4, 2, 1)
        else:
            self.resample = Unit(nn.Conv2d(inputs, outputs, 3, 2, 1))
            self.shortcut = nn.Conv2d(inputs, outputs, 1, 2)
        self.first = Unit(nn.Conv2d(outputs, outputs, 3, 1, 1))
        self.second = Unit(nn.Conv2d(outputs, outputs, 3, 1, 1))
        self.bypass = nn.Conv2d(outputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        h = self.resample(x)
        return self.second(self.first(h)) + self.bypass(h) + self.shortcut(x)


class Embed(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, outputs)
        self.second = nn.Linear(outputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(F.gelu(self.first(x)))[:, :, None, None]


class Modulation(nn.Module):
    """Scales each channel by the class and shifts it by the time."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.classes = classes
        self.time = Embed(1, channels)
        if classes:
            self.label = Embed(classes, channels)

    def forward(self, h: Tensor, t: Tensor, label: Tensor) -> Tensor:
        if self.classes:
            h = h * self.label(one_hot(label, self.classes, t.dtype))
        return h + self.time(t[:, None])


class ClassicUNet(nn.Module):
    """`--model classic`. At width 64, 1x28x28, 10 classes: 2,379,905 parameters."""

    def __init__(self, shape: Sizes = (1, 28, 28), classes: int = 10, width: int = 64) -> None:
        super().__init__()
        channels, bottom = shape[0], (shape[1] // 4, shape[2] // 4)
        self.stem = Unit(nn.Conv2d(channels, width, 3, 1, 1))
        self.down1 = Stage(width, width, up=False)
        self.down2 = Stage(width, 2 * width, up=False)
        self.expand = Unit(nn.ConvTranspose2d(2 * width, 2 * width, bottom, bottom))
        self.modulate1 = Modulation(2 * width, classes)
        self.up1 = Stage(4 * width, width, up=True)
        self.modulate2 = Modulation(width, classes)
        self.up2 = Stage(2 * width, width, up=True)
        self.merge = Unit(nn.Conv2d(2 * width, width, 3, 1, 1))
        self.head = nn.Conv2d(width, channels, 3, 1, 1)

    def forward(self, x: Tensor, t: Tensor, label: Tensor) -> Tensor:
        full = self.stem(x)
        half = self.down1(full)
        quarter = self.down2(half)
        h = self.expand(F.gelu(quarter.mean((2, 3), keepdim=True)))
        h = self.up1(torch.cat([self.modulate1(h, t, label), quarter], 1))
        h = self.up2(torch.cat([self.modulate2(h, t, label), half], 1))
        return self.head(self.merge(torch.cat([h, full], 1)))


def group_norm(channels: int) -> nn.GroupNorm:
    return nn.GroupNorm(math.gcd(32, channels), channels)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, embedding: int) -> None:
        super().__init__()
        self.norm1 = group_norm(inputs)
        self.conv1 = nn.Conv2d(inputs, outputs, 3, 1, 1)
        self.condition = nn.Linear(embedding, outputs)
        self.norm2 = group_norm(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1)
        self.shortcut = nn.Conv2d(inputs, outputs, 1) if inputs != outputs else nn.Identity()

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        h = self.conv1(F.silu(self.norm1(x))) + self.condition(embedding)[:, :, None, None]
        return self.shortcut(x) + self.conv2(F.silu(self.norm2(h)))


class Attention(nn.Module):
    """Self-attention over pixels; heads are 64 channels wide where 64 divides the width."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.heads = channels // 64 if channels % 64 == 0 else 1
        self.norm = group_norm(channels)
        self.qkv = nn.Linear(channels, 3 * channels)
        self.out = nn.Linear(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.norm(x).flatten(2).transpose(1, 2)
        q, k, v = self.qkv(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        return x + self.out(mixed).transpose(1, 2).reshape(x.shape)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, embedding: int, attend: bool) -> None:
        super().__init__()
        self.residual = Residual(inputs, outputs, embedding)
        self.attention = Attention(outputs) if attend else nn.Identity()

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        return self.attention(self.residual(x, embedding))


class UNet(nn.Module):
    """`--model unet`: the group-norm residual UNet of the diffusion literature.

    `attention` lists the levels (0 is full resolution) that attend; the middle always does.
    """

    def __init__(
        self,
        shape: Sizes = (1, 28, 28),
        classes: int = 10,
        width: int = 32,
        multipliers: Sizes = (1, 2, 2),
        blocks: int = 1,
        attention: Sizes = (),
    ) -> None:
        super().__init__()
        self.width, self.classes, self.blocks = width, classes, blocks
        size = 4 * width
        self.time1, self.time2 = nn.Linear(width, size), nn.Linear(size, size)
        if classes:
            self.label = nn.Embedding(classes + 1, size)
        self.stem = nn.Conv2d(shape[0], width, 3, 1, 1)
        self.encoder, self.down, self.decoder, self.up = (nn.ModuleList() for _ in range(4))
        skips = [width]
        for level, multiplier in enumerate(multipliers):
            if level:
                self.down.append(nn.Conv2d(skips[-1], skips[-1], 3, 2, 1))
                skips.append(skips[-1])
            for _ in range(blocks):
                self.encoder.append(Block(skips[-1], width * multiplier, size, level in attention))
                skips.append(width * multiplier)
        now = skips[-1]
        self.middle = nn.ModuleList(Block(now, now, size, attend) for attend in (True, False))
        for level, multiplier in reversed(list(enumerate(multipliers))):
            for _ in range(blocks + 1):
                inputs, now = now + skips.pop(), width * multiplier
                self.decoder.append(Block(inputs, now, size, level in attention))
            if level:
                self.up.append(nn.Conv2d(now, now, 3, 1, 1))
        self.norm = group_norm(now)
        self.head = nn.Conv2d(now, shape[0], 3, 1, 1)

    def forward(self, x: Tensor, t: Tensor, label: Tensor) -> Tensor:
        half = self.width // 2
        steps = torch.arange(half, device=t.device, dtype=t.dtype)
        angle = 1000 * t[:, None] * 10000 ** (-steps / half)
        embedding = self.time2(F.silu(self.time1(torch.cat([angle.cos(), angle.sin()], 1))))
        embedding = F.silu(embedding + self.label(label) if self.classes else embedding)
        skips = [self.stem(x)]
        for index, block in enumerate(self.encoder):
            if index and index % self.blocks == 0:
                skips.append(self.down[index // self.blocks - 1](skips[-1]))
            skips.append(block(skips[-1], embedding))
        h = skips[-1]
        for block in self.middle:
            h = block(h, embedding)
        for index, block in enumerate(self.decoder):
            if index and index % (self.blocks + 1) == 0:
                enlarged = F.interpolate(h, size=skips[-1].shape[2:])
                h = self.up[index // (self.blocks + 1) - 1](enlarged)
            h = block(torch.cat([h, skips.pop()], 1), embedding)
        return self.head(F.silu(self.norm(h)))


class Mlp(nn.Module):
    """`--model mlp`: [x, t, one-hot label] through `depth` hidden SiLU layers."""

    def __init__(
        self, shape: Sizes = (2,), classes: int = 0, width: int = 128, depth: int = 3
    ) -> None:
        super().__init__()
        self.classes = classes
        sizes = [shape[0] + 1 + classes] + [width] * depth
        self.hidden = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(sizes))
        self.head = nn.Linear(width, shape[0])

    def forward(self, x: Tensor, t: Tensor, label: Tensor) -> Tensor:
        parts = [x, t[:, None]] + ([one_hot(label, self.classes, x.dtype)] if self.classes else [])
        h = torch.cat(parts, 1)
        for layer in self.hidden:
            h = F.silu(layer(h))
        return self.head(h)


def one_hot(label: Tensor, classes: int, dtype: torch.dtype) -> Tensor:
    """All zeros for the "no class" label."""
    return (label[:, None] == torch.arange(classes, device=label.device)).to(dtype)


MODELS = {"classic": ClassicUNet, "unet": UNet, "mlp": Mlp}
