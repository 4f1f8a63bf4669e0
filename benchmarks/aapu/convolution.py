"""CIFAR-10 from pixels: the networks, and an epoch's time against plain supervised training."""

import time
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from halfknown import NeuralPUClassifier

from .problems import Task

_TIMED_EPOCHS = 4
_ALPHA, _BATCH_SIZE = 1e-3, 256


@dataclass(frozen=True)
class Size:
    name: str
    n_rows: int
    layers: tuple[tuple[int, int], ...]  # the channels and stride of each 3 x 3 convolution
    pooling: int  # the side of the squares that are averaged before the output
    max_epochs: int
    selection_start: int

    def network(self, seed: int) -> nn.Module:
        torch.manual_seed(seed)
        layers, width, side = [_FromPixels()], 3, 32
        for channels, stride in self.layers:
            convolution = nn.Conv2d(width, channels, 3, stride, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(channels), nn.ReLU()]
            width, side = channels, side // stride
        n_features = width * (side // self.pooling) ** 2
        layers += [nn.AvgPool2d(self.pooling), nn.Flatten(), nn.Linear(n_features, 1)]
        return nn.Sequential(*layers).to(memory_format=torch.channels_last)

    def settings(self, seed: int) -> dict:
        return {
            "module": self.network(seed),
            "max_epochs": self.max_epochs,
            "selection_start": self.selection_start,
            "alpha": _ALPHA,
            "batch_size": _BATCH_SIZE,
        }


_NARROW = (16, 2), (32, 2), (64, 2)
_WIDE = (96, 1), (96, 1), (96, 2), (192, 1), (192, 1), (192, 2), (192, 1), (192, 1)
SMALL = Size("small", 10_000, _NARROW, pooling=1, max_epochs=20, selection_start=8)
FULL = Size("full", 50_000, _WIDE, pooling=8, max_epochs=100, selection_start=30)


class _FromPixels(nn.Module):
    """Channels first and values near zero. In training, half of the images are mirrored."""

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        if self.training:
            mirrored = torch.rand(len(pixels), 1, 1, 1, device=pixels.device) < 0.5
            pixels = torch.where(mirrored, pixels.flip(2), pixels)
        return (pixels.permute(0, 3, 1, 2) - 120) / 64


def epoch_seconds(size: Size, task: Task, seed: int) -> dict:
    """The estimator's epoch includes a pass that scores every row, for validation and for S."""
    settings = size.settings(seed) | {
        "method": "nnpu",
        "variant": "printed",
        "early_stopping": False,
    }

    def fit(epochs: int) -> float:
        model = NeuralPUClassifier(task.prior, random_state=seed, **settings)
        start = _clock()
        model.set_params(max_epochs=epochs).fit(task.X, task.y)
        return _clock() - start

    fit(1)  # to warm up
    return {
        "estimator": (fit(1 + _TIMED_EPOCHS) - fit(1)) / _TIMED_EPOCHS,
        "supervised": _supervised_epoch(size, task, seed),
    }


def _supervised_epoch(size: Size, task: Task, seed: int) -> float:
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    network = size.network(seed).to(device)
    optimizer = torch.optim.Adam(network.parameters(), weight_decay=2 * _ALPHA)
    X, y = torch.from_numpy(task.X), torch.from_numpy(task.truth).float()
    ends = []
    for _ in range(1 + _TIMED_EPOCHS):
        for rows in torch.randperm(len(X)).split(_BATCH_SIZE):
            scores = network(X[rows].to(device).float())[:, 0]
            nn.functional.binary_cross_entropy_with_logits(scores, y[rows].to(device)).backward()
            optimizer.step()
            optimizer.zero_grad()
        ends.append(_clock())
    return float(np.diff(ends).mean())


def _clock() -> float:
    """On a CPU, this process's own time, which other work on the machine hardly moves."""
    if not torch.accelerator.is_available():
        return time.process_time()
    torch.accelerator.synchronize()
    return time.perf_counter()
