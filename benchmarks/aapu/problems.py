"""The PU problems of the experiments."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from halfknown import hide_labels

from . import images
from .store import Store

N_KNOWN, N_ROWS = 1000, 10_000
FEATURES = {
    "MNIST": "mnist edges components",
    "Fashion-MNIST": "fashion edges components",
    "CIFAR-10": "cifar pretrained components",
}


@dataclass(frozen=True)
class Task:
    """A model sees `X`, `y` and `prior`. All training rows are the population, so they are U."""

    X: np.ndarray
    y: np.ndarray
    truth: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    @property
    def prior(self) -> float:
        return float(self.truth.mean())

    def with_more_labels(self, count: int, noise: float, seed: int) -> Self:
        """`count` more rows in P, of which the share `noise` are negatives."""
        rng, y, wrong = np.random.default_rng(seed), self.y.copy(), round(count * noise)
        for kind, size in (self.truth, count - wrong), (~self.truth, wrong):
            y[rng.permutation(np.flatnonzero(kind & (self.y == 0)))[:size]] = 1
        return replace(self, y=y)


@dataclass(frozen=True)
class Sources:
    data: Path
    fashion: Path
    store: Store

    def task(self, name: str, seed: int, n_rows: int | None = None, n_known: int = N_KNOWN) -> Task:
        """Known positives among the training images, or among `n_rows` of them."""
        X, positive = _load(self, name)
        n_train = len(X) - images.N_TEST
        rows = np.random.default_rng(seed).permutation(n_train)[:n_rows]
        y = hide_labels(positive[rows], n_known, random_state=seed)
        return Task(X[rows], y, positive[rows], X[n_train:], positive[n_train:])

    def few_known(self, name: str, seed: int, n_known: int, prior: float | None = None) -> Task:
        """10,000 training images. With a prior, they and the test rows are drawn to have it."""
        if prior is None:
            return self.task(name, seed, N_ROWS, n_known)
        X, positive = _load(self, name)
        rng, n_train = np.random.default_rng(seed), len(X) - images.N_TEST
        rows = rng.permutation(_with_share(rng.permutation(n_train), positive, prior))
        test = _with_share(np.arange(n_train, len(X)), positive, prior)
        y = hide_labels(positive[rows], n_known, random_state=seed)
        return Task(X[rows], y, positive[rows], X[test], positive[test])


def _with_share(rows: np.ndarray, positive: np.ndarray, prior: float) -> np.ndarray:
    """As many of the rows as can have this share of positives, and at most N_ROWS."""
    kinds = (prior, rows[positive[rows]]), (1 - prior, rows[~positive[rows]])
    size = min(N_ROWS, *(len(kind) / share for share, kind in kinds))
    return np.concatenate([kind[: round(share * size)] for share, kind in kinds])


@cache
def _load(sources: Sources, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The name is a set's, then each step that is applied to it, as in "mnist edges components"."""
    before, _, last = name.rpartition(" ")

    def make() -> tuple[np.ndarray, np.ndarray]:
        if not before:
            return getattr(images, last)(sources.fashion if last == "fashion" else sources.data)
        X, positive = _load(sources, before)
        if last == "pretrained":
            from .pretrained import features  # late, as it loads torch

            return features(X, sources.store), positive
        return getattr(images, last)(X), positive

    return sources.store.arrays(name.replace(" ", "-"), make)


def wave(x: np.ndarray) -> np.ndarray:
    return np.sin(2 * x)


def synthetic(seed: int) -> Task:
    """1,000 points in a rectangle, positive above a sine wave, and 50 of those known."""
    X = np.random.default_rng(seed).uniform([-np.pi, -2], [np.pi, 2], (11_000, 2))
    (X, X_test), (truth, y_test) = (np.split(a, [1000]) for a in (X, X[:, 1] > wave(X[:, 0])))
    return Task(X, hide_labels(truth, 50, random_state=seed), truth, X_test, y_test)


def overlapping(n_columns: int, seed: int) -> Task:
    """1,500 Gaussian rows, of which the positives lie a mere 0.6 higher in four columns."""
    rng = np.random.default_rng(seed)
    X, positive = rng.normal(size=(11_500, n_columns)), rng.random(11_500) < 0.4
    X[positive, :4] += 0.6
    (X, X_test), (truth, y_test) = (np.split(a, [1500]) for a in (X, positive))
    return Task(X, hide_labels(truth, 0.4, random_state=seed), truth, X_test, y_test)
