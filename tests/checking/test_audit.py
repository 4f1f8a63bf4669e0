import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit

from halfknown.checking.audit import Strata, StratumCounts


@pytest.mark.parametrize("positive", [0, 3, 25, 40])
def test_one_stratum_gives_the_mid_p_interval(positive):
    def limit(level):
        def excess(p):
            return stats.binom.cdf(positive, 40, p) - stats.binom.pmf(positive, 40, p) / 2 - level

        return optimize.brentq(excess, 0, 1) if excess(0) * excess(1) < 0 else positive / 40

    found = StratumCounts(*np.array([[10**7], [40], [positive]])).positives()
    assert np.divide(found, 10**7) == pytest.approx(
        [positive / 40, limit(0.95), limit(0.05)], abs=0.01
    )


def test_a_list_that_was_checked_whole_leaves_no_doubt():
    assert StratumCounts(*np.array([[10, 20], [10, 20], [7, 1]])).positives() == (8, 8, 8)


@pytest.mark.parametrize(
    ("n_rows", "top", "size"),
    [
        (5000, 600, 100),
        (5000, 3, 100),
        (5000, 5000, 100),
        (90, 30, 100),
        (105, 100, 100),
        (1, 1, 10),
    ],
)
def test_a_sample_has_different_rows_from_every_stratum(n_rows, top, size):
    strata = Strata.draw(expit(np.linspace(5, -30, n_rows)), top, size, np.random.default_rng(0))
    assert len(set(strata.places)) == len(strata.places) == min(size, n_rows)
    assert top in strata.ends
    assert strata.ends[-1] == n_rows
    assert set(strata.of_places) == set(range(len(strata.ends)))


@pytest.mark.parametrize("answered", [100, 40])
@pytest.mark.parametrize("floor", [0, 0.1])  # positives that the model knows nothing of
def test_intervals_cover_whatever_the_model_thinks(answered, floor):
    rng, proba = np.random.default_rng(0), expit(np.linspace(4, -16, 5000))
    truth, done = rng.random(5000) < proba + floor, np.arange(100) < answered
    found = []
    for _ in range(120):
        strata = Strata.draw(proba, 1000, 100, rng)
        found.append(StratumCounts.from_answers(strata, done, truth[strata.places]).positives())
    estimates, lows, highs = np.transpose(found)
    assert np.mean((lows <= truth.sum()) & (truth.sum() <= highs)) >= 0.85
    assert estimates.mean() == pytest.approx(truth.sum(), rel=0.06)


@pytest.mark.parametrize("positives", [(0, 2), (5, 0), (30, 8)])
def test_the_exact_bound_holds_as_often_as_it_says(positives):
    rng, sizes, checked = np.random.default_rng(0), np.array([100, 400]), np.array([20, 30])
    finds = rng.hypergeometric(positives, sizes - positives, checked, (200, 2))
    bounds = [StratumCounts(sizes, checked, each).at_most(0.1) for each in finds]
    assert np.mean(np.array(bounds) >= sum(positives)) >= 0.9
    assert StratumCounts(sizes, sizes, np.array(positives)).at_most(0.1) == sum(positives)
