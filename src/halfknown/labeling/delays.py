"""What the delays between a row's date and its label's say about the labels still to come.

A delay is seen only if it is shorter than the row's age, so the delays are truncated on the right.
If F is their distribution function, a positive of age t has its label with a chance in proportion
to F(t). The data give F up to the greatest age T, and nothing of the tail beyond.

Real delays run from hours to years, and each doubling of the time brings about as many labels as
the last. So the tail is taken to hold one more doubling's worth, and at most five. A fitted Weibull
tail swings from none to several times all that was seen, between samples of the same records.

References
----------
Chapelle (2014), "Modeling delayed feedback in display advertising", KDD.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from halfknown.core.arrays import Floats
from halfknown.core.mechanism import Effect, NamedColumn

_RESOLUTION = 1e-3  # of T. It is added to every time, so that a delay may be zero
_LEVELS = (
    *np.linspace(0, 0.9, 10),
    0.96,
    0.99,
    1,
)  # of the delays, between which a hazard is level
_POINTS, _DRAWS = 65, 200
_FLOOR = 0.05  # of F(t) / F(T)
_DOUBLINGS = np.array([1, 0, 5])  # beyond T: for the estimate, and for the interval's two ends


@dataclass(frozen=True)
class Delays:
    elapsed: Effect  # F(t) / F(T), by the row's date
    # Labels still to come, for each one that is there: an estimate, and the ends of its interval.
    to_come: Floats

    @classmethod
    def fit(
        cls, column: NamedColumn, dates: Floats, label_dates: Floats, rng: np.random.Generator
    ) -> Self:
        """`label_dates` are NaN where there is none. Today is the latest date in either array."""
        today = max(np.nanmax(dates), np.nanmax(label_dates))
        span, dated = today - np.nanmin(dates), ~np.isnan(dates + label_dates)

        def scaled(times: Floats) -> Floats:
            return np.log((times / span + _RESOLUTION) / (1 + _RESOLUTION))

        delays, ages = scaled((label_dates - dates)[dated]), scaled(today - dates[dated])
        edges, hazards = _reverse_hazards(delays, ages, rng)

        def distribution(times: Floats) -> Floats:
            """Shape (n_times, n_draws)."""
            shares = np.exp(-_time_in_bins(times, np.zeros_like(times), edges) @ hazards)
            return np.where(times[:, None] > edges[0], shares, 0).clip(_FLOOR)

        grid = today - span * np.append(np.geomspace(1, _RESOLUTION, _POINTS), 0)
        shares = distribution(scaled(today - grid))[:, 0]
        for_blank = np.interp(dates[~np.isnan(dates)], grid, shares).mean()

        # Each label stands for 1 / F positives, give or take the luck of which have come so far.
        each = 1 / distribution(np.sort(ages)[:: len(ages) // 2000 + 1])
        luck = np.sqrt(np.mean(each * (each - 1), axis=0) / len(ages))
        within = each.mean(axis=0) + luck * np.append(0, rng.normal(size=_DRAWS))
        last_doubling = 1 - distribution(np.log([0.5]))[0]
        middle, low, high = within * (1 + _DOUBLINGS[:, None] * last_doubling) - 1
        to_come = np.array([middle[0], np.quantile(low, 0.05), np.quantile(high, 0.95)]).clip(0)
        return cls(Effect(column, grid, np.append(shares, for_blank)), to_come)


def _reverse_hazards(delays: Floats, ages: Floats, rng: np.random.Generator) -> list[Floats]:
    """The edges of some bins, and for each a constant hazard: its estimate, and then draws of it.

    Time runs backwards, which turns truncation on the right into the usual kind: a label is at
    risk from its row's age down to its delay.
    """
    edges = np.quantile(delays, _LEVELS) + 0.02
    edges = np.unique([edges[0] - 0.04, *edges[1:], 0.02])
    events = np.histogram(delays, edges)[0][:, None]
    exposure = _time_in_bins(delays, ages, edges).sum(axis=0) + np.diff(edges)
    draws = rng.gamma(events + 0.5, size=(len(events), _DRAWS))
    return [edges, np.hstack([events, draws]) / exposure[:, None]]


def _time_in_bins(starts: Floats, ends: Floats, edges: Floats) -> Floats:
    return (np.minimum(ends[:, None], edges[1:]) - np.maximum(starts[:, None], edges[:-1])).clip(0)
