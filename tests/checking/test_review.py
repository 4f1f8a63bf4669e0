"""`Review`, answered from a known truth."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from halfknown import HalfknownError, PUClassifier, Review, load, save

pytestmark = pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")
WORDS = ["".join(letters) for letters in product("bdgklmnpst", "aeiou", "bdgklmnpst", "ao")]


def answer(review, truth, n, times=1):
    for _ in range(times):
        rows = review.ask(n)
        review.tell(rows, truth[rows])
    return review


def to_the_stop(review, truth):
    while not review.done:
        answer(review, truth, 25)
    return review


@pytest.fixture
def small(gaussians):
    return gaussians(prior=0.15).sample(300)


def two_kinds(seed):
    """Only positives of the first kind are known."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, 2000, p=[0.7, 0.15, 0.15])
    X = rng.normal(size=(2000, 4)) + np.array([[0, 0, 0, 0], [4, 0, 0, 0], [1, 3.5, 0, 0]])[kind]
    return X, ((kind == 1) & (rng.random(2000) < 0.5)).astype(int), kind > 0


def papers(n=500):
    rng, truth = np.random.default_rng(0), np.arange(n) % 12 == 0
    common, own = WORDS[:300], ["statin", "trial", "placebo", "cholesterol"]

    def texts(length):
        return [" ".join(rng.choice(common + own * 25 * int(t), length)) for t in truth]

    return pd.DataFrame({"title": texts(6), "abstract": texts(40)}), truth


def test_it_stops_early_with_nearly_all_found(gaussians):
    X, y, truth = gaussians(prior=0.08).sample(2000)
    review = to_the_stop(Review(X, y), truth)
    assert review.found + y.sum() >= 0.95 * truth.sum()
    assert len(review.answers) < 700
    _, low, high = review.remaining
    assert low <= truth.sum() - y.sum() - review.found <= high < 15
    assert "You may stop: 95% of the positives are probably found.\nThe last " in str(review)


def test_a_lower_recall_stops_sooner(gaussians):
    X, y, truth = gaussians(prior=0.08, gap=2.5).sample(1000)
    read = [len(to_the_stop(Review(X, y, recall=r), truth).answers) for r in (0.7, 0.98)]
    assert read[0] < read[1] / 2


@pytest.mark.parametrize("goal", ["find", "count"])
def test_one_known_paper_is_enough(goal):
    X, truth = papers()
    review = answer(Review(X, X.index == 0, goal), truth, 10, 6)
    assert review.found >= {"find": 38, "count": 6}[goal]
    assert roc_auc_score(truth, review.fit_model().predict_proba(X)[:, 1]) > 0.95


def test_rows_without_text_do_not_come_first():
    X, _ = papers()
    X.loc[blank := (X.index % 12 == 5)] = None
    assert not blank[Review(X, X.index == 0).ask(20)].any()


def test_a_sparse_matrix_and_labels_as_words():
    rng, truth = np.random.default_rng(0), np.arange(400) % 8 == 0
    X = sparse.csr_array(rng.poisson(0.02 + np.outer(truth, np.arange(600) < 10)).astype(float))
    y = np.where(truth & (np.arange(400) < 80), "fraud", "open")
    review = answer(Review(X, y, pos_label="fraud"), truth, 20, 2)
    assert review.found >= 36
    assert set(review.fit_model().predict(X)) == {"fraud", "open"}


def test_checks_cure_a_bias_that_nobody_named():
    errors = []
    for seed in range(3):
        X, y, truth = two_kinds(seed)
        review = Review(X, y, "count")
        hidden, before = truth.sum() - y.sum(), review.remaining.estimate
        after = answer(review, truth, 25, 6).found + review.remaining.estimate
        errors.append(np.abs([before / hidden - 1, after / hidden - 1]))
    before, after = np.mean(errors, axis=0)
    assert after < 0.2 < 0.4 < before
    model = review.fit_model()
    assert (
        np.mean(model.predict(X) == truth)
        > 0.9
        > np.mean(PUClassifier().fit(X, y).predict(X) == truth)
    )


