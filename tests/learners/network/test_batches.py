import numpy as np
import pytest

from halfknown.core.sampling import Problem
from halfknown.learners.network.batches import draw_batches, split_validation
from halfknown.risk.pu import risk_named
from halfknown.risk.selection import FreshSelection, Selection


@pytest.mark.parametrize("n_known", [3, 400])
def test_every_batch_holds_its_share_of_p_u_and_s(n_known, sampling):
    known = np.arange(2000) < n_known
    problem = Problem(np.where(known, 0, -1), np.array([0.5]), sampling)
    selection = Selection(np.array([1000, 1001]), np.zeros(2, dtype=int))
    rows, roles = draw_batches(problem, selection, 64, np.random.default_rng(0))
    in_p, in_s = roles.positive[:, 0] > 0, roles.selected[:, 0] > 0
    assert len(rows) == 32
    assert set(rows.ravel()) == set(range(2000))
    assert known[rows[:, in_p]].all()
    assert not known[rows[:, ~in_p]].any()
    assert set(rows[:, in_s].ravel()) == {1000, 1001}
    sizes = [role.sum() for role in roles[:3]]
    assert sizes == pytest.approx([n_known, problem.population_mask.sum(), 2], rel=1e-5)


def test_validation_takes_the_same_share_of_each_set():
    codes = np.repeat([-1, 0, 1], [100, 10, 20])
    train, held = split_validation(codes, np.arange(130), 0.2, np.random.default_rng(0))
    assert np.bincount(codes[held] + 1).tolist() == [20, 2, 4]
    assert sorted([*train, *held]) == list(range(130))


def test_a_single_label_is_never_held_out():
    train, held = split_validation(
        np.repeat([-1, 0], [100, 1]), np.arange(101), 0.5, np.random.default_rng(0)
    )
    assert (len(train), len(held)) == (101, 0)


@pytest.mark.parametrize("as_known", [False, True])
def test_batches_with_a_fresh_s_estimate_the_documented_risk(sampling, as_known):
    rng, known = np.random.default_rng(0), np.arange(4000) < 200
    problem, g = Problem(known - 1, np.array([0.55]), sampling), rng.normal(size=(4000, 1))
    selection = FreshSelection.top(g, problem, 4000, as_known)
    rows, roles = draw_batches(problem, selection, 400, rng)
    risks = [risk_named("aapu", "logistic")(g[batch], roles, problem.priors) for batch in rows]

    pooled = 1.0 * known
    pooled[selection.rows] = 1000 / len(selection.rows)
    as_positive, as_negative = np.logaddexp(0, -g[:, 0]), np.logaddexp(0, g[:, 0])
    a = 0.55 * np.average(as_positive, weights=pooled)
    b = as_negative[problem.population_mask].mean()
    b -= 0.55 * np.average(as_negative, weights=pooled if as_known else known)
    assert np.mean([risk.positive_part for risk in risks]) == pytest.approx(a, abs=0.01)
    assert np.mean([risk.negative_part for risk in risks]) == pytest.approx(b, abs=0.01)
