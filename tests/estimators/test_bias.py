"""Each way to state a bias, on data whose truth is known."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

import halfknown
from halfknown import HalfknownWarning, NeuralPUClassifier, PUClassifier, SAREMClassifier
from halfknown.core.labels import PULabels
from halfknown.estimators.sar_em import sar_em

QUICK = {"hidden_layer_sizes": (16,), "max_epochs": 30, "learning_rate": 0.01, "method": "nnpu"}


def assert_right(model, data, y, new, rel=0.15):
    low, high = model.hidden_positives_interval_
    assert low < data.hidden(y) < high
    assert model.hidden_positives_ == pytest.approx(data.hidden(y), rel=rel)
    least = 0.9 if isinstance(model, NeuralPUClassifier) else 0.93
    assert (model.predict(new.X) == new.truth).mean() > least


@pytest.mark.parametrize(
    "model",
    [PUClassifier(), NeuralPUClassifier(**QUICK), SAREMClassifier()],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("columns", [["amount"], ["region"], ["amount", "region"]], ids=",".join)
def test_named_columns(claims, model, columns, tmp_path):
    data, new = claims(6000), claims(10_000, seed=1)
    e = np.prod([getattr(data, f"by_{name}") for name in columns], axis=0) * len(columns)
    model.set_params(biased_by=columns, random_state=0).fit(data.X, y := data.labels(e))
    assert_right(model, data, y, new, rel=0.2)
    assert np.abs(model.propensity_ - e)[data.truth].mean() < 0.04

    halfknown.save(model, tmp_path / "m")
    loaded = halfknown.load(tmp_path / "m")
    assert (loaded.propensity_ == model.propensity_).all()
    assert (loaded.predict_proba(new.X) == model.predict_proba(new.X)).all()
    y_new = new.labels(
        np.prod([getattr(new, f"by_{name}") for name in columns], axis=0) * len(columns)
    )
    assert loaded.score(new.X, y_new) == pytest.approx(
        (model.predict(new.X) == new.truth).mean(), abs=0.06
    )


def test_without_the_name_the_count_holds_unless_the_pick_is_called_random(claims):
    data = claims()
    model = PUClassifier(random_state=0).fit(data.X, y := data.labels(data.by_amount))
    low, high = model.hidden_positives_interval_
    assert low < data.hidden(y) < high
    assert model.set_params(labeling="random").fit(data.X, y).hidden_positives_ < 0.8 * data.hidden(
        y
    )
    assert model.propensity_ == pytest.approx(y.mean() / model.prior_)


def test_a_column_named_needlessly_does_no_harm(claims):
    data = claims()
    model = PUClassifier(biased_by="amount", random_state=0).fit(data.X, y := data.labels(0.3))
    assert_right(model, data, y, claims(seed=1))


@pytest.mark.parametrize(
    "model", [PUClassifier(), NeuralPUClassifier(**QUICK)], ids=["default", "nnpu"]
)
def test_given_propensities(claims, model):
    data = claims()
    y = data.labels(e := data.by_amount)
    model.set_params(random_state=0).fit(data.X, y, propensity=e)
    assert_right(model, data, y, claims(seed=1))
    assert model.hidden_positives_ == pytest.approx((y / e - y).sum(), rel=0.1)
    assert model.propensity_ == pytest.approx(e)


@pytest.mark.parametrize("dated", [False, True])
def test_recent_rows_without_labels_are_not_taken_for_negatives(claims, dated):
    data, new = claims(), claims(seed=1)
    y, dates = data.delayed()
    new.X["opened"] += pd.Timedelta(days=600)
    model = PUClassifier(time_column="opened", random_state=0)
    model.fit(data.X, y, labeled_at=dates if dated else None)
    assert model.hidden_positives_ == pytest.approx(data.hidden(y), rel=0.25)
    assert (model.predict(new.X) == new.truth).mean() > 0.93
    recent = data.age < 60
    assert model.hidden_proba_[recent].mean() == pytest.approx(data.truth[recent].mean(), abs=0.04)


def test_positives_collected_separately(claims):
    data, source, new = claims(), claims(seed=2), claims(seed=1)
    known = source.X[source.labels(source.by_amount) == 1]
    X, y = pd.concat([data.X, known]), np.repeat([0, 1], [4000, len(known)])
    model = PUClassifier(sampling="case-control", biased_by=["amount"], random_state=0).fit(X, y)
    assert_right(model, data, y[:4000], new)


def test_with_a_given_prior_known_negatives_and_checked_rows(claims):
    data, new = claims(), claims(seed=1)
    checked = np.arange(4000) < 100
    y, negative = data.labels(data.by_amount) | checked & data.truth, checked & ~data.truth
    for prior in ("auto", 0.3):
        model = PUClassifier(prior, biased_by=["amount"], random_state=0)
        model.fit(data.X, y, known_negative=negative, checked=checked)
        assert model.hidden_positives_ == pytest.approx(data.hidden(y), rel=0.15)
        assert (model.predict(new.X) == new.truth).mean() > 0.93


def test_a_dask_frame_and_an_array(claims, monkeypatch):
    monkeypatch.setattr("halfknown.core.subsample.MAX_SAMPLED", (400, 100, 2000))
    data = claims(6000)
    y = data.labels(data.by_amount)
    frame = dd.from_pandas(data.X.assign(y=y, e=data.by_amount), npartitions=3)
    X, model = frame[["a", "b", "amount"]], PUClassifier(random_state=0)
    counts = [model.fit(X, frame["y"], propensity=frame["e"]).hidden_positives_]
    counts.append(model.set_params(biased_by=[2]).fit(X, frame["y"]).hidden_positives_)
    counts.append(model.fit(X.compute().to_numpy(), y).hidden_positives_)
    assert counts == pytest.approx([data.hidden(y)] * 3, rel=0.2)


@pytest.mark.parametrize("biased_by", [None, "amount"])
def test_a_hard_edge_is_named_and_the_interval_reaches_past_it(claims, biased_by):
    data = claims()
    y = data.labels(0.5 * (data.X["amount"] > 100))
    with pytest.warns(HalfknownWarning, match="labels stop where 'amount' is below 100"):
        model = PUClassifier(biased_by=biased_by, random_state=0).fit(data.X, y)
    assert model.hidden_positives_interval_[1] > data.hidden(y)
    assert [i.columns for i in halfknown.diagnose(model) if i.code == "hard_edge"] == [("amount",)]


@pytest.mark.filterwarnings("ignore:The checked rows hold more")
def test_checked_rows_beyond_an_edge_cure_it(claims):
    data, checked = claims(), np.arange(4000) < 200
    y = data.labels(0.5 * (data.X["amount"] > 100)) | checked & data.truth
    model = PUClassifier(random_state=0)
    model.fit(data.X, y, known_negative=checked & ~data.truth, checked=checked)
    assert model.hidden_positives_ == pytest.approx(data.hidden(y), rel=0.2)


@pytest.mark.filterwarnings("ignore:Found nothing")
def test_a_column_that_alone_marks_the_positives_is_not_silently_taken_for_a_bias():
    rng, model = np.random.default_rng(1), PUClassifier(biased_by=[3], random_state=0)
    truth = (size := rng.random(2000)) + rng.logistic(0, 1 / 12, 2000) > 0.7
    noise, y = rng.normal(size=(2000, 3)), truth & (rng.random(2000) < 0.4)
    with pytest.raises(ValueError, match="It takes other columns than '3'"):
        model.fit(np.column_stack([noise, size]), y)
    with pytest.warns(HalfknownWarning, match="biased the labels or marks the positives"):
        model.fit(np.column_stack([noise + 0.3 * truth[:, None], size]), y)
    assert model.hidden_positives_interval_[0] < (truth & ~y).sum()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda dates: dates.clip(lower="2024-12-01"), "of the labels are dated 2024-12-01"),
        (lambda dates: dates + pd.offsets.YearEnd(0), "of the labels are dated 2024-12-31"),
        (lambda d: d.mask(d.notna().cumsum() == 1, d + pd.DateOffset(years=10)), "far from the"),
    ],
)
def test_label_dates_that_show_no_delays_do_not_decide_the_count(claims, spoil, message):
    data = claims()
    y, dates = data.delayed(mean=100)
    y &= data.labels(0.7)
    with pytest.warns(HalfknownWarning, match=message):
        model = PUClassifier(time_column="opened", random_state=0).fit(
            data.X, y, labeled_at=spoil(dates)
        )
    assert model.hidden_positives_ == pytest.approx(data.hidden(y), rel=0.25)
    assert model.propensity_[data.age < 20].mean() < 0.3


def test_propensities_of_one_are_fine_and_impossible_ones_are_named(claims):
    data, new, model = claims(), claims(seed=1), PUClassifier(random_state=0)
    y = data.labels(e := np.where(data.X["amount"] > 100, 1, 0.1))
    assert_right(model.fit(data.X, y, propensity=e), data, y, new, rel=0.3)
    interval = model.prior_interval_
    assert model.fit(data.X, y, np.full(4000, 100), propensity=e).prior_interval_ == pytest.approx(
        interval, rel=0.02
    )
    with pytest.warns(HalfknownWarning, match="The given chances of a label imply a prior"):
        model.fit(data.X, y, propensity=e / 2)
    with pytest.raises(ValueError, match="times as many hidden ones as there are unlabeled rows"):
        model.fit(data.X, y, propensity=e / 10)


@pytest.mark.filterwarnings("ignore:.*not learnt from")
@pytest.mark.parametrize(
    ("settings", "beside", "message"),
    [
        ({"biased_by": ["amout"]}, {}, "no column of X; did you mean 'amount'"),
        ({"biased_by": ["shop"]}, {}, "'shop', which has one value throughout"),
        ({"biased_by": ["id"]}, {}, "'id', which is unique to each row"),
        ({"biased_by": ["a", "b", "amount", "region", "opened"]}, {}, "It takes other columns"),
        ({"biased_by": 3.5}, {}, "no column of X"),
        ({"biased_by": [True, False]}, {}, "give it a column's name or position"),
        ({"time_column": "region"}, {}, "neither dates nor numbers"),
        ({}, {"labeled_at": "opened"}, "name that column with `time_column`"),
        ({"time_column": "opened"}, {"labeled_at": "before"}, "dated before the row itself"),
        ({"time_column": "opened"}, {"labeled_at": "never"}, "Only 0 of the"),
        ({"time_column": "amount"}, {"labeled_at": "opened"}, "give both as dates"),
        ({"biased_by": "amount"}, {"propensity": "half"}, "nothing left to estimate"),
        ({}, {"propensity": "zero"}, r"row 0 \(counting from 0\) is 0;"),
        ({}, {"propensity": "amount"}, "at most 1"),
        ({}, {"propensity": "never"}, "is blank"),
        ({}, {"propensity": "region"}, "does not hold numbers"),
    ],
)
def test_what_cannot_be_meant_is_refused(claims, settings, beside, message):
    data = claims(500)
    X = data.X.assign(shop="online", id=[f"c{j}" for j in range(500)])
    others = X.assign(before=X["opened"] - pd.Timedelta(days=1), never=np.nan, half=0.5, zero=0)
    with pytest.raises(ValueError, match=message):
        PUClassifier(**settings).fit(
            X, data.labels(0.5), **{k: others[v] for k, v in beside.items()}
        )


def test_a_sparse_matrix_has_no_column_to_name():
    with pytest.raises(ValueError, match="give each row's chance of a label with `propensity`"):
        PUClassifier(biased_by=[0]).fit(sparse.eye_array(50).tocsr(), np.arange(50) < 20)


def test_a_few_slips_in_a_long_record_are_left_out(claims):
    data = claims()
    y, dates = data.delayed()
    dates[y.argmax()] = pd.Timestamp("2001-01-01")
    with pytest.warns(HalfknownWarning, match="1 label is dated before the row itself"):
        PUClassifier(time_column="opened", random_state=0).fit(data.X, y, labeled_at=dates)


def test_sar_em_climbs_to_the_maximum_of_its_likelihood():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    known = rng.random(3000) < expit(4 * X[:, 0]) * expit(X[:, 1])

    def loss(theta):
        h = expit(theta[0] + X @ theta[1:3]) * expit(theta[3] + X[:, 1] * theta[4])
        return (theta[[1, 2, 4]] ** 2).sum() / 2 - np.log(np.where(known, h, 1 - h)).sum()

    f, e, _, _ = sar_em(X, X[:, 1:], PULabels.read(known), 300)
    found = np.array([f.intercept, *f.coefficients, e.intercept, *e.coefficients])
    assert loss(found) == pytest.approx(minimize(loss, [0, 1, 0, 0, 0]).fun, abs=0.5)


def test_sar_em_needs_a_column(claims):
    data = claims(300)
    with pytest.raises(ValueError, match="name them with `biased_by`"):
        SAREMClassifier().fit(data.X, data.labels(0.5))
