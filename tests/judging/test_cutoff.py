from copy import deepcopy

import numpy as np
import pytest
from scipy import stats

from halfknown import KernelPUClassifier, PUClassifier, choose_cutoff, evaluate, load, save
from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.core.labels import PULabels
from halfknown.judging.guarantee import recall_threshold


@pytest.fixture(scope="module")
def fitted(gaussians):
    X, y, truth = gaussians(gap=2.5).sample(2000, labeled=0.4)
    names = np.where(y, "fraud", "unknown")  # so that the positive is the first class
    return (
        PUClassifier(labeling="random", pos_label="fraud", random_state=0).fit(X, names),
        X,
        y,
        truth,
    )


@pytest.fixture
def model(fitted):
    return deepcopy(fitted[0])


def known(n, **more):
    return PULabels.read(np.arange(n + 1) < n, **more)


@pytest.mark.parametrize(("n", "recall"), [(22, 0.9), (50, 0.5), (300, 0.8), (300, 0.95)])
def test_the_threshold_is_the_highest_that_keeps_the_promise(n, recall):
    rank = 1 + int(recall_threshold(np.arange(n + 1.0), known(n), recall, 10**6))
    chance = [stats.beta(n - k + 1, k).sf(recall) for k in (rank, rank + 1)]
    assert chance[0] >= 0.9 > chance[1]


def test_the_promise_holds_in_a_short_list():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(400, 331))
    cuts = [recall_threshold(row[:301], known(300), 0.8, 30) for row in scores]
    assert 0.87 <= ((scores[:, 301:] >= np.c_[cuts]).mean(axis=1) >= 0.8).mean() <= 0.97
    with pytest.warns(HalfknownWarning, match="luck counts"):
        recall_threshold(np.arange(23.0), known(22), 0.9, 5)


def test_too_few_positives_are_told_how_many_it_takes():
    with pytest.raises(InputError, match=r"takes 22 .* there are 21; .* at most 0\.89"):
        recall_threshold(np.arange(22.0), known(21), 0.9, 1000)
    groups = np.arange(101) // 10  # ten copies of each of ten
    with pytest.raises(InputError, match="there are 10"):
        recall_threshold(1.0 * groups, known(100, groups=groups), 0.9, 1000)


def test_the_top_rows(fitted, model):
    _, _, y, truth = fitted
    cutoff = choose_cutoff(model, top=300)
    assert list(cutoff.rows) == list(np.argsort(-model.hidden_proba_ * (y == 0))[:300])
    assert cutoff.true_finds.low <= truth[cutoff.rows].sum() <= cutoff.true_finds.high
    assert cutoff.true_finds.estimate == pytest.approx(model.hidden_proba_[cutoff.rows].sum())
    assert cutoff.true_finds.low + cutoff.false_alarms.high == 300
    assert cutoff.threshold > model.hidden_proba_[cutoff.rows[-1]]  # the two scales differ
    with pytest.warns(HalfknownWarning, match="all of them pass"):
        assert len(choose_cutoff(model, top=10**6).rows) == (y == 0).sum()


def test_a_recall_is_kept_on_new_rows_by_the_saved_model(gaussians, model, tmp_path):
    X, _, truth = gaussians(gap=2.5).sample(5000, seed=1)
    choose_cutoff(model, recall=0.95)
    save(model, tmp_path / "model")
    assert 0.95 <= (load(tmp_path / "model").predict(X)[truth] == "fraud").mean() < 0.995
    assert evaluate(model).threshold == model.cutoff_.threshold


def test_costs_set_the_same_chance_on_both_scales(fitted, model):
    _, X, y, _ = fitted
    cutoff = choose_cutoff(model, miss_cost=9, false_alarm_cost=1)
    assert set(cutoff.rows) == set(np.flatnonzero((model.hidden_proba_ >= 0.1) & (y == 0)))
    assert list(model.predict(X) == "fraud") == list(model.predict_proba(X)[:, 0] >= 0.1)
    none = choose_cutoff(model, miss_cost=1, false_alarm_cost=1e30)
    assert (len(none.rows), *none.true_finds) == (0, 0, 0, 0)


def test_other_rows_serve_a_model_that_held_none_out(gaussians):
    (X, y, _), (X_new, y_new, truth) = (gaussians(gap=2.5).sample(n, seed=n) for n in (200, 3000))
    model = KernelPUClassifier(0.3, labeling="random", alpha=0.01, gamma=0.2).fit(X, y)
    cutoff = choose_cutoff(model, X_new, y_new, recall=0.8)
    assert 0.8 <= model.predict(X_new)[truth].mean() < 0.9
    assert cutoff.true_finds.low <= truth[cutoff.rows].sum() <= cutoff.true_finds.high
    with pytest.raises(InputError, match="flatter"):
        choose_cutoff(model, X, y, recall=0.5)
    assert model.fit(X, y).cutoff_ is None


@pytest.mark.parametrize(
    "ways",
    [{}, {"top": 5, "recall": 0.5}, {"top": 0}, {"recall": 1}, {"recall": 90}, {"miss_cost": 3}],
)
def test_bad_wishes(model, ways):
    with pytest.raises(InputError):
        choose_cutoff(model, **ways)
    assert model.cutoff_ is None


def top_checked(model, y, truth):
    checked = np.isin(np.arange(len(y)), np.argsort(-model.hidden_proba_ * (y == 0))[:250])
    return checked, {"y": y | checked & truth, "known_negative": checked & ~truth}


def test_after_checked_rows_from_the_top_the_intervals_hold_the_positives_left(gaussians):
    held = held_in_top = 0
    for seed in range(10):
        X, y, truth = gaussians(gap=2.5).sample(2000, labeled=0.4, seed=seed)
        checked, labels = top_checked(
            PUClassifier(labeling="random", random_state=0).fit(X, y), y, truth
        )
        after = PUClassifier(labeling="random", random_state=0).fit(X, **labels, checked=checked)
        low, high = after.hidden_positives_interval_
        held += low <= (truth & ~checked & (y == 0)).sum() <= high
        cutoff = choose_cutoff(after, top=100)
        held_in_top += cutoff.true_finds.low <= truth[cutoff.rows].sum() <= cutoff.true_finds.high
    assert held >= 8  # these are 90% intervals
    assert held_in_top >= 8


def test_checked_rows_from_the_top_move_the_prior_only_by_what_they_show(fitted):
    before, X, y, truth = fitted
    checked, labels = top_checked(before, y, truth)
    after = PUClassifier(labeling="random", random_state=0).fit(X, **labels, checked=checked)
    surprise = (truth - before.hidden_proba_)[checked].sum() / len(y)
    assert after.prior_ == pytest.approx(before.prior_ + surprise, abs=0.05)
    assert list(after.hidden_proba_[checked]) == list(truth[checked])
    assert after.hidden_positives_ == pytest.approx(after.hidden_proba_[~checked & (y == 0)].sum())
    given = PUClassifier(0.3, random_state=0).fit(X, **labels, checked=checked)
    assert given.hidden_proba_.mean() == pytest.approx(0.3)
    assert not checked[choose_cutoff(after, top=100).rows].any()
    with pytest.raises(InputError, match="checked but has no label"):
        PUClassifier().fit(X, y, checked=checked)
