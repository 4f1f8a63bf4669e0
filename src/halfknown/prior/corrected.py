"""The mixture proportion under any labelling mechanism, with all else that bears on it.

The balanced rows satisfy SCAR, so `mixture.py` finds their calibration curve. The curve is a
chance given the score, and so holds for the unlabeled rows as they are, too. Its mean over those is
the estimate.

References
----------
Horvitz and Thompson (1952), "A generalization of sampling without replacement from a finite
universe", Journal of the American Statistical Association 47.
"""

from dataclasses import dataclass, replace

import numpy as np

from halfknown._runtime.arrays import Floats
from halfknown._runtime.errors import InputError, arg, warn
from halfknown.prior.mixture import (
    estimate_mixture_proportion,
    shrunk_for_few_labels,
    upper_bound,
)
from halfknown.prior.settings import Z_90
from halfknown.pu.calibration import MixtureEstimate, ScoreHistogram, carried
from halfknown.pu.labels import PULabels
from halfknown.pu.mechanism import Edge, Mechanism

_TINY = 1e-9
_FAR = 1.5
_ROUNDS = 3  # the weights depend a little on the estimate


@dataclass(frozen=True)
class Correction:
    """A labelling mechanism, with what else was learnt while it was found."""

    mechanism: Mechanism
    error: float = 0.0  # the standard error that it adds to the logarithm of the count
    to_come: Floats | None = None  # see `Delays`

    def scaled(self, labels: PULabels, given: float | None) -> tuple[Mechanism, float | None]:
        """The mechanism, and the mixture proportion if that is known before any fit.

        Given propensities imply one, unless the positives were collected separately.
        """
        if given is not None:
            return self.mechanism.with_unlabeled_prior(given, labels), given
        if (self.mechanism.source, self.mechanism.sampling) != ("given", "censoring"):
            return self.mechanism, None
        return self.mechanism, float(self._by_propensities(labels)[0].clip(_TINY, 1 - _TINY))

    def balanced_share(self, labels: PULabels, given: float | None) -> float | None:
        """That proportion among the balanced rows, for the learners."""
        mechanism, fixed = self.scaled(labels, given)
        return mechanism.balanced_share(fixed, labels)

    def estimate(
        self, scores: Floats, labels: PULabels, given: float | None, *, gaussian_scores: bool
    ) -> tuple[MixtureEstimate, Mechanism]:
        """Also returns the mechanism, scaled to agree. `given` is a mixture proportion."""
        mechanism, fixed = self.scaled(labels, given)
        for _ in range(_ROUNDS if mechanism.biased and fixed is None else 1):
            balanced, share = mechanism.balanced(labels), mechanism.balanced_share(fixed, labels)
            mixture = estimate_mixture_proportion(
                scores, balanced, share, gaussian_scores=gaussian_scores
            )
            if mechanism.biased:
                mixture = _unbalanced(mixture, scores, balanced, labels)
            if fixed is None:
                mechanism = mechanism.with_unlabeled_prior(mixture.unlabeled_prior, labels)

        if given is not None:
            mixture = replace(mixture, unlabeled_prior=given, interval=(given, given))
        elif fixed is not None:
            # No label may have fallen where the propensity is tiny. The curve speaks for that.
            by_curve, (_, low, high) = mixture.unlabeled_prior, self._by_propensities(labels)
            bound = upper_bound(ScoreHistogram.from_scores(scores, mechanism.as_hidden(labels)))
            if low <= bound:  # or else a warning follows
                low, high = min(low, by_curve), max(high, by_curve)
                bound = max(bound, high)
            mixture = mixture.with_shares([fixed, low, high, bound])
            mixture = replace(mixture, rests_on="propensities")
        else:
            mixture = self._with_doubts(mixture, labels)
            mechanism = mechanism.with_unlabeled_prior(mixture.unlabeled_prior, labels)
        offsets = mechanism.offsets(labels, mixture.unlabeled_prior)
        calibrator = mixture.calibrator.shifted(mixture.unlabeled_prior, scores, labels, offsets)
        return replace(mixture, calibrator=calibrator), mechanism

    def _with_doubts(self, mixture: MixtureEstimate, labels: PULabels) -> MixtureEstimate:
        if self.error and mixture.has_signal:  # independent errors add in squares
            estimate, *ends = mixture.shares
            error = self.error
            if self.mechanism.sampling == "censoring":  # it all falls on the hidden positives
                known_per_hidden = (
                    labels.total(labels.known) / labels.total(labels.unlabeled) / estimate
                )
                error = np.log1p(error * (1 + known_per_hidden))
            below, *above = np.hypot(np.log(np.array(ends) / estimate), Z_90 * error)
            mixture = mixture.with_shares(estimate * np.exp([0, -below, *above]))
        if self.mechanism.sampling == "case-control":
            return mixture
        mixture = shrunk_for_few_labels(mixture, labels)
        return mixture if self.to_come is None else _with_delays(mixture, self.to_come, labels)

    def _by_propensities(self, labels: PULabels) -> Floats:
        """The estimate of Horvitz and Thompson, and an interval symmetric in logarithms."""
        weights = labels.weights[labels.known]
        e = self.mechanism.propensity(labels, 0)[labels.known]
        hidden, variance = weights @ (1 / e - 1), weights**2 @ ((1 - e) / e**2)
        spread = Z_90 * float(np.sqrt(variance)) / max(float(hidden), float(weights.mean()))
        shares = hidden * np.exp([0, -spread, spread]) / labels.total(labels.unlabeled)
        if shares[1] > 1 and labels.unlabeled.any():
            raise InputError(
                f"By {arg('propensity')}, the known positives stand for {shares[0]:.3g} times as "
                "many hidden ones as there are unlabeled rows; give the chance that a positive "
                "gets its label, and not that a row does."
            )
        return shares


def _with_delays(mixture: MixtureEstimate, to_come: Floats, labels: PULabels) -> MixtureEstimate:
    """The labels still to come are hidden positives too, unless the scores are far against it.

    The scores' bound takes late labels to be like early ones, which real ones are only roughly.
    """
    least = to_come * labels.total(labels.known) / labels.total(labels.unlabeled)
    if least[1] > _FAR * mixture.upper_bound:
        warn(
            "label_dates_doubtful",
            "The labels' dates imply more labels still to come than there are rows that look "
            "positive, so the count does not go by them. If they are not the dates on which each "
            f"positive was confirmed, leave out {arg('labeled_at')}.",
        )
        return mixture
    if least[0] > mixture.unlabeled_prior:
        mixture = replace(mixture, rests_on="delays")
    return mixture.with_shares(np.maximum(mixture.shares, least[[0, 1, 2, 2]]))


def beyond_edge(
    mixture: MixtureEstimate, edge: Edge, labels: PULabels, mechanism: Mechanism
) -> MixtureEstimate:
    """Raise the interval's upper end by the positives that the missing labels would stand for."""
    estimate, low, high, bound = mixture.shares
    n_unlabeled = labels.total(labels.unlabeled)
    frequency = mechanism.with_unlabeled_prior(high, labels).propensity(labels, high)[labels.known]
    more = min(edge.n_expected / frequency.mean(), edge.n_unlabeled) / n_unlabeled
    return mixture.with_shares([estimate, low, high + more, bound + more])


def _unbalanced(
    mixture: MixtureEstimate, scores: Floats, balanced: PULabels, labels: PULabels
) -> MixtureEstimate:
    slope = mixture.calibrator.slope
    return mixture.with_shares(
        [carried(s, slope, scores, balanced, labels) if 0 < s < 1 else s for s in mixture.shares]
    )