def test_a_count_is_done_once_it_is_narrow(gaussians):
    X, y, truth = gaussians().sample(1500)
    review = answer(Review(X, y, "count"), truth, 49)
    assert not review.done
    estimate, low, high = to_the_stop(review, truth).remaining
    assert low <= truth.sum() - y.sum() - review.found <= high
    assert high - low <= 0.4 * (review.found + estimate)
    assert all(each["picked"] == "chance" and 0 < each["chance"] < 1 for each in review.answers)


@pytest.mark.parametrize("goal", ["find", "count"])
def test_the_model_has_the_count_of_the_review(small, goal, tmp_path):
    X, y, truth = small
    review = answer(Review(X, y, goal), truth, 12)
    model, (estimate, *interval) = review.fit_model(), review.remaining
    assert model.hidden_positives_ == pytest.approx(estimate, abs=0.01)
    assert model.hidden_positives_interval_ == pytest.approx(interval, abs=0.01)
    assert model.prior_ == pytest.approx((y.sum() + review.found + estimate) / 300, abs=1e-4)
    save(model, tmp_path / "model.halfknown")
    assert (load(tmp_path / "model.halfknown").predict_proba(X) == model.predict_proba(X)).all()


def test_without_answers_the_model_is_the_usual_one(small):
    X, y, _ = small
    usual = PUClassifier(random_state=0).fit(X, y)
    assert Review(X, y).remaining.estimate == pytest.approx(usual.hidden_positives_)
    assert Review(X, y).fit_model().predict_proba(X) == pytest.approx(usual.predict_proba(X))


@pytest.mark.parametrize("goal", ["find", "count"])
def test_every_row_can_be_checked(gaussians, goal):
    X, y, truth = gaussians().sample(80)
    review = answer(Review(X, y, goal), truth, 50, 2)
    assert (review.found, review.remaining, review.done) == (truth.sum() - y.sum(), (0, 0, 0), True)
    assert len(review.ask()) == 0
    assert np.mean(review.fit_model().predict(X) == truth) > 0.9


def test_answers_in_any_order_with_unsure_ones_and_corrections(small):
    X, y, _ = small
    review = Review(X, y)
    a, b, c = review.ask(3).tolist()
    other = int(np.setdiff1d(np.flatnonzero(y == 0), [a, b, c])[0])
    review.tell([c, other, a], [True, 0, np.nan])
    review.tell(c, False)
    review.tell(pd.Series([b]), pd.Series([True], dtype="boolean"))
    assert [(each["row"], each["positive"], each["picked"]) for each in review.answers] == [
        (c, False, "rank"),
        (other, False, "hand"),
        (a, None, "rank"),
        (b, True, "rank"),
    ]
    assert review.found == 1
    assert (
        sorted(review.ask(300)) == np.setdiff1d(np.flatnonzero(y == 0), [a, b, c, other]).tolist()
    )


def test_known_negatives_are_never_asked_about(small):
    X, y, truth = small
    negative = ~truth & (np.arange(300) < 100)
    assert not negative[Review(X, y, known_negative=negative).ask(300)].any()


def test_drawn_rows_come_again_until_they_are_answered(small):
    X, y, truth = small
    review = Review(X, y, "count")
    rows = review.ask(10)
    review.tell(rows[:4], truth[rows[:4]])
    assert review.ask(10)[:6].tolist() == rows[4:].tolist()


@pytest.mark.parametrize("goal", ["find", "count"])
def test_the_seed_and_the_answers_settle_the_rows(small, goal):
    X, y, truth = small
    first, again, other = (answer(Review(X, y, goal, 0.95, s), truth, 20, 2) for s in (1, 1, 2))
    assert first.answers == again.answers != other.answers


def test_obvious_negatives_picked_by_hand_bring_no_stop(gaussians):
    X, y, truth = gaussians(prior=0.15).sample(1000)
    review, rows = Review(X, y), np.flatnonzero((X[:, 0] < 1) & (y == 0))
    review.tell(rows, truth[rows])
    assert not review.done
    assert review.remaining.high >= truth.sum() - y.sum()


