"""The stop, on lists whose true chances are known."""

import numpy as np
import pytest

from halfknown.checking.stop import fall, ruling_out

N = 4000
DEPTHS = (np.arange(N) + 0.5) / N


def first_stop(truth, n_missed):
    """How many rows have been read by then. `n_missed` is a function of the positives found."""
    for n in range(100, N, 100):
        if ruling_out(n_missed(truth[:n].sum()), DEPTHS[:n], truth[:n], n / N, N - n):
            return n
    return N


@pytest.mark.parametrize(("power", "least", "most"), [(0, 0, 0.05), (0.5, 0.3, 0.5), (2, 1, 1)])
def test_the_fall_is_read_from_the_answers_with_caution(power, least, most):
    chances = (DEPTHS + 0.003) ** -power
    lists = np.random.default_rng(0).random((20, N)) < 300 * chances / chances.sum()
    assert least <= np.median([fall(DEPTHS, truth) for truth in lists]) <= most


@pytest.mark.parametrize("power", [0, 0.3, 1, 2])
def test_the_recall_is_reached_whether_or_not_the_ranking_is_any_good(power):
    chances = (DEPTHS + 0.01) ** -power
    lists = np.random.default_rng(0).random((40, N)) < 150 * chances / chances.sum()
    stops = [first_stop(truth, lambda found: int(found / 0.95) + 1 - found) for truth in lists]
    recalls = [truth[:n].sum() / truth.sum() for truth, n in zip(lists, stops, strict=True)]
    assert np.mean(np.array(recalls) >= 0.95) >= 0.85
    assert power < 2 or np.mean(stops) < 0.6 * N


def test_it_needs_more_noes_to_rule_out_fewer_positives():
    truth = np.arange(N) < 100
    many, some, few = (first_stop(truth, lambda _, n=n: n) for n in (20, 5, 2))
    assert 100 < many < some < few < N


def test_its_evidence_is_the_whole_run_of_noes():
    truth = np.arange(N) < 100
    assert ruling_out(6, DEPTHS[:1000], truth[:1000], 0.25, 3000) == (900, 0)
