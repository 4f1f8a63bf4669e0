import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from halfknown.learners.kernel.kernels import Kernel, Points, RowCache

X = np.random.default_rng(0).normal(size=(128, 3))  # a row of its kernel matrix is a kilobyte


@pytest.mark.parametrize("kilobytes", [0, 1, 10, 1000])
def test_sums_are_right_and_the_cache_keeps_its_limit(kilobytes):
    cache = RowCache(Kernel(0.3), Points(X), kilobytes / 1024)
    rng, gram = np.random.default_rng(0), rbf_kernel(X, gamma=0.3)
    for _ in range(20):
        rows, weights = rng.choice(30, 15, replace=False), rng.normal(size=15)
        assert cache.sums(rows, weights) == pytest.approx(weights @ gram[rows])
        assert sum(row.nbytes for row in cache.rows.values()) <= 1024 * kilobytes
        assert all(row.base is None for row in cache.rows.values())


def test_the_row_that_was_used_longest_ago_goes_first():
    cache = RowCache(Kernel(0.3), Points(X), 2 / 1024)
    for row in (5, 6, 5, 7):
        cache.sums(np.array([row]), np.ones(1))
    assert set(cache.rows) == {5, 7}
