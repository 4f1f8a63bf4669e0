"""VPU, TEDn, a risk of one's own, and watching a network learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_wine
from sklearn.metrics import roc_auc_score

from halfknown import (
    HalfknownError,
    MulticlassPUClassifier,
    NeuralPUClassifier,
    hide_labels,
    load,
    save,
)

SMALL = {"hidden_layer_sizes": (16,), "max_epochs": 40, "learning_rate": 0.01, "random_state": 0}


def upu(scores, positive, population, prior):
    """With the logistic loss, as docs/networks.md writes it."""
    value = population @ np.logaddexp(0, scores) - prior * positive @ scores
    return value, population * expit(scores) - prior * positive


@pytest.mark.parametrize("method", ["vpu", "tedn"])
def test_it_comes_close_to_the_best_classifier_and_can_be_saved(
    gaussians, sampling, method, tmp_path
):
    X, y, _ = gaussians().sample(1500, sampling)
    new, _, truth = gaussians().sample(2000, seed=1)
    model = NeuralPUClassifier(0.3, method=method, sampling=sampling, **SMALL).fit(X, y)
    assert np.mean(model.predict(new) == truth) > 0.95  # the best is 0.98
    save(model, tmp_path / "model")
    assert (load(tmp_path / "model").predict_proba(new) == model.predict_proba(new)).all()


def test_vpu_does_not_depend_on_the_prior(gaussians):
    X, y, _ = gaussians().sample(400)
    fits = (NeuralPUClassifier(p, method="vpu", alpha=0.001, **SMALL).fit(X, y) for p in (0.2, 0.6))
    one, other = (model.predict_proba(X)[:, 1] for model in fits)
    assert (one == other).all()
    assert one.max() == pytest.approx(1, abs=1e-5)


def test_vpu_mixes_sparse_rows():
    rng, truth = np.random.default_rng(0), np.arange(900) % 3 == 0
    X = sparse.csr_array(rng.poisson(0.02 + np.outer(truth, np.arange(600) < 10)).astype(float))
    model = NeuralPUClassifier(1 / 3, method="vpu", **SMALL)
    model.fit(X[:600], (truth & (np.arange(900) < 300))[:600])
    assert roc_auc_score(truth[600:], model.decision_function(X[600:])) > 0.95


def test_tedn_finds_the_prior_itself_after_its_warm_start(gaussians, sampling):
    X, y, _ = gaussians().sample(3000, sampling)
    history = NeuralPUClassifier(method="tedn", sampling=sampling, **SMALL).fit(X, y).history_
    assert ["prior" in epoch for epoch in history[:6]] == [False] * 5 + [True]
    assert history[-1]["prior"] == pytest.approx(0.3, abs=0.06)


def test_a_risk_of_ones_own_trains_as_the_built_in_one_does(gaussians, tmp_path):
    X, y, _ = gaussians().sample(400)
    own, usual = (NeuralPUClassifier(0.3, method=m, **SMALL).fit(X, y) for m in (upu, "upu"))
    assert own.predict_proba(X) == pytest.approx(usual.predict_proba(X), abs=1e-3)
    with pytest.raises(HalfknownError, match="cannot hold the function"):
        save(own, tmp_path / "model")
    save(own.set_params(method="upu"), tmp_path / "model")
    assert (load(tmp_path / "model").predict_proba(X) == own.predict_proba(X)).all()
    with pytest.raises(HalfknownError, match="must return the risk"):
        NeuralPUClassifier(0.3, method=lambda *given: upu(*given)[0]).fit(X, y)


@pytest.mark.parametrize("method", ["aapu", "vpu"])
def test_an_evaluation_set_is_scored_each_epoch_and_steers_nothing(gaussians, method):
    (X, y, _), (new, _, truth) = gaussians(gap=2).sample(400), gaussians(gap=2).sample(300, seed=1)
    X, new = (pd.DataFrame(rows, columns=["a", "b"]) for rows in (X, new))
    y, truth = (np.where(each, "fraud", "other") for each in (y, truth))
    model, seen = NeuralPUClassifier(0.3, method=method, pos_label="fraud", **SMALL), []
    unwatched = model.fit(X, y).predict_proba(new)
    model.fit(X, y, eval_set=(new, truth), callback=seen.append)
    assert (model.predict_proba(new) == unwatched).all()
    kept = model.history_[model.best_epoch_ - 1]
    assert kept["eval_error"] == np.mean(model.predict(new) != truth)
    assert kept["eval_auc"] == pytest.approx(
        roc_auc_score(truth == "fraud", unwatched[:, 0]), abs=1e-3
    )
    assert all(epoch in seen for epoch in model.history_)


def test_an_evaluation_set_of_several_classes():
    X, truth = load_wine(return_X_y=True)
    y = hide_labels(truth, 8, per_class=True, random_state=0)
    model = MulticlassPUClassifier([0.33, 0.4, 0.27], method="nnpu", **SMALL)
    model.fit(X, y, eval_set=(X, truth))
    assert model.history_[-1]["eval_error"] == np.mean(model.predict(X) != truth)
    with pytest.raises(HalfknownError, match="nor for eval_set"):
        MulticlassPUClassifier().fit(X, y, eval_set=(X, truth))


def test_a_resumed_fit_goes_on_watching(gaussians, tmp_path):
    def crash(epoch):
        if epoch["epoch"] == 4:
            raise KeyboardInterrupt

    X, y, truth = gaussians().sample(300)
    model, seen = NeuralPUClassifier(0.3, method="vpu", checkpoint=tmp_path, **SMALL), []
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, callback=crash)
    model.fit(X, y, eval_set=(X, truth), callback=seen.append)
    whole = NeuralPUClassifier(0.3, method="vpu", **SMALL).fit(X, y, eval_set=(X, truth))
    assert seen == whole.history_[3:]
    assert model.history_[0]["eval_error"] is None


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"eval_set": [1, 2, 3]}, "no pair"),
        ({"eval_set": (np.zeros((2, 2)), [1, 2])}, "have 2; give every row its true label"),
        ({"eval_set": (np.zeros((2, 2)), [1, 0, 1])}, "2 rows but the y of eval_set has 3"),
        ({"eval_set": (np.zeros((2, 3)), [1, 0])}, "3 features"),
        ({"callback": "log"}, "give a function"),
    ],
)
def test_bad_ways_to_watch(gaussians, given, message):
    X, y, _ = gaussians().sample(200)
    with pytest.raises(HalfknownError, match=message):
        NeuralPUClassifier(0.3).fit(X, y, **given)
