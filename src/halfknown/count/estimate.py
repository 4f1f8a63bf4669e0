"""From scores, labels and what is known of the labelling to a `Count`.

A named bias is undone by weights. The posterior finds the curve among the weighted rows. That is a
chance given the score, and so holds for the unlabeled rows as they are, too.

References
----------
Horvitz and Thompson (1952), "A generalization of sampling without replacement from a finite
universe", Journal of the American Statistical Association 47.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from halfknown.core.arrays import Floats
from halfknown.core.calibration import Z_90, Count, Curve, Grounds, ScoreHistogram
from halfknown.core.errors import InputError, arg
from halfknown.core.labels import PULabels
from halfknown.core.mechanism import Edge, Mechanism
from halfknown.core.sampling import Labeling
from halfknown.count import terms
from halfknown.count.curves import Bins
from halfknown.count.posterior import Posterior
from halfknown.count.prior import Assumptions, learnt_weights
from halfknown.count.signal import MIN_SIGNAL, signal, upper_bound

_TINY = 1e-9
_NONE_LEFT = 1e-8  # no curve has a mean of zero
_NOBODY_LOOKED = 0.25  # the chance of that beyond a hard edge, before any row is checked
_REFUTED = 2.0  # in the logarithm of the answers' likelihood
_HALVED_BY = 10  # answers, which would have shown the positives there


@dataclass(frozen=True)
class Correction:
    """What is known of how the labels came about."""

    labeling: Labeling
    mechanism: Mechanism
    error: float = 0.0  # the standard error that it adds to the logarithm of all positives' number
    to_come: Floats | None = None  # see `Delays`
    edge: Edge | None = None

    @property
    def is_random(self) -> bool:
        """Whether the known positives are a random pick, once the mechanism is allowed for."""
        return self.labeling == "random" or self.mechanism.source == "given"

    @property
    def gives_chances(self) -> bool:
        return self.mechanism.source == "given" and self.mechanism.sampling == "censoring"

    def scaled(self, labels: PULabels, share: float) -> Mechanism:
        """The mechanism that agrees with this mixture proportion. Given chances stay as given."""
        if self.gives_chances:
            return self.mechanism
        return self.mechanism.with_unlabeled_prior(share, labels)

    def by_propensities(self, labels: PULabels) -> Floats | None:
        """The mixture proportion that given propensities imply, and its interval.

        It is the estimate of Horvitz and Thompson. Positives collected separately imply none.
        """
        if not self.gives_chances:
            return None
        weights = labels.weights[labels.known]
        e = self.mechanism.propensity(labels, 0)[labels.known]
        hidden, variance = weights @ (1 / e - 1), weights**2 @ ((1 - e) / e**2)
        spread = Z_90 * float(np.sqrt(variance)) / max(float(hidden), float(weights.mean()))
        shares = hidden * np.exp([0, -spread, spread]) / labels.total(labels.unlabeled)
        if shares[1] > 1:
            raise InputError(
                f"By {arg('propensity')}, the known positives stand for {shares[0]:.3g} times as "
                "many hidden ones as there are unlabeled rows; give the chance that a positive "
                "gets its label, and not that a row does."
            )
        return shares.clip(_TINY, 1 - _TINY)

    def balanced_share(self, labels: PULabels, share: float | None) -> float | None:
        """For the learners: the mixture proportion among the balanced rows, if it is known."""
        if share is None and (implied := self.by_propensities(labels)) is not None:
            share = float(implied[0])
        return None if share is None else self.scaled(labels, share).balanced_share(share, labels)


@dataclass(frozen=True)
class Evidence:
    """All that bears on a count."""

    scores: Floats  # (n_rows,): out-of-fold, with about unit spread over the unlabeled rows
    labels: PULabels  # in which checked rows are unlabeled
    correction: Correction
    stacked: bool = True  # see `Assumptions`
    answered: PULabels | None = None  # the labels with those of checked rows too
    error: float = 0.0  # in the logarithm of the count, from how the checked rows were picked
    pooled: bool = False  # with other tags, whose term replaces the prior on the label frequency

    @property
    def after(self) -> PULabels:
        return self.labels if self.answered is None else self.answered

    @property
    def _n_answers(self) -> int:
        return int(np.sum(self.after.checked_since(self.labels)))

    def posterior(self, more: Sequence[terms.Term] = ()) -> Posterior:
        """Answers can refute that the labels are a random pick, which is then no longer assumed."""
        if not self.correction.is_random:
            return self._posterior("unknown", more)
        as_told = self._posterior("random", more)
        if not self._n_answers:
            return as_told
        freer = self._posterior("unknown", more)
        return freer if freer.fit_to_answers > as_told.fit_to_answers + _REFUTED else as_told

    def _posterior(self, labeling: Labeling, more: Sequence[terms.Term]) -> Posterior:
        correction, labels = self.correction, self.labels
        sampling = "case-control" if self.pooled else correction.mechanism.sampling
        prior = learnt_weights(Assumptions(labeling, sampling, self.stacked))

        def under(mechanism: Mechanism) -> Posterior:
            # A given chance may be 1, and balanced rows would then all be from there.
            weigh = mechanism.as_hidden if correction.gives_chances else mechanism.balanced
            bins = Bins.of(self.scores, labels, self.after, weigh(labels))
            return Posterior.given(bins, prior, more)

        posterior = under(correction.mechanism)
        if correction.gives_chances or not correction.mechanism.biased:
            return posterior
        # The weights depend a little on the count.
        return under(correction.scaled(labels, self._shares(posterior.left())[0]))

    def count(self, more: Sequence[terms.Term] = ()) -> Count:
        """Estimate the mixture proportion, and calibrate the scores to it."""
        correction, labels = self.correction, self.labels
        grounds: Grounds = "top rows"
        if correction.to_come is not None and correction.mechanism.sampling == "censoring":
            more, grounds = [*more, terms.delays(correction.to_come)], "delays"
        if (implied := correction.by_propensities(labels)) is not None:
            more, grounds = [*more, terms.stated(implied)], "propensities"
        posterior = self.posterior(more)
        if self._n_answers:
            grounds = "checked rows"
        # The answers speak for themselves, so what the labels leave in doubt fades as they come.
        doubt = 0.5 ** (self._n_answers / _HALVED_BY)
        error, n_known = doubt * correction.error, labels.total(labels.known)
        if error and correction.mechanism.sampling == "censoring":  # it all falls on the hidden
            error = np.log1p(error * (1 + n_known / max(posterior.left()[0], _TINY)))
        # If the pick was random, the rows beyond an edge were looked at like any others.
        edge = None if correction.labeling == "random" else correction.edge
        unseen = edge.n_expected / n_known if edge else 0.0
        left = posterior.left(np.hypot(error, self.error), unseen, doubt * _NOBODY_LOOKED)
        return self._count(posterior, self._shares(left), grounds)

    def calibrated(self, shares: Floats, grounds: Grounds = "top rows") -> Count:
        """The curve for a mixture proportion that is settled, with the ends of its interval."""
        return self._count(self.posterior([terms.stated(shares)]), shares, grounds)

    def _shares(self, left: Floats) -> Floats:
        return self.after.shares_with(left, self.labels)

    def _count(self, posterior: Posterior, shares: Floats, grounds: Grounds) -> Count:
        labels, after = self.labels, self.after
        share, low, high = np.clip(shares, [_TINY, 0, 0], [1 - _TINY, 1, 1]).tolist()
        mechanism = self.correction.scaled(labels, share)
        curve = posterior.curve
        if after.unlabeled.any() and (left := after.share_left(share, labels)) > _NONE_LEFT:
            unchecked, offsets = after.weights * after.unlabeled, mechanism.offsets(labels, share)
            curve = curve.with_mean(left, self.scores, unchecked, offsets)
        balanced = mechanism.balanced(labels)
        histogram = with_answers = ScoreHistogram.from_scores(self.scores, balanced)
        if (after.codes != labels.codes).any() and after.unlabeled.any():
            with_answers = ScoreHistogram.from_scores(
                self.scores, replace(balanced, codes=after.codes)
            )
        has_signal = max(signal(histogram), signal(with_answers)) >= MIN_SIGNAL
        bound = upper_bound(
            ScoreHistogram.from_scores(self.scores, mechanism.as_hidden(labels))
            if mechanism.biased
            else histogram
        )
        return Count(
            histogram, share, (low, high), bound, curve, has_signal, grounds, posterior.draws(curve)
        )


def random_pick(scores: Floats, labels: PULabels, *, stacked: bool = True) -> Evidence:
    """Of labels that are taken to be a random pick from one table, as a step within a fit."""
    return Evidence(scores, labels, Correction("random", Mechanism()), stacked)


def fitted_curve(evidence: Evidence, share: float | None) -> Curve:
    """For this mixture proportion, or else for the estimated one."""
    return (evidence.count() if share is None else evidence.calibrated(np.full(3, share))).curve
