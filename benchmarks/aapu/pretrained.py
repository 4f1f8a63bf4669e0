"""Features of small images from pretrained models, at sizes that a CPU can afford."""

from functools import partial

import numpy as np
import torch
from transformers import AutoModel

from .images import N_TEST
from .store import Store

_SIDES = {"facebook/dinov2-small": 84, "microsoft/resnet-18": 96}  # in pixels
_MEANS, _SPREADS = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])  # ImageNet's
_KEPT_AT_ONCE, _BATCH = 10_000, 40


def features(pixels: np.ndarray, store: Store) -> np.ndarray:
    """The vectors of two small models side by side, each with the same total variance."""

    def of_model(name: str) -> np.ndarray:
        return np.vstack(
            [
                store.arrays(f"{name}-{at}", partial(_vectors, name, pixels[at:][:_KEPT_AT_ONCE]))[
                    0
                ]
                for at in range(0, len(pixels), _KEPT_AT_ONCE)
            ]
        )

    parts = map(of_model, _SIDES)
    return np.hstack([part / np.sqrt(part[:-N_TEST].var(axis=0).sum()) for part in parts])


@torch.inference_mode()
def _vectors(name: str, pixels: np.ndarray) -> tuple[np.ndarray]:
    model, parts = AutoModel.from_pretrained(name, use_safetensors=True).eval(), []
    for batch in torch.from_numpy(pixels).split(_BATCH):
        images = ((batch / 255 - _MEANS) / _SPREADS).permute(0, 3, 1, 2)
        scaled = torch.nn.functional.interpolate(images, _SIDES[name], mode="bicubic")
        parts.append(model(pixel_values=scaled).pooler_output.flatten(1))
    return (torch.nn.functional.normalize(torch.cat(parts)).numpy(),)
