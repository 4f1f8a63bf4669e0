"""Rows of a class that nobody labelled: a binary PU problem, with all labelled rows as P."""

from scipy.special import expit

from halfknown.learners.blend import blend_weights
from halfknown.multiclass.panel import Novelty
from halfknown.prior.assessment import assess
from halfknown.prior.curve import Curve
from halfknown.problem.arrays import Floats
from halfknown.problem.evidence import Evidence


def fit_novelty(
    held_out: Floats, final: Floats, evidence: Evidence, share: float | None
) -> tuple[Novelty, Floats]:
    """From each member's familiarity, shaped (members, rows), by the fold models and by the last.

    `share` is that of the labelled classes among the unlabeled rows, if known. Also returns each
    row's chance of being of one of them.
    """
    rows = evidence.unlabeled

    def standardised(scores: Floats) -> tuple[Floats, Floats]:
        spread = scores[..., rows].std(axis=-1) + 1e-9
        return ((scores.T - scores[..., rows].mean(axis=-1)) / spread).T, spread

    columns = standardised(held_out)[0]
    weights = blend_weights(columns.T, evidence)
    assessment = assess(standardised(weights @ columns)[0], evidence, share)
    weights = weights / standardised(final)[1]
    weights /= standardised(weights @ final)[1]
    scores = weights @ final
    curve = Curve.with_mean(
        assessment.share, assessment.curve.slope, scores[rows], evidence.weights[rows]
    )
    return Novelty(curve.slope * weights, curve.intercept), expit(curve.log_odds(scores))
