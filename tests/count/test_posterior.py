"""The count, from ideal scores with a known truth."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from halfknown.core.calibration import standardised
from halfknown.core.labels import PULabels
from halfknown.core.mechanism import Mechanism
from halfknown.count import terms
from halfknown.count.estimate import Correction, Evidence
from halfknown.count.sampler import importance_sample


class Table:
    """`purity` of the rows that look positive are. `ease` favours the labels of high scorers."""

    def __init__(self, share=0.2, frequency=0.3, purity=1.0, ease=0.0, gap=3.0, n=4000, seed=0):
        self.rng = rng = np.random.default_rng(seed)
        alike = rng.random(n) < share / purity
        self.truth = alike & (rng.random(n) < purity)
        scores = rng.normal(gap * alike)
        pull = np.where(self.truth, ease * scores + rng.logistic(size=n), -np.inf)
        known = pull >= np.sort(pull)[-max(round(frequency * self.truth.sum()), 5)]
        self.labels = PULabels.read(known)
        self.scores = standardised(scores, self.labels)
        self.share = self.truth[~known].mean()

    def evidence(self, labeling="unknown", checked=()):
        checked = np.isin(np.arange(len(self.truth)), checked) & self.labels.unlabeled
        answered = PULabels.read(self.labels.known | checked & self.truth, checked & ~self.truth)
        correction = Correction(labeling, Mechanism())
        return Evidence(self.scores, self.labels, correction, answered=answered)

    def holds(self, count):
        return count.interval[0] <= self.share <= count.interval[1]

    def top(self, n):
        rows = np.flatnonzero(self.labels.unlabeled)
        return rows[np.argsort(-self.scores[rows])[:n]]


@pytest.mark.parametrize(
    ("labeling", "eases", "widest"), [("random", [0], 4), ("unknown", [0, 1], 25)]
)
def test_the_interval_holds_over_frequency_prevalence_and_purity(labeling, eases, widest):
    grid = list(product([0.03, 0.15, 0.4], [0.05, 0.2, 0.6], [1, 0.9, 0.8], eases, [2, 3.5]))
    tables = [Table(*cell, seed=seed) for seed, cell in enumerate(grid)]
    counts = [table.evidence(labeling).count() for table in tables]
    held = np.array([table.holds(count) for table, count in zip(tables, counts, strict=True)])
    assert held.mean() >= 0.85
    for setting in np.transpose(grid)[:3]:
        assert min(held[setting == value].mean() for value in set(setting)) >= 0.7
    assert np.median([high / low for low, high in (count.interval for count in counts)]) < widest


@pytest.mark.parametrize("hidden_per_known", [0.5, 5, 50])
def test_with_ten_known_the_count_follows_the_table(hidden_per_known):
    share, frequency = 10 * (1 + hidden_per_known) / 4000, 1 / (1 + hidden_per_known)
    tables = [Table(share, frequency, gap=5, seed=seed) for seed in range(5)]
    ratios = [table.evidence("random").count().unlabeled_prior / table.share for table in tables]
    assert 0.5 < np.median(ratios) < 2


@pytest.mark.parametrize("given", [False, True])
def test_the_curve_is_calibrated(given):
    table = Table(0.3, gap=2.5, n=30_000)
    evidence = table.evidence("random")
    count = evidence.calibrated(np.full(3, table.share)) if given else evidence.count()
    proba = expit(count.curve.log_odds(table.scores))
    assert proba[table.labels.unlabeled].mean() == pytest.approx(count.unlabeled_prior)
    for low in np.arange(0, 1, 0.2):
        rows = table.labels.unlabeled & (low <= proba) & (proba < low + 0.2)
        assert proba[rows].mean() == pytest.approx(table.truth[rows].mean(), abs=0.06)


def test_by_default_it_allows_for_labels_that_favour_the_obvious():
    table = Table(ease=2, gap=2.5)
    by_default, told = (table.evidence(labeling).count() for labeling in ("unknown", "random"))
    assert table.holds(by_default)
    assert told.unlabeled_prior < by_default.unlabeled_prior


@pytest.mark.parametrize("kind", [{}, {"purity": 0.35, "share": 0.09}, {"ease": 3}])
def test_answers_lead_to_the_truth_whatever_the_labels_said(kind):
    table = Table(**kind)
    count = table.evidence("random", np.arange(400)).count()
    assert table.holds(count)
    assert count.interval[1] / count.interval[0] < 2.5


def test_the_estimate_moves_in_small_steps_while_the_list_is_read():
    table = Table(0.09, purity=0.35)
    shares = [table.evidence(checked=table.top(n)).count().unlabeled_prior for n in range(2, 60)]
    assert max(abs(np.log(b / a)) for a, b in pairwise(shares)) < 0.45
    assert shares[-1] == pytest.approx(table.share, rel=0.4)


def test_a_given_share_stays_but_an_impure_top_is_no_certainty():
    table = Table(0.09, purity=0.35)
    count = table.evidence(checked=table.top(150)).calibrated(np.full(3, table.share))
    assert count.unlabeled_prior == table.share
    assert expit(count.curve.log_odds(table.scores)).max() < 0.6


def test_labels_that_are_still_to_come_raise_the_count():
    table = Table(ease=1, gap=1.5)
    to_come = np.array([1, 0.9, 1.1]) * table.share * 3760 / 240
    before, after = (table.evidence().count(more) for more in ([], [terms.delays(to_come)]))
    assert before.interval[0] < 0.5 * table.share
    assert after.interval[0] > 0.7 * table.share


def test_scores_that_mean_nothing_leave_the_count_open():
    count = Table(gap=0, frequency=0.06).evidence().count()
    assert not count.has_signal
    assert count.interval[1] / count.interval[0] > 10


def test_the_sampler_finds_a_narrow_density_far_from_where_it_starts():
    mean, covariance = np.array([2, -1.5, 0]), 0.02 * (np.eye(3) + 0.5)
    points, weights = importance_sample(stats.multivariate_normal(mean, covariance).logpdf, 3)
    assert weights @ points == pytest.approx(mean, abs=0.01)
    assert np.cov(points.T, aweights=weights) == pytest.approx(covariance, abs=0.003)
