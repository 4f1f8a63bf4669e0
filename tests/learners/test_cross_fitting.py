from unittest.mock import patch

import numpy as np
from scipy.special import expit

from halfknown.core.labels import PULabels
from halfknown.count.estimate import random_pick
from halfknown.features.design import Design
from halfknown.features.schema import Schema
from halfknown.learners.binary import cross_fit, prepare
from halfknown.learners.catalogue import BUILT_IN, suitable
from halfknown.learners.feature_sets import Projection


def test_a_refit_with_weights_reuses_the_prepared_features(gaussians):
    """Labels favour the positives with a high second column, which weights undo."""
    X, _, truth = gaussians().sample(4000)
    rng, chance = np.random.default_rng(0), np.where(X[:, 1] > 0, 0.6, 0.06)
    known = truth & (rng.random(4000) < chance)
    plain, weighted = (
        PULabels.read(known, sample_weight=w) for w in (None, np.where(known, 1 / chance - 1, 1))
    )
    data, learners = prepare(Schema.learn(X)[1], plain, rng), suitable(BUILT_IN, plain)
    first = cross_fit(data, plain, learners, rng)
    with (
        patch.object(Projection, "principal", side_effect=AssertionError),
        patch.object(Design, "parts", side_effect=AssertionError),
    ):
        second = cross_fit(data, weighted, learners, rng)

    def missed(fit, labels):
        proba = expit(random_pick(fit.out_of_fold, labels).count().curve.log_odds(fit.out_of_fold))
        return (proba[truth & ~known & (X[:, 1] < 0)] < 0.5).mean()

    assert missed(second, weighted) < missed(first, plain) / 2
