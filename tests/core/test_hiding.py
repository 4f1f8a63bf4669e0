import numpy as np
import pytest

from halfknown import hide_labels

TRUTH = np.repeat([0, 1, 2], 40)


@pytest.mark.parametrize(("keep", "count"), [(0.25, 20), (7, 7), (1.0, 80), (0.001, 1)])
def test_only_positives_keep_a_label(keep, count):
    y = hide_labels(TRUTH, keep, pos_label=[1, 2], random_state=0)
    assert y.sum() == count
    assert not y[TRUTH == 0].any()


def test_each_class_keeps_its_own_labels():
    y = hide_labels(TRUTH, 5, per_class=True, random_state=0)
    assert np.bincount(y[y >= 0]).tolist() == [5, 5, 5]
    assert (y[y >= 0] == TRUTH[y >= 0]).all()


def test_the_seed_decides_the_pick():
    first, again, other = (hide_labels(TRUTH > 0, random_state=seed) for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "more than two classes"),
        ({"pos_label": 5}, "No label equals"),
        ({"pos_label": 1, "keep": 41}, "only 40 rows"),
        ({"pos_label": 1, "keep": 1.5}, "up to 1"),
    ],
)
def test_unusable_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        hide_labels(TRUTH, **settings)


def test_a_bias_makes_the_chances_proportional_until_they_reach_one():
    bias, truth = np.array([1, 2, 3, 0, 40, 9]), [1, 1, 1, 1, 1, 0]
    kept = np.array([hide_labels(truth, 2, bias=bias, random_state=seed) for seed in range(2000)])
    assert (kept.sum(axis=1) == 2).all()
    assert kept.mean(axis=0) == pytest.approx([1 / 6, 2 / 6, 3 / 6, 0, 1, 0], abs=0.03)


def test_a_bias_holds_in_each_class():
    kept = hide_labels([0, 0, 1, 1], 1, per_class=True, bias=[False, True, True, False])
    assert kept.tolist() == [-1, 0, 1, -1]


@pytest.mark.parametrize("bias", [[1, 1], [1, -1, 1], [1, np.nan, 1], ["a", "b", "c"], [1, 0, 5]])
def test_an_unusable_bias(bias):
    with pytest.raises(ValueError, match="bias"):
        hide_labels([1, 1, 0], 2, bias=bias)
