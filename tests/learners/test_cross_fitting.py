from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from halfknown.core.labels import PULabels
from halfknown.count.estimate import random_pick
from halfknown.features.design import Design
from halfknown.features.schema import Schema
from halfknown.learners.bases import Projection
from halfknown.learners.binary import cross_fit, prepare
from halfknown.learners.catalogue import BUILT_IN, suitable
from halfknown.learners.cross_fitting import out_of_fold
from halfknown.learners.feature_sets import Dense, Landmarks, Neighbours
from halfknown.learners.protocol import FeatureSet, Learner, Rows, TrainingRows
from halfknown.learners.spreading import fit_positive_density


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


def test_a_feature_set_is_fitted_only_when_asked_and_only_on_training_rows(gaussians):
    features, rng = Schema.learn(gaussians().sample(200)[0])[1], np.random.default_rng(0)
    training = TrainingRows(features)
    with pytest.raises(KeyError):
        Rows(training.transforms, features)[Dense]
    kernel, _ = training.fit(Landmarks, rng), training.fit(Neighbours, rng)
    kept = training.transforms.only(["landmarks"])
    assert list(kept.feature_sets) == ["dense", "whitened", "landmarks"]
    assert Rows(kept, features[np.arange(9)])[Landmarks] == pytest.approx(kernel[:9])


@pytest.mark.parametrize("by_community", [True, False])
def test_a_learner_can_spread_over_given_edges_and_no_label_reaches_its_own_row(by_community):
    """The columns are noise. The source is each row's number in a graph of two communities."""
    rng, n = np.random.default_rng(0), 900
    truth = np.arange(n) < 300
    chances = np.where(truth[:, None] == truth, 0.02, 0.001 if by_community else 0.02)
    edges = np.triu(rng.random((n, n)) < chances, 1)
    edges = sparse.csr_array((edges | edges.T) / 10)

    @dataclass(frozen=True)
    class Edges(FeatureSet):
        name = "edges"
        nodes: np.ndarray

        @classmethod
        def fit(cls, rows, rng):
            return cls(rows.source)

        def transform(self, rows):
            return edges[rows.source][:, self.nodes]

    labels = PULabels.read(truth & (rng.random(n) < 0.4))
    data = prepare(Schema.learn(rng.normal(size=(n, 2)))[1], labels, rng, np.arange(n))
    fit = cross_fit(data, labels, [Learner("edges", "unlabeled", Edges, fit_positive_density)], rng)
    if by_community:
        assert roc_auc_score(truth, fit.out_of_fold) > 0.75
        assert roc_auc_score(truth, fit.ensemble.scores(data.features, data.source)) > 0.75
    assert roc_auc_score(labels.known[truth], fit.out_of_fold[truth]) < 0.58


def test_each_row_gets_the_score_of_its_own_fold():
    scores = out_of_fold(np.array([2, 0, 2, 4]), lambda fold, rows: 10 * fold + rows)
    assert scores.tolist() == [20, 1, 22, 43]
