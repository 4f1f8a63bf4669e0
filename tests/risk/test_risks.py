import array_api_strict
import numpy as np
import pytest
from scipy import integrate, stats

from halfknown.core.sampling import Problem
from halfknown.risk.losses import TRAINING_LOSSES, double_hinge
from halfknown.risk.pu import risk_named
from halfknown.risk.terms import Roles, roles_of

LN3 = np.log(3)


def evaluate(risk, p, u, s=(), sampling="case-control", prior=0.5):
    """A binary risk, from the scores of P, U and S."""
    known = np.arange(len(p) + len(u) + len(s)) < len(p)
    selected_as = np.repeat([-1, 0], [len(p) + len(u), len(s)])
    roles = roles_of(
        Problem(np.where(known, 0, -1), np.array([prior]), sampling), selected_as=selected_as
    )
    return risk(np.array([*p, *u, *s], dtype=float)[:, None], roles, np.array([prior]))


# Double hinge. P = {2, 0} costs {0, 1/2} as positives and {2, 1/2} as negatives, so A = 1/8.
# U = {3, -2} costs {3, 0} as negatives: B = 3/2 - 5/8. U = {0, -2} gives B = 1/4 - 5/8.
# S = {-1} costs 1 as a positive: A = (1/2)(3/2)/2 as printed, and (1/2)(3/2)/3 pooled.
@pytest.mark.parametrize(
    ("method", "variant", "u", "s", "expected"),
    [
        ("upu", "pooled", [3, -2], [], 1 / 8 + 7 / 8),
        ("upu", "pooled", [0, -2], [], 1 / 8 - 3 / 8),
        ("nnpu", "pooled", [3, -2], [], 1 / 8 + 7 / 8),
        ("nnpu", "pooled", [0, -2], [], 1 / 8),
        ("aapu", "printed", [3, -2], [-1], 3 / 8 + 7 / 8),
        ("aapu", "printed", [0, -2], [-1], 3 / 8),
        ("aapu", "pooled", [3, -2], [-1], 1 / 4 + 7 / 8),
    ],
)
def test_values_worked_by_hand(method, variant, u, s, expected):
    risk = risk_named(method, "double-hinge", variant=variant)
    assert evaluate(risk, [2, 0], u, s).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("sigmoid", 1 / 8 + (1 / 2 - 3 / 8)),
        ("logistic", np.log(4 / 3) / 2 + (np.log(2) - np.log(4) / 2)),
    ],
)
def test_smooth_losses_worked_by_hand(loss, expected):
    assert evaluate(risk_named("upu", loss), [LN3], [0]).value == pytest.approx(expected)


def test_censoring_counts_the_known_positives_in_the_population():
    value = evaluate(risk_named("upu", "double-hinge"), [2, 0], [3, -2], (), "censoring", 0.8).value
    assert value == pytest.approx(0.8 / 4 + (2 + 1 / 2 + 3 + 0) / 4 - 0.8 * 5 / 4)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"method": "nnpu"}, [1 / 4, 1 / 8, -1 / 4, 0]),  # -B
        ({"method": "nnpu", "gamma": 0.5}, [1 / 8, 1 / 16, -1 / 8, 0]),
        ({"method": "nnpu", "beta": 0.5}, [-1 / 4, -1 / 4, 1 / 4, 0]),  # A + B, as B = -3/8
        ({"method": "aapu", "variant": "printed"}, [0, -1 / 8, 0, 0]),  # A
    ],
)
def test_the_step_when_the_negative_part_is_below_zero(settings, expected):
    result = evaluate(risk_named(loss="double-hinge", **settings), [2, 0], [0, -2])
    assert result.gradient.ravel() == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [1, 3])
