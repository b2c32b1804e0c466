"""Writes what PyTorch computes in float64, for the parity tests to compare against.

The small cases live in nn/src/test/resources/parity. With --full-size, the networks are as wide as
users have them; point the tests at that directory with -Dparity.fixtures=DIRECTORY.
"""

import argparse
import copy
import json
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn

from models import MODELS, Sizes

STEPS, LEARNING_RATE, WEIGHT_DECAY, CLIP = 10, 1e-3, 0.5, 0.25


class Case(NamedTuple):
    model: str
    shape: Sizes
    classes: int
    width: int
    batch: int
    structure: tuple[Sizes, int, Sizes] | tuple[()] = ()  # multipliers, blocks, attention


SMALL: dict[str, Case] = {
    "classic-conditional": Case("classic", (2, 8, 12), 3, 3, 5),
    "classic-time-only": Case("classic", (1, 8, 8), 0, 2, 4),
    "mlp-conditional": Case("mlp", (3,), 4, 19, 7),
    "mlp-time-only": Case("mlp", (2,), 0, 8, 5),
    "unet-conditional": Case("unet", (2, 7, 9), 3, 4, 3, ((1, 2, 1), 1, (0,))),
    "unet-time-only": Case("unet", (1, 6, 4), 0, 6, 2, ((1,), 2, ())),
}
FULL_SIZE: dict[str, Case] = {
    "classic-conditional": Case("classic", (1, 28, 28), 10, 64, 16),
    "classic-time-only": Case("classic", (3, 32, 20), 0, 40, 9),
    "mlp-conditional": Case("mlp", (784,), 10, 512, 100),
    "mlp-time-only": Case("mlp", (2,), 0, 128, 256),
    "unet-conditional": Case("unet", (1, 28, 28), 10, 32, 16, ((1, 2, 2), 1, ())),
    "unet-time-only": Case("unet", (3, 27, 30), 0, 64, 5, ((1, 2, 2, 2), 2, (1,))),
}


def loss(net: nn.Module, batch: dict[str, Tensor]) -> Tensor:
    return F.mse_loss(net(batch["x"], batch["time"], batch["label"]), batch["target"])


def losses(net: nn.Module, batch: dict[str, Tensor], decay: float, clip: float) -> Tensor:
    net = copy.deepcopy(net)
    optimizer = torch.optim.AdamW(net.parameters(), LEARNING_RATE, weight_decay=decay)
    values = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        value = loss(net, batch)
        value.backward()
        nn.utils.clip_grad_norm_(net.parameters(), clip)
        optimizer.step()
        values.append(value.detach())
    return torch.stack(values)


def fixture(case: Case) -> dict[str, Tensor]:
    model, shape, classes, width, size, structure = case
    net = MODELS[model](shape, classes, width, *structure)
    for layer in net.modules():
        if isinstance(layer, nn.GroupNorm):
            nn.init.uniform_(layer.weight, 0.5, 1.5)
            nn.init.uniform_(layer.bias, -0.5, 0.5)
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
            for tensor in (layer.weight, layer.running_var):
                nn.init.uniform_(tensor, 0.5, 1.5)
            for tensor in (layer.bias, layer.running_mean):
                nn.init.uniform_(tensor, -0.5, 0.5)
            layer.num_batches_tracked.fill_(2)
    # Drawn in float32 and then widened, so both sides start from exactly the same numbers.
    net.double()
    batch = {
        "x": torch.randn(size, *shape).double(),
        "target": torch.randn(size, *shape).double(),
        "time": torch.rand(size).double(),
        "label": torch.arange(size) % (classes + 1),
    }
    result = batch | {f"weights/{name}": t.clone() for name, t in net.state_dict().items()}
    result["adam"] = losses(net, batch, 0, float("inf"))
    result["adamw-clipped"] = losses(net, batch, WEIGHT_DECAY, CLIP)
    inputs = batch["x"].requires_grad_(), batch["time"], batch["label"]
    result["inference"] = net.eval()(*inputs)
    result["training"] = net.train()(*inputs)
    F.mse_loss(result["training"], batch["target"]).backward()
    result["x-gradient"] = batch["x"].grad
    result |= {f"gradients/{name}": t.grad for name, t in net.named_parameters()}
    result |= {f"statistics/{name}": t for name, t in net.named_buffers()}
    return {
        name: (t.detach().float() if t.is_floating_point() else t).contiguous()
        for name, t in result.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--full-size", action="store_true")
    args = parser.parse_args()
    args.directory.mkdir(parents=True, exist_ok=True)
    for name, case in (FULL_SIZE if args.full_size else SMALL).items():
        torch.manual_seed(0)
        metadata = {field: json.dumps(value) for field, value in case._asdict().items()}
        save_file(fixture(case), args.directory / f"{name}.safetensors", metadata)


if __name__ == "__main__":
    main()
