import numpy as np
import pytest
from scipy.special import expit, logit

from halfknown.core.errors import InputError
from halfknown.core.labels import PULabels
from halfknown.core.sampling import PopulationCounts

EVIDENCE = PULabels.read(np.arange(100) < 10, known_negative=np.arange(100) >= 80)


def test_each_scheme_has_its_population():
    assert PopulationCounts.from_labels(EVIDENCE, "censoring").prior(0.5) == (10 + 35) / 100
    assert PopulationCounts.from_labels(EVIDENCE, "censoring").unlabeled_prior(0.45) == 0.5
    assert PopulationCounts.from_labels(EVIDENCE, "case-control").prior(0.5) == 0.5


@pytest.mark.parametrize("prior", [0, 1, -0.1, 20, np.nan, "0.2", None])
def test_a_prior_is_a_share(prior):
    with pytest.raises(InputError, match="above 0 and below 1"):
        PopulationCounts.from_labels(EVIDENCE, "censoring").check_prior(prior)


@pytest.mark.parametrize(
    ("prior", "message"), [(0.05, r"below the 0\.1 "), (0.9, r"above the 0\.8 ")]
)
def test_only_under_censoring_do_the_labels_bound_the_prior(prior, message):
    assert PopulationCounts.from_labels(EVIDENCE, "case-control").check_prior(prior) == prior
    with pytest.raises(InputError, match=message):
        PopulationCounts.from_labels(EVIDENCE, "censoring").check_prior(prior)


@pytest.mark.parametrize("checked", [0, 0.4])
def test_hidden_probabilities_match_the_hidden_truth(gaussians, sampling, checked):
    world = gaussians(gap=1.5)
    X, y, truth = world.sample(200_000, sampling, labeled=0.6)
    negative = ~truth & (np.random.default_rng(1).random(len(y)) < checked)
    if sampling == "case-control":  # they come on top of the population
        X, y, truth = (np.concatenate([part, part[negative]]) for part in (X, y, truth))
        negative = np.arange(len(y)) >= len(negative)
    labels = PULabels.read(y == 1, negative)
    population = PopulationCounts.from_labels(labels, sampling)
    hidden = expit(
        logit(world.proba(X)) - population.label_log_odds(population.unlabeled_prior(world.prior))
    )
    for low in np.arange(0, 1, 0.2):
        rows = labels.unlabeled & (low <= hidden) & (hidden < low + 0.2)
        assert hidden[rows].mean() == pytest.approx(truth[rows].mean(), abs=0.025)
