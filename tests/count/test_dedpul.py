"""DEDPUL against its formulas, and an estimator of the user's own."""

import numpy as np
import pytest
from scipy.stats import gaussian_kde, norm
from sklearn.linear_model import LogisticRegression

from halfknown import HalfknownError, estimate_prior
from halfknown.core.labels import PULabels
from halfknown.count.dedpul import dedpul, density_ratio, share_from_ratio, smoothed
from halfknown.count.from_scores import bootstrapped_rows


def scores(share, n=4000, gap=5):
    rng = np.random.default_rng(0)
    return rng.normal(gap, size=n // 4), rng.normal(gap * (np.arange(n) < share * n))


def test_the_ratio_is_that_of_two_exact_kernel_estimates():
    known, unlabeled = scores(0.3)
    points = unlabeled[::20]
    exact = gaussian_kde(known, 0.1)(points) / gaussian_kde(unlabeled, 0.05)(points)
    assert density_ratio(known, unlabeled, points) == pytest.approx(exact, rel=0.02, abs=0.002)


def test_the_root_is_where_em_ends():
    ratio, share = np.random.default_rng(0).gamma(0.3, 5, 1000), 1.0
    for _ in range(2000):
        share = np.minimum(share * ratio, 1).mean()
    assert 0.1 < share < 0.9
    assert share_from_ratio(ratio) == pytest.approx(share, abs=0.001)


def test_cases_worked_by_hand():
    # A quarter of the rows have the ratio 5, so a = min(5a, 1) / 4 at 0 and at 0.25.
    assert share_from_ratio(np.array([0, 0, 0, 5.0])) == 0.25
    # D(a) = a - min(4a, 1) * 2/9 has no root but 0, and bends at 1/4.
    assert share_from_ratio(np.array([0, 0, 0, 0, 4.0, 0, 0, 0, 4.0])) == 0.25
    # A bend where D is large does not count: D(1/2) = 0.4.
    assert share_from_ratio(np.array([0] * 9 + [2.0])) == 0


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_the_true_ratio_and_the_estimated_one_give_the_true_share(share):
    known, unlabeled = scores(share)
    true = norm.pdf(unlabeled, 5) / (
        share * norm.pdf(unlabeled, 5) + (1 - share) * norm.pdf(unlabeled)
    )
    assert share_from_ratio(true) == pytest.approx(share, abs=0.01)
    assert dedpul(known, unlabeled) == pytest.approx(share, abs=0.03)


def test_smoothing_drops_a_spike_and_lets_no_high_ratio_fall():
    ratio = np.repeat([1.0, 0.0, 3.0, 2.0], 50)
    ratio[120] = 40
    assert smoothed(ratio, np.arange(200) >= 100).tolist() == [1] * 50 + [0] * 50 + [3] * 100


def test_the_extremes():
    assert dedpul(np.ones(20), np.ones(50)) == 1
    assert dedpul(*scores(0, gap=20)) == 0
    assert dedpul(np.ones(20), np.repeat([0.0, 1.0], [70, 30])) == pytest.approx(0.3, abs=0.01)


def test_weights_reach_an_estimator_that_takes_none():
    values = np.repeat([1.0, 1.0, 0.0], 100)
    labels = PULabels.read(np.arange(300) < 100, sample_weight=np.repeat([1, 1, 4], 100))
    rng = np.random.default_rng(0)
    share, (low, high) = bootstrapped_rows(lambda _, u: u.mean(), values, labels, rng)
    assert share == pytest.approx(0.2, abs=0.01)
    assert 0.1 < low < 0.2 < high < 0.3


def test_a_function_gives_the_share_of_the_unlabeled_rows(gaussians, sampling):
    X, y, _ = gaussians().sample(600, sampling)
    seen = []

    def own(known, unlabeled):
        seen.append((len(known), len(unlabeled), known.mean() > unlabeled.mean()))
        return 0.25

    found = estimate_prior(X, y, method=own, sampling=sampling, estimator=LogisticRegression())
    assert seen[0] == (y.sum(), (1 - y).sum(), True)
    expected = y.mean() + 0.25 * (1 - y.mean()) if sampling == "censoring" else 0.25
    assert found.prior == pytest.approx(expected)


@pytest.mark.parametrize("returned", [1.2, np.nan, None, (0.2, 0.3)])
def test_what_is_no_share_is_refused(gaussians, returned):
    X, y, _ = gaussians().sample(600)
    with pytest.raises(HalfknownError, match="one number from 0 to 1"):
        estimate_prior(X, y, method=lambda *_: returned, estimator=LogisticRegression())
