import json

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss, roc_auc_score

from halfknown import NeuralPUClassifier, hide_labels
from halfknown.core.errors import DivergenceError, HalfknownWarning, InputError
from halfknown.core.result import fit_result_of


def fit(X, y, prior=0.3, **settings):
    settings = {"hidden_layer_sizes": (32,), "max_epochs": 40, "random_state": 0, **settings}
    return NeuralPUClassifier(prior, **settings).fit(X, y)


@pytest.fixture(scope="module")
def data(gaussians):
    return gaussians().sample(1500)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"variant": "printed", "solver": "sgd"},
        {"method": "nnpu", "loss": "sigmoid"},
        {"method": "upu", "loss": "double-hinge"},
    ],
)
def test_each_method_finds_the_hidden_positives(gaussians, sampling, settings):
    X, y, truth = gaussians().sample(1500, sampling, labeled=0.6)
    model = fit(X, y, sampling=sampling, **{"learning_rate": 0.02, **settings})
    assert np.mean(model.predict(X) == truth) > 0.94
    assert (model.hidden_proba_[y == 1] == 1).all()


def test_sparse_input(data):
    X, y, truth = data
    thin = sparse.csr_array(np.where(X > 1, X, 0))
    assert np.mean(fit(thin, y, learning_rate=0.02).predict(thin) == truth) > 0.9


def test_pos_label_may_be_the_lesser_value(data):
    X, y, _ = data
    named = fit(X, np.where(y, "fraud", "unknown"), pos_label="fraud")
    assert named.classes_.tolist() == ["fraud", "unknown"]
    assert (named.predict_proba(X)[:, 0] == fit(X, y).predict_proba(X)[:, 1]).all()


def test_upu_overfits_below_zero_and_nnpu_does_not():
    X, y = np.random.default_rng(0).normal(size=(300, 40)), np.arange(300) < 20
    upu, nnpu = (
        fit(X, y, method=method, alpha=0, early_stopping=False, learning_rate=0.01).history_[-1]
        for method in ("upu", "nnpu")
    )
    assert upu["train_risk"] < -1
    assert nnpu["negative_risk"] > -0.2


def test_early_stopping_restores_the_best_epoch(data):
    X, y, _ = data
    settings = {"method": "nnpu", "variant": "printed", "learning_rate": 0.05, "patience": 5}
    model = fit(X, y, max_epochs=200, **settings)
    risks = [epoch["validation_risk"] for epoch in model.history_]
    assert model.best_epoch_ == np.argmin(risks) + 1 == len(risks) - 5
    cut_short = fit(X, y, max_epochs=model.best_epoch_, **settings)
    assert (cut_short.predict_proba(X) == model.predict_proba(X)).all()


def test_selection_starts_where_told_and_picks_hidden_positives(data):
    X, y, truth = data
    model = fit(X, y, selection_start=20, n_select=5, max_epochs=23, early_stopping=False)
    assert [epoch["n_selected"] for epoch in model.history_] == [0] * 20 + [5, 10, 15]
    assert len(set(model.selected_)) == 15
    assert truth[model.selected_].all()
    assert not y[model.selected_].any()


def test_selection_starts_by_itself_once_the_risk_has_settled(data):
    model = fit(*data[:2], learning_rate=0.02, max_epochs=200, n_select=3)
    risks = [epoch["validation_risk"] for epoch in model.history_ if not epoch["n_selected"]]
    assert 5 < len(risks) < 100
    assert min(risks[-5:]) > min(risks[:-5]) - 1e-3
    assert model.history_[len(risks)]["n_selected"] == model.n_select_ == 3


def test_the_default_fills_s_and_keeps_its_last_epoch(data):
    X, y, truth = data
    model = fit(X, y)
    sizes = [epoch["n_selected"] for epoch in model.history_]
    assert sizes == sorted(sizes)
    assert sizes[-1] == len(model.selected_) == int(0.3 * len(y) - y.sum())
    assert model.best_epoch_ == len(sizes)
    assert truth[model.selected_].mean() > 0.9


def test_selection_beats_nnpu_where_few_are_known():
    X, digits = load_digits(return_X_y=True)
    truth = digits % 2 == 0
    y = hide_labels(truth, 100, random_state=0)
    settings = {"prior": 0.5, "hidden_layer_sizes": (64,), "max_epochs": 120}
    aapu, nnpu = (fit(X, y, method=method, **settings) for method in ("aapu", "nnpu"))
    assert np.mean(aapu.predict(X) != truth) < 0.9 * np.mean(nnpu.predict(X) != truth)


@pytest.mark.parametrize("method", ["aapu", "nnpu", "upu"])
def test_every_label_trains_yet_held_out_rows_are_scored_by_a_network_that_never_saw_them(method):
    """The labels say nothing here, so only a network that trained on a row can tell its label."""
    X, y = np.random.default_rng(0).normal(size=(500, 60)), np.arange(500) < 100
    model = fit(X, y, method=method, noise=0, alpha=0)
    scores = fit_result_of(model).scores
    out = scores.held_out
    assert y[out].sum() == 20
    assert roc_auc_score(y[out], model.decision_function(X[out])) > 0.7
    assert roc_auc_score(y[out], scores.judged[out]) < 0.65
    assert all(epoch["validation_risk"] is not None for epoch in model.history_)
    assert model.hidden_proba_[~y].sum() == pytest.approx(model.hidden_positives_)


