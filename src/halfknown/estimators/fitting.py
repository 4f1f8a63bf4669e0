"""The steps of the default's fit. Each is worked out once, and only if a later step needs it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from halfknown.core import threads
from halfknown.core.arrays import Floats, Mask
from halfknown.core.calibration import Count
from halfknown.core.errors import arg, warn, warn_of
from halfknown.core.labels import PULabels
from halfknown.count.estimate import Correction, Evidence
from halfknown.estimators.checked_rows import with_answers
from halfknown.features.schema import Features
from halfknown.judging.diagnostics.disagreement import overruled
from halfknown.labeling.stated_bias import StatedBias
from halfknown.learners.binary import BinaryFit, cross_fit, prepare
from halfknown.learners.catalogue import BUILT_IN, suitable
from halfknown.learners.cross_fitting import Deadline, PreparedData
from halfknown.learners.protocol import Learner
from halfknown.learners.ranker import Ranker
from halfknown.learners.sklearn_adapter import fit_for_prior

# What the checked rows weigh together, as a share of the others of their side, and each at most.
_FOUND, _REFUTED = (0.8, 8.0), (0.2, 25.0)


@dataclass(frozen=True)
class Training:
    """What `fit` was given, read and checked."""

    features: Features
    source: Any  # X as it came, for a user's own pipeline
    n_rows: int  # of the table, if these are a sample of it
    labels: PULabels  # without those of checked rows, which are no random pick
    answered: PULabels  # with them
    bias: StatedBias
    given: float | None  # the mixture proportion, if the prior was given

    @property
    def checked(self) -> Mask:
        return self.answered.checked_since(self.labels)


@dataclass(frozen=True)
class Fitting:
    training: Training
    correction: Correction
    own: Learner | None  # a user's, in place of the built-in ones
    extra: list[Learner]  # a user's, beside either
    n_jobs: int | None
    rng: np.random.Generator
    deadline: Deadline

    @cached_property
    def evidence(self) -> Evidence:
        """By a fit that has not seen the answers, which would bend the scores that it counts by."""
        fit = self._without_answers
        if self.own is not None and not self.correction.gives_chances:
            with threads.working(self.n_jobs):
                built_in = self._cross_fit(self._data, BUILT_IN, self.training.labels, last=False)
            fit = fit_for_prior(built_in, fit, self._for_learning)
        return Evidence(fit.out_of_fold, self.training.labels, self.correction, fit.is_stacked)

    def count(self, left: Floats | None) -> tuple[Count | None, Floats]:
        """Also its mixture proportion and interval, which are all there is of a count from outside.

        That is a given prior, or the positives `left` by a review.
        """
        training = self.training
        if left is not None:
            return None, training.answered.shares_with(left, training.labels)
        if training.given is not None:
            return None, np.full(3, training.given)
        count = with_answers(self.evidence, training.answered, Ranker(training.features)).count()
        if self.correction.is_random and training.checked.any():
            warn_of(overruled(self.evidence.count(), count))
        return count, count.shares

    def cross_fit(self, shares: Floats) -> BinaryFit:
        """On every label. `shares` are the mixture proportion and the ends of its interval."""
        training = self.training
        if not training.checked.any():
            return self._without_answers
        data = self._prepared(training.answered)
        share = float(shares[0].clip(1e-9, 1 - 1e-9))
        return self._cross_fit(data, self._learners, training.answered, share, last=True)

    def calibrated(self, fit: BinaryFit, shares: Floats, count: Count | None) -> Count:
        """With the curve for this fit's scores. A count that was read from them has it already."""
        training = self.training
        if count and fit.out_of_fold is self.evidence.scores and not training.checked.any():
            return count
        own = Evidence(
            fit.out_of_fold, training.labels, self.correction, fit.is_stacked, training.answered
        )
        grounds = count.rests_on if count else "top rows"
        calibrated = own.calibrated(shares, "checked rows" if training.checked.any() else grounds)
        return replace(calibrated, upper_bound=count.upper_bound) if count else calibrated

    @property
    def _learners(self) -> list[Learner]:
        return (BUILT_IN if self.own is None else [self.own]) + self.extra

    @cached_property
    def _for_learning(self) -> PULabels:
        return self.correction.mechanism.for_learning(self.training.labels)

    @cached_property
    def _data(self) -> PreparedData:
        return self._prepared(self.training.labels)

    @cached_property
    def _without_answers(self) -> BinaryFit:
        training = self.training
        last = not training.checked.any()
        return self._cross_fit(
            self._data, self._learners, training.labels, training.given, last=last
        )

    def _prepared(self, labels: PULabels) -> PreparedData:
        training = self.training
        return prepare(
            training.bias.to_learn_from(training.features), labels, self.rng, training.source
        )

    def _cross_fit(
        self,
        data: PreparedData,
        learners: list[Learner],
        labels: PULabels,
        share: float | None = None,
        *,
        last: bool,
    ) -> BinaryFit:
        """Only the `last` fit makes the model. Any other serves the count, in half of the time."""
        training, before = self.training, self._for_learning
        weighted = replace(before, codes=labels.codes)
        share = self.correction.balanced_share(training.labels, share)
        if share is not None:
            share = weighted.share_left(share, before)
        weighted = _emphasised(weighted, labels.checked_since(before))
        learners = suitable(learners, labels, training.n_rows)
        deadline = self.deadline if last else self.deadline.halfway()
        split = training.bias.time_split(training.features, training.labels)
        fit = cross_fit(data, weighted, learners, self.rng, share, deadline, split)
        if fit.left_out:
            warn(
                "time_limit_reached",
                f"To keep to the time limit, {'the model' if last else 'the fit for the prior'} "
                f"left out {len(fit.left_out)} of its learners ({'; '.join(fit.left_out)}), so it "
                f"is less accurate and the prior's interval may be too narrow; raise "
                f"{arg('time_limit')} for the full ensemble.",
            )
        return fit


def _emphasised(labels: PULabels, checked: Mask) -> PULabels:
    """With more weight on the checked rows, for the learners.

    Found positives show what the known ones overlook, and are few beside them. Checked negatives
    would be lost among the unlabeled rows, and are the counterweight.
    """
    found, refuted = checked & labels.known, checked & labels.negative
    weights = labels.weights.copy()
    for rows, side, (share, most) in (
        (found, labels.known, _FOUND),
        (refuted, labels.unlabeled, _REFUTED),
    ):
        if labels.total(rows):
            weights[rows] *= np.clip(
                share * labels.total(side & ~checked) / labels.total(rows), 1, most
            )
    return replace(labels, weights=weights)
