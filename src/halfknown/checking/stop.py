"""When to stop reading down a ranked list: once the latest answers were too often no.

A row's *depth* is the share of the list that was read before it, or ranked above it when it was
answered. It needs no calibrated score, so it stays comparable while the ranker keeps changing.

References
----------
Callaghan and Müller-Hansen (2020), "Statistical stopping criteria for automated screening in
systematic reviews", Systematic Reviews 9.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import binom

from halfknown.core.arrays import Floats, Mask

_TOP = 0.003  # added to a depth, lest the very first rows count without limit
_POWERS = np.linspace(-1, 4, 51)
_BACK = 30  # the fall is read from the answers beyond this fraction of the present depth
_DOUBT = 0.05  # the chance that the fall was even less, and then that the noes were only luck
_MOST_FALL = 1.0  # however steep it was, it may not go on so


class Stretch(NamedTuple):
    """The latest answers."""

    n_answers: int
    n_yes: int


def fall(depths: Floats, positive: Mask) -> float:
    """The least p, by these answers, for which a row's chance goes by depth ** -p.

    With 1, a row twice as far down is half as likely. With 0, the ranking has shown no skill.
    """
    recent = depths >= depths.max() / _BACK
    logs, found = np.log(depths[recent] + _TOP), positive[recent]
    if not found.any():  # then the top alone shows the fall
        logs, found = np.log(depths + _TOP), positive
    if not found.any():
        return 0.0
    fit = -_POWERS * logs[found].sum() - found.sum() * logsumexp(-np.outer(_POWERS, logs), axis=1)
    mass = softmax(fit)
    return float(np.interp(_DOUBT, mass.cumsum() - mass / 2, _POWERS).clip(0, _MOST_FALL))


def ruling_out(
    n_missed: int, depths: Floats, positive: Mask, read: float, n_unread: int
) -> Stretch | None:
    """The latest answers that were too often no for so many positives to be unread, if any were.

    The unread positives and those of the last k answers share themselves out between the two
    stretches with odds that follow from the fall, and a binomial test is made for each k. Without
    a fall this is about the test of Callaghan and Müller-Hansen.
    """
    if not len(depths):
        return None
    power, order = fall(depths, positive), np.argsort(-depths, kind="stable")
    hits, recent = positive[order].cumsum(), ((depths[order] + _TOP) ** -power).cumsum()
    unread = n_unread * np.mean((np.linspace(read, 1, 1000) + _TOP) ** -power)
    chances = binom.cdf(hits, hits + n_missed, recent / (recent + unread))
    # A fall that is steeper than the test assumes leaves no doubt about the fall to allow for.
    passing = chances < (2 * _DOUBT if power == _MOST_FALL else _DOUBT)
    if not passing.any():
        return None
    plainest = np.flatnonzero(hits == hits[passing.argmax()])[-1]
    return Stretch(int(plainest) + 1, int(hits[plainest]))