def test_overlapping_classes_are_not_told_apart_with_false_confidence():
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(6500, 8)), rng.random(6500) < 0.4
    X[truth, :4] += 0.6
    y = hide_labels(truth[:1500], 0.4, random_state=0)
    proba = NeuralPUClassifier(0.4, random_state=0).fit(X[:1500], y).predict_proba(X[1500:])
    best = expit(0.6 * X[1500:, :4].sum(axis=1) - 0.72 + np.log(0.4 / 0.6))
    assert log_loss(truth[1500:], proba) < log_loss(truth[1500:], best) + 0.07


def test_tedn_never_stops_inside_its_warm_start(data):
    assert fit(*data[:2], method="tedn", patience=1, learning_rate=0.1).best_epoch_ > 5


def test_with_many_known_one_run_is_enough(gaussians):
    X, y, _ = gaussians().sample(5000, labeled=0.8)
    model = fit(X, y, method="nnpu", patience=2, learning_rate=0.05)
    result, risks = fit_result_of(model), [epoch["validation_risk"] for epoch in model.history_]
    assert model.best_epoch_ == np.argmin(risks) + 1 == len(risks) - 2
    assert result.scores.log_odds + result.label_log_odds == pytest.approx(
        model.decision_function(X)
    )


def test_probabilities_agree_with_the_prior(gaussians):
    X, y, _ = gaussians().sample(1500, "case-control")
    model = fit(X, y, sampling="case-control", method="nnpu", max_epochs=2)
    assert model.predict_proba(X[y == 0])[:, 1].mean() == pytest.approx(0.3)


def test_the_printed_variant_has_no_noise_and_no_averaging(data):
    def scores(**settings):
        return fit(*data[:2], max_epochs=3, **settings).decision_function(data[0]).tolist()

    printed = scores(variant="printed")
    assert printed == scores(variant="printed", noise=0, averaging=False, learning_rate=0.001)
    assert printed != scores(variant="printed", noise=0.3)
    assert printed != scores(variant="printed", averaging=True)
    assert scores(noise=0) != scores() == scores(averaging=True) != scores(averaging=False)


def test_the_printed_form_picks_its_pace_from_the_papers_grid_or_selects_nothing(data):
    settings = {"variant": "printed", "learning_rate": 0.02, "early_stopping": False}
    settings |= {"selection_start": 2, "max_epochs": 8}
    chosen = {fit(*data[:2], random_state=seed, **settings).n_select_ for seed in range(6)}
    assert {0} < chosen <= {0, 1, 2, 4, 8}


def test_aapu_that_selects_nothing_is_nnpu(data):
    X, y, _ = data
    aapu, nnpu = fit(X, y, n_select=0), fit(X, y, method="nnpu")
    assert (aapu.predict_proba(X) == nnpu.predict_proba(X)).all()


def test_history_is_plain_data_with_a_histogram_of_u(data):
    X, y, _ = data
    history = fit(X, y, method="nnpu", early_stopping=False, max_epochs=3).history_
    assert json.loads(json.dumps(history)) == history
    assert len(history[-1]["loss_histogram"]) == 100
    assert sum(history[-1]["loss_histogram"]) == (y == 0).sum()


def test_one_known_positive_is_enough_to_train(data):
    X, _, truth = data
    model = fit(X, np.arange(len(X)) == X[:, 0].argmax())
    assert model.n_select_ == 0  # nothing could be held out to show that selection helps
    proba = model.predict_proba(X)[:, 1]
    assert proba[truth].mean() > proba[~truth].mean()


def test_divergence_is_reported(data):
    with pytest.raises(DivergenceError, match="lower learning_rate"):
        fit(*data[:2], method="upu", solver="sgd", learning_rate=1e4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "supervised"}, "no method 'supervised'"),
        ({"loss": "hinge"}, "'double-hinge'"),
        ({"sampling": "censored"}, "'censoring'"),
        ({"prior": 0.01}, "already labelled"),
        ({"batch_size": 0}, "batch_size is 0"),
        ({"alpha": -1}, "alpha is -1"),
        ({"method": "tedn", "max_epochs": 5}, "warm start of 5"),
        ({"noise": -1}, "noise is -1"),
        ({"averaging": "yes"}, "give True, False"),
        ({"augment": "flip"}, "give a function"),
        ({"augment": np.flip}, "torch module"),
        ({"method": "vpu", "variant": "paper"}, "no variant 'paper'"),
        ({"selection_start": 40}, "below max_epochs"),
        ({"categorical_features": ["town"]}, "no column"),
    ],
)
def test_unusable_settings(data, settings, message):
    with pytest.raises(InputError, match=message):
        fit(*data[:2], **settings)


def test_constant_columns_are_refused():
    with pytest.raises(InputError, match="No column tells"):
        fit(np.ones((50, 2)), np.arange(50) < 5)


def test_the_default_penalty_lets_a_rare_class_be_predicted(gaussians):
    X, y, truth = gaussians(prior=0.02, gap=6).sample(3000, labeled=0.7)
    model = NeuralPUClassifier(0.02, method="nnpu", random_state=0).fit(X, y)
    assert model.predict(X)[truth].mean() > 0.8


def test_a_prior_that_leaves_nothing_hidden_warns_and_still_ranks(data):
    X, y, truth = data
    with pytest.warns(HalfknownWarning, match="leaves no positive"):
        hidden = fit(X, y, prior=y.mean(), learning_rate=0.02).hidden_proba_[y == 0]
    assert truth[y == 0][np.argsort(-hidden)[:100]].mean() > 0.9
