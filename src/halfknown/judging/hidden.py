"""Where the hidden positives stand in a ranking, by the count's posterior.

Known positives can stand in for the hidden ones only if they are a random pick. Otherwise each
curve of the posterior gives every unlabeled row a chance, and so says how many positives pass a
threshold.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from halfknown.core.arrays import Floats, Ints
from halfknown.core.calibration import CurveDraws, standardised
from halfknown.core.labels import PULabels
from halfknown.core.mechanism import Mechanism
from halfknown.count.estimate import Correction, Evidence
from halfknown.judging.estimate import Estimate


@dataclass(frozen=True)
class HiddenPositives:
    """Each array has one entry for each row."""

    draws: CurveDraws
    log_odds: Floats  # as estimated
    unchecked: Floats  # the weights of those rows, and 0 for the others
    found: Floats  # likewise, of the checked rows that proved positive

    @classmethod
    def from_scores(
        cls, scores: Floats, labels: PULabels, mechanism: Mechanism, share: Estimate
    ) -> Self | None:
        """For any model's held-out scores, under a mixture proportion. None if all are equal."""
        scores = standardised(scores, labels)
        evidence = Evidence(scores, labels, Correction("unknown", mechanism), stacked=False)
        count = evidence.calibrated(np.array(share))
        if count.draws is None:
            return None
        log_odds = count.curve.log_odds(scores) + mechanism.offsets(labels, share.estimate)
        return cls(count.draws, log_odds, labels.weights * labels.unlabeled, np.zeros(len(labels)))

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.draws, self.log_odds[rows], self.unchecked[rows], self.found[rows])

    def passing(self, scores: Floats, thresholds: Floats) -> Floats:
        """Their share at or above each of the falling thresholds, the last of which all reach.

        The first row of the result is the estimate, and each other is for one draw.
        """
        parts, n_parts = np.searchsorted(-thresholds, -scores), len(thresholds)
        estimate = np.bincount(parts, self.unchecked * expit(self.log_odds), n_parts)
        sums = np.vstack([estimate, self.draws.sums(self.log_odds, self.unchecked, parts, n_parts)])
        above = (sums + np.bincount(parts, self.found, n_parts)).cumsum(axis=1)
        return above / np.maximum(above[:, -1:], 1e-300)