def test_unsure_rows_hold_back_the_stop(small):
    X, y, truth = small
    review = to_the_stop(Review(X, y), truth)
    review.tell([each["row"] for each in review.answers if not each["positive"]][:10], [None] * 10)
    assert not review.done
    assert "Settle the unsure rows." in str(review)


def test_one_skipped_row_does_not_hold_back_the_stop_but_many_do(small):
    X, y, truth = small
    for skipped, done in (([150], True), (range(20), False)):
        review = Review(X, y)
        rows = np.delete(review.ask(250), skipped)
        review.tell(rows, truth[rows])
        assert review.done == done
    assert "Settle the skipped rows." in str(review)


def test_a_proof_allows_for_unsure_rows_beforehand(gaussians):
    X, y, truth = gaussians(prior=0.2, gap=7).sample(1000)
    review = to_the_stop(Review(X, y), truth)
    noes, size = [each["row"] for each in review.answers if not each["positive"]], review.proof_size
    review.tell(noes[:15], [None] * 15)
    with pytest.raises(HalfknownError, match="each of the 15 unsure rows for a missed positive"):
        review.draw_proof()
    review.tell(noes[:10], [False] * 10)
    rows = review.draw_proof()
    assert len(rows) > 1.3 * size
    review.tell(rows, truth[rows])
    assert review.proven_recall >= 0.95


def test_a_final_sample_proves_the_recall(gaussians):
    X, y, truth = gaussians(prior=0.2, gap=7).sample(1000)
    review = to_the_stop(Review(X, y), truth)
    size = review.proof_size
    assert f"a final random sample of {size} rows" in str(review)
    rows = review.draw_proof()
    assert (len(rows), review.proven_recall, review.done) == (size, None, False)
    review.tell(rows[:5], truth[rows[:5]])
    assert review.draw_proof().tolist() == rows[5:].tolist()  # and no luckier one
    answer(review, truth, size - 5)
    assert review.proven_recall >= 0.95
    assert review.done
    assert "That rests on the final random sample alone" in str(review)


def test_a_sample_that_comes_too_soon_proves_little(small):
    X, y, truth = small
    review = Review(X, y, recall=0.6)
    rows = review.draw_proof()
    review.tell(rows, truth[rows])
    assert review.proven_recall <= (y.sum() + review.found) / truth.sum() < 0.6
    assert not review.done
    assert review.remaining.high >= truth.sum() - y.sum() - review.found
    assert "The final sample shows only that" in str(review)


@pytest.mark.parametrize(
    ("rows", "answers", "message"),
    [
        ([1, 2], [True], "2 rows but 1 answers"),
        ([1, -1], [True, True], "-1 is no position in X"),
        ([1, 300], [True, True], "from 0 to 299"),
        ([1, 2.5], [True, True], "2.5 is no position"),
        ([True, False], [True, True], "True is no position"),
        ([1, 2], [True, "no"], "row 2 is 'no'; give True, False, or None"),
        ([1, 2], [True, -1], "row 2 is -1"),
        ([1, 1], [True, False], "two different answers"),
        ([1, 0], [True, False], "row 0 contradicts its label in y"),
    ],
)
def test_of_bad_answers_none_is_taken(small, rows, answers, message):
    review = Review(small[0], np.arange(300) % 30 == 0)
    with pytest.raises(HalfknownError, match=message):
        review.tell(rows, answers)
    assert review.answers == []


def test_bad_settings(small):
    X, y, _ = small
    with pytest.raises(HalfknownError, match="goal"):
        Review(X, y, "rank")
    with pytest.raises(HalfknownError, match="recall"):
        Review(X, y, recall=95)
    with pytest.raises(HalfknownError, match="prior"):
        Review(X, y, prior=7)
    with pytest.raises(TypeError, match="biased_by"):
        Review(X, y, biasedby=["a"])
    with pytest.raises(HalfknownError, match="A final sample proves a recall"):
        Review(X, y, "count").draw_proof()
