import numpy as np
import pytest
from scipy import sparse

from halfknown.core.sampling import Problem
from halfknown.learners.network.mlp import Network
from halfknown.learners.network.optimizers import SGD, Adam
from halfknown.risk.losses import TRAINING_LOSSES
from halfknown.risk.pu import risk_named
from halfknown.risk.terms import roles_of

NOTES_NETWORK = (2, 2, 2, 2)
ALPHA, GAMMA = 0.03, 0.7


@pytest.mark.parametrize("sizes", [NOTES_NETWORK, (3, 1), (3, 5, 1), (3, 4, 4, 4, 3)])
@pytest.mark.parametrize("loss", TRAINING_LOSSES)
@pytest.mark.parametrize("overfitted", [False, True])
@pytest.mark.parametrize("form", ["upu", "nnpu", "aapu pooled", "aapu printed", "supervised"])
def test_backpropagation_equals_finite_differences(
    sizes, loss, overfitted, form, finite_differences
):
    rng = np.random.default_rng(3)
    method, variant = [*form.split(), "pooled"][:2]
    risk = risk_named(method, loss, gamma=GAMMA, variant=variant)
    # No real prior exceeds 1, but one that does puts B below zero whatever the weights.
    priors = np.full(sizes[-1], 30.0 if overfitted else 0.05)
    codes = np.append(np.repeat(np.arange(sizes[-1]), 4), np.full(14, -1))
    selected_as = np.where((np.arange(len(codes)) >= len(codes) - 3) & (method == "aapu"), 0, -1)
    roles = roles_of(Problem(codes, priors, "censoring"), selected_as=selected_as)
    X = rng.normal(size=(len(codes), sizes[0]))
    theta = rng.normal(0.1, 0.5, Network.random(sizes, rng).theta.shape)

    def objective(theta):
        result = risk(Network(sizes, theta).scores(X), roles, priors)
        a, b = result.positive_part, result.negative_part
        steps_back = form in ("nnpu", "aapu pooled")
        stepped = np.where(b < 0, -GAMMA * b, a + b).sum() if steps_back else result.value
        return stepped + ALPHA * theta @ theta

    network = Network(sizes, theta)
    a = network.forward(X)
    result = risk(a[-1], roles, priors)
    assert method == "supervised" or (result.negative_part < 0).any() == overfitted
    gradient = network.backward(a, result.gradient, ALPHA)
    assert np.abs(gradient - 2 * ALPHA * theta)[0] > 0  # the signal reaches the first layer
    assert gradient == pytest.approx(finite_differences(objective, theta), rel=1e-5, abs=1e-6)


def test_sparse_input_gives_the_dense_result_in_float32():
    rng = np.random.default_rng(0)
    network = Network.random((30, 8, 2), rng)
    X = sparse.random_array((20, 30), density=0.2, format="csr", dtype=np.float32, rng=rng)
    delta = rng.normal(size=(20, 2)).astype(np.float32)
    thin, full = (network.backward(network.forward(x), delta, 0.1) for x in (X, X.toarray()))
    assert thin.dtype == network.scores(X).dtype == np.float32
    assert thin == pytest.approx(full, abs=1e-5)


@pytest.mark.parametrize(("solver", "first"), [(SGD, [-0.3, 0.05]), (Adam, [-0.1, 0.1])])
def test_optimizers_take_their_textbook_step_and_reach_a_minimum(solver, first):
    theta, optimizer, target = np.zeros(2), solver(0.1), np.array([-3, 0.5])
    optimizer.step(theta, theta - target)
    assert theta == pytest.approx(first)
    for _ in range(400):
        optimizer.step(theta, theta - target)
    assert theta == pytest.approx(target, abs=1e-4)
