"""A feedforward network of ReLU layers and linear outputs, with its backpropagation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from halfknown.problem.arrays import Floats, Matrix

_ROWS_AT_ONCE = 8192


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

    def forward(self, X: Matrix) -> list[Matrix]:
        """The input and every layer's output. The last holds the scores, shaped (n, K)."""
        a = [X]
        for depth, (W, b) in enumerate(self.layers(self.theta), start=2):
            z = a[-1] @ W
            z += b
            a.append(z if depth == len(self.sizes) else np.maximum(z, 0, out=z))
        return a

    def backward(self, a: list[Matrix], delta: Floats, alpha: float) -> Floats:
        """The gradient by `theta` of risk + alpha * |theta|^2.

        `a` comes from `forward`, and `delta` is the risk's gradient by the scores. Going down a
        layer, dW = a' delta, db = the sum of delta's rows, and delta becomes delta W', but zero
        where the ReLU was off (its slope at the kink is taken as 0).
        """
        gradient = 2 * alpha * self.theta
        layers, slots = self.layers(self.theta), self.layers(gradient)
        for layer in reversed(range(len(layers))):
            (W, _), (dW, db) = layers[layer], slots[layer]
            dW += a[layer].T @ delta
            db += delta.sum(axis=0)
            if layer:
                delta = delta @ W.T
                delta *= a[layer] > 0
        return gradient

    def scores(self, X: Matrix) -> Floats:
        """The scores alone, in pieces, so that memory does not grow with the hidden layers."""
        starts = range(0, X.shape[0], _ROWS_AT_ONCE)
        return np.vstack([self.forward(X[at : at + _ROWS_AT_ONCE])[-1] for at in starts])

    def exact_scores(self, X: Matrix) -> Floats:
        """The scores in float64. In float32 their last digits depend on a row's neighbours."""
        return Network(self.sizes, self.theta.astype(np.float64)).scores(X)
