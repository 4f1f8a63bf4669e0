"""How many rows of each kind pass each threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from halfknown.problem.arrays import Floats, Mask
from halfknown.problem.evidence import Evidence

_STEPS = 200  # thresholds among the known positives, and as many among the unlabeled rows


@dataclass(frozen=True)
class Tally:
    """Shares at or above each threshold. They rise from 0, at an infinite threshold, to 1."""

    thresholds: Floats  # falling
    known: Floats
    unlabeled: Floats
    negative: Floats
    n_known: float  # effective numbers of rows
    n_unlabeled: float

    @classmethod
    def of(cls, scores: Floats, evidence: Evidence, threshold: float, steps: int = _STEPS) -> Self:
        """`threshold` is among the thresholds."""
        sets = evidence.known, evidence.unlabeled
        edges = [np.array([threshold, scores.min()])]
        for ordered in (np.sort(scores[rows]) for rows in sets):
            edges.append(ordered[np.linspace(0, len(ordered) - 1, steps).astype(int)])
            # Where positives are rare, all that matters happens among the first few rows.
            edges.append(ordered[-np.geomspace(1, len(ordered), steps // 4).astype(int)])
        rising = np.unique(np.concatenate(edges))
        places = len(rising) + 1 - np.searchsorted(rising, scores, side="right")

        def above(rows: Mask) -> Floats:
            totals = np.bincount(places, evidence.weights * rows, len(rising) + 1).cumsum()
            return totals / totals[-1] if totals[-1] else totals

        known, unlabeled, negative = map(above, (*sets, evidence.negative))
        sizes = (evidence.effective(rows, places.astype(float)) for rows in sets)
        return cls(np.append(np.inf, rising[::-1]), known, unlabeled, negative, *sizes)

    def place(self, threshold: float) -> int:
        return int((self.thresholds >= threshold).sum()) - 1

    def redrawn(self, n_draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Rubin's Bayesian bootstrap of `known` and `unlabeled`, with the originals in front.

        A bootstrap knows no score beyond those seen. So half of the draws get one more row at the
        top, and the others one at the bottom, which for a single share gives the mid-p interval.
        """

        def drawn(above: Floats, n_rows: float) -> Floats:
            counts = np.tile(n_rows * np.diff(above), (n_draws, 1))
            counts[np.arange(n_draws), rng.choice([0, -1], n_draws)] += 1
            totals = rng.gamma(counts).cumsum(axis=1)
            return np.vstack([above, np.pad(totals / totals[:, -1:], [(0, 0), (1, 0)])])

        return drawn(self.known, self.n_known), drawn(self.unlabeled, self.n_unlabeled)
