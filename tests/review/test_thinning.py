"""The estimate and the stop, on lists whose true chances are known."""

import numpy as np
import pytest

from halfknown.evaluation.estimate import Estimate
from halfknown.review.thinning import positives_left, rules_out

N = 4000
DEPTHS = (np.arange(N) + 0.5) / N
NONE = np.array([])


def left_after(truth, n_read, first, unsure=NONE, n_known=20):
    read = DEPTHS[:n_read], truth[:n_read]
    return positives_left(*read, unsure, n_read / N, N - n_read, n_known, read[1].sum(), first)


@pytest.mark.parametrize("power", [1.2, 2.5])
@pytest.mark.parametrize("n_read", [200, 1200])
def test_the_interval_holds_the_truth_though_the_first_count_is_far_too_low(power, n_read):
    rng, chance = np.random.default_rng(0), 0.8 / (1 + (DEPTHS / 0.03) ** power)
    held = []
    for truth in rng.random((40, N)) < chance:
        _, low, high = left_after(truth, n_read, Estimate(30, 15, 60))
        held.append(low <= truth[n_read:].sum() <= high)
    assert np.mean(held) >= 0.85


def test_the_estimate_falls_with_each_stretch_of_noes():
    truth = np.arange(N) < 50
    highs = [left_after(truth, n, Estimate(80, 40, 160)).high for n in (55, 100, 400, 2000)]
    assert highs == sorted(highs, reverse=True)
    assert highs[0] > 30
    assert highs[-1] <= 6


def test_unsure_rows_at_the_top_are_likely_positives():
    truth, first = np.arange(N) < 50, Estimate(80, 40, 160)
    assert left_after(truth, 1000, first).estimate == 0
    assert 5 <= left_after(truth, 1000, first, unsure=DEPTHS[:20]).estimate <= 20


def test_noes_say_less_of_the_rest_when_the_ranking_rests_on_one_positive():
    truth, first = np.zeros(N, dtype=bool), Estimate(5, 0, 60)
    one, many = (left_after(truth, 20, first, n_known=n).high for n in (1, 100))
    assert one > 1.3 * many


@pytest.mark.parametrize(("power", "most"), [(1, 0.3), (2, 0.1)])
def test_the_stop_seldom_rules_out_positives_that_are_there(power, most):
    """A power of 1 is the very limit of what it assumes: half the chance at twice the depth."""
    rng, n_read = np.random.default_rng(0), 2000
    lists = rng.random((400, N)) < 0.004 / (DEPTHS + 0.003) ** power
    wrong = [
        rules_out(truth[n_read:].sum(), DEPTHS[:n_read], truth[:n_read], 0.5, N - n_read)
        for truth in lists
    ]
    assert np.mean(wrong) <= most


def test_the_stop_needs_more_noes_to_rule_out_fewer_positives():
    def first_stop(n_missed):
        truth = np.arange(N) < 100
        each = range(100, N, 20)
        return next(n for n in each if rules_out(n_missed, DEPTHS[:n], truth[:n], n / N, N - n))

    assert 100 < first_stop(20) < first_stop(5) < first_stop(2) < N
