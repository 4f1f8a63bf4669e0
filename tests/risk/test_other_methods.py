"""VPU and TEDn, against their papers' formulas and finite differences."""

import numpy as np
import pytest
from scipy.special import expit

from halfknown.core.sampling import Problem
from halfknown.risk.losses import logistic
from halfknown.risk.terms import roles_of
from halfknown.risk.trimmed import TrimmedRisk
from halfknown.risk.variational import VariationalRisk, mixup_term, normalised

CODES = np.repeat([0, -1], [6, 20])
PRIORS = np.array([0.3])
ROLES = roles_of(Problem(CODES, PRIORS, "case-control"))
SCORES = np.random.default_rng(0).normal(size=(26, 1)) * 2
P, U = SCORES[:6, 0], SCORES[6:, 0]


def test_the_variational_loss():
    expected = np.log(expit(U).mean()) - np.log(expit(P)).mean()
    assert VariationalRisk()(SCORES, ROLES, PRIORS).value == pytest.approx(expected)


def test_its_excess_is_the_kl_divergence_from_the_positives():
    """On three kinds of row, with exact shares. The true probability, or any multiple, is best."""
    population, truth = np.array([0.5, 0.3, 0.2]), np.array([0.1, 0.5, 0.99])
    positives = population * truth / (population @ truth)
    weights = np.append(positives, population)
    roles = roles_of(Problem(np.repeat([0, -1], 3), PRIORS, "case-control", weights))

    def loss(p):
        return VariationalRisk()(np.tile(np.log(p / (1 - p)), 2)[:, None], roles, PRIORS).value

    other = np.array([0.3, 0.2, 0.9])
    implied = population * other / (population @ other)
    assert loss(other) - loss(truth) == pytest.approx(positives @ np.log(positives / implied))
    assert loss(truth / 3) == pytest.approx(loss(truth))


def test_the_mixup_term(finite_differences):
    shares, mixed = np.linspace(0.05, 0.95, 6), U[:6]
    value, by_unlabeled, by_mixed = mixup_term(P, mixed, shares)
    targets = shares + (1 - shares) * expit(P)
    assert value == pytest.approx(np.mean((np.log(targets) - np.log(expit(mixed))) ** 2))
    slopes = finite_differences(lambda x: mixup_term(*x, shares)[0], np.array([P, mixed]))
    assert np.array([by_unlabeled, by_mixed]) == pytest.approx(slopes, abs=1e-7)


def test_probabilities_are_divided_by_the_greatest_and_keep_their_order():
    log_odds = normalised(np.array([-30.0, -2, 0, 1, 2, 5]), top=1.0)
    assert expit(log_odds[:4]) == pytest.approx(expit([-30, -2, 0, 1]) / expit(1), rel=1e-5)
    assert (np.diff(log_odds) > 0).all()


def test_tedn_drops_the_top_of_the_unlabeled_rows():
    as_positive, kept = np.logaddexp(0, -P).mean(), np.logaddexp(0, np.sort(U)[:14])
    value = TrimmedRisk(logistic)(SCORES, ROLES, PRIORS).value
    assert value == pytest.approx(0.3 * as_positive + 0.7 * kept.mean())
    at_first = TrimmedRisk(logistic, drops=False)(SCORES, ROLES, PRIORS).value
    assert at_first == pytest.approx((as_positive + np.logaddexp(0, U).mean()) / 2)


def test_equal_scores_share_the_cut():
    gradient = TrimmedRisk(logistic)(0 * SCORES, ROLES, PRIORS).gradient
    assert gradient[6:, 0] == pytest.approx(0.7 / 20 / 2)


@pytest.mark.parametrize("risk", [VariationalRisk(), TrimmedRisk(logistic)])
def test_the_gradient(risk, sampling, finite_differences):
    roles = roles_of(Problem(CODES, PRIORS, sampling))
    expected = finite_differences(lambda scores: risk(scores, roles, PRIORS).value, SCORES)
    assert risk(SCORES, roles, PRIORS).gradient == pytest.approx(expected, abs=1e-6)
