"""The final sample, against the hypergeometric distribution."""

import numpy as np
import pytest
from scipy.stats import hypergeom

from halfknown.checking.audit import StratumCounts
from halfknown.checking.checks import Check
from halfknown.checking.proof import Proof, risk_of, too_many_missed


@pytest.mark.parametrize("recall", [0.5, 0.8, 0.95, 0.99])
def test_too_many_missed_is_the_first_number_that_misses_the_recall(recall):
    for found in range(1, 300):
        missed = too_many_missed(found, recall)
        assert found / (found + missed) < recall <= found / (found + missed - 1) + 1e-12


def test_any_number_of_samples_share_a_risk_of_one_in_ten():
    assert sum(map(risk_of, range(100))) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("positives", "rows", "size"), [(60, 1000, 468), (200, 1000, 205), (200, 10_000, 2051)]
)
def test_the_sample_is_the_smallest_that_would_do(positives, rows, size):
    """The table in docs/review.md."""
    missed = too_many_missed(positives, 0.95)
    assert StratumCounts.size_to_rule_out(missed, rows, risk_of(0)) == size
    assert hypergeom.pmf(0, rows, missed, size) <= 0.08 < hypergeom.pmf(0, rows, missed, size - 1)


def bound(truth, size, rng):
    proof = Proof.draw(np.arange(len(truth)), size, 0, rng)
    checks = tuple(Check(row, "proof", positive=bool(truth[row])) for row in proof.rows)
    return proof.most_missed(checks, len(truth) - size), truth.sum() - truth[list(proof.rows)].sum()


@pytest.mark.parametrize("n_positives", [3, 12, 60])
def test_the_bound_holds_nine_times_in_ten(n_positives):
    rng, truth = np.random.default_rng(0), np.arange(600) < n_positives
    most, missed = np.transpose([bound(truth, 120, rng) for _ in range(300)])
    assert np.mean(most >= missed) >= 0.9


def test_an_unsure_row_counts_as_a_missed_positive():
    proof = Proof(tuple(range(100)), 500, 0)

    def most(first):
        checks = tuple(Check(row, "proof", positive=False if row else first) for row in range(100))
        return proof.most_missed(checks, 400)

    assert most(False) < most(True) == most(None) - 1
