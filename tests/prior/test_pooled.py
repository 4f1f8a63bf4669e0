from types import SimpleNamespace

import numpy as np
import pytest

from halfknown.prior.pooled import pooled_shares

KNOWN = 0.001  # for each unlabeled row


def pooled(hidden_per_known, errors, has_signal=True):
    """The estimates and intervals, from estimates with these errors in their logarithms."""
    mixtures = [
        SimpleNamespace(shares=[*KNOWN * h * np.exp([0, -1.645 * e, 1.645 * e]), 1.0], has_signal=s)
        for h, e, s in np.broadcast(hidden_per_known, errors, has_signal)
    ]
    return pooled_shares(mixtures, np.full(len(mixtures), KNOWN))[:, :3].T / KNOWN


def test_a_vague_tag_follows_the_others_and_a_precise_one_does_not():
    estimates, *_ = pooled([2] * 20 + [20, 20], [0.1] * 20 + [2, 0.05])
    assert estimates[:20] == pytest.approx(2, rel=0.03)
    assert estimates[20] < 3
    assert estimates[21] == pytest.approx(20, rel=0.1)


@pytest.mark.parametrize("spread", [0.0, 0.5, 1.5])
def test_it_is_nearer_the_truth_and_its_intervals_hold(spread):
    rng = np.random.default_rng(0)
    truth, errors = 3 * np.exp(spread * rng.normal(size=400)), rng.uniform(0.1, 1, 400)
    alone = truth * np.exp(errors * rng.normal(size=400))
    estimates, low, high = pooled(alone, errors)
    assert np.abs(np.log(estimates / truth)).mean() < np.abs(np.log(alone / truth)).mean()
    assert np.mean((low < truth) & (truth < high)) > 0.87


def test_a_tag_without_signal_moves_no_other():
    with_it, without = pooled([2, 3, 500], 0.5, [True, True, False]), pooled([2, 3], 0.5)
    assert with_it[:, :2] == pytest.approx(without, rel=0.01)
