"""`make_scorer` wherever scikit-learn takes a scorer."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_validate,
)

from halfknown import PUClassifier, make_scorer
from halfknown.core.errors import InputError

RNG = np.random.default_rng(0)
TRUTH = RNG.random(240) < 0.4
X = RNG.normal(size=(240, 2)) + 2 * TRUTH[:, None]
Y = (TRUTH & (RNG.random(240) < 0.6)).astype(int)
WEIGHTS = RNG.uniform(0.1, 5, 240)
TRAIN, TEST = np.arange(120), np.arange(120, 240)
SPLIT = [(TRAIN, TEST)]


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.fixture
def weighted_recall():
    model = LogisticRegression().fit(X[TRAIN], Y[TRAIN], WEIGHTS[TRAIN])
    predicted = model.predict(X[TEST])
    recall = recall_score(Y[TEST], predicted, sample_weight=WEIGHTS[TEST])
    assert abs(recall - recall_score(Y[TEST], predicted)) > 0.005
    return pytest.approx(recall)


def test_a_dict_of_scorers_gets_the_weights(weighted_recall):
    scoring = {"auc": make_scorer("auc"), "recall": make_scorer("recall")}
    search = GridSearchCV(LogisticRegression(), {}, scoring=scoring, cv=SPLIT, refit="recall")
    assert search.fit(X, Y, sample_weight=WEIGHTS).best_score_ == weighted_recall


@pytest.mark.parametrize(("asked", "name"), [(True, "sample_weight"), ("w", "w")])
def test_routed_weights_arrive(routing, weighted_recall, asked, name):
    scorer = pickle.loads(
        pickle.dumps(make_scorer("recall").set_score_request(sample_weight=asked))
    )
    model = LogisticRegression().set_fit_request(sample_weight=asked)
    found = cross_validate(model, X, Y, scoring=scorer, cv=SPLIT, params={name: WEIGHTS})
    assert found["test_score"][0] == weighted_recall


def test_routed_weights_are_never_dropped_unasked(routing):
    model = LogisticRegression().set_fit_request(sample_weight=True)
    with pytest.raises(UnsetMetadataPassedError, match="set_score_request"):
        GridSearchCV(model, {}, scoring=make_scorer()).fit(X, Y, sample_weight=WEIGHTS)


def test_a_request_without_routing_is_refused():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        make_scorer().set_score_request(sample_weight=True)


@pytest.mark.parametrize("metric", ["f1", "precision", "accuracy", "lift"])
@pytest.mark.parametrize(("y", "positive"), [(Y, None), (np.where(Y, "case", "other"), "case")])
def test_a_tuned_threshold_is_the_best_by_the_scorer(routing, metric, y, positive):
    scorer = make_scorer(metric, prior=0.4, pos_label=positive)
    scorer.set_score_request(sample_weight=True)
    model = LogisticRegression().set_fit_request(sample_weight=False).fit(X, y)
    tuned = TunedThresholdClassifierCV(
        model, scoring=scorer, cv="prefit", refit=False, thresholds=12, store_cv_results=True
    ).fit(X, y, sample_weight=WEIGHTS)
    by_hand = [
        scorer(FixedThresholdClassifier(model, threshold=at, pos_label=positive), X, y, WEIGHTS)
        for at in tuned.cv_results_["thresholds"]
    ]
    np.testing.assert_allclose(tuned.cv_results_["scores"], by_hand)
    assert scorer(tuned, X, y, WEIGHTS) == pytest.approx(max(by_hand))


def test_a_threshold_that_flags_nothing_does_not_win():
    scorer = make_scorer("precision", prior=0.4)
    tuned = TunedThresholdClassifierCV(LogisticRegression(), scoring=scorer, thresholds=[0.3, 1])
    assert tuned.fit(X, Y).best_threshold_ == 0.3


@pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")
def test_a_threshold_is_not_tuned_by_a_scorer_that_needs_the_rows():
    plain, biased = (PUClassifier(biased_by=by, random_state=0).fit(X, Y) for by in (None, [0]))

    def tuned(**given):
        scorer = make_scorer("f1", **given)
        return TunedThresholdClassifierCV(LogisticRegression(), scoring=scorer, cv=2).fit(X, Y)

    assert tuned(prior=plain).best_score_ == pytest.approx(tuned(prior=plain.prior_).best_score_)
    for given in ({"guide": plain}, {"prior": biased}):
        with pytest.raises(InputError, match="use choose_cutoff"):
            tuned(**given)
