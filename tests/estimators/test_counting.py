"""The count of a whole fit, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest

import halfknown
from halfknown import PUClassifier, Review, choose_cutoff, evaluate

pytestmark = pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")


def test_a_cluster_of_which_few_are_known_is_counted_whole():
    truth = np.arange(8000) < 300
    X = np.random.default_rng(1).normal(size=(8000, 5)) + 2.4 * truth[:, None]
    model = PUClassifier(random_state=0).fit(X, np.arange(8000) < 12)
    assert 288 / 2 < model.hidden_positives_ < 288 * 2
    assert model.predict(X)[truth].mean() > 0.7


def test_a_few_checks_show_the_obvious_positives_to_be_sure_beside_subtle_ones():
    rng = np.random.default_rng(1)
    truth, X = rng.random(6000) < 0.12, rng.normal(size=(6000, 4))
    X[:, 0] += 6 * (truth & (rng.random(6000) < 0.4))
    X[:, 1] += truth
    known = truth & (rng.random(6000) < 0.25)
    review = Review(X, known, goal="count", random_state=0)
    review.tell(rows := review.ask(100), truth[rows])
    left = ~known & ~np.isin(np.arange(6000), rows)
    proba = review.fit_model().hidden_proba_[left]
    top = np.argsort(-proba)[:180]
    assert proba[top].mean() == pytest.approx(truth[left][top].mean(), abs=0.2)


class TestWhereOnlyTheObviousAreKnown:
    """And 120 rows have been drawn and checked."""

    @pytest.fixture(scope="class")
    @classmethod
    def case(cls):
        rng = np.random.default_rng(1)
        truth, obvious = rng.random((2, 2000)) < 0.3
        X = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
        X["a"] += 5 * (truth & obvious)
        X["b"] += 2.5 * truth
        known = truth & (rng.random(2000) < np.where(obvious, 0.6, 0.01))
        review = Review(X, known, goal="count", random_state=0)
        review.tell(rows := review.ask(120), truth[rows])
        checked = np.isin(np.arange(2000), rows)
        model = PUClassifier(random_state=0).fit(
            X, known | checked & truth, known_negative=checked & ~truth, checked=checked
        )
        return X, known, truth, checked, review, model

    def test_the_same_answers_give_the_same_count_by_every_door(self, case, tmp_path):
        X, known, truth, checked, review, model = case
        sheet = pd.DataFrame({"row": np.flatnonzero(checked), "positive": truth[checked]})
        sheet.to_csv(path := tmp_path / "answers.csv", index=False)
        found = halfknown.find(X.assign(known=known), label="known", checked=path, jobs=1)
        by_rank = Review(X, known, goal="find", random_state=0)
        by_rank.tell(sheet["row"][::-1], sheet["positive"][::-1])
        counts = [
            found.summary["hidden_positives"],
            review.remaining.estimate,
            review.fit_model().hidden_positives_,
            by_rank.remaining.estimate,
        ]
        assert counts == pytest.approx([model.hidden_positives_] * 4, abs=1)
        low, high = model.hidden_positives_interval_
        assert low < (truth & ~known & ~checked).sum() < high

    def test_the_recall_is_that_of_all_positives(self, case):
        X, _, truth, _, _, model = case
        true = model.predict(X)[truth].mean()
        assert evaluate(model).recall.estimate == pytest.approx(true, abs=0.12)

    def test_a_cut_off_keeps_its_recall(self, case):
        _, known, truth, checked, _, model = case
        cutoff = choose_cutoff(model, recall=0.9)
        model.cutoff_ = None
        kept = checked | np.isin(np.arange(2000), cutoff.rows)
        assert kept[truth & ~known].mean() > 0.87
        assert kept.mean() < 0.7


def test_a_bound_and_a_guarantee_need_their_assumption(gaussians):
    X, y, _ = gaussians().sample(1000)
    by_default, told = (
        PUClassifier(labeling=labeling, random_state=0).fit(X, y)
        for labeling in ("unknown", "random")
    )
    assert by_default.prior_upper_bound_ == pytest.approx(1)
    assert 0.3 < told.prior_upper_bound_ < 0.45
    assert "confidence" not in choose_cutoff(by_default, recall=0.8).rule
    assert "90% confidence" in choose_cutoff(told, recall=0.8).rule
