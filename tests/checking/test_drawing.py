"""The draws for a count."""

from dataclasses import replace

import numpy as np
import pytest

from halfknown import PUClassifier
from halfknown.checking.drawing import draw
from halfknown.checking.pool import Pool


@pytest.mark.parametrize("n", [10, 70])
def test_each_row_is_drawn_as_often_as_its_recorded_chance_says(gaussians, n):
    X, y, _ = gaussians(gap=2.5).sample(120)
    pool = Pool.read(PUClassifier(random_state=0), X, y)
    seen, said = np.zeros(120), np.zeros(120)
    for seed in range(2000):
        checks = draw(2 * X[:, 0] - 3, (), replace(pool, seed=seed), n)
        assert len({check.row for check in checks}) == n
        for check in checks:
            seen[check.row] += 1 / 2000
            said[check.row] = n * check.chance
    assert seen == pytest.approx(said, abs=0.04)
    assert (said > 0).tolist() == pool.labels.unlabeled.tolist()
