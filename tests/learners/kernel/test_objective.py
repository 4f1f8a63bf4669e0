import numpy as np
import pytest

from halfknown.core.labels import PULabels
from halfknown.core.sampling import PopulationCounts, population_mask
from halfknown.learners.kernel.objective import Objective
from halfknown.risk.losses import double_hinge

KNOWN, NEGATIVE = np.arange(50) < 10, np.arange(50) >= 45
F = np.random.default_rng(0).normal(scale=2, size=50)


def risk(objective, f):
    return objective.bounds(objective.rewards, f, 0.0)[1]  # these loads make w zero


def test_known_negatives_mix_in_the_supervised_risk(sampling):
    labels = PULabels.read(KNOWN, NEGATIVE)
    objective = Objective.from_labels(
        labels, PopulationCounts.from_labels(labels, sampling), 0.4, 1.0
    )
    as_positive, as_negative = double_hinge(F)[0], double_hinge(-F)[0]
    pu = as_negative[population_mask(KNOWN | NEGATIVE, sampling)].mean() - 0.4 * F[KNOWN].mean()
    supervised = 0.4 * as_positive[KNOWN].mean() + 0.6 * as_negative[NEGATIVE].mean()
    assert risk(objective, F) == pytest.approx((10 * pu + 5 * supervised) / 15)


def test_a_sample_keeps_the_populations_share_of_known_positives():
    labels = PULabels.read(KNOWN)
    objective = Objective.from_labels(
        labels[np.arange(20)], PopulationCounts.from_labels(labels, "censoring"), 0.4, 1.0
    )
    assert objective.costs[:10].sum() == pytest.approx(10 / 50)


@pytest.mark.parametrize("prior", [0.2, 0.5, 0.93])
def test_no_bias_beats_the_best(sampling, prior):
    labels = PULabels.read(KNOWN)
    objective = Objective.from_labels(
        labels, PopulationCounts.from_labels(labels, sampling), prior, 1.0
    )
    tried = min(risk(objective, F + bias) for bias in np.linspace(-6, 6, 500))
    assert risk(objective, F + objective.best_bias(F)) <= tried + 1e-12
