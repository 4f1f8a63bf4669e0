"""A fitted model of several tags: from features, and any written tags, to log-odds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from halfknown.core.arrays import Floats, Mask
from halfknown.core.calibration import Curve
from halfknown.core.mechanism import Mechanism
from halfknown.core.stored import a, floats, many, stored
from halfknown.core.tags import TagLabels
from halfknown.count.tags import TagCalibration
from halfknown.features.schema import Features
from halfknown.learners.cooccurrence import Cooccurrence
from halfknown.learners.cross_fitting import N_FOLDS, PreparedData
from halfknown.learners.tags import TagEnsemble, TagFit


@stored(
    "tag-model",
    curves=many(a(Curve), "K"),
    label_log_odds=floats("K"),
    frequencies=floats("K"),
    mechanisms=many(a(Mechanism), "K"),
)
@dataclass(frozen=True)
class TagModel:
    """Each array has shape (n_tags,)."""

    ensemble: TagEnsemble
    curves: list[Curve]  # these give the log-odds where a tag is not written
    label_log_odds: Floats  # by how much not being written lowers them
    frequencies: Floats  # the share of a tag's rows on which it is written
    mechanisms: list[Mechanism]
    cooccurrence: Cooccurrence

    @classmethod
    def from_fit(
        cls,
        fit: TagFit,
        calibration: TagCalibration,
        data: PreparedData,
        labels: TagLabels,
        known: Mask,
    ) -> tuple[Self, Floats]:
        """Also what `hidden_log_odds` is for the fitted rows, from models that never saw them.

        `labels` are those of the training rows, and `known` covers all rows.
        """
        folds = data.folds[:, None] == np.arange(N_FOLDS)
        each = list(zip(calibration.populations, calibration.counts, strict=True))
        curves = [count.curve for count in calibration.counts]
        log_odds = _along(curves, fit.out_of_fold)
        by_fold = Cooccurrence.by_fold(
            log_odds[data.training_rows], labels, ~folds[data.training_rows]
        )
        model = cls(
            fit.ensemble,
            curves,
            np.array([rows.label_log_odds(count.unlabeled_prior) for rows, count in each]),
            calibration.frequencies,
            [replace(mechanism, relative=None) for mechanism in calibration.mechanisms],
            Cooccurrence.mean_of(by_fold),
        )
        for rows, cooccurrence in zip(folds.T, by_fold, strict=True):
            log_odds[rows] += cooccurrence(known[rows])
        log_odds += model.bias_offsets(data.features)
        return model, log_odds

    def log_odds(self, features: Features) -> Floats:
        """Of having each tag, by the features alone. Shape (n_rows, n_tags)."""
        return _along(self.curves, self.ensemble.scores(features)) + self.label_log_odds

    def hidden_log_odds(self, features: Features, known: Mask) -> Floats:
        """Of having each tag that is not written, given those that are."""
        by_features = self.log_odds(features) - self.label_log_odds
        return by_features + self.bias_offsets(features) + self.cooccurrence(known)

    def propensities(self, features: Features) -> Floats:
        """Each tag's chance of being written on a row that has it. Shape (n_rows or 1, n_tags)."""
        if not any(mechanism.model for mechanism in self.mechanisms):
            return self.frequencies[None]
        chances = np.tile(self.frequencies, (len(features), 1))
        for tag, mechanism in enumerate(self.mechanisms):
            if mechanism.model is not None:
                own = mechanism.for_rows(features.numbers, features.codes)
                chances[:, tag] = -np.expm1(own.log_missed)
        return chances

    def bias_offsets(self, features: Features) -> Floats:
        """A missing tag says less where it would hardly have been written anyway."""
        return np.log1p(-self.propensities(features)) - np.log1p(-self.frequencies)


def _along(curves: list[Curve], scores: Floats) -> Floats:
    """Each column's log-odds by its own curve."""
    log_odds = np.empty_like(scores, order="F")
    for tag, curve in enumerate(curves):
        log_odds[:, tag] = curve.log_odds(scores[:, tag])
    return log_odds
