"""A learner of the user's: how it joins the stack, and where the prior then comes from."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from halfknown import HalfknownWarning, PUClassifier
from halfknown.core.errors import InputError
from halfknown.estimators import fitting


@pytest.fixture(autouse=True)
def _no_edges(monkeypatch):
    """The sides of `corner` are hard edges, which would widen the interval."""
    monkeypatch.setattr("halfknown.estimators.binary.find_edge", lambda *_: None)


def fit(X, y, estimator, settings=None, **labels):
    return PUClassifier(
        estimator=estimator, labeling="random", random_state=0, **settings or {}
    ).fit(X, y, **labels)


def half_blind():
    """It sees one column, of the two that tell the classes apart."""
    return make_pipeline(make_column_transformer(("passthrough", [0])), LogisticRegression())


def corner(n_rows=3000):
    """The positives are the 25% of rows with two high values; either one alone says too little."""
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(n_rows, 3))
    truth = (X[:, :2] > 0.5).all(axis=1)
    return X, truth & (rng.random(n_rows) < 0.3), truth


@pytest.mark.parametrize(
    "estimator",
    [half_blind(), GaussianNB(), LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1)],
    ids=lambda estimator: type(estimator).__name__,
)
def test_the_prior_is_the_defaults_and_the_probabilities_add_up_to_it(estimator, sampling):
    X, y, truth = corner()
    model, usual = (fit(X, y, each, {"sampling": sampling}) for each in (estimator, None))
    assert model.prior_ == pytest.approx(usual.prior_, abs=0.003)
    assert model.prior_interval_ == pytest.approx(usual.prior_interval_, abs=0.01)
    population = truth if sampling == "censoring" else truth[~y]
    assert model.prior_ == pytest.approx(population.mean(), abs=0.03)
    assert model.hidden_proba_[~y].sum() == pytest.approx(model.hidden_positives_)
    assert [learner["name"] for learner in model.learners_] == [type(estimator).__name__]


def test_a_weak_learners_own_scores_would_overestimate(monkeypatch):
    monkeypatch.setattr(fitting, "fit_for_prior", lambda built_in, own, labels: own)
    X, y, _ = corner()
    assert fit(X, y, half_blind()).prior_ > 0.4


@pytest.mark.parametrize("hint", [0, 1], ids=["nothing", "a little"])
def test_a_pipeline_that_sees_more_than_the_table_gives_the_prior(gaussians, hint):
    stored, y, truth = gaussians(gap=5).sample(2000)
    rng = np.random.default_rng(1)
    keys = rng.permutation(len(y))
    X = pd.DataFrame({"key": keys, "size": rng.normal(size=len(y)) + hint * truth})
    by_key = stored[np.argsort(keys)]
    look_up = FunctionTransformer(lambda rows: by_key[rows["key"]])
    model = fit(X, y, make_pipeline(look_up, LogisticRegression()))
    assert model.prior_ == pytest.approx(truth.mean(), abs=0.03)
    assert np.ptp(model.prior_interval_) < 0.15


def test_a_learner_that_learns_nothing_is_reported():
    X, y, truth = corner()
    with pytest.warns(HalfknownWarning, match="scores may be noise"):
        model = fit(X, y, DummyClassifier())
    assert not model.has_signal_
    assert model.prior_ == pytest.approx(truth.mean(), abs=0.03)


def test_checked_rows_and_a_stated_bias_keep_the_prior_sound():
    X, y, truth = corner()
    checked = ~y & (X[:, 0] > 0.97)  # the top of this learner's list
    answers = {"known_negative": checked & ~truth, "checked": checked}
    model = fit(X, y | (checked & truth), half_blind(), **answers)
    assert model.prior_interval_[0] < truth.mean() < model.prior_interval_[1] < 0.45

    y = truth & (np.random.default_rng(1).random(len(y)) < 0.1 + 0.6 * X[:, 2])
    model = fit(X, y, half_blind(), {"biased_by": [2]})
    assert model.prior_ == pytest.approx(truth.mean(), abs=0.04)
    assert np.corrcoef(model.propensity_, X[:, 2])[0, 1] > 0.9


@pytest.mark.parametrize(
    ("settings", "labels"), [({"prior": 0.25}, {}), ({}, {"propensity": np.full(3000, 0.3)})]
)
def test_a_prior_that_is_known_needs_no_built_in_learner(settings, labels):
    X, y, _ = corner()
    with patch.object(fitting, "cross_fit", wraps=fitting.cross_fit) as spy:
        model = fit(X, y, GaussianNB(), settings, **labels)
    assert [[each.name for each in call.args[2]] for call in spy.call_args_list] == [["GaussianNB"]]
    assert model.prior_ == pytest.approx(0.25, abs=0.03)


def test_reading_down_a_noisy_learners_list_does_not_inflate_the_prior(gaussians):
    X, y, truth = gaussians(gap=4).sample(2000, labeled=0.15)
    X, y, truth = np.hstack([X, np.random.default_rng(1).normal(size=(2000, 6))]), y > 0, truth > 0
    noisy = LGBMClassifier(n_estimators=30, learning_rate=0.5, n_jobs=1, verbose=-1)
    ranked = np.argsort(-np.where(y, 0, fit(X, y, noisy).hidden_proba_))
    checked = np.isin(np.arange(len(y)), ranked[:100])
    model = fit(X, y | (checked & truth), noisy, known_negative=checked & ~truth, checked=checked)
    assert model.prior_ == pytest.approx(truth.mean(), abs=0.05)
    left = ~y & ~checked
    assert model.hidden_proba_[left].sum() == pytest.approx(model.hidden_positives_)


def test_a_learner_joins_the_stack_and_is_weighed_by_its_worth(gaussians):
    stored, y, truth = gaussians(gap=5).sample(1000)
    rng = np.random.default_rng(1)
    keys = rng.permutation(len(y))
    X = pd.DataFrame({"key": keys, "size": rng.normal(size=len(y)) + truth})
    look_up = FunctionTransformer(lambda rows: stored[np.argsort(keys)][rows["key"]])
    extra = [make_pipeline(look_up, LogisticRegression()), DummyClassifier()]
    with pytest.warns(HalfknownWarning, match="only numbers the rows"):  # to the built-in learners
        model = fit(X, y, None, {"extra_estimators": extra})
    weights = {learner["name"]: learner["weight"] for learner in model.learners_}
    assert {"forest", "splines", "boosting, round 2", "DummyClassifier"} < weights.keys()
    assert max(weights, key=weights.get) == "Pipeline"
    assert np.mean(model.predict(X) == truth) > 0.95
    assert model.prior_ == pytest.approx(truth.mean(), abs=0.05)


def test_a_learner_joins_one_that_replaces_the_rest():
    X, y, _ = corner(600)
    model = fit(X, y, GaussianNB(), {"prior": 0.25, "extra_estimators": [LogisticRegression()]})
    assert [learner["name"] for learner in model.learners_] == ["GaussianNB", "LogisticRegression"]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (GaussianNB(), r"extra_estimators is GaussianNB\(\); give a list"),
        ([GaussianNB(), "svm"], r"extra_estimators\[1\] is 'svm'; give a scikit-learn classifier"),
    ],
)
def test_what_cannot_join_is_named(extra, message):
    X, y, _ = corner(100)
    with pytest.raises(InputError, match=message):
        fit(X, y, None, {"extra_estimators": extra})
