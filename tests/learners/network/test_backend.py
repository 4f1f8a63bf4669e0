"""Noise and averaged weights in the built-in network."""

import numpy as np
import pytest
from scipy import sparse

from halfknown.learners.network.backend import BackendConfig, NumpyBackend
from halfknown.learners.network.noise import Noise, usual_noise

X = np.random.default_rng(0).normal(size=(40, 5)).astype(np.float32)


def backend(X=X, noise=0.0):
    config = BackendConfig(1, [4], "adam", 0.05, 0.01, averaging=True)
    return NumpyBackend.build(X, config, np.random.default_rng(0), noise)


def step(trained):
    trained.step(np.arange(20), lambda scores: (scores - 1) / 20)
    return trained.network.theta.copy()


def test_the_average_weighs_each_step_by_a_polynomial_in_its_number():
    trained = backend()
    thetas = [step(trained) for _ in range(30)]
    weights = np.prod(np.arange(1, 31.0)[:, None] + np.arange(8), axis=1)
    assert trained.model().theta == pytest.approx(np.average(thetas, 0, weights), abs=1e-5)
    assert (trained.scores() == trained.model().scores(X)).all()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_noise_leaves_the_data_alone_and_repeats_after_a_restore(form):
    trained = backend(form(X), noise=0.5)
    assert (step(trained) != step(backend(form(X)))).any()
    state = trained.state()
    step(trained)
    expected = trained.scores()
    other = backend(form(X), noise=0.5)
    other.restore(state)
    step(other)
    assert (other.scores() == expected).all()
    assert (sparse.csr_array(trained.X).toarray() == X).all()


def test_noise_has_its_deviation_and_is_new_in_each_step():
    noise, added = Noise(0.5, np.random.default_rng(0)), np.zeros((400, 50, 20), np.float32)
    for number, batch in enumerate(added):
        noise.add(batch, number)
    assert added.std(axis=0).mean() == pytest.approx(0.5, abs=0.01)
    assert np.abs(np.corrcoef(added.reshape(400, -1)) - np.eye(400)).max() < 0.2


def test_the_usual_noise_goes_by_the_gaps_between_positives():
    corners = 5 * np.eye(100)
    assert usual_noise(corners) == pytest.approx(0.8 * np.hypot(5, 5) / 10, abs=1e-3)
    assert usual_noise(corners[:1]) == usual_noise(np.ones((9, 3))) == 0
