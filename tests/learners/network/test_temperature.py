import numpy as np
import pytest
from scipy.special import expit

from halfknown.core.sampling import Problem
from halfknown.learners.network.temperature import held_out_slope


@pytest.mark.parametrize(("blown_up", "slope"), [(4, 0.25), (1, 1), (0.5, 1)])
def test_the_slope_undoes_overconfidence_and_adds_none(blown_up, slope):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1, 2, 40_000)
    truth = rng.random(40_000) < expit(log_odds)
    known = truth & (rng.random(40_000) < 0.2)
    problem = Problem(known - 1, np.array([truth.mean()]), "censoring")
    assert held_out_slope(blown_up * log_odds + 3, problem) == pytest.approx(slope, rel=0.1)
