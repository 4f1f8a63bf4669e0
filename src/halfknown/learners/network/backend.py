"""Backends: a model with its optimiser and its data, as the training loop sees it."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.stored import a, by_name, count, stored
from halfknown.learners.network.mlp import Network, Workspace
from halfknown.learners.network.noise import Noise
from halfknown.learners.network.optimizers import (
    SOLVERS,
    Optimizer,
    add_scaled,
    averaging_rate,
    flush_to_zero,
)

Arrays: TypeAlias = dict[str, NDArray[Any]]
ScoreGradient: TypeAlias = Callable[[Floats], Floats]
_stack = partial(sparse.vstack, format="csr")


class Mixes(NamedTuple):
    """More rows for a batch, each a mix of two of its own, which are given by their places."""

    one: Ints
    other: Ints
    shares: Floats  # of the one


class Backend(Protocol):
    """A model with its optimiser and its data, which the loop knows by row number alone."""

    def step(self, rows: Ints, score_gradient: ScoreGradient, mixes: Mixes | None = None) -> None:
        """Score these rows and then any mixes, ask for the gradient by the scores, and step."""

    def scores(self) -> Floats:
        """The scores of all rows by `model`, shape (n_rows, n_outputs)."""

    def state(self) -> Any:
        """A copy of everything that steps change. The loop may only keep it and restore it."""

    def restore(self, state: Any) -> None: ...

    def model(self) -> Any:
        """What is kept for scoring new rows. With averaging, it has the averaged weights."""


@dataclass(frozen=True)
class BackendConfig:
    """The checked settings that a backend is built from."""

    n_outputs: int
    hidden_sizes: list[int]
    solver: str
    learning_rate: float
    alpha: float
    averaging: bool = False


Builder: TypeAlias = Callable[[BackendConfig, np.random.Generator], Backend]


@stored("module-weights", arrays=by_name(a(np.ndarray)), n_outputs=count, batch_size=count)
@dataclass(frozen=True)
class ModuleWeights:
    """What a model file holds of a torch backend's model, in a form that needs no torch."""

    arrays: Arrays  # the module's state_dict
    layers: tuple[str, ...]  # the classes of its innermost modules
    n_outputs: int
    batch_size: int


@dataclass
class NumpyBackend:
    X: Matrix
    network: Network
    optimizer: Optimizer
    alpha: float
    noise: Noise | None = None
    averaged: Network | None = None
    _batch: Matrix = None
    _space: Workspace | None = None

    @classmethod
    def build(
        cls, X: Matrix, config: BackendConfig, rng: np.random.Generator, noise: float = 0.0
    ) -> Self:
        network = Network.random((X.shape[1], *config.hidden_sizes, config.n_outputs), rng)
        X = np.ascontiguousarray(X) if isinstance(X, np.ndarray) else X
        optimizer = SOLVERS[config.solver][0](config.learning_rate)
        averaged = replace(network, theta=network.theta.copy()) if config.averaging else None
        return cls(
            X, network, optimizer, config.alpha, Noise(noise, rng) if noise else None, averaged
        )

    def step(self, rows: Ints, score_gradient: ScoreGradient, mixes: Mixes | None = None) -> None:
        network, X = self.network, self._gather(rows)
        dense = isinstance(X, np.ndarray)
        if self.noise is not None:
            self.noise.add(X if dense else X.data, self.optimizer.steps)
        if mixes is not None:
            shares, stack = mixes.shares[:, None], np.vstack if dense else _stack
            X = stack([X, X[mixes.one] * shares + X[mixes.other] * (1 - shares)])
        if self._space is None or not self._space.fits(network, X):
            self._space = Workspace(network, X)
        a = network.forward(X, self._space)
        delta = flush_to_zero(score_gradient(a[-1]))
        self.optimizer.step(network.theta, network.backward(a, delta, self.alpha, self._space))
        if self.averaged is not None:
            rate = averaging_rate(self.optimizer.steps)
            self.averaged.theta *= 1 - rate
            add_scaled(self.averaged.theta, rate, network.theta)

    def _gather(self, rows: Ints) -> Matrix:
        if isinstance(self._batch, np.ndarray) and len(self._batch) == len(rows):
            return self.X.take(rows, axis=0, out=self._batch, mode="clip")  # which needs no buffer
        self._batch = self.X[rows]
        return self._batch

    def scores(self) -> Floats:
        return self.model().scores(self.X)

    def state(self) -> Arrays:
        parts = {"theta": self.network.theta} | vars(self.optimizer)
        if self.averaged is not None:
            parts["averaged"] = self.averaged.theta
        return {name: np.array(part) for name, part in parts.items()}

    def restore(self, state: Arrays) -> None:
        parts: dict[str, Any] = {name: copy(a) if a.ndim else a.item() for name, a in state.items()}
        self.network = replace(self.network, theta=parts.pop("theta"))
        if self.averaged is not None:
            self.averaged = replace(self.averaged, theta=parts.pop("averaged"))
        vars(self.optimizer).update(parts)

    def model(self) -> Network:
        return self.averaged or self.network
