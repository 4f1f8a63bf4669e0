import pickle
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import cross_val_score

import halfknown
from halfknown import HalfknownWarning, MultilabelPUClassifier
from halfknown.core.errors import collecting_issues

NAMES = ["red", "sweet", "rare"]


def fruit(n=1500, seed=0, chance=0.4):
    """Three tags that the columns settle, and the rows on which they are written."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    truth = np.column_stack([X["a"] > 0.5, X["a"] + X["b"] > 0, X["c"] > 1.3])
    return X, pd.DataFrame(truth & (rng.random(truth.shape) < chance), columns=NAMES), truth


def fitted(X, Y, settings=(), **more):
    with collecting_issues() as issues:
        model = MultilabelPUClassifier(random_state=0, **dict(settings)).fit(X, Y, **more)
    return model, issues


@pytest.fixture(scope="module")
def case():
    X, Y, truth = fruit()
    return MultilabelPUClassifier(random_state=0).fit(X, Y), X, Y, truth


def test_it_counts_and_finds_each_tag(case):
    model, _, Y, truth = case
    (low, high), known = model.prior_intervals_.T, Y.to_numpy()
    assert model.classes_.tolist() == NAMES
    assert model.priors_ == pytest.approx(truth.mean(axis=0), rel=0.25)
    assert ((low < truth.mean(axis=0)) & (truth.mean(axis=0) < high)).all()
    assert (model.hidden_proba_[known] == 1).all()
    assert roc_auc_score(truth[~known], model.hidden_proba_[~known]) > 0.98
    assert model.hidden_proba_.mean(axis=0) == pytest.approx(model.priors_, rel=0.02)


def test_new_rows_need_no_tags(case):
    model, (X, Y, truth) = case[0], fruit(seed=1)
    assert (model.predict(X) == truth).mean() > 0.95
    assert model.predict_proba(X).mean(axis=0) == pytest.approx(truth.mean(axis=0), rel=0.2)
    assert model.score(X, Y) == pytest.approx((model.predict(X) == truth).mean(), abs=0.04)


def test_new_rows_may_have_tags_whose_columns_go_by_name(case):
    model, (X, Y, truth) = case[0], fruit(seed=1)
    proba = model.predict_proba(X, Y[NAMES[::-1]])
    assert (proba[Y.to_numpy()] == 1).all()
    assert proba.mean(axis=0) == pytest.approx(truth.mean(axis=0), rel=0.2)
    with pytest.raises(ValueError, match="no column for 'rare'"):
        model.predict_proba(X, Y[NAMES[:2]])


@pytest.mark.parametrize(
    "form",
    [
        lambda Y: sparse.csr_array(Y.to_numpy()),
        lambda Y: pl.from_pandas(Y.astype(int)),
        lambda Y: Y.astype(float).where(Y),
        lambda Y: Y.astype("boolean").where(Y),
    ],
)
def test_every_form_of_Y_and_any_number_of_threads_give_the_same(case, form):
    model, X, Y, _ = case
    again = clone(model).set_params(n_jobs=2).fit(X, form(Y))
    assert (again.hidden_proba_ == model.hidden_proba_).all()


def test_a_score_does_not_depend_on_its_batch(case):
    model, X, *_ = case
    alone = np.vstack([model.predict_proba(X[row : row + 1]) for row in range(5)])
    assert alone == pytest.approx(model.predict_proba(X)[:5], abs=1e-6)


def test_a_file_and_a_pickle_hold_all_of_it(case, tmp_path):
    model, X, Y, _ = case
    halfknown.save(model, tmp_path / "m")
    for loaded in (halfknown.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert (loaded.predict_proba(X, Y) == model.predict_proba(X, Y)).all()
        assert (loaded.hidden_proba_ == model.hidden_proba_).all()
        assert loaded.tags_ == model.tags_


def test_reasons_are_for_the_likeliest_tag(case):
    model, X, *_ = case
    row = int((X["c"] - X["a"] - X["b"]).argmax())
    assert halfknown.explain(model, X, [row]).reasons[row][0].column == "c"
    with pytest.raises(ValueError, match="takes a binary model"):
        halfknown.evaluate(model)


def test_no_label_leaks_into_its_own_score():
    """Tags that go together but have nothing to do with the columns could only be told by heart."""
    rng = np.random.default_rng(0)
    Y = (rng.random((1000, 1)) < 0.3) & (rng.random((1000, 12)) < 0.4)
    model, issues = fitted(rng.normal(size=(1000, 10)), Y)
    assert np.mean([tag["auc"] for tag in model.tags_]) == pytest.approx(0.5, abs=0.05)
    assert "no_signal" in {issue.code for issue in issues}


def test_a_rows_other_tags_say_what_its_columns_cannot():
    rng = np.random.default_rng(0)
    X, kind = rng.normal(size=(3000, 3)), rng.integers(2, size=3000)
    truth = (X[:, :1] > 0) & (kind[:, None] == [0, 0, 0, 1, 1, 1])
    Y = truth & (rng.random(truth.shape) < 0.5)
    model, _ = fitted(X, Y)
    hidden, by_columns = model.hidden_proba_[~Y], model.predict_proba(X)[~Y]
    assert average_precision_score(truth[~Y], by_columns) < 0.45
    assert average_precision_score(truth[~Y], hidden) > 0.6


@pytest.mark.parametrize("table", ["half was never tagged", "no row is without a tag"])
def test_whether_a_row_has_any_tag_is_not_taken_for_a_finding(table):
    X, Y, _ = fruit(4000)
    truth = X[["a", "b", "c"]].to_numpy() > 0
    Y[:] = truth & (np.random.default_rng(1).random(truth.shape) < 0.4)
    Y.iloc[2000:] = False
    rows = Y.any(axis=1) | (table == "half was never tagged")
    model, _ = fitted(X[rows], Y[rows])
    missing = truth[rows] & ~Y[rows].to_numpy()
    for part in np.array_split(np.arange(rows.sum()), 2):
        assert model.hidden_proba_[part][missing[part]].mean() > 0.75


def test_one_tag_on_every_row_cannot_be_counted():
    X, Y, _ = fruit()
    rows = Y.sum(axis=1) == 1
    model, issues = fitted(X[rows], Y[rows])
    assert "every_row_tagged" in {issue.code for issue in issues}
    assert all(tag["count_is_rough"] for tag in model.tags_)


def test_rows_that_are_equal_by_chance_are_not_held_out_together():
    rng = np.random.default_rng(0)
    habitat = rng.integers(40, size=2000)
    truth = (rng.random((40, 6)) < 0.4)[habitat]
    Y = truth & (rng.random(truth.shape) < 0.5)
    rows, X = Y.any(axis=1), pd.DataFrame({"habitat": pd.Categorical(habitat)})
    hidden, unwritten = fitted(X[rows], Y[rows])[0].hidden_proba_, ~Y[rows]
    assert roc_auc_score(truth[rows][unwritten], hidden[unwritten]) > 0.97


def test_a_rare_tag_is_named_and_left_out(case):
    model, X, Y, _ = case
    Y = Y.assign(odd=np.arange(len(Y)) < 3, never=False, always=True)
    again, issues = fitted(X, Y)
    assert [issue.code for issue in issues] == ["tags_left_out"] * 2
    assert "'odd', 'never' are written on fewer than 5" in issues[0]
    assert "'always' is written or ruled out on every row" in issues[1]
    assert np.isnan(again.priors_[3:]).all()
    assert again.priors_[:3] == pytest.approx(model.priors_, rel=0.1)
    assert again.predict_proba(X)[0, 3:] == pytest.approx([3 / len(Y), 0, 1], abs=1e-6)
    assert [tag["name"] for tag in again.tags_] == NAMES


def test_known_negatives_are_no_part_of_the_count(case):
    _, X, Y, truth = case
    negative = ~truth & (np.arange(len(X)) % 2 == 0)[:, None]
    model, _ = fitted(X, Y, known_negative=negative)
    assert (model.hidden_proba_[negative] == 0).all()
    assert model.priors_ == pytest.approx(truth.mean(axis=0), rel=0.25)


def test_given_priors_are_kept_and_the_rest_estimated(case):
    _, X, Y, truth = case
    model, issues = fitted(X, Y, {"priors": {"red": 0.25, "rare": 0.6}})
    assert model.priors_ == pytest.approx([0.25, truth[:, 1].mean(), 0.6], rel=0.1)
    assert model.prior_intervals_[0] == pytest.approx([0.25, 0.25])
    assert [(issue.code, "'rare'" in issue) for issue in issues] == [("prior_too_high", True)]


def test_weights_stand_for_rows(case):
    _, X, Y, truth = case
    weights = np.where(X["a"] > 0, 3.0, 1.0)
    model, _ = fitted(X, Y, sample_weight=weights)
    assert model.priors_ == pytest.approx(np.average(truth, 0, weights), rel=0.25)


def test_a_stated_bias_is_corrected_for_each_tag(tmp_path):
    X, everything, truth = fruit(4000, chance=1)
    X["desk"] = np.random.default_rng(1).choice(["keen", "lax"], len(X))
    chances = np.where((X["desk"] == "keen").to_numpy()[:, None], [0.8, 0.1, 0.8], [0.1, 0.8, 0.1])
    Y = everything & (np.random.default_rng(2).random(truth.shape) < chances)
    model, _ = fitted(X, Y, {"biased_by": ["desk"]})
    assert model.priors_ == pytest.approx(truth.mean(axis=0), rel=0.2)
    assert (fitted(X, Y)[0].priors_ < 0.75 * truth.mean(axis=0)).all()
    halfknown.save(model, tmp_path / "m")
    proba = halfknown.load(tmp_path / "m").predict_proba(X, Y)
    for desk in ("keen", "lax"):
        rows = X["desk"] == desk
        for each in (proba, model.hidden_proba_):
            assert each[rows].mean(axis=0) == pytest.approx(truth[rows].mean(axis=0), rel=0.3)


@pytest.mark.parametrize("method", ["nnpu", "upu"])
def test_the_shared_network_is_a_method(case, method):
    _, X, Y, truth = case
    model, _ = fitted(X, Y, {"method": method})
    assert [learner["name"] for learner in model.learners_] == ["network"]
    assert (model.predict(X) == truth).mean() > 0.92


def test_rows_beyond_the_training_sample_are_scored_too(case, monkeypatch):
    _, X, Y, truth = case
    monkeypatch.setattr("halfknown.learners.tags.MAX_ROWS", 600)
    model, _ = fitted(X, Y)
    assert model.priors_ == pytest.approx(truth.mean(axis=0), rel=0.2)
    assert ((model.hidden_proba_ > 0.5) == truth).mean() > 0.95


def test_text_and_cross_validation():
    rng = np.random.default_rng(0)
    truth = rng.random((400, 2)) < 0.3
    words = [*map("".join, product("bdgkl", "aeiou", repeat=2))]
    texts = [" ".join([*rng.choice(words, 9), *np.array(["cat", "loan"])[row]]) for row in truth]
    Y = truth & (rng.random(truth.shape) < 0.6)
    with collecting_issues():
        model = MultilabelPUClassifier(random_state=0)
        assert cross_val_score(model, pd.DataFrame({"t": texts}), Y, cv=2).mean() > 0.85


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda Y: {"Y": Y * 2}, "Y holds 2"),
        (lambda Y: {"Y": Y * 2 - 1}, "Y holds -1"),
        (lambda Y: {"Y": Y[:-1]}, "1,500 rows but"),
        (lambda Y: {"Y": Y * 0}, "No tag is written"),
        (lambda Y: {"Y": [["a"], ["a", "b"]] * 750}, "MultiLabelBinarizer"),
        (lambda Y: {"Y": np.zeros((1500, 1001))}, "limit is 1,000"),
        (lambda Y: {"Y": Y, "known_negative": Y}, "both written and ruled out"),
        (lambda Y: {"Y": Y, "known_negative": np.zeros((1500, 2))}, "2 columns for 3 tags"),
        (lambda Y: {"Y": Y, "settings": {"priors": {"Red": 0.3}}}, "did you mean 'red'"),
        (lambda Y: {"Y": Y, "settings": {"priors": {"red": 0.01}}}, "its labels put it between"),
        (lambda Y: {"Y": Y, "settings": {"method": "aapu"}}, "no method 'aapu'"),
    ],
)
def test_bad_input_is_named(case, change, message):
    with pytest.raises(ValueError, match=message):
        fitted(case[1], **change(case[2]))


def test_warnings_reach_the_user(case):
    _, X, Y, _ = case
    with pytest.warns(HalfknownWarning, match=r"'rare' (is|are) written on few rows"):
        MultilabelPUClassifier(random_state=0).fit(X[:350], Y[:350])
