"""The image sets as arrays, and their features."""

import gzip
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.decomposition import PCA

N_TEST = 10_000
_COMPONENTS, _COMPONENT_ROWS = 64, 20_000
_DIRECTIONS, _CELL = 12, 4


class Images(NamedTuple):
    X: np.ndarray  # the training set, then the test set
    positive: np.ndarray


def mnist(data: Path) -> Images:
    """Even digits."""
    parts = np.load(data / "images" / "mnist.npz")
    pixels, digits = (np.concatenate([parts[f"{k}_train"], parts[f"{k}_test"]]) for k in "xy")
    return Images(pixels, digits % 2 == 0)


def fashion(folder: Path) -> Images:
    """T-shirts, pullovers, dresses, coats and shirts."""

    def read(kind: str, header: int) -> np.ndarray:
        files = (folder / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        return np.frombuffer(
            b"".join(gzip.decompress(f.read_bytes())[header:] for f in files), "u1"
        )

    classes = read("labels-idx1", 8)
    return Images(read("images-idx3", 16).reshape(-1, 28, 28), np.isin(classes, [0, 2, 3, 4, 6]))


def cifar(data: Path) -> Images:
    """Animals."""
    parts = [*(f"train_{part}" for part in range(1, 6)), "test"]
    table = pd.concat(pd.read_parquet(data / "images" / f"cifar10_{p}.parquet") for p in parts)
    pixels = np.stack([Image.open(io.BytesIO(image)).convert("RGB") for image in table["image"]])
    return Images(pixels, ~table["label"].isin([0, 1, 8, 9]).to_numpy())


def edges(pixels: np.ndarray) -> np.ndarray:
    """Of grey images: how strong the slope is in each direction, in overlapping cells."""
    places = np.arange(pixels.shape[1])
    centres = places[_CELL // 2 :: _CELL, None] - 0.5
    pool = np.maximum(1 - np.abs(places - centres) / (_CELL + 1), 0).astype(np.float32)
    directions = np.arange(_DIRECTIONS, dtype=np.float32)[:, None, None]
    rows = []
    for batch in np.array_split(pixels, len(pixels) // 500):
        framed = np.pad(batch.astype(np.float32), [(0, 0), (1, 1), (1, 1)])[:, None]
        down = framed[..., 2:, 1:-1] - framed[..., :-2, 1:-1]
        right = framed[..., 1:-1, 2:] - framed[..., 1:-1, :-2]
        gap = np.abs(np.arctan2(down, right) * (_DIRECTIONS / 2 / np.pi) % _DIRECTIONS - directions)
        votes = np.maximum(1 - np.minimum(gap, _DIRECTIONS - gap), 0) * np.hypot(down, right)
        cells = np.sqrt(pool @ votes @ pool.T).reshape(len(batch), -1)
        rows.append(cells / np.linalg.norm(cells, axis=1, keepdims=True))
    return np.vstack(rows)


def components(X: np.ndarray) -> np.ndarray:
    """The first principal components, as found in training rows."""
    flat = X.reshape(len(X), -1).astype(np.float32)
    solver = "covariance_eigh" if flat.shape[1] < 1000 else "randomized"
    fitted = PCA(_COMPONENTS, svd_solver=solver, random_state=0).fit(flat[:_COMPONENT_ROWS])
    return fitted.transform(flat)


def first_50(X: np.ndarray) -> np.ndarray:
    return X[:, :50]
