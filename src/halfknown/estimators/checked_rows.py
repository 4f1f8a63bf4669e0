"""The evidence for a count once rows have been checked, however those were picked.

An answer speaks for the unchecked rows of its score, provided that the score is what it was picked
by. That holds for an audit or a draw. But whoever reads on while a model learns from the answers is
led to the positives among rows of equal first score, and leaves mostly negatives there. So the
score is moved towards that of a model which has learnt from the answers, as far as that model
explains which rows were checked. This goes by the answers alone, and not by their order, so the
same answers give the same count wherever they are given.

References
----------
Rosenbaum and Rubin (1983), "The central role of the propensity score in observational studies for
causal effects", Biometrika 70.
"""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.calibration import score_bins
from halfknown.core.labels import PULabels
from halfknown.count.estimate import Evidence
from halfknown.learners.ranker import Ranker

_BY_CHANCE = 3.0  # standard errors
_ERROR = 0.55  # in the logarithm of the count, as the model is not the very one that picked them


def with_answers(evidence: Evidence, answered: PULabels, ranker: Ranker) -> Evidence:
    """`evidence` is that of a fit without the answers."""
    first, labels = evidence.scores, evidence.labels
    checked = answered.checked_since(labels)
    if not checked.any():
        return evidence
    learnt = _on_the_scale_of(first, ranker.held_out_scores(answered))
    lead = _lead(learnt, score_bins(first, labels, 10), checked, answered.unlabeled)
    weight = 1 - (_BY_CHANCE / max(lead, _BY_CHANCE)) ** 2
    scores = _on_the_scale_of(first, first + weight * (learnt - first)) if weight else first
    return replace(evidence, scores=scores, answered=answered, error=weight * _ERROR)


def _on_the_scale_of(model: Floats, scores: Floats) -> Floats:
    """The values of `model`, in the order of `scores`."""
    return np.interp(rankdata(scores) - 1, np.arange(len(model)), np.sort(model))


def _lead(scores: Floats, strata: Ints, checked: Mask, unchecked: Mask) -> float:
    """By how many standard errors the checked rows outrank the others of their stratum.

    It is the stratified rank sum test of van Elteren (1960).
    """
    total = variance = 0.0
    for stratum in np.unique(strata[checked]):
        rows = (checked | unchecked) & (strata == stratum)
        n_rows, n_checked = rows.sum(), checked[rows].sum()
        total += np.sum(rankdata(scores[rows])[checked[rows]] / (n_rows + 1) - 0.5)
        variance += n_checked * (n_rows - n_checked) / (n_rows + 1) / 12
    return total / np.sqrt(variance) if variance else 0.0
