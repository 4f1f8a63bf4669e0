import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from halfknown.judging.paired import figures, over_runs, steps, verdicts


def sample(n):
    rng = np.random.default_rng(0)
    truth = rng.random(n) < 0.3
    scores = rng.normal(1.5 * truth).round(1)  # with ties
    usual = {
        "auc": roc_auc_score(truth, scores),
        "accuracy": accuracy_score(truth, scores > 1),
        "f1": f1_score(truth, scores > 1),
    }
    return truth, scores, usual, truth & (rng.random(n) < 0.3)


def test_with_every_positive_the_figures_are_the_usual_ones():
    truth, scores, usual, _ = sample(300)
    assert figures(scores, scores > 1, 1.0 * truth, np.ones(300), truth.mean()) == pytest.approx(
        usual
    )


def test_with_some_positives_they_estimate_those():
    truth, scores, usual, known = sample(50_000)
    found = figures(scores, scores > 1, 1.0 * known, np.ones(len(known)), truth.mean())
    assert found == pytest.approx(usual, abs=0.015)


def test_an_interval_worked_by_hand():
    # The variance is 2.5, and Student's t with 4 degrees of freedom has its 95% point at 2.132.
    margin = 2.132 * ((1 / 5 + 1 / 4) * 2.5) ** 0.5
    assert over_runs(np.arange(1.0, 6)) == pytest.approx((3, 3 - margin, 3 + margin), abs=1e-3)


def test_a_small_steady_gap_shows_and_a_larger_unsteady_one_does_not():
    a = np.array([0.7, 0.9, 0.8, 0.6, 0.85])
    steady, unsteady = a - [0.010, 0.011, 0.009, 0.010, 0.012], a - [0.1, -0.05, 0.08, -0.04, 0.03]
    assert verdicts({"a": a, "same": a, "steady": steady, "unsteady": unsteady}, 1 / 1000) == {
        "a": "best",
        "same": "within noise",
        "steady": "worse",
        "unsteady": "within noise",
    }


@pytest.mark.parametrize(
    ("n_runs", "rows", "verdict"),
    [
        (2, 1, "within noise"),
        (2, 2, "within noise"),
        (2, 3, "worse"),
        (5, 1, "within noise"),
        (5, 2, "worse"),
    ],
)
def test_the_same_gap_in_every_run_must_be_more_than_a_row_or_two(n_runs, rows, verdict):
    right = np.array([61, 70, 65, 66, 59])[:n_runs]
    assert verdicts({"a": right / 80, "b": (right - rows) / 80}, 1 / 80)["b"] == verdict


def test_what_one_row_is_worth():
    rows, everyone = np.arange(80), np.ones(80)
    true, known = (steps(1.0 * (rows < n), everyone, 0.25) for n in (20, 5))
    assert true == pytest.approx({"auc": 1 / 80, "accuracy": 1 / 80, "f1": 1 / 20})
    assert known == pytest.approx({"auc": 1 / 80, "accuracy": 7 / 80, "f1": 1 / 5})


def test_equal_methods_are_seldom_told_apart():
    draws = np.random.default_rng(0).normal(size=(200, 6, 5))
    alarms = ["worse" in verdicts(dict(zip("abcdef", d, strict=True)), 0).values() for d in draws]
    assert np.mean(alarms) < 0.1
