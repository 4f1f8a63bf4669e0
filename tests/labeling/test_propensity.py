import numpy as np
import pytest
from scipy.special import expit

from halfknown.core.labels import PULabels
from halfknown.core.mechanism import NamedColumn
from halfknown.labeling.delays import Delays
from halfknown.labeling.propensity import _Posterior, fit_propensity


def test_the_gradient_of_the_posterior(finite_differences):
    rng = np.random.default_rng(0)
    designs = rng.normal(size=(50, 3)), rng.normal(size=(50, 4))
    centre, theta = rng.normal(size=(2, 7))
    posterior = _Posterior(*designs, centre, rng.random(50), rng.random(50) < 0.3, rng.random(50))
    expected = finite_differences(lambda at: posterior.at(at)[0], theta)
    assert posterior.at(theta)[1] == pytest.approx(expected, abs=1e-5)
    assert np.abs(posterior.at(posterior.mode()[0])[1]).max() < 0.1


@pytest.mark.parametrize(("on_label", "on_class"), [(3, 0), (0, 3), (3, -3)])
def test_a_columns_effect_on_the_label_is_told_from_that_on_the_class(on_label, on_class):
    rng = np.random.default_rng(0)
    z, u = rng.random(20_000) - 0.5, rng.normal(0, 5, 20_000)
    e = expit(on_label * z - 1)
    labels = PULabels.read(rng.random(20_000) < e * expit(u + on_class * z))
    table = z[:, None], np.empty((20_000, 0), dtype=int)
    found = fit_propensity(
        [NamedColumn("z", "number", 0)], *table, u, labels, "censoring", None, rng
    )
    assert np.abs(found.mechanism.relative - e).mean() < 0.02


@pytest.mark.parametrize("mean", [30, 300])
def test_delays_are_not_misled_by_the_long_ones_being_unseen(mean):
    rng = np.random.default_rng(0)
    dates, delays = rng.uniform(0, 700, 5000), rng.exponential(mean, 5000)
    seen = dates + delays < 700
    label_dates = np.where(seen, dates + delays, np.nan)
    found = Delays.fit(NamedColumn("t", "date", 0), dates, label_dates, rng)
    ages = np.array([40, 100, 300, 600])
    expected = np.expm1(-ages / mean) / np.expm1(-700 / mean)
    assert found.elapsed(700.0 - ages) == pytest.approx(expected, abs=0.07)
    assert found.to_come[1] < (~seen).sum() / seen.sum() < found.to_come[2]
