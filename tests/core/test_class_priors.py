import pytest

from halfknown.core.errors import InputError
from halfknown.core.sampling import read_class_priors


def test_shares_come_by_name_or_in_order():
    assert read_class_priors({"b": 0.8, "a": 0.2}, ["a", "b"]).tolist() == [0.2, 0.8]
    assert read_class_priors([0.33] * 3, [0, 1, 2]) == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"cat": 0.5, "dgo": 0.5}, "did you mean 'dog'"),
        ({"cat": 0.5}, "leave out 'dog'"),
        ([0.7, 0.7], "sum to 1.4"),
        (0.5, "one share for each"),
    ],
)
def test_unusable_shares(priors, message):
    with pytest.raises(InputError, match=message):
        read_class_priors(priors, ["cat", "dog"])
