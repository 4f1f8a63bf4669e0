import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from benchmarks.qp import optimum
from halfknown.core.labels import PULabels
from halfknown.core.sampling import PopulationCounts
from halfknown.learners.kernel import solver
from halfknown.learners.kernel.kernels import Kernel, Points
from halfknown.learners.kernel.objective import Objective
from halfknown.learners.kernel.solver import Limits, solve

LIMITS = Limits(gap=1e-7, steps=10**6, megabytes=1)


@pytest.fixture(params=[None, 0.5], ids=["linear", "rbf"])
def kernel(request):
    return Kernel(request.param)


def objective_of(y, sampling, prior=0.3, alpha=1e-2):
    labels = PULabels.read(y == 1)
    return Objective.from_labels(
        labels, PopulationCounts.from_labels(labels, sampling), prior, alpha
    )


@pytest.mark.parametrize("duplicates", [False, True])
@pytest.mark.parametrize(("prior", "alpha"), [(0.3, 1e-1), (0.5, 1e-2), (0.8, 1e-3)])
def test_the_optimum_is_a_general_solvers(
    gaussians, kernel, sampling, duplicates, prior, alpha, monkeypatch
):
    monkeypatch.setattr(solver, "_BLOCK", 16)  # so that a small problem takes many blocks
    X, y, _ = gaussians(prior, gap=2).sample(90, sampling)
    X = X.round() if duplicates else X
    found = solve(kernel, Points(X), objective_of(y, sampling, prior, alpha), LIMITS)
    assert found.gap <= LIMITS.gap
    best, _ = optimum(kernel.gamma, X, y, sampling, prior, alpha)
    assert found.objective == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("steps", [1, 10])
def test_the_gap_brackets_the_optimum_when_stopped_early(gaussians, kernel, steps):
    X, y, _ = gaussians(gap=2).sample(90)
    found = solve(kernel, Points(X), objective_of(y, "censoring", alpha=1e-3), Limits(0, steps, 1))
    assert found.steps == steps
    best, _ = optimum(kernel.gamma, X, y, "censoring", 0.3, 1e-3)
    assert found.objective - found.gap < best < found.objective


def test_the_loads_are_feasible_and_give_the_model(gaussians, kernel, sampling):
    X, y, _ = gaussians(gap=2).sample(1000, sampling)
    objective = objective_of(y, sampling, alpha=1e-3)
    found = solve(kernel, Points(X), objective, LIMITS)
    assert ((found.duals >= 0) & (found.duals <= objective.costs)).all()
    assert found.duals.sum() == pytest.approx(0.3, abs=1e-12)
    assert found.model(Points(X)) == pytest.approx(found.fitted, abs=1e-9)
    middle = (np.abs(found.fitted) < 0.99) & (objective.costs > 0)
    assert middle.any()
    assert (found.duals[middle] == objective.costs[middle] / 2).all()


def test_the_cache_the_start_and_sparse_storage_do_not_change_the_result(gaussians, kernel):
    X, y, _ = gaussians(gap=2).sample(600)
    objective = objective_of(y, "censoring")
    other = solve(Kernel(3.0), Points(X), objective_of(y, "censoring", alpha=1), LIMITS)
    expected = solve(kernel, Points(X), objective, LIMITS).objective
    for found in (
        solve(kernel, Points(X), objective, Limits(1e-7, 10**6, megabytes=0)),
        solve(kernel, Points(X), objective, LIMITS, start=other.duals),
        solve(kernel, Points(sparse.csr_array(X)), objective, LIMITS),
    ):
        assert found.objective == pytest.approx(expected, abs=1e-7)


def test_a_gap_below_rounding_error_does_not_use_up_the_steps(gaussians, kernel):
    X, y, _ = gaussians(gap=2).sample(300)
    found = solve(kernel, Points(X), objective_of(y, "censoring"), Limits(-1, 10**6, 1))
    assert found.steps < 10**5
    assert found.gap < 1e-12


def test_memory_stays_far_below_the_gram_matrix(gaussians):
    X, y, _ = gaussians(gap=2).sample(6000)  # whose Gram matrix takes 288 MB
    tracemalloc.start()
    solve(Kernel(0.5), Points(X), objective_of(y, "censoring"), Limits(1e-4, 10**6, 4))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
