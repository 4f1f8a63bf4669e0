import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import spearmanr

from halfknown import KernelPUClassifier
from halfknown.core.errors import HalfknownWarning, InputError

FIXED = {"alpha": 1e-3, "gamma": 0.5, "random_state": 0}


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_it_nears_the_true_probabilities(gaussians, sampling, kernel):
    world = gaussians(gap=3)
    X, y, truth = world.sample(1500, sampling)
    model = KernelPUClassifier(0.3, kernel=kernel, sampling=sampling, random_state=0).fit(X, y)
    new, _, new_truth = world.sample(3000, seed=1)
    ideal = world.proba(new)
    assert model.duality_gap_ <= 1e-6
    assert np.mean(model.predict(new) == new_truth) > np.mean((ideal > 0.5) == new_truth) - 0.015
    assert np.abs(model.predict_proba(new)[:, 1] - ideal).mean() < 0.05
    assert (model.hidden_proba_[y == 1] == 1).all()
    assert model.hidden_proba_[y == 0].sum() == pytest.approx(model.hidden_positives_)
    assert np.mean((model.hidden_proba_ > 0.5) == truth) > 0.92


def test_with_no_settings_it_learns_a_ring_and_its_prior():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(1200, 2))
    truth = np.abs(np.hypot(*X.T) - 0.6) < 0.2
    model = KernelPUClassifier(random_state=0).fit(X, truth & (rng.random(1200) < 0.4))
    assert model.prior_ == pytest.approx(truth.mean(), abs=0.05)
    assert np.mean(model.predict(X) == truth) > 0.9
    best = min(model.trials_, key=lambda trial: trial["brier"])
    assert (model.gamma_, model.alpha_) == (best["gamma"], best["alpha"])


def test_the_objective_is_equation_7_over_the_population(gaussians, sampling):
    X, y, _ = gaussians(gap=2).sample(300, sampling)
    model = KernelPUClassifier(0.3, kernel="linear", sampling=sampling, **FIXED).fit(X, y)
    f, w = model.margin(X), model._model.centers[0]
    inside = f if sampling == "censoring" else f[y == 0]
    losses = np.maximum(inside, np.maximum(0, (1 + inside) / 2))
    assert model.objective_ == pytest.approx(losses.mean() - 0.3 * f[y == 1].mean() + 1e-3 * w @ w)


@pytest.mark.parametrize(("positive", "sign"), [("z", 1), ("a", -1)])
def test_the_log_odds_follow_the_margin(gaussians, positive, sign):
    X, y, truth = gaussians().sample(300)
    model = KernelPUClassifier(0.3, pos_label=positive, **FIXED).fit(X, np.where(y, positive, "m"))
    assert model.margin(X)[truth].mean() > 0 > model.margin(X)[~truth].mean()
    assert spearmanr(model.margin(X), model.decision_function(X)).statistic == pytest.approx(sign)


def test_with_its_settings_given_the_margin_ignores_the_seed(gaussians):
    X, y, _ = gaussians().sample(300)
    model = KernelPUClassifier(0.3, **FIXED)
    first = model.fit(X, y).margin(X)
    assert (model.set_params(random_state=1).fit(X, y).margin(X) == first).all()
    assert (model.gamma_, model.alpha_, len(model.trials_)) == (0.5, 1e-3, 1)


def test_known_negatives_help_and_are_certain(gaussians):
    X, y, truth = gaussians(gap=2).sample(600, labeled=0.1)
    negative = ~truth & (np.arange(600) % 2 == 0)
    plain = KernelPUClassifier(0.3, **FIXED).fit(X, y)
    told = KernelPUClassifier(0.3, **FIXED).fit(X, y, known_negative=negative)
    assert (told.hidden_proba_[negative] == 0).all()
    assert np.mean(told.predict(X) == truth) > np.mean(plain.predict(X) == truth)


def test_groups_keep_copies_from_flattering_the_search(gaussians):
    X, y, _ = gaussians(gap=1).sample(150)
    groups = np.repeat(np.arange(150), 4)
    model = KernelPUClassifier(0.3, alpha=1e-3, gamma=50, random_state=0)
    X, y = X[groups] + np.random.default_rng(0).normal(0, 1e-3, (600, 2)), y[groups]
    leaky = model.fit(X, y).trials_[0]["brier"]
    assert model.fit(X, y, groups=groups).trials_[0]["brier"] > leaky + 0.05


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_wide_sparse_input(kernel):
    rng = np.random.default_rng(0)
    truth = rng.random(400) < 0.3
    rates = np.full((400, 600), 0.01)
    rates[truth, :20] = 0.3
    X, y = sparse.csr_array(rng.poisson(rates)), truth & (rng.random(400) < 0.5)
    model = KernelPUClassifier(0.3, kernel=kernel, random_state=0).fit(X, y)
    assert np.mean(model.predict(X) == truth) > 0.9


def test_one_known_positive_or_one_group_is_enough(gaussians):
    X, y, _ = gaussians().sample(100)
    model = KernelPUClassifier(0.3, **FIXED)
    assert np.isfinite(model.fit(X, np.arange(100) == y.argmax()).hidden_proba_).all()
    assert np.isfinite(model.fit(X, y, groups=np.zeros(100)).hidden_proba_).all()


def test_it_warns_when_it_stops_short(gaussians):
    X, y, _ = gaussians(gap=2).sample(300)
    with pytest.warns(HalfknownWarning, match="stopped at max_iter.*raise max_iter"):
        model = KernelPUClassifier(0.3, max_iter=3, **FIXED).fit(X, y)
    assert model.n_iter_ == 3
    assert model.duality_gap_ > 1e-6


def test_it_warns_when_the_best_model_is_a_constant():
    """No half-plane holds more positives than negatives, since the positives are in the middle."""
    X = pd.DataFrame({"x": np.linspace(-1, 1, 400)})
    y = X["x"].abs() < 0.05
    with pytest.warns(HalfknownWarning, match="The best f is a constant"):
        model = KernelPUClassifier(0.1, kernel="linear", random_state=0).fit(X, y)
    assert model.predict_proba(X)[:, 1] == pytest.approx(0.1)


@pytest.mark.parametrize(
    "setting",
    [
        {"kernel": "poly"},
        {"alpha": 0},
        {"gamma": "scale"},
        {"tol": 0},
        {"max_iter": -1},
        {"cache_size": -1},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(gaussians, setting):
    X, y, _ = gaussians().sample(100)
    with pytest.raises(InputError, match=next(iter(setting))):
        KernelPUClassifier(**setting).fit(X, y)
