"""A feedforward network of ReLU layers and linear outputs, with its backpropagation.

docs/backpropagation.typ derives the gradient.

References
----------
Rumelhart, Hinton and Williams (1986), "Learning representations by back-propagating errors", Nature
323.

Glorot and Bengio (2010), "Understanding the difficulty of training deep feedforward neural
networks", AISTATS.

Sansone (2017), "Learning neural networks with few labels", course notes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from halfknown.core.arrays import Floats, Mask, Matrix
from halfknown.core.stored import count, floats, many, stored
from halfknown.learners.network.optimizers import add_scaled

_CACHE_LINE = 64  # bytes
BATCH_SIZE = 512  # so that a layer's output stays in the processor's cache


@stored(
    "network",
    sizes=many(count),
    theta=floats("N"),
    holds=lambda net: len(net.theta) == sum((m + 1) * n for m, n in pairwise(net.sizes)),
)
@dataclass
class Network:
    """a[0] = x, a[l+1] = max(0, a[l] W[l] + b[l]), and the last layer without the max.

    All weights and biases lie in the one vector `theta`, so that the penalty, an optimiser's
    step and a snapshot are each a single operation.
    """

    sizes: tuple[int, ...]  # inputs, each hidden layer, outputs
    theta: Floats

    @classmethod
    def random(cls, sizes: Sequence[int], rng: np.random.Generator) -> Self:
        """Glorot's uniform start, in float32."""
        count = sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))
        network = cls(tuple(sizes), np.zeros(count, dtype=np.float32))
        for W, _ in network.layers(network.theta):
            limit = np.sqrt(6 / sum(W.shape))
            W[:] = rng.uniform(-limit, limit, W.shape)
        return network

    def layers(self, vector: Floats) -> list[tuple[Floats, Floats]]:
        """Views of a vector shaped like `theta`, as each layer's (W, b)."""
        views, start = [], 0
        for n_in, n_out in pairwise(self.sizes):
            middle = start + n_in * n_out
            views.append((vector[start:middle].reshape(n_in, n_out), vector[middle:][:n_out]))
            start = middle + n_out
        return views

    def forward(self, X: Matrix, space: "Workspace | None" = None) -> list[Matrix]:
        """The input and every layer's output. The last holds the scores, shaped (n, K)."""
        space, a = space or Workspace(self, X), [X]
        for (W, b), z, zeros in zip(space.layers, space.outputs, space.zeros, strict=True):
            _product(a[-1], W, z)
            z += b
            a.append(z if zeros is None else np.maximum(z, zeros, out=z))
        return a

    def backward(
        self, a: list[Matrix], delta: Floats, alpha: float, space: "Workspace | None" = None
    ) -> Floats:
        """The gradient by `theta` of risk + alpha * |theta|^2.

        `a` comes from `forward`, and `delta` is the risk's gradient by the scores. Going down a
        layer, dW = a' delta, db = the sum of delta's rows, and delta becomes delta W', but zero
        where the ReLU was off (its slope at the kink is taken as 0).
        """
        space = space or Workspace(self, a[0])
        gradient, slots, deltas, on = space.for_backward
        delta = delta.astype(gradient.dtype, copy=False)
        for layer in reversed(range(len(slots))):
            (W, _), (dW, db) = space.layers[layer], slots[layer]
            _product(a[layer].T, delta, dW)
            np.dot(space.ones, delta, db)
            if layer:
                delta = _product(delta, W.T, deltas[layer - 1])
                delta *= np.greater(a[layer], 0, out=on[layer - 1])
        return add_scaled(gradient, 2 * alpha, self.theta)

    def scores(self, X: Matrix) -> Floats:
        """The scores alone, in batches, so that memory does not grow with the hidden layers."""
        batches, space = [], None
        for start in range(0, X.shape[0], BATCH_SIZE):
            rows = X[start : start + BATCH_SIZE]
            space = space if space and space.fits(self, rows) else Workspace(self, rows)
            batches.append(self.forward(rows, space)[-1].copy())
        return np.vstack(batches)

    def exact_scores(self, X: Matrix) -> Floats:
        """The scores in float64. In float32 their last digits depend on a row's neighbours."""
        return Network(self.sizes, self.theta.astype(np.float64)).scores(X)


class Workspace:
    """The arrays that passes over so many rows write to, so that a step allocates none."""

    def __init__(self, network: Network, X: Matrix) -> None:
        self.network, self.layers = network, network.layers(network.theta)
        self.ones = np.ones(X.shape[0], np.result_type(X.dtype, network.theta))
        self.outputs = [_aligned((X.shape[0], n), self.ones.dtype) for n in network.sizes[1:]]
        # NumPy takes a maximum with an array of zeros three times as fast as with the number.
        self.zeros = [*(_aligned(z.shape, z.dtype) for z in self.outputs[:-1]), None]

    def fits(self, network: Network, X: Matrix) -> bool:
        return network is self.network and X.shape[0] == len(self.ones)

    @cached_property
    def for_backward(self) -> tuple[Floats, list[tuple[Floats, Floats]], list[Floats], list[Mask]]:
        """The gradient, its layers, and each hidden layer's delta and neurons that are on."""
        gradient, hidden = np.empty(len(self.network.theta), self.ones.dtype), self.outputs[:-1]
        on = [np.empty(z.shape, dtype=bool) for z in hidden]
        deltas = [_aligned(z.shape, z.dtype) for z in hidden]
        return gradient, self.network.layers(gradient), deltas, on


def _aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Floats:
    """Zeros that start on a cache line, so that no vector instruction reads two."""
    size = math.prod(shape) * dtype.itemsize
    spare = np.zeros(size + _CACHE_LINE, dtype=np.uint8)
    return spare[-spare.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def _product(left: Matrix, right: Floats, out: Floats) -> Floats:
    if not isinstance(left, np.ndarray):
        out[:] = left @ right
        return out
    # matmul is slow for an outer product, and dot clears its output first.
    return np.dot(left, right, out) if len(right) == 1 else np.matmul(left, right, out)
