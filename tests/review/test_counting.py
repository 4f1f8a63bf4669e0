"""The draws for a count, and their weights."""

from dataclasses import replace

import numpy as np
import pytest

from halfknown import PUClassifier
from halfknown.review import counting
from halfknown.review.checks import Check
from halfknown.review.counting import Count
from halfknown.review.pool import Pool


@pytest.fixture(scope="module")
def pool(gaussians):
    X, y, _ = gaussians(gap=2.5).sample(120)
    return Pool.read(PUClassifier(random_state=0), X, y)


def draws(pool, n, times):
    count = Count.given((), pool)
    for seed in range(times):
        yield count.draw((), replace(pool, seed=seed), n)


@pytest.mark.parametrize("n", [10, 70])
def test_each_row_is_drawn_as_often_as_its_recorded_chance_says(pool, n):
    seen, said = np.zeros(120), np.zeros(120)
    for checks in draws(pool, n, 2000):
        assert len({check.row for check in checks}) == n
        for check in checks:
            seen[check.row] += 1 / 2000
            said[check.row] = n * check.chance
    assert seen == pytest.approx(said, abs=0.04)
    assert (said > 0).tolist() == pool.labels.unlabeled.tolist()


def test_the_correction_is_unbiased_for_a_wrong_curve(monkeypatch):
    """Rows are drawn one by one with unequal chances, so that each draw has fewer to come from."""
    monkeypatch.setattr(counting, "_HALF_TRUST", 0)
    rng, truth, proba = np.random.default_rng(0), np.arange(40) % 3 == 0, np.full(40, 0.1)
    errors = []
    for _ in range(3000):
        wanted, checks = np.linspace(1, 3, 40), ()
        for _ in range(12):
            row = rng.choice(40, p=(chances := wanted / wanted.sum()))
            checks += (Check(row, "chance", chances[row], positive=bool(truth[row])),)
            wanted[row] = 0
        errors.append(counting._correction(checks, proba) - (truth - proba)[wanted > 0].sum())
    assert np.mean(errors) == pytest.approx(0, abs=0.25)  # the curve is short by about 7
