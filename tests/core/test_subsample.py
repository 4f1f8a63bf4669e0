"""The sampler, on a table whose rows are pairs of a number and a stratum."""

import numpy as np
import pytest

from halfknown.core.subsample import draw

ROWS = np.column_stack(
    [np.arange(1000), np.random.default_rng(0).choice(3, 1000, p=[0.02, 0, 0.98])]
)


class Arrays(list):
    def gather(self, choose, hints):
        return np.vstack([self[j][choose(self[j], hint)] for j, hint in hints.items()])


def drawn(cuts, forced=None, seed=0):
    table = Arrays(np.split(ROWS, cuts))
    counts = np.array([np.bincount(part[:, 1], minlength=3) for part in table])
    rng = np.random.default_rng(seed)
    return draw(table, lambda part: part[:, 1], counts, [50, 50, 100], rng, forced)


def test_how_a_table_is_cut_makes_no_difference():
    assert drawn([])[0].tolist() == drawn([0, 7, 400, 400, 999])[0].tolist()


def test_the_weights_add_up_to_each_stratum_and_a_forced_row_stands_for_itself():
    sample, weights = drawn([300], forced=lambda part: part[:, 0] < 200)
    assert sample[:200, 0].tolist() == list(range(200))
    assert (weights[:200] == 1).all()
    assert np.bincount(sample[:, 1], weights) == pytest.approx(np.bincount(ROWS[:, 1]))


def test_every_row_of_a_stratum_has_the_same_chance():
    totals = np.zeros(len(ROWS))
    for seed in range(200):
        sample, weights = drawn([100, 150], seed=seed)
        totals[sample[:, 0]] += weights / 200
    assert totals.reshape(10, -1).mean(axis=1) == pytest.approx(1, abs=0.08)