def test_equations_7_and_8_as_printed(n_classes):
    rng = np.random.default_rng(0)
    codes, priors = rng.integers(-1, n_classes, 60), np.array([0.2, 0.3, 0.5])[:n_classes]
    f = rng.normal(scale=2, size=(60, n_classes))
    expected = sum(
        -priors[j] * f[codes == j, j].mean()
        + np.mean([max(x, max(0, 1 / 2 + x / 2)) for x in f[codes == -1, j]])
        for j in range(n_classes)
    )
    roles = roles_of(Problem(codes, priors, "case-control"))
    assert risk_named("upu", "double-hinge")(f, roles, priors).value == pytest.approx(expected)


def test_equation_1_worked_by_hand():
    positive, nothing = np.array([[1.0], [1.0], [0.0]]), np.zeros((3, 1))
    roles = Roles(positive, nothing, nothing, 1 - positive)
    risk = risk_named("supervised", "double-hinge")
    value = risk(np.array([[2.0], [0.0], [3.0]]), roles, np.array([0.2])).value
    assert value == pytest.approx(0.2 * (0 + 1 / 2) / 2 + 0.8 * 3)


def test_equation_2_as_printed():
    rng = np.random.default_rng(0)
    codes, priors, f = rng.integers(-1, 3, 60), np.array([0.2, 0.3, 0.5]), rng.normal(size=(60, 3))
    expected = sum(
        priors[j] * double_hinge(f[codes == j, j])[0].mean()
        + (1 - priors[j]) * double_hinge(-f[(codes != j) & (codes >= 0), j])[0].mean()
        for j in range(3)
    )
    roles = roles_of(Problem(codes, priors, "censoring"))
    value = risk_named("supervised", "double-hinge")(f, roles, priors).value
    assert value == pytest.approx(expected)


@pytest.mark.parametrize("loss", TRAINING_LOSSES)
def test_upu_is_unbiased(gaussians, sampling, loss):
    world = gaussians(prior=0.4, gap=2)

    def cost(sign, mean):  # of the score x - 1, over one class
        def weighted(x):
            return TRAINING_LOSSES[loss](np.array(sign * (x - 1)))[0] * stats.norm.pdf(x, mean)

        return integrate.quad(weighted, -10, 12, points=[0, 2])[0]

    estimates = []
    for seed in range(4000):
        X, y, _ = world.sample(300, sampling, labeled=0.4, seed=seed)
        g, risk = X[:, 0] - 1, risk_named("upu", loss)
        estimates.append(evaluate(risk, g[y == 1], g[y == 0], (), sampling, world.prior).value)
    truth = world.prior * cost(1, world.gap) + (1 - world.prior) * cost(-1, 0)
    assert stats.sem(estimates) < 0.0015
    assert np.mean(estimates) == pytest.approx(truth, abs=3 * stats.sem(estimates))


@pytest.mark.parametrize("shift", [0, -4])  # B above and below zero
def test_aapu_with_an_empty_selection_is_nnpu(shift):
    rng = np.random.default_rng(0)
    p, u = rng.normal(1, size=10), rng.normal(shift, 3, size=30)
    nnpu = evaluate(risk_named("nnpu", "logistic"), p, u)
    pooled, printed = (
        evaluate(risk_named("aapu", "logistic", variant=variant), p, u)
        for variant in ("pooled", "printed")
    )
    assert (nnpu.negative_part[0] < 0) == (shift < 0)
    assert pooled.value == printed.value == nnpu.value
    assert (pooled.gradient == nnpu.gradient).all()


@pytest.mark.parametrize("method", ["upu", "nnpu", "supervised"])
@pytest.mark.parametrize("loss", TRAINING_LOSSES)
def test_risks_need_only_the_array_api(method, loss):
    rng = np.random.default_rng(0)
    problem = Problem(rng.integers(-1, 2, 20), np.array([0.5, 0.5]), "censoring")
    scores, roles, risk = rng.normal(size=(20, 2)), roles_of(problem), risk_named(method, loss)
    strict = array_api_strict.asarray
    result = risk(strict(scores), Roles(*map(strict, roles)), strict(problem.priors))
    for got, expected in zip(result, risk(scores, roles, problem.priors), strict=True):
        assert np.from_dlpack(got) == pytest.approx(expected)
