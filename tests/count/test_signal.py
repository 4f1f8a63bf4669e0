"""What is read from the scores with no model of their curve."""

import numpy as np
import pytest
from scipy import stats

from halfknown.core.calibration import ScoreHistogram
from halfknown.core.labels import PULabels
from halfknown.count.classic import CLASSIC, bootstrapped
from halfknown.count.signal import rank_signal, upper_bound


def simulate(share, gap, n_known, n_unlabeled, seed):
    rng = np.random.default_rng(seed)
    truth = np.append(np.ones(n_known, dtype=bool), rng.random(n_unlabeled) < share)
    scores = rng.normal(gap * truth)
    return scores / scores[n_known:].std(), PULabels.read(np.arange(len(truth)) < n_known)


@pytest.mark.parametrize("n_known", [10, 100, 5000])
def test_the_bound_holds_where_no_region_is_pure(n_known):
    """Half of the negatives look exactly like positives, so the tightest true bound is 0.6."""
    bounds = [
        upper_bound(ScoreHistogram.from_scores(*simulate(0.6, 6, n_known, 3000, s)))
        for s in range(100)
    ]
    assert np.mean(np.array(bounds) >= 0.6) >= 0.95
    assert n_known < 5000 or np.mean(bounds) < 0.65


@pytest.mark.parametrize("method", CLASSIC)
def test_the_classic_estimators_are_right_where_classes_are_apart(method):
    histogram = ScoreHistogram.from_scores(*simulate(0.3, 7, 2000, 6000, 0))
    share, (low, high) = bootstrapped(method, histogram, np.random.default_rng(0))
    assert share == pytest.approx(0.3, abs=0.03)
    assert share - 0.06 < low < share < high < share + 0.06


def test_auc_and_signal_are_mann_and_whitneys():
    scores, labels = simulate(0.3, 0.4, 200, 1000, 0)
    scores = scores.round()
    test = stats.mannwhitneyu(scores[:200], scores[200:], alternative="greater")
    histogram = ScoreHistogram.from_scores(scores, labels)
    assert histogram.auc == pytest.approx(test.statistic / 200_000)
    assert rank_signal(histogram) == pytest.approx(stats.norm.isf(test.pvalue), abs=0.01)
