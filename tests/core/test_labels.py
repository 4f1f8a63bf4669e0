import numpy as np
import pytest

from halfknown.core.errors import InputError
from halfknown.core.labels import PULabels, stratified_group_folds

KNOWN = np.array([True, True, True, False])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, 3),
        ({"sample_weight": [7, 7, 7, 1]}, 3),
        ({"sample_weight": [1, 1, 0, 1]}, 2),
        ({"groups": ["a", "a", "a", "b"]}, 1),
        ({"groups": [None, None, 5, 5]}, 3),
    ],
)
def test_the_effective_number_of_positives(given, expected):
    assert PULabels.read(KNOWN, **given).effective(KNOWN, np.arange(4.0)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"known_negative": [0, 1, 0, 0]}, "Row 1 .* both"),
        ({"known_negative": [0, 0, 0, 1]}, "add the unlabeled rows"),
        ({"known_negative": [0, 1, 2, 3]}, "no mask"),
        ({"groups": [1, 2]}, "groups has 2 values"),
        ({"sample_weight": [1, 1, -1, 1]}, "zero or more"),
        ({"sample_weight": [1, 1, np.nan, 1]}, "finite"),
        ({"sample_weight": [0, 0, 0, 1]}, "zero for a whole class"),
    ],
)
def test_unusable_evidence(given, message):
    with pytest.raises(InputError, match=message):
        PULabels.read(KNOWN, **given)


def test_groups_stay_whole_and_positives_spread_evenly():
    rng = np.random.default_rng(0)
    groups, codes = rng.integers(300, size=1000), np.where(rng.random(1000) < 0.05, 0, -1)
    folds = stratified_group_folds(codes, groups, rng) % 5
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    assert np.ptp(np.bincount(folds[codes == 0])) <= 2
