"""Where the training loop gets its scores from."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from halfknown.network.mlp import Network
from halfknown.network.optimizers import Optimizer
from halfknown.problem.arrays import Floats, Ints, Matrix

# Unused weights decay towards zero for ever, and arithmetic on denormal numbers is very slow.
_NEGLIGIBLE = 1e-15


class Backend(Protocol):
    """A model with its optimiser and its data, which the loop knows by row number alone."""

    def step(self, rows: Ints, score_gradient: Callable[[Any], Any]) -> None:
        """Score these rows, ask for the gradient by their scores, and take one step."""

    def scores(self) -> Floats:
        """The scores of all rows."""

    def state(self) -> Any:
        """A copy of everything that steps change."""

    def restore(self, state: Any) -> None: ...


@dataclass
class NumpyBackend:
    X: Matrix
    network: Network
    optimizer: Optimizer
    alpha: float

    def step(self, rows: Ints, score_gradient: Callable[[Floats], Floats]) -> None:
        theta = self.network.theta
        a = self.network.forward(self.X[rows])
        self.optimizer.step(theta, self.network.backward(a, score_gradient(a[-1]), self.alpha))
        theta[np.abs(theta) < _NEGLIGIBLE] = 0

    def scores(self) -> Floats:
        return self.network.scores(self.X)

    def state(self) -> tuple[Network, Optimizer]:
        return deepcopy((self.network, self.optimizer))

    def restore(self, state: tuple[Network, Optimizer]) -> None:
        self.network, self.optimizer = deepcopy(state)
