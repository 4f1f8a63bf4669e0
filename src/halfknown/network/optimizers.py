"""Rules that turn a gradient into a step. Each changes `theta` in place."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from halfknown.problem.arrays import Floats


class Optimizer(Protocol):
    def step(self, theta: Floats, gradient: Floats) -> None: ...


class SGD:
    """theta -= learning_rate * gradient, as in aaPU's printed algorithm."""

    def __init__(self, learning_rate: float) -> None:
        self.learning_rate = learning_rate

    def step(self, theta: Floats, gradient: Floats) -> None:
        theta -= self.learning_rate * gradient


class Adam:
    """Kingma and Ba (2015), with their constants."""

    MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8

    def __init__(self, learning_rate: float) -> None:
        self.learning_rate = learning_rate
        self.steps = 0

    def step(self, theta: Floats, gradient: Floats) -> None:
        if not self.steps:
            self.mean, self.square = np.zeros_like(theta), np.zeros_like(theta)
        self.steps += 1
        self.mean += (1 - self.MEAN_DECAY) * (gradient - self.mean)
        self.square += (1 - self.SQUARE_DECAY) * (gradient * gradient - self.square)
        spread = np.sqrt(self.square / (1 - self.SQUARE_DECAY**self.steps)) + self.EPSILON
        theta -= self.learning_rate / (1 - self.MEAN_DECAY**self.steps) * self.mean / spread


# Each solver with the learning rate that "auto" stands for.
SOLVERS: dict[str, tuple[Callable[[float], Optimizer], float]] = {
    "adam": (Adam, 1e-3),
    "sgd": (SGD, 0.05),
}
