"""A figure with its interval."""

from typing import Any, NamedTuple

import numpy as np

from halfknown.core.arrays import Floats
from halfknown.core.stored import number, stored

LEVELS = (0.05, 0.95)


@stored("estimate", estimate=number, low=number, high=number)
class Estimate(NamedTuple):
    """A figure with its 90% interval. `float()` of it is the figure.

    Along a curve, each of the three parts is an array.

    Attributes
    ----------
    estimate : float
        The best single value.
    low, high : float
        The ends of the interval, which should hold the truth nine times in ten.

    Examples
    --------
    >>> from halfknown import Estimate
    >>> precision = Estimate(0.8, low=0.7, high=0.88)
    >>> float(precision), precision.low
    (0.8, 0.7)
    """

    estimate: Any
    low: Any
    high: Any

    def __float__(self) -> float:
        return float(self.estimate)


def in_whole_rows(count: Estimate) -> Estimate:
    return Estimate(*(round(part) for part in count))


def the_rest(n_rows: Any, count: Estimate) -> Estimate:
    """Such as the false alarms, from the true finds among so many rows."""
    return Estimate(n_rows - count.estimate, n_rows - count.high, n_rows - count.low)


def written(number: float, digits: int = 15) -> str:
    """As people write it: with no exponent, unless it would take a long row of zeros."""
    if number and not 1e-12 <= abs(number) < 1e21:
        return f"{number:.{digits}g}"
    digits = max(digits, len(str(int(abs(number)))))  # the whole part is never rounded
    return np.format_float_positional(number, digits, fractional=False, trim="-")


def from_draws(draws: Floats) -> Estimate:
    """Summarise draws along the first axis. Draw 0 is the estimate; the rest give its interval."""
    low, high = np.quantile(draws[1:], LEVELS, axis=0)
    parts = draws[0], np.minimum(low, draws[0]), np.maximum(high, draws[0])
    return Estimate(*(part if np.ndim(part) else float(part) for part in parts))
