"""What changes a module's training batches at random: noise for vectors, and shifts for images."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from halfknown.core.arrays import Ints
from halfknown.core.errors import InputError
from halfknown.core.settings import is_auto
from halfknown.learners.network.noise import MAX_POSITIVES, usual_noise
from halfknown.torch.devices import CPU, seeded, to_numpy
from halfknown.torch.inputs import Batch, Inputs, is_codes

_CHANNELS, _LEAST_SIDE = (1, 3), 16  # of what is taken for an image
_SEEN = 32  # images
_SHIFT = 1 / 16  # of a side
_MEASURED = 2**22  # numbers, from which the columns' spreads are taken


@dataclass(frozen=True)
class Augmentation:
    steps: tuple[Callable[[Tensor], Tensor], ...] = ()

    @classmethod
    def choose(cls, inputs: Inputs, known: Ints, noise: Any, augment: Any) -> Self:
        """`known` is the rows of the known positives. Named inputs and codes are left alone."""
        with seeded(0, CPU):
            first = inputs.take(known[:1]).get(None)
            steps = [augment] if callable(augment) else []
            if first is not None and not is_codes(first):
                if (
                    is_auto(augment)
                    and _image_axes(first)
                    and _is_smooth(inputs.take(known[:_SEEN])[None])
                ):
                    steps.append(shifted)
                if first.ndim == 2 if is_auto(noise) else noise:
                    steps.append(_Noise.measure(inputs, known, noise, first.numel()))
            elif (steps and first is None) or (noise and not is_auto(noise)):
                raise InputError(
                    "augment is for an X without named parts, and noise for floats or pixels; "
                    "leave them out, and change the rows in your Dataset or in the module."
                )
        return cls(tuple(steps))

    def __call__(self, batch: Batch) -> Batch:
        for step in self.steps:
            changed = step(batch[None])
            if not isinstance(changed, Tensor) or changed.shape[:1] != batch[None].shape[:1]:
                raise InputError(
                    "augment returned something other than a tensor with one item for each row; "
                    "give a function from a batch to the changed batch."
                )
            batch = {None: changed}
        return batch


def _image_axes(batch: Tensor) -> tuple[int, int] | None:
    """Those of height and width, with the channels before or after them."""
    if batch.ndim == 4:
        for channels, axes in (1, (2, 3)), (3, (1, 2)):
            sides = [batch.shape[axis] for axis in axes]
            if batch.shape[channels] in _CHANNELS and min(sides) >= _LEAST_SIDE:
                return axes
    return None


def _is_smooth(batch: Tensor) -> bool:
    """Whether neighbours vary together, as pixels do. On a board or a grid, a shift does harm."""
    varying = batch.double() - batch.double().mean(dim=0)
    steps = [varying.diff(dim=axis).square().mean() for axis in _image_axes(batch) or ()]
    return all(step < varying.square().mean() for step in steps)  # a correlation above a half


def shifted(images: Tensor) -> Tensor:
    """Move each image by itself, and repeat its edge into the gap. A mirror would spoil writing."""
    for axis in _image_axes(images) or ():
        side = images.shape[axis]
        reach = round(_SHIFT * side)
        moves = torch.randint(-reach, reach + 1, (len(images), 1))
        sources = (torch.arange(side) + moves).clamp(0, side - 1).to(images.device)
        shape = [len(images), *(side if each == axis else 1 for each in (1, 2, 3))]
        images = images.gather(axis, sources.view(shape).expand_as(images))
    return images


@dataclass(frozen=True)
class _Noise:
    """The module gets X unscaled, so each column's noise goes by that column's spread."""

    deviations: Tensor
    lows: Tensor
    highs: Tensor

    @classmethod
    def measure(cls, inputs: Inputs, known: Ints, noise: Any, width: int) -> Self:
        def some(rows: Ints) -> Tensor:
            most = min(MAX_POSITIVES, _MEASURED // width + 2)
            return inputs.take(rows[:: len(rows) // most + 1])[None].cpu().double()

        rows = some(np.arange(inputs.n_rows))
        spreads = rows.std(dim=0)
        if is_auto(noise):
            spreads *= (rows != rows.round()).any(dim=0)  # whole numbers may be a module's codes
            noise = usual_noise(to_numpy((some(known) / spreads)[:, spreads > 0]))
        return cls(float(noise) * spreads, rows.amin(dim=0), rows.amax(dim=0))

    def __call__(self, rows: Tensor) -> Tensor:
        """Noise takes no value out of its column's range, where the module may be undefined."""
        rows = rows if rows.is_floating_point() else rows.float()
        deviations, lows, highs = (a.to(rows) for a in (self.deviations, self.lows, self.highs))
        noisy = rows + deviations * torch.randn_like(rows)
        return noisy.clamp(lows.minimum(rows), highs.maximum(rows))
