"""The family of curves that the posterior is over.

An unlabeled row with score z is positive with chance

    r(z) = ceiling * sigmoid(g(z)),

and a positive's odds of having a label are in proportion to exp(tilt * u(z)), where u is its rank
among all positives, from 0 to 1. Seven parameters fix a curve:

- The *level* is the mean of g over the known positives.
- The logarithm of g's *slope* is a constant plus three cosines, the *bends*. So r always rises,
  and can do so gently through the subtle positives, and then steeply to the obvious ones.
- A *ceiling* below 1 says that even the best-scoring rows are not all positive.
- A *tilt* of 3 says that the most obvious positive had e^3 times the odds of a label that the most
  subtle one had.

The ceiling and the tilt are cut off at zero, so that their absence has a chance above 0.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from halfknown.core.arrays import Floats
from halfknown.core.calibration import ScoreHistogram, score_bins
from halfknown.core.labels import PULabels

N_PARAMETERS = 7
MIN_VARIANCE = 0.01  # of a set of standardised scores
N_STEPS = 20  # for the bins
# Units, in which each parameter is about standard normal. The learnt prior does the rest.
_LEVEL, _SLOPE, _BENDS, _TILT = 3.0, 1.5, np.array([0.8, 0.6, 0.5, 0.4], np.float32), 3.0
_FAR = 40.0  # in log-odds, short of an underflow


@dataclass(frozen=True)
class Bins:
    """All that the posterior reads of a table. Each array has shape (n_bins,)."""

    histogram: ScoreHistogram  # with weights that undo any named bias
    n_known: float  # this and the next two are sums of the rows' own weights
    unlabeled: Floats  # before any row was checked
    unchecked: Floats
    squares: Floats  # the sum of the unchecked rows' squared weights
    yes: Floats  # numbers of answers
    no: Floats

    @classmethod
    def of(cls, scores: Floats, before: PULabels, after: PULabels, balanced: PULabels) -> Self:
        """`after` has the labels of checked rows too, and `balanced` is `before`, reweighted."""
        bins = score_bins(scores, before, N_STEPS)
        checked, unchecked = after.checked_since(before), after.weights * after.unlabeled
        each = before.weights * before.unlabeled, unchecked, unchecked**2
        answers = checked & after.known, checked & after.negative
        return cls(
            ScoreHistogram.from_scores(scores, balanced, bins),
            before.total(before.known),
            *(np.bincount(bins, values).astype(float) for values in (*each, *answers)),
        )

    @cached_property
    def places(self) -> Floats:
        """Each bin's score, in standard deviations from the known positives' mean."""
        z = self.histogram.scores - self.histogram.known @ self.histogram.scores
        return z / np.sqrt(self.histogram.known @ z**2 + MIN_VARIANCE)

    @cached_property
    def cosines(self) -> Floats:
        """Shape (4, n_bins - 1). They turn fastest where either set of rows is dense."""
        histogram = self.histogram
        ranks = sum(share.cumsum()[:-1] for share in (histogram.known, histogram.unlabeled))
        along = ((self.places[1:] + self.places[:-1]) / 2 - self.places[0]) / max(
            np.ptp(self.places), 1e-9
        )
        return np.cos(np.pi * np.arange(len(_BENDS))[:, None] * (ranks + along) / 3)


@dataclass(frozen=True)
class Curves:
    """Many curves over one table's bins. Single precision halves the time."""

    bins: Bins
    parameters: Floats  # (n_curves, N_PARAMETERS)
    tilted: bool  # if not, every tilt is zero

    @property
    def level(self) -> Floats:
        return self.parameters[:, 0]

    @property
    def slopes(self) -> Floats:
        """Shape (n_curves, 4): the constant, and then the bends."""
        return self.parameters[:, 1:5]

    @property
    def impurity(self) -> Floats:
        """Minus the logarithm of the ceiling."""
        return self.parameters[:, 5].clip(0)

    @property
    def tilt(self) -> Floats:
        return _TILT * self.parameters[:, 6].clip(0, 5) * self.tilted

    @cached_property
    def chances(self) -> Floats:
        """r, of shape (n_curves, n_bins)."""
        bins = self.bins
        log_slopes = (self.slopes * _BENDS).clip(-5, 4) @ bins.cosines.astype(np.float32)
        g = np.zeros((len(log_slopes), len(bins.unlabeled)), np.float32)
        np.cumsum(
            np.exp(log_slopes) * (_SLOPE * np.diff(bins.places)).astype(np.float32), 1, out=g[:, 1:]
        )
        g += (_LEVEL * self.level - g @ bins.histogram.known.astype(np.float32))[:, None]
        return np.exp(-self.impurity)[:, None] / (1 + np.exp(-g.clip(-_FAR, _FAR)))

    def summed(self, weights: Floats) -> Floats:
        """For each curve, the sum of r over the bins, each with its weight."""
        return (self.chances @ weights.astype(np.float32)).astype(float)

    @cached_property
    def hidden(self) -> Floats:
        """The positives expected among the unlabeled rows, checked or not."""
        return self.summed(self.bins.unlabeled) + 1e-30

    @cached_property
    def label_odds(self) -> Floats:
        """That a row is a known positive and not unlabeled, up to a factor for each curve."""
        if not self.tilted:
            return self.chances
        bins = self.bins
        known = (bins.n_known * bins.histogram.known).astype(np.float32)
        positives = self.chances * bins.unlabeled.astype(np.float32) + known
        below = positives.cumsum(axis=1)
        ranks = (below - positives / 2) / below[:, -1:]
        return self.chances * np.exp(self.tilt[:, None] * (ranks - 1))
