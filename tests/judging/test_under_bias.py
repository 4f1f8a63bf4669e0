"""Metrics and cut-offs allow for a bias, or say that they cannot."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

from halfknown import HalfknownWarning, PUClassifier, choose_cutoff, evaluate, make_scorer


@pytest.fixture(scope="module")
def fitted(claims):
    data = claims(6000)
    y = data.labels(data.by_amount)
    return (
        data,
        y,
        PUClassifier(labeling="random", biased_by=["amount"], random_state=0).fit(data.X, y),
    )


class ByAmount:
    """A poor model, which the known positives flatter."""

    def decision_function(self, X):
        return (X["a"] / 3 + np.log(X["amount"] / 150)).to_numpy()

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)


def test_given_propensities_undo_the_flattery(claims):
    data = claims(20_000)
    y, scores = data.labels(data.by_amount), ByAmount().decision_function(data.X)
    result = evaluate(y, scores, propensity=data.by_amount)
    truths = {
        "recall": metrics.recall_score(data.truth, scores > 0),
        "precision": metrics.precision_score(data.truth, scores > 0),
        "auc": metrics.roc_auc_score(data.truth, scores),
        "prior": data.truth.mean(),
    }
    for name, truth in truths.items():
        assert getattr(result, name).estimate == pytest.approx(truth, abs=0.03), name
    assert (scores[y == 1] > 0).mean() > truths["recall"] + 0.15
    assert "chances of a label" in repr(result)


def test_a_model_is_judged_with_its_own_correction(fitted, claims):
    result, new = evaluate(fitted[2]), claims(seed=1)
    flagged = fitted[2].predict(new.X)
    assert result.recall.low < metrics.recall_score(new.truth, flagged) < result.recall.high
    assert result.precision.low < new.truth[flagged == 1].mean() < result.precision.high


def test_scores_alone_cannot_be_corrected(fitted):
    data, y, model = fitted
    with pytest.warns(HalfknownWarning, match="fitted on biased labels"):
        evaluate(y, expit(data.X["a"]), prior=model)


@pytest.mark.parametrize("role", ["prior", "guide"])
def test_a_scorer_takes_the_correction_from_its_model(fitted, role):
    data, y, model = fitted
    true = metrics.recall_score(data.truth, ByAmount().predict(data.X))
    found = make_scorer("recall", **{role: model})(ByAmount(), data.X, y)
    assert found == pytest.approx(true, abs=0.05)


def test_cut_offs_hold_for_the_positives_that_seldom_get_a_label(fitted, claims):
    (data, y, model), new = fitted, claims(seed=1)
    with pytest.warns(HalfknownWarning, match="is not guaranteed"):
        cutoff = choose_cutoff(model, recall=0.9)
    assert 0.9 <= data.truth[cutoff.rows].sum() / data.hidden(y) < 0.99
    assert 0.9 <= model.predict(new.X)[new.truth].mean() < 0.99
    choose_cutoff(model, top=1000)
    assert model.predict(data.X[y == 0]).sum() == pytest.approx(1000, rel=0.15)
    model.cutoff_ = None


def test_with_dates_a_model_is_judged_on_what_came_later(claims):
    """In the last months fraud no longer shows in `a`, which folds drawn at random would hide."""
    data = claims(6000)
    data.X.loc[data.age < 180, "a"] -= 2.5 * data.truth[data.age < 180]
    X, y = data.X, data.labels(0.4)
    in_order = evaluate(PUClassifier(time_column="opened", random_state=0).fit(X, y))
    at_random = evaluate(PUClassifier(random_state=0).fit(X, y))
    assert in_order.recall.high < at_random.recall.low - 0.1
    assert "latest rows" in repr(in_order)
