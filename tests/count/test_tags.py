"""What the other tags say of one tag's hidden rows for each known one, in logarithms."""

import numpy as np
import pytest
from scipy.special import softmax

from halfknown.count.tags import _GRID, by_the_others


def likelihoods(centres, errors):
    centres, errors = np.broadcast_arrays(np.array(centres)[:, None], np.array(errors)[..., None])
    return softmax(-(((_GRID - centres) / errors) ** 2) / 2, axis=1)


def pooled(centres, errors):
    own = likelihoods(centres, errors)
    joint = own * by_the_others(own, "random")
    return joint / joint.sum(axis=1, keepdims=True)


def test_a_vague_tag_follows_the_others_and_a_precise_one_does_not():
    means = pooled([0.7] * 20 + [3, 3], [0.1] * 20 + [2, 0.05]) @ _GRID
    assert means[:20] == pytest.approx(0.7, abs=0.03)
    assert means[20] < 1.2
    assert means[21] == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("spread", [0.0, 0.5, 1.5])
def test_it_is_nearer_the_truth_and_its_intervals_hold(spread):
    rng = np.random.default_rng(0)
    truth, errors = 1 + spread * rng.normal(size=400), rng.uniform(0.1, 1, 400)
    alone = truth + errors * rng.normal(size=400)
    densities = pooled(alone, errors)
    assert np.abs(densities @ _GRID - truth).mean() < np.abs(alone - truth).mean()
    below = np.sum(densities * (truth[:, None] > _GRID), axis=1)
    assert np.mean(np.abs(below - 0.5) < 0.45) > 0.85


def test_a_tag_has_no_say_in_its_own_term():
    one, other = (by_the_others(likelihoods([1, 2, last], 0.5), "random") for last in (0, 4))
    assert one[2] == pytest.approx(other[2])
    assert one[0] @ _GRID < other[0] @ _GRID
