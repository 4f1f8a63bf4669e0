import numpy as np
import pytest

from halfknown.risk.losses import double_hinge, logistic, sigmoid, squared

FORMULAS = {
    logistic: lambda z: np.log(1 + np.exp(-z)),
    sigmoid: lambda z: 1 / (1 + np.exp(z)),
    double_hinge: lambda z: np.maximum(-z, np.maximum(0, (1 - z) / 2)),
    squared: lambda z: 1 / (1 + np.exp(z)) ** 2,
}
Z = np.random.default_rng(0).uniform(-6, 6, 200)


@pytest.mark.parametrize("loss", FORMULAS)
def test_value_and_slope_follow_the_formula(loss):
    formula, (value, slope) = FORMULAS[loss], loss(Z)
    assert value == pytest.approx(formula(Z))
    assert slope == pytest.approx((formula(Z + 1e-6) - formula(Z - 1e-6)) / 2e-6, abs=1e-7)


@pytest.mark.parametrize("loss", FORMULAS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_largest_scores_stay_finite(loss, dtype):
    largest = np.finfo(dtype).max
    for part in loss(np.array([-largest, -1e4, 0, 1e4, largest], dtype=dtype)):
        assert part.dtype == dtype
        assert np.isfinite(part).all()


@pytest.mark.parametrize("loss", [double_hinge, logistic])
def test_the_composite_loss_is_linear_even_at_the_kinks(loss):
    z = np.append(Z, [-1, 0, 1])
    assert loss(z)[0] - loss(-z)[0] == pytest.approx(-z)
    assert loss(z)[1] + loss(-z)[1] == pytest.approx(-1)
