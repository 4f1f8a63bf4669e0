import numpy as np
import pytest
from scipy.special import expit

from halfknown.core.tags import TagLabels, tag_folds
from halfknown.learners.cooccurrence import Cooccurrence


def labels_of(known, groups=None):
    groups = np.arange(len(known)) if groups is None else groups
    return TagLabels.from_masks(known, known & False, np.ones(len(known)), groups)


def fit(log_odds, known):
    return Cooccurrence.by_fold(log_odds, labels_of(known), np.ones((len(known), 1), bool))[0]


def test_a_known_effect_is_recovered_and_the_count_is_kept():
    """Tag 0 is written with odds of 0.5 * sigmoid(g + 2 y1 - y2), about the means of y1 and y2."""
    rng = np.random.default_rng(0)
    others, g = rng.random((60_000, 4)) < [0.3, 0.3, 0.3, 1], 2 * rng.normal(size=60_000) - 2
    odds = 0.5 * expit(g + (others[:, :2] - 0.3) @ [2, -1])
    known = np.column_stack([rng.random(60_000) < odds / (1 + odds), others])
    found = fit(np.column_stack([g, np.zeros(others.shape)]), known)
    assert found.effects[1:4, 0] == pytest.approx([2, -1, 0], abs=0.25)
    hidden = expit(g + found(known)[:, 0])[~known[:, 0]]
    assert hidden.mean() == pytest.approx(expit(g)[~known[:, 0]].mean(), rel=1e-3)


@pytest.mark.parametrize("exclusive", [False, True])
def test_a_tag_says_nothing_of_itself(exclusive):
    rng = np.random.default_rng(0)
    truth = np.eye(3, dtype=bool)[rng.integers(3, size=900)] | (not exclusive)
    known = truth & (rng.random(truth.shape) < 0.4)
    found, flipped = fit(np.zeros(known.shape), known), known ^ [True, False, False]
    assert found.exclusive == exclusive
    assert found(flipped)[:, 0] == pytest.approx(found(known)[:, 0])


def test_folds_keep_groups_whole_and_spread_a_rare_tag():
    rng = np.random.default_rng(0)
    known, groups = rng.random((1000, 3)) < 0.3, np.arange(1000) // 2
    known[:, 2] = np.arange(1000) % 200 == 0
    folds = tag_folds(labels_of(known, groups), 5, rng)
    assert (folds[::2] == folds[1::2]).all()
    assert sorted(folds[known[:, 2]]) == [0, 1, 2, 3, 4]
    assert np.bincount(folds).tolist() == [200] * 5


def test_a_sample_keeps_rare_tags_and_its_weights_stand_for_the_table():
    rng = np.random.default_rng(0)
    known = rng.random((50_000, 3)) < [0.3, 0.02, 0.001]
    rows, sample = labels_of(known).sample(4000, rng)
    assert len(rows) < 4000
    assert sample.known[:, 2].sum() == known[:, 2].sum()
    assert sample.weights @ sample.known == pytest.approx(known.sum(axis=0), rel=0.08)
