"""The positives' share of a new batch of rows, which need not be the prior of training.

If only that share has changed (label shift), the batch's mean probability moves along a straight
line: from that of the training population, at the prior, to that of the positives, at a share of 1.
With a prior of 0.2, means of 0.2 and 0.8 there, and 0.35 in the batch, the share is
0.2 + 0.8 * (0.35 - 0.2) / (0.8 - 0.2) = 0.4. The batch's plain mean would fall short of that.

References
----------
Bella, Ferri, Hernández-Orallo and Ramírez-Quintana (2010), "Quantification via probability
estimators", ICDM.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit

from halfknown.core.arrays import Floats, Mask
from halfknown.core.calibration import Z_90
from halfknown.core.labels import PULabels
from halfknown.core.result import FitResult, fit_result_of, is_binary_model
from halfknown.core.sampling import population_mask
from halfknown.core.stored import floats, stored
from halfknown.features.predictor import predictor_of
from halfknown.judging.estimate import Estimate, from_draws

_DRAWS = 4000
_MODEL_ERROR = 0.02  # of the prior: new rows get the mean of the folds' scores, and not one's


@stored(
    "score-moments",
    population=floats("N"),
    positives=floats("N"),
    prior=floats("N"),
    holds=lambda moments: len(moments.prior) == 3,
)
@dataclass(frozen=True)
class ScoreMoments:
    """Of the held-out probabilities. Each array has their mean, their variance and their number."""

    population: Floats
    positives: Floats
    prior: Floats  # with the ends of its interval

    @classmethod
    def from_fit(cls, result: FitResult) -> Self | None:
        """None if no rows were held out, or their scores say nothing."""
        scores, labels = result.scores, result.scores.labels
        if not scores.can_judge or (result.count and not result.count.has_signal):
            return None
        offsets = result.mechanism.offsets(labels, result.population.unlabeled_prior(result.prior))
        proba = expit(scores.judged - offsets + result.label_log_odds)

        def moments(labels: PULabels, rows: Mask) -> Floats:
            mean = np.average(proba, weights=labels.weights * rows)
            variance = np.average((proba - mean) ** 2, weights=labels.weights * rows)
            return np.array([mean, variance, labels.effective(rows, proba)])

        inside = population_mask(~labels.unlabeled, result.sampling) & scores.held_out
        positives = moments(result.mechanism.as_positives(labels), labels.known & scores.held_out)
        if not result.is_random:  # each row then stands for as much of a positive as it is
            is_hidden = np.where(scores.listed, expit(scores.judged), scores.found)
            chances = np.where(labels.known, inside, is_hidden)
            weighted = replace(labels, weights=labels.weights * chances)
            positives[:2] = moments(weighted, scores.held_out)[:2]
        prior = np.array([result.prior, *result.prior_interval])
        return cls(moments(labels, inside), positives, prior)

    def share_in(self, mean: float, variance: float, n_rows: int) -> Estimate:
        """For a batch whose probabilities have this mean and variance."""
        z = np.random.default_rng(0).standard_normal((5, _DRAWS))
        z[:, 0] = 0
        batch = np.array([mean, max(variance, self.population[1] / n_rows), n_rows])
        each = zip([batch, self.population, self.positives], z, strict=False)
        new, usual, positives = (m + np.sqrt(v / n) * own for (m, v, n), own in each)
        estimate, low, high = self.prior
        prior = estimate + z[3] * np.where(z[3] < 0, estimate - low, high - estimate) / Z_90
        new = new + _MODEL_ERROR * usual * z[4]
        shares = prior + (1 - prior) * (new - usual) / np.maximum(positives - usual, 1e-9)
        return from_draws(shares.clip(0, 1))


def score_moments_of(model: Any) -> ScoreMoments | None:
    if is_binary_model(model):
        return ScoreMoments.from_fit(fit_result_of(model))
    return predictor_of(model).moments
