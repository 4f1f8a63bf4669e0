"""Bringing the hidden share up to date with rows that were checked."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from halfknown.prior.assessment import Assessment
from halfknown.prior.curve import Curve
from halfknown.problem.arrays import Floats
from halfknown.problem.evidence import Evidence


def with_answers(
    assessment: Assessment, scores: Floats, before: Evidence, after: Evidence, *, estimated: bool
) -> Assessment:
    """The checked rows are unlabeled in `before`, and shares are still of those rows.

    An estimate takes the answers in place of what it expected of those rows. A given share stays,
    and the other rows hold what is left of it.
    """
    slope, everyone, left = assessment.curve.slope, before.unlabeled, after.unlabeled
    if not estimated:
        share = after.share_left(assessment.share, before)
        return replace(
            assessment, curve=Curve.with_mean(share, slope, scores[left], after.weights[left])
        )

    def updated(share: float) -> float:
        share = float(np.clip(share, 1e-9, 1 - 1e-9))
        curve = Curve.with_mean(share, slope, scores[everyone], before.weights[everyone])
        proba = np.where(left, expit(curve.log_odds(scores)), after.known)
        return float(np.average(proba, weights=before.weights * everyone))

    low, high = map(updated, assessment.interval)
    share, bound = updated(assessment.share), updated(assessment.upper_bound)
    return replace(assessment, share=share, interval=(low, high), upper_bound=bound)
