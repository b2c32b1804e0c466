"""Writes a grid of samples from a default unet's weights, as a short PyTorch script would.

Usage: sample.py WEIGHTS OUT.png COUNT STEPS, for 1x28x28 images of 10 classes.
"""

import sys

import torch
from PIL import Image
from safetensors.torch import load_file

from models import MODELS


@torch.no_grad()
def main(weights: str, out: str, count: int, steps: int) -> None:
    net = MODELS["unet"]((1, 28, 28), 10, 32)
    net.load_state_dict(load_file(weights))
    net = net.to(memory_format=torch.channels_last).eval()
    x, label = torch.randn(count, 1, 28, 28), torch.arange(count) % 10
    for step in range(steps):
        x += net(x, torch.full((count,), step / steps), label) / steps
    pixels = (x.clamp(-1, 1) * 127.5 + 127.5).byte()
    Image.fromarray(pixels.view(-1, 28).numpy()).save(out)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
