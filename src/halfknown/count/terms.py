"""What is learnt of the count, each as a logarithm of the likelihood of every curve."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import logit, stdtr

from halfknown.core.arrays import Floats
from halfknown.core.calibration import Z_90
from halfknown.count.curves import Curves

Term: TypeAlias = Callable[[Curves], Floats]

_MOST_LABELS = 1000  # that the labels can count for, since no real curve is exactly of the family
_SURE = 30  # a pure top counts as so many answers
_SLIPS = 1e-3  # the chance of a wrong answer
_DEGREES = 4  # of Student's t, whose heavy tails let strong evidence overrule a stated figure
_LEAST_SPREAD = 0.1  # of a stated figure, in logarithms


def labels(curves: Curves) -> Floats:
    """Which rows are known positives, given their scores.

    A row's odds of a label are k * r(z) * exp(tilt * u(z)), with k such that the labels add up.
    """
    histogram = curves.bins.histogram
    known, unlabeled = (
        histogram.n_known * histogram.known,
        histogram.n_unlabeled * histogram.unlabeled,
    )
    odds = curves.label_odds
    odds = odds * (histogram.n_known / (odds @ unlabeled.astype(np.float32) + 1e-20))[:, None]
    fit = np.log(odds + 1e-30) @ known - np.log1p(odds) @ (known + unlabeled)
    return fit / (1 + histogram.n_known / _MOST_LABELS)


def answers(curves: Curves) -> Floats:
    """Each checked row is positive with chance r(z).

    That needs no weights, so long as rows were picked by their scores and by earlier answers.
    """
    bins = curves.bins
    asked = bins.yes + bins.no > 0
    said_yes = _SLIPS + (1 - 2 * _SLIPS) * curves.chances[:, asked]
    return np.log(said_yes) @ bins.yes[asked] + np.log1p(-said_yes) @ bins.no[asked]


def pure_top(curves: Curves) -> Floats:
    """The rows that score like the better half of the known positives are positive.

    The learnt prior is for one class that is sought among others, where that often fails. It holds
    where the positives are the rows of any of several labelled classes.
    """
    known = curves.bins.histogram.known
    better = known * (known.cumsum() > 0.5)
    return _SURE * np.log(curves.chances + 1e-9) @ better / better.sum()


def stated(shares: Floats) -> Term:
    """A mixture proportion from elsewhere, with the ends of its 90% interval."""
    centre, low, high = logit(np.clip(shares, 1e-9, 0.999))

    def term(curves: Curves) -> Floats:
        share = curves.hidden / curves.bins.unlabeled.sum()
        errors = logit(share.clip(max=0.999)) - centre
        spreads = np.where(errors > 0, high - centre, centre - low) / Z_90
        squares = (errors / np.maximum(spreads, _LEAST_SPREAD)) ** 2
        # An exact figure has no heavy tails: the curves must agree with it.
        return -squares / 2 if low == high else -(_DEGREES + 1) / 2 * np.log1p(squares / _DEGREES)

    return term


def delays(to_come: Floats) -> Term:
    """Labels that are still to come are hidden positives, so there are at least that many.

    `to_come` is their number for each known positive, with the ends of its 90% interval.
    """
    centre, low, high = np.log(np.maximum(to_come, 1e-6))

    def term(curves: Curves) -> Floats:
        excess = np.log(curves.hidden / curves.bins.n_known) - centre
        spreads = np.where(excess > 0, high - centre, centre - low) / Z_90
        return np.log(stdtr(_DEGREES, excess / np.maximum(spreads, _LEAST_SPREAD)))

    return term
