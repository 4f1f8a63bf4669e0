import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from halfknown.learners.stacking import (
    adjusted_agreement,
    class_stacking_weights,
    estimate_class_priors,
    offsets_for,
)


def simulate(shares, n, gap=3.0):
    """Classes, and their true log-likelihoods."""
    rng = np.random.default_rng(0)
    codes = rng.choice(len(shares), n, p=shares)
    return codes, gap * rng.normal(gap * np.eye(len(shares))[codes])


def test_the_true_model_gets_weight_one_and_noise_none():
    codes, scores = simulate([1 / 3] * 3, 3000, gap=1.5)
    noise = np.random.default_rng(1).normal(size=scores.shape)
    held_out = log_softmax(np.array([scores, noise]), axis=2)
    assert class_stacking_weights(held_out, codes, np.full(2, 0.5)) == pytest.approx(
        [1, 0], abs=0.07
    )


def test_shares_are_recovered():
    _, scores = simulate([0.7, 0.25, 0.05], 5000)
    assert estimate_class_priors(scores, np.ones(5000)) == pytest.approx(
        [0.7, 0.25, 0.05], abs=0.02
    )


def test_offsets_match_the_shares():
    _, scores = simulate([1 / 3] * 3, 1000, gap=1)
    offsets = offsets_for(np.array([0.6, 0.3, 0.1]), scores, np.ones(1000))
    assert softmax(scores + offsets, axis=1).mean(axis=0) == pytest.approx(
        [0.6, 0.3, 0.1], abs=0.002
    )


def test_a_learner_that_gives_every_row_one_class_is_unsound():
    reference = softmax(simulate([0.8, 0.1, 0.1], 500)[1], axis=1)
    assert adjusted_agreement(np.tile([1.0, 0, 0], (500, 1)), reference) == pytest.approx(0)
    assert adjusted_agreement(reference, reference) == 1
