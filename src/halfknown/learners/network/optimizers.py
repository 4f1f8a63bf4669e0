"""Rules that turn a gradient into a step. Each changes `theta` in place."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg.blas import daxpy, saxpy

from halfknown.core.arrays import Floats

# Unused weights decay towards zero for ever, and arithmetic on denormal numbers is very slow.
NEGLIGIBLE = 1e-15
_FLUSH_EVERY = 16  # steps, in which nothing falls from negligible to denormal
_CHUNK = 32_768  # numbers, so that all of Adam's passes over them find them in the cache


class Optimizer(ABC):
    def __init__(self, learning_rate: float) -> None:
        self.learning_rate = learning_rate
        self.steps = 0

    @abstractmethod
    def step(self, theta: Floats, gradient: Floats) -> None:
        """It may overwrite the gradient."""


class SGD(Optimizer):
    """theta -= learning_rate * gradient, as in aaPU's printed algorithm."""

    def step(self, theta: Floats, gradient: Floats) -> None:
        self.steps += 1
        add_scaled(theta, -self.learning_rate, gradient)
        if not self.steps % _FLUSH_EVERY:
            flush_to_zero(theta)


class Adam(Optimizer):
    """Adam, with the constants of its paper.

    The two moving averages are kept as decaying sums, and their factors folded into the step.

    References
    ----------
    Kingma and Ba (2015), "Adam: a method for stochastic optimization", ICLR.
    """

    MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8

    def step(self, theta: Floats, gradient: Floats) -> None:
        if not self.steps:
            self.sums, self.squares = np.zeros_like(theta), np.zeros_like(theta)
        self.steps += 1
        to_mean = (1 - self.MEAN_DECAY) / (1 - self.MEAN_DECAY**self.steps)
        to_spread = ((1 - self.SQUARE_DECAY) / (1 - self.SQUARE_DECAY**self.steps)) ** 0.5
        for start in range(0, len(theta), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            work, sums, squares = gradient[chunk], self.sums[chunk], self.squares[chunk]
            sums *= self.MEAN_DECAY
            sums += work
            squares *= self.SQUARE_DECAY
            squares += np.square(work, out=work)
            np.sqrt(squares, out=work)
            work += self.EPSILON / to_spread
            np.divide(sums, work, out=work)
            add_scaled(theta[chunk], -self.learning_rate * to_mean / to_spread, work)
        if not self.steps % _FLUSH_EVERY:
            flush_to_zero(theta)
            flush_to_zero(self.sums)
            flush_to_zero(self.squares, NEGLIGIBLE**2)


def averaging_rate(step: int) -> float:
    """How far the averaged weights move towards those after this step, counted from 1.

    The average then spans about the last tenth of the steps, however long the training is.

    References
    ----------
    Shamir and Zhang (2013), "Stochastic gradient descent for non-smooth optimization: convergence
    results and optimal averaging schemes", ICML.
    """
    return 9 / (step + 8)


def add_scaled(total: Floats, factor: float, vector: Floats) -> Floats:
    """total += factor * vector, in one pass. `total` is a contiguous vector."""
    return (saxpy if total.dtype == np.float32 else daxpy)(vector, total, a=factor)


def flush_to_zero(values: Floats, least: float = NEGLIGIBLE) -> Floats:
    """Set the values that are smaller in size than `least` to zero, in place."""
    values *= np.abs(values) >= least
    return values


# Each solver with the learning rate that "auto" stands for.
SOLVERS: dict[str, tuple[type[Optimizer], float]] = {"adam": (Adam, 1e-3), "sgd": (SGD, 0.05)}
