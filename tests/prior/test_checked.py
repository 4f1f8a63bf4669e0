from itertools import pairwise

import numpy as np
import pytest
from scipy.special import expit

from halfknown.prior.checked import Answers, surprise
from halfknown.prior.corrected import Correction
from halfknown.prior.mixture import standardised
from halfknown.pu.labels import PULabels
from halfknown.pu.mechanism import Mechanism


def problem(purity=1.0, ease=0.0):
    """At best `purity` of the rows are positive. `ease` favours the labels of high scorers."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=4000) + 3 * (like := rng.random(4000) < 0.25)
    truth = like & (rng.random(4000) < purity)
    labels = PULabels.read(truth & (rng.random(4000) < expit(ease * (scores - 3) - 1)))
    scores = standardised(scores, labels)
    mixture, _ = Correction(Mechanism()).estimate(scores, labels, None, gaussian_scores=True)
    return scores, truth, labels, mixture


def updated(scores, truth, labels, mixture, rows, *, estimated=True):
    checked = np.isin(np.arange(len(truth)), rows) & labels.unlabeled
    after = PULabels.read(labels.known | checked & truth, checked & ~truth)
    return Answers(scores, labels, after).update(mixture, Mechanism(), estimated=estimated)[0]


@pytest.mark.parametrize(("kind", "verdict"), [({}, 0), ({"purity": 0.35}, -1), ({"ease": 3}, 1)])
def test_answers_lead_to_the_truth_whatever_the_model_thought(kind, verdict):
    _, truth, labels, before = given = problem(**kind)
    after = updated(*given, np.arange(400))
    assert after.interval[0] < truth[labels.unlabeled].mean() < after.interval[1]
    assert after.interval[1] / after.interval[0] < 2
    assert surprise(before, after) == verdict


def test_the_estimate_moves_in_small_steps_while_the_list_is_read():
    scores, truth, labels, before = given = problem(purity=0.35)
    order = np.flatnonzero(labels.unlabeled)[np.argsort(-scores[labels.unlabeled])]
    shares = [before.unlabeled_prior] + [
        updated(*given, order[:n]).unlabeled_prior for n in range(1, 60)
    ]
    assert max(abs(np.log(b / a)) for a, b in pairwise(shares)) < 0.35
    assert shares[-1] == pytest.approx(truth[labels.unlabeled].mean(), rel=0.4)


def test_a_given_share_stays_but_an_impure_top_is_no_certainty():
    scores, truth, labels, mixture = problem(purity=0.35)
    share = truth[labels.unlabeled].mean()
    mixture, _ = Correction(Mechanism()).estimate(scores, labels, share, gaussian_scores=True)
    after = updated(scores, truth, labels, mixture, np.argsort(-scores)[:150], estimated=False)
    assert after.unlabeled_prior == share
    assert expit(after.calibrator.log_odds(scores)).max() < 0.6
