import numpy as np
import pytest

from halfknown.problem.errors import InputError
from halfknown.problem.sampling import Problem
from halfknown.problem.shares import read_shares

KNOWN = np.arange(100) < 10


def test_each_scheme_has_its_population():
    censored = Problem.binary(KNOWN, 0.3, "censoring")
    separate = Problem.binary(KNOWN, 0.3, "case-control")
    assert (censored.population.sum(), separate.population.sum()) == (100, 90)
    assert (censored.hidden_counts[0], separate.hidden_counts[0]) == pytest.approx((20, 27))


@pytest.mark.parametrize("prior", [0, 1, -0.1, 20, np.nan, "0.2", None])
def test_a_prior_is_a_share(prior):
    with pytest.raises(InputError, match="above 0 and below 1"):
        Problem.binary(KNOWN, prior, "censoring")


def test_only_censoring_bounds_the_prior_from_below():
    assert Problem.binary(KNOWN, 0.05, "case-control").priors == [0.05]
    with pytest.raises(InputError, match=r"below the 0\.1 of all rows"):
        Problem.binary(KNOWN, 0.05, "censoring")


def test_hidden_probabilities_match_the_hidden_truth(gaussians, sampling):
    world = gaussians(gap=1.5)
    X, y, truth = world.sample(200_000, sampling, labeled=0.6)
    hidden = Problem.binary(y == 1, world.prior, sampling).hidden_proba(world.proba(X))
    assert (hidden[y == 1] == 1).all()
    for low in np.arange(0, 1, 0.2):
        rows = (y == 0) & (low <= hidden) & (hidden < low + 0.2)
        assert hidden[rows].mean() == pytest.approx(truth[rows].mean(), abs=0.02)


def test_shares_come_by_name_or_in_order():
    assert read_shares({"b": 0.8, "a": 0.2}, ["a", "b"]).tolist() == [0.2, 0.8]
    assert read_shares([0.33] * 3, [0, 1, 2]) == pytest.approx(1 / 3)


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
        read_shares(priors, ["cat", "dog"])
