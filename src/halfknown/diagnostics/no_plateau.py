"""Scores that never level off at the top.

Where every row is positive, a higher score cannot make a row likelier to be labelled. So if that
chance still climbs among the highest scores, no region has been seen to hold positives alone, and
the estimate of the prior extrapolates the climb. The positive subdomain assumption is then in
question.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from halfknown._runtime.errors import Issue
from halfknown.pu.calibration import MixtureEstimate

_TOP = 0.5  # of the known positives
_LEVEL = 0.9
_BLURRED = 1 / 3  # the negatives' mean probability, above which a climb is too gentle to be seen


def no_plateau(mixture: MixtureEstimate) -> Iterator[Issue]:
    """For an estimated prior, unless it rests on something else."""
    histogram = mixture.histogram
    top = histogram.known - np.diff(histogram.above()[0].clip(_TOP)[::-1], prepend=_TOP)[::-1]
    proba = expit(mixture.calibrator.log_odds(histogram.scores))
    climbs = np.average(proba, weights=top) < _LEVEL
    blurred = np.average(proba, weights=histogram.unlabeled * (1 - proba) + 1e-12) > _BLURRED
    if mixture.has_signal and mixture.rests_on == "top rows" and (climbs or blurred):
        yield Issue(
            "no_plateau",
            "Even the best-scoring rows may not all be positive, so the number of positives, their "
            "share (the prior) and the precision may be too high. The order of the list is not "
            "affected. Checking a sample of rows by hand would tell (halfknown audit); or give the "
            "prior, if you know it.",
        )
