"""The weights, on a population that is small enough to write down."""

import numpy as np
import pytest
from scipy.special import expit, logit

from halfknown.core.labels import PULabels
from halfknown.core.mechanism import Effect, Mechanism, NamedColumn

# Three kinds of row: how many there are, their chance of being positive, and their propensity.
N, F, E = np.array([1000, 500, 2000]), np.array([0.8, 0.3, 0.05]), np.array([0.6, 0.1, 0.3])
HIDDEN = N * F * (1 - E)
# Each kind is one known positive and one unlabeled row, weighted by their expected numbers.
LABELS = PULabels.read(np.arange(6) < 3, sample_weight=np.append(N * F * E, N * (1 - F * E)))
SHARE = HIDDEN.sum() / (N * (1 - F * E)).sum()
TRUE = Mechanism("columns", "censoring", np.tile(E, 2))


def shares(weights):
    return weights / weights.sum()


def test_the_number_of_hidden_positives_sets_the_level():
    relative = Mechanism("columns", "censoring", np.tile(E, 2) / 7)
    scaled = relative.with_unlabeled_prior(SHARE, LABELS)
    assert scaled.propensity(LABELS, SHARE)[:3] == pytest.approx(E)


def test_weighted_known_positives_stand_for_the_hidden_ones_or_for_all():
    assert shares(TRUE.as_hidden(LABELS).weights[:3]) == pytest.approx(shares(HIDDEN))
    assert shares(TRUE.as_positives(LABELS).weights[:3]) == pytest.approx(shares(N * F))


def test_among_balanced_rows_the_known_positives_are_a_random_pick():
    known, unlabeled = np.split(TRUE.balanced(LABELS).weights, 2)
    hidden = unlabeled * HIDDEN / LABELS.weights[3:]
    assert shares(hidden) == pytest.approx(shares(known))
    assert TRUE.balanced_share(SHARE, LABELS) == pytest.approx(hidden.sum() / unlabeled.sum())


def test_the_offsets_give_bayes_rule_for_an_unlabeled_row():
    frequency = (N * F * E).sum() / (N * F).sum()
    log_odds = logit(F) + np.log(1 - frequency) + TRUE.offsets(LABELS, SHARE)[3:]
    assert expit(log_odds) == pytest.approx(F * (1 - E) / (1 - F * E))


def test_a_random_pick_changes_nothing():
    random = Mechanism()
    assert random.balanced(LABELS) is random.as_positives(LABELS) is LABELS
    assert random.offsets(LABELS, SHARE) == 0
    assert random.propensity(LABELS, SHARE) == pytest.approx((N * F * E).sum() / (N * F).sum())


def test_an_effect_is_level_beyond_its_values_and_has_a_place_for_the_rest():
    values, effects = np.array([0.0, 2.0]), np.array([1.0, 3.0, 9.0])
    number, category = (
        Effect(NamedColumn("x", k, 0), values, effects) for k in ("number", "category")
    )
    assert number(np.array([-5, 1, 7, np.nan])).tolist() == [1, 2, 3, 9]
    assert category(np.array([0.0, 1, 2, 5])).tolist() == [1, 9, 3, 9]
